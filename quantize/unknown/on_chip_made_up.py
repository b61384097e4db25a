"""Made-up frames and windows of the kinds that a failed sensor or an empty scene gives.

They only choose among limits that the user's own rows keep, so one that is like those rows stays known.
"""

from collections.abc import Iterator

import numpy as np

from ...common.arrays import Floats, Ints
from ...spec.chain import extract
from ...spec.formats import field_ends
from ...spec.front.base import FrontEnd

_FAMILY = 96  # inputs of one kind and strength: enough for the mean and the variance of each feature
_LEAST_FAMILY, _FAMILY_SAMPLES = 6, 1 << 19  # large frames are fewer, and their features are steadier
_SHADES = 4  # levels of noise in an image, for a front end that reads them
_PIXEL_NOISE = 2.0 ** np.arange(7.5)  # deviations, up to that of black and white
_GAINS = 2.0 ** np.arange(-5, 3.1, 0.5)  # of white noise, as multiples of a channel's own deviation
_OVERLOADS = (4, 16, 256)  # gains that take a real window towards saturation, and to a square wave
_SWAY_CYCLES = (0.5, 8)  # in a window, when the whole sensor is shaken


def flat_features(front: FrontEnd) -> Ints:
    """Returns the features of inputs that stand still, at levels from the lowest code to the highest."""
    low, high = field_ends(front.inputs)
    return _features(
        front, np.linspace(low, high, _FAMILY)[:, None] + np.zeros((front.samples, 1), np.float32)
    )


def made_up_features(front: FrontEnd, windows: np.ndarray | None, rng: np.random.Generator) -> list[Ints]:
    """Returns the features of several families of input, of which each is of one kind and strength.

    `windows` has the codes of some real ones, to spoil. Images need none.
    """
    count = int(np.clip(_FAMILY_SAMPLES // (front.samples * len(front.inputs)), _LEAST_FAMILY, _FAMILY))
    low, high = field_ends(front.inputs)
    shape = (count, front.samples, len(low))
    families = _noisy_frames(shape, high, rng) if windows is None else _spoiled(windows, count, high, rng)
    uniform = _features(front, rng.uniform(low, high, shape))
    zeros = np.ravel([field.encode(np.zeros(1))[0] for field in front.inputs])
    dead = _features(front, np.broadcast_to(zeros, (1, *shape[1:]))).repeat(count, axis=0)
    return [flat_features(front), dead, uniform, *(_features(front, one) for one in families)]


def _features(front: FrontEnd, values: Floats) -> Ints:
    return extract(front, np.rint(values).clip(*field_ends(front.inputs)).astype(np.int16))


def _noisy_frames(shape: tuple[int, int, int], white: Ints, rng: np.random.Generator) -> Iterator[Floats]:
    noise = rng.standard_normal(shape, dtype=np.float32)
    for deviation in _PIXEL_NOISE:
        for shade in range(_SHADES):
            levels = white * rng.uniform(shade, shade + 1, (len(noise), 1, 1)) / _SHADES
            yield levels.astype(np.float32) + np.float32(deviation) * np.roll(noise, rng.integers(noise.size))


def _spoiled(windows: np.ndarray, count: int, full: Ints, rng: np.random.Generator) -> Iterator[Floats]:
    """Yields families of real windows that are stuck, shaken or overloaded, or replaced by white noise."""

    def some() -> Floats:
        return windows[rng.integers(len(windows), size=count)].astype(np.float64)

    channels = np.flatnonzero(full)
    for stuck in [channels, *channels[:, None]]:
        real = some()
        real[..., stuck] = real[:, :1, stuck]
        yield real
    for gain in _OVERLOADS:
        level = (real := some()).mean(axis=1, keepdims=True)
        yield level + gain * (real - level)
    cycles = rng.uniform(*_SWAY_CYCLES, (count, 1, 1)) * np.linspace(0, 1, windows.shape[1])[:, None]
    yield some() + full * np.sin(2 * np.pi * (cycles + rng.random((count, 1, len(full)))))
    deviations = np.sqrt(windows.var(axis=1).mean(axis=0))
    for gain in _GAINS:
        yield rng.normal((real := some()).mean(axis=1, keepdims=True), gain * deviations, real.shape)
