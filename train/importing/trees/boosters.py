"""The trees in the objects of XGBoost and LightGBM. Neither library is imported here."""

import json
import re
from typing import Any

import numpy as np

from ....common.errors import InputError
from ...tasks.losses import Head
from ...trees.layer import Branch, Tree, TreeLayer, make_tree
from ..origin import Routing
from ..weights import SEVERAL_LABELS
from .nodes import Ensemble, ensemble, limit_of, refuse_categorical

_LIGHTGBM_ZERO = float(np.float32(1e-35))  # it reads any value up to this size as 0


def read_xgboost_classifier(classifier: Any) -> Ensemble:
    if classifier.missing is not None and not np.isnan(classifier.missing):
        raise InputError(f"XGBoost takes {classifier.missing} for a missing value, which cannot be imported")
    return read_xgboost(classifier.get_booster(), to_best=True)


def read_xgboost(booster: Any, *, to_best: bool = False) -> Ensemble:
    """Returns the trees or, with `to_best`, those up to an early stop's best round, as a classifier uses."""
    rounds = getattr(booster, "best_iteration", -1) + 1 if to_best else 0
    learner = json.loads((booster[:rounds] if rounds else booster).save_raw("json"))["learner"]
    objective, model = learner["objective"]["name"], learner["gradient_booster"]
    if objective not in ("binary:logistic", "multi:softprob", "multi:softmax"):
        raise InputError(
            f"XGBoost's objective {objective} cannot be imported; use binary:logistic or multi:softprob"
        )
    if model["name"] == "gblinear":
        raise InputError("XGBoost's gblinear booster cannot be imported; use gbtree")
    if int(learner["learner_model_param"].get("num_target", 1)) > 1:
        raise InputError(f"the XGBoost model {SEVERAL_LABELS}")
    stored, routings = model.get("gbtree", model)["model"], []

    def convert(nodes: dict[str, Any], score: int, weight: float) -> Tree:
        if int(nodes["tree_param"]["size_leaf_vector"]) > 1:
            raise InputError("XGBoost's multi_output_tree cannot be imported; use one_output_per_tree")
        routing, seen = Routing([], []), set()
        routings.append(routing)

        def read(n: int) -> Branch | float:
            if n in seen:
                raise InputError("the XGBoost model is damaged: a tree's nodes form a loop")
            seen.add(n)
            number = float(np.float32(nodes["split_conditions"][n]))  # JSON has only its shortest spelling
            feature, below = nodes["split_indices"][n], nodes["left_children"][n]
            if below < 0:
                routing.covers.append(float(nodes["sum_hessian"][n]))
                return weight * number
            if nodes["split_type"][n]:
                refuse_categorical(feature, booster.feature_names)
            routing.missing_above.append(not nodes["default_left"][n])
            limit = limit_of(number, equal_goes_above=True, float32=True)
            return Branch(feature, limit, below, nodes["right_children"][n])

        return make_tree(0, read, [score])

    weights = model.get("weight_drop") or [1.0] * len(stored["trees"])  # DART weighs its trees
    trees = list(map(convert, stored["trees"], stored["tree_info"], weights))
    # Releases differ in what the stored base score means, so it is taken from one of XGBoost's own answers.
    row = np.zeros((1, booster.num_features()))
    margins = booster.inplace_predict(
        row, iteration_range=(0, rounds), predict_type="margin", validate_features=False
    ).reshape(1, -1)
    base = margins - TreeLayer(row.size, margins.size, tuple(trees)).apply(row)
    return Ensemble(ensemble(trees, row.size, base), booster.feature_names, routings=routings)


def read_lightgbm(booster: Any) -> Ensemble:
    model = booster.dump_model()  # up to the best round, as `predict` goes
    objective, *settings = model.get("objective", "custom").split()
    if objective not in ("binary", "cross_entropy", "multiclass", "multiclassova"):
        raise InputError(f"LightGBM's objective {objective} cannot be imported; use binary or multiclass")
    names = None if re.fullmatch(r"Column_\d+", model["feature_names"][0]) else model["feature_names"]
    if any(values != list(range(len(values))) for values in model.get("pandas_categorical") or ()):
        raise InputError(
            "LightGBM was given a categorical column, whose values it replaced by codes that a table does "
            "not hold. Train it on numbers, with a column of 0 and 1 for each category"
        )

    def read(node: dict[str, Any]) -> Branch | float:
        if "leaf_const" in node:
            raise InputError("LightGBM's linear_tree cannot be imported")
        if "leaf_value" in node:
            return node["leaf_value"]
        if node["decision_type"] != "<=":
            refuse_categorical(node["split_feature"], names)
        if node["missing_type"] == "Zero":
            raise InputError("LightGBM's zero_as_missing cannot be imported")
        threshold = node["threshold"]
        limit = limit_of(threshold, equal_goes_above=threshold == -_LIGHTGBM_ZERO, float32=False)
        return Branch(node["split_feature"], limit, node["left_child"], node["right_child"])

    scores = model["num_tree_per_iteration"]
    trees = [make_tree(one["tree_structure"], read, [n % scores]) for n, one in enumerate(model["tree_info"])]
    # A sigmoid for each class is not a softmax, so multiclassova keeps its raw scores, as margins.
    head: Head | None = "margin" if objective == "multiclassova" else None
    gain = 1.0 if head else float(dict(setting.split(":") for setting in settings).get("sigmoid", 1))
    if model["average_output"]:  # its random forest
        gain *= scores / len(trees)
    return Ensemble(ensemble(trees, len(model["feature_names"]), np.zeros(scores), gain), names, head)
