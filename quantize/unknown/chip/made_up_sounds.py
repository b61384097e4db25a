"""Made-up sounds that no model should name: silence, plain noise, a pure tone and a click.

As for other media, they only choose among limits that the user's own rows keep.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ....common.arrays import Floats, Ints
from ....spec.chain import extract
from ....spec.front.bank.resonators import DEPTH
from ....spec.front.sound import SAMPLE, SAMPLE_RATE, SoundFront

_FAMILY = 24  # sounds of one kind: a band's level is steady, so a few show a kind well
_DEVIATIONS = (30, 6000)  # codes: from a microphone's quiet speech to nearly full scale
_SLOPES = (-0.25, 0.25, 0.75, 1.25)  # of amplitude against frequency: about white, pink and brown noise
_LOWEST_HZ = (20.0, 150.0)  # below which such a slope levels off
_ROOM = (1e-4, 1e-2)  # the deviation of the noise behind a tone or a click, as a share of its own
_CLICK_SECONDS = (1e-5, 3e-3)  # in which a click falls to a third
_SHORTEST = 0.2  # of a window, for a beep or a burst of noise
_SILENCE = 4.5  # codes of white noise, which the onset trigger too takes for silence
_PAUSE = 32  # units, or 12 dB: a stretch so far below the loudest may be half noise, and so fall as far again


def quieter_pauses(front: SoundFront, rows: Floats, rng: np.random.Generator) -> Floats:
    """Returns the features of events as a quieter room would give them, which must stay known.

    A stretch falls with the square of its depth below the loudest, so speech stays, and a pause may vanish.
    """
    quieter, shares = rows.copy(), rng.random((len(rows), 1))
    stretches = {n: one.stretch for n, one in enumerate(front.features) if one.band is not None}
    for stretch in {*stretches.values()}:
        own = [n for n in stretches if stretches[n] == stretch]
        quieter[:, own] -= shares * (DEPTH - rows[:, own].max(axis=1, keepdims=True)) ** 2 / _PAUSE
    return quieter.clip(0)


class MadeUpSounds:
    """Makes the features of families of sound, of which each is of one kind."""

    def __init__(self, front: SoundFront, rng: np.random.Generator) -> None:
        self._front, self._rng = front, rng
        self._time = np.arange(front.window)

    def still(self) -> Ints:
        """Returns the features of an input that never changes, which are the same at any code."""
        return self._features(np.zeros((1, self._front.window)))

    def silence(self) -> Ints:
        """Returns the features of the loudest noise that is still silence, as a microphone's own hiss is."""
        return self._features(_SILENCE * self._white())

    def moving(self) -> list[Ints]:
        """Returns the families of noises and tones, which behind the trigger end early, and there clicks."""
        families = []
        for sounds in self._sounds():
            sounds /= sounds.std(axis=1, keepdims=True)
            sounds += self._between(_ROOM) * self._white()
            families.append(self._coded(self._between(_DEVIATIONS) * sounds))
        return np.split(self._features(np.concatenate(families)), len(families))

    def _sounds(self) -> Iterator[Floats]:
        front, rng = self._front, self._rng
        for sounds in (*self._noises(), *self._tones()):
            if front.trigger == "onset":
                sounds *= self._time < front.window * rng.uniform(_SHORTEST, 1, (_FAMILY, 1))
            yield sounds
        if front.trigger == "onset":
            yield self._white() * np.exp(-self._time / (SAMPLE_RATE * self._between(_CLICK_SECONDS)))

    def _noises(self) -> Iterator[Floats]:
        hertz = np.fft.rfftfreq(self._front.window, 1 / SAMPLE_RATE)
        for slopes in pairwise(_SLOPES):
            gains = hertz.clip(self._between(_LOWEST_HZ)) ** -self._rng.uniform(*slopes, (_FAMILY, 1))
            yield np.fft.irfft(gains * np.fft.rfft(self._white()), self._front.window)

    def _tones(self) -> Iterator[Floats]:
        """Yields the tones that are nearest to each band, from an octave below the lowest."""
        centres = np.sort([band.centre for band in self._front.bands])
        edges = [centres[0] / 2, *np.sqrt(centres[:-1] * centres[1:]), centres[-1]]
        for ends in pairwise(edges):
            yield np.sin(2 * np.pi * self._between(ends) * self._time).astype(np.float32)

    def _white(self) -> np.ndarray:
        return self._rng.standard_normal((_FAMILY, self._front.window), dtype=np.float32)

    def _between(self, ends: tuple[float, float]) -> Floats:
        """Returns a number for each of a family. They run from one end to the other in equal ratios."""
        return self._rng.permutation(np.geomspace(*ends, _FAMILY))[:, None]

    @staticmethod
    def _coded(values: Floats) -> np.ndarray:
        return np.asarray(np.rint(values).clip(*SAMPLE.range), dtype=np.int16)

    def _features(self, values: np.ndarray) -> Ints:
        return extract(self._front, self._front.takes(self._coded(values)[..., None]))
