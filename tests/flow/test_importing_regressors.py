"""The stage `import` with regressors: which task a model has, and how it is bound to its rows."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from gatemint import flow
from gatemint.flow import TableOptions
from gatemint.flow.store.contents import Run
from gatemint.train import table_from_arrays
from sklearn.linear_model import LinearRegression, LogisticRegression
from support.flow_tools import ROOT, gatemint, read_json
from support.graphs import Graph

ROWS = (np.random.default_rng(0).normal(size=(120, 3)) * [1, 2, 30] + [0, 5, 200]).round(3)
WEIGHTS = np.array([2, -1, 0.125])
VALUES = ROWS @ WEIGHTS - 20
TARGETS = (VALUES + np.random.default_rng(1).normal(0, 0.3, 120)).round(3)
FITTED = LinearRegression().fit(ROWS, TARGETS)


def bare(folder, offset=-20.0):
    """A file that does not say whether its output is a logit or a quantity, as PyTorch's do not."""
    graph = Graph(("N", 3))
    return graph.save(folder / "bare.onnx", graph.Add(graph.MatMul("x", WEIGHTS[:, None]), offset))


def table(folder, labels=None, name="rows.csv"):
    frame = pd.DataFrame(ROWS, columns=["flow", "load", "heat"])
    (frame if labels is None else frame.assign(wear=labels)).to_csv(folder / name, index=False)
    return folder / name


def codes(folder):
    return [notice.code for notice in Run.open(folder).training.notices]


@pytest.mark.parametrize(
    ("labels", "task", "expected", "guessed"),
    [
        (TARGETS, None, "regression", True),
        ((10 * TARGETS).round(), None, "regression", True),
        (TARGETS, "regression", "regression", False),
        ((TARGETS / 6).round(), "regression", "regression", False),
        (None, "regression", "regression", False),
        (VALUES > 0, None, "classification", False),
        (np.where(VALUES > 0, "worn", "new"), None, "classification", False),
        (None, None, "classification", True),
        (None, "classification", "classification", False),
    ],
)
@pytest.mark.parametrize("in_file", [True, False])
def test_the_flag_or_the_label_settles_a_bare_output(tmp_path, labels, task, expected, guessed, in_file):
    data = {"data": table(tmp_path, labels)} if in_file else {"data": ROWS, "labels": labels}
    result = flow.import_model(bare(tmp_path), tmp_path / "out", reading=TableOptions(task=task), **data)
    assert result.float_model.task.name == expected
    assert ("guessed-task" in codes(result)) == guessed
    np.testing.assert_allclose(result.float_model.scores(ROWS)[:, 0], VALUES, atol=1e-9)


def test_a_table_of_targets_settles_a_bare_output(tmp_path):
    rows = table_from_arrays(ROWS, VALUES > 0, task="regression")
    assert flow.import_model(bare(tmp_path), tmp_path / "out", data=rows).float_model.classes == ()


def test_a_few_numbers_do_not_settle_it(tmp_path):
    flags = ("--data", table(tmp_path, (TARGETS / 6).round()), "-o", tmp_path / "out")
    assert "--task regression" in gatemint("import", bare(tmp_path), *flags, status=2).err


def test_an_output_of_one_sign_is_no_fit_classifier(tmp_path):
    flags = ("--data", table(tmp_path), "-o", tmp_path / "out")
    gatemint("import", bare(tmp_path, 100.0), *flags)
    said = gatemint("quantize", tmp_path / "out", "--bits", 6, status=1)
    assert "looks like a regressor" in " ".join((said.out + said.err).split())
    assert any("regressor" in one and "--task regression" in one for one in read_json(flags[-1])["warnings"])


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (FITTED, {"reading": TableOptions(task="classification")}, "is a regressor"),
        (FITTED, {"reading": TableOptions(task="anomaly")}, "outlier detector cannot be imported"),
        (FITTED, {"reading": TableOptions(normal="0")}, "--normal is for anomaly detection"),
        (FITTED, {"reading": TableOptions(positive="1")}, "--positive"),
        (FITTED, {"threshold": 0.5}, "--threshold does not apply to regression"),
        (FITTED, {"class_weight": "balanced"}, "--class-weight does not apply to regression"),
        (FITTED, {"labels": np.where(VALUES > 0, "worn", "new")}, "not a finite number"),
        (FITTED, {"labels": ROWS[:, :2]}, "several labels"),
        (
            LogisticRegression().fit(ROWS, VALUES > 0),
            {"reading": TableOptions(task="regression")},
            "is a classifier",
        ),
    ],
)
def test_what_contradicts_the_model_is_refused(tmp_path, model, options, cause):
    with pytest.raises(flow.InputError, match=cause):
        flow.import_model(flow.from_sklearn(model), tmp_path, data=ROWS, **options)


