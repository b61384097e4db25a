"""Ranks the candidates for one node's inputs, all at once.

The best table for any inputs has a 1 wherever the stakes at an address add up to less than 0, so the search
is over inputs alone. A *sample* of points is drawn in proportion to their stakes, which makes each stake +1
or -1. Counting each candidate's 1s at each address then scores every way to add it, or to replace an input.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiling import inlined, inner
from .losses import Stakes
from .packed import ENTRIES, Bytes, Indices, Singles, Words
from .vectors import BLOCK, LANES, as_floats, full, load, lowest_bit, maximum, minimum, store, where

GROUPS = 2 * ENTRIES + 1
"""Of points: one for each address and sign, and one for the points that have no stake."""
ADDED_AT_ONCE = 8  # rows, by a tree of carry-save adders
COUNT_BITS = 15


class Sample(NamedTuple):
    points: Indices
    signs: NDArray[np.int8]
    groups: Bytes
    """The group of each point."""
    grouped: Indices
    """The points by group. Each group is padded with the last of `rows`, which is all zeros."""
    sizes: Indices
    ends: Indices
    """Of each group within `grouped`."""
    rows: Words
    planes: Words
    """A block's counts, with a row for each of their bits."""
    ones: NDArray[np.int16]
    """For each group, how often each candidate is 1."""
    net: NDArray[np.int16]
    """For each address, the stakes where each of 64 candidates is 1."""
    prices: Singles
    """Of each candidate, in stakes."""
    scores: Singles


@inner
def draw_sample(stakes: Stakes, count: int, draws: int, unit: float, sample: Sample) -> int:
    """Draws a point for each `unit` of the listed stakes, but no more than `draws`, and returns how many."""
    points, reached, scale = sample.points, np.float32(0.5), np.float32(1 / unit)
    points[: draws + 1] = 0
    # Each place keeps the point whose stake passes its end. A large one passes several, which are filled in.
    for point in stakes.points[:count]:
        points[np.uint32(min(int(reached), draws))] = point
        reached += abs(stakes.values[np.uint32(point)]) * scale
    drawn, last = min(int(reached), draws), 0
    for index in range(drawn):
        last = points[index] = max(points[index], last)
        sample.signs[index] = 1 - 2 * (stakes.values[np.uint32(last)] < 0)
    return drawn


