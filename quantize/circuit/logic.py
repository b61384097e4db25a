"""Builds truth tables, and comparisons with constants, from the target's lookup tables."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Ints
from .cells import ZERO, Bits, Builder
from .digits import trailing_zeros

_SHARING_ROUNDS = 6  # later rounds have not been seen to find fewer tables


def table(builder: Builder, inputs: Sequence[int], entries: ArrayLike) -> int:
    """Returns the bit `entries[address]`, where address bit `n` is `inputs[n]`.

    Constants, inversions, unused inputs and repeats fold away, so a table may cost no cell at all.
    """
    nets = sorted({bit >> 1 for bit in inputs} | {0})
    pattern = tuple(2 * nets.index(bit >> 1) + (bit & 1) for bit in inputs)
    support, column, flip = fold(pattern, np.asarray(entries, dtype=np.uint8).tobytes())
    bits = tuple(2 * nets[n] for n in support)
    if len(bits) <= 1:
        return max(bits, default=ZERO) ^ flip
    if len(bits) > builder.lut_inputs:
        return _decompose(builder, bits, np.array(column)) ^ flip
    return builder.lut(bits, column) ^ flip


@lru_cache(maxsize=1 << 14)  # a search prices the same tables again and again
def fold(inputs: Bits, entries: bytes) -> tuple[Bits, Bits, int]:
    """Returns which of the nets 0 to n matter, the table over those, and 1 if it is complemented."""
    rows = np.arange(1 << max(inputs, default=0) // 2)
    levels = [0 * rows, *(rows >> n & 1 for n in range(len(inputs)))]
    address = sum(((levels[bit >> 1] ^ bit & 1) << place for place, bit in enumerate(inputs)), levels[0])
    column = np.frombuffer(entries, dtype=np.uint8)[address]
    support, flip = _support(column), int(column[0])  # a table and its complement are one cell
    column = column[rows & ~sum(1 << n for n in support) == 0] ^ flip
    return tuple(n + 1 for n in support), tuple(column.tolist()), flip


def _support(column: np.ndarray) -> list[int]:
    """Returns the address bits that a table depends on."""
    rows = np.arange(len(column))
    return [n for n in range(len(column).bit_length() - 1) if (column != column[rows ^ 1 << n]).any()]


def _decompose(builder: Builder, bits: Sequence[int], column: Ints) -> int:
    """Returns a wide table's net. Some inputs are reduced to one bit, or else one selects a half."""

    def chart(bound: Sequence[int]) -> Ints:
        """Returns the table with a row for each address of `bound`, and a column for each of the others."""
        axes = [len(bits) - 1 - n for n in reversed(bound)]
        cube = np.moveaxis(column.reshape((2,) * len(bits)), axes, range(len(bound)))
        return cube.reshape(1 << len(bound), -1)

    def others(bound: Sequence[int]) -> list[int]:
        return [bit for n, bit in enumerate(bits) if n not in bound]

    for size in range(builder.lut_inputs, 1, -1):
        for bound in combinations(range(len(bits)), size):
            rows = chart(bound)
            unlike = (rows != rows[0]).any(axis=1)
            if (rows[unlike] == rows[unlike][0]).all():
                summary = table(builder, [bits[n] for n in bound], unlike)
                return table(builder, [*others(bound), summary], np.concatenate([rows[0], rows[unlike][0]]))
    pivot = min(range(len(bits)), key=lambda n: sum(len(_support(half)) for half in chart([n])))
    halves = [table(builder, others([pivot]), half) for half in chart([pivot])]
    return table(builder, [*halves, bits[pivot]], (0, 1, 0, 1, 0, 0, 1, 1))


class _Piece(NamedTuple):
    """`bits[start:stop] >= limit`. The limit is odd, or the piece has no bits and is `0 >= limit`."""

    start: int
    stop: int
    limit: int

    @classmethod
    def of(cls, start: int, stop: int, limit: int) -> "_Piece":
        if not 0 < limit < 1 << stop - start:
            return cls(0, 0, int(limit > 0))
        zeros = trailing_zeros(limit)  # the bits beneath these cannot matter
        return cls(start + zeros, stop, limit >> zeros)

    @property
    def width(self) -> int:
        return self.stop - self.start


