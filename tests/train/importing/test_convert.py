"""Models from plain arrays and from scikit-learn."""

import re
from pathlib import Path

import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.train.importing.arrays import from_arrays
from gatemint.train.importing.scikit import from_sklearn
from gatemint.train.tasks.losses import sigmoid, softmax
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC, NuSVC

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, SPECIES = load_iris(return_X_y=True)
THREE = np.array(["setosa", "versicolor", "virginica"])[SPECIES]
TWO = np.where(SPECIES == 2, 7, -1)
ROWS = np.random.default_rng(0).normal(X.mean(axis=0), 2 * X.std(axis=0), (500, 4))


def network(**options):
    return MLPClassifier((6, 5), max_iter=40, learning_rate_init=0.03, random_state=0, **options)


def columns(**options):
    parts = [
        ("scaled", make_pipeline(SimpleImputer(), StandardScaler()), [3, -4]),
        ("kept", "passthrough", slice(2, 3)),
        ("none", MinMaxScaler(), []),
    ]
    return ColumnTransformer(parts, transformer_weights={"kept": 0.5}, **options)


def check(estimator, labels, head):
    model = from_sklearn(estimator := clone(estimator).fit(X, labels))
    expected = estimator.predict(ROWS).astype(str)
    assert len(set(expected)) > 1
    assert np.array_equal(np.array(model.classes)[model.predict(ROWS)], expected)
    scores = model.scores(ROWS)
    if head == "margin":
        assert model.head == "margin"
        np.testing.assert_allclose(scores.squeeze(), estimator.decision_function(ROWS), atol=1e-8)
    else:
        ours = {"sigmoid": sigmoid, "softmax": softmax}[model.head](scores)
        np.testing.assert_allclose(ours, estimator.predict_proba(ROWS)[:, -ours.shape[1] :], atol=1e-8)


