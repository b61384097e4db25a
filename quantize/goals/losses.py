"""What the searches minimise: smooth losses on a network's margins at a set of points."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ...common.arrays import Floats, Ints
from ...train.tasks.losses import sigmoid

_STEEP_UNTIL = 1.5  # band widths; further out the loss is quadratic again, so one point cannot rule the fit
_CAUTION = 1.5  # overstates the curvature, since the band's loss steepens within a step
_SMOOTHING = 1e-3  # keeps the scores finite where the classes can be separated


def margins_of(scores: Floats, reference: Ints | None) -> Floats:
    """Returns the scores or, given a reference class for each point, its margin over each class."""
    if reference is None:
        return scores
    return scores[np.arange(len(scores)), reference][:, None] - scores


def rivals(reference: Ints | None, shape: tuple[int, ...]) -> Floats:
    """Returns 1 for every margin, but 0 for that of a reference class over itself."""
    return np.ones(shape) if reference is None else 1.0 - (reference[:, None] == np.arange(shape[1]))


@dataclass(frozen=True, eq=False)
class Loss(ABC):
    points: Floats
    unit_points: Floats
    """The same feature values, in the domain's unit coordinates."""
    reference: Ints | None
    weights: Floats
    """For each margin; 0 for a reference class's margin over itself."""

    @abstractmethod
    def value(self, margins: Floats) -> float: ...

    @abstractmethod
    def slopes(self, margins: Floats) -> tuple[Floats, Floats]:
        """Returns the first and second derivatives by each margin, with shape (points, scores)."""


@dataclass(frozen=True, eq=False)
class BandLoss(Loss):
    """Keeps each margin within a band about its target. It steepens towards the edge, as a maximum would."""

    target: Floats
    below: Floats
    above: Floats

    def value(self, margins: Floats) -> float:
        error = margins - self.target
        square = np.maximum(error / self.above, -error / self.below) ** 2  # of the share of the band used
        steep = np.minimum(square, _STEEP_UNTIL**2)
        return float(np.vdot(self.weights, square + 2 * steep * (2 * square - steep)))

    def slopes(self, margins: Floats) -> tuple[Floats, Floats]:
        error = margins - self.target
        side = np.where(error > 0, self.above, self.below)
        weights = 2 * self.weights * (1 + 4 * np.minimum((error / side) ** 2, _STEEP_UNTIL**2))
        # The second derivative looks to the nearer edge, on either side, since rounding may go either way.
        room = np.maximum(
            np.minimum(self.above - error, self.below + error), np.minimum(self.above, self.below)
        )
        return weights * error / side**2, _CAUTION * weights / room**2


@dataclass(frozen=True, eq=False)
class LabelLoss(Loss):
    """A logistic loss that wants each margin, times `signs`, to be positive."""

    signs: Floats

    def value(self, margins: Floats) -> float:
        signed = self.signs * margins
        softplus = np.maximum(-signed, 0) + np.log1p(np.exp(-np.abs(signed)))
        return float(np.vdot(self.weights, softplus + _SMOOTHING * signed))

    def slopes(self, margins: Floats) -> tuple[Floats, Floats]:
        signed = self.signs * margins
        wrong = sigmoid(-signed)
        # Heavier tails than the true second derivative, so that a large step minds the points further off.
        second = np.maximum(wrong * (1 - wrong), 0.25 / (1 + signed**2 / 4) ** 2)
        return self.weights * self.signs * (_SMOOTHING - wrong), self.weights * second


@dataclass(frozen=True, eq=False)
class SquaredLoss(Loss):
    """Half the squared distance of a regressor's score from its target."""

    target: Floats

    def value(self, margins: Floats) -> float:
        return float(np.vdot(self.weights, np.square(margins - self.target))) / 2

    def slopes(self, margins: Floats) -> tuple[Floats, Floats]:
        return self.weights * (margins - self.target), self.weights
