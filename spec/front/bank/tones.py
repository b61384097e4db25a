"""Test inputs for a filter bank: tones that move its features, and waves that fill its words."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from ....common.arrays import Floats, Ints
from ..base import Pattern
from .bands import Band

if TYPE_CHECKING:
    from .resonators import BankFront

_TOP_BITS = 4  # of the largest sum, each of which an input aims at; ordinary noise passes the lower ones
_MOST_TRIES, _LEAST_TRIES = 48, 4  # for each bit
_MOST_SAMPLES = 1 << 18  # in the tries for one bit, which bounds the work for long windows
_OVERSHOOT_BITS = (6, 14)  # a sum passes its bit by so many bits less, and so would wrap to almost nothing
_CORRECTIONS = 2  # of a wave's height, for what the tones add to its sum


def feature_patterns(front: "BankFront") -> list[Pattern]:
    """Returns a tone in its band and its stretch for each feature. With no such feature, one for a band."""
    places = [(one.band, one.stretch) for one in front.features if one.band is not None] or [(0, 0)]
    time, patterns = np.arange(front.stretch_samples), []
    for number, stretch in places:
        band, start = front.bands[number], front.samples - front.window + stretch * len(time)
        patterns.append(Pattern(start + time, band.channel, _tone(band, len(time)).astype(np.float32)))
    return patterns


def extreme_patterns(front: "BankFront") -> Iterator[np.ndarray]:
    """Yields what takes a sum and an output furthest, in the bands with the largest sums and levels."""
    loudest = front.bands[int(np.argmax(front.highest_levels))]
    for band in dict.fromkeys([max(front.bands, key=front.sum_bound), loudest]):
        yield _tone(band, front.samples) > 0
        # Each code takes the sign of its weight in the window's last output.
        unheard = front.window % band.step
        weights = band.response(front.window - unheard)[::-1]
        yield np.pad(weights, (front.samples - unheard - len(weights), unheard)) > 0
    yield np.arange(front.samples) & 1


def overflow_samples(
    front: "BankFront", outputs: Callable[[Ints], Ints], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yields inputs whose largest sum just passes one of its top bits, and whose `outputs` need that bit.

    A square wave sets the sum. Tones in the room that it leaves move the features to where the sum counts.
    """
    band, top = max(front.bands, key=front.sum_bound), (1 << front.bits - 1) - 1
    used = np.array([field.bits > 0 for field in front.inputs])
    square = np.outer(np.sign(_tone(band, front.samples)), np.arange(len(used)) == band.channel)
    trims, patterns = np.array([[one.trim] for one in front.bands]), feature_patterns(front)
    tries = min(max(_MOST_SAMPLES // (front.samples * len(used)), _LEAST_TRIES), _MOST_TRIES)

    def mixed(heights: Floats, tones: Floats | float) -> tuple[np.ndarray, Ints, Ints]:
        """Returns codes, their totals, and for each input its largest sum."""
        values = np.rint(heights[:, None, None] * square + tones).clip(-top, top)
        totals = front.totals(codes := front.admissible((values * used).astype(np.int16)))
        return codes, totals, (totals << trims).max(axis=(1, 2)).clip(1)

    full = int(mixed(np.array([top]), 0.0)[-1][0])
    for bit in reversed(range(full.bit_length())[-_TOP_BITS:]):
        aims = (1 << bit) * (1 + 2 ** -rng.uniform(*_OVERSHOOT_BITS, tries))
        heights, tones = np.minimum(top * aims / full, top), np.zeros((tries, *square.shape))
        for at, channel, tone, _ in patterns:
            tones[:, at, channel] += np.outer(((top - heights) / len(front.bands)) ** rng.random(tries), tone)
        for _ in range(_CORRECTIONS + 1):
            codes, totals, sums = mixed(heights, tones)
            heights = heights * aims / sums
        right, wrapped = (front.features_of(one) for one in (totals, (totals << trims) % (1 << bit) >> trims))
        yield from codes[(outputs(right) != outputs(wrapped)).any(axis=1)][:1, None]


def _tone(band: Band, samples: int) -> Floats:
    return np.sin(2 * np.pi * band.centre * (np.arange(samples) + 0.5))
