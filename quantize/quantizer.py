"""From a float model to a fixed-point one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ..common.arrays import Ints, as_rows
from ..common.errors import InputError
from ..common.notices import unfit, warning
from ..common.progress import Progress, silent
from ..datasets.split import deal
from ..train.model import DenseLayer, FloatModel
from . import choice
from .circuit.cost import least_cells
from .families import families_for
from .fixed.model import FixedModel
from .goals.domain import Domain
from .goals.faithful import Faithful
from .goals.fidelity import measure_fidelity
from .goals.output_stage import OutputStage
from .goals.rows import Rows
from .goals.smallest import Smallest
from .options import MIN_CELLS, QuantizeOptions
from .problem import Attempt, Problem
from .results import Quantization, SearchSummary

_FRESH_PROBES = 100_000
_HELD_SHARE = 0.25  # as the validation rows are of the training and validation rows
_MOST_ROWS = 32_000  # for a label-only search: they give an accuracy to a few tenths of a point


def quantize(
    model: FloatModel,
    rows: ArrayLike,
    labels: ArrayLike | None = None,
    options: QuantizeOptions | None = None,
    *,
    held_out: int | None = None,
    class_weights: Sequence[float] | None = None,
    serial_cells: Callable[[FixedModel], int] = least_cells,
    front_cells: int = 0,
    progress: Progress = silent,
) -> Quantization:
    """The cheapest circuit found that meets `options`, or the nearest; or the best within `max_cells`.

    `rows` and `labels` (indices into the model's classes) are the training and then the `held_out` validation
    rows, never the test rows. Without `held_out`, a random quarter is held out. Without labels, the float
    model's own stand in. `front_cells` are those of a front end that computes the features, if one does; they
    count against `max_cells`.
    """
    options = options or QuantizeOptions()
    if (max_cells := options.max_cells) and front_cells:
        if max_cells < front_cells + MIN_CELLS:
            raise InputError(
                f"--max-cells {max_cells} is too small: the front end may take {front_cells} alone"
            )
        options = replace(options, max_cells=max_cells - front_cells)
    families = families_for(model, options)
    x = model.clamp(as_rows(rows, len(model.features)))
    truth = model.predict(x) if labels is None else _as_labels(labels, len(x), len(model.classes))
    domain = Domain.of(
        model.features, x, options, truth, [bound.feature for bound in model.bounds], bool(front_cells)
    )
    model = msgspec.structs.replace(model, bounds=())  # the circuit's inputs do the clamping
    covered, stage, teacher = domain.clamp(x), OutputStage.of(model, options), _centred(model)
    given = Rows(covered, truth, np.ones(len(model.classes)), labelled=labels is not None)
    with threadpool_limits(1):  # the order of a threaded sum could change the result
        if options.label_only:
            given = _hold_out(given, held_out, class_weights, options.seed)
            if given.labelled:
                given = given.leaning_as(teacher.scores(given.values), moved=bool(stage.cut))
            given = given.thinned(_MOST_ROWS, np.random.default_rng([options.seed, 5]))
        goal = (Smallest if options.label_only else Faithful)(teacher, domain, given, stage, options)
        attempts: list[Attempt] = []
        for family in families:
            problem = Problem(goal, tuple(attempts), serial_cells)
            attempts += [one._replace(family=family.name) for one in family.candidates(problem, progress)]
    if options.max_cells:
        # One lucky row of a heavy class must not decide.
        tie = float(np.ptp(given.class_weights[given.labels])) / (given.held or len(given))
        chosen = choice.most_accurate(attempts, options.max_cells, tie)
    else:
        chosen = choice.cheapest(attempts, len(x), pipelined=not options.label_only)
    best = choice.repriced(chosen)
    attempts = [best if one is chosen else one for one in attempts]

    met = bool(options.max_cells) or best.verdict.met
    fresh = domain.uniform(_FRESH_PROBES, np.random.default_rng([options.seed, 0]))
    summary = SearchSummary(
        goal="smallest" if options.label_only else "faithful",
        tolerance=options.tolerance,
        bits=options.bits,
        meets_goal=met,
        fitted=measure_fidelity(model, best.model, covered, options.tolerance),
        probes=measure_fidelity(model, best.model, fresh, options.tolerance),
        dropped_features=tuple(field.name for field in best.model.inputs if not field.bits),
        dropped_neurons=best.dropped_neurons,
        candidates=() if options.bits else choice.sample(attempts, best),
        notices=(
            *(warning("input-range", text) for text in domain.notices(x)),
            *(warning("low-effort", text) for text in _effort_notice(attempts, best, options)),
            *([] if met else [unfit("goal-missed", goal.shortfall(best.model))]),
        ),
        family=best.family,
        logic_cells=best.cells,
        max_cells=max_cells,
        front=choice.front(attempts, best) if options.label_only else (),
        float_accuracy=goal.float_accuracy,
    )
    return Quantization(best.model, summary)


def _centred(model: FloatModel) -> FloatModel:
    """The same labels with no threshold, which is how a circuit decides."""
    *body, last = model.layers
    assert isinstance(last, DenseLayer)
    return msgspec.structs.replace(
        model, layers=(*body, DenseLayer(last.weights, last.bias - model.cut)), threshold=None
    )


def _as_labels(labels: ArrayLike, rows: int, classes: int) -> Ints:
    array = np.asarray(labels)
    if array.shape != (rows,) or array.dtype.kind not in "iu" or ((array < 0) | (array >= classes)).any():
        raise InputError(f"labels must be {rows} class indices from 0 to {classes - 1}")
    return array.astype(np.int64)


def _hold_out(rows: Rows, count: int | None, class_weights: Sequence[float] | None, seed: int) -> Rows:
    if count is None:
        held = deal(
            rows.values, rows.labels, (1 - _HELD_SHARE, _HELD_SHARE), np.random.default_rng([seed, 4])
        )
        order, count = np.argsort(held, kind="stable"), int(held.sum())
        rows = replace(rows, values=rows.values[order], labels=rows.labels[order])
    rows = replace(rows, held=count)
    return rows if class_weights is None else rows.weighted(np.array(class_weights))


def _effort_notice(attempts: Sequence[Attempt], best: Attempt, options: QuantizeOptions) -> Iterator[str]:
    """Says so if a shortened search nearly met the goal in half the cells, or had to stop pruning."""
    if options.effort >= 1 or options.max_cells or not best.verdict.met:
        return
    hurried = any(one.hurried for one in attempts if one.family == best.family)
    if hurried or any(2 * one.cells <= best.cells and one.verdict.near for one in attempts):
        yield (
            f"--effort {options.effort:g} stopped the search early, so the circuit of about {best.cells} "
            "cells may be several times larger than it need be; leave out --effort"
        )
