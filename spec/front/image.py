"""The image front end: the specification that its hardware must equal, bit for bit.

Level 1 cuts the region into squares of four pixels, `a b` above `c d`, from its top left corner. Each gives

    mean       (a + b + c + d) >> 2        across     |a - b + c - d|
    down       |a + b - c - d|             diagonal   |a - b - c + d|

and each further level does the same with the means of the one before. A square that the region's edge cuts
gives nothing. A square belongs to the zone that holds its last pixel, at its bottom right.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, Literal

import msgspec
import numpy as np

from ...common.arrays import Ints
from ...common.errors import InputError
from ..formats import Range
from .base import PIXEL, FrameFront, Pattern
from .haar import HaarFront

MAX_LEVELS = 5

Band = Literal["across", "down", "diagonal", "mean", "least", "greatest"]
DETAILS: tuple[Band, ...] = ("across", "down", "diagonal")
EXTREMES: tuple[Band, ...] = ("least", "greatest")


class ImageFeature(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The logarithm of a band's sum over one zone, or of the whole region's least or greatest pixel."""

    band: Band
    level: int = 0
    """Counted from 1. The extremes have 0 here, and for their zone."""
    row: int = 0
    column: int = 0
    channel: ClassVar[int] = 0


class ImageFront(HaarFront, FrameFront, frozen=True, tag="image"):
    zone_width: int
    zone_height: int
    """In pixels. Zones start at the region's corner, and its edges may cut the last ones short."""
    features: tuple[ImageFeature, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (0 < self.zone_width <= self.region.width and 0 < self.zone_height <= self.region.height):
            raise InputError("a zone must lie within the region")
        for one in self.features:
            if not (one == ImageFeature(one.band) if one.band in EXTREMES else self.squares(one)):
                raise InputError(f"the region has no such feature as {one}")

    @property
    def zones(self) -> tuple[int, int]:
        """The numbers of rows and of columns of zones."""
        return -(-self.region.height // self.zone_height), -(-self.region.width // self.zone_width)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Names such as `across2`, and with several zones `across2_r0c3`."""
        zoned = self.zones != (1, 1)
        return tuple(
            f"{one.band}{one.level or ''}" + (f"_r{one.row}c{one.column}" if zoned and one.level else "")
            for one in self.features
        )

    def squares(self, feature: ImageFeature) -> int:
        """Returns the number of terms in a feature's sum."""
        if not 0 < feature.level <= MAX_LEVELS or min(feature.row, feature.column) < 0:
            return 0
        rows, columns = self._spans(feature)
        return (rows.stop - rows.start) * (columns.stop - columns.start)

    @cached_property
    def total_ranges(self) -> tuple[Range, ...]:
        top = PIXEL.range.high
        return tuple(
            Range(0, top * (2 if one.band in DETAILS else 1) * max(self.squares(one), 1))
            for one in self.features
        )

    def totals(self, pixels: np.ndarray) -> Ints:
        """Returns each feature's sum, for `pixels` of shape (results, samples, 1) or (results, y, x)."""
        x, y, width, height = self.region
        frames = pixels.reshape(len(pixels), self.height, self.width)[:, y : y + height, x : x + width]
        bands = dict(_bands(frames, self.levels))
        totals = np.empty((len(frames), len(self.features)), dtype=np.int64)
        for index, one in enumerate(self.features):
            if one.band in EXTREMES:
                totals[:, index] = (np.min if one.band == "least" else np.max)(frames, axis=(1, 2))
            else:
                rows, columns = self._spans(one)
                totals[:, index] = bands[one.band, one.level][:, rows, columns].sum((1, 2), dtype=np.int64)
        return totals

    def feature_patterns(self) -> list[Pattern]:
        left, top, width, height = self.region
        y, x = np.indices((height, width)).reshape(2, -1)
        pixels = (top + y) * self.width + left + x

        def pattern(one: ImageFeature) -> Pattern:
            if one.band in EXTREMES:  # one pixel, at either end of the region, is the least or the greatest
                end, sign = (0, -2) if one.band == "least" else (-1, 2)
                return Pattern(pixels[[end]], 0, np.array([sign]))
            last = (1 << one.level) - 1  # a square belongs to the zone of its last pixel
            zone = ((y | last) // self.zone_height == one.row) & ((x | last) // self.zone_width == one.column)
            wave = {"across": x, "down": y, "diagonal": x ^ y, "mean": 0 * x}[one.band][zone] >> one.level - 1
            return Pattern(pixels[zone], 0, (1 - 2 * (wave & 1)).astype(np.int8), one.band == "mean")

        return [*map(pattern, self.features)]

    def _spans(self, feature: ImageFeature) -> tuple[slice, slice]:
        """Returns the rows and the columns of the level's squares that end in the feature's zone."""

        def span(zone: int, size: int, edge: int) -> slice:
            return slice(*(min(size * end, edge) >> feature.level for end in (zone, zone + 1)))

        return (
            span(feature.row, self.zone_height, self.region.height),
            span(feature.column, self.zone_width, self.region.width),
        )


def _bands(frames: np.ndarray, levels: int) -> Iterator[tuple[tuple[Band, int], np.ndarray]]:
    means = frames.astype(np.int16)
    for level in range(1, levels + 1):
        whole = means[:, : means.shape[1] & ~1, : means.shape[2] & ~1]
        a, b, c, d = (whole[:, row::2, column::2] for row in (0, 1) for column in (0, 1))
        means = (a + b + c + d) >> 2
        yield ("mean", level), means
        yield ("across", level), np.abs(a - b + c - d)
        yield ("down", level), np.abs(a + b - c - d)
        yield ("diagonal", level), np.abs(a - b - c + d)
