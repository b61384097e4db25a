"""Graphs of truth tables, and what they compute, worked out one point at a time with plain arrays."""

import numpy as np
from gatemint.quantize.logic.compiled.losses import CERTAIN
from gatemint.quantize.logic.graph import Builder
from gatemint.quantize.logic.pool import Pool


def random_graph(rng, bits, nodes, outputs, fan_in=6):
    """Returns a tidy graph, and the inputs and entries of the nodes that it was tidied from."""
    builder, given = Builder.over(bits), []
    for node in range(nodes):
        inputs = rng.integers(bits + node, size=rng.integers(fan_in + 1) if node % 3 else fan_in).tolist()
        given.append((inputs, rng.integers(2, size=1 << len(inputs))))
        builder.add(*given[-1])
    return builder.finish(range(bits + nodes - outputs, bits + nodes)), given


def nodes_in(graph):
    return [
        (graph.inputs[node, :arity].tolist(), graph.tables[node] >> np.arange(1 << arity) & 1)
        for node, arity in enumerate(graph.arities.tolist())
        if node >= graph.bits
    ]


def signals(nodes, bits):
    """Returns a row for each input bit and then for each node. `bits` has a column for each point."""
    values = list(bits.astype(int))
    for inputs, entries in nodes:
        values.append(entries[sum((values[n] << place for place, n in enumerate(inputs)), 0 * values[0])])
    return np.array(values)


def outputs(graph, bits):
    return signals(nodes_in(graph), bits)[graph.outputs]


def number(rows):
    """Returns what the rows spell at each point, with the first as the lowest bit."""
    return (rows << np.arange(len(rows))[:, None]).sum(axis=0)


def pool_of(bits, probabilities):
    packed = np.packbits(np.pad(bits.T, ((0, 0), (0, -len(bits) % 64))), axis=1, bitorder="little")
    return Pool(
        np.ascontiguousarray(packed).view(np.int64), np.rint(CERTAIN * probabilities).astype(np.uint8)
    )
