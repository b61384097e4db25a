"""What an ONNX tensor can stand for when its graph is followed for one row of input."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ....common.arrays import Floats
from ....common.limits import MAX_COLUMNS, check_limit
from ...model import DenseLayer, Layer, TanhLayer


class UnsupportedError(Exception):
    """An operator is used in a way that has no circuit. The message completes "the operator ..."."""


@dataclass(frozen=True, eq=False)
class Affine:
    """A tensor whose elements are `weights @ h + bias`, where `h` is the output of the `hidden` layers."""

    hidden: tuple[Layer, ...]
    weights: Floats
    bias: Floats
    shape: tuple[int, ...]

    @classmethod
    def after(cls, hidden: tuple[Layer, ...], shape: tuple[int, ...]) -> "Affine":
        size = int(np.prod(shape))
        check_limit("features or neurons in a layer", size, MAX_COLUMNS)
        return cls(hidden, np.eye(size), np.zeros(size), shape)

    @property
    def size(self) -> int:
        return len(self.bias)

    @property
    def positions(self) -> np.ndarray:
        return np.arange(self.size).reshape(self.shape)

    def take(self, positions: np.ndarray) -> "Affine":
        flat = positions.ravel()
        return Affine(self.hidden, self.weights[flat], self.bias[flat], positions.shape)

    def scaled(self, gain: np.ndarray | float, offset: np.ndarray | float = 0.0) -> "Affine":
        """Returns `self * gain + offset`, with broadcasting."""
        positions, gain, offset = np.broadcast_arrays(self.positions, gain, offset)
        wide, gains = self.take(positions), gain.ravel()
        return replace(wide, weights=wide.weights * gains[:, None], bias=wide.bias * gains + offset.ravel())

    def mapped(self, matrix: np.ndarray, shape: tuple[int, ...]) -> "Affine":
        """Returns `matrix @ self`, taking `self` as a vector."""
        return Affine(self.hidden, matrix @ self.weights, matrix @ self.bias, shape)

    def rectified(self) -> "Affine":
        """Returns the Relu of each element, which ends a layer."""
        return Affine.after((*self.hidden, DenseLayer(self.weights, self.bias, relu=True)), self.shape)

    def squashed(self) -> "Affine":
        """Returns the Tanh of each element, which ends a layer."""
        return Affine.after((*self.hidden, TanhLayer(self.weights, self.bias)), self.shape)

    def with_negative(self) -> "Affine":
        """Returns a lone score `s` as the pair `-s, s`."""
        return self.mapped(np.array([[-1.0], [1.0]]), (1, 2))


@dataclass(frozen=True, eq=False)
class Scores:
    """The output of a head, which rises with each of `affine`'s elements."""

    affine: Affine
    kind: Literal["sigmoid", "softmax", "log_softmax", "normalized", "margin", "bare"]
    """A `sigmoid` or a `margin` depends on its own element alone. `normalized` promises only their order.
    `bare` scores have no head, only the names of their classes."""
    classes: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.affine.shape


@dataclass(frozen=True, eq=False)
class Label:
    """The one of `classes` that `scores` decide on."""

    scores: Affine | Scores
    classes: np.ndarray
    shape: tuple[int, ...] = (1,)
    ties_to_second: bool = False


@dataclass(frozen=True, eq=False)
class Calibrated:
    """An SVM's scores that do not rise with its margin. They may be passed along, but are not imported."""

    shape: tuple[int, ...] = (1, 2)


Value = np.ndarray | Affine | Scores | Label | Calibrated


def affine_of(value: Value | None) -> Affine:
    """Returns `value` as a plain function of the input, which the operators of a network's body need."""
    if isinstance(value, Affine):
        return value
    if isinstance(value, Scores) and value.kind == "margin":
        return value.affine
    if isinstance(value, Scores) and value.kind == "sigmoid":
        return value.affine.scaled(0.5).squashed().scaled(0.5, 0.5)
    if isinstance(value, Scores):
        raise UnsupportedError("follows a Softmax or a Normalizer, which may only end the network")
    raise UnsupportedError("is applied to something other than a layer's output")


def constant_of(value: Value | None) -> Floats:
    if not isinstance(value, np.ndarray):
        raise UnsupportedError("needs a constant where it is given a value that depends on the input")
    return value.astype(np.float64)


def joined(affines: list[Affine]) -> Affine:
    """Returns the elements of `affines` as one vector."""
    if any(affine.hidden != affines[0].hidden for affine in affines):
        raise UnsupportedError("joins branches of the network; only a plain chain of layers can be imported")
    bias = np.concatenate([affine.bias for affine in affines])
    return Affine(affines[0].hidden, np.vstack([affine.weights for affine in affines]), bias, bias.shape)
