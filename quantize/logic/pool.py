"""The points that a search learns from, and how each sweep draws some of them."""

from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats
from .compiled.losses import draw_points
from .compiled.packed import Bytes, Indices, Singles, Words
from .compiled.vectors import BLOCK


class Pool(NamedTuple):
    """Points in random order, which fill whole blocks. Each array has a row for each."""

    rows: Words
    targets: Bytes
    """The probability of each class, up to `CERTAIN`."""
    values: Floats | None = None
    """With a row for each feature instead, so that a pivot can move. A wide table's would be too large."""

    def window(self, count: int, rng: np.random.Generator) -> Indices:
        """Returns a random run of so many points, or all if there are fewer."""
        count = min(count, len(self.rows))
        start = rng.integers(len(self.rows) - count + 1)
        return np.arange(start, start + count, dtype=np.int32)


class Draw(NamedTuple):
    points: Indices
    weights: Singles
    """They add up to about 1, and make up for the odds with which the points were drawn."""

    @classmethod
    def of(cls, window: Indices, odds: Singles, count: int, rng: np.random.Generator) -> "Draw":
        """Returns so many of the window's points, or all if there are fewer, in proportion to their odds."""
        count = min(count, len(window))
        points, weights = np.empty(count, dtype=np.int32), np.empty(count, dtype=np.float32)
        draw_points(odds, rng.random(), points, weights)
        return cls(window[points], weights)


def in_blocks(points: float) -> int:
    """Returns the nearest number of points that fills one or more whole blocks."""
    return max(round(points / BLOCK), 1) * BLOCK
