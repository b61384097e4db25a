"""Makes up points on both sides of a detector's threshold, from which another model can learn its alarm."""

from collections.abc import Callable

import numpy as np

from ...common.arrays import Floats, Ints

CLEAR = 0.25
"""A made-up anomaly scores at least this. The gap from 0 is room for a pupil's errors."""
_NEAR = 1.5  # the score up to which an anomaly is a near one
_NEAR_SHARE = 0.75  # of the anomalies; the far ones teach little, but no part of the box may be left out
_NOISE = (0.2, 3.0)  # in deviations of each feature: the least and the most by which a row is moved
_BISECTIONS = 10


def made_up_points(
    score: Callable[[Floats], Floats],
    rows: Floats,
    box: tuple[Floats, Floats],
    count: int,
    rng: np.random.Generator,
    snap: Callable[[Floats], Floats] = lambda points: points,
) -> tuple[Floats, Ints]:
    """Returns up to `count` normal points and as many anomalies, all within `box`, and their labels.

    Each lies on the way from one of the normal `rows` to a strange point. `snap` gives a point values that
    the features can have.
    """
    origins = rows[rng.integers(len(rows), size=3 * count)].clip(*box)
    ends = _strange(origins, rows, box, rng)
    usable = (score(origins) < 0) & (score(ends) >= CLEAR)
    origins, ends = origins[usable][:count], ends[usable][:count]
    normal = _towards(score, origins, ends, rng.random(len(origins)) * score(origins))
    levels = np.where(rng.random(len(ends)) < _NEAR_SHARE, rng.uniform(CLEAR, _NEAR, len(ends)), np.inf)
    points = snap(np.vstack([normal, _towards(score, origins, ends, levels)]))
    scores = score(points)
    kept = (scores < 0) | (scores >= CLEAR)
    return points[kept], (scores[kept] >= 0).astype(np.int64)


def _strange(origins: Floats, rows: Floats, box: tuple[Floats, Floats], rng: np.random.Generator) -> Floats:
    """Returns each origin changed in one of five ways, so that no one kind of anomaly is favoured."""
    (count, features), (low, high) = origins.shape, box
    sizes = np.exp(rng.uniform(np.log(_NOISE[0]), np.log(_NOISE[1]), (count, 1)))
    noisy = origins + sizes * rows.std(axis=0) * rng.standard_normal(origins.shape)
    others = rows[rng.integers(len(rows), size=count)]
    crossed = np.where(rng.random(origins.shape) < 0.5, others, origins)  # usual values, in a new combination
    one = np.arange(features) == rng.integers(features, size=(count, 1))
    pushed = np.where(one, np.where(rng.random((count, 1)) < 0.5, low, high), origins)
    anywhere = rng.uniform(low, high, origins.shape)
    between = origins + rng.random((count, 1)) * (others - origins)  # in the gaps between clusters
    kinds = [noisy, crossed, pushed, anywhere, between]
    return np.choose(rng.integers(len(kinds), size=(count, 1)), kinds).clip(low, high)


def _towards(score: Callable[[Floats], Floats], origins: Floats, ends: Floats, levels: Floats) -> Floats:
    """Returns the point on each way where the score reaches its level, or else the way's end."""
    near, far = np.zeros((len(origins), 1)), np.ones((len(origins), 1))
    for _ in range(_BISECTIONS):
        middle = (near + far) / 2
        past = (score(origins + middle * (ends - origins)) >= levels)[:, None]
        near, far = np.where(past, near, middle), np.where(past, middle, far)
    return origins + far * (ends - origins)
