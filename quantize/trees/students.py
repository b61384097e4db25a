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
from ...train.trees.layer import Tree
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


def students(problem: Problem, progress: Progress) -> list[RoundedTrees]:
    """Returns the Pareto front of the grown trees, by their accuracy on the held-out rows."""
    grid = CodeGrid.of(problem.domain, problem.target.lut_inputs)
    rng = np.random.default_rng([problem.options.seed, 5])
    chosen = rng.permutation(len(problem.rows))[: 2 * _POINTS // 3]
    rows = problem.rows[chosen]
    # Noisy copies with the float model's labels smooth the boundary.
    copies = np.resize(rows, (_POINTS - len(rows), rows.shape[1]))
    copies = Jitter(problem.domain, rows, rng).noisy(copies, _NOISE)
    codes = grid.codes(np.vstack([rows, copies]))
    labels = np.append(problem.labels[chosen], problem.model.predict(copies))
    recipes = _RECIPES[: max(round(len(_RECIPES) * problem.options.effort), 1)]
    found: list[tuple[float, float, RoundedTrees]] = []
    for done, recipe in enumerate(recipes):
        progress("Growing trees", done, len(recipes))
        found += _rounds(problem, grid, codes, labels, recipe, rng)
    pareto: list[tuple[float, float, RoundedTrees]] = []
    for size, accuracy, ensemble in sorted(found, key=lambda one: one[0]):
        if not pareto or accuracy > pareto[-1][1]:
            if len(pareto) > 1 and size < _LARGER * pareto[-2][0]:
                pareto.pop()
            pareto.append((size, accuracy, ensemble))
    return [ensemble for *_, ensemble in pareto]


def _round_limits(codes: Ints) -> list[int]:
    """Returns the roundest code in each of `_LIMITS` equal shares of the points."""
    ends = np.unique(np.quantile(codes, np.linspace(0, 1, _LIMITS + 1), method="lower")).tolist()
    return [roundest(low + 1, high) for low, high in pairwise(ends)]


def _rounds(
    problem: Problem, grid: CodeGrid, codes: Ints, labels: Ints, recipe: _Recipe, rng: np.random.Generator
) -> Iterator[tuple[float, float, RoundedTrees]]:
    """Yields, after each round, a rough size, the accuracy on the held-out rows, and the trees so far."""
    limits = [_round_limits(column) for column in codes]
    bins = np.column_stack([np.searchsorted(*pair, side="right") for pair in zip(limits, codes, strict=True)])
    price, prices = recipe.price * len(labels), np.zeros((len(limits), _LIMITS + 1))
    for feature, each in enumerate(limits):
        prices[feature, 1 : len(each) + 1] = [price * grid.comparator_cells(feature, limit) for limit in each]
    task, span = problem.model.task, 2**recipe.leaf_bits - 1
    targets, weights = task.targets(labels), problem.class_weights[labels]

    def few_bits(newton: Floats) -> Floats:
        steps = np.round(_RATE * newton / recipe.step).clip(-span, span)
        lowest = np.ceil((steps.min() + steps.max() - span) / 2)
        return recipe.step * steps.clip(lowest, lowest + span)

    growth = Growth(recipe.depth, l2=1, least_curvature=1, split_price=price)
    held, held_weights = grid.codes(problem.held_rows), problem.class_weights[problem.held_labels]
    sums = np.zeros((targets.shape[1], held.shape[1]))
    trees: list[Tree] = []
    size, best, best_round = 0.0, -1.0, 0
    boosting = boost(bins, targets, weights, growth, prices, rng, few_bits, task.loss)
    for done, (grown, _) in enumerate(islice(boosting, _ROUNDS)):
        for tree in grown:
            splits = (one._replace(limit=limits[one.feature][int(one.limit) - 1]) for one in tree.splits)
            trees.append(tree := Tree(tuple(splits), tree.leaves / recipe.step, tree.outputs))
            sums[tree.outputs] += tree.leaves[tree.leaf_of(held), 0]
            size += _SPLIT_CELLS * len(tree.splits) + _LEAF_BIT_CELLS * int(np.ptp(tree.leaves)).bit_length()
        # Whole steps keep the sums narrow, and with them the comparisons between classes.
        base = recipe.step * np.round(task.loss.prior(targets, weights) / recipe.step)
        ensemble = RoundedTrees(grid, tuple(trees), base, recipe.step)
        accuracy = float(held_weights @ (decide(ensemble.scores(sums).T) == problem.held_labels))
        yield size, accuracy, ensemble
        if accuracy > best:
            best, best_round = accuracy, done
        elif done - best_round >= _PATIENCE:
            return
