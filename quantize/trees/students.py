"""Small boosted trees grown for the circuit: on round limits, with few-bit leaves, at a price a cell.

The idea is TreeLUT's (Khataei and Bazargan, arXiv 2501.01511), which rounds the leaves only after training.
"""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats, Ints
from ...common.progress import Progress
from ...spec.decision import decide
from ...train.trees.boosting import boost
from ...train.trees.growing import Growth
from ...train.trees.layer import Tree, TreeSplit
from ..goals.jitter import Jitter
from ..problem import Problem
from .assembly import RoundedTrees
from .grid import CodeGrid, roundest


class _Recipe(NamedTuple):
    depth: int
    leaf_bits: int
    step: float
    """A leaf's step, in logits."""
    price: float
    """The mean loss that a logic cell must remove."""


_RECIPES = (
    _Recipe(3, 2, 1.0, 1e-4),
    _Recipe(4, 3, 0.5, 3e-5),
    _Recipe(2, 2, 1.0, 1e-3),
    _Recipe(4, 4, 0.25, 1e-5),
)
"""The most useful first, since a low effort takes only those."""
_RATE = 0.7  # high, because each tree takes cells
_ROUNDS, _PATIENCE = 40, 6
_LIMITS = 32  # of each feature
_POINTS = 12_000  # rows and their noisy copies together; more hardly help trees this small
_NOISE = 0.15  # of a copy, in standard deviations of each feature
_SPLIT_CELLS, _LEAF_BIT_CELLS = 1.5, 2  # roughly, for sorting out candidates before they are priced
_LARGER = 1.06  # candidates nearer in size than this are not worth pricing apart
_FEATURES = 128  # of a wide table: growing takes time in proportion, and small trees read no more
# In multiples of the largest size that could be chosen: where trees have had their chance, for all that the
# size is rough, and where they are too far from what was asked for to be worth a place on the Pareto front.
_SCOUTED, _LISTED = 1.5, 8


class _Points(NamedTuple):
    """What the trees are grown on, and chosen by."""

    grid: CodeGrid
    features: list[int]
    """Those that the trees may read. `limits` has an entry for each, and `bins` a column."""
    limits: list[list[int]]
    bins: Ints
    labels: Ints
    held: Ints
    """The held-out rows' codes, with shape (features, rows)."""


def students(problem: Problem, progress: Progress) -> list[RoundedTrees]:
    """Returns the Pareto front of the grown trees, by their accuracy on the held-out rows.

    Returns none if the first recipe, given more cells than could be chosen, is far behind a rival.
    """
    rng = np.random.default_rng([problem.options.seed, 5])
    points, limit = _points(problem, rng), problem.cells_to_beat()
    recipes = _RECIPES[: max(round(len(_RECIPES) * problem.options.effort), 1)]
    found: list[tuple[float, float, RoundedTrees]] = []
    for done, recipe in enumerate(recipes):
        progress("Growing trees", done, len(recipes))
        for size, accuracy, ensemble in _rounds(problem, points, recipe, rng):
            found.append((size, accuracy, ensemble))
            if size > _SCOUTED * limit and problem.is_far_behind(max(one[1] for one in found)):
                return []
            if size > _LISTED * limit:
                break
    pareto: list[tuple[float, float, RoundedTrees]] = []
    for size, accuracy, ensemble in sorted(found, key=lambda one: one[0]):
        if not pareto or accuracy > pareto[-1][1]:
            if len(pareto) > 1 and size < _LARGER * pareto[-2][0]:
                pareto.pop()
            pareto.append((size, accuracy, ensemble))
    return [ensemble for *_, ensemble in pareto]


def _points(problem: Problem, rng: np.random.Generator) -> _Points:
    grid = CodeGrid.of(problem.domain, problem.target.lut_inputs)
    chosen = rng.permutation(len(problem.rows))[: 2 * _POINTS // 3]
    rows, features = problem.rows[chosen], problem.features_to_read(_FEATURES).tolist()
    # Noisy copies with the float model's labels smooth the boundary.
    copies = np.resize(rows, (_POINTS - len(rows), rows.shape[1]))
    copies = Jitter(problem.domain, rows, rng).noisy(copies, _NOISE)
    codes = np.hstack([grid.codes(part, features) for part in (rows, copies)])
    labels = np.append(problem.labels[chosen], problem.model.predict(copies))
    limits = [_round_limits(column) for column in codes]
    bins = np.column_stack([np.searchsorted(*pair, side="right") for pair in zip(limits, codes, strict=True)])
    return _Points(grid, features, limits, bins, labels, grid.codes(problem.held_rows))


def _round_limits(codes: Ints) -> list[int]:
    """Returns the roundest code in each of `_LIMITS` equal shares of the points."""
    ends = np.unique(np.quantile(codes, np.linspace(0, 1, _LIMITS + 1), method="lower")).tolist()
    return [roundest(low + 1, high) for low, high in pairwise(ends)]


def _rounds(
    problem: Problem, points: _Points, recipe: _Recipe, rng: np.random.Generator
) -> Iterator[tuple[float, float, RoundedTrees]]:
    """Yields, after each round, a rough size, the accuracy on the held-out rows, and the trees so far."""
    grid, features, limits, bins, labels, held = points
    price, prices = recipe.price * len(labels), np.zeros((len(limits), _LIMITS + 1))
    for row, feature, each in zip(prices, features, limits, strict=True):
        row[1 : len(each) + 1] = [price * grid.comparator_cells(feature, limit) for limit in each]
    task, span = problem.model.task, 2**recipe.leaf_bits - 1
    targets, weights = task.targets(labels), problem.class_weights[labels]

    def few_bits(newton: Floats) -> Floats:
        steps = np.round(_RATE * newton / recipe.step).clip(-span, span)
        lowest = np.ceil((steps.min() + steps.max() - span) / 2)
        return recipe.step * steps.clip(lowest, lowest + span)

    growth = Growth(recipe.depth, l2=1, least_curvature=1, split_price=price)
    held_weights = problem.class_weights[problem.held_labels]
    sums = np.zeros((targets.shape[1], held.shape[1]))
    trees: list[Tree] = []
    size, best, best_round = 0.0, -1.0, 0
    boosting = boost(bins, targets, weights, growth, prices, rng, few_bits, task.loss)
    for done, (grown, _) in enumerate(islice(boosting, _ROUNDS)):
        for tree in grown:
            splits = (
                TreeSplit(features[n], limits[n][int(rank) - 1], *rest) for n, rank, *rest in tree.splits
            )
            trees.append(tree := Tree(tuple(splits), tree.leaves / recipe.step, tree.outputs))
            sums[tree.outputs] += tree.leaves[tree.leaf_of(held), 0]
            size += _SPLIT_CELLS * len(tree.splits) + _LEAF_BIT_CELLS * int(np.ptp(tree.leaves)).bit_length()
        # Whole steps keep the sums narrow, and with them the comparisons between classes.
        base = recipe.step * np.round(task.loss.prior(targets, weights) / recipe.step)
        ensemble = RoundedTrees(grid, tuple(trees), base, recipe.step)
        accuracy = float(held_weights @ (decide(ensemble.scores(sums).T) == problem.held_labels))
        yield size, accuracy / held_weights.sum(), ensemble
        if accuracy > best:
            best, best_round = accuracy, done
        elif done - best_round >= _PATIENCE:
            return
