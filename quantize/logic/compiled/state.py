"""What a sweep works with, and the count of cells that it keeps as nodes change their inputs."""

from typing import NamedTuple

from .compiling import inner
from .netlist import Graph
from .packed import Bytes, Indices, Singles, Words


class Rules(NamedTuple):
    fan_in: int
    bit_cells: int
    """The cells that an input bit takes, if it is read."""
    price: float
    """The loss that one cell is worth."""
    memory: float
    """The share of its running sums that a table keeps."""
    inherited: float
    """The share of them that outlives a change of inputs, to settle the entries that few points reach."""
    margin: float
    """The standard errors by which new inputs must win."""
    rewires: bool
    """Whether to try new inputs."""
    restarts: float
    """The share of visits that also start afresh, to leave a local minimum."""
    growth: float
    """The share of visits that also try a new node."""
    draws: int
    """The size of the sample that ranks the candidates. All points then judge the winner."""
    room: int
    """The cells that may be added."""
    surplus: int
    """The cells that may be removed."""


class Wires(NamedTuple):
    """Who reads whom. Signals are numbered in order of level, but for the nodes that the sweep adds."""

    starts: Indices
    """The first signal of each level."""
    readers: Indices
    """How many live nodes and outputs read each signal."""
    revival: Singles
    """The cells that an unread signal would bring back, at a guess."""
    stack: Indices


class Scratch(NamedTuple):
    columns: Words
    """One for each signal, then one for each signal that an inversion changes, and two spare."""
    addresses: Bytes
    partial: Singles
    sums: Singles
    """A row for the best inputs so far, and one for those on trial."""
    inputs: Indices
    """Likewise, and a row for the nearest to the node's own."""
    refunds: Singles


BEST, TRIAL, NEARBY = range(3)


@inner
def connect(graph: Graph, wires: Wires, bit_cells: int, inputs: Indices, change: int) -> int:
    """Gives each of `inputs` one reader more or fewer, and returns the cells that come or go with that.

    A wire, an inverter or a constant takes no cell.
    """
    cells, top = 0, len(inputs)
    for place in range(top):
        wires.stack[place] = inputs[place]
    while top:
        top -= 1
        signal = wires.stack[top]
        wires.readers[signal] += change
        if wires.readers[signal] == max(change, 0):
            cells += bit_cells if signal < graph.bits else graph.arities[signal] > 1
            for place in range(graph.arities[signal]):
                wires.stack[top] = graph.inputs[signal, place]
                top += 1
    return cells


@inner
def cells_to_read(graph: Graph, wires: Wires, bit_cells: int, inputs: Indices) -> int:
    """Returns the cells that a new reader of `inputs` would bring back."""
    connect(graph, wires, bit_cells, inputs, 1)
    return connect(graph, wires, bit_cells, inputs, -1)
