"""What every family's trainer is given, and what it gives back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from ..common.arrays import Floats, Ints
from ..common.notices import Notice
from .losses import Head, LossFunction
from .model import Layer
from .scaling import Scaling
from .task import Task


class ScaledRows(NamedTuple):
    """Scaled feature values, and a class index for each row."""

    x: Floats
    labels: Ints
    weights: Floats | None = None
    """What each row counts for in the loss, with a mean of 1. None counts all alike."""

    @classmethod
    def of(cls, x: Floats, labels: Ints, weights: Floats | None) -> "ScaledRows":
        return cls(x, labels, None if weights is None or not weights.any() else weights / weights.mean())

    def take(self, rows: Ints) -> "ScaledRows":
        weights = None if self.weights is None else self.weights[rows]
        return ScaledRows(self.x[rows], self.labels[rows], weights)


class Performance(NamedTuple):
    """A model's mean loss and its accuracy on some rows."""

    loss: float
    accuracy: float


class HistoryEntry(NamedTuple):
    cost: float
    train: Performance
    validation: Performance | None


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
    def of(cls, entries: list[HistoryEntry], kept_epoch: int) -> "History":
        costs, trained, validated = zip(*entries, strict=True)
        losses, accuracies = zip(*trained, strict=True)
        held_losses, held_accuracies = zip(*validated, strict=True) if validated[0] else ((), ())
        return cls(costs, losses, accuracies, held_losses, held_accuracies, kept_epoch)


class FitProblem(NamedTuple):
    train: ScaledRows
    validation: ScaledRows
    raw: Callable[[Ints], Floats]
    """Returns some of the training rows as they were before `scaling`."""
    scaling: Scaling
    task: Task
    rng: np.random.Generator
    normal: Callable[[tuple[int, ...]], Floats]
    """The source of the first weights. A recipe has its own."""

    def evaluate(
        self, loss: LossFunction, scores: Floats, held_scores: Floats, penalty: float
    ) -> HistoryEntry:
        """Returns the entry of a model that gives these scores to the training and the validation rows."""

        def performance(scores: Floats, rows: ScaledRows) -> Performance:
            total = loss.value(scores, self.task.targets(rows.labels), rows.weights)
            right = int(np.count_nonzero(self.task.decision.apply(scores) == rows.labels))
            return Performance(total / len(scores), right / len(scores))

        trained = performance(scores, self.train)
        held = performance(held_scores, self.validation) if len(held_scores) else None
        return HistoryEntry(trained.loss + penalty, trained, held)


class Fit(NamedTuple):
    layers: tuple[Layer, ...]
    """The layers, which take raw feature values."""
    head: Head
    history: History
    support: Sequence[int] = ()
    """An SVM's support vectors, as indices into the training rows."""
    notices: tuple[Notice, ...] = ()
