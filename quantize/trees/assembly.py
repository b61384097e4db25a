"""Builds a FixedModel from trees whose limits are codes and whose leaves are whole steps."""

import operator
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats, Ints
from ...spec.formats import InputFormat
from ...spec.model import FixedModel
from ...spec.ops import MAX_NODE_INPUTS, Dense, Node, Op, Threshold, TruthTable
from ...train.trees.layer import Branch, Tree, TreeLayer, make_tree
from ..problem import Problem
from .gates import Netlist, TreeGate, merge
from .grid import CodeGrid

_BIAS_BITS = 3  # a lone bias keeps this many bits below a leaf's step; constants, they take no cells


class RoundedTrees(NamedTuple):
    """Trees with whole leaves. Each score is its `base` plus `step` times the sum of its leaves."""

    grid: CodeGrid
    trees: Sequence[Tree]
    base: Floats
    step: float

    def bias(self) -> Ints:
        """Returns `base` in the sums' unit. Several take whole steps, to keep their comparisons narrow."""
        if len(self.base) > 1:
            return np.round(self.base / self.step).astype(np.int64) << _BIAS_BITS
        exact = self.base / self.step * 2**_BIAS_BITS
        units = np.round(exact).astype(np.int64)
        # A score that is just under 0, such as a tied vote's, must not be rounded up to it.
        return units - ((units % 2**_BIAS_BITS == 0) & (exact < units))

    def sums(self, codes: Ints) -> Floats:
        """Returns the sums of the leaves, with shape (scores, points)."""
        return TreeLayer(len(codes), len(self.base), tuple(self.trees)).apply(codes.T).T

    def scores(self, sums: Floats) -> Floats:
        """Returns the scores that the circuit makes of those sums."""
        return (sums + self.bias()[:, None] / 2**_BIAS_BITS) * self.step


def simplified(tree: Tree, grid: CodeGrid) -> Tree:
    """Returns the tree without splits that no code can fall on both sides of, or whose sides are alike."""

    def under(node: int, lows: dict[int, float], highs: dict[int, float]) -> Branch | tuple[float, ...]:
        if node < 0:
            return tuple(tree.leaves[~node].tolist())
        feature, limit, below, above = tree.splits[node]
        if limit <= lows.get(feature, 0):
            return under(above, lows, highs)
        if limit >= highs.get(feature, 1 << int(grid.bits[feature])):
            return under(below, lows, highs)
        lower = under(below, lows, highs | {feature: limit})
        higher = under(above, lows | {feature: limit}, highs)
        return lower if lower == higher else Branch(feature, limit, lower, higher)

    return make_tree(under(tree.root, {}, {}), lambda node: node, tree.outputs)


def assemble(ensemble: RoundedTrees, problem: Problem) -> FixedModel:
    netlist, bias = Netlist(ensemble.grid.lut_inputs), ensemble.bias()
    terms: defaultdict[tuple[int, int], list[TreeGate]] = defaultdict(list)
    """The words that each score adds, by their lowest bit's place."""
    for tree in (simplified(tree, ensemble.grid) for tree in ensemble.trees):
        least = tree.leaves.min(axis=0).astype(np.int64)
        bias[list(tree.outputs)] += least << _BIAS_BITS
        leaves = (tree.leaves.astype(np.int64) - least).tolist()
        widths = [max(column).bit_length() for column in zip(*leaves, strict=True)]
        columns = [(n, place) for n, width in enumerate(widths) for place in range(width)]
        leaf_bits = [[leaf[n] >> place & 1 for n, place in columns] for leaf in leaves]
        gates = iter(netlist.leaf_bits(tree, leaf_bits))
        for score, width in zip(tree.outputs, widths, strict=True):
            for low in range(0, width, MAX_NODE_INPUTS):
                bits = [next(gates) for _ in range(min(width - low, MAX_NODE_INPUTS))]
                terms[score, low].append(_word(netlist, bits))
    weights: Counter[tuple[TreeGate, int]] = Counter()
    for (score, low), added in terms.items():
        for word in _presummed(netlist, added):
            weights[word, score] += 1 << low + _BIAS_BITS
    words = list(dict.fromkeys(word for word, _ in weights))
    inputs, ops = _tables(netlist, words, ensemble.grid)
    matrix = [[weights[word, score] for word in words] or [0] * len(inputs) for score in range(len(bias))]
    sums = Dense(tuple(map(tuple, matrix)), tuple(bias.tolist()))
    return problem.stage.finish(inputs, problem.model.classes, (*ops, sums), ensemble.step / 2**_BIAS_BITS)


def _word(netlist: Netlist, bits: list[TreeGate]) -> TreeGate:
    """Returns one table of whole numbers: over the nets that the bits read if they fit, or else the bits."""
    if not netlist.fits(bits):
        bits = list(map(netlist.net, bits))
    return merge(lambda *levels: sum(level << place for place, level in enumerate(levels)), bits)


def _presummed(netlist: Netlist, words: list[TreeGate]) -> list[TreeGate]:
    """Returns fewer words with the same sum. One table of a sum is cheaper than two and an adder."""
    merged: list[TreeGate] = []
    for word in words:
        partners = (n for n, other in enumerate(merged) if netlist.fits([word, other]))
        partner = next(partners, None)
        merged.append(word if partner is None else merge(operator.add, [word, merged.pop(partner)]))
    # A forest's votes are counted three at a time, in two cells.
    votes = [netlist.net(word) for word in merged if max(word.entries) == 1]
    counts = [merge(lambda *three: sum(three), votes[n : n + 3]) for n in range(0, len(votes), 3)]
    return [word for word in merged if max(word.entries) != 1] + counts


def _tables(
    netlist: Netlist, words: list[TreeGate], grid: CodeGrid
) -> tuple[tuple[InputFormat, ...], list[Op]]:
    """Returns the input fields, and the operations that turn their codes into `words`."""
    drivers = {net: netlist.drivers[net] for net in sorted(netlist.behind(words))}
    gates = {net: driver for net, driver in drivers.items() if isinstance(driver, TreeGate)}
    tests = sorted((*driver, net) for net, driver in drivers.items() if not isinstance(driver, TreeGate))
    inputs, limits = [], []
    for feature in range(len(grid.bits)):
        field, codes = grid.narrowed(feature, [limit for source, limit, _ in tests if source == feature])
        inputs.append(field)
        limits += codes
    if not words:
        return tuple(inputs), []
    values = {net: n for n, net in enumerate([*(net for *_, net in tests), *gates])}
    nodes = (
        Node(tuple((values[net], 0) for net in gate.nets), gate.entries) for gate in [*gates.values(), *words]
    )
    return tuple(inputs), [
        Threshold(tuple(source for source, *_ in tests), tuple(limits)),
        TruthTable(tuple(nodes), tuple(range(len(values), len(values) + len(words)))),
    ]
