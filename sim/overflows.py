"""Frames and windows on which a front end's output would change if one of its sums were too narrow.

Filling a sum is not enough. A full sum that loses its top bit is still large, the classifier's input clamps
both values alike, and the output stays right. So each clip here takes a sum only just past a bit, where it
would wrap to almost nothing, and is kept only if the reference then gives another output.

A clip is a level plus stripes and checks. Each pattern adds to one band of one level alone, so one sets the
sum that is aimed at, while the others move the remaining features to where the classifier heeds it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..common.arrays import Ints
from ..spec.chain import Chain
from ..spec.front.image import ImageFront
from ..spec.front.logarithm import log_code
from ..spec.front.signal import SignalFront
from .vectors import extreme_samples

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
    """Makes clips in which one feature's sum has a chosen size."""

    def __init__(self, front: ImageFront | SignalFront) -> None:
        self._front = front
        self._low, high = np.array([field.range for field in front.inputs]).T
        self._used = high > self._low
        self.span = int((high - self._low).max())
        """From the lowest code to the highest."""
        self._places, self._patterns = _patterns(front)
        full = (self._clip(self.span * np.outer(one, self._used)) for one in self._patterns)
        self._best = np.argmax(totals := np.concatenate([front.totals(one) for one in full]), axis=0)
        self.gains = np.maximum(totals.max(axis=0) // self.span, 1)
        """What each feature's sum grows by for each code of its pattern's height."""

    def mix(self, feature: int, height: int, rng: np.random.Generator) -> np.ndarray:
        """Returns a clip in which the pattern of `feature` has this `height`, and the rest is random."""
        front, best = self._front, self._best[feature]
        aimed = 0 if isinstance(front, ImageFront) else front.features[feature].channel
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
        return self._clip(tile)

    def _clip(self, tile: Ints) -> np.ndarray:
        return (self._low + tile).astype(np.int16)[None, self._places]


def _patterns(front: ImageFront | SignalFront) -> tuple[np.ndarray, Ints]:
    """Returns each sample's place in a tile, and patterns of 0 and 1 over that tile. The first is flat."""
    levels = max(front.levels, 1)
    side = 1 << levels
    if isinstance(front, ImageFront):
        rows, columns = np.arange(front.height) - front.region.y, np.arange(front.width) - front.region.x
        places = np.add.outer(rows % side * side, columns % side).reshape(-1)
        y, x = np.divmod(np.arange(side * side), side)
        waves = [x, y, x ^ y]
    else:
        places, waves = np.arange(front.samples) % side, [np.arange(side)]
    stripes = (wave >> level & 1 for level in range(levels) for wave in waves)
    return places, np.array([np.ones_like(waves[0]), *stripes])


def _any_size(most: int, rng: np.random.Generator) -> int:
    """Returns a number from 0 to `most`, with each power of two as likely as another."""
    return int((most + 2) ** rng.random()) - 1


def _overflows(front: ImageFront | SignalFront, mixer: _Mixer) -> list[_Overflow]:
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


def _outputs(chain: Chain, totals: Ints) -> Ints:
    """Returns the reference's outputs for rows of sums, as if the front end had found those."""
    front, values = chain.built, log_code(totals)
    if isinstance(front, SignalFront):
        values = np.where([one.band == "mean" for one in front.features], totals >> front.mean_shift, values)
    features = np.zeros((len(totals), len(chain.model.inputs)))
    features[:, chain.used] = values
    return chain.model.predict(chain.model.encode(features)[0])


def overflow_samples(chain: Chain, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yields clips that each show, at the outputs, an overflow that none of the earlier ones shows."""
    front = chain.built
    if not (isinstance(front, ImageFront | SignalFront) and front.features):
        return
    mixer = _Mixer(front)
    unseen = _overflows(front, mixer)
    tries = _MOST_SAMPLES // (front.samples * len(front.inputs))
    for _ in range(min(max(tries, _LEAST_TRIES), _MOST_TRIES)):
        unseen.append(aim := unseen.pop(0))
        reaching = np.flatnonzero(aim.features & (mixer.gains * mixer.span >= aim.limits))
        feature = int(rng.choice(reaching))
        least = -(-int(aim.limits[feature]) // int(mixer.gains[feature]))
        excess = _any_size(mixer.span - least, rng)
        clip = mixer.mix(feature, mixer.span - excess if aim.folds else least + excess, rng)
        totals = front.totals(clip)[0]
        right, *wrong = _outputs(chain, np.array([totals, *(one.apply(totals) for one in unseen)]))
        hidden = [one for one, output in zip(unseen, wrong, strict=True) if (output == right).all()]
        if len(hidden) < len(unseen):
            yield clip
        if not (unseen := hidden):
            return


def worst_samples(chain: Chain, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yields the clips that show overflows, and then those that fill every sum."""
    yield from overflow_samples(chain, rng)
    yield from extreme_samples(chain.front)
