"""Trees too large to follow are refused at once, and still teach a small circuit."""

import numpy as np
import pytest
from gatemint import flow
from gatemint.common.errors import InputError
from gatemint.quantize.trees import search
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from support.flow_tools import gatemint, read_json
from support.networks import labels_of, run


@pytest.fixture
def too_large(monkeypatch):
    """A forest over a lowered limit, and its rows. Trimming it would fail the test."""
    rows, labels = make_classification(300, 4, flip_y=0.1, random_state=0)
    monkeypatch.setattr(search, "_MOST_SPLITS", 50)
    monkeypatch.setattr(search, "_trimmed", None)
    return flow.from_sklearn(RandomForestClassifier(5, random_state=0).fit(rows, labels)), rows


@pytest.mark.parametrize("options", [{}, {"bits": 6}, {"goal": "smallest", "bits": 6}], ids=str)
def test_following_too_many_splits_is_refused(too_large, options):
    with pytest.raises(
        InputError, match=r"have 1\d\d splits.* the limit is 50\. Use --max-cells.*--effort [34]"
    ):
        run(*too_large, **options)


def test_effort_raises_the_limit(too_large):
    model, rows = too_large
    assert (labels_of(run(model, rows, bits=12, effort=4).model, rows) == model.predict(rows)).mean() > 0.98


@pytest.mark.parametrize("options", [{"goal": "smallest"}, {"max_cells": 500}], ids=str)
def test_a_label_is_learned_without_trimming(too_large, options):
    model, rows = too_large
    fixed = run(model, rows, family="trees", **options).model
    assert (labels_of(fixed, rows) == model.predict(rows)).mean() > 0.85


@pytest.mark.acceptance
def test_the_default_forest_of_20000_rows(tmp_path):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(30_000, 10))
    labels = (rows[:, 0] + rows[:, 1] * rows[:, 2] + rng.normal(size=len(rows)) > 0).astype(int)
    forest = RandomForestClassifier(random_state=0).fit(rows[:20_000], labels[:20_000])
    assert sum(tree.get_n_leaves() for tree in forest.estimators_) > 250_000
    flow.import_model(flow.from_sklearn(forest), tmp_path, data=rows[20_000:], labels=labels[20_000:])
    assert "Use --max-cells" in gatemint("quantize", tmp_path, status=2).err
    gatemint("quantize", tmp_path, "--max-cells", 300)
    report = read_json(tmp_path)
    assert report["quantize"]["logic_cells"] <= 300
    assert report["fixed"]["test"]["accuracy"] > report["float"]["test"]["accuracy"] - 0.02
