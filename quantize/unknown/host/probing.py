"""Probes a box for points at which an answer would mislead, and finds the sides that are to blame."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from ....common.arrays import Floats
from ...goals.domain import Domain
from .box import Box
from .errors import Error

_BATCH_POINTS, _BATCH_VALUES = 1 << 12, 1 << 19  # probes at a time: fewer in a wide table
_CLEAN_BATCHES = 16  # in a row clear a box. Probes favour its faces, so these find more than uniform ones do
_BLAMED_POINTS, _BLAMED_VALUES = 32, 1 << 21  # misleading probes that are taken apart, a feature at a time
_BLAME_SHARE = 0.5  # of the harm of the worst side: any side that does so much is narrowed with it
_PATIENCE = 60  # rounds, over which that share falls to nothing, so that every search ends
_HASTY_BLAMES = 4000  # rounds times features, for a search that may give up more room than it need
_KEPT_SHARE = 0.75  # of its margin is left to a side that is blamed,
_LEAST_SHARE = 0.02  # until it has so little of its first margin that it gives up the rest


@dataclass(frozen=True, eq=False)
class Prober:
    rows: Floats
    domain: Domain
    rng: np.random.Generator

    def draw(self, box: Box, inner: Box) -> Floats:
        """Returns uniform points and real rows, with from one to all of their features pushed out of `inner`.

        Half of the values that are pushed lie on the sides of `box`, where clamping moves them most.
        """
        features, rng = len(box.low), self.rng
        size = max(min(_BATCH_POINTS, _BATCH_VALUES // features), 2)
        points = box.clamp(self.rows[rng.integers(len(self.rows), size=size)])
        points[::2] = rng.uniform(box.low, box.high, points[::2].shape)
        shares = float(features) ** -rng.random((size, 1))  # even on a logarithmic scale
        at, feature = np.nonzero(rng.random(points.shape) < shares)
        side, depth = rng.integers(2, size=len(at)), np.maximum(rng.uniform(-1, 1, len(at)), 0)
        margins = np.maximum(box.sides - inner.sides, 0)
        points[at, feature] = (2 * side - 1) * (box.sides[side, feature] - depth * margins[side, feature])
        return self.domain.snap(points)

    def _blame(self, box: Box, inner: Box, error: Error) -> Floats | None:
        """Returns the harm that each side of `box` does in a batch of probes, or None if none misleads.

        A probe that also misleads when it is moved into `inner` is no fault of the sides.
        """
        if not (movable := box.sides > inner.sides).any():
            return None
        finite = box.with_sides(np.isinf(box.sides), Box.between(self.domain.low, self.domain.high))
        points = self.draw(finite, inner)
        points = points[error(points) >= 1]
        if len(points):
            points = points[error(self.domain.snap(inner.clamp(points))) < 1]
        if not len(points):
            return None
        harm = np.zeros(box.sides.shape)
        for point in points[: min(_BLAMED_POINTS, _BLAMED_VALUES // len(box.low) ** 2 + 1)]:
            harm += self._harm(point, inner, error)
        harm *= movable
        return harm if harm.any() else None

    def _harm(self, point: Floats, inner: Box, error: Error) -> Floats:
        """Returns each side's share in the error at a point, by how much moving it back alone mends."""
        sides, features = np.nonzero(inner.passed_by(point))
        moved = np.tile(point, (len(features) + 1, 1))
        moved[np.arange(len(features)), features] = inner.clamp(point)[features]
        errors = error(self.domain.snap(moved))
        mended = np.maximum(errors[-1] - errors[:-1], 0)
        harm = np.zeros(inner.sides.shape)
        harm[sides, features] = mended / mended.sum() if mended.any() else 1 / max(len(features), 1)
        return harm

    def narrowing(self, box: Box, inner: Box, error: Error, *, hasty: bool = False) -> Iterator[Box]:
        """Yields `box`, and then ever narrower boxes toward `inner`, until no probe in one misleads."""
        inner &= box
        first = np.subtract(
            box.sides, inner.sides, out=np.zeros(box.sides.shape), where=box.sides > inner.sides
        )
        margins, patience = first, min(_PATIENCE, _HASTY_BLAMES / len(box.low)) if hasty else _PATIENCE
        for done in count():
            yield box
            batches = (self._blame(box, inner, error) for _ in range(_CLEAN_BATCHES))
            if (harm := next((one for one in batches if one is not None), None)) is None:
                return
            sides = harm >= _BLAME_SHARE * (1 - done / patience) * harm.max()
            margins = np.where(sides, _KEPT_SHARE * margins, margins)
            margins[margins < _LEAST_SHARE * first] = 0
            box = box.with_sides(sides, inner.grown(margins))

    def narrowed(self, box: Box, inner: Box, error: Error, *, hasty: bool = False) -> Box:
        """Returns the last box of `narrowing`."""
        *_, last = self.narrowing(box, inner, error, hasty=hasty)
        return last
