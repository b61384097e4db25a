"""The steps of a scikit-learn pipeline that come before its last, folded into the first layer."""

import warnings
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ...common.arrays import Floats
from ...common.errors import InputError
from ..model import DenseLayer, Layer, RbfLayer
from ..trees.layer import TreeLayer
from .weights import after_affine


class _Map(NamedTuple):
    """A transformer as `matrix @ row + offset`."""

    matrix: Floats
    offset: Floats
    apply: Callable[[Floats], Floats]
    """The same map for many rows, with the transformer's own rounding."""

    def then(self, other: "_Map") -> "_Map":
        offset = other.matrix @ self.offset + other.offset
        return _Map(other.matrix @ self.matrix, offset, lambda rows: other.apply(self.apply(rows)))


def is_a(estimator: Any, *names: str) -> bool:
    """Returns `isinstance` by the classes' names, so that scikit-learn need not be installed."""
    return any(kind.__name__ in names for kind in type(estimator).__mro__)


def as_dense(array: Any) -> Floats:
    return np.asarray(array.toarray() if hasattr(array, "toarray") else array, dtype=np.float64)


def steps_of(estimator: Any) -> list[Any]:
    """Returns the estimators that rows pass through, in order, without those that do nothing."""
    if estimator is None or (isinstance(estimator, str) and estimator == "passthrough"):
        return []
    if is_a(estimator, "FunctionTransformer") and estimator.func is None:
        return []
    if is_a(estimator, "Pipeline"):
        return [step for _, inner in estimator.steps for step in steps_of(inner)]
    if is_a(estimator, "BaseSearchCV"):
        if not hasattr(estimator, "best_estimator_"):
            raise InputError(f"the {type(estimator).__name__} is not fitted, or was fitted with refit=False")
        return steps_of(estimator.best_estimator_)
    return [estimator]


def fold(layer: Layer, steps: Sequence[Any]) -> Layer:
    """Returns the layer that does to rows what `layer` does to the result of `steps`."""
    matrix, offset, apply = reduce(_Map.then, map(_map_of, steps))
    if isinstance(layer, TreeLayer):
        with warnings.catch_warnings(action="ignore"):  # that the trial rows have no column names
            return layer.behind(matrix, apply)
    if isinstance(layer, DenseLayer):
        return after_affine(layer, matrix, offset)
    assert isinstance(layer, RbfLayer)
    rows, columns = np.nonzero(matrix)
    if len(rows) != len(matrix) or len(set(rows)) != len(rows) or len(set(columns)) != len(columns):
        raise InputError("only scaling and feature selection can come before an RBF kernel, not PCA")
    gains = matrix[rows, columns]
    centres, gamma = np.zeros((len(layer.centres), matrix.shape[1])), np.zeros(matrix.shape[1])
    centres[:, columns] = (layer.centres - offset) / gains
    gamma[columns] = layer.gamma * gains**2
    return RbfLayer(centres, gamma)


def dropped(step: Any) -> list[int]:
    """Returns the columns that `step` does not read, if it is a ColumnTransformer. They may hold anything."""
    if not is_a(step, "ColumnTransformer"):
        return []
    read = {column for _, _, columns in _branches(step) for column in columns}
    return sorted(set(range(step.n_features_in_)) - read)


def _branches(step: Any) -> list[tuple[str, Any, list[int]]]:
    """Returns the name, transformer and columns of each part of a ColumnTransformer or a FeatureUnion."""
    if is_a(step, "FeatureUnion"):
        parts = [(name, part, list(range(step.n_features_in_))) for name, part in step.transformer_list]
    else:  # Only a private attribute gives the columns as numbers, however they were chosen.
        places = step._transformer_to_input_indices
        parts = [(name, part, list(places[name])) for name, part, _ in step.transformers_]
    return [(name, part, columns) for name, part, columns in parts if columns and part != "drop"]


def _map_of(step: Any) -> _Map:
    if is_a(step, "ColumnTransformer", "FeatureUnion"):
        return _side_by_side(step)
    return _Map(*_affine(step), lambda rows: as_dense(step.transform(rows)))


def _side_by_side(step: Any) -> _Map:
    def branch(name: str, part: Any, columns: list[int]) -> _Map:
        picks = np.eye(step.n_features_in_)[columns]
        chosen = _Map(picks, np.zeros(len(picks)), lambda rows: rows[:, columns])
        matrix, offset, apply = reduce(_Map.then, map(_map_of, steps_of(part)), chosen)
        weight = (step.transformer_weights or {}).get(name, 1.0)
        return _Map(weight * matrix, weight * offset, lambda rows: weight * apply(rows))

    matrices, offsets, applies = zip(*(branch(*each) for each in _branches(step)), strict=True)
    return _Map(np.vstack(matrices), np.hstack(offsets), lambda rows: np.hstack([f(rows) for f in applies]))


def _affine(step: Any) -> tuple[Floats, Floats]:
    """Returns the matrix and offset by which a fitted transformer maps a row."""
    if getattr(step, "clip", False):
        raise InputError(f"{type(step).__name__}(clip=True) is not linear and cannot be imported")
    if is_a(step, "StandardScaler"):
        return _shift_and_scale(step, step.mean_ if step.with_mean else None, step.scale_)
    if is_a(step, "RobustScaler"):
        return _shift_and_scale(step, step.center_, step.scale_)
    if is_a(step, "MaxAbsScaler"):
        return _shift_and_scale(step, None, step.scale_)
    if is_a(step, "MinMaxScaler"):
        return np.diag(as_dense(step.scale_)), as_dense(step.min_)
    if is_a(step, "SelectorMixin"):
        picks = np.eye(step.n_features_in_)[step.get_support()]
        return picks, np.zeros(len(picks))
    if is_a(step, "SimpleImputer") and not step.add_indicator and str(step.missing_values) == "nan":
        # A circuit's inputs are never missing. The imputer drops columns that always were.
        picks = np.eye(step.n_features_in_)[step.statistics_.astype(str) != "nan"]
        return picks, np.zeros(len(picks))
    if is_a(step, "PCA", "IncrementalPCA"):
        matrix = as_dense(step.components_)
        if step.whiten:
            matrix = matrix / np.sqrt(step.explained_variance_)[:, None]
        return matrix, -matrix @ step.mean_
    refusal = f"the pipeline step {type(step).__name__} cannot be imported"
    if is_a(step, "OneHotEncoder", "OrdinalEncoder", "TargetEncoder"):
        raise InputError(
            f"{refusal}, since a circuit takes numbers and not categories. Encode them in the table "
            "(pandas.get_dummies), and fit the pipeline on that"
        )
    raise InputError(f"{refusal}. Scalers, PCA, feature selection, SimpleImputer and ColumnTransformer can")


def _shift_and_scale(step: Any, middle: Any, spread: Any) -> tuple[Floats, Floats]:
    gain = np.ones(step.n_features_in_) if spread is None else 1 / as_dense(spread)
    return np.diag(gain), np.zeros_like(gain) if middle is None else -middle * gain
