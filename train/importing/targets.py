"""The transformer of a TransformedTargetRegressor's target, folded into the last layer."""

import warnings
from typing import Any

import numpy as np

from ...common.errors import InputError
from ..model import DenseLayer
from .transformers import as_dense, is_a, steps_of
from .weights import SEVERAL_TARGETS

_MAGNITUDES = np.pi * 10.0 ** np.arange(-6, 10)  # of every likely size, and none whole, to show any rounding
_ROUNDING = 1e-6  # a transformer may work in float32


def without_target_transforms(estimator: Any) -> tuple[list[Any], list[Any]]:
    """Returns the steps that rows pass through, and the TransformedTargetRegressors, outermost first."""
    steps, wrappers = steps_of(estimator) or [estimator], []
    while is_a(steps[-1], "TransformedTargetRegressor"):
        wrappers.append(steps.pop())
        steps += steps_of(wrappers[-1].regressor_)
    return steps, wrappers


def in_target_units(last: DenseLayer, wrapper: Any) -> DenseLayer:
    """Returns the layer that gives what `wrapper` makes of the value of `last`.

    Any transformer may be affine, the user's own function too, so it is tried on values of every size.
    """
    if len(last.bias) > 1:
        raise InputError(f"the {type(wrapper).__name__} {SEVERAL_TARGETS}")
    scores = np.concatenate([[0.0], -_MAGNITUDES, _MAGNITUDES])
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            values = as_dense(wrapper.transformer_.inverse_transform(scores[:, None].copy())).reshape(-1)
        except (ArithmeticError, ValueError):  # it takes only some values, so it is not affine
            values = np.full(len(scores), np.nan)
        offset, gain = values[0], (values[-1] - values[0]) / scores[-1]
        errors, sizes = abs(values - gain * scores - offset), abs(gain * scores) + abs(offset)
    if not (np.isfinite(values).all() and (errors <= _ROUNDING * sizes).all()):
        raise InputError(
            f"the target's {type(wrapper.transformer_).__name__} does more than scale and shift it, which a "
            "circuit cannot undo. Fit with a scaler such as StandardScaler, or import `regressor_` and undo "
            "the transform on the host"
        )
    return DenseLayer(gain * last.weights, gain * last.bias + offset)
