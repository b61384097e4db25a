"""The checks for input that is far from everything seen in training, which then gets no answer."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from ..common.arrays import Bools, Floats
from ..common.errors import InputError

MAX_TERMS = 4096
"""In all of a chip's limits, with a weight of `n` counted `n` times: the chip takes a clock for each."""
_MAX_BOUND = 1 << 40  # beyond any sum of so many features, and exact as a float


class _Check(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind", forbid_unknown_fields=True):
    unless_alarm: bool = False
    """Whether the label 1 overrules the check, since a detector must never withhold an alarm."""


class Limits(_Check, frozen=True, tag="limits"):
    """A table's check, which the host makes: a row is unknown if any value lies outside its feature's limits.

    A value on a limit passes. None is no limit.
    """

    low: tuple[float | None, ...]
    high: tuple[float | None, ...]

    def check_fits(self, features: int) -> None:
        if not len(self.low) == len(self.high) == features:
            raise InputError(f"the check for unknown input needs two limits for each of {features} features")

    def fires(self, rows: Floats) -> Bools:
        """Returns whether the check fires on each row of feature values."""
        low, high = (np.array(ends, dtype=np.float64) for ends in (self.low, self.high))  # None becomes NaN
        return np.asarray(((rows < low) | (rows > high)).any(axis=1))


class SumLimit(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Holds if the sum of `weights[n] * row[features[n]]` is at most `most`."""

    features: tuple[int, ...]
    """Indices into the model's inputs. The values are the front end's own, before any input format."""
    weights: tuple[int, ...]
    most: int

    def __post_init__(self) -> None:
        if not 0 < len(self.features) == len(self.weights) or 0 in self.weights:
            raise InputError("a limit needs at least one feature, and a weight other than 0 for each")
        if abs(self.most) > _MAX_BOUND:
            raise InputError(f"the limit {self.most} is out of range")

    @property
    def terms(self) -> int:
        return sum(map(abs, self.weights))

    def excess(self, rows: np.ndarray) -> np.ndarray:
        """Returns how far each row's sum lies above the limit."""
        return np.asarray(rows[:, list(self.features)] @ np.array(self.weights, dtype=np.int64) - self.most)


class Regions(_Check, frozen=True, tag="regions"):
    """A front end's check, which the chip makes on its features.

    Input is known if it keeps all of `limits`, and all the limits of at least one of any `regions`.
    """

    limits: tuple[SumLimit, ...]
    regions: tuple[tuple[SumLimit, ...], ...] = ()

    def __post_init__(self) -> None:
        if not (all(self.regions) and 0 < self.terms <= MAX_TERMS):
            raise InputError(
                f"the check for unknown input needs from 1 to {MAX_TERMS} terms, and a limit in each region"
            )

    @property
    def every_limit(self) -> list[SumLimit]:
        return [limit for group in (self.limits, *self.regions) for limit in group]

    @property
    def terms(self) -> int:
        return sum(limit.terms for limit in self.every_limit)

    @property
    def features(self) -> list[int]:
        """The indices of the model's inputs that the check reads, in order."""
        return sorted({index for limit in self.every_limit for index in limit.features})

    def check_fits(self, features: int) -> None:
        if not 0 <= self.features[0] <= self.features[-1] < features:
            raise InputError(f"the check for unknown input reads a feature that is not among the {features}")

    def strangeness(self, rows: np.ndarray) -> np.ndarray:
        """Returns how far each row of feature values lies outside what is known: above 0 if it is unknown."""

        def worst(limits: Sequence[SumLimit]) -> Any:
            return np.max([limit.excess(rows) for limit in limits], axis=0)

        parts = [worst(self.limits)] if self.limits else []
        parts += [np.min([*map(worst, self.regions)], axis=0)] if self.regions else []
        return np.asarray(np.max(parts, axis=0))

    def fires(self, rows: np.ndarray) -> Bools:
        """Returns whether the check fires on each row of feature values."""
        return self.strangeness(rows) > 0


UnknownCheck = Limits | Regions
