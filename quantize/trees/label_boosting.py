"""Boosts small trees for a label, with leaves that are a few steps of a logit."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats
from ...spec.decision import decide
from ...train.trees.boosting import boost
from ...train.trees.growing import Growth
from ...train.trees.layer import Tree
from ..problem import Problem
from .assembly import RoundedTrees
from .points import LEAF_BIT_CELLS, SPLIT_CELLS, TreePoints

_RATE = 0.7  # high, because each tree takes cells
_ROUNDS, _PATIENCE = 40, 6


class Recipe(NamedTuple):
    depth: int
    leaf_bits: int
    step: float
    """A leaf's step, in logits."""
    price: float
    """The mean loss that a logic cell must remove."""

    def rounds(
        self, problem: Problem, points: TreePoints, rng: np.random.Generator
    ) -> Iterator[tuple[float, float, RoundedTrees]]:
        """Yields, after each round, a rough size, the accuracy on the held-out rows, and the trees so far."""
        labels, held, step = points.labels, points.held, self.step
        task, span, price = problem.model.task, 2**self.leaf_bits - 1, self.price * len(labels)
        targets, weights = task.targets(labels), problem.class_weights[labels]

        def few_bits(newton: Floats) -> Floats:
            steps = np.round(_RATE * newton / step).clip(-span, span)
            lowest = np.ceil((steps.min() + steps.max() - span) / 2)
            return step * steps.clip(lowest, lowest + span)

        growth = Growth(self.depth, l2=1, least_curvature=1, split_price=price)
        held_weights = problem.class_weights[problem.held_labels]
        sums = np.zeros((targets.shape[1], held.shape[1]))
        trees: list[Tree] = []
        size, best, best_round, prices = 0.0, -1.0, 0, price * points.comparator_cells()
        boosting = boost(points.bins, targets, weights, growth, prices, rng, few_bits, task.loss)
        for done, (grown, _) in enumerate(islice(boosting, _ROUNDS)):
            for tree in (points.on_grid(one, step) for one in grown):
                trees.append(tree)
                sums[tree.outputs] += tree.leaves[tree.leaf_of(held), 0]
                size += (
                    SPLIT_CELLS * len(tree.splits) + LEAF_BIT_CELLS * int(np.ptp(tree.leaves)).bit_length()
                )
            # Whole steps keep the sums narrow, and with them the comparisons between classes.
            base = step * np.round(task.loss.prior(targets, weights) / step)
            ensemble = RoundedTrees(points.grid, tuple(trees), base, step)
            accuracy = float(held_weights @ (decide(ensemble.scores(sums).T) == problem.held_labels))
            yield size, accuracy / held_weights.sum(), ensemble
            if accuracy > best:
                best, best_round = accuracy, done
            elif done - best_round >= _PATIENCE:
                return


RECIPES = (
    Recipe(3, 2, 1.0, 1e-4),
    Recipe(4, 3, 0.5, 3e-5),
    Recipe(2, 2, 1.0, 1e-3),
    Recipe(4, 4, 0.25, 1e-5),
)
"""The most useful first, since a low effort takes only those."""
