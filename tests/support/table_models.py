"""Seeded fixed-point models of thresholds and truth tables, shaped as logic graphs and tree ensembles are."""

import numpy as np
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Lookup, Node, Requantize, Threshold, TruthTable


def _names(classes):
    return tuple(f"c{n}" for n in range(classes))


def logic_graph(seed, *, features=4, bits=3, nodes=30, classes=4):
    """Among its nodes are constants, inverters, duplicates, and tables that read one bit twice."""
    rng = np.random.default_rng(seed)
    inputs = tuple(InputFormat(f"x{n}", bits, n % 2 == 1, 0.0, 0) for n in range(features))
    wires = [(n, bit) for n in range(features) for bit in range(bits)]
    unread, graph = list(wires), []  # reading the oldest unread wire keeps most nodes live

    def add(reads, entries):
        graph.append(Node(tuple(reads), tuple(map(int, entries))))
        return features + len(graph) - 1, 0

    for _ in range(nodes):
        count = int(rng.choice([0, 1, 2, 3, 4], p=[0.02, 0.04, 0.1, 0.14, 0.7]))
        reads = [
            unread.pop(0) if n < 2 and len(unread) > 8 else wires[rng.integers(len(wires))]
            for n in range(count)
        ]
        entries = rng.permutation(np.arange(1 << count) % 2)
        if graph and rng.random() < 0.03:
            reads, entries = graph[-1].inputs, 1 - np.array(graph[-1].entries)
        wires.append(add(reads, entries))
        unread.append(wires[-1])
    last = unread[-4:]
    add(last, rng.permutation(np.arange(16) % classes))
    table = TruthTable(tuple(graph), (features + nodes,))
    return FixedModel(inputs, _names(classes), (table,), decision="index")


def forest(seed):
    """Trees of three leaves over few thresholds, with a value for each class: the values share their bits."""
    rng = np.random.default_rng(seed)
    features, count, scores = int(rng.integers(1, 5)), int(rng.integers(4, 30)), int(rng.choice([1, 3, 4]))
    inputs = tuple(InputFormat(f"x{n}", 3, False, 0.0, 0) for n in range(features))
    sources, limits = rng.integers(features, size=count), rng.integers(1, 8, count)
    thresholds = Threshold(tuple(sources.tolist()), tuple(limits.tolist()))
    graph, most = [], rng.choice([2, 5, 20, 255])
    for _ in range(rng.integers(2, 25)):
        reads = tuple((n, 0) for n in rng.integers(count, size=rng.integers(1, 5)).tolist())
        leaf = rng.integers(0, 3, 1 << len(reads))
        graph += [Node(reads, tuple(rng.integers(0, most + 1, 3)[leaf].tolist())) for _ in range(scores)]
    table = TruthTable(tuple(graph), tuple(range(count, count + len(graph))))
    weights = np.arange(len(graph)) % scores == np.arange(scores)[:, None]
    bias = -np.median(weights @ table.apply(thresholds.apply(rng.integers(0, 8, (features, 99)))), axis=1)
    return FixedModel(inputs, _names(max(scores, 2)), (thresholds, table, Dense.of(weights, bias)))


def any_tables(seed):
    """Nodes of up to 8 inputs and of signed entries, behind signed thresholds or sums or on the inputs."""
    rng = np.random.default_rng(seed)
    inputs = tuple(InputFormat(f"x{n}", int(rng.integers(3, 10)), n % 2 == 0, 0.0, 0) for n in range(5))
    sums = Dense.of(rng.integers(-5, 6, (5, 5)), rng.integers(-9, 10, 5))
    thresholds = Threshold(tuple(rng.integers(5, size=12).tolist()), tuple(rng.integers(-9, 20, 12).tolist()))
    before = [(thresholds,), (sums, thresholds), (), (sums,)][seed % 4]
    widths = [1] * 12 if thresholds in before else [6] * 5
    given, graph = len(widths), []
    for _ in range(12):
        values = rng.integers(len(widths), size=rng.integers(1, 9)).tolist()
        reads = tuple((value, int(rng.integers(widths[value]))) for value in values)
        low = int(rng.choice([0, 0, -3, 2]))
        graph.append(
            Node(reads, tuple(rng.integers(low, low + rng.choice([2, 3, 6]), 1 << len(reads)).tolist()))
        )
        widths.append(3)
    table = TruthTable(tuple(graph), (0, *range(given + 7, given + 12)))
    vote = Dense.of(rng.integers(-3, 4, (1, 6)), rng.integers(-3, 4, 1))
    return FixedModel(inputs, _names(2), (*before, table, vote), Readout("score", 0))


def tree_ensemble(seed, *, features=3, bits=4, trees=4, depth=2, classes=2, leaf_bits=3, readout=None):
    """Each bit of a tree's leaf is a tree of multiplexers over shared thresholds."""
    rng = np.random.default_rng(seed)
    inputs = tuple(InputFormat(f"x{n}", bits, False, 0.0, 0) for n in range(features))
    count = max(trees * depth, 4)
    zeros = rng.integers(0, bits - 1, count)
    limits = np.maximum(rng.integers(0, 1 << bits, count) >> zeros, 1) << zeros
    thresholds = Threshold(tuple(rng.integers(features, size=count).tolist()), tuple(limits.tolist()))
    graph, words = [], []

    def add(reads, entries):
        graph.append(Node(tuple(reads), tuple(entries)))
        return count + len(graph) - 1

    def grow(level, most):
        """The wires of the leaf's bits."""
        split = (int(rng.integers(count)), 0)
        if level == 1:
            leaves = rng.integers(0, most + 1, 2).tolist()
            word = add([split], leaves)
            return [(word, bit) for bit in range(most.bit_length())]
        pairs = zip(grow(level - 1, most), grow(level - 1, most), strict=True)
        return [(add([below, above, split], (0, 1, 0, 1, 0, 0, 1, 1)), 0) for below, above in pairs]

    for _ in range(trees):
        most = int(rng.integers(1, 1 << leaf_bits))
        wires = grow(depth, most)
        words.append(add(wires, [min(n, most) if len(wires) <= 4 else n for n in range(1 << len(wires))]))
    scores = 1 if classes == 2 else classes
    weights = np.arange(trees) % scores == np.arange(scores)[:, None]
    table = TruthTable(tuple(graph), tuple(words))
    sample = rng.integers(0, 1 << bits, (features, 200))
    bias = -np.median(weights @ table.apply(thresholds.apply(sample)), axis=1)
    sigmoid = Lookup(-16, tuple(np.rint(255 / (1 + np.exp(-np.arange(-16, 16) / 3))).astype(int).tolist()))
    readouts = {
        None: None,
        "score": Readout("score", 0),
        "probability": Readout("probability", 8, (Requantize((trees // 100,) * scores), sigmoid)),
    }
    return FixedModel(
        inputs, _names(classes), (thresholds, table, Dense.of(weights, bias)), readouts[readout]
    )
