"""A dense ReLU network in training, its losses and gradients. A linear SVM is one with no hidden layer."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from ...common.arrays import Floats, Ints
from ...common.limits import check_weights
from ..model import DenseLayer
from ..options import Init
from ..task import sigmoid, softmax

_CHUNK_ROWS = 1 << 12  # keeps a small network's values in the processor's cache


class CrossEntropy:
    """Of a sigmoid over one score, or of a softmax over several."""

    @staticmethod
    def value(scores: Floats, targets: Floats, weights: Floats | None = None) -> float:
        """The loss summed over rows."""
        if scores.shape[1] == 1:
            against = (1 - 2 * targets) * scores
            return _total(np.maximum(against, 0.0) + np.log1p(np.exp(-np.abs(against))), weights)
        shifted = scores - scores.max(axis=1, keepdims=True)
        return _total(np.log(np.exp(shifted).sum(axis=1)), weights) - _total(shifted * targets, weights)

    @staticmethod
    def slope(scores: Floats, targets: Floats) -> Floats:
        """The derivative of `value` by each score."""
        return (sigmoid(scores) if scores.shape[1] == 1 else softmax(scores)) - targets


class Hinge:
    """Several scores are each one class against the rest, and their losses add."""

    @staticmethod
    def value(scores: Floats, targets: Floats, weights: Floats | None = None) -> float:
        return _total(np.maximum(1 - (2 * targets - 1) * scores, 0.0), weights)

    @staticmethod
    def slope(scores: Floats, targets: Floats) -> Floats:
        signs = 2 * targets - 1
        return -signs * (signs * scores < 1)


Loss = type[CrossEntropy] | type[Hinge]


def _total(losses: Floats, weights: Floats | None) -> float:
    return float(np.sum(losses if weights is None else weights @ losses))


def as_targets(labels: Ints, scores: int) -> Floats:
    """1 where a score stands for the row's class, else 0; a lone score stands for class 1."""
    classes = np.arange(scores) if scores > 1 else np.array([1])
    return (labels[:, None] == classes).astype(np.float64)


class Perceptron:
    """`weights` and `biases` are views into one vector, `parameters`, so that a step is one operation."""

    def __init__(self, sizes: Sequence[int]) -> None:
        """All zeros. `sizes` counts the features, each hidden layer's neurons, and the scores."""
        self.sizes = tuple(sizes)
        self.weight_count = sum(inputs * outputs for inputs, outputs in pairwise(sizes))
        check_weights(self.weight_count)
        self.parameters = np.zeros(self.weight_count + sum(sizes[1:]))
        self.weights, self.biases = self._views(self.parameters)
        self._gradient = np.zeros_like(self.parameters)
        self._weight_slopes, self._bias_slopes = self._views(self._gradient)

    def _views(self, vector: Floats) -> tuple[list[Floats], list[Floats]]:
        shapes = [(outputs, inputs) for inputs, outputs in pairwise(self.sizes)]
        lengths = [outputs * inputs for outputs, inputs in shapes] + list(self.sizes[1:])
        pieces = np.split(vector, np.cumsum(lengths)[:-1])
        weights = [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=False)]
        return weights, pieces[len(shapes) :]

    def initialise(self, init: Init, normal: Callable[[tuple[int, ...]], Floats]) -> None:
        """Draw the weights, first layer first, from `normal(shape)`."""
        for weights in self.weights:
            deviation = np.sqrt(2 / weights.shape[1]) if init == "he" else 0.01
            weights[:] = normal(weights.shape) * deviation

    def _forward(self, x: Floats) -> list[Floats]:
        """What goes into each layer, and then the scores."""
        values = [x]
        for weights, bias in zip(self.weights, self.biases, strict=True):
            sums = values[-1] @ weights.T
            sums += bias
            if weights is not self.weights[-1]:
                np.maximum(sums, 0.0, out=sums)
            values.append(sums)
        return values

    def scores(self, x: Floats) -> Floats:
        chunks = [x[start : start + _CHUNK_ROWS] for start in range(0, len(x), _CHUNK_ROWS)]
        return np.concatenate([self._forward(chunk)[-1] for chunk in chunks])

    def penalty(self, regularization: float) -> float:
        """`regularization / 2 * |weights|**2`. Biases are free."""
        weights = self.parameters[: self.weight_count]
        return regularization / 2 * float(weights @ weights)

    def gradient(
        self, x: Floats, targets: Floats, loss: Loss, regularization: float, row_weights: Floats | None = None
    ) -> Floats:
        """Of the mean loss plus the penalty, laid out as `parameters`. The next call overwrites it."""
        values = self._forward(x)
        slope = loss.slope(values.pop(), targets) / len(x)
        if row_weights is not None:
            slope *= row_weights[:, None]
        for layer in reversed(range(len(self.weights))):
            np.matmul(slope.T, values[layer], out=self._weight_slopes[layer])
            slope.sum(axis=0, out=self._bias_slopes[layer])
            if layer:
                slope = (slope @ self.weights[layer]) * (values[layer] > 0)
        self._gradient[: self.weight_count] += regularization * self.parameters[: self.weight_count]
        return self._gradient

    def layers(self) -> list[DenseLayer]:
        return [
            DenseLayer(weights, bias, relu=weights is not self.weights[-1])
            for weights, bias in zip(self.weights, self.biases, strict=True)
        ]
