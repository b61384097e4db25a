"""CircuitRegressor and CircuitDetector, and what all three estimators say of unknown input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from gatemint import flow
from gatemint.flow import CircuitClassifier, CircuitDetector, CircuitRegressor
from sklearn.base import is_outlier_detector, is_regressor
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 2)).round(3), columns=["a", "b"])
Y = (500 + 30 * X.a - 20 * X.b.abs()).to_numpy()
PROBES = pd.DataFrame(RNG.normal(0, 3, (60, 2)), columns=["a", "b"])
NEAR_AND_FAR = pd.DataFrame([[0.1, -0.2], [300.0, 0.0]], columns=["a", "b"])
QUICK = {"hidden": 4, "epochs": 60, "rate": 0.05, "bits": 8}


@pytest.fixture(scope="module")
def regressor():
    return CircuitRegressor(**QUICK).fit(X, Y)


@pytest.fixture(scope="module")
def detector():
    return CircuitDetector(bits=8, false_alarms=0.05).fit(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.acceptance
@pytest.mark.parametrize(
    "estimator",
    [
        CircuitRegressor(bits=10, epochs=60),
        CircuitRegressor(bits=10, model="trees", trees=20),
        CircuitDetector(),
    ],
    ids=str,
)
def test_scikit_learns_own_checks(estimator):
    """Only the check of other array libraries is skipped, by scikit-learn itself: a circuit takes NumPy's."""
    results = check_estimator(estimator)
    assert {one["check_name"] for one in results if one["status"] != "passed"} <= {"check_array_api_input"}


@pytest.mark.parametrize(
    ("kind", "own", "foreign"),
    [
        (CircuitClassifier, "threshold", "false_alarms"),
        (CircuitRegressor, "trees", "class_weight"),
        (CircuitRegressor, "tolerance", "gamma"),
        (CircuitDetector, "false_alarms", "threshold"),
    ],
)
def test_each_takes_only_the_parameters_of_its_task(kind, own, foreign):
    assert kind(**{own: 0.25}).get_params()[own] == 0.25
    with pytest.raises(TypeError, match=foreign):
        kind(**{foreign: 0.25})


def test_the_regressor_predicts_what_its_core_does(tmp_path, regressor):
    assert is_regressor(regressor) and regressor.score(X, Y) > 0.95
    result = pickle.loads(pickle.dumps(regressor)).export(tmp_path)
    circuit, known = flow.predict(result, PROBES, engine="amaranth"), ~regressor.unknown(PROBES)
    assert known.sum() > 20 and np.array_equal(circuit.unknown, ~known)
    assert np.array_equal(circuit.outputs["value"][known], regressor.predict(PROBES)[known])


def test_few_whole_numbers_are_still_a_quantity_to_the_regressor():
    scores = cross_val_score(CircuitRegressor(**QUICK), X, X.a.round().astype(int), cv=2)
    assert scores.min() > 0.8


def test_the_detector_predicts_what_its_core_does(tmp_path, detector):
    assert is_outlier_detector(detector)
    assert detector.predict(NEAR_AND_FAR).tolist() == [1, -1]
    circuit = flow.predict(detector.export(tmp_path), PROBES, engine="amaranth")
    assert np.array_equal(np.where(circuit.labels == "anomaly", -1, 1), detector.predict(PROBES))
    assert np.array_equal(-circuit.outputs["score"], detector.score_samples(PROBES))


def test_the_detectors_decision_is_negative_at_a_score_of_zero(detector):
    rows = pd.DataFrame(np.random.default_rng(1).normal(0, 2, (20_000, 2)), columns=["a", "b"])
    scores, decisions = detector.score_samples(rows), detector.decision_function(rows)
    assert (scores == 0).any()
    assert np.array_equal(np.sign(decisions), detector.predict(rows))
    assert np.array_equal(decisions, scores - detector.offset_)


def test_the_detector_ignores_y(detector):
    again = CircuitDetector(**detector.get_params())
    alarms = again.fit_predict(X, Y)
    assert again.fixed_model_ == detector.fixed_model_ and 0 < np.mean(alarms == -1) < 0.1


def test_a_label_only_detector_has_no_scores():
    fitted = CircuitDetector(goal="smallest", bits=8).fit(X)
    assert not any(hasattr(fitted, name) for name in ("decision_function", "score_samples", "offset_"))
    assert fitted.predict(NEAR_AND_FAR).tolist() == [1, -1]


def test_unknown_input_is_marked_and_still_answered(regressor, detector):
    classifier = CircuitClassifier(**QUICK).fit(X, Y > 490)
    assert (
        classifier.predict(NEAR_AND_FAR).dtype == bool and np.isfinite(regressor.predict(NEAR_AND_FAR)).all()
    )
    assert (
        classifier.unknown(NEAR_AND_FAR).tolist() == regressor.unknown(NEAR_AND_FAR).tolist() == [False, True]
    )
    assert not detector.unknown(NEAR_AND_FAR).any()  # far input is an anomaly
    assert not classifier.set_params(check_unknown=False).fit(X, Y > 490).unknown(NEAR_AND_FAR).any()
