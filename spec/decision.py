"""How a model's last values become its label. Each back end has a rule for each, as for an operation."""

from dataclasses import dataclass

import numpy as np

from ..common.arrays import Ints


@dataclass(frozen=True)
class Sign:
    """Two classes have one score, and the label is 1 where that score is 0 or more."""

    scores: int = 1

    def apply(self, scores: np.ndarray) -> Ints:
        return (scores[:, 0] >= 0).astype(np.int64)


@dataclass(frozen=True)
class Argmax:
    """Each class has a score, and the label is that of the first largest."""

    scores: int

    def apply(self, scores: np.ndarray) -> Ints:
        return scores.argmax(axis=1).astype(np.int64)


@dataclass(frozen=True)
class Index:
    """There are no scores: the one last value is the label itself."""

    scores: int = 0

    def apply(self, values: Ints) -> Ints:
        return values[:, 0]


@dataclass(frozen=True)
class Value:
    """There is no label: the one score is a quantity, which the readout gives."""

    scores: int = 1


Decision = Sign | Argmax | Index | Value


def decision_for(classes: int) -> Sign | Argmax:
    """Returns the decision of a classifier that scores this many classes."""
    return Sign() if classes == 2 else Argmax(classes)


def decide(scores: np.ndarray) -> Ints:
    """Returns a class index for each row of `scores`."""
    return (Sign() if scores.shape[1] == 1 else Argmax(scores.shape[1])).apply(scores)
