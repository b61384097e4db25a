"""The trees in the objects of XGBoost and LightGBM. Neither library is imported here."""

import json
import re
from typing import Any

import numpy as np

from ....common.errors import InputError
from ...trees.layer import Branch, Tree, TreeLayer, make_tree
from ..origin import Routing
from ..weights import SEVERAL_LABELS, SEVERAL_TARGETS, refuse_link
from .nodes import Ensemble, ensemble, limit_of, refuse_categorical
from .objectives import LIGHTGBM, XGBOOST

_LIGHTGBM_ZERO = float(np.float32(1e-35))  # it reads any value up to this size as 0
_UNEVEN_COVERS = ("reg:squaredlogerror", "reg:pseudohubererror")
"""XGBoost's objectives that weigh a row by its target, so that a leaf's cover does not count its rows."""


def read_xgboost_estimator(estimator: Any, *, regresses: bool) -> Ensemble:
    if estimator.missing is not None and not np.isnan(estimator.missing):
        raise InputError(f"XGBoost takes {estimator.missing} for a missing value, which cannot be imported")
    booster = estimator.get_booster()
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    XGBOOST.check_wrapped(objective, estimator, regresses=regresses)
    return read_xgboost(booster, to_best=True)


def read_xgboost(booster: Any, *, to_best: bool = False) -> Ensemble:
    """Returns the trees or, with `to_best`, those up to an early stop's best round, as an estimator uses."""
    rounds = getattr(booster, "best_iteration", -1) + 1 if to_best else 0
    learner = json.loads((booster[:rounds] if rounds else booster).save_raw("json"))["learner"]
    objective, model = learner["objective"]["name"], learner["gradient_booster"]
    head = XGBOOST.head_of(objective)
    if model["name"] == "gblinear":
        raise InputError("XGBoost's gblinear booster cannot be imported; use gbtree")
    if int(learner["learner_model_param"].get("num_target", 1)) > 1:
        raise InputError(f"the XGBoost model {SEVERAL_TARGETS if head == 'value' else SEVERAL_LABELS}")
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
                routing.covers.append(0.0 if objective in _UNEVEN_COVERS else float(nodes["sum_hessian"][n]))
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
    return ensemble(trees, row.size, base, booster.feature_names, head=head)._replace(routings=routings)


def read_lightgbm_estimator(estimator: Any, *, regresses: bool) -> Ensemble:
    model = estimator.booster_.dump_model()
    if regresses:  # With a loss of the user's own, there is no objective, and the value is the plain sum.
        model.setdefault("objective", "regression")
    LIGHTGBM.check_wrapped(model.get("objective", "custom").split()[0], estimator, regresses=regresses)
    return _lightgbm_trees(model)


def read_lightgbm(booster: Any) -> Ensemble:
    return _lightgbm_trees(booster.dump_model())


def _lightgbm_trees(model: dict[str, Any]) -> Ensemble:
    """Returns the trees of a `dump_model`, which go up to the best round, as `predict` does."""
    objective, *settings = model.get("objective", "custom").split()
    head = LIGHTGBM.head_of(objective)
    if "sqrt" in settings:
        refuse_link("LightGBM's reg_sqrt", "the square", "Train it without reg_sqrt")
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
    gain = 1.0 if head else float(dict(setting.split(":") for setting in settings).get("sigmoid", 1))
    if model["average_output"]:  # its random forest
        gain *= scores / len(trees)
    return ensemble(trees, len(model["feature_names"]), np.zeros(scores), names, head=head, gain=gain)
