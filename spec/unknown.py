"""The checks for input that is far from everything seen in training, which then gets no answer."""

import msgspec
import numpy as np

from ..common.arrays import Bools, Floats
from ..common.errors import InputError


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


UnknownCheck = Limits
