"""A graph of truth tables. Its *signals* are numbered: the input bits first, and then the nodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..circuit.logic import fold
from .packed import Words, look_up, table_of

_BUFFER = 0b10


class Gate(NamedTuple):
    inputs: tuple[int, ...] = ()
    table: int = 0


@dataclass
class Graph:
    bits: int
    gates: list[Gate]
    """One for each signal; those of the input bits mean nothing."""
    outputs: list[int] = field(default_factory=list)
    frozen: set[int] = field(default_factory=set)
    """Nodes that the search leaves alone: the counters of votes, while the voters learn."""

    @classmethod
    def over(cls, bits: int) -> "Graph":
        return cls(bits, [Gate()] * bits)

    def add(self, gate: Gate) -> int:
        self.gates.append(gate)
        return len(self.gates) - 1

    def compute(self, function: Callable[..., Any], *inputs: int) -> int:
        entries = [function(*(a >> n & 1 for n in range(len(inputs)))) for a in range(1 << len(inputs))]
        return self.add(Gate(inputs, table_of(entries)))

    def cost(self, signal: int) -> int:
        """Returns a signal's cells if it is read. An input bit has a register; a wire or inverter is free."""
        return int(signal < self.bits or len(self.gates[signal].inputs) > 1)

    def cells(self) -> int:
        """Returns the size of a tidy graph."""
        return sum(map(self.cost, {*self.outputs, *(n for gate in self.gates for n in gate.inputs)}))

    def simulate(self, bits: Sequence[Words]) -> list[Words]:
        """Returns every signal's values, in a tidy graph."""
        values = list(bits)
        for gate in self.gates[self.bits :]:
            values.append(look_up(gate.table, [values[n] for n in gate.inputs], len(bits[0])))
        return values


def tidy(graph: Graph) -> Graph:
    """Returns an equal graph with no dead node, constant or inverter, in topological order."""
    gates = list(graph.gates)
    for node in _live(graph, gates):
        if node not in graph.frozen:
            gates[node] = _absorb(gates[node], gates, graph.bits)
    return _renumber(graph, gates, _live(graph, gates))


def levelize(graph: Graph, depth: int | None, rng: np.random.Generator) -> tuple[Graph, list[int]]:
    """Returns a tidy graph in order of level, and each signal's level. Frozen nodes lie above `depth`.

    A node that reads only lower levels can close no loop and lengthen no path. Each gets a random level
    within its slack, so that from sweep to sweep different nodes can read each other.
    """
    nodes, earliest = range(graph.bits, len(graph.gates)), [0] * len(graph.gates)
    for node in nodes:
        earliest[node] = 1 + max((earliest[n] for n in graph.gates[node].inputs), default=0)
    top = depth or max(earliest)
    levels, latest = [0] * len(graph.gates), [top] * len(graph.gates)
    # Half stay as high as they can, which leaves them the most to read and room to grow nodes beneath.
    for node, draw in zip(reversed(nodes), rng.uniform(0, 2, len(nodes)).tolist(), strict=True):
        if node in graph.frozen:
            levels[node] = top + earliest[node]
            continue
        levels[node] = min(earliest[node] + int(draw * (latest[node] - earliest[node] + 1)), latest[node])
        for n in graph.gates[node].inputs:
            latest[n] = min(latest[n], levels[node] - 1)
    return _renumber(graph, graph.gates, sorted(nodes, key=levels.__getitem__)), sorted(levels)


def _live(graph: Graph, gates: Sequence[Gate]) -> list[int]:
    order: dict[int, None] = {}

    def visit(signal: int) -> None:
        if signal >= graph.bits and signal not in order:
            for n in gates[signal].inputs:
                visit(n)
            order[signal] = None

    for output in graph.outputs:
        visit(output)
    return list(order)


def _renumber(graph: Graph, gates: Sequence[Gate], order: Sequence[int]) -> Graph:
    result, names = Graph.over(graph.bits), {n: n for n in range(graph.bits)}
    for node in order:
        names[node] = result.add(Gate(tuple(names[n] for n in gates[node].inputs), gates[node].table))
    result.outputs = [names[n] for n in graph.outputs]
    result.frozen = {names[n] for n in graph.frozen if n in names}
    return result


def _absorb(gate: Gate, gates: Sequence[Gate], bits: int) -> Gate:
    """Returns the gate, reading past those of its inputs that are constants, wires or inverters."""
    feeds = [gates[n] if n >= bits and len(gates[n].inputs) < 2 else Gate((n,), _BUFFER) for n in gate.inputs]
    sources = list(dict.fromkeys(n for feed in feeds for n in feed.inputs))
    nets = {signal: net for net, signal in enumerate(sources, 1)}  # a circuit's net 0 is the constant
    inputs = tuple((2 * nets[feed.inputs[0]] if feed.inputs else 0) + (feed.table & 1) for feed in feeds)
    kept, entries, flip = fold(inputs, bytes(gate.table >> a & 1 for a in range(1 << len(inputs))))
    return Gate(tuple(sources[net - 1] for net in kept), table_of([entry ^ flip for entry in entries]))
