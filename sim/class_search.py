"""Inputs that reach every class and the boundaries between them, found from the model alone.

Random codes can miss all that real rows meet: in many dimensions they lie far from every centre of a kernel,
and noise never looks like a rare class. So a population of inputs climbs, first to move the model's inner
values and then to win each class, and pairs of them are bisected. For a regressor they climb instead to the
least and the greatest value.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Floats, Ints
from ..spec.chain import Chain
from ..spec.decision import Argmax, Index, Sign, Value
from ..spec.dispatch import rule_for
from ..spec.formats import field_ends
from ..spec.model import FixedModel
from .climbing import CLIMBERS, MOST_STEPS, Box, Knobs, climb

_ENDS = 2  # of a regressor's values. They stand in for classes: 0 is the least, and 1 the greatest


@dataclass(frozen=True)
class _Space:
    """Each point of `box` stands for an input of `model`."""

    model: FixedModel
    box: Box
    codes: Callable[[Ints], Ints]

    def values(self, points: Ints) -> list[Ints]:
        """Returns what each of the model's operations gives, with a column for each point."""
        values = [np.ascontiguousarray(self.codes(points).T)]
        for op in self.model.ops:
            values.append(op.apply(values[-1]))
        return values

    def labels(self, points: Ints) -> Ints:
        return self.model.labels(self.codes(points))

    def margins(self, points: Ints, classes: Ints) -> Floats:
        """Returns how far each point's one of `classes` is ahead of the best other class."""
        margin = rule_for(self.model.decision_op, _MARGINS, "the vector search")
        return margin(self.values(points)[-1].astype(np.float64), classes)


def _margin(scores: Floats, classes: Ints) -> Floats:
    own = np.arange(len(scores))[:, None] == classes
    return (scores * own).sum(axis=0) - np.where(own, -np.inf, scores).max(axis=0)


_MARGINS: dict[type, Callable[[Floats, Ints], Floats]] = {
    Argmax: _margin,
    Sign: lambda scores, classes: _margin(np.vstack([0 * scores, scores + 0.5]), classes),
    Index: lambda values, classes: (values[0] == classes) - 0.5,
    Value: lambda values, ends: values[0] * (2 * ends - 1),
}


def class_codes(model: FixedModel, count: int, rng: np.random.Generator) -> Ints:
    """Returns `count` input codes: first one for each class that was reached, then others near boundaries.

    For a regressor, the first two give the least and the greatest value found, and the others lie between.
    """
    space = _Space(model, Box(*field_ends(model.inputs)), lambda codes: codes)
    return _search(space, count, CLIMBERS, MOST_STEPS, rng)


def class_samples(chain: Chain, count: int, rng: np.random.Generator) -> np.ndarray:
    """Returns `count` frames or windows, as `class_codes` does for a table."""
    knobs = Knobs(chain, rng)
    space = _Space(chain.model, knobs.box, lambda points: chain.encode_features(knobs.features(points)))
    return knobs.draw(_search(space, count, knobs.climbers, knobs.steps, rng))


def _search(space: _Space, count: int, climbers: int, steps: int, rng: np.random.Generator) -> Ints:
    classes, points = len(space.model.classes) or _ENDS, space.box.scatter(climbers, rng)

    depths = rng.integers(len(space.model.ranges), size=climbers)
    aims = [(n, rng.integers(len(space.model.ranges[n])), rng.choice([-1, 1])) for n in depths]

    def inner_values(tried: Ints) -> Floats:
        values = space.values(tried)
        return np.array([sign * float(values[n][at, one]) for one, (n, at, sign) in enumerate(aims)])

    points = np.concatenate([points, climb(space.box, points, inner_values, steps // 2, rng)])
    wanted = np.arange(max(climbers, classes)) % classes
    margins = np.array([space.margins(points, np.full(len(points), one)) for one in range(classes)])
    starts = np.argsort(-margins, axis=1, kind="stable")[wanted, np.arange(len(wanted)) // classes]
    winners = climb(space.box, points[starts], lambda tried: space.margins(tried, wanted), steps, rng)
    choose = _bisect if space.model.has_label else _span
    return choose(space, np.concatenate([winners, points]), count, rng)


def _span(space: _Space, points: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Returns the points of the least and the greatest value, and then blends of either with the others."""
    (values,) = space.values(points)[-1]
    ends = points[[values.argmin(), values.argmax()]]
    starts, others = np.resize(ends, (count, ends.shape[1])), points[rng.integers(len(points), size=count)]
    blends = starts + np.rint(rng.random((count, 1)) * (others - starts)).astype(np.int64)
    return np.concatenate([ends, blends])[:count]


def _bisect(space: _Space, points: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Returns each class's side of a boundary, then the other side, and then points met on the way there."""
    labels = space.labels(points)
    firsts = np.unique(labels, return_index=True)[1]
    chosen = np.append(firsts, rng.integers(len(points), size=count // 2))
    sides = labels[chosen]
    others = ((labels != sides[:, None]) + rng.random((len(chosen), len(points)))).argmax(axis=1)
    near, far, met = points[chosen], points[others], []
    for _ in range(space.box.halvings):
        met.append(middle := (near + far + rng.integers(0, 2, near.shape)) >> 1)
        same = (space.labels(middle) == sides)[:, None]
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    edges = [near[: len(firsts)], far[: len(firsts)]]
    return np.concatenate([*edges, rng.permutation(np.concatenate(met))])[:count]
