"""Inputs that reach every class and the boundaries between them, found from the model alone.

Random codes can miss all that real rows meet: in many dimensions they lie far from every centre of a kernel,
and noise never looks like a rare class. So a population of inputs climbs, first to move the model's inner
values and then to win each class, and pairs of them are bisected. A frame or a window is searched through a
few knobs, each of which sets the height of the pattern that one feature measures.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Floats, Ints
from ..features.examples import batch_size
from ..spec.chain import Chain
from ..spec.decision import Argmax, Index, Sign
from ..spec.dispatch import rule_for
from ..spec.formats import field_ends
from ..spec.front.base import FrontEnd
from ..spec.model import FixedModel

_CLIMBERS = 64  # more add little to what a bench catches
_MOST_STEPS, _LEAST_STEPS = 200, 24
_MOST_SAMPLES = 1 << 24  # in all the frames or windows of one climb, which bounds the work for large frames
_KNOB = 255  # fine enough that a step changes a feature's logarithm by about one code


@dataclass(frozen=True)
class _Space:
    """Whole points from `low` to `high`, each of which stands for an input of `model`."""

    model: FixedModel
    low: Ints
    high: Ints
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
}


def class_codes(model: FixedModel, count: int, rng: np.random.Generator) -> Ints:
    """Returns `count` input codes: first one for each class that was reached, then others near boundaries."""
    low, high = field_ends(model.inputs)
    return _search(_Space(model, low, high, lambda codes: codes), count, _CLIMBERS, _MOST_STEPS, rng)


def class_samples(chain: Chain, count: int, rng: np.random.Generator) -> np.ndarray:
    """Returns `count` frames or windows, as `class_codes` does for a table."""
    draw, knobs = _generator(chain.built, rng)

    def codes(points: Ints) -> Ints:
        pieces = np.array_split(points, -(-len(points) // batch_size(chain.front)))
        return np.concatenate([chain.codes(draw(piece)) for piece in pieces])

    tries = _MOST_SAMPLES // (chain.samples * len(chain.inputs))
    climbers = min(max(tries // _MOST_STEPS, 2), _CLIMBERS)
    steps = min(max(tries // max(climbers, len(chain.classes)), _LEAST_STEPS), _MOST_STEPS)
    space = _Space(chain.model, np.zeros(knobs, dtype=np.int64), np.full(knobs, _KNOB), codes)
    return draw(_search(space, count, climbers, steps, rng))


def _search(space: _Space, count: int, climbers: int, steps: int, rng: np.random.Generator) -> Ints:
    classes, middle = len(space.model.classes), (space.low + space.high) / 2
    spread = rng.random((climbers, 1)) * rng.uniform(-0.5, 0.5, (climbers, len(middle)))
    points = np.rint(middle + spread * (space.high - space.low)).astype(np.int64)

    depths = rng.integers(len(space.model.ranges), size=climbers)
    aims = [(n, rng.integers(len(space.model.ranges[n])), rng.choice([-1, 1])) for n in depths]

    def inner_values(tried: Ints) -> Floats:
        values = space.values(tried)
        return np.array([sign * float(values[n][at, one]) for one, (n, at, sign) in enumerate(aims)])

    points = np.concatenate([points, _climb(space, points, inner_values, steps // 2, rng)])
    wanted = np.arange(max(climbers, classes)) % classes
    margins = np.array([space.margins(points, np.full(len(points), one)) for one in range(classes)])
    starts = np.argsort(-margins, axis=1, kind="stable")[wanted, np.arange(len(wanted)) // classes]
    winners = _climb(space, points[starts], lambda tried: space.margins(tried, wanted), steps, rng)
    return _bisect(space, np.concatenate([winners, points]), count, rng)


def _climb(
    space: _Space, points: Ints, merit: Callable[[Ints], Floats], steps: int, rng: np.random.Generator
) -> Ints:
    """Moves a random few of each point's coordinates at a time, and keeps every move that is no worse."""
    merits, spans, size = merit(points), space.high - space.low, (len(points), 1)
    for _ in range(steps):
        moved = rng.random(points.shape) < (2 * len(spans)) ** rng.random(size) / (2 * len(spans))
        moved[np.arange(len(points)), rng.integers(len(spans), size=len(points))] = True
        reach = np.maximum(spans * 2 ** rng.uniform(-4, -1, size), 1)
        tried = points + moved * np.rint(reach * rng.normal(size=points.shape)).astype(np.int64)
        found = merit(tried := tried.clip(space.low, space.high))
        points, merits = np.where((found >= merits)[:, None], tried, points), np.maximum(found, merits)
    return points


def _bisect(space: _Space, points: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Returns each class's side of a boundary, then the other side, and then points met on the way there."""
    labels, halvings = space.labels(points), int((space.high - space.low).max()).bit_length() + 2
    firsts = np.unique(labels, return_index=True)[1]
    chosen = np.append(firsts, rng.integers(len(points), size=count // 2))
    sides = labels[chosen]
    others = ((labels != sides[:, None]) + rng.random((len(chosen), len(points)))).argmax(axis=1)
    near, far, met = points[chosen], points[others], []
    for _ in range(halvings):
        met.append(middle := (near + far + rng.integers(0, 2, near.shape)) >> 1)
        same = (space.labels(middle) == sides)[:, None]
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    edges = [near[: len(firsts)], far[: len(firsts)]]
    return np.concatenate([*edges, rng.permutation(np.concatenate(met))])[:count]


def _generator(front: FrontEnd, rng: np.random.Generator) -> tuple[Callable[[Ints], np.ndarray], int]:
    """Returns a function from knobs to samples, and the number of knobs: one for each channel and pattern."""
    low, high = field_ends(front.inputs)
    patterns = front.feature_patterns()
    dither = rng.random((front.samples, len(low)), dtype=np.float32)  # so that heights below one code count

    def draw(knobs: Ints) -> np.ndarray:
        levels, turns = knobs[:, None, : len(low)] / _KNOB, knobs[:, len(low) :].T / _KNOB
        samples = (low + levels * (high - low)).astype(np.float32) + dither
        for (at, channel, signs, linear), turn in zip(patterns, turns, strict=True):
            span = float(high[channel] - low[channel])
            heights = span * (turn - 0.5) if linear else ((span + 1) ** turn - 1) / 2
            samples[:, at, channel] += heights[:, None].astype(np.float32) * signs
        return np.floor(samples).clip(low, high).astype(np.int16)

    return draw, len(low) + len(patterns)
