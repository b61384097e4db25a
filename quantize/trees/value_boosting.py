"""Boosts small trees for a value. What is left to fit keeps shrinking, so each tree has a step of its own."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats, Ints
from ...train.trees.growing import Growth, grow
from ...train.trees.layer import Tree
from ..goals.values.rows import ValueRows
from ..problem import Problem
from .assembly import RoundedTrees
from .points import LEAF_BIT_CELLS, SPLIT_CELLS, TreePoints

_ROUNDS, _PATIENCE = 80, 10
_LOW_EFFORT_ROUNDS = 20  # the fewest that a low effort leaves
# The share of the squared error that a logic cell must remove. It falls whenever no tree is worth its cells,
# so that one run passes through the best small trees of every size.
_FIRST_PRICE, _LAST_PRICE, _PRICE_STEP = 0.03, 3e-5, 0.6
_LEAF_POINTS = 30  # a mean of fewer is mostly noise
_MOST_BITS = 6  # of a tree's leaves; later trees refine them for less
_FINER_STEPS = 3  # tried for each width: they clip the leaves at both ends, which may hold few points
_PHASES = 4  # tried for the grid of a tree's leaves, which the offset lets start anywhere


class _Leaves(NamedTuple):
    """A tree's leaves, as whole steps from 0 to `2**bits - 1`."""

    levels: Floats
    step: float
    bits: int


class _Grown(NamedTuple):
    tree: Tree
    leaf_of: Ints
    """The leaf of each point."""
    leaves: _Leaves

    @property
    def values(self) -> Floats:
        return self.leaves.step * self.leaves.levels[self.leaf_of]

    @property
    def size(self) -> float:
        """About its cells, but for its comparators."""
        return SPLIT_CELLS * len(self.tree.splits) + LEAF_BIT_CELLS * self.leaves.bits


class Recipe(NamedTuple):
    depth: int

    def rounds(
        self, problem: Problem, points: TreePoints, rng: np.random.Generator
    ) -> Iterator[tuple[float, float, RoundedTrees]]:
        """Yields, after each round, a rough size, the accuracy on the held-out rows, and the trees so far."""
        rows, columns = problem.goal.rows, np.ascontiguousarray(points.bins.T)
        assert isinstance(rows, ValueRows)
        left, cells = points.labels - points.labels.mean(), points.comparator_cells()
        grown: list[_Grown] = []
        share, best, best_round = _FIRST_PRICE, -math.inf, 0
        for done in range(max(round(_ROUNDS * problem.options.effort), _LOW_EFFORT_ROUNDS)):
            while not (new := self._grow(points.bins, columns, left, cells, share)):
                if (share := share * _PRICE_STEP) < _LAST_PRICE:
                    break
            if new is None:
                break
            grown.append(new)
            left, price = left - new.values, share * float(left @ left) / 2
            # A new tree changes what the earlier ones should add, and new leaves for those take no cells.
            for number, one in enumerate(grown):
                left = left + one.values
                grown[number] = one._replace(leaves=_fit_leaves(one.tree, one.leaf_of, left, price))
                left = left - grown[number].values
                left -= left.mean()
            ensemble = _ensemble(grown, points)
            errors = ensemble.scores(ensemble.sums(points.held))[0] - problem.held_labels
            size = sum(one.size for one in grown)
            yield size, (accuracy := rows.accuracy(float(np.square(errors).mean()))), ensemble
            if accuracy > best:
                best, best_round = accuracy, done
            elif done - best_round >= _PATIENCE:
                return
        if not grown:  # nothing beats a constant
            yield 0, -math.inf, RoundedTrees(points.grid, [], np.array([points.labels.mean()]), 1.0)

    def _grow(self, bins: Ints, columns: Ints, left: Floats, cells: Floats, share: float) -> _Grown | None:
        """Returns a tree for what is `left`, if it is worth its cells. It then zeroes its splits' `cells`."""
        price = share * float(left @ left) / 2
        growth, prices = Growth(self.depth, 0, _LEAF_POINTS, SPLIT_CELLS * price), price * cells
        tree = grow(bins, -left, np.ones(len(left)), growth, prices, 0)
        leaf_of = tree.leaf_of(columns)
        new = _Grown(tree, leaf_of, _fit_leaves(tree, leaf_of, left, price))
        gain = len(left) * (left.var() - (left - new.values).var()) / 2
        if gain <= price * (new.size + cells[prices == 0].sum()):
            return None
        cells[prices == 0] = 0
        return new


RECIPES = (Recipe(3), Recipe(2), Recipe(4), Recipe(1))
"""The most useful first, since a low effort takes only those."""


def _fit_leaves(tree: Tree, leaf_of: Ints, wanted: Floats, price: float) -> _Leaves:
    """Returns the leaves with the least `squared error / 2 + price * cells`, given a free constant."""
    counts = np.bincount(leaf_of, minlength=len(tree.leaves))
    means = np.bincount(leaf_of, wanted, len(counts)) / np.maximum(counts, 1)
    if not np.ptp(means):
        return _Leaves(np.zeros(len(means)), 1.0, 0)
    bits, finer, phase, end = np.indices((_MOST_BITS, _FINER_STEPS, _PHASES, 3)).reshape(4, -1, 1)
    bits, top = bits + 1, 2.0 ** (bits + 1) - 1
    steps = 2.0 ** (np.ceil(np.log2(np.ptp(means) / top)) - finer)
    # The levels start at the lowest leaf, end at the highest, or lie midway.
    starts = means.min() + end / 2 * (np.ptp(means) - top * steps) + (phase / _PHASES - 0.5) * steps
    levels = np.rint((means - starts) / steps).clip(0, top)
    errors = levels * steps - means
    errors -= (errors @ counts / counts.sum())[:, None]
    best = int(np.argmin(np.square(errors) @ counts / 2 + price * LEAF_BIT_CELLS * bits[:, 0]))
    return _Leaves(levels[best], float(steps[best, 0]), int(bits[best, 0]))


def _ensemble(grown: list[_Grown], points: TreePoints) -> RoundedTrees:
    step = min(one.leaves.step for one in grown)
    trees = [
        points.on_grid(Tree(tree.splits, leaves.step * leaves.levels[:, None], tree.outputs), step)
        for tree, _, leaves in grown
    ]
    base = points.labels.mean() - sum(one.values.mean() for one in grown)
    return RoundedTrees(points.grid, trees, np.array([base]), step)
