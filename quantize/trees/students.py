"""Small boosted trees grown for the circuit: on round limits, with few-bit leaves, at a price a cell.

The idea is TreeLUT's (Khataei and Bazargan, arXiv 2501.01511), which rounds the leaves only after training.
"""

import numpy as np

from ...common.progress import Progress
from ..problem import Problem
from . import label_boosting, value_boosting
from .assembly import RoundedTrees
from .points import TreePoints

_LARGER = 1.06  # candidates nearer in size than this are not worth pricing apart
# In multiples of the largest size that could be chosen: where trees have had their chance, for all that the
# size is rough, and where they are too far from what was asked for to be worth a place on the Pareto front.
_SCOUTED, _LISTED = 1.5, 8


def students(problem: Problem, progress: Progress) -> list[RoundedTrees]:
    """Returns the Pareto front of the grown trees, by their accuracy on the held-out rows.

    Returns none if the first recipe, given more cells than could be chosen, is far behind a rival.
    """
    rng = np.random.default_rng([problem.options.seed, 5])
    points, limit = TreePoints.of(problem, rng), problem.cells_to_beat()
    recipes = (label_boosting if problem.model.classes else value_boosting).RECIPES
    recipes = recipes[: max(round(len(recipes) * problem.options.effort), 1)]
    found: list[tuple[float, float, RoundedTrees]] = []
    for done, recipe in enumerate(recipes):
        progress("Growing trees", done, len(recipes))
        for size, accuracy, ensemble in recipe.rounds(problem, points, rng):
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
