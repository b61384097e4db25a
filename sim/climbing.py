"""Random hill climbing over a core's inputs, by which the searches for test vectors find rare ones.

A frame or a window is searched through a few knobs, each of which sets the height of the pattern that one
feature measures.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Floats, Ints
from ..features.examples import batch_size
from ..spec.chain import Chain, extract
from ..spec.formats import field_ends
from ..spec.front.bank.resonators import BankFront
from ..spec.front.base import FrontEnd

CLIMBERS = 64  # more add little to what a bench catches
MOST_STEPS, _LEAST_STEPS = 200, 24
_MOST_SAMPLES = 1 << 24  # in all the frames or windows of one climb, which bounds the work for large frames
_MOST_FILTERED = 1 << 17  # a window's samples times a climb's steps: NumPy filters them one after another
_KNOB = 255  # fine enough that a step changes a feature's logarithm by about one code


@dataclass(frozen=True)
class Box:
    """Whole points from `low` to `high`."""

    low: Ints
    high: Ints

    @property
    def halvings(self) -> int:
        """The steps in which bisection brings any two points side by side."""
        return int((self.high - self.low).max()).bit_length() + 2

    def scatter(self, count: int, rng: np.random.Generator) -> Ints:
        """Returns points at every distance from the middle."""
        spread = rng.random((count, 1)) * rng.uniform(-0.5, 0.5, (count, len(self.low)))
        return np.rint((self.low + self.high) / 2 + spread * (self.high - self.low)).astype(np.int64)


class Knobs:
    """The points of `box` as frames or windows for `chain`, and the climb that their size allows."""

    def __init__(self, chain: Chain, rng: np.random.Generator) -> None:
        self._chain = chain
        self.draw, knobs = _generator(chain.built, rng)
        self.box = Box(np.zeros(knobs, dtype=np.int64), np.full(knobs, _KNOB))
        tries = _MOST_SAMPLES // (chain.samples * len(chain.inputs))
        most_steps = MOST_STEPS
        if isinstance(chain.front, BankFront):
            most_steps = min(max(_MOST_FILTERED // chain.samples, _LEAST_STEPS), MOST_STEPS)
        self.climbers = min(max(tries // most_steps, 2), CLIMBERS)
        self.steps = min(max(tries // max(self.climbers, len(chain.classes)), _LEAST_STEPS), most_steps)

    def features(self, points: Ints) -> Ints:
        pieces = np.array_split(points, -(-len(points) // batch_size(self._chain.front)))
        return np.concatenate([extract(self._chain.built, self.draw(piece)) for piece in pieces])


def climb(
    box: Box, points: Ints, merit: Callable[[Ints], Floats], steps: int, rng: np.random.Generator
) -> Ints:
    """Moves a random few of each point's coordinates at a time, and keeps every move that is no worse."""
    merits, spans, size = merit(points), box.high - box.low, (len(points), 1)
    for _ in range(steps):
        moved = rng.random(points.shape) < (2 * len(spans)) ** rng.random(size) / (2 * len(spans))
        moved[np.arange(len(points)), rng.integers(len(spans), size=len(points))] = True
        reach = np.maximum(spans * 2 ** rng.uniform(-4, -1, size), 1)
        tried = points + moved * np.rint(reach * rng.normal(size=points.shape)).astype(np.int64)
        found = merit(tried := tried.clip(box.low, box.high))
        points, merits = np.where((found >= merits)[:, None], tried, points), np.maximum(found, merits)
    return points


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
        return front.admissible(np.floor(samples).clip(low, high).astype(np.int16))

    return draw, len(low) + len(patterns)