def test_the_metrics_are_those_of_the_source_on_the_test_rows(tmp_path):
    frame = pd.read_csv(table(tmp_path, TARGETS))
    fitted = LinearRegression().fit(frame[["heat", "flow", "load"]], TARGETS)
    frame[:90].to_csv(tmp_path / "rows.csv", index=False)
    frame[90:].to_csv(tmp_path / "test.csv", index=False)
    reading = TableOptions(test=tmp_path / "test.csv")
    result = flow.import_model(
        flow.from_sklearn(fitted), tmp_path / "out", data=tmp_path / "rows.csv", reading=reading
    )
    test, rows = result.report["float"]["test"], frame[90:][["heat", "flow", "load"]]
    errors = fitted.predict(rows) - TARGETS[90:]
    assert (test["rmse"], test["mae"], test["r2"]) == pytest.approx(
        (np.sqrt(np.mean(errors**2)), np.abs(errors).mean(), fitted.score(rows, TARGETS[90:]))
    )
    assert not codes(result)


STANDARD = (ROWS - ROWS.mean(axis=0)) / ROWS.std(axis=0)
STANDARD_TARGETS = (TARGETS - TARGETS.mean()) / TARGETS.std()


@pytest.mark.parametrize(
    ("rows", "targets", "standardize", "code", "words"),
    [
        (STANDARD, TARGETS, False, "scaling", "With --standardize it is 0.9"),
        (ROWS, TARGETS, True, "scaling", "Without --standardize it is"),
        (ROWS, TARGETS / 100 - 3, False, "target-scale", "* value + "),
        (STANDARD, 50 * STANDARD_TARGETS, True, "target-scale", "other units"),
    ],
)
def test_a_regressor_that_misses_its_labels_is_warned_of(tmp_path, rows, targets, standardize, code, words):
    model = flow.from_sklearn(LinearRegression().fit(rows, targets))
    result = flow.import_model(model, tmp_path, data=ROWS, labels=TARGETS, standardize=standardize)
    (notice,) = Run.open(result).training.notices
    assert notice.code == code and words in notice.text


def test_labels_that_the_model_does_not_predict_are_warned_of(tmp_path):
    shuffled = np.random.default_rng(2).permutation(TARGETS)
    result = flow.import_model(flow.from_sklearn(FITTED), tmp_path, data=ROWS, labels=shuffled)
    assert codes(result) == ["near-chance"]


def test_standardize_stands_in_for_a_missing_scaler(tmp_path):
    model = flow.from_sklearn(LinearRegression().fit(STANDARD, TARGETS))
    result = flow.import_model(model, tmp_path, data=ROWS, labels=TARGETS, standardize=True)
    assert result.report["float"]["test"]["r2"] > 0.95 and not codes(result)


@pytest.mark.parametrize("labelled", [False, pytest.param(True, marks=pytest.mark.acceptance)])
def test_run_makes_a_proved_circuit_of_an_exported_regressor(tmp_path, labelled):
    path, rows = ROOT / "tests/faults/regressor.onnx", np.random.default_rng(0).normal(size=(200, 5)).round(3)
    (expected,) = onnxruntime.InferenceSession(path).run(None, {"X": rows.astype(np.float32)})
    columns = np.hstack([rows, expected + rows[::-1, :1] / 10]) if labelled else rows
    np.savetxt(tmp_path / "rows.csv", columns, fmt="%.3f", delimiter=",")
    flags = ("--board", "none", "--vectors", 20, *(("--effort", 0.05) if labelled else ("--bits", 9)))
    gatemint("run", path, "--data", tmp_path / "rows.csv", "-o", tmp_path / "out", *flags)
    report = read_json(tmp_path / "out")
    assert (report["compare"]["mismatches"], report["proof"]["proved"]) == (0, True)
    assert not labelled or report["hardware"]["test"]["r2"] > 0.98
    values = flow.load(tmp_path / "out").fixed_model.run(rows).answers
    assert np.abs(values - expected[:, 0]).max() <= 0.1 * expected.std()
