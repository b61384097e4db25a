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
from ...train.network.backprop import as_targets
from ...train.trees.boosting import boost, prior
from ...train.trees.growing import Growth
from ...train.trees.layer import Tree
from ..problem import Problem
from .assembly import Ensemble
from .grid import Grid, roundest


class Style(NamedTuple):
    depth: int
    leaf_bits: int
    step: float
    """In logits."""
    price: float
    """The mean loss that a logic cell must remove."""


_STYLES = (Style(3, 2, 1.0, 1e-4), Style(4, 3, 0.5, 3e-5), Style(2, 2, 1.0, 1e-3), Style(4, 4, 0.25, 1e-5))
"""The most useful first, since a low effort takes only those."""
_RATE = 0.7  # high, because each tree takes cells
_ROUNDS, _PATIENCE = 40, 6
_LIMITS = 32  # of each feature
_POINTS = 12_000  # rows and their noisy copies together; more hardly help trees this small
_NOISE = 0.15  # of a copy, in standard deviations of each feature
_SPLIT_CELLS, _LEAF_BIT_CELLS = 1.5, 2  # roughly, for sorting out candidates before they are priced
_LARGER = 1.06  # candidates nearer in size than this are not worth pricing apart


def students(problem: Problem, progress: Progress) -> list[Ensemble]:
    """Those that no smaller one beats on the held-out rows."""
    grid, rng = Grid.of(problem.domain), np.random.default_rng([problem.options.seed, 5])
    points, labels = _lessons(problem, rng)
    styles = _STYLES[: max(round(len(_STYLES) * problem.options.effort), 1)]
    found: list[tuple[float, float, Ensemble]] = []
    for done, style in enumerate(styles):
        progress("Growing trees", done, len(styles))
        found += _rounds(problem, grid, grid.codes(points), labels, style, rng)
    front: list[tuple[float, float, Ensemble]] = []
    for size, accuracy, ensemble in sorted(found, key=lambda one: one[0]):
        if not front or accuracy > front[-1][1]:
            if len(front) > 1 and size < _LARGER * front[-2][0]:
                front.pop()
            front.append((size, accuracy, ensemble))
    return [ensemble for *_, ensemble in front]


def _lessons(problem: Problem, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Rows with their own labels, and noisy copies with the float model's, which smooth the boundary."""
    chosen = rng.permutation(len(problem.rows))[: 2 * _POINTS // 3]
    rows = problem.rows[chosen]
    copies = np.resize(rows, (_POINTS - len(rows), rows.shape[1]))
    copies = problem.domain.clamp(copies + _NOISE * rows.std(axis=0) * rng.standard_normal(copies.shape))
    return np.vstack([rows, copies]), np.append(problem.labels[chosen], problem.model.predict(copies))


def _round_limits(codes: Ints) -> list[int]:
    """The roundest code in each of `_LIMITS` equal shares of the points."""
    ends = np.unique(np.quantile(codes, np.linspace(0, 1, _LIMITS + 1), method="lower")).tolist()
    return [roundest(low + 1, high) for low, high in pairwise(ends)]


def _rounds(
    problem: Problem, grid: Grid, codes: Ints, labels: Ints, style: Style, rng: np.random.Generator
) -> Iterator[tuple[float, float, Ensemble]]:
    """After each round: a rough size, the accuracy on the held-out rows, and the trees so far."""
    limits = [_round_limits(column) for column in codes]
    bins = np.column_stack([np.searchsorted(*pair, side="right") for pair in zip(limits, codes, strict=True)])
    price, prices = style.price * len(labels), np.zeros((len(limits), _LIMITS + 1))
    for feature, each in enumerate(limits):
        prices[feature, 1 : len(each) + 1] = [price * grid.comparator_cells(feature, limit) for limit in each]
    classes, span = len(problem.model.classes), 2**style.leaf_bits - 1
    targets, weights = as_targets(labels, classes if classes > 2 else 1), problem.class_weights[labels]

    def few_bits(newton: Floats) -> Floats:
        steps = np.round(_RATE * newton / style.step).clip(-span, span)
        lowest = np.ceil((steps.min() + steps.max() - span) / 2)
        return style.step * steps.clip(lowest, lowest + span)

    growth = Growth(style.depth, l2=1, least_curvature=1, split_price=price)
    held, held_weights = grid.codes(problem.held_rows), problem.class_weights[problem.held_labels]
    sums = np.zeros((targets.shape[1], held.shape[1]))
    trees: list[Tree] = []
    size, best, best_round = 0.0, -1.0, 0
    for done, (grown, _) in enumerate(
        islice(boost(bins, targets, weights, growth, prices, rng, few_bits), _ROUNDS)
    ):
        for tree in grown:
            splits = (one._replace(limit=limits[one.feature][int(one.limit) - 1]) for one in tree.splits)
            trees.append(tree := Tree(tuple(splits), tree.leaves / style.step, tree.outputs))
            sums[tree.outputs] += tree.leaves[tree.leaf_of(held), 0]
            size += _SPLIT_CELLS * len(tree.splits) + _LEAF_BIT_CELLS * int(np.ptp(tree.leaves)).bit_length()
        # Whole steps keep the sums narrow, and with them the comparisons between classes.
        ensemble = Ensemble(
            grid, tuple(trees), style.step * np.round(prior(targets, weights) / style.step), style.step
        )
        accuracy = float(held_weights @ (decide(ensemble.scores(sums).T) == problem.held_labels))
        yield size, accuracy, ensemble
        if accuracy > best:
            best, best_round = accuracy, done
        elif done - best_round >= _PATIENCE:
            return
