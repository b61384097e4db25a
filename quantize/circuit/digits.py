"""Signed-digit numbers: a weight with `n` digits costs `n` terms in an adder tree."""

from functools import lru_cache

import numpy as np

from ...common.arrays import Ints


@lru_cache(maxsize=1 << 14)
def signed_digits(value: int) -> tuple[tuple[int, int], ...]:
    """Returns the fewest (shift, sign) pairs whose `sign << shift` sum to `value`, lowest first."""
    digits = []
    shift = 0
    while value:
        if value & 1:
            # 3 is 2 + 1 as well as 4 - 1; the first is narrower and needs no complement.
            sign = value // 3 if abs(value) == 3 else 2 - (value & 3)
            digits.append((shift, sign))
            value -= sign
        value >>= 1
        shift += 1
    return tuple(digits)


def count_digits(values: Ints) -> Ints:
    """Returns `len(signed_digits(value))` for each value."""
    size = np.abs(values)
    return np.bitwise_count((size + (size >> 1)) ^ (size >> 1)).astype(np.int64)


def trailing_zeros(value: int) -> int:
    return (value & -value).bit_length() - 1
