"""Frames and windows on which a Haar front end's output would change if one of its sums were too narrow.

Filling a sum is not enough. A full sum that loses its top bit is still large, the classifier's input clamps
both values alike, and the output stays right. So each input here takes a sum only just past a bit, where it
would wrap to almost nothing, and is kept only if the reference then gives another output.

An input is a level plus stripes and checks. Each pattern adds to one band of one level alone, so one sets the
sum that is aimed at, while the others move the remaining features to where the classifier heeds it.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...common.arrays import Ints
from ..formats import field_ends
from .base import stripes

if TYPE_CHECKING:
    from .haar import HaarFront

_MOST_TRIES = 1000  # about a second's work; it ends the search for a sum that no output depends on
_MOST_SAMPLES = 1 << 27  # in all the tries together, which bounds the work for large frames
_LEAST_TRIES = 8


class _Overflow(NamedTuple):
    """A fault that the front end could have: the sums of some features start again at their `limits`."""

    features: np.ndarray
    """Whether each feature suffers it."""
    limits: Ints
    folds: bool = False
    """The sums fall again instead, as the magnitude of a difference does that has lost its sign."""

    def apply(self, totals: Ints) -> Ints:
        past = 2 * self.limits - totals if self.folds else totals % self.limits
        return np.where(self.features & (totals >= self.limits), past, totals)


class _Mixer:
    """Makes frames or windows in which one feature's sum has a chosen size."""

    def __init__(self, front: "HaarFront") -> None:
        self._front = front
        self._low, high = field_ends(front.inputs)
        self._used = high > self._low
        self.span = int((high - self._low).max())
        """The distance from the lowest code to the highest."""
        # The patterns repeat, so they are mixed in one tile. The first of them is flat.
        levels, coordinates = max(front.levels, 1), front.coordinates[::-1]
        shape = (1 << levels,) * len(coordinates)
        self._places = np.ravel_multi_index(tuple(coordinates), shape, mode="wrap")
        tile = np.indices(shape).reshape(len(shape), -1)[::-1]
        self._patterns = np.array([np.ones_like(tile[0]), *stripes(tile, levels)])
        full = (self._tiled(self.span * np.outer(one, self._used)) for one in self._patterns)
        self._best = np.argmax(totals := np.concatenate([front.totals(one) for one in full]), axis=0)
        self.gains = np.maximum(totals.max(axis=0) // self.span, 1)
        """The growth of each feature's sum for each code of its pattern's height."""

    def mix(self, feature: int, height: int, rng: np.random.Generator) -> np.ndarray:
        """Returns an input in which the pattern of `feature` has this `height`, and the rest is random."""
        best, aimed = self._best[feature], self._front.features[feature].channel
        tile = np.zeros((self._patterns.shape[1], len(self._used)), dtype=np.int64)
        for channel in np.flatnonzero(self._used):
            heights = np.zeros(len(self._patterns), dtype=np.int64)
            room = self.span
            if channel == aimed:
                heights[best] = height
                room = self.span - height if best else 2 * min(height, self.span - height)
            for other in rng.permutation(np.arange(1, len(heights))):
                if not heights[other]:
                    heights[other] = size = _any_size(room // 2, rng)
                    room -= size
            # The flat pattern sets the mean, which half of each other pattern's height adds to.
            heights[0] += (
                -(heights[1:].sum() // 2) if channel == aimed and not best else rng.integers(room + 1)
            )
            tile[:, channel] = (heights @ self._patterns).clip(0, self.span)
        return self._tiled(tile)

    def _tiled(self, tile: Ints) -> np.ndarray:
        return (self._low + tile).astype(np.int16)[None, self._places]


def _any_size(most: int, rng: np.random.Generator) -> int:
    """Returns a number from 0 to `most`, with each power of two as likely as another."""
    return int((most + 2) ** rng.random()) - 1


def _overflows(front: "HaarFront", mixer: _Mixer) -> list[_Overflow]:
    """Returns the faults of all features together and of each band's, those of the highest bits first."""
    bands = np.array([one.band for one in front.features])
    masks = np.unique([np.ones(len(bands), dtype=bool), *(bands == one for one in bands)], axis=0)[::-1]
    tops = [int((mixer.gains * mixer.span)[mask].max()).bit_length() for mask in masks]

    def short_by(bits: int) -> list[_Overflow]:
        kept = ((mask, top - bits) for mask, top in zip(masks, tops, strict=True) if top > bits)
        return [_Overflow(mask, np.full(len(bands), 1 << width)) for mask, width in kept]

    halves = mixer.gains * (mixer.span + 1) // 2  # where each term of a sum reaches its own top bit
    terms = [_Overflow(mask, halves, folds) for folds in (False, True) for mask in masks]
    return [*short_by(1), *terms, *(one for bits in range(2, max(tops)) for one in short_by(bits))]


def overflow_samples(
    front: "HaarFront", outputs: Callable[[Ints], Ints], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yields inputs that each show, in `outputs`, an overflow that none of the earlier ones shows."""
    if not front.features:
        return
    mixer = _Mixer(front)
    unseen = _overflows(front, mixer)
    tries = _MOST_SAMPLES // (front.samples * len(front.inputs))
    for _ in range(min(max(tries, _LEAST_TRIES), _MOST_TRIES)):
        unseen.append(aim := unseen.pop(0))
        reaching = np.flatnonzero(aim.features & (mixer.gains * mixer.span >= aim.limits))
        feature = int(rng.choice(reaching))
        least = -(-int(aim.limits[feature]) // int(mixer.gains[feature]))
        spare = _any_size(mixer.span - least, rng)
        codes = mixer.mix(feature, mixer.span - spare if aim.folds else least + spare, rng)
        totals = front.totals(codes)[0]
        right, *wrong = outputs(front.compress(np.array([totals, *(one.apply(totals) for one in unseen)])))
        hidden = [one for one, output in zip(unseen, wrong, strict=True) if (output == right).all()]
        if len(hidden) < len(unseen):
            yield codes
        if not (unseen := hidden):
            return
