"""The rows that a regressor's goal is judged on."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ....common.arrays import Floats, Ints
from ....common.errors import InputError
from ....datasets.strata import target_strata
from ....spec.formats import MAX_FRAC
from ....train.model import FloatModel
from ...relevance import telling_features
from ..rows import GoalRows

_ROUNDING_NOISE = 16  # units in the last place, by which a constant can vary after a few sums
_WIDEST_EXPONENT = MAX_FRAC - 128  # leaves room for an output step that is far finer than the deviation
_SQUARE_DEVIATION = 2  # of a squared error, over its mean: 1.4 for a Gaussian, and real tails are heavier


@dataclass(frozen=True, eq=False)
class ValueRows(GoalRows):
    """Rows whose labels are a quantity."""

    labels: Floats
    deviation: float
    """The standard deviation of the labels, before any rows were left out."""

    @classmethod
    def of(cls, model: FloatModel, values: Floats, targets: ArrayLike | None) -> "ValueRows":
        """Returns the rows with their true values or, without those, with the model's."""
        if not len(values):
            raise InputError("there are no rows to take the input ranges from")
        labels = np.asarray(model.predict(values) if targets is None else targets)
        if labels.shape != (len(values),) or labels.dtype.kind not in "iuf" or not np.isfinite(labels).all():
            raise InputError(f"the true values must be {len(values)} finite numbers, one for each row")
        labels = labels.astype(np.float64)
        if np.ptp(labels) <= _ROUNDING_NOISE * np.spacing(np.abs(labels).max()):
            whose = "the model's" if targets is None else "the true"
            raise InputError(
                f"{whose} value is {labels[0]:.10g} on every row, so it has no deviation for a circuit's "
                "error to be measured against: give rows on which it varies"
            )
        if not 2.0**-_WIDEST_EXPONENT < np.ptp(labels) < 2.0**_WIDEST_EXPONENT:
            raise InputError(
                f"the value spans {labels.min():g} to {labels.max():g}, too extreme a scale: rescale it"
            )
        return cls(values, labels, float(labels.std()), labelled=targets is not None)

    @property
    def strata(self) -> Ints:
        return target_strata(self.labels)

    def thinned(self, most: int, rng: np.random.Generator, held_wanted: int = 0) -> "ValueRows":
        if len(self) <= most:
            return self
        held = min(max(held_wanted, self.held * most // len(self)), self.held)
        parts = rng.permutation(self.fitted)[: most - held], self.fitted + rng.permutation(self.held)[:held]
        kept = np.sort(np.concatenate(parts))
        return replace(self, values=self.values[kept], labels=self.labels[kept], held=held)

    def accuracy(self, squared_error: float) -> float:
        """Returns the share of the labels' variance that a mean squared error leaves explained."""
        return 1 - squared_error / self.deviation**2

    def standard_error(self, error: float) -> float:
        return _SQUARE_DEVIATION * error / math.sqrt(self.held or len(self))

    def telling_features(self, count: int, seed: int) -> Ints:
        fitted = slice(self.fitted)
        return telling_features(
            self.values[fitted], self.labels[fitted, None], np.ones(self.fitted), count, seed
        )
