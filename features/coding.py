"""From the samples of recordings to the integer codes that a front end takes."""

import math

import numpy as np

from ..common.arrays import Floats
from ..common.errors import InputError
from ..common.names import find_name
from ..spec.formats import InputFormat
from ..train.options import Ranges

_CHANNEL_BITS = 10  # a quiet class still shows beside a loud one; each bit more takes about 12 cells
_OUTLIER_SHARE = 1e-4  # of the samples may be clamped at each end, so that a glitch does not set the scale


def channel_formats(channels: tuple[str, ...], samples: Floats, ranges: Ranges) -> tuple[InputFormat, ...]:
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
