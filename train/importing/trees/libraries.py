"""The trees in scikit-learn's fitted objects, and which reader suits which class. No library is imported."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ....common.arrays import Floats
from ....common.errors import InputError
from ...tasks import Classification
from ...tasks.losses import Head
from ...trees.layer import Branch, Tree, make_tree
from ..weights import SEVERAL_LABELS, SEVERAL_TARGETS, refuse_link
from .boosters import read_lightgbm, read_lightgbm_estimator, read_xgboost, read_xgboost_estimator
from .nodes import Ensemble, ensemble, limit_of, refuse_categorical


def tree_reader(estimator: Any) -> Callable[[Any], Ensemble] | None:
    names = (f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(estimator).__mro__)
    return next((_READERS[name] for name in names if name in _READERS), None)


def names_of(estimator: Any) -> Sequence[str] | None:
    return getattr(estimator, "feature_names_in_", None)


def _scikit_tree(nodes: Any, values: Floats, outputs: Sequence[int]) -> Tree:
    below, above = nodes.children_left, nodes.children_right
    features, thresholds = nodes.feature, nodes.threshold

    def read(n: int) -> Branch | Floats:
        if below[n] < 0:
            return values[n]
        limit = limit_of(thresholds[n], equal_goes_above=False, float32=True)
        return Branch(features[n], limit, below[n], above[n])

    return make_tree(0, read, outputs)


def _forest(classifier: Any) -> Ensemble:
    """Returns trees whose scores are mean probabilities. A lone one is the second class's, less 0.5."""
    if classifier.n_outputs_ > 1:
        raise InputError(f"the {type(classifier).__name__} {SEVERAL_LABELS}")
    trees = []
    for member in getattr(classifier, "estimators_", [classifier]):
        counts = member.tree_.value[:, 0]
        shares = counts / counts.sum(axis=1, keepdims=True)
        values = shares[:, 1:] - 0.5 if Classification(classifier.n_classes_).binary else shares
        trees.append(_scikit_tree(member.tree_, values, range(values.shape[1])))
    base, names = np.zeros(values.shape[1]), names_of(classifier)
    return ensemble(trees, classifier.n_features_in_, base, names, head="margin", gain=1 / len(trees))


def _regression_forest(regressor: Any) -> Ensemble:
    if regressor.n_outputs_ > 1:
        raise InputError(f"the {type(regressor).__name__} {SEVERAL_TARGETS}")
    members = getattr(regressor, "estimators_", [regressor])
    trees = [_scikit_tree(member.tree_, member.tree_.value, [0]) for member in members]
    names = names_of(regressor)
    return ensemble(trees, regressor.n_features_in_, [0.0], names, head="value", gain=1 / len(trees))


def _gradient_boosting(estimator: Any, head: Head | None = None) -> Ensemble:
    trees = [
        _scikit_tree(member.tree_, estimator.learning_rate * member.tree_.value, [score])
        for members in estimator.estimators_
        for score, member in enumerate(members)
    ]
    if estimator.init not in (None, "zero"):
        name = type(estimator).__name__
        raise InputError(f"a {name} that starts from another model (init) cannot be imported")
    base = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_)))  # it has no public form
    gain = 2 if estimator.loss == "exponential" else 1  # whose scores are half logits
    return ensemble(trees, estimator.n_features_in_, base, names_of(estimator), head=head, gain=gain)


def check_identity_link(regressor: Any, loss: Any) -> None:
    """Refuses a regressor of scikit-learn whose `loss` makes its value a function of its score."""
    if (link := type(loss.link).__name__) != "IdentityLink":
        function = "the exponential" if link == "LogLink" else "a function"
        remedy = "Fit a model of the squared or the absolute error"
        refuse_link(f"this {type(regressor).__name__}", function, remedy)


def _histogram_boosting(estimator: Any, head: Head | None = None) -> Ensemble:
    if estimator.is_categorical_ is not None:
        refuse_categorical(int(np.argmax(estimator.is_categorical_)), names_of(estimator))
    if head == "value":
        check_identity_link(estimator, estimator._loss)

    def convert(nodes: np.ndarray, score: int) -> Tree:
        def read(n: int) -> Branch | float:
            if nodes["is_leaf"][n]:
                return nodes["value"][n]
            limit = limit_of(nodes["num_threshold"][n], equal_goes_above=False, float32=False)
            return Branch(nodes["feature_idx"][n], limit, nodes["left"][n], nodes["right"][n])

        return make_tree(0, read, [score])

    # Only private attributes hold the trees.
    trees = [convert(one.nodes, score) for each in estimator._predictors for score, one in enumerate(each)]
    base = estimator._baseline_prediction
    return ensemble(trees, estimator.n_features_in_, base, names_of(estimator), head=head)


_READERS: dict[str, Callable[[Any], Ensemble]] = {
    "sklearn.DecisionTreeClassifier": _forest,
    "sklearn.DecisionTreeRegressor": _regression_forest,
    "sklearn.ForestClassifier": _forest,
    "sklearn.ForestRegressor": _regression_forest,
    "sklearn.GradientBoostingClassifier": _gradient_boosting,
    "sklearn.GradientBoostingRegressor": partial(_gradient_boosting, head="value"),
    "sklearn.HistGradientBoostingClassifier": _histogram_boosting,
    "sklearn.HistGradientBoostingRegressor": partial(_histogram_boosting, head="value"),
    "xgboost.XGBClassifier": partial(read_xgboost_estimator, regresses=False),
    "xgboost.XGBRegressor": partial(read_xgboost_estimator, regresses=True),
    "xgboost.Booster": read_xgboost,
    "lightgbm.LGBMClassifier": partial(read_lightgbm_estimator, regresses=False),
    "lightgbm.LGBMRegressor": partial(read_lightgbm_estimator, regresses=True),
    "lightgbm.Booster": read_lightgbm,
}
