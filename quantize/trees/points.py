"""The points that small trees are grown on, and the round limits at which those trees may split."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats, Ints
from ...train.trees.layer import Tree, TreeSplit
from ..goals.jitter import Jitter
from ..problem import Problem
from .grid import CodeGrid, roundest

_LIMITS = 32  # of each feature
_POINTS = 12_000  # rows and their noisy copies together; more hardly help trees this small
_NOISE = 0.15  # of a copy, in standard deviations of each feature
_FEATURES = 128  # of a wide table: growing takes time in proportion, and small trees read no more
SPLIT_CELLS, LEAF_BIT_CELLS = 1.5, 2  # roughly, for sorting out candidates before they are priced


class TreePoints(NamedTuple):
    """What the trees are grown on, and chosen by."""

    grid: CodeGrid
    features: list[int]
    """Those that the trees may read. `limits` has an entry for each, and `bins` a column."""
    limits: list[list[int]]
    bins: Ints
    labels: np.ndarray
    held: Ints
    """The held-out rows' codes, with shape (features, rows)."""

    @classmethod
    def of(cls, problem: Problem, rng: np.random.Generator) -> "TreePoints":
        grid = CodeGrid.of(problem.domain, problem.target.lut_inputs)
        chosen = rng.permutation(len(problem.rows))[: 2 * _POINTS // 3]
        rows, features = problem.rows[chosen], problem.features_to_read(_FEATURES).tolist()
        # Noisy copies with the float model's labels smooth the boundary.
        copies = np.resize(rows, (_POINTS - len(rows), rows.shape[1]))
        copies = Jitter(problem.domain, rows, rng).noisy(copies, _NOISE)
        codes = np.hstack([grid.codes(part, features) for part in (rows, copies)])
        labels = np.append(problem.labels[chosen], problem.model.predict(copies))
        limits = [_round_limits(column) for column in codes]
        bins = np.column_stack(
            [np.searchsorted(*pair, side="right") for pair in zip(limits, codes, strict=True)]
        )
        return cls(grid, features, limits, bins, labels, grid.codes(problem.held_rows))

    def comparator_cells(self) -> Floats:
        """Returns the cells of a split on each feature, by the number of the first bin above it."""
        cells = np.zeros((len(self.limits), _LIMITS + 1))
        for row, feature, each in zip(cells, self.features, self.limits, strict=True):
            row[1 : len(each) + 1] = [self.grid.comparator_cells(feature, limit) for limit in each]
        return cells

    def on_grid(self, tree: Tree, step: float) -> Tree:
        """Returns a tree that was grown on `bins` as one over the grid's codes, with its leaves in steps."""
        splits = (
            TreeSplit(self.features[n], self.limits[n][int(rank) - 1], *rest)
            for n, rank, *rest in tree.splits
        )
        return Tree(tuple(splits), tree.leaves / step, tree.outputs)


def _round_limits(codes: Ints) -> list[int]:
    """Returns the roundest code in each of `_LIMITS` equal shares of the points."""
    ends = np.unique(np.quantile(codes, np.linspace(0, 1, _LIMITS + 1), method="lower")).tolist()
    return [roundest(low + 1, high) for low, high in pairwise(ends)]
