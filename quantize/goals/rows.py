"""The rows that a goal is judged on: which are held out, and what each class weighs."""

from dataclasses import dataclass, replace

import numpy as np

from ...common.arrays import Floats, Ints
from ...train.model import FloatModel
from .fidelity import class_scores

_LEAST_OF_CLASS = 1000  # rows that thinning leaves a class, which give its recall to about a point
_OVERCALLED, _OVERCALL_DEVIATIONS = 1.5, 3  # a calibrated model calls no class so much oftener than it occurs
_BOUNDARY_SHARE, _BOUNDARY_ROWS = 0.25, 5  # of a class: enough to give odds, few enough to be near a tie


@dataclass(frozen=True, eq=False)
class GoalRows:
    """Training and validation rows. Test rows never come here."""

    values: Floats
    labels: Ints
    class_weights: Floats
    held: int = 0
    """How many rows, at the end, no search may fit."""
    labelled: bool = True
    """False where the float model's own labels stand in."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def fitted(self) -> int:
        return len(self) - self.held

    def weighted(self, factors: Floats) -> "GoalRows":
        """Returns the rows with each class's weight times its factor, scaled to a mean of 1."""
        weights = self.class_weights * factors
        return replace(self, class_weights=weights / weights[self.labels].mean())

    def thinned(self, most: int, rng: np.random.Generator, held_wanted: int = 0) -> "GoalRows":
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

    def weighted_to_match(self, model: FloatModel, *, moved: bool) -> "GoalRows":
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
