"""One band of a filter bank: a resonator with two poles, what it is fed, and the bounds of its output.

A resonator's output is `y[n] = u[n] + (first * y[n - 1] - second * y[n - 2] >> FRACTION_BITS)`. Its feed `u`
is made of the differences of a channel's codes, of which the first is 0, so a constant gives no output.
Everything before the first sample is 0.
"""

import cmath
import math
from functools import cache
from typing import NamedTuple

import msgspec
import numpy as np

from ....common.arrays import Floats
from ....common.errors import InputError

FRACTION_BITS = 8
ONE = 1 << FRACTION_BITS
SMOOTHING = 4
"""Sums of neighbours before the rate is halved. A band's alias is then at least 15 dB down."""
MAX_TRIM = 12

_QUALITY = 4  # a band's centre over its width: near the ear's, and quick enough for speech
_HALVED_UP_TO = 0.16  # cycles a sample; above it, the smoothing lets too much of the alias through
_STEEP_FROM = 0.04  # cycles a sample; lower bands leak less from above with one difference
_LEVEL = 5.0  # about what the highest bands make of a tone's differences; the others are trimmed to it
_RINGING = 1 << 14  # samples, after which the slowest resonator has less than 1e-13 of an impulse left


class Feed(NamedTuple):
    """What a resonator is fed. Bands with the same feed share the work of making it."""

    channel: int
    halved: bool
    steep: bool


class Band(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    channel: int
    first: int
    second: int
    halved: bool
    """The differences are summed with their neighbours `SMOOTHING` times, and the odd ones alone are kept."""
    steep: bool
    """The feed is differenced once more, after any halving, which keeps out more of what lies below."""
    trim: int
    """The bits that are dropped from the band's totals, which evens out the gains of the bands."""

    def __post_init__(self) -> None:
        rings = 0 < self.second < ONE and self.first**2 < 4 * self.second * ONE
        if not (rings and 0 <= self.trim <= MAX_TRIM):
            raise InputError(f"{self} is not a resonator that rings and dies away")

    @property
    def feed(self) -> Feed:
        return Feed(self.channel, self.halved, self.steep)

    @property
    def step(self) -> int:
        """The samples for each output."""
        return 1 + self.halved

    @property
    def centre(self) -> float:
        """The frequency at which it rings, in cycles a sample."""
        return math.acos(self.first / (2 * math.sqrt(self.second * ONE))) / (math.tau * self.step)

    @property
    def width(self) -> float:
        """The distance between the frequencies of half power, in cycles a sample."""
        return math.log(ONE / self.second) / (math.tau * self.step)

    def gain(self, frequency: float) -> float:
        """Returns what a steady tone adds to a total for each sample, over the tone's own mean magnitude."""
        delay = cmath.exp(-1j * math.tau * frequency)
        fed = np.polyval(_taps(self.halved, self.steep)[::-1], delay)
        poles = 1 - (self.first * delay**self.step - self.second * delay ** (2 * self.step)) / ONE
        return float(abs(fed / poles)) / (self.step << self.trim)

    def bound(self, span: int) -> int:
        """Returns a magnitude that no output passes, while the codes lie within `span` of each other.

        An output is a weighted sum of codes, whose weights add up to 0, and of the fractions that the shift
        dropped. So it is at most half the span times the weights' magnitudes, plus what the fractions add.
        """
        weights, _, fractions = _norms(self.first, self.second, self.halved, self.steep)
        return math.ceil(span / 2 * weights + fractions)

    def step_bound(self, span: int) -> int:
        """Returns what `bound` does, for the difference of two outputs in a row."""
        _, weights, fractions = _norms(self.first, self.second, self.halved, self.steep)
        return math.ceil(span / 2 * weights + 2 * fractions)

    def response(self, samples: int) -> Floats:
        """Returns the weight in an output of each of the codes up to it, from the latest back."""
        return _response(self.first, self.second, self.halved, self.steep)[:samples]


def band_near(centre: float, channel: int = 0) -> Band:
    """Returns the band whose centre is nearest to this one, in cycles a sample.

    The centres run from 0.007 to 0.45, about a tenth apart or closer. Near centres can give the same band.
    """
    if not 0 < centre <= 0.5:
        raise InputError(f"a band's centre must be above 0 and at most 0.5 cycles a sample, not {centre}")
    nearest = min(_cheap_bands(), key=lambda band: abs(math.log(band.centre / centre)))
    return msgspec.structs.replace(nearest, channel=channel)


@cache
def _cheap_bands() -> tuple[Band, ...]:
    """Returns the bands that take few additions, each with the damping that brings it nearest `_QUALITY`."""
    # A slow resonator's step loses a power of two of itself, and of its output one or two powers of two.
    pulls = [quarters << power for power in range(6) for quarters in (4, 5, 6, 7)]
    slow = [(2 * ONE - loss - pull, ONE - loss) for loss in (8, 16, 32) for pull in (2, 3, *pulls)]
    # The coefficients of a fast one are eighths, and nearly all are at most two powers of two.
    eighths = [eighth * ONE // 8 for eighth in range(-12, 13)]
    fast = [(first, second) for second in (ONE * 3 // 4, ONE * 5 // 8) for first in eighths]
    bands = [Band(0, *one, halved, False, 0) for one in slow + fast for halved in (False, True)]
    return tuple(_finished(band) for band in bands if _is_suited(band))


def _is_suited(band: Band) -> bool:
    """Returns whether the band has the rate and the damping that suit its centre."""
    widths = {ONE - loss: math.log(ONE / (ONE - loss)) for loss in (8, 16, 32, 64, 96)}
    wanted = math.tau * band.centre * band.step / _QUALITY
    second = min(widths, key=lambda one: abs(math.log(widths[one] / wanted)))
    return band.second == second and band.halved == (band.centre <= _HALVED_UP_TO)


def _finished(band: Band) -> Band:
    """Returns the band with its feed and its trim, so that a tone's total follows the tone's differences."""
    band = msgspec.structs.replace(band, steep=band.centre >= _STEEP_FROM)
    excess = band.gain(band.centre) / (2 * math.sin(math.pi * band.centre) * _LEVEL)
    return msgspec.structs.replace(band, trim=max(round(math.log2(excess)), 0))


def _taps(halved: bool, steep: bool) -> Floats:
    """Returns the weight of each code in a feed, from the latest back."""
    factors = [[1, 1]] * SMOOTHING * halved + [[1, 0, -1] if halved else [1, -1]] * steep
    taps = np.array([1.0, -1.0])
    for factor in factors:
        taps = np.convolve(taps, factor)
    return taps


@cache
def _ringing(first: int, second: int) -> Floats:
    """Returns the outputs that follow a feed of 1, without rounding."""
    pole = (first + cmath.sqrt(first**2 - 4 * second * ONE)) / (2 * ONE)
    return np.asarray((pole ** np.arange(1, _RINGING + 1)).imag / pole.imag)


def _response(first: int, second: int, halved: bool, steep: bool) -> Floats:
    spread = np.kron(_ringing(first, second), [1, 0] if halved else [1])
    return np.convolve(spread, _taps(halved, steep))


@cache
def _norms(first: int, second: int, halved: bool, steep: bool) -> tuple[float, ...]:
    """Returns the summed magnitudes of the codes' weights in an output and in a step, and the fractions'."""
    weights, lag = _response(first, second, halved, steep), 1 + halved
    steps = np.pad(weights, (0, lag)) - np.pad(weights, (lag, 0))
    return tuple(float(np.abs(one).sum()) for one in (weights, steps, _ringing(first, second)))