class _Split(NamedTuple):
    """A wide piece as one table, over three narrower pieces and the `raw` bits that lie between them."""

    low: _Piece
    top_reached: _Piece
    top_passed: _Piece
    raw: int


def comparators(builder: Builder, bits: Sequence[int], limits: Sequence[int]) -> list[int]:
    """Returns a bit for each limit: whether the unsigned number in `bits` is at least that.

    A table compares several bits where a carry chain's cell compares one, and limits share their pieces.
    """
    wanted = [_Piece.of(0, len(bits), limit) for limit in limits]
    splits = _share_pieces(frozenset(wanted), builder.lut_inputs)

    @cache
    def build(piece: _Piece) -> int:
        if piece not in splits:
            return table(builder, bits[piece.start : piece.stop], np.arange(1 << piece.width) >= piece.limit)
        low, reached, passed, raw = splits[piece]
        rows, size = np.arange(8 << raw), 2 << raw
        rest_limit = (piece.limit >> low.width) % (1 << raw) * 2 + 1
        entries = (rows >= 2 * size) | (rows >= size) & (rows % size >= rest_limit)
        inputs = [build(low), *bits[low.stop : low.stop + raw], build(reached), build(passed)]
        return table(builder, inputs, entries)

    return [build(piece) for piece in wanted]


@lru_cache(maxsize=1 << 14)
def _splits(piece: _Piece, lut_inputs: int) -> tuple[_Split, ...]:
    """Returns every way to make a piece that is too wide for one table."""
    if piece.width <= lut_inputs:
        return ()
    found = []
    # The top is at most what two tables compare, since a wider top of a limit is too seldom shared.
    for top in (0, *range(2, min(2 * lut_inputs, piece.width))):
        rest = piece.width - top
        tops = [_Piece.of(piece.start + rest, piece.stop, (piece.limit >> rest) + step) for step in (0, 1)]
        spare = lut_inputs - 1 - sum(part.width > 0 for part in tops)
        for raw in reversed(range(top == 0, min(spare, rest - 1) + 1)):
            low = _Piece.of(piece.start, piece.start + rest - raw, piece.limit % (1 << rest - raw))
            found.append(_Split(low, tops[0], tops[1], raw))
    return tuple(found)


@lru_cache(maxsize=256)
def _share_pieces(wanted: frozenset[_Piece], lut_inputs: int) -> dict[_Piece, _Split]:
    """Returns each piece's split, chosen by area flow: its tables are charged equally to all its users."""

    def reach(roots: Iterable[_Piece], chosen: dict[_Piece, _Split] | None = None) -> set[_Piece]:
        """Returns the tables beneath `roots`: through the `chosen` splits, or through any."""
        seen, pending = set(), list(roots)
        while pending:
            if (piece := pending.pop()).width > 1 and piece not in seen:
                seen.add(piece)
                options = [chosen[piece]] if chosen and piece in chosen else _splits(piece, lut_inputs)
                pending += [part for split in options for part in split[:3]]
        return seen

    # At first a piece is taken to serve every limit that could use it, and then more and more those that did.
    users: dict[_Piece, float] = dict(Counter(piece for root in wanted for piece in reach([root])))
    rounds = []
    for _ in range(_SHARING_ROUNDS):
        share: dict[_Piece, float] = {}
        chosen = {}
        for piece in sorted(users, key=lambda piece: piece.width):
            splits = _splits(piece, lut_inputs)
            beneath = {split: sum(share.get(part, 0) for part in split[:3]) for split in splits}
            if beneath:
                chosen[piece] = min(beneath, key=beneath.__getitem__)
            share[piece] = 0 if piece in wanted else (1 + min(beneath.values(), default=0)) / users[piece]
        built = reach(wanted, chosen)
        rounds.append((len(built), chosen))
        used = Counter(part for piece in built & chosen.keys() for part in chosen[piece][:3])
        users = {piece: (count + 2 * max(used[piece], 1)) / 3 for piece, count in users.items()}
    return min(rounds, key=lambda found: found[0])[1]
