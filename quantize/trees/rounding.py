"""Rounds a float model's own trees, trading each comparator and each leaf bit against the error it leaves.

Every move is scored on the scores of all the trees together, so one tree's error can cancel another's.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...common.arrays import Floats, Ints
from ...spec.decision import decide
from ...train.model import DenseLayer, FloatModel
from ...train.tasks.losses import Head
from ...train.trees.layer import Tree, TreeLayer, TreeSplit, descend
from ..goals.fidelity import comparable
from .assembly import RoundedTrees, simplified
from .grid import CodeGrid, roundest

_FORBIDDEN = 1e6  # the loss of a point that breaks the goal; any other loses at most 2
_SPLIT_CELLS = 1.2  # a split that is removed frees its share of the selectors, and at times a comparator
_LEAF_BIT_CELLS = 2.0  # one bit of a tree's leaves takes a table, and a bit of an adder
_FIRST_CROSSED = 200  # points; if moving a limit past these is too costly, the others are not tried
_TIE = 1e-9  # in steps: more than the rounding in a sum of floats, so that a tied vote stays with its class


@dataclass(frozen=True, eq=False)
class TrimGoal:
    """What the float model answers at some points, and how far the circuit may depart from that."""

    head: Head
    cut: float
    """What the readout adds to the scores."""
    codes: Ints
    """The points' codes, with shape (features, points)."""
    values: Floats
    """Probabilities or scores, with shape (scores, points)."""
    labels: Ints
    allowed: Floats
    strict: np.ndarray
    """Where passing `allowed` is forbidden."""
    must_agree: np.ndarray
    flip_loss: float

    def loss(self, scores: Floats, points: Ints) -> Floats:
        """Returns each point's squared error, levelled off at 1: a misplaced jump's height matters little."""
        values = comparable(self.head, scores.T + self.cut).T
        errors = np.abs(values - self.values.take(points, axis=1)).max(axis=0)
        ratio, flipped = errors / self.allowed[points], decide(scores.T) != self.labels[points]
        broken = (self.strict[points] & (ratio > 1)) | (self.must_agree[points] & flipped)
        square = np.square(ratio)
        return square / (1 + square) + self.flip_loss * flipped + _FORBIDDEN * broken * (1 + ratio)


def float_trees(model: FloatModel, grid: CodeGrid, rows: Floats) -> list[Tree]:
    """Returns the model's trees with limits on the grid, and leaves that add straight to the scores."""
    layer, last = model.layers
    assert isinstance(layer, TreeLayer) and isinstance(last, DenseLayer)
    trees, ordered = [], np.sort(np.ascontiguousarray(rows.T))
    for tree in layer.trees:
        weights = last.weights[:, list(tree.outputs)]
        scores = np.flatnonzero(weights.any(axis=1))
        splits = tuple(
            TreeSplit(n, grid.limit(n, limit, ordered[n]), *children) for n, limit, *children in tree.splits
        )
        if len(scores):
            leaves = tree.leaves @ weights[scores].T
            trees.append(simplified(Tree(splits, leaves, tuple(scores.tolist())), grid))
    return trees


def round_leaves(model: FloatModel, grid: CodeGrid, trees: list[Tree], bits: int) -> RoundedTrees:
    """Returns the trees with each leaf rounded to a step at which the widest tree takes `bits` bits."""
    spread = max((float(np.ptp(tree.leaves, axis=0).max()) for tree in trees), default=0.0)
    step = (spread or 2.0**-bits) / (2**bits - 1)  # keeps a forest's whole votes exact
    if model.head != "margin":  # logits take a power of two, which needs no gain
        step = 2.0 ** math.ceil(math.log2(step))
    last = model.layers[-1]
    assert isinstance(last, DenseLayer)
    base, rounded = last.bias + _TIE * step * np.sign(last.bias), []
    for tree in trees:
        start = tree.leaves.min(axis=0)  # the steps may start anywhere, since the base makes up for it
        if model.head != "margin":  # a forest's least leaf is no vote at all, and stays exact
            phases = np.exp(2j * np.pi * (tree.leaves - start) / step)
            start += step * np.angle(phases.sum(axis=0)) / (2 * np.pi)
        base[list(tree.outputs)] += start
        rounded.append(Tree(tree.splits, np.round((tree.leaves - start) / step), tree.outputs))
    return RoundedTrees(grid, rounded, base, step)