@inlined
def _add_three(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    return a ^ b ^ c, a & b | (a | b) & c


@inlined
def _add_four_rows(sample: Sample, index: int, word: int, ones: Any, twos: Any) -> tuple[Any, Any, Any]:
    rows, points = sample.rows, sample.grouped[np.uint32(index) :]
    ones, first = _add_three(ones, load(rows, (points[0], word)), load(rows, (points[1], word)))
    ones, second = _add_three(ones, load(rows, (points[2], word)), load(rows, (points[3], word)))
    twos, fours = _add_three(twos, first, second)
    return ones, twos, fours


@inner
def _count_group(sample: Sample, group: int, first: int, end: int) -> None:
    """Counts the 1s of the signals from `first` to `end` within a group, 512 signals at a time."""
    size, planes, bits = sample.sizes[group], sample.planes, 0
    while size >> bits:
        bits += 1
    stop = sample.ends[group] + (-size & ADDED_AT_ONCE - 1)
    for block in range(first & -BLOCK, end, BLOCK):
        ones = twos = fours = full(np.int64(0))
        for bit in range(3, bits):
            store(planes, (bit, 0), 0)
        for index in range(sample.ends[group] - size, stop, ADDED_AT_ONCE):
            ones, twos, low = _add_four_rows(sample, index, block >> 6, ones, twos)
            ones, twos, high = _add_four_rows(sample, index + 4, block >> 6, ones, twos)
            fours, carry = _add_three(fours, low, high)
            for bit in range(3, bits):
                plane = load(planes, (bit, 0))
                store(planes, (bit, 0), plane ^ carry)
                carry &= plane
        store(planes, (0, 0), ones)
        store(planes, (1, 0), twos)
        store(planes, (2, 0), fours)
        for signal in range(max(block, first & -LANES), min(block + BLOCK, end), LANES):
            counts, word = full(np.int16(0)), np.uint32(signal - block >> 6)
            for bit in range(bits):
                counts = where(planes[bit, word], counts + (1 << bit), counts)
            store(sample.ones, (group, signal), counts)


@inner
def count_ones(sample: Sample, drawn: int, addresses: Bytes, arity: int, first: int, end: int) -> None:
    """Groups the sample by address and sign, and counts the 1s of the signals from `first` to `end`."""
    sizes, ends, groups = sample.sizes, sample.ends, sample.groups
    sizes[:] = 0
    for index in range(drawn):
        sign = sample.signs[index]
        own = np.uint8(2 * addresses[np.uint32(sample.points[index])] + (sign < 0) if sign else GROUPS - 1)
        groups[index] = own
        sizes[own] += 1
    start = 0
    for group in range(2 << arity):
        ends[group], start = start, start + (sizes[group] + ADDED_AT_ONCE - 1 & -ADDED_AT_ONCE)
        sample.grouped[ends[group] + sizes[group] : start] = len(sample.rows) - 1
    ends[GROUPS - 1] = start
    for index in range(drawn):
        sample.grouped[np.uint32(ends[groups[index]])] = sample.points[index]
        ends[groups[index]] += 1
    for group in range(2 << arity):
        _count_group(sample, group, first, end)


@inlined
def net_stake(sample: Sample, address: int) -> int:
    return sample.sizes[2 * address] - sample.sizes[2 * address + 1]


@inlined
def _split_loss(ones: Any, total: int) -> Any:
    """Returns the least loss of an address's stakes if each candidate splits it in two."""
    return minimum(ones, 0) + minimum(full(np.int16(total)) - ones, 0)


@inner
def is_among(signal: int, inputs: Indices) -> bool:
    found = False
    for one in inputs:
        found |= one == signal
    return found


@inner
def _best_lane(
    scores: Singles, better: int, signal: int, inputs: Indices, first: int, end: int, least: float
) -> tuple[float, int]:
    """Returns the least of the scores under the mask `better`, and its signal, if that is a new candidate."""
    best = -1
    while better:
        lane, better = lowest_bit(better), better & better - 1
        if scores[lane] < least and first <= signal + lane < end and not is_among(signal + lane, inputs):
            least, best = scores[lane], signal + lane
    return least, best


@inner
def best_move(
    sample: Sample, inputs: Indices, fan_in: int, refunds: Singles, input_price: float, first: int, end: int
) -> tuple[int, int]:
    """Returns the place and signal of the input to add, replace or remove that most lowers loss and price.

    A signal of -1 removes the input, and a place of -1 means that no move gains. The sample must be
    counted for these inputs. `refunds` are the prices that they would give back.
    """
    arity, least, best_place, best = len(inputs), 0.0, -1, -1
    for address in range(1 << arity):
        least += min(net_stake(sample, address), 0)
    for place in range(arity):
        score = -refunds[place] - input_price
        for address in range(1 << arity):
            if not address >> place & 1:
                score += min(net_stake(sample, address) + net_stake(sample, address | 1 << place), 0)
        if score < least:
            least, best_place = score, place
    for signal in range(first & -LANES, end, LANES):
        for address in range(1 << arity):
            positive = load(sample.ones, (2 * address, signal))
            store(sample.net, (address, 0), positive - load(sample.ones, (2 * address + 1, signal)))
        for place in range(min(arity + 1, fan_in)):
            loss, bit = full(np.int16(0)), 1 << place
            for half in range(1 << arity - (place < arity)):
                low = half + (half & -bit)
                ones, total = load(sample.net, (low, 0)), net_stake(sample, low)
                if place < arity:
                    ones, total = (
                        ones + load(sample.net, (low | bit, 0)),
                        total + net_stake(sample, low | bit),
                    )
                loss += _split_loss(ones, total)
            extra = -refunds[place] if place < arity else input_price
            scores = as_floats(loss) + load(sample.prices, signal) + extra
            better = scores < least
            if better:
                store(sample.scores, 0, scores)
                least, found = _best_lane(sample.scores, better, signal, inputs, first, end, least)
                if found >= 0:
                    best_place, best = place, found
    return best_place, best


@inlined
def _impurity(positive: Any, negative: Any) -> Any:
    return positive * negative * 2 / maximum(positive + negative, 1)


@inner
def purest_split(sample: Sample, inputs: Indices, arity: int, first: int, end: int) -> int:
    """Returns the next input that a decision tree would choose, by Gini impurity and price, or -1.

    Unlike the loss, that also rewards an input which needs another before it changes an entry. The sample
    must be counted for the first `arity` of the inputs.
    """
    least, best = np.inf, -1
    for signal in range(first & -LANES, end, LANES):
        scores = load(sample.prices, signal)
        for group in range(0, 2 << arity, 2):
            positive, negative = (
                as_floats(load(sample.ones, (group, signal))),
                as_floats(load(sample.ones, (group + 1, signal))),
            )
            scores += _impurity(positive, negative)
            scores += _impurity(
                full(np.float32(sample.sizes[group])) - positive,
                full(np.float32(sample.sizes[group + 1])) - negative,
            )
        store(sample.scores, 0, scores)
        least, found = _best_lane(sample.scores, scores < least, signal, inputs, first, end, least)
        best = found if found >= 0 else best
    return best
