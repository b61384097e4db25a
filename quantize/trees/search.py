"""The search among circuits of trees: a float model's own trees rounded, or small ones grown in its place."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...common.errors import InputError
from ...common.progress import Progress
from ...spec.decision import decide
from ...train.model import FloatModel
from ...train.trees.layer import Tree, TreeLayer
from ..goals.bounded import JITTER_ALLOWANCE, UNIFORM_ALLOWANCE, BoundedGoal
from ..goals.faithful import Faithful
from ..goals.fidelity import comparable
from ..goals.jitter import Jitter
from ..goals.values.smallest import SmallestValue
from ..options import QuantizeOptions
from ..problem import Attempt, Problem
from .assembly import assemble
from .grid import CodeGrid
from .rounding import TrimGoal, Trimmer, float_trees, round_leaves
from .students import students

_PROBES = 5000  # of each kind; they are not the goal's own, which so stay a fair test
_SAFE_SHARE = 15 / 16  # of the tolerance; the rest is for the factor that scales a forest's scores
_LABEL_TOLERANCE = 0.3  # for a label alone, errors matter only as a hint of flips between the points
_ROOM_LOSS = 0.03  # the mean loss of the error that a regressor may add: a few times what its leaves add
_MAX_LEAF_BITS = 20
_PRICE_STEP = 4.0  # until the price is bracketed
_RETRIES = 3  # after a missed goal, each with another leaf bit and a lower price
_TRIES, _SPLITS_TRIED = 6, 3000  # prices bisected at effort 1: at most so many, on about so many splits
_SPLITS_A_CELL = 3  # trimming does not keep more than this and stay accurate
_MOST_SPLITS = 40_000  # at effort 1: they take minutes to trim, and become about 25,000 cells


class _LossLimits(NamedTuple):
    """The mean loss that may come from each source."""

    leaves: float
    splits: float
    """If every split saved a cell at this price."""


# Each split holds few rows, so trimming up to the tolerance on those would break it on new rows. Staying far
# within it takes about half as many cells again, and flips a third to a tenth as many new rows.
_FAITHFUL, _LABEL_ONLY = _LossLimits(5e-4, 8e-3), _LossLimits(1e-2, 1e-1)


def check_size(model: FloatModel, options: QuantizeOptions) -> None:
    """Refuses at once to follow trees so large that trimming them could take an hour."""
    if model.family != "trees" or options.retrains:
        return
    if (splits := _splits(model)) > (most := _most_splits(options)):
        raise InputError(
            f"the trees have {splits:,} splits, and a faithful circuit takes up to a logic cell for each, so "
            f"the limit is {most:,}. Use --max-cells, such as --max-cells 1000, which learns a small circuit "
            "from the trees; or train fewer or shallower ones. "
            f"--effort {math.ceil(splits / _MOST_SPLITS)} raises the limit, for a very long search"
        )


def _splits(model: FloatModel) -> int:
    layer = model.layers[0]
    assert isinstance(layer, TreeLayer)
    return sum(len(tree.splits) for tree in layer.trees)


def _most_splits(options: QuantizeOptions) -> int:
    return round(_MOST_SPLITS * max(options.effort, 1))


def candidates(problem: Problem, progress: Progress) -> list[Attempt]:
    if bits := problem.options.bits:
        grid = CodeGrid.of(problem.domain, problem.target.lut_inputs, bits)
        trees = float_trees(problem.model, grid, problem.rows)
        return [problem.assess(assemble(round_leaves(problem.model, grid, trees, bits), problem))]
    grown = students(problem, progress) if problem.options.retrains else []
    attempts = [problem.assess(assemble(ensemble, problem)) for ensemble in grown]
    if problem.model.family != "trees" or _splits(problem.model) > _most_splits(problem.options):
        return attempts
    return [*attempts, *_trimmed(problem, problem.cells_to_beat(attempts), progress)]


def _trim_goal(problem: Problem, grid: CodeGrid) -> TrimGoal:
    model, domain, goal, rows = problem.model, problem.domain, problem.goal, problem.rows
    rng = np.random.default_rng([problem.options.seed, 6])
    near = Jitter(domain, rows, rng).draw(_PROBES)
    points, flip_loss = np.vstack([rows, near]), 0.0
    if isinstance(goal, BoundedGoal):
        points = np.vstack([points, domain.probes(_PROBES, rng)])
        shares = np.repeat([_SAFE_SHARE, JITTER_ALLOWANCE, UNIFORM_ALLOWANCE], [len(rows), _PROBES, _PROBES])
        allowed = goal.tolerance * shares - goal.table_error
    elif isinstance(goal, SmallestValue):
        allowed = np.full(len(points), math.sqrt(goal.room / _ROOM_LOSS))
    else:
        allowed, flip_loss = np.full(len(points), _LABEL_TOLERANCE), 1.0
    strict = (np.arange(len(points)) < len(rows)) & isinstance(goal, BoundedGoal)
    must_agree = strict & np.resize(goal.must_agree if isinstance(goal, Faithful) else False, len(points))
    scores, cut = model.scores(points), problem.stage.cut
    values = np.ascontiguousarray(comparable(model.head, scores + cut).T)
    codes = grid.codes(points)
    return TrimGoal(model.head, cut, codes, values, decide(scores), allowed, strict, must_agree, flip_loss)


def _leaf_bits(model: FloatModel, grid: CodeGrid, trees: list[Tree], goal: TrimGoal, loss: float) -> int:
    """Returns the fewest bits at which rounding the leaves adds at most `loss` to the mean."""

    def mean_loss(bits: int) -> float:
        rounded = round_leaves(model, grid, trees, bits)
        scores = rounded.step * rounded.sums(goal.codes) + rounded.base[:, None]
        return float(np.minimum(goal.loss(scores, np.arange(len(goal.labels))), 1).mean())

    least = mean_loss(_MAX_LEAF_BITS)
    return next(bits for bits in range(1, _MAX_LEAF_BITS + 1) if mean_loss(bits) <= least + loss)


def _trimmed(problem: Problem, useful_cells: float, progress: Progress) -> Iterator[Attempt]:
    """Yields trimmed trees. For a label alone, it bisects for the price that just meets goal or budget."""
    model, budget = problem.model, problem.budget
    grid = CodeGrid.of(problem.domain, problem.target.lut_inputs)
    trees = float_trees(model, grid, problem.rows)
    splits = max(sum(len(tree.splits) for tree in trees), 1)
    if splits > _SPLITS_A_CELL * useful_cells:
        return
    goal, limits = _trim_goal(problem, grid), _LABEL_ONLY if problem.options.label_only else _FAITHFUL
    bits = _leaf_bits(model, grid, trees, goal, limits.leaves)
    # With many classes the cells are mostly in the leaves, and trimming the splits saves less for its error.
    price = limits.splits * len(goal.labels) / splits / math.sqrt(len(goal.values))
    affordable = round(problem.options.effort * min(_TRIES, _SPLITS_TRIED / splits))
    tries = max(affordable, 1) if problem.options.label_only else 1
    low, high, found = 0.0, math.inf, bool(budget)
    for done in range(tries + _RETRIES):
        progress("Trimming the trees", done, max(tries, done + 1))
        trimmer = Trimmer(round_leaves(model, grid, trees, bits), goal)
        trimmer.tune_leaves(0)
        trimmer.place_limits(price)
        trimmer.tune_leaves(price)
        if affordable > 1:
            trimmer.place_limits(price, again=True)
        yield (attempt := problem.assess(assemble(trimmer.ensemble, problem)))
        found |= attempt.verdict.met
        if found and done + 1 >= tries:
            return
        if attempt.cells > budget if budget else attempt.verdict.met:
            low, price = price, math.sqrt(price * high) if high < math.inf else price * _PRICE_STEP
        else:
            high, price = price, math.sqrt(low * price) if low else price / _PRICE_STEP
        bits += not found
