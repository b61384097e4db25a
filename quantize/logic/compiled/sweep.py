"""One pass over a graph that gives each node in turn the inputs and table that best serve loss and size."""

import numpy as np

from .compiling import entry, inner
from .losses import Loss, Stakes, find_stakes, sum_stakes, take_change
from .moves import rewire
from .netlist import Graph
from .packed import MAX_INPUTS, Indices, Words, find_addresses, look_up, table_of, to_rows, used_entries
from .state import BEST, Rules, Scratch, Wires, connect
from .vectors import WORD_LANES, load, store
from .wiring import Sample


@inner
def _invert(
    graph: Graph, order: Indices, node: int, columns: Words, words: int, places: Indices, feeds: Indices
) -> None:
    """Works out the values of the node and of all that depends on it, if it were inverted.

    `places` then gives each signal's column. `order` lists the live nodes that may read it, after their
    inputs.
    """
    place = places[node] = len(graph.tables)
    for at in range(0, words, WORD_LANES):
        store(columns, (place, at), load(columns, (node, at)) ^ -1)
    for reader in order:
        differs = False
        for n in range(MAX_INPUTS):
            feed = np.uint32(graph.inputs[np.uint32(reader), n])
            feeds[n] = places[feed]
            differs |= feeds[n] != feed
        if differs:
            place = places[reader] = place + 1
            look_up(graph.tables[reader], graph.arities[reader], feeds, columns, place, words)


@inner
def _take_inverted(columns: Words, signal: int, place: int, changed: int, words: int) -> None:
    for at in range(0, words, WORD_LANES):
        old = load(columns, (signal, at))
        store(columns, (signal, at), old ^ (old ^ load(columns, (place, at))) & load(columns, (changed, at)))


@entry
def sweep(
    graph: Graph, wires: Wires, rules: Rules, loss: Loss, stakes: Stakes, sample: Sample, scratch: Scratch,
    words: int, visits: Indices, order: Indices, places: Indices, tile: Words, rng: np.random.Generator,
) -> int:  # fmt: skip
    """Visits nodes from the top down, so that what a node may read is current. Returns the nodes' number.

    The columns and the loss must be those of the graph. `order` lists the nodes by level, and has room for
    the spare ones that follow them in the graph. `places` must give each signal its own column.
    """
    columns, nodes, added = scratch.columns, wires.starts[-1] - graph.bits, 0
    changed, feeds = len(columns) - 1, wires.stack[:MAX_INPUTS]
    connect(graph, wires, rules.bit_cells, graph.outputs, 1)
    if rules.rewires:
        to_rows(columns, wires.starts[-2], words, sample.rows, tile)
    for node in visits:
        if not wires.readers[node]:
            continue
        above = wires.starts[graph.levels[node] + 1] - graph.bits
        _invert(graph, order[above:nodes], node, columns, words, places, feeds)
        count, size = find_stakes(loss, graph.outputs, columns, places, words, node, stakes, rng.random())
        find_addresses(graph.inputs[node], graph.arities[node], columns, words, scratch.addresses)
        least = sum_stakes(stakes, count, scratch.addresses, scratch.partial, scratch.sums[BEST])

        is_rewired, spare = False, graph.bits + nodes if nodes < len(order) else 0
        if rules.rewires:
            is_rewired, cells = rewire(
                graph,
                wires,
                rules,
                stakes,
                sample,
                scratch,
                words,
                node,
                spare,
                added,
                count,
                size,
                least,
                rng,
            )
            added += cells
        if spare and wires.readers[spare]:  # it follows the level below, and so the nodes that it may read
            graph.levels[spare] = graph.levels[node] - 1
            for index in range(nodes, wires.starts[graph.levels[node]] - graph.bits, -1):
                order[index] = order[index - 1]
            order[wires.starts[graph.levels[node]] - graph.bits] = spare
            nodes += 1

        arity, sums, old = graph.arities[node], load(graph.sums, (node, 0)), graph.tables[node]
        if not is_rewired:  # an entry that no point has reached stays as it is
            sums = sums * rules.memory + load(scratch.sums, (BEST, 0))
            store(graph.sums, (node, 0), sums)
            graph.tables[node] = ((sums < 0) | old & ~(sums * -1 < 0)) & used_entries(arity)
        else:
            graph.tables[node] = table_of(graph.sums[node], arity)
        # To take the inverted values where the node changed is quicker than to evaluate its readers.
        is_changed = is_rewired or graph.tables[node] != old
        if is_changed:
            look_up(graph.tables[node], arity, graph.inputs[node], columns, changed, words)
            for at in range(0, words, WORD_LANES):
                store(columns, (changed, at), load(columns, (changed, at)) ^ load(columns, (node, at)))
            take_change(loss, graph.outputs, columns, places, words, changed, stakes)
        for signal in range(node, graph.bits + nodes):
            if places[signal] != signal:
                if is_changed:
                    _take_inverted(columns, signal, places[signal], changed, words)
                places[signal] = signal
    return nodes
