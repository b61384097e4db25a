"""From the samples of recordings to the integer codes that a front end takes."""

import math

import numpy as np

from ..common.arrays import Floats, Ints
from ..common.errors import InputError
from ..common.names import find_name
from ..datasets.folders.recordings import Recordings
from ..datasets.folders.signals.windows import Windows
from ..spec.formats import InputFormat
from ..spec.front.base import FrontEnd, WindowFront
from ..train.options import Ranges
from .examples import in_batches

_CHANNEL_BITS = 10  # a quiet class still shows beside a loud one; each bit more takes about 12 cells
_OUTLIER_SHARE = 1e-4  # of the samples may be clamped at each end, so that a glitch does not set the scale


class CodedWindows:
    """The recordings end to end, as codes whose formats suit the windows `fitting`."""

    def __init__(self, given: Recordings, windows: Windows, size: int, fitting: Ints, ranges: Ranges) -> None:
        samples = np.concatenate([one.values for one in given.recordings])
        lengths = np.array([len(one.values) for one in given.recordings])
        self.starts = (np.cumsum(lengths) - lengths)[windows.file] + size * windows.number
        fitted = samples[(self.starts[fitting, None] + np.arange(size)).ravel()]
        self.format = WindowFront(_formats(given.channels, fitted, ranges), size)
        self._codes = self.format.encode(samples)[0].astype(np.int16)
        self.clamped = self.format.encode(fitted)[1]

    def codes(self, starts: Ints) -> np.ndarray:
        return self._codes[starts[:, None] + np.arange(self.format.window)]

    def features(self, front: FrontEnd, starts: Ints) -> Ints:
        return np.concatenate([front.extract(self.codes(some)) for some in in_batches(starts, front)])


def _formats(channels: tuple[str, ...], samples: Floats, ranges: Ranges) -> tuple[InputFormat, ...]:
    """Returns the finest formats that cover the samples. Whole numbers get steps no finer than 1."""
    ends = np.quantile(samples, [_OUTLIER_SHARE, 1 - _OUTLIER_SHARE], axis=0, method="nearest").T
    for name, span in ranges.items():
        ends[find_name(channels, name, "--range", numbered=False)] = span
    whole, formats = (samples == np.floor(samples)).all(), []
    for name, (low, high) in zip(channels, ends.tolist(), strict=True):
        frac = math.floor(math.log2(((1 << _CHANNEL_BITS) - 3) / (high - low))) if low < high else 0
        frac = min(frac, 0) if whole else frac
        offset = math.ldexp(round(math.ldexp((low + high) / 2, frac)), -frac)  # a whole number of steps
        formats.append(InputFormat(name, _CHANNEL_BITS, True, offset, frac))
    if not np.ptp(ends, axis=1).any():
        raise InputError("every channel is constant over the training files")
    return tuple(formats)
