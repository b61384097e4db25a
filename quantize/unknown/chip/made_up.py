"""Made-up frames and windows of the kinds that a failed sensor or an empty scene gives.

They only choose among limits that the user's own rows keep, so one that is like those rows stays known.
"""

from collections.abc import Iterator

import numpy as np

from ....common.arrays import Floats, Ints
from ....spec.chain import extract
from ....spec.formats import field_ends
from ....spec.front.bank.resonators import BankFront
from ....spec.front.base import FrontEnd

_FAMILY = 96  # inputs of one kind and strength: enough to show the few that come nearest to real ones
_LEAST_FAMILY, _FAMILY_SAMPLES = 6, 1 << 19  # large frames are fewer, and their features are steadier
_SHADES = 4  # bands of brightness for the noise in an image, which a front end of pixels tells apart
_OCTAVES = range(-1, 7)  # of the deviation of that noise, up to the deviation of black and white
_HALF_OCTAVES = range(-10, 6)  # of the deviation of white noise, from a channel's own
_OVERLOADS = (4, 16, 256)  # gains that take a real window towards saturation, and to a square wave
_SWAY_CYCLES = (0.5, 8)  # in a window, when the whole sensor is shaken
_SWAYS = (1, 4, 16)  # how far it is shaken, as a multiple of what the codes reach
_GENTLE_SWAYS = (1 / 8, 1 / 4, 1 / 2)  # besides, for a filter bank, which has no swing or mean to show those
_QUIETEST = 0.25  # of the noise that a better sensor, or one that averages sixteen samples, may leave
_PEAK = 3  # times the median of a spectrum; noise alone passes that in one bin of 500


def quieter_features(front: FrontEnd, windows: np.ndarray, count: int, rng: np.random.Generator) -> Ints:
    """Returns the features of real windows as a less noisy sensor would give them, which must stay known.

    The peaks of a window's spectrum are the motion, and stay. All else is scaled down.
    """
    spectra = np.fft.rfft(windows[rng.integers(len(windows), size=count)], axis=1)
    is_motion = np.abs(spectra) > _PEAK * np.median(np.abs(spectra), axis=1, keepdims=True)
    is_motion[:, 0] = True
    spectra *= np.where(is_motion, 1, _QUIETEST ** rng.random((count, 1, 1)))
    quieter = np.rint(np.fft.irfft(spectra, front.samples, axis=1))
    return extract(front, quieter.clip(*field_ends(front.inputs)).astype(np.int16))


class MadeUp:
    """Makes the features of families of input, of which each is of one kind and strength."""

    def __init__(self, front: FrontEnd, windows: np.ndarray | None, rng: np.random.Generator) -> None:
        """`windows` has the codes of some real ones, to spoil. Images need none."""
        self._front, self._windows, self._rng = front, windows, rng
        self._low, self._high = field_ends(front.inputs)
        count = np.clip(_FAMILY_SAMPLES // (front.samples * len(front.inputs)), _LEAST_FAMILY, _FAMILY)
        self._shape = (int(count), front.samples, len(front.inputs))

    def still(self) -> list[Ints]:
        """Returns the families that never change: at every level, at zero, and stuck where a real one was."""
        levels = [
            np.linspace(self._low, self._high, self._shape[0])[:, None],
            np.ravel([field.encode(np.zeros(1))[0] for field in self._front.inputs]),
            *([] if self._windows is None else [self._some(self._windows)[:, :1]]),
        ]
        return [self._features(np.broadcast_to(one, self._shape)) for one in levels]

    def moving(self) -> list[Ints]:
        """Returns the families of noise, and for recordings also of real windows that are spoiled."""
        uniform = self._features(self._rng.uniform(self._low, self._high, self._shape))
        others = self._noisy_frames() if self._windows is None else self._spoiled(self._windows)
        return [uniform, *map(self._features, others)]

    def _features(self, values: np.ndarray) -> Ints:
        return extract(self._front, np.rint(values).clip(self._low, self._high).astype(np.int16))

    def _some(self, windows: np.ndarray) -> Floats:
        return np.asarray(windows[self._rng.integers(len(windows), size=self._shape[0])], dtype=np.float64)

    def _within(self, step: int) -> Floats:
        """Returns a number from `step` to the next for each of a family, so that no strength is skipped."""
        return self._rng.uniform(step, step + 1, (self._shape[0], 1, 1))

    def _noisy_frames(self) -> Iterator[np.ndarray]:
        rng = self._rng
        noise = rng.standard_normal(self._shape, dtype=np.float32)  # drawn once, as that takes the most time
        for octave in _OCTAVES:
            for shade in range(_SHADES):
                levels = self._high * self._within(shade) / _SHADES
                deviations = (2 ** self._within(octave)).astype(np.float32)
                yield levels.astype(np.float32) + deviations * np.roll(noise, rng.integers(noise.size))

    def _spoiled(self, windows: np.ndarray) -> Iterator[Floats]:
        """Yields real windows with a channel stuck, overloaded, shaken, or replaced by white noise."""
        rng, (count, samples, channels) = self._rng, self._shape
        for stuck in np.flatnonzero(self._high):
            real = self._some(windows)
            real[..., stuck] = real[:, :1, stuck]
            yield real
        for gain in _OVERLOADS:
            real = self._some(windows)
            level = real.mean(axis=1, keepdims=True)
            yield level + gain * (real - level)
        for reach in _SWAYS + _GENTLE_SWAYS * isinstance(self._front, BankFront):
            cycles = rng.uniform(*_SWAY_CYCLES, (count, 1, 1)) * np.linspace(0, 1, samples)[:, None]
            sway = np.sin(2 * np.pi * (cycles + rng.random((count, 1, channels))))
            yield self._some(windows) + reach * self._high * sway
        deviations = np.sqrt(windows.var(axis=1).mean(axis=0))
        for step in _HALF_OCTAVES:
            gains = 2 ** (self._within(step) / 2)
            yield rng.normal(self._some(windows).mean(axis=1, keepdims=True), gains * deviations, self._shape)
