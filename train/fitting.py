"""What every family's trainer is given, and what it gives back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from ..common.arrays import Floats, Ints
from ..common.notices import Notice
from ..spec.decision import decide
from .model import Layer
from .network.backprop import Loss, as_targets
from .scaling import Scaling
from .task import Head


class Rows(NamedTuple):
    """Scaled feature values, and a class index for each row."""

    x: Floats
    labels: Ints
    weights: Floats | None = None
    """What each row counts for in the loss, with a mean of 1. None counts all alike."""

    @classmethod
    def of(cls, x: Floats, labels: Ints, weights: Floats | None) -> "Rows":
        return cls(x, labels, None if weights is None or not weights.any() else weights / weights.mean())

    def take(self, rows: Ints) -> "Rows":
        return Rows(self.x[rows], self.labels[rows], None if self.weights is None else self.weights[rows])


class Standing(NamedTuple):
    """A model's weighted mean loss and its plain accuracy on some rows."""

    loss: float
    accuracy: float

    @classmethod
    def of(cls, scores: Floats, labels: Ints, loss: Loss, weights: Floats | None = None) -> "Standing":
        total = loss.value(scores, as_targets(labels, scores.shape[1]), weights)
        return cls(total / len(labels), int(np.count_nonzero(decide(scores) == labels)) / len(labels))


class Entry(NamedTuple):
    """A model after one epoch, as `History` describes it."""

    cost: float
    train: Standing
    validation: Standing | None


class History(msgspec.Struct, frozen=True):
    """Entry `n` is the state after `n` epochs, so entry 0 is the untrained model.

    The validation entries are empty when there are no validation rows.
    """

    cost: tuple[float, ...]
    """What training minimises: the training loss plus the penalty on the weights."""
    train_loss: tuple[float, ...]
    train_accuracy: tuple[float, ...]
    validation_loss: tuple[float, ...]
    validation_accuracy: tuple[float, ...]
    kept_epoch: int
    """The entry that describes the model returned."""

    @classmethod
    def of(cls, entries: list[Entry], kept_epoch: int) -> "History":
        costs, trained, validated = zip(*entries, strict=True)
        losses, accuracies = zip(*trained, strict=True)
        held_losses, held_accuracies = zip(*validated, strict=True) if validated[0] else ((), ())
        return cls(costs, losses, accuracies, held_losses, held_accuracies, kept_epoch)


class Problem(NamedTuple):
    train: Rows
    validation: Rows
    raw: Floats
    """The training rows before `scaling`."""
    scaling: Scaling
    scores: int
    """One for two classes, else one for each class."""
    rng: np.random.Generator
    normal: Callable[[tuple[int, ...]], Floats]
    """The source of first weights, which a recipe may bring."""


class Fit(NamedTuple):
    layers: tuple[Layer, ...]
    """Over raw values."""
    head: Head
    history: History
    support: Sequence[int] = ()
    """An SVM's support vectors, as indices into the training rows."""
    notices: tuple[Notice, ...] = ()
