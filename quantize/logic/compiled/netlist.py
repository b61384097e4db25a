"""A graph of truth tables in flat arrays. Its *signals* are numbered: the input bits, and then the nodes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiling import entry, inner
from .packed import ENTRIES, MAX_INPUTS, Indices, Singles, Words, look_up


class Graph(NamedTuple):
    """Each array but `outputs` has a row for each signal. The rows of the input bits are zeros."""

    bits: int
    inputs: Indices
    arities: Indices
    tables: Words
    sums: Singles
    """For each entry, the running sum of its stakes. The entry is 1 where that is negative."""
    levels: Indices
    """A node reads only lower levels. An input bit's level is 0, or -1 if nothing reads it."""
    outputs: Indices


@entry
def simulate(graph: Graph, columns: Words, words: int) -> None:
    """Writes the column of every node, given those of the input bits. Nodes must follow their inputs."""
    for node in range(graph.bits, len(graph.tables)):
        look_up(graph.tables[node], graph.arities[node], graph.inputs[node], columns, node, words)


@inner
def _remove_input(graph: Graph, node: int, place: int, twin: int, inverted: int) -> None:
    """Removes an input that equals the input `twin`, or 0 if that is -1; or else its complement."""
    table, below = 0, (1 << place) - 1
    graph.arities[node] -= 1
    for address in range(1 << graph.arities[node]):
        old = address & below | (address & ~below) << 1
        old |= ((old >> twin & 1 if twin >= 0 else 0) ^ inverted) << place
        table |= (graph.tables[node] >> old & 1) << address
        graph.sums[node, address] = graph.sums[node, old]
    graph.tables[node] = table
    for later in range(place, graph.arities[node]):
        graph.inputs[node, later] = graph.inputs[node, later + 1]
    graph.inputs[node, graph.arities[node]] = 0


@inner
def _invert_input(graph: Graph, node: int, place: int) -> None:
    table, sums = 0, graph.sums[node]
    for address in range(1 << graph.arities[node]):
        other = address ^ 1 << place
        table |= (graph.tables[node] >> other & 1) << address
        if address < other:
            sums[address], sums[other] = sums[other], sums[address]
    graph.tables[node] = table


@inner
def _matters(table: int, arity: int, place: int) -> bool:
    for address in range(1 << arity):  # noqa: SIM110 (Numba has no generator expressions)
        if (table >> address ^ table >> (address | 1 << place)) & 1:
            return True
    return False


@inner
def _simplify_node(graph: Graph, node: int) -> None:
    """Reads past wires, inverters and constants, and removes the inputs that repeat or do not matter."""
    inputs, sums = graph.inputs[node], graph.sums[node]
    for place in range(graph.arities[node] - 1, -1, -1):
        feed = inputs[place]
        if feed >= graph.bits and not graph.arities[feed]:
            _remove_input(graph, node, place, -1, graph.tables[feed])
        elif feed >= graph.bits and graph.arities[feed] == 1:
            inputs[place] = graph.inputs[feed, 0]
            if graph.tables[feed] & 1:
                _invert_input(graph, node, place)
    for place in range(graph.arities[node] - 1, 0, -1):
        for twin in range(place):
            if inputs[twin] == inputs[place]:
                _remove_input(graph, node, place, twin, 0)
                break
    for place in range(graph.arities[node] - 1, -1, -1):
        if not _matters(graph.tables[node], graph.arities[node], place):
            for address in range(1 << graph.arities[node]):
                if not address >> place & 1:
                    sums[address] += sums[address | 1 << place]
            _remove_input(graph, node, place, -1, 0)


@entry
def simplify(graph: Graph, order: Indices) -> None:
    """Simplifies the nodes, which `order` lists after their inputs, and writes each signal's earliest level.

    A node's is the most nodes on a path to it. An input bit's is 0, and any signal's is -1 if no output
    depends on it.
    """
    earliest = graph.levels
    earliest[:] = -1
    for node in order:
        _simplify_node(graph, node)
    for output in graph.outputs:
        earliest[output] = 0
    for index in range(len(order) - 1, -1, -1):
        if earliest[order[index]] == 0:
            for place in range(graph.arities[order[index]]):
                earliest[graph.inputs[order[index], place]] = 0
    for node in order:
        if earliest[node] == 0:
            earliest[node] = 1
            for place in range(graph.arities[node]):
                earliest[node] = max(earliest[node], earliest[graph.inputs[node, place]] + 1)


@entry
def draw_levels(graph: Graph, order: Indices, draws: NDArray[np.float64], latest: Indices) -> None:
    """Raises each live node from its earliest level by a share of its slack, up to its `latest` level."""
    levels = graph.levels
    for index in range(len(order) - 1, -1, -1):
        node = order[index]
        if levels[node] > 0:
            levels[node] = min(
                levels[node] + int(draws[index] * (latest[node] - levels[node] + 1)), latest[node]
            )
            for place in range(graph.arities[node]):
                feed = graph.inputs[node, place]
                latest[feed] = min(latest[feed], levels[node] - 1)


def blank(bits: int, signals: int, outputs: Indices) -> Graph:
    """Returns a graph whose nodes are all the constant 0."""
    inputs, arities = np.zeros((signals, MAX_INPUTS), dtype=np.int32), np.zeros(signals, dtype=np.int32)
    tables, sums = np.zeros(signals, dtype=np.int64), np.zeros((signals, ENTRIES), dtype=np.float32)
    return Graph(bits, inputs, arities, tables, sums, arities.copy(), outputs)
