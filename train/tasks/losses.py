"""The losses that training minimises, and the heads that turn scores into probabilities."""

from typing import Literal

import numpy as np

from ...common.arrays import Floats

Head = Literal["sigmoid", "softmax", "margin", "value"]
"""What the scores mean: one logit, a logit for each class, one or more margins, or a quantity."""


def sigmoid(scores: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * scores)


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


class CrossEntropy:
    """The cross-entropy of a softmax over a score for each class."""

    head: Head = "softmax"
    probabilities = staticmethod(softmax)
    SETTLED = 1e-3
    """A row whose slope is smaller than this has nothing left to teach."""

    def value(self, scores: Floats, targets: Floats, weights: Floats | None = None) -> float:
        """Returns the loss summed over the rows."""
        shifted = scores - scores.max(axis=1, keepdims=True)
        return _total(np.log(np.exp(shifted).sum(axis=1)), weights) - _total(shifted * targets, weights)

    def slope(self, scores: Floats, targets: Floats) -> Floats:
        """Returns the derivative of `value` by each score."""
        return self.probabilities(scores) - targets

    def curvature(self, probabilities: Floats, weights: Floats) -> Floats:
        """Returns the second derivative of `value` by each score."""
        return weights * probabilities * (1 - probabilities)

    def prior(self, targets: Floats, weights: Floats) -> Floats:
        """Returns the best constant scores. Half a row is added to each class, to keep them finite."""
        hits = weights @ targets + 0.5
        return np.log(hits / hits.mean())

    def expected_errors(self, scores: Floats, targets: Floats) -> Floats:
        """Returns the probability that each row does not give to its own class."""
        return np.abs(self.slope(scores, targets) * targets).sum(axis=1)


class BinaryCrossEntropy(CrossEntropy):
    """The cross-entropy of a sigmoid over one score."""

    head = "sigmoid"
    probabilities = staticmethod(sigmoid)

    def value(self, scores: Floats, targets: Floats, weights: Floats | None = None) -> float:
        against = (1 - 2 * targets) * scores
        return _total(np.maximum(against, 0.0) + np.log1p(np.exp(-np.abs(against))), weights)

    def prior(self, targets: Floats, weights: Floats) -> Floats:
        hits = weights @ targets + 0.5
        return np.log(hits / (weights.sum() + 1 - hits))

    def expected_errors(self, scores: Floats, targets: Floats) -> Floats:
        return np.abs(self.slope(scores, targets)).sum(axis=1)


class Hinge:
    """An SVM's loss. Several scores each set one class against the rest, and their losses add."""

    head: Head = "margin"

    def value(self, scores: Floats, targets: Floats, weights: Floats | None = None) -> float:
        return _total(np.maximum(1 - (2 * targets - 1) * scores, 0.0), weights)

    def slope(self, scores: Floats, targets: Floats) -> Floats:
        signs = 2 * targets - 1
        return -signs * (signs * scores < 1)


class SquaredError:
    """Half the squared error of a standardised quantity. Its methods are those of `CrossEntropy`."""

    head: Head = "value"
    SETTLED = -1.0  # a row that is right still holds its leaf in place

    @staticmethod
    def probabilities(scores: Floats) -> Floats:
        """Returns the mean target that each score predicts, which is the score itself."""
        return scores

    def value(self, scores: Floats, targets: Floats, weights: Floats | None = None) -> float:
        return _total(np.square(scores - targets), weights) / 2

    def slope(self, scores: Floats, targets: Floats) -> Floats:
        return scores - targets

    def curvature(self, probabilities: Floats, weights: Floats) -> Floats:
        return weights

    def prior(self, targets: Floats, weights: Floats) -> Floats:
        return weights @ targets / weights.sum()

    def expected_errors(self, scores: Floats, targets: Floats) -> Floats:
        """Returns each row's squared error. Their mean is the share of the variance left unexplained."""
        return np.square(scores - targets).sum(axis=1)


SmoothLoss = CrossEntropy | SquaredError
LossFunction = SmoothLoss | Hinge


def _total(losses: Floats, weights: Floats | None) -> float:
    return float(np.sum(losses if weights is None else weights @ losses))
