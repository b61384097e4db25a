"""Chooses the inputs of one node.

Each point has a *stake*: its loss with the node at 1, less its loss with the node at 0. The best table for
any inputs then has a 1 wherever the stakes at an address add up to less than 0, so the search is over inputs
alone.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats, Ints
from .losses import Picker, Singles
from .packed import Bytes, Words, number

_DRAWS = 2000
"""A sample of this many points ranks the candidates; all points then judge the winner."""
_MAX_WEIGHT = 127  # so that a byte holds the sum of a run of points that ends on passing 128
_LANES = 8  # bytes in a word
_LOWEST_BITS = np.uint64(0x0101010101010101)
_INPUT_PRICE = 0.02  # of a cell's: an input that does next to nothing is better kept free for a later move


class Candidates(NamedTuple):
    """The signals that a node may read."""

    signals: Ints
    packed: Bytes
    """Their values, with a column for each signal and eight points in each byte."""

    @classmethod
    def of(cls, signals: Ints, values: Sequence[Words]) -> "Candidates":
        signals = np.concatenate([np.full(_LANES, signals[0]), signals])  # for `between` to pad with
        stacked = np.array([values[n] for n in signals]).view(np.uint8)
        # In pieces that stay in the processor's cache, which is several times quicker.
        pieces = np.array_split(stacked, -(-stacked.shape[1] // 256), axis=1)
        return cls(signals, np.concatenate([piece.copy().T.copy() for piece in pieces]))

    def between(self, first: int, end: int) -> "Candidates":
        """Returns those numbered from `first` up to `end`, and as many before them as fill whole words."""
        start, stop = _LANES + np.searchsorted(self.signals[_LANES:], (first, end))
        span = slice(start - (start - stop) % _LANES, stop)
        return Candidates(self.signals[span], self.packed[:, span])


def address_of(inputs: Sequence[Bytes], points: int) -> Bytes:
    return number(inputs) if inputs else np.zeros(points, dtype=np.uint8)


@cache
def _addresses_without(inputs: int) -> Ints:
    """Returns, for each input of a table, the addresses at which it is 0."""
    return np.array([[a for a in range(1 << inputs) if not a >> n & 1] for n in range(inputs)])


def _least(ones: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Returns the best table's loss, given each address's stakes and the part where a signal is 1."""
    return (np.minimum(ones, 0) + np.minimum(totals - ones, 0)).sum(axis=-2)


