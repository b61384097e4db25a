"""A dense ReLU network in training, and its gradients. A linear SVM is one with no hidden layer."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from ...common.arrays import Floats
from ...common.limits import check_weights
from ..model import DenseLayer
from ..options import Init
from ..tasks.losses import LossFunction

_CHUNK_ROWS = 1 << 12  # keeps a small network's values in the processor's cache
NEGLIGIBLE = 1e-15  # beside any weight or slope, and its square is still a normal number in single precision


class Perceptron:
    """A network whose `weights` and `biases` are views into `parameters`, so that a step is one operation."""

    def __init__(self, sizes: Sequence[int], dtype: DTypeLike = np.float64) -> None:
        """Starts at all zeros. `sizes` counts the features, each hidden layer's neurons, and the scores."""
        self.sizes = tuple(sizes)
        self.weight_count = sum(inputs * outputs for inputs, outputs in pairwise(sizes))
        check_weights(self.weight_count)
        self.parameters: Floats = np.zeros(self.weight_count + sum(sizes[1:]), dtype)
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
        """Draws the weights, first layer first, from `normal(shape)`."""
        for weights in self.weights:
            deviation = np.sqrt(2 / weights.shape[1]) if init == "he" else 0.01
            weights[:] = normal(weights.shape) * deviation

    def _forward(self, x: Floats) -> list[Floats]:
        """Returns the input of each layer, and then the scores."""
        values = [x]
        for weights, bias in zip(self.weights, self.biases, strict=True):
            sums = values[-1] @ weights.T
            sums += bias
            if weights is not self.weights[-1]:
                np.maximum(sums, 0.0, out=sums)
            values.append(sums)
        return values

    def scores(self, x: Floats) -> Floats:
        chunks = [x[start : start + _CHUNK_ROWS] for start in range(0, len(x) or 1, _CHUNK_ROWS)]
        return np.concatenate([self._forward(chunk)[-1] for chunk in chunks])

    def penalty(self, regularization: float) -> float:
        """Returns the L2 penalty, which leaves the biases out."""
        weights = self.parameters[: self.weight_count]
        return regularization / 2 * float(weights @ weights)

    def gradient(
        self, x: Floats, targets: Floats, loss: LossFunction, regularization: float, weights: Floats | None
    ) -> Floats:
        """Returns the gradient of the mean loss plus the penalty. The next call overwrites it."""
        values = self._forward(x)
        slope = loss.slope(values.pop(), targets) / len(x)
        if weights is not None:
            slope *= weights[:, None]
        if x.dtype == np.float32:
            # The slopes of a row that is surely right are subnormal, which slows a product many times over.
            slope = np.where(np.abs(slope) < NEGLIGIBLE, 0, slope).astype(np.float32)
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
