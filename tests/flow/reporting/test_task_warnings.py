"""The warnings of regressors and detectors, and those of a classifier whose rows are unknown."""

from types import SimpleNamespace

import numpy as np
import pytest
from gatemint import flow
from gatemint.datasets.split import Split
from gatemint.flow.reporting.classification.warnings import judge_classifier
from gatemint.flow.reporting.detection.warnings import judge_detector
from gatemint.flow.reporting.regression.warnings import judge_regressor
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel
from gatemint.spec.ops import Dense
from gatemint.train.tasks import Classification, Detection, Regression
from support.flow_tools import gatemint, read_json

PARTS = ("train", "validation", "test")


def records(before, after, *, imported=None, training=None, fixed=None, options=(), **search):
    """A run that has only its records."""
    return SimpleNamespace(
        float_model=SimpleNamespace(classes="ab", task=Classification(2), cut=0.0, layers=[None]),
        fixed_model=fixed,
        training=SimpleNamespace(
            metrics=before,
            notices=(),
            options=training or {},
            imported_from=imported,
            looks_like_regressor=False,
        ),
        quantization=SimpleNamespace(
            metrics=after,
            options={"goal": "faithful", **dict(options)},
            test=search.pop("test", None),
            search=SimpleNamespace(goal="faithful", **search),
        ),
    )


def codes(notices):
    return [f"{one.severity} {one.code}" for one in notices]


def regressor(rows, signal, departure=0.0, *, seed=0, drift=0.0, narrow=1.0, clamped=0, **given):
    """The warnings of a model that explains `signal` of the variance, and a circuit that departs from it.

    The test rows' labels are moved by `drift`, their features span `narrow`, and some are `clamped`.
    """
    split = Split(*np.split(np.arange(5 * rows), [3 * rows, 4 * rows]))
    known, noise, stray = 100 * np.random.default_rng(seed).normal(size=(3, 5 * rows))
    known[split.test] = narrow * known[split.test] + 150 * (1 - narrow)
    truth = np.sqrt(signal) * known + np.sqrt(1 - signal) * noise
    truth[split.test] += 100 * drift
    software, unknown = np.sqrt(max(signal, 0.01)) * known, np.arange(5 * rows) >= 5 * rows - clamped
    circuit = software + departure * stray + 1500 * unknown
    table = SimpleNamespace(targets=truth, truth=truth)
    before = Regression().measure_parts(table, split, software)
    after = Regression().measure_parts(table, split, circuit, None, unknown)
    fitted, test = (
        SimpleNamespace(rms_error=np.sqrt(np.mean(np.square(circuit - software)[part])))
        for part in (split.fitting, split.test)
    )
    run = records(before, after, deviation=100, fitted=fitted, test=test, **given)
    run.table, run.split = table, split
    return [*judge_regressor(run)]


@pytest.mark.parametrize(
    ("given", "expected", "said"),
    [
        ({"signal": 0.9, "departure": 0.05}, [], ""),
        ({"signal": 0.15}, [], ""),
        ({"signal": 0.9, "narrow": 0.0}, [], ""),
        ({"signal": 0.9, "clamped": 5}, [], ""),
        ({"signal": 0.5, "departure": 0.5, "options": {"max_accuracy_loss": 0.3}}, [], ""),
        ({"signal": 0}, ["unfit near-chance"], "--label"),
        ({"signal": 0, "imported": "m.onnx"}, ["unfit near-chance"], "--standardize"),
        ({"signal": 0.9, "departure": 0.5, "options": {"bits": 3}}, ["unfit much-worse"], "more --bits"),
        (
            {"signal": 0.9, "departure": 2, "options": {"max_cells": 9}},
            ["unfit much-worse", "unfit near-chance"],
            "raise --max-cells",
        ),
        ({"signal": 0.9, "narrow": 0.3, "drift": -0.75}, ["warning test-drift"], "other conditions"),
        ({"signal": 0.9, "narrow": 0.3, "drift": -1.5}, ["unfit near-chance"], "other conditions"),
    ],
)
def test_a_regressors_fault_is_named_with_its_remedy(given, expected, said):
    found = regressor(300, **given)
    assert codes(found) == expected
    assert all(said in one.text for one in found)


