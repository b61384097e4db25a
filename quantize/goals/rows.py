"""The rows that a goal is judged on: which are held out, and what each class weighs."""

import math
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Floats, Ints
from ...common.errors import InputError
from ...datasets.split import assign_stratified
from ...train.model import FloatModel
from ..relevance import telling_features
from .fidelity import class_scores

HELD_SHARE = 0.25  # as the validation rows are of the training and validation rows
_LEAST_OF_CLASS = 1000  # rows that thinning leaves a class, which give its recall to about a point
_OVERCALLED, _OVERCALL_DEVIATIONS = 1.5, 3  # a calibrated model calls no class so much oftener than it occurs
_BOUNDARY_SHARE, _BOUNDARY_ROWS = 0.25, 5  # of a class: enough to give odds, few enough to be near a tie


@dataclass(frozen=True, eq=False)
class GoalRows(ABC):
    """Training and validation rows. Test rows never come here."""

    values: Floats
    labels: np.ndarray
    """A class index or a quantity for each row."""
    _: KW_ONLY
    held: int = 0
    """How many rows, at the end, no search may fit."""
    labelled: bool = True
    """False where the float model's own labels stand in."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def fitted(self) -> int:
        return len(self) - self.held

    @property
    def choosing(self) -> slice:
        """The rows that choose among circuits: the held-out ones or, if there are none, all."""
        return slice(self.fitted if self.held else 0, len(self))

    @property
    @abstractmethod
    def strata(self) -> Ints:
        """Each row's class or, for a quantity, a stand-in that groups like values."""

    @property
    def tie(self) -> float:
        """The largest difference in accuracy that is no reason to prefer a circuit."""
        return 0.0

    def holding_out(self, count: int | None, rng: np.random.Generator) -> Self:
        """Returns the rows with the last `count` held out, or else a random share of each stratum."""
        if count is not None:
            return replace(self, held=count)
        held = assign_stratified(self.values, self.strata, (1 - HELD_SHARE, HELD_SHARE), rng)
        order = np.argsort(held, kind="stable")
        return replace(self, values=self.values[order], labels=self.labels[order], held=int(held.sum()))

    @abstractmethod
    def thinned(self, most: int, rng: np.random.Generator, held_wanted: int = 0) -> "GoalRows":
        """Returns about `most` of the rows, with up to `held_wanted` held-out ones to choose by."""

    @abstractmethod
    def standard_error(self, error: float) -> float:
        """Returns the noise in an `error`, which is 1 less the accuracy, on the rows that choose."""

    @abstractmethod
    def telling_features(self, count: int, seed: int) -> Ints:
        """Returns the sorted indices of up to `count` features that tell the most of the fitted labels."""


@dataclass(frozen=True, eq=False)
class ClassRows(GoalRows):
    """Rows whose labels are classes."""

    labels: Ints
    class_weights: Floats

    @classmethod
    def of(cls, model: FloatModel, values: Floats, labels: ArrayLike | None) -> "ClassRows":
        """Returns the rows with their labels or, without those, with the model's. All weigh the same."""
        array, count = np.asarray(model.predict(values) if labels is None else labels), len(model.classes)
        if (
            array.shape != (len(values),)
            or array.dtype.kind not in "iu"
            or ((array < 0) | (array >= count)).any()
        ):
            raise InputError(f"labels must be {len(values)} class indices from 0 to {count - 1}")
        return cls(values, array.astype(np.int64), np.ones(count), labelled=labels is not None)

    @property
    def strata(self) -> Ints:
        return self.labels

    @property
    def tie(self) -> float:
        """One lucky row of a heavy class must not decide."""
        return float(np.ptp(self.class_weights[self.labels])) / (self.held or len(self))

    def standard_error(self, error: float) -> float:
        weights = self.class_weights[self.labels[self.choosing]]
        rows = weights.sum() ** 2 / np.square(weights).sum()  # as many rows of one weight would be as noisy
        return math.sqrt(error / rows)

    def telling_features(self, count: int, seed: int) -> Ints:
        labels = self.labels[: self.fitted]
        targets = labels[:, None] == np.arange(len(self.class_weights))
        return telling_features(self.values[: self.fitted], targets, self.class_weights[labels], count, seed)

    def weighted(self, factors: Floats) -> "ClassRows":
        """Returns the rows with each class's weight times its factor, scaled to a mean of 1."""
        weights = self.class_weights * factors
        return replace(self, class_weights=weights / weights[self.labels].mean())

    def thinned(self, most: int, rng: np.random.Generator, held_wanted: int = 0) -> "ClassRows":
        """Returns about `most` of the rows. Rare classes stay whole, and the weights make up for that.

        Held-out rows choose among circuits, so up to `held_wanted` stay, in the same mix of classes.
        """
        if len(self) <= most:
            return self
        sizes = np.bincount(self.labels, minlength=len(self.class_weights))
        least = min(_LEAST_OF_CLASS, most / len(sizes))
        shares = np.clip(least / np.maximum(sizes, 1), most / len(self), 1)
        odds = shares[self.labels]
        if self.held:
            odds[self.fitted :] *= np.clip(held_wanted / odds[self.fitted :].sum(), 1, 1 / odds.max())
        kept = rng.random(len(self)) < odds
        held = int(kept[self.fitted :].sum())
        thin = replace(self, values=self.values[kept], labels=self.labels[kept], held=held)
        return thin.weighted(1 / shares)

    def weighted_to_match(self, model: FloatModel, *, moved: bool) -> "ClassRows":
        """Returns the rows, weighted so that a fit to the labels puts its boundary where `model` has it.

        A threshold that has `moved`, or an imported model's unknown class weights, would otherwise be trained
        away. A class's weight is the odds against it among the rows nearest its boundary.
        """
        scores = class_scores(model.task, model.scores(self.values))
        sizes = np.bincount(self.labels, minlength=scores.shape[1])
        calls = np.bincount(scores.argmax(axis=1), minlength=len(sizes))
        favoured = calls > _OVERCALLED * sizes + _OVERCALL_DEVIATIONS * np.sqrt(sizes)
        if moved:
            favoured = np.arange(len(sizes)) == sizes.argmin()
        elif np.ptp(self.class_weights):
            return self
        weights = np.ones(len(sizes))
        for one in np.flatnonzero(favoured & (sizes > 0)):
            distance = np.abs(scores[:, one] - np.delete(scores, one, axis=1).max(axis=1))
            own = np.sort(distance[self.labels == one])
            near = min(max(_BOUNDARY_ROWS, round(_BOUNDARY_SHARE * len(own))), len(own))
            weights[one] = ((distance[self.labels != one] <= own[near - 1]).sum() + 1) / (near + 1)
        return replace(self, class_weights=weights).weighted(np.ones(len(sizes))) if favoured.any() else self
