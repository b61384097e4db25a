"""The cheap logarithm that keeps features narrow: a leading one's place, and the bits that follow it."""

import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Ints

MANTISSA_BITS = 4


def log_code(values: ArrayLike) -> Ints:
    """Returns `(shift << 4) + (value >> shift)`, with the least shift that leaves five bits.

    A value below 32 is its own code, and from there each doubling adds 16.
    """
    whole = np.asarray(values, dtype=np.int64)
    shift = np.maximum(np.frexp(whole)[1].astype(np.int64) - (MANTISSA_BITS + 1), 0)
    return (shift << MANTISSA_BITS) + (whole >> shift)