class Trimmer:
    """An ensemble being changed, with its scores and its loss at each of the goal's points."""

    def __init__(self, ensemble: RoundedTrees, goal: TrimGoal) -> None:
        self.goal, self.trees = goal, list(ensemble.trees)
        self.ensemble = ensemble._replace(trees=self.trees)  # it follows every change to the trees
        self.everywhere = np.arange(len(goal.labels))
        self.sums = ensemble.sums(goal.codes)
        self.losses = goal.loss(ensemble.scores(self.sums), self.everywhere)

    def tune_leaves(self, price: float) -> None:
        """Moves each leaf by a step where that helps, and drops a tree's top or low bit if `price` pays.

        `price` is the loss that one logic cell is worth.
        """
        for number, tree in enumerate(self.trees):
            leaves, leaf_of = tree.leaves.copy(), tree.leaf_of(self.goal.codes)
            for column, score in zip(leaves.T, tree.outputs, strict=True):
                self._tune_column(column, score, leaf_of, price)
            self.trees[number] = simplified(Tree(tree.splits, leaves, tree.outputs), self.ensemble.grid)

    def _tune_column(self, column: Floats, score: int, leaf_of: Ints, price: float) -> None:
        def gains(moves: np.ndarray) -> np.ndarray:
            points = np.flatnonzero(moves[leaf_of])
            losses = self._trial([score], points, moves[leaf_of[points]])
            return np.bincount(leaf_of[points], self.losses[points] - losses, len(column))

        def make(moves: np.ndarray) -> None:
            points = np.flatnonzero(moves[leaf_of])
            self._change([score], points, moves[leaf_of[points]])
            column[:] += moves

        span = (1 << int(np.ptp(column)).bit_length()) - 1
        if span and price:
            half = span // 2
            cuts = [column.clip(low, low + half) - column for low in (column.min(), column.max() - half)]
            gain, best = max((gains(cut).sum(), n) for n, cut in enumerate(cuts))
            if gain > -price * _LEAF_BIT_CELLS:
                make(cuts[best])
                span = half
        # Only leaves that hold some loss can gain, and none may need another bit.
        troubled = np.bincount(leaf_of, self.losses, len(column)) > 1e-3
        for way in (1.0, -1.0):
            room = column < column.min() + span if way > 0 else column > column.max() - span
            make(way * (gains(way * (room & troubled)) > 0))
        if span > 1 and price:
            odd = (column - column.min()) % 2
            down, up = gains(-odd), np.where(column < column.min() + span, gains(odd), -np.inf)
            if np.maximum(down, up).sum() > -price * _LEAF_BIT_CELLS:
                make(np.where(up > down, odd, -odd))

    def place_limits(self, price: float, *, again: bool = False) -> None:
        """Moves each limit to a rounder one, to another split's, or out of the way, as `price` pays for.

        At first only limits already placed can be shared: the others are all as fine as the grid.
        """
        taken: list[Counter[int]] = [Counter() for _ in self.goal.codes]
        for split in (split for tree in self.trees for split in tree.splits if again):
            taken[split.feature][int(split.limit)] += 1
        for number, tree in enumerate(self.trees):
            splits, sizes = list(tree.splits), _subtree_splits(tree)
            reaching = {tree.root: self.everywhere}
            for node, split in enumerate(tree.splits):
                shared = taken[split.feature]
                shared -= Counter([int(split.limit)] if again else [])
                if node not in reaching:
                    continue
                points, end = reaching.pop(node), 1 << int(self.ensemble.grid.bits[split.feature])
                below, above = (_SPLIT_CELLS * (1 + sizes[child]) for child in split[2:])
                dropped = {0: -below, end: -above}  # a limit at either end saves a subtree's cells
                limit = self._move_limit(tree, split, points, price, dict.fromkeys(shared, 0.0) | dropped)
                splits[node] = split._replace(limit=limit)
                higher = self.goal.codes[split.feature, points] >= limit
                if limit > 0:
                    reaching[split.below] = points[~higher]
                if limit < end:
                    reaching[split.above] = points[higher]
                shared.update([] if limit in dropped else [limit])
            self.trees[number] = simplified(
                Tree(tuple(splits), tree.leaves, tree.outputs), self.ensemble.grid
            )

    def _move_limit(
        self, tree: Tree, split: TreeSplit, points: Ints, price: float, known: dict[int, float]
    ) -> int:
        """Moves the limit of a split that `points` reach, and returns it. Some limits' cells are `known`."""
        grid, codes, now = self.ensemble.grid, self.goal.codes, int(split.limit)
        column = codes[split.feature]
        points = points[column[points].argsort()]
        ordered = column[points]
        near = _near(now, ordered, 1 << int(grid.bits[split.feature]))
        cells = {limit: grid.comparator_cells(split.feature, limit) for limit in near} | known
        limits, costs = np.array(list(cells)), price * np.array(list(cells.values()))
        middle, affordable = int(ordered.searchsorted(now)), np.ptp(costs)
        crossed = ordered.searchsorted(limits) - middle  # points that each limit passes; under 0 if it falls

        sides = []
        for way, side in ((-1, points[:middle][::-1]), (1, points[middle:])):
            for count in (_FIRST_CROSSED, len(side)):
                some = side[:count]
                below, above = (tree.leaves[descend(tree.splits, n, codes, some)] for n in split[2:])
                jumps = way * (below - above).T
                rises = (self._trial(list(tree.outputs), some, jumps) - self.losses[some]).cumsum()
                if count >= len(side) or rises[-1] > affordable:
                    break
            here = way * crossed > 0
            costs[here] += np.append(rises, np.inf).take(way * crossed[here] - 1, mode="clip")
            sides.append((side, jumps))
        best = np.lexsort((np.abs(limits - now), costs))[0]
        (side, jumps), count = sides[int(crossed[best] > 0)], abs(crossed[best])
        self._change(list(tree.outputs), side[:count], jumps[:, :count])
        return int(limits[best])

    def _trial(self, scores: list[int], points: Ints, moves: Floats) -> Floats:
        """Returns the losses at `points`, if those scores moved by so many steps."""
        sums = self.sums.take(points, axis=1)
        sums[scores] += moves
        return self.goal.loss(self.ensemble.scores(sums), points)

    def _change(self, scores: list[int], points: Ints, moves: Floats) -> None:
        if len(points):
            self.losses[points] = self._trial(scores, points, moves)
            self.sums[np.ix_(np.array(scores), points)] += moves


def _near(limit: int, ordered: Ints, end: int) -> Iterator[int]:
    """Yields the roundest limit that moves no point, and those on both sides of it on each coarser grid."""
    place = int(ordered.searchsorted(limit))
    low = int(ordered[place - 1]) + 1 if place else limit
    high = int(ordered[place]) if place < len(ordered) else limit
    yield (found := roundest(low, high))
    step = found & -found
    while (step := 2 * step) < end:
        yield from (near for near in (found // step * step, (found // step + 1) * step) if 0 < near < end)


def _subtree_splits(tree: Tree) -> Counter[int]:
    sizes: Counter[int] = Counter()
    for node, split in reversed(list(enumerate(tree.splits))):
        sizes[node] = 1 + sizes[split.below] + sizes[split.above]
    return sizes
