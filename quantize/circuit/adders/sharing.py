"""Finds pairs of terms that recur within and across a layer's sums, so that each is added once."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Term(NamedTuple):
    """`sign * (the value of node << shift)`."""

    shift: int
    node: int
    sign: int


class Pair(NamedTuple):
    """`low + sign * (high << gap)`, for two nodes."""

    low: int
    high: int
    gap: int
    sign: int

    @classmethod
    def of(cls, first: Term, second: Term) -> "Pair":
        """Returns the sum of two terms, without the shift and the sign of the lower."""
        low, high = (first, second) if first < second else (second, first)
        return cls(low.node, high.node, high.shift - low.shift, low.sign * high.sign)


_Key = tuple[int, int, int, int]  # a Pair as a plain tuple, which is several times quicker to make

# A shared pair with a gap is wider than either half, and widens the adders that it then feeds.
_CELLS_PER_GAP_BIT = 0.4


def share(sums: Sequence[Sequence[Term]], widths: Sequence[int]) -> tuple[list[Pair], list[list[Term]]]:
    """Returns the shared pairs, found greedily and numbered from `len(widths)`, and the sums over them."""
    widths = list(widths)
    rows: list[set[Term]] = [set() for _ in sums]
    # Where each pair occurs: the row, and the shift of the pair's lower term.
    places: defaultdict[_Key, set[tuple[int, int]]] = defaultdict(set)
    touched: set[_Key] = set()

    def pairs_with(row: int, term: Term) -> Iterator[tuple[_Key, tuple[int, int]]]:
        shift, node, sign = term
        for other in rows[row]:
            other_shift, other_node, other_sign = other
            if term < other:
                yield (node, other_node, other_shift - shift, sign * other_sign), (row, shift)
            else:
                yield (other_node, node, shift - other_shift, sign * other_sign), (row, other_shift)

    def insert(row: int, term: Term) -> None:
        for key, place in pairs_with(row, term):
            if found := places[key]:
                touched.add(key)
            found.add(place)
        rows[row].add(term)

    def remove(row: int, term: Term) -> None:
        rows[row].remove(term)
        for key, place in pairs_with(row, term):
            places[key].discard(place)

    def saving(key: _Key) -> float:
        low, high, gap, sign = key
        uses = len(places[key])
        narrower = min(widths[low], widths[high])
        return (uses - 1) * (narrower + 1) - uses * gap * _CELLS_PER_GAP_BIT - (sign < 0)

    for row, terms in enumerate(sums):
        for term in terms:
            insert(row, term)

    pairs: list[Pair] = []
    queue: list[tuple[float, _Key]] = []
    while True:
        for key in touched:
            if len(places[key]) > 1:
                heapq.heappush(queue, (-saving(key), key))
        touched.clear()
        if not queue:
            break
        promised, key = heapq.heappop(queue)
        if saving(key) < -promised:  # some of its terms have gone into other pairs since
            touched.add(key)
        elif saving(key) > 0:
            pair = Pair(*key)
            for row, shift in sorted(places[key]):
                for sign in (1, -1):
                    low = Term(shift, pair.low, sign)
                    high = Term(shift + pair.gap, pair.high, sign * pair.sign)
                    if low in rows[row] and high in rows[row]:
                        remove(row, low)
                        remove(row, high)
                        insert(row, low._replace(node=len(widths)))
            widths.append(max(widths[pair.low], widths[pair.high] + pair.gap) + 1)
            pairs.append(pair)
    return pairs, [sorted(row) for row in rows]
