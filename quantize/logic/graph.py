"""Builds, tidies and levels a graph of truth tables."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .compiled.netlist import Graph, blank, draw_levels, simplify
from .compiled.packed import Indices


class Builder:
    """Adds nodes to a copy of a graph."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._nodes: list[tuple[Sequence[int], Sequence[Any]]] = []

    @classmethod
    def over(cls, bits: int) -> "Builder":
        return cls(blank(bits, bits, np.zeros(0, dtype=np.int32)))

    def add(self, inputs: Sequence[int], entries: Sequence[Any]) -> int:
        self._nodes.append((inputs, entries))
        return len(self._graph.tables) + len(self._nodes) - 1

    def compute(self, function: Callable[..., Any], *numbers: Sequence[int]) -> int:
        """Returns a node that gives the lowest bit of a function of numbers, each given by its bits."""
        addresses, values = np.arange(1 << sum(map(len, numbers))), []
        for bits in numbers:
            values.append(addresses % (1 << len(bits)))
            addresses = addresses >> len(bits)
        return self.add([bit for bits in numbers for bit in bits], function(*values) & 1)

    def finish(self, outputs: Sequence[int]) -> Graph:
        """Returns the graph with these outputs, tidied."""
        old = len(self._graph.tables)
        graph = padded(self._graph, len(self._nodes))._replace(outputs=np.array(outputs, dtype=np.int32))
        for node, (inputs, entries) in enumerate(self._nodes, old):
            graph.inputs[node, : len(inputs)], graph.arities[node] = inputs, len(inputs)
            graph.tables[node] = np.bitwise_or.reduce(
                np.array(entries, dtype=np.int64) << np.arange(len(entries))
            )
        return tidy(graph, np.arange(graph.bits, len(graph.tables), dtype=np.int32))


def padded(graph: Graph, nodes: int) -> Graph:
    """Returns a copy of the graph, followed by so many nodes that nothing reads."""
    return _rows(graph, np.concatenate([np.arange(len(graph.tables)), np.zeros(nodes, dtype=np.intp)]))


def tidy(graph: Graph, order: Indices) -> Graph:
    """Returns an equal graph with no dead node, and no wire or constant but an output, in order of level.

    `order` lists the nodes after their inputs. The given graph is changed.
    """
    simplify(graph, order)
    return _by_level(graph, order)


def levelize(graph: Graph, order: Indices, depth: int, rng: np.random.Generator) -> Graph:
    """Returns the graph as `tidy` does, but with each node at a random level within its slack.

    A node that reads only lower levels can close no loop and lengthen no path past `depth`. Random levels
    let different nodes read each other from sweep to sweep.
    """
    simplify(graph, order)
    # Half stay as high as they can, which leaves them the most to read and room to grow nodes beneath.
    draw_levels(
        graph, order, rng.uniform(0, 2, len(order)), np.full(len(graph.tables), depth, dtype=np.int32)
    )
    return _by_level(graph, order)


def nodes_of(graph: Graph) -> Indices:
    return np.arange(graph.bits, len(graph.tables), dtype=np.int32)


def count_cells(graph: Graph, bit_cells: int) -> int:
    """Returns the size of a tidy graph, if each input bit that it reads takes `bit_cells`."""
    return int(np.count_nonzero(graph.arities > 1) + bit_cells * np.count_nonzero(graph.levels == 0))


def _by_level(graph: Graph, order: Indices) -> Graph:
    live = order[graph.levels[order] > 0]
    kept = np.concatenate([np.arange(graph.bits), live[np.argsort(graph.levels[live], kind="stable")]])
    names = np.zeros(len(graph.tables), dtype=np.int32)
    names[kept] = np.arange(len(kept))
    result = _rows(graph, kept)
    return result._replace(inputs=names[result.inputs], outputs=names[graph.outputs])


def _rows(graph: Graph, signals: np.ndarray) -> Graph:
    arrays: list[np.ndarray] = [graph.inputs, graph.arities, graph.tables, graph.sums, graph.levels]
    inputs, arities, tables, sums, levels = (array.take(signals, axis=0) for array in arrays)
    return Graph(graph.bits, inputs, arities, tables, sums, levels, graph.outputs)
