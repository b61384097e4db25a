"""The filter bank as a front end: the specification that its hardware must equal, bit for bit.

A window is cut into equal stretches of time. A band's total in a stretch is the sum of its outputs'
magnitudes, less the band's `trim` bits, and its level is the logarithm of that. The filters start from 0 with
each window, and run on from one stretch into the next.
"""

from functools import cached_property
from typing import Self

import msgspec
import numpy as np
from msgspec.structs import replace

from ....common.arrays import Ints
from ....common.errors import InputError
from ...formats import Range
from ..base import MAX_CHANNEL_BITS, WindowFront
from ..logarithm import log_code
from . import tones
from .bands import Band, band_near
from .filtering import band_totals

__all__ = ["DEPTH", "LOUDEST", "Band", "BankFeature", "BankFront", "ResonatorFront", "band_near"]

MAX_BANDS = 64
MAX_TOTALS = 512
"""Bands times stretches."""
DEPTH = 127
"""The relative feature of the loudest level. It is 0 for a level that is 48 dB lower, or more."""
_GUARD_BITS = 2  # below the codes of a narrow channel, so that the filters' rounding adds little to its own


class BankFeature(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The level of the band with this number in one stretch, or with no band the window's loudest level."""

    band: int | None
    stretch: int = 0


LOUDEST = BankFeature(None)


class BankFront(WindowFront, frozen=True):
    bands: tuple[Band, ...]
    stretches: int
    relative: bool
    """Gain is taken off: a band's feature is `DEPTH` less its distance below the loudest of all the bands and
    stretches, and at least 0. Otherwise it is the level itself, as the feature `LOUDEST` always is."""
    features: tuple[BankFeature, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (0 < len(self.bands) <= MAX_BANDS and 0 < len(self.bands) * self.stretches <= MAX_TOTALS):
            raise InputError(
                f"a filter bank has from 1 to {MAX_BANDS} bands, and up to {MAX_TOTALS} levels in all, not "
                f"{len(self.bands)} bands in {self.stretches} stretches"
            )
        if self.window % self.stretches or self.stretch_samples < 2:
            raise InputError(f"a window of {self.window} samples has no {self.stretches} equal stretches")
        for band in self.bands:
            if not (0 <= band.channel < len(self.inputs) and self.inputs[band.channel].bits):
                raise InputError(f"the window has no channel for {band}")
        if len({*map(self.band_name, self.bands)}) < len(self.bands):
            raise InputError("two bands of a filter bank have the same channel and centre")
        for one in {*self.features} - {LOUDEST}:
            if one.band not in range(len(self.bands)) or one.stretch not in range(self.stretches):
                raise InputError(f"the window has no such feature as {one}")

    @property
    def stretch_samples(self) -> int:
        return self.window // self.stretches

    @property
    def guard_bits(self) -> int:
        """The bits by which the codes are shifted up before they are filtered."""
        return min(MAX_CHANNEL_BITS - self.bits, _GUARD_BITS)

    @property
    def span(self) -> int:
        """The distance from the lowest code to the highest, with the guard bits."""
        return (1 << self.bits) - 1 << self.guard_bits

    @property
    def needs_loudest(self) -> bool:
        return self.relative or LOUDEST in self.features

    def sum_bound(self, band: Band) -> int:
        """Returns a number that no sum of the band's magnitudes passes, before it is trimmed."""
        return band.bound(self.span) * -(-self.stretch_samples // band.step)

    def band_name(self, band: Band) -> str:
        """Returns a name such as `x_period8.3`, with the period in samples."""
        return f"{self.inputs[band.channel].name}_period{1 / band.centre:.3g}"

    @cached_property
    def names(self) -> tuple[str, ...]:
        """`loudest`, or a band's name, followed by such as `_t1` if there are several stretches."""
        return tuple(
            "loudest"
            if one.band is None
            else self.band_name(self.bands[one.band]) + f"_t{one.stretch + 1}" * (self.stretches > 1)
            for one in self.features
        )

    @cached_property
    def highest_levels(self) -> list[int]:
        """For each band, a level that it cannot pass."""
        return [int(log_code(self.sum_bound(band) >> band.trim)) for band in self.bands]

    @cached_property
    def ranges(self) -> tuple[Range, ...]:
        highs = self.highest_levels
        return tuple(
            Range(0, max(highs) if one.band is None else DEPTH if self.relative else highs[one.band])
            for one in self.features
        )

    def totals(self, codes: np.ndarray) -> Ints:
        """Returns totals of shape (results, bands, stretches), for whole results' codes or their windows."""
        windows = codes.reshape(*codes.shape[:2], len(self.inputs))[:, -self.window :]
        return band_totals(windows, self.bands, self.stretches, self.span, self.guard_bits)

    def features_of(self, totals: Ints) -> Ints:
        """Returns a row of features for each result's `totals`."""
        levels = log_code(totals).reshape(len(totals), len(self.bands) * self.stretches)
        loudest = levels.max(axis=1, keepdims=True)
        if self.relative:
            levels = np.maximum(levels - loudest + DEPTH, 0)
        places = [
            -1 if one.band is None else one.band * self.stretches + one.stretch for one in self.features
        ]
        return np.hstack([levels, loudest])[:, places]

    def extract(self, codes: np.ndarray) -> Ints:
        return self.features_of(self.totals(codes))

    def with_every_feature(self) -> Self:
        """Returns the front end with each band's levels in turn, and then, if it is relative, `LOUDEST`."""
        levels = (BankFeature(*place) for place in np.ndindex(len(self.bands), self.stretches))
        return replace(self, features=(*levels, *[LOUDEST] * self.relative))

    def keeping(self, indices: list[int]) -> Self:
        """Returns the front end with only these features, and only the bands and channels that they need."""
        kept = super().keeping(indices)
        if kept.needs_loudest:
            return replace(kept, inputs=self.reading({band.channel for band in self.bands}))
        numbers = sorted({one.band or 0 for one in kept.features}) or [0]
        bands = tuple(self.bands[number] for number in numbers)
        features = tuple(replace(one, band=numbers.index(one.band or 0)) for one in kept.features)
        return replace(
            kept, inputs=self.reading({one.channel for one in bands}), bands=bands, features=features
        )

    extreme_patterns = tones.extreme_patterns
    feature_patterns = tones.feature_patterns
    overflow_samples = tones.overflow_samples


class ResonatorFront(BankFront, frozen=True, tag="resonators"):
    """The filter bank for recordings of vibration, whose windows follow each other."""
