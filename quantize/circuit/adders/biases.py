"""Finds the cheapest way to add a bias within the adder tree of one output.

An adder has inputs to spare: its carry, and the zeros below its higher operand. These take a bias's low bits.
Its high bits need no adder either, since from a word's top bit upwards the sum depends on that one bit. Only
what lies between takes a constant adder, on a narrow word.
"""

import math
from typing import NamedTuple

from ....spec.formats import Range
from ..digits import trailing_zeros
from .adder_graph import AdderGraph
from .sharing import Term

_BEAM, _FINALISTS = 12, 3  # remainders kept after each adder, and tried at every place; more gain nothing
_PIPELINED_FILL = 0.25  # cells for each bit: it would take a register anyway, but it lengthens the chain
_CARRIES = 6  # `cheap_near` tries every subset of the lowest so many
_FAR_CELLS = 8  # a bias at the end of its reach must save about so many cells to make up for its error


class Place(NamedTuple):
    """A word in one output's tree. Adding 1 to it adds `sign << shift` to the output."""

    node: int
    shift: int
    sign: int
    held_as: int
    """The sign that the word is held in there."""
    waits: bool
    """It is ready before the word that it is added to."""


_Fills = tuple[tuple[int, int], ...]


class BiasPlan(NamedTuple):
    cells: float
    """About what it adds to the tree."""
    fills: _Fills
    """Adders, each with what it adds besides: up to `1 << gap`, which is its carry."""
    place: Place | None
    constant: int
    """What must still be added to the output, at `place`."""


def operands_of(graph: AdderGraph, place: Place) -> tuple[Place, ...]:
    """Returns the two words that are added at `place`, or none if that word is shared with other outputs."""
    if place.node < graph.first_private:
        return ()
    pair, polarity = graph.pairs[place.node], graph.polarities[place.node]
    sign = place.sign * place.held_as * polarity
    lag = graph.depths[pair.high] - graph.depths[pair.low]
    return (
        Place(pair.low, place.shift, sign, polarity, lag > 0),
        Place(pair.high, place.shift + pair.gap, sign, polarity * pair.sign, lag < 0),
    )


class BiasPlanner:
    """Plans any bias for one of a graph's roots."""

    def __init__(self, graph: AdderGraph, root: Term, *, pipelined: bool) -> None:
        self.graph, self.root, self.pipelined = graph, root, pipelined
        self.top = Place(root.node, 0, 1, root.sign, waits=False)
        self._offset = self._complements(root.node, root.sign)
        self._places, self._parents = [self.top], [0]
        self._adders: list[tuple[int, int, int, int]] = []  # where its chain starts, its shift, sign and node
        for number, place in enumerate(self._places):
            if operands := operands_of(graph, place):
                self._places += operands
                self._parents += [number, number]
                self._adders.append((operands[1].shift, place.shift, operands[1].sign, place.node))
        self._adders.sort()
        self._cells: dict[int, float] = {}
        self._bits = [graph.ranges[place.node].bits for place in self._places]

    def plan(self, bias: int) -> BiasPlan:
        """Returns the cheapest plan found. Bits of `bias` below the root's shift are mere wires."""
        rests = self._fill((bias >> self.root.shift) - self._offset)
        plans = []
        for rest, (cells, fills) in rests[:_FINALISTS]:
            more, place = self._cheapest_place(rest) if rest else (0, None)
            plans.append(BiasPlan(cells + more, fills, place, rest))
            if not plans[-1].cells:
                break
        return min(plans, key=lambda plan: plan.cells)

    def cells(self, bias: int) -> float:
        """Returns about the cells that `bias` adds to the tree."""
        if bias not in self._cells:
            self._cells[bias] = self.plan(bias).cells
        return self._cells[bias]

    def cheap_near(self, wanted: float, reach: float, count: int) -> list[int]:
        """Returns up to `count` biases that are likely to be cheap, mostly within `reach` of `wanted`.

        Each is what some of the carries add, plus a round number, whose low zeros save a cell each.
        """
        free = {self._offset}
        for start, _, sign, _ in self._adders[:_CARRIES]:
            free |= {constant + (sign << start) for constant in free}
        wanted, reach = (math.ldexp(value, -self.root.shift) for value in (wanted, reach))
        merits: dict[int, float] = {}
        for zeros in range(min(self._bits) + 1):
            for constant in free:
                below = constant + (math.floor(wanted - constant) >> zeros << zeros)
                for value in (below, below + (1 << zeros)):
                    merits[value] = zeros - _FAR_CELLS * ((value - wanted) / (reach + 1)) ** 2
        best = sorted(merits, key=lambda value: -merits[value])[:count]
        return [value << self.root.shift for value in best]

    def _complements(self, node: int, held_as: int) -> int:
        """Returns what complements alone add to a node's word."""
        offset, polarity = 0, 1
        if pair := self.graph.pairs.get(node):
            polarity = self.graph.polarities[node]
            high = self._complements(pair.high, polarity * pair.sign)
            offset = self._complements(pair.low, polarity) + (high << pair.gap)
        return offset if held_as == polarity else -offset - 1

    def _fill(self, constant: int) -> list[tuple[int, tuple[float, _Fills]]]:
        """Returns what the adders' spare inputs can leave of `constant`, and how, the best first."""
        price = _PIPELINED_FILL if self.pipelined else 1
        free = min(place.shift + bits for place, bits in zip(self._places, self._bits, strict=True))

        def promise(entry: tuple[int, tuple[float, _Fills]]) -> tuple[float, int]:
            rest, (cells, _) = entry
            return cells - (min(trailing_zeros(rest), free) if rest else free + 2), abs(rest)

        rests: dict[int, tuple[float, _Fills]] = {constant: (0, ())}
        for start, shift, sign, node in self._adders:
            carry = 1 << start - shift
            for rest, (cells, fills) in list(rests.items()):
                options = [(carry, cells)]
                if shift <= (lowest := trailing_zeros(rest)) < start:  # the chain must then start lower
                    options.append((sign * (rest >> shift) % carry, cells + price * (start - lowest)))
                for fill, total in options:
                    left = rest - (sign * fill << shift)
                    if left not in rests or total < rests[left][0]:
                        rests[left] = (total, (*fills, (node, fill)))
            if rests.get(0, (1,))[0] == 0:
                break
            if len(rests) > _BEAM:
                rests = dict(sorted(rests.items(), key=promise)[:_BEAM])
        return sorted(rests.items(), key=promise)

    def _cheapest_place(self, rest: int) -> tuple[int, Place]:
        """Returns the cells that adding `rest` takes, and the word to add it to."""
        zeros, options = trailing_zeros(rest), []
        growths = [0] * len(self._places)  # of the adders from each word to the top, whose width is settled
        for number, (place, bits) in enumerate(zip(self._places, self._bits, strict=True)):
            if place.shift > zeros:
                continue
            low, high = self.graph.ranges[place.node]
            step = place.sign * place.held_as * (rest >> place.shift)
            width, above = Range(low + step, high + step).bits, growths[self._parents[number]]
            growths[number] = above + (width - bits if number else 0)
            lowest = zeros - place.shift
            if lowest >= bits - 1:
                cells = int(low < 0 or lowest < bits)  # an inverter on the top bit
            elif self.pipelined:
                cells = max(min(width, bits + 2) - bits, 0) if place.waits else min(width, bits + 2)
            else:
                cells = min(width, bits + 2) - lowest
            options.append((above + cells, place))
        return min(options, key=lambda option: option[0])