class Sample:
    """Points drawn in proportion to their stakes, which makes the stakes small whole numbers.

    Each candidate's weighted value is then a byte, and one addition of words serves eight candidates.
    """

    def __init__(
        self,
        points: Ints,
        stakes: Singles,
        candidates: Candidates,
        values: Sequence[Words],
        draws: Singles,
        fan_in: int,
    ) -> None:
        """`draws` are uniform from 0 to 1, and at least as many as the points."""
        sizes, self.fan_in = np.abs(stakes), fan_in
        self.unit = max(float(sizes.sum()) / _DRAWS, float(sizes.max()) / _MAX_WEIGHT)
        dithered = sizes / np.float32(self.unit) + draws[: len(sizes)]
        weights = np.minimum(dithered, _MAX_WEIGHT).astype(np.uint8)
        drawn = np.flatnonzero(weights)
        self.signals, self.signs = candidates.signals, np.sign(stakes[drawn]).astype(np.int8)
        self._weights, self._pick, self._values = weights[drawn], Picker(points[drawn]), values
        self._columns: dict[int, Bytes] = {}
        self._weighted = candidates.packed[self._pick.bytes].view(np.uint64)
        self._weighted >>= self._pick.shifts.astype(np.uint64)[:, None]
        self._weighted &= _LOWEST_BITS
        self._weighted *= self._weights.astype(np.uint64)[:, None]

    def address(self, inputs: Sequence[int]) -> Bytes:
        self._columns |= {n: self._pick(self._values[n]) for n in inputs if n not in self._columns}
        return address_of([self._columns[n] for n in inputs], len(self.signs))

    def totals(self, inputs: Sequence[int], signs: np.ndarray) -> Floats:
        """Returns the stakes at each address, if the points' stakes had these signs."""
        stakes = signs * self._weights.view(np.int8)
        return np.bincount(self.address(inputs), stakes, minlength=1 << len(inputs)) * np.float64(self.unit)

    def _sums(self, inputs: Sequence[int], signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the stakes' sizes where each candidate is 1, and in all: by sign, then by address."""
        keys = self.address(inputs) + (signs < 0) * np.uint8(1 << len(inputs)) | (signs == 0) * np.uint8(255)
        order = np.argsort(keys, kind="stable")[: np.count_nonzero(signs)]
        keys, weights = keys.take(order), self._weights.take(order)
        runs = (np.cumsum(weights, dtype=np.int32) >> 7) + keys
        starts = np.append(0, np.flatnonzero(runs[1:] != runs[:-1]) + 1)
        sums = np.add.reduceat(self._weighted.take(order, axis=0), starts).view(np.uint8)
        owners = (keys[starts] == np.arange(2 << len(inputs))[:, None]).astype(np.float32)
        totals = owners @ np.add.reduceat(weights, starts, dtype=np.float32)
        return (owners @ sums.astype(np.float32)).reshape(2, 1 << len(inputs), -1), totals.reshape(2, -1, 1)

    def best_wire(self, prices: Singles) -> int:
        (ones, totals), unit = self._sums((), self.signs), np.float32(self.unit)
        return int(self.signals[(_least(ones[0] - ones[1], totals[0] - totals[1]) + prices / unit).argmin()])

    def extend(self, inputs: Sequence[int], signs: np.ndarray, prices: Singles, count: int) -> list[int]:
        """Returns the inputs extended to `count`, as a decision tree would choose: by Gini impurity.

        Unlike the loss, that also rewards an input which needs another before it changes an entry.
        """
        inputs = list(inputs)
        while len(inputs) < count:
            ones, totals = self._sums(inputs, signs)
            losses = self._prices_beside(inputs, prices)
            for positive, negative in (ones, totals - ones):
                losses += (2 * positive * negative / np.maximum(positive + negative, 1)).sum(axis=0)
            if np.isinf(losses.min()):
                break
            inputs.append(int(self.signals[losses.argmin()]))
        return inputs

    def _prices_beside(self, inputs: Sequence[int], prices: Singles) -> Singles:
        scaled = prices / np.float32(self.unit)
        for n in inputs:
            scaled[self.signals == n] = np.inf
        return scaled

    def step(
        self,
        inputs: Sequence[int],
        signs: np.ndarray,
        prices: Singles,
        refunds: np.ndarray,
        cell_price: float,
    ) -> tuple[int, ...]:
        """Returns the inputs with one added, replaced or dropped: whichever most lowers loss and price.

        `prices` are those of the candidates, and `refunds` those of the inputs. More steps gain less than
        the sweeps that their time would buy.
        """
        inputs, slight = tuple(inputs), _INPUT_PRICE * cell_price / self.unit
        ones, totals = (positive - negative for positive, negative in self._sums(inputs, signs))
        open_prices = self._prices_beside(inputs, prices)
        moves = [(float(np.minimum(totals, 0).sum()), inputs)]
        if len(inputs) < self.fan_in:
            losses = _least(ones, totals) + open_prices
            best = int(losses.argmin())
            moves.append((losses[best] + slight, (*inputs, int(self.signals[best]))))
        if inputs:
            low = _addresses_without(len(inputs))
            high = low + (1 << np.arange(len(inputs)))[:, None]
            ones, totals, saved = ones[low] + ones[high], totals[low] + totals[high], refunds / self.unit
            rests = [inputs[:n] + inputs[n + 1 :] for n in range(len(inputs))]
            losses = np.minimum(totals, 0).sum(axis=(1, 2)) - saved - slight
            moves.append((losses.min(), rests[losses.argmin()]))
            losses = _least(ones, totals) + open_prices - saved[:, None]
            gone, best = divmod(int(losses.argmin()), len(prices))
            moves.append((losses[gone, best], (*rests[gone], int(self.signals[best]))))
        return min(moves, key=lambda move: move[0])[1]
