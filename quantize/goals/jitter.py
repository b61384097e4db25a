"""Makes up points near the rows, for a goal to probe and for a search to learn from."""

from functools import cached_property

import numpy as np

from ...common.arrays import Floats, Ints, row_blocks
from .domain import Domain

_PROBE_NOISE = 0.03  # in standard deviations of each feature


class Jitter:
    def __init__(self, domain: Domain, rows: Floats, rng: np.random.Generator) -> None:
        self.domain, self.rows, self.rng = domain, rows, rng

    @cached_property
    def _deviations(self) -> Floats:
        mean, blocks = self.rows.mean(axis=0), row_blocks(*self.rows.shape)
        squares = [np.square(self.rows[block] - mean).sum(axis=0) for block in blocks]
        return np.sqrt(np.sum(squares, axis=0) / len(self.rows))

    def noisy(self, points: Floats, deviations: float) -> Floats:
        """Returns `points` with Gaussian noise of so many of the rows' deviations, clamped to the domain."""
        noise = deviations * self._deviations * self.rng.standard_normal(points.shape)
        return self.domain.clamp(points + noise)

    def near(self, points: Floats) -> Floats:
        """Returns a probe near each of `points`, with values that the inputs can take."""
        return self.domain.snap(self.noisy(points, _PROBE_NOISE))

    def draw(self, count: int) -> Floats:
        """Returns probes near `count` random rows."""
        return self.near(self.rng.choice(self.rows, count))

    def within_class(self, origins: Ints, labels: Ints, deviations: float) -> Floats:
        """Returns the rows at `origins`, each moved by about so many deviations of its class.

        A row moves along the difference of two rows of its class, which keeps the features correlated.
        """
        by_class, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
        starts, classes = np.cumsum(sizes) - sizes, labels[origins]
        one, other = by_class[starts[classes] + self.rng.integers(sizes[classes], size=(2, len(origins)))]
        reach = self.rng.uniform(0, 2 * deviations / np.sqrt(2), (len(origins), 1))
        moved = self.rows[origins] + reach * (self.rows[one] - self.rows[other])
        return self.domain.snap(self.domain.clamp(moved))
