"""Probes a box for points at which an answer would mislead, and finds the sides that are to blame."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...common.arrays import Bools, Floats
from ..goals.domain import Domain
from .limits_box import Box

Error = Callable[[Floats], Floats]
"""Returns how wrong the answer is at each point. From 1 on, it misleads."""

_BATCH_POINTS, _BATCH_VALUES = 1 << 12, 1 << 19  # probes at a time: fewer in a wide table
_CLEAN_BATCHES = 16  # in a row clear a box. Probes favour its faces, so these find more than uniform ones do
_MOST_BATCHES = 400  # of one search for limits, which then settles for the narrowest
_BLAMED_POINTS, _BLAMED_VALUES = 32, 1 << 21  # misleading probes that are taken apart, a feature at a time
_BLAME_SHARE = 0.5  # of the harm of the worst side: any side that does so much is blamed with it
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
        count = max(min(_BATCH_POINTS, _BATCH_VALUES // features), 2)
        points = box.clamp(self.rows[rng.integers(len(self.rows), size=count)])
        points[::2] = rng.uniform(box.low, box.high, points[::2].shape)
        shares = float(features) ** -rng.random((count, 1))  # even on a logarithmic scale
        at, feature = np.nonzero(rng.random(points.shape) < shares)
        side, depth = rng.integers(2, size=len(at)), np.maximum(rng.uniform(-1, 1, len(at)), 0)
        margins = np.maximum(box.sides - inner.sides, 0)
        points[at, feature] = (2 * side - 1) * (box.sides[side, feature] - depth * margins[side, feature])
        return self.domain.snap(points)

    def blamed(self, box: Box, inner: Box, error: Error) -> Bools | None:
        """Returns the sides of `box` at which some probes mislead, or None if none does.

        A probe that also misleads when it is moved into `inner` is no fault of the sides.
        """
        if not (movable := box.sides > inner.sides).any():
            return None
        points = self.draw(box, inner)
        points = points[error(points) >= 1]
        if len(points):
            points = points[error(self.domain.snap(inner.clamp(points))) < 1]
        if not len(points):
            return None
        harm = np.zeros(box.sides.shape)
        for point in points[: min(_BLAMED_POINTS, _BLAMED_VALUES // len(box.low) ** 2 + 1)]:
            harm += self._harm(point, inner, error)
        harm *= movable
        return np.asarray(movable & (harm >= _BLAME_SHARE * harm.max())) if harm.any() else None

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

    def first_blamed(self, box: Box, inner: Box, error: Error) -> Bools | None:
        """Returns the sides that the first batch with a misleading probe blames, or None if the box is clear."""
        batches = (self.blamed(box, inner, error) for _ in range(_CLEAN_BATCHES))
        return next((sides for sides in batches if sides is not None), None)

    def narrowed(self, box: Box, inner: Box, error: Error) -> Box:
        """Returns a box from `inner` to `box`, nearly as wide as it can be if no probe in it is to mislead."""
        inner &= box
        first = margins = box.sides - inner.sides
        for _ in range(_MOST_BATCHES):
            if (sides := self.first_blamed(box, inner, error)) is None:
                return box
            margins = np.where(sides, _KEPT_SHARE * margins, margins)
            margins[margins < _LEAST_SHARE * first] = 0
            box = box.with_sides(sides, inner.grown(margins))
        return inner
