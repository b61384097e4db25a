"""Points as packed bits, and truth tables applied to them.

Bits are held in two ways. In *columns*, a row of the array is a signal, and each word holds 64 points. In
*rows*, a row is a point, and each word holds 64 signals. Bit `a` of a table is its entry at address `a`, and
its first input is the lowest bit of the address.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .compiling import entry, inlined, inner
from .vectors import BLOCK, LANES, WORD_LANES, full, load, store, where

Words = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Singles = NDArray[np.float32]
Indices = NDArray[np.int32]

MAX_INPUTS = 6
"""Of a table, so that its entries fill a word."""
ENTRIES = 1 << MAX_INPUTS


@inlined
def _choose(bit: Any, low: Any, high: Any) -> Any:
    return low ^ (low ^ high) & bit


@inlined
def _of_one(table: int, a: Any) -> Any:
    return _choose(a, full(-(table & 1)), full(-(table >> 1 & 1)))


@inlined
def _of_two(table: int, a: Any, b: Any) -> Any:
    return _choose(b, _of_one(table, a), _of_one(table >> 2, a))


@inlined
def _of_four(table: int, a: Any, b: Any, c: Any, d: Any) -> Any:
    low = _choose(c, _of_two(table, a, b), _of_two(table >> 4, a, b))
    return _choose(d, low, _choose(c, _of_two(table >> 8, a, b), _of_two(table >> 12, a, b)))


@inner
def look_up(table: int, arity: int, inputs: Indices, columns: Words, result: int, words: int) -> None:
    """Writes the table's entries to the column `result`. The inputs past `arity` may be any columns."""
    for unused in range(arity, MAX_INPUTS):
        table |= table << (1 << unused)
    first, second, third, fourth, fifth, sixth = (
        inputs[0],
        inputs[1],
        inputs[2],
        inputs[3],
        inputs[4],
        inputs[5],
    )
    if arity <= 4:
        for at in range(0, words, WORD_LANES):
            a, b = load(columns, (first, at)), load(columns, (second, at))
            c, d = load(columns, (third, at)), load(columns, (fourth, at))
            store(columns, (result, at), _of_four(table, a, b, c, d))
        return
    for at in range(0, words, WORD_LANES):
        a, b, c = load(columns, (first, at)), load(columns, (second, at)), load(columns, (third, at))
        d, e, f = load(columns, (fourth, at)), load(columns, (fifth, at)), load(columns, (sixth, at))
        low = _choose(e, _of_four(table, a, b, c, d), _of_four(table >> 16, a, b, c, d))
        high = _choose(e, _of_four(table >> 32, a, b, c, d), _of_four(table >> 48, a, b, c, d))
        store(columns, (result, at), _choose(f, low, high))


@inner
def find_addresses(inputs: Indices, arity: int, columns: Words, words: int, addresses: Bytes) -> None:
    """Writes the address that the inputs spell at each point."""
    for word in range(words):
        address = full(np.uint8(0))
        for place in range(arity):
            address = where(columns[inputs[place], word], address | 1 << place, address)
        store(addresses, LANES * word, address)


@inner
def _transpose(tile: Words) -> None:
    """Transposes eight squares of 64 x 64 bits, one in each lane, by swapping ever smaller quarters."""
    size, mask = 32, 0xFFFFFFFF
    while size:
        for start in range(0, LANES, 2 * size):
            for row in range(start, start + size):
                upper, lower = load(tile, (row, 0)), load(tile, (row + size, 0))
                differ = (upper >> size ^ lower) & mask
                store(tile, (row, 0), upper ^ differ << size)
                store(tile, (row + size, 0), lower ^ differ)
        size >>= 1
        mask ^= mask << size


@entry
def to_columns(rows: Words, points: Indices, signals: int, columns: Words, tile: Words) -> None:
    """Writes the first `signals` columns, for these of the rows. The points must fill whole blocks."""
    for start in range(0, len(points), BLOCK):
        for first in range(0, signals, LANES):
            for point in range(BLOCK):
                tile[point & 63, point >> 6] = rows[np.uint32(points[start + point]), first >> 6]
            _transpose(tile)
            for signal in range(first, min(first + LANES, signals)):
                store(columns, (signal, start >> 6), load(tile, (signal - first, 0)))


@inner
def to_rows(columns: Words, signals: int, words: int, rows: Words, tile: Words) -> None:
    """Writes the first `signals` bits of each row. The rest of their last word means nothing."""
    for at in range(0, words, WORD_LANES):
        for first in range(0, signals, LANES):
            for signal in range(first, min(first + LANES, signals)):
                store(tile, (signal - first, 0), load(columns, (signal, at)))
            _transpose(tile)
            for point in range(BLOCK):
                rows[LANES * at + point, first >> 6] = tile[point & 63, point >> 6]


@entry
def pack_bit_of_codes(
    values: NDArray[Any],
    formats: NDArray[np.float64],
    signals: Indices,
    features: Indices,
    places: Indices,
    rows: Words,
) -> None:
    """Writes each of `signals` into the rows. It is the bit at its place in the code of its feature.

    `values` has a row for each feature, and `formats` its offset, scale, lowest code and highest code.
    """
    for n in range(len(signals)):
        feature, place, word, shift = features[n], places[n], signals[n] >> 6, signals[n] & 63
        offset, scale, low, high = (
            formats[feature, 0],
            formats[feature, 1],
            formats[feature, 2],
            formats[feature, 3],
        )
        for point in range(values.shape[1]):
            code = np.int64(min(max(np.floor((values[feature, point] - offset) * scale + 0.5), low), high))
            rows[point, word] = rows[point, word] & ~(1 << shift) | (code >> place & 1) << shift


@inner
def table_of(sums: Singles, arity: int) -> int:
    """Returns the table with a 1 at each address whose sum is negative."""
    return (load(sums, 0) < 0) & used_entries(arity)


@inlined
def used_entries(arity: int) -> int:
    return (1 << (1 << arity)) - 1 if arity < MAX_INPUTS else -1
