"""The trees in scikit-learn's fitted objects, and which reader suits which class. No library is imported."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....common.arrays import Floats
from ....common.errors import InputError
from ...tasks import Classification
from ...trees.layer import Branch, Tree, make_tree
from ..weights import SEVERAL_LABELS
from .boosters import read_lightgbm, read_xgboost, read_xgboost_classifier
from .nodes import Ensemble, ensemble, limit_of, refuse_categorical


def tree_reader(classifier: Any) -> Callable[[Any], Ensemble] | None:
    names = (f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(classifier).__mro__)
    return next((_READERS[name] for name in names if name in _READERS), None)


def names_of(classifier: Any) -> Sequence[str] | None:
    return getattr(classifier, "feature_names_in_", None)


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
    layers = ensemble(trees, classifier.n_features_in_, np.zeros(values.shape[1]), 1 / len(trees))
    return Ensemble(layers, names_of(classifier), "margin")


def _gradient_boosting(classifier: Any) -> Ensemble:
    trees = [
        _scikit_tree(member.tree_, classifier.learning_rate * member.tree_.value, [score])
        for members in classifier.estimators_
        for score, member in enumerate(members)
    ]
    if classifier.init not in (None, "zero"):
        raise InputError(
            "a GradientBoostingClassifier that starts from another model (init) cannot be imported"
        )
    base = classifier._raw_predict_init(np.zeros((1, classifier.n_features_in_)))  # it has no public form
    gain = 2 if classifier.loss == "exponential" else 1  # whose scores are half logits
    return Ensemble(ensemble(trees, classifier.n_features_in_, base, gain), names_of(classifier))


def _histogram_boosting(classifier: Any) -> Ensemble:
    if classifier.is_categorical_ is not None:
        refuse_categorical(int(np.argmax(classifier.is_categorical_)), names_of(classifier))

    def convert(nodes: np.ndarray, score: int) -> Tree:
        def read(n: int) -> Branch | float:
            if nodes["is_leaf"][n]:
                return nodes["value"][n]
            limit = limit_of(nodes["num_threshold"][n], equal_goes_above=False, float32=False)
            return Branch(nodes["feature_idx"][n], limit, nodes["left"][n], nodes["right"][n])

        return make_tree(0, read, [score])

    # Only private attributes hold the trees.
    trees = [convert(one.nodes, score) for each in classifier._predictors for score, one in enumerate(each)]
    layers = ensemble(trees, classifier.n_features_in_, classifier._baseline_prediction)
    return Ensemble(layers, names_of(classifier))


_READERS: dict[str, Callable[[Any], Ensemble]] = {
    "sklearn.DecisionTreeClassifier": _forest,
    "sklearn.ForestClassifier": _forest,
    "sklearn.GradientBoostingClassifier": _gradient_boosting,
    "sklearn.HistGradientBoostingClassifier": _histogram_boosting,
    "xgboost.XGBClassifier": read_xgboost_classifier,
    "xgboost.Booster": read_xgboost,
    "lightgbm.LGBMClassifier": lambda classifier: read_lightgbm(classifier.booster_),
    "lightgbm.Booster": read_lightgbm,
}