@pytest.mark.parametrize(
    ("rows", "signal", "least", "most"), [(4, 0.8, 0, 0), (20, 0.7, 0, 0), (100, 0, 96, 100)]
)
def test_how_often_a_regressor_is_called_no_better_than_the_mean(rows, signal, least, most):
    called = sum("unfit near-chance" in codes(regressor(rows, signal, seed=seed)) for seed in range(100))
    assert least <= called <= most


def test_a_regressor_of_noise_exits_with_1_and_keeps_its_results(tmp_path):
    values = np.random.default_rng(100).normal(size=(500, 3))
    reading, training = flow.TableOptions(task="regression"), flow.TrainOptions(hidden=(3,), epochs=20)
    flow.train(values[:, :2], tmp_path, labels=values[:, 2], reading=reading, training=training)
    assert "no better than guessing the mean" in gatemint("quantize", tmp_path, "--bits", 8, status=1).err
    assert sum("the mean" in text for text in read_json(tmp_path)["warnings"]) == 1


def alarms(normal, false, detected=0, anomalies=0, unknown=0):
    """Metrics with `false` alarms among the `normal` test rows, and none among the other parts' rows."""
    truth = np.repeat([0, 1], [normal, anomalies])
    raised = np.concatenate([np.arange(normal) < false, np.arange(anomalies) < detected])
    refused = np.arange(len(truth)) >= len(truth) - unknown
    quiet = Detection().measure(np.zeros(normal), np.zeros(normal))
    return {"train": quiet, "validation": quiet, "test": Detection().measure(truth, raised, None, refused)}


def circuit(bias):
    """It alarms where the sum of its two codes, each from 0 to 255, and `bias` is 0 or more."""
    inputs = tuple(InputFormat(name, 8, False, 0.0, 0) for name in "ab")
    return FixedModel(inputs, ("normal", "anomaly"), (Dense(((1, 1),), (bias,)),))


@pytest.mark.parametrize(
    ("software", "hardware", "asked", "expected", "said"),
    [
        ((200, 2, 95, 100), None, 0.01, [], ""),
        ((200, 0), None, 0.01, [], ""),
        ((12, 1), None, 0.01, [], ""),
        ((200, 24), None, 0.1, [], ""),
        ((200, 2, 95, 100), (200, 2, 55, 100, 40), 0.01, [], ""),
        ((1000, 40), None, 0.01, ["warning false-alarms"], "40 of 1,000 normal test rows (4.00%), where 1%"),
        ((200, 40), None, 0.01, ["unfit false-alarms"], "every condition"),
        ((200, 2), (200, 40), 0.01, ["unfit false-alarms"], "Quantization is the cause"),
        ((200, 2, 95, 100), (200, 2, 40, 100), 0.01, ["unfit much-worse"], "40 of 100 anomalies, against 95"),
        ((200, 2, 20, 100), None, 0.01, ["warning poor-detection"], "only 20 of 100"),
    ],
)
def test_a_detectors_fault_is_named_with_its_remedy(software, hardware, asked, expected, said):
    before, after = alarms(*software), alarms(*hardware or software)
    found = [*judge_detector(records(before, after, training={"false_alarms": asked}, fixed=circuit(-510)))]
    assert codes(found) == expected
    assert all(said in one.text for one in found)


def test_a_circuit_that_can_never_alarm_is_unfit():
    run = records(alarms(200, 1), alarms(200, 0), fixed=circuit(-511), options={"max_cells": 5})
    (found,) = judge_detector(run)
    assert codes([found]) == ["unfit never-alarms"] and "raise --max-cells" in found.text


@pytest.mark.parametrize("unknown", [60, 200])
def test_unknown_rows_are_not_blamed_on_quantization(unknown):
    truth, exact = np.arange(200) % 2, SimpleNamespace(flips=0)
    before = dict.fromkeys(PARTS, Classification(2).measure(truth, truth))
    after = before | {"test": Classification(2).measure(truth, truth, None, np.arange(200) < unknown)}
    assert [*judge_classifier(records(before, after, test=exact, fitted=exact))] == []