@pytest.mark.parametrize("labels", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize(
    ("estimator", "head"),
    [
        (make_pipeline(StandardScaler(), network()), "probability"),
        (make_pipeline(MinMaxScaler((-1, 1)), network(activation="identity")), "probability"),
        (make_pipeline(StandardScaler(), network(activation="tanh")), "probability"),
        (make_pipeline(StandardScaler(), network(activation="logistic")), "probability"),
        (
            make_pipeline(SimpleImputer(), "passthrough", LogisticRegression(fit_intercept=False)),
            "probability",
        ),
        (
            make_pipeline(make_pipeline(RobustScaler(), PCA(3, whiten=True)), LogisticRegression()),
            "probability",
        ),
        (GridSearchCV(LinearDiscriminantAnalysis(), {"tol": [1e-4]}, cv=2), "probability"),
        (make_pipeline(StandardScaler(with_mean=False), SelectKBest(k=2), LinearSVC()), "margin"),
        (make_pipeline(StandardScaler(with_std=False), MaxAbsScaler(), RidgeClassifier()), "margin"),
        (SGDClassifier(random_state=0), "margin"),
        (OneVsRestClassifier(LinearSVC()), "margin"),
        (SGDClassifier("modified_huber", random_state=0), "margin"),
        (Perceptron(), "margin"),
        (LogisticRegression(C=1e-3), "probability"),
        (make_pipeline(columns(), LogisticRegression()), "probability"),
        (make_pipeline(columns(remainder=MaxAbsScaler()), StandardScaler(), network()), "probability"),
        (make_pipeline(make_union(PCA(2), SelectKBest(k=1)), LinearSVC()), "margin"),
    ],
)
def test_estimators_give_their_own_labels_and_scores(estimator, head, labels):
    check(estimator, labels, head)


@pytest.mark.parametrize(
    "estimator",
    [SGDClassifier("log_loss", alpha=0.1, random_state=0), OneVsRestClassifier(LogisticRegression())],
    ids=str,
)
def test_a_sigmoid_for_each_class_is_not_taken_for_a_softmax(estimator):
    check(estimator, TWO, "probability")
    check(estimator, THREE, "margin")


def test_a_softmax_of_opposite_scores_doubles_the_logit():
    class Multinomial(LogisticRegression):
        """As `multi_class="multinomial"` was for two classes, before scikit-learn 1.8."""

        def predict_proba(self, rows):
            return softmax(np.outer(self.decision_function(rows), [-1, 1]))

    check(Multinomial(), TWO, "probability")


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_two_class_svc(kernel):
    check(make_pipeline(columns(), NuSVC(kernel=kernel)), TWO, "margin")
    check(make_pipeline(StandardScaler(), SelectKBest(k=3), SVC(kernel=kernel)), TWO, "margin")


@pytest.mark.parametrize(
    ("estimator", "labels", "cause"),
    [
        (KNeighborsClassifier(), TWO, "KNeighborsClassifier cannot"),
        (network(), np.eye(3)[SPECIES], "several labels"),
        (SVC(kernel="poly"), TWO, "'poly'"),
        (SVC(kernel="linear"), THREE, "votes between pairs"),
        (make_pipeline(PCA(), SVC()), TWO, "not PCA"),
        (make_pipeline(PolynomialFeatures(), RidgeClassifier()), TWO, "PolynomialFeatures cannot"),
        (make_pipeline(MinMaxScaler(clip=True), RidgeClassifier()), TWO, "clip=True"),
        (make_pipeline(columns(remainder=OneHotEncoder()), RidgeClassifier()), TWO, "OneHotEncoder.*dummies"),
        (make_pipeline(columns(), RidgeClassifier()), None, "not fitted"),
        (LogisticRegression(), None, "not fitted"),
        (make_pipeline(StandardScaler(), network()), None, "not fitted"),
    ],
)
def test_other_estimators_are_refused_by_name(estimator, labels, cause):
    with pytest.raises(InputError, match=cause):
        from_sklearn(estimator if labels is None else estimator.fit(X, labels))


def test_arrays_with_scaling_and_two_outputs():
    rng = np.random.default_rng(0)
    weights, biases = [rng.normal(size=(5, 4)), rng.normal(size=(2, 5))], [rng.normal(size=5), [0.5, -1]]
    model = from_arrays(
        weights, biases, mean=X.mean(axis=0), deviation=2, features="abcd", classes=[3.0, "b"]
    )
    hidden = np.maximum((ROWS - X.mean(axis=0)) / 2 @ weights[0].T + biases[0], 0)
    expected = softmax(hidden @ weights[1].T + biases[1])
    np.testing.assert_allclose(sigmoid(model.scores(ROWS))[:, 0], expected[:, 1], atol=1e-12)
    assert (model.features, model.classes, model.head) == (tuple("abcd"), ("3", "b"), "sigmoid")


def test_the_manual_s_examples(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "importing.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert np.mean(names["model"].predict(X) == (SPECIES == 2)) > 0.9
    assert (tmp_path / "iris" / "model.json").exists() and (tmp_path / "virginica" / "model.json").exists()


@pytest.mark.parametrize(
    ("weights", "biases", "options", "cause"),
    [
        ([], [], {}, "each layer needs"),
        ([np.ones((4, 3))], [np.ones(3)], {}, r"layer 1: .*\(outputs, inputs\)"),
        ([np.ones((3, 4)), np.ones((1, 2))], [np.ones(3), 0], {}, "layer 2 takes 2 values"),
        ([[[np.nan]]], [0], {}, "finite"),
        ([[["a"]]], [0], {}, "layer 1"),
        ([[[1, 2]]], [0], {"deviation": [1, 0]}, "above 0"),
        ([[[1, 2]]], [0], {"mean": [1, 2, 3]}, "one number, or 2"),
        ([[[1, 2]]], [0], {"classes": "abc"}, "3 classes"),
    ],
)
def test_arrays_that_make_no_model(weights, biases, options, cause):
    with pytest.raises(InputError, match=cause):
        from_arrays(weights, biases, **options)
