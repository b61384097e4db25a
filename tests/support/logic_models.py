"""Seeded models of thresholds and truth tables."""

import numpy as np
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Node, Threshold, TruthTable


def _inputs(widths, signed=False):
    return tuple(
        InputFormat(f"x{n}", int(bits), signed and n % 2 == 1, 0.0, 0) for n, bits in enumerate(widths)
    )


def _classes(count):
    return tuple(f"c{n}" for n in range(count))


def odd_logic(seed):
    """Tables of any width and entries, which read constants, sign bits, repeats and each other."""
    rng = np.random.default_rng(seed)
    inputs, ops = _inputs(rng.integers(0, 12, 4), signed=True), []
    count, top_bit = len(inputs), 13
    if seed % 3 == 1:
        ops.append(Dense.of(rng.integers(-3, 4, (count, count)), rng.integers(-9, 9, count)))
    if seed % 3:
        sources = rng.integers(0, count, 14)
        reach = np.array([1 << inputs[source].bits for source in sources])
        ops.append(Threshold(tuple(sources.tolist()), tuple(rng.integers(-reach // 2, reach + 1).tolist())))
        count, top_bit = len(sources), 1

    def node(values, width, low, high):
        bits = [
            (int(v), int(rng.integers(top_bit if v < count else 2))) for v in rng.integers(0, values, width)
        ]
        return Node(tuple(bits), tuple(rng.integers(low, high + 1, 1 << width).tolist()))

    nodes, classes = [], int(rng.integers(2, 6))
    for n in range(12):
        nodes.append(node(count + n, int(rng.integers(0, 7)), *[(0, 1), (0, 3), (-5, 2)][n % 3]))
    values = count + len(nodes)
    if seed % 2:
        ops.append(TruthTable((*nodes, node(values, 8, 0, classes - 1)), (values,)))
        return FixedModel(inputs, _classes(classes), tuple(ops), decision="index")
    scores = 1 if classes == 2 else classes
    ops.append(TruthTable(tuple(nodes), tuple(range(count - 2, values))))
    ops.append(Dense.of(rng.integers(-1, 3, (scores, 14)), rng.integers(-4, 4, scores)))
    return FixedModel(inputs, _classes(classes), tuple(ops), Readout("score", 0))


def voting_graph(seed, *, features=6, classes=6):
    """As the search for logic graphs gives: three levels of nodes, seven votes a class, and an argmax."""
    rng, nodes = np.random.default_rng(seed), []

    def node(inputs, function):
        levels = ([address >> n & 1 for n in range(len(inputs))] for address in range(1 << len(inputs)))
        nodes.append(Node(tuple(inputs), tuple(int(function(*bits)) for bits in levels)))
        return features + len(nodes) - 1, 0

    def learned(pool):
        weights = rng.choice([-2, -1, 1, 2, 3], 4)
        inputs = [pool[n] for n in rng.choice(len(pool), 4, replace=False)]
        return node(inputs, lambda *bits: 2 * weights @ bits > weights.sum())

    def add(*three):
        return node(three, lambda *bits: sum(bits) % 2), node(three, lambda *bits: sum(bits) > 1)

    def match(first, second):
        (a, a_index), (b, b_index) = first, second
        low = node(a[:2] + b[:2], lambda a0, a1, b0, b1: b0 + 2 * b1 > a0 + 2 * a1)
        wins = node([low, a[2], b[2]], lambda low, a2, b2: b2 + low > a2)
        pairs = zip(a + a_index, b + b_index, strict=True)
        bits = [node([wins, x, y], lambda wins, x, y: y if wins else x) for x, y in pairs]
        return bits[:3], bits[3:]

    raw = [(feature, bit) for feature in range(features) for bit in range(4)]
    first = [learned(raw) for _ in range(3 * classes)]
    second = [learned(first + raw) for _ in range(3 * classes)]
    zero, one, field = node([], lambda: 0), node([], lambda: 1), []
    for label in range(classes):
        votes = [learned(first + second) for _ in range(7)]
        (s1, c1), (s2, c2) = add(*votes[:3]), add(*votes[3:6])
        units, c3 = add(s1, s2, votes[6])
        index = [one if label >> n & 1 else zero for n in range((classes - 1).bit_length())]
        field.append(([units, *add(c1, c2, c3)], index))
    while len(field) > 1:
        winners = [match(*pair) for pair in zip(field[::2], field[1::2], strict=False)]
        field = winners + field[2 * len(winners) :]
    # An index past the last class cannot occur, but the model cannot know that.
    label, _ = node(field[0][1], lambda *bits: min(sum(b << n for n, b in enumerate(bits)), classes - 1))
    graph = TruthTable(tuple(nodes), (label,))
    return FixedModel(_inputs([4] * features), _classes(classes), (graph,), decision="index")


def tree_ensemble(seed, *, trees=24, classes=3):
    """As trees are quantized: shared comparators, a table of few-bit leaves for each tree, and sums."""
    rng, count = np.random.default_rng(seed), 2 * trees
    limits = Threshold(tuple(rng.integers(0, 5, count).tolist()), tuple(rng.integers(1, 128, count).tolist()))
    nodes = tuple(
        Node(
            tuple((int(split), 0) for split in rng.choice(count, 4, replace=False)),
            tuple(rng.integers(0, 2 << tree % 4, 16).tolist()),
        )
        for tree in range(trees)
    )
    leaves = TruthTable(nodes, tuple(range(count, count + trees)))
    sums = Dense.of(
        1 * (np.arange(trees) % classes == np.arange(classes)[:, None]), rng.integers(0, 4, classes)
    )
    return FixedModel(_inputs([7] * 5), _classes(classes), (limits, leaves, sums))


def wide_graph(seed, *, features=40, hidden=24, voters=7, classes=3, fan_in=6):
    """As the search gives for pixels: one-bit inputs, two levels of random tables, counters and an argmax."""
    rng, nodes = np.random.default_rng(seed), []

    def node(inputs, function):
        levels = ([address >> n & 1 for n in range(len(inputs))] for address in range(1 << len(inputs)))
        nodes.append(Node(tuple(inputs), tuple(int(function(*bits)) for bits in levels)))
        return features + len(nodes) - 1, 0

    def learned(pool):
        return node(
            [pool[n] for n in rng.choice(len(pool), fan_in, replace=False)], lambda *_: rng.integers(2)
        )

    def count(votes):
        columns = [votes, *([] for _ in range(len(votes).bit_length() + 1))]
        for place, column in enumerate(columns[:-2]):
            while len(column) > 1:
                taken = [column.pop(0) for _ in range(min(len(column), fan_in))]
                for n in range(len(taken).bit_length()):
                    columns[place + n].append(node(taken, lambda *bits, n=n: sum(bits) >> n & 1))
        return [column[0] for column in columns[:-2]]

    def match(first, second):
        (a, a_index), (b, b_index), wins = first, second, zero
        for x, y in zip(a, b, strict=True):
            wins = node([wins, x, y], lambda below, x, y: y + below > x)
        pairs = zip(a + a_index, b + b_index, strict=True)
        bits = [node([wins, x, y], lambda wins, x, y: y if wins else x) for x, y in pairs]
        return bits[: len(a)], bits[len(a) :]

    pixels = [(feature, 0) for feature in range(features)]
    first = [learned(pixels) for _ in range(hidden)]
    zero, one, field = node([], lambda: 0), node([], lambda: 1), []
    for label in range(classes):
        index = [one if label >> n & 1 else zero for n in range((classes - 1).bit_length())]
        field.append((count([learned(first + pixels[::4]) for _ in range(voters)]), index))
    while len(field) > 1:
        winners = [match(*pair) for pair in zip(field[::2], field[1::2], strict=False)]
        field = winners + field[2 * len(winners) :]
    label, _ = node(field[0][1], lambda *bits: min(sum(b << n for n, b in enumerate(bits)), classes - 1))
    graph = TruthTable(tuple(nodes), (label,))
    return FixedModel(_inputs([1] * features), _classes(classes), (graph,), decision="index")


def narrow_network(seed, *, widths=(2, 0, 3, 2), classes=6):
    """As `smallest` gives where little can be learned: a label from sums of a few bits, some signed."""
    rng, scores = np.random.default_rng(seed), 1 if classes == 2 else classes
    inputs = tuple(InputFormat(f"x{n}", bits, n in (1, 2), 0.0, 0) for n, bits in enumerate(widths))
    weights = rng.choice([-7, -5, -3, 3, 5, 7], (scores, len(widths)))
    middle = [(field.range.low + field.range.high) / 2 for field in inputs]
    return FixedModel(inputs, _classes(classes), (Dense.of(weights, np.rint(-weights @ middle).astype(int)),))
