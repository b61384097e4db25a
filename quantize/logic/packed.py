"""Truth tables as integers, applied to 64 points in each machine word.

Bit `a` of a table is its entry at address `a`, and its first input is the lowest bit of the address.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]
"""One bit for each point."""
Bytes = NDArray[np.uint8]
_Formula = tuple[int, Callable[[Sequence[Words]], Words]]
"""A count of word operations, and the function that does them."""


def pack(bits: NDArray[Any]) -> Words:
    """Returns the bits as words. The last axis must hold a multiple of 64 points."""
    return np.packbits(bits, axis=-1, bitorder="little").view(np.uint64)


def unpack(words: Words) -> Bytes:
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little")


def number(bits: Sequence[Bytes]) -> Bytes:
    """Returns, for each point, the number whose binary digits are `bits`, from the lowest up."""
    total = bits[0].copy()
    for place, bit in enumerate(bits[1:], 1):
        total += bit * np.uint8(1 << place)
    return total


def table_of(entries: Sequence[Any] | NDArray[Any]) -> int:
    return sum(int(entry) << address for address, entry in enumerate(entries))


def look_up(table: int, inputs: Sequence[Words], words: int) -> Words:
    if table in (0, (1 << (1 << len(inputs))) - 1):
        return ~np.zeros(words, dtype=np.uint64) if table else np.zeros(words, dtype=np.uint64)
    return _formula(table, tuple(range(len(inputs))))[1](inputs)


@cache
def _formula(table: int, inputs: tuple[int, ...]) -> _Formula:
    """Returns the shortest of the expansions about each input, for a table that is not constant."""
    return min((_expand(table, inputs, n) for n in range(len(inputs))), key=operator.itemgetter(0))


def _expand(table: int, inputs: tuple[int, ...], position: int) -> _Formula:
    """Returns a formula in the tables `low` and `high` that are left where one input is 0 and 1."""
    n, rest = inputs[position], inputs[:position] + inputs[position + 1 :]
    addresses = [a for a in range(1 << len(inputs)) if not a >> position & 1]
    low, high = (table_of([table >> (a | bit << position) & 1 for a in addresses]) for bit in (0, 1))
    ones = (1 << (1 << len(rest))) - 1
    if low == high:
        return _formula(low, rest)
    if {low, high} == {0, ones}:
        return (0, lambda x: x[n]) if high else (1, lambda x: ~x[n])
    if low in (0, ones):
        steps, then = _formula(high, rest)
        return (steps + 2, lambda x: ~x[n] | then(x)) if low else (steps + 1, lambda x: x[n] & then(x))
    steps, base = _formula(low, rest)
    if high in (0, ones):
        return (steps + 1, lambda x: x[n] | base(x)) if high else (steps + 2, lambda x: ~x[n] & base(x))
    if low ^ high == ones:
        return steps + 1, lambda x: x[n] ^ base(x)
    more, change = _formula(low ^ high, rest)  # Davio's expansion, which needs no complement
    return steps + more + 2, lambda x: base(x) ^ x[n] & change(x)
