"""Groups of rows or files, as a number for each item that counts up in order of first appearance."""

import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Floats, Ints

_BLOCK_ROWS = 1 << 12  # so that the next column of a wide table is still in the processor's cache


def numbered(keys: ArrayLike) -> Ints:
    """Returns the groups of equal keys."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def repeat_groups(values: Floats) -> Ints:
    """Returns the groups of equal rows."""
    # Sorting one 64-bit hash a row is far quicker than sorting rows; a collision only joins two groups.
    keys = np.zeros(len(values), dtype=np.uint64)
    for start in range(0, len(values), _BLOCK_ROWS):
        block = keys[start : start + _BLOCK_ROWS]
        for column in values[start : start + _BLOCK_ROWS].T:
            block ^= (column.astype(np.float64) + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
            for multiplier in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
                block ^= block >> np.uint64(32)
                block *= np.uint64(multiplier)
    return numbered(keys)


def linked(count: int, pairs: ArrayLike) -> Ints:
    """Returns the groups of `count` items that chains of `pairs` link."""
    links = np.asarray(pairs, dtype=np.int64).reshape(-1, 2)
    firsts = np.arange(count)  # each item names the first of its group
    while len(apart := firsts[links][firsts[links[:, 0]] != firsts[links[:, 1]]]):
        np.minimum.at(firsts, apart.max(axis=1), apart.min(axis=1))
        while (firsts != firsts[firsts]).any():
            firsts = firsts[firsts]
    return numbered(firsts)


def joined(one: Ints, other: Ints) -> Ints:
    """Returns the groups in which items are together if either numbering has them together."""
    return linked(2 * len(one), np.column_stack([numbered(one), len(one) + numbered(other)]))[numbered(one)]
