from functools import cache

import numpy as np
import pytest
from gatemint.flow.stages.pricing import TablePricing
from gatemint.quantize.detector.rounding import _least
from gatemint.quantize.options import QuantizeOptions
from gatemint.quantize.quantizer import quantize
from gatemint.spec.model import run_ops
from support.normal_rows import between_clusters, clusters, one_feature_far_out, train_detector


@cache
def trained(model=None):
    return train_detector(clusters(900, 0), model=model)


def circuit(training, **options):
    rows, held = training.table.values[training.split.fitting], len(training.split.validation)
    return quantize(
        training.model, rows, None, QuantizeOptions(**options), held_out=held, pricing=TablePricing()
    )


@pytest.mark.parametrize("count", [1, 2, 3, 7, 8, 13])
def test_a_tree_of_relus_finds_the_least_exactly(count):
    values = np.random.default_rng(count).integers(0, 1000, (count, 200))
    ops = _least(np.eye(count, count + 1), 0, -40)
    assert (run_ops(list(ops), values) == values.min(axis=0) - 40).all()


@pytest.mark.parametrize("tolerance", [0.2, 0.05, 0.005])
def test_a_faithful_score_follows_the_centres_on_fresh_points(tolerance):
    training = trained()
    found = circuit(training, tolerance=tolerance)
    assert found.summary.meets_goal and [field.name for field in found.model.outputs] == ["label", "score"]
    rows = clusters(3000, 5)
    points = rows + 0.1 * (rows - rows[::-1])  # so that many lie about the threshold
    wanted, outputs = training.model.scores(points), found.model.run(points)
    assert (np.abs(wanted) < 1).mean() > 0.1 and (wanted > 0).mean() > 0.02
    assert np.abs(outputs.values.clip(-2, 2) - wanted.clip(-2, 2)).max() <= 1.4 * tolerance
    assert (outputs.labels == (outputs.values[:, 0] >= 0)).all()


@pytest.mark.parametrize("options", [{}, {"bits": 10}, {"ranges": {"x1": (-1, 1)}}])
@pytest.mark.parametrize("spans", [0.6, 1e6])
def test_far_input_raises_a_faithful_alarm_though_it_is_clamped(options, spans):
    outputs = circuit(trained(), **options).model.run(one_feature_far_out(clusters(200, 1), spans))
    assert outputs.labels.all() and not outputs.unknown.any()


def test_whole_numbers_and_a_still_feature_work_as_raw_inputs():
    rows = np.column_stack([np.rint(clusters(600, 0) * [20, 0.02, 20_000] + 500), np.zeros(600)])
    found = circuit(train_detector(rows), raw_inputs=True)
    assert found.summary.meets_goal and found.model.run(rows).labels.mean() < 0.03
    assert found.model.run(rows + np.array([0, 0, 0, 1])).labels.all()


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (None, {"max_cells": 150, "family": "logic", "effort": 0.3}),
        (None, {"goal": "smallest", "effort": 0.1}),
        ("mlp", {"bits": 10}),
    ],
)
def test_another_circuit_keeps_the_alarm_and_never_calls_far_input_normal(model, options):
    found = circuit(trained(model), **options)
    assert found.summary.logic_cells <= options.get("max_cells", np.inf)
    assert found.model.run(clusters(4000, 7)).labels.mean() < 0.03
    anomalous = found.model.run(between_clusters(200, 1))
    assert anomalous.labels.mean() > 0.9 and not anomalous.unknown.any()
    far = found.model.run(one_feature_far_out(clusters(200, 1), 5))
    assert (far.verdicts != 0).all() and not (far.unknown & (far.labels == 1)).any()


def test_a_heavy_tail_of_normal_rows_is_neither_unknown_nor_an_alarm():
    rows = np.exp(3 * np.random.default_rng(0).normal(size=(1000, 3)))
    outputs = circuit(train_detector(rows), max_cells=40, family="logic", effort=0.05).model.run(rows)
    assert (outputs.verdicts != 0).mean() < 0.05
