"""CircuitClassifier, and the stage functions as users of NumPy, pandas and notebooks call them."""

import inspect
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from gatemint import flow
from gatemint.flow import CircuitClassifier, QuantizeOptions, TableOptions, TrainOptions
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support.flow_tools import ROOT, blobs, contents, shell

X, Y = blobs()
QUICK = {"hidden": 3, "epochs": 30, "bits": 6}
SHORT = TrainOptions(hidden=3, epochs=30)
LABELS = [Y * 7 - 3, Y.astype(bool), Y + 0.0, Y.astype(str), np.array(["no", "yes"], dtype=object)[Y]]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.acceptance
@pytest.mark.parametrize("options", [{"bits": 10, "epochs": 60}, {"bits": 10, "model": "svm"}], ids=str)
def test_scikit_learns_own_checks(options):
    """Only the check of other array libraries is skipped, by scikit-learn itself: a circuit takes NumPy's."""
    results = check_estimator(CircuitClassifier(**options))
    assert {one["check_name"] for one in results if one["status"] != "passed"} <= {"check_array_api_input"}


def test_its_parameters_are_the_options():
    names = {*inspect.signature(TrainOptions).parameters, *inspect.signature(QuantizeOptions).parameters}
    assert {*CircuitClassifier().get_params()} == names - {"false_alarms", "unknown"} | {"check_unknown"}
    with pytest.raises(TypeError, match="colour"):
        CircuitClassifier(colour=1)
    with pytest.raises(ValueError, match="--bits"):
        CircuitClassifier(bits=1).fit(X, Y)
    assert not hasattr(CircuitClassifier(goal="smallest"), "predict_proba")


def test_it_works_in_pipelines_and_searches():
    pipeline = make_pipeline(StandardScaler(), CircuitClassifier(**QUICK))
    assert cross_val_score(pipeline, X, Y, cv=2, scoring="roc_auc").min() > 0.95
    search = GridSearchCV(CircuitClassifier(**QUICK), {"bits": [4, 6]}, cv=2).fit(X, Y)
    assert search.best_score_ > 0.9
    assert search.best_estimator_.fixed_model_.inputs[0].bits == search.best_params_["bits"]


@pytest.mark.parametrize("labels", LABELS, ids=lambda labels: labels.dtype.name)
def test_labels_come_back_in_their_own_type(tmp_path, labels):
    fitted = CircuitClassifier(**QUICK).fit(X, labels)
    assert fitted.predict(X).dtype == labels.dtype and fitted.score(X, labels) > 0.9
    answers = flow.predict(flow.train(X, tmp_path, labels=labels, training=SHORT), X, engine="float")
    assert (answers.labels == labels).mean() > 0.9
    assert answers.labels.dtype.kind == labels.dtype.kind.replace("O", "U")


def test_a_files_numbers_come_back_as_numbers(tmp_path):
    np.savetxt(tmp_path / "table.csv", np.column_stack([X, Y]), "%g", ",")
    result = flow.train(tmp_path / "table.csv", tmp_path / "out", training=SHORT)
    assert (flow.predict(result, engine="float").labels == Y).mean() > 0.9


def test_it_exports_what_it_fitted(tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    fitted = CircuitClassifier(**QUICK).fit(frame, Y + 5)
    result = fitted.export(tmp_path / "core", name="pump")
    rows = pd.DataFrame(np.random.default_rng(0).normal(0, 3, (200, 3)), columns=["a", "b", "c"])
    circuit, known = flow.predict(result, rows, engine="amaranth"), ~fitted.unknown(rows)
    assert known.sum() > 100 and np.array_equal(circuit.unknown, ~known)
    assert np.array_equal(circuit.labels[known], fitted.predict(rows)[known])
    assert np.array_equal(circuit.outputs["probability"][known], fitted.predict_proba(rows)[known, 1])


@pytest.mark.acceptance
def test_it_builds_what_it_fitted(tmp_path):
    fitted, result = CircuitClassifier(**QUICK).fit(X, Y), tmp_path
    built = fitted.build(result, board="icestick", vectors=20, strict=False)
    assert built.fixed_model == fitted.fixed_model_ and built.report["proof"]["proved"]
    assert {"bitstream.bin", "report.html"} <= {*contents(built)}
    with pytest.raises(flow.InputError, match="quantizing"):
        fitted.build(result, quantizing=QuantizeOptions())


def test_flow_does_not_need_scikit_learn():
    script = "import sys; sys.modules['sklearn'] = None; from gatemint.flow import *; CircuitClassifier()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].endswith("pip install -U scikit-learn")


@pytest.mark.parametrize("stage", [flow.train, flow.tune, flow.run])
@pytest.mark.parametrize("labels", [Y, Y.tolist(), pd.Series(Y)], ids=["array", "list", "series"])
def test_labels_in_the_folders_place_are_explained(stage, labels):
    with pytest.raises(flow.InputError, match="labels=y"):
        stage(X, labels)


@pytest.mark.parametrize("naming", [{"labels": "state"}, {"label": "state"}])
def test_a_data_frame_names_its_label_column(tmp_path, naming):
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(note="text", unit=[*"pqrstuvwxy"] * 15)
    frame.insert(1, "state", LABELS[-1])
    reading = TableOptions(label=naming.get("label"), ignore=("note",), group="unit")
    result = flow.train(frame, tmp_path, labels=naming.get("labels"), reading=reading, training=SHORT)
    assert (result.float_model.features, result.float_model.classes) == (("a", "b", "c"), ("no", "yes"))
    result = flow.export(flow.quantize(result, quantizing=QuantizeOptions(bits=6), strict=False))
    assert (flow.predict(result, frame[frame.columns[::-1]]).labels == frame.state).mean() > 0.9
    assert np.array_equal(
        flow.predict(result, frame.assign(state=None)).labels, flow.predict(result, X).labels
    )
    with pytest.raises(flow.InputError, match="state"):
        flow.train(frame, tmp_path, labels="stat")


def test_a_result_shows_its_findings_as_text(tmp_path, finished):
    shown = flow.load(finished[0])._repr_html_()
    assert all(title in shown for title in ("Bit-exact", "Proved", "Logic cells", "3-3-1 MLP"))
    (table := tmp_path / "<b>.csv").write_text("".join(f"{x[0]},{y}\n" for x, y in zip(X, Y, strict=True)))
    assert "&lt;b&gt;.csv" in flow.train(table, tmp_path / "out", training=SHORT)._repr_html_()


@pytest.mark.acceptance
def test_the_notebook_runs(tmp_path):
    cells = json.loads((ROOT / "examples/notebook.ipynb").read_text(encoding="utf-8"))["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    said = shell([sys.executable, "-c", "import matplotlib; matplotlib.use('agg')\n" + code], cwd=tmp_path)
    assert "0 mismatches" in said
    assert flow.load(tmp_path / "notebook-out").report["proof"]["proved"]
