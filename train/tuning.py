"""Choosing a model and its options by stratified k-fold cross-validation."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from ..common.errors import InputError
from ..common.limits import MIN_CLASSES
from ..common.notices import Notice
from ..common.progress import Progress, silent
from ..datasets.split import SHARES, Split, assign_rows, split_rows, with_relations
from ..datasets.table import Table
from .families import FAMILIES, complete
from .fitting import Performance, ScaledRows
from .network.descent import DivergenceError
from .options import ClassWeight, Counts, ModelKind, Ranges, TrainOptions, flag
from .rare_classes import fit_every_class, has_rare_class
from .strength import with_strength
from .tasks import trainable_task
from .tasks.class_notices import split_unit
from .trainer import Training, fit_model, train_model

MAX_FOLDS = 100
MAX_CANDIDATES = 1000
_OPTIONS = {"rates": "rate", "regularizations": "regularization", "depths": "depth"}  # for a Grid's axes


@dataclass(frozen=True, kw_only=True)
class Grid:
    """The values to try, in every combination that a model reads. None tries a few that suit the table."""

    models: Sequence[ModelKind] | None = None
    hidden: Sequence[tuple[int, ...]] | None = None
    rates: Sequence[float] | None = None
    regularizations: Sequence[float] | None = None
    epochs: Sequence[int] | None = None
    trees: Sequence[int] | None = None
    depths: Sequence[int] | None = None


@dataclass(frozen=True, eq=False)
class Trial:
    options: TrainOptions
    accuracies: tuple[float, ...]
    """The accuracy on each held-out fold. Class weights weigh its rows, here and in `loss`."""
    loss: float
    """The mean loss over the held-out folds: cross-entropy for an MLP, hinge for an SVM."""
    training: Training
    """The candidate trained on the ordinary split. Its test figures play no part in the ranking."""

    @property
    def mean(self) -> float:
        return math.fsum(self.accuracies) / len(self.accuracies)

    @property
    def spread(self) -> float:
        """The sample standard deviation over folds."""
        return float(np.std(self.accuracies, ddof=1))

    @property
    def weights(self) -> int:
        return sum(math.prod(layer.shape) for layer in self.training.model.layers)


@dataclass(frozen=True, eq=False)
class Selection:
    trials: tuple[Trial, ...]
    """The trials, best mean accuracy first. Ties go to fewer weights, and then to less loss."""
    folds: int
    notices: tuple[str, ...]

    @property
    def best(self) -> Trial:
        return self.trials[0]


def cross_validate(
    table: Table,
    grid: Grid | None = None,
    *,
    folds: int = 5,
    seed: int = 0,
    class_weight: ClassWeight | None = None,
    ranges: Ranges | None = None,
    shape: tuple[int, int] | None = None,
    warp: float | None = None,
    progress: Progress = silent,
) -> Selection:
    """Ranks the grid's candidates on the training and validation rows of `split_rows(table, seed)`.

    The folds run through joblib, and give the same results under every backend.
    """
    from joblib import Parallel, delayed

    shared = TrainOptions(seed=seed, class_weight=class_weight, ranges=ranges, shape=shape, warp=warp)
    seed = shared.seed  # checked, and a plain int
    task, table = trainable_task(table), with_relations(table)
    split = split_rows(table, seed)
    task.check_split(table, split)
    splits = fold_splits(table, split, folds, seed)
    found = candidates(grid or Grid(), table, rows=len(split.train), seed=seed, shape=shared.shape)
    shared = with_strength(table, split, shared, progress)
    # Ranked by plain accuracy, the candidate that gives up a rare class would win.
    shared, weighing = _with_needed_weights(table, split, shared, found[0])
    options = [msgspec.structs.replace(each, **shared.for_any_model()) for each in found]
    jobs = [delayed(_attempt)(table, fold, each) for each in options for fold in (*splits, None)]
    results = []
    # Held here too: a backend's threads share the limit, and must not lift it for one another.
    with threadpool_limits(1):
        for result in Parallel(n_jobs=-1, return_as="generator")(jobs):
            results.append(result)
            progress("Cross-validating", len(results), len(jobs))

    trials, failures = [], []
    for number, each in enumerate(options):
        *scored, training = outcomes = results[number * (folds + 1) : (number + 1) * (folds + 1)]
        errors = [outcome for outcome in outcomes if isinstance(outcome, DivergenceError)]
        if errors:
            failures.append(f"Left out {describe(each)}: {errors[0]}.")
            continue
        loss = math.fsum(one.loss for one in scored) / folds
        training = replace(training, notices=weighing + training.notices)
        trials.append(Trial(each, tuple(one.accuracy for one in scored), loss, training))
    if not trials:
        raise DivergenceError(f"every candidate diverged. {failures[0]}")
    trials.sort(key=lambda trial: (-trial.mean, trial.weights, trial.loss))
    return Selection(tuple(trials), folds, tuple(failures))


def _with_needed_weights(
    table: Table, split: Split, shared: TrainOptions, first: TrainOptions
) -> tuple[TrainOptions, tuple[Notice, ...]]:
    """Returns `shared` with the class weights that the model of `first` needs, and their notice."""
    assert table.labels is not None
    if shared.class_weight is not None or not has_rare_class(table.labels[split.fitting]):
        return shared, ()
    usual = msgspec.structs.replace(shared, model=first.model)
    training = fit_every_class(lambda asked: fit_model(table, split, asked), usual)
    notices = tuple(notice for notice in training.notices if notice.code == "weighed")
    return msgspec.structs.replace(shared, class_weight=training.options.class_weight), notices


def fold_splits(table: Table, split: Split, folds: int, seed: int) -> list[Split]:
    """Returns splits of `split.fitting` whose test parts are the folds.

    Each has validation rows of its own, so that early stopping never sees the fold that it is scored on.
    """
    if not 2 <= folds <= MAX_FOLDS:
        raise InputError(f"--folds must be from 2 to {MAX_FOLDS}, not {folds}")
    rng = np.random.default_rng([seed, 2])  # a stream apart from the split's and the trainer's
    rows, table = np.sort(split.fitting), with_relations(table)
    assert table.labels is not None
    parts = assign_rows(table, rows, [1 / folds] * folds, rng, scatter_small=True)
    splits = []
    for fold in range(folds):
        held, rest = rows[parts == fold], rows[parts != fold]
        if not len(held) or len(np.unique(table.labels[rest])) < MIN_CLASSES:
            raise InputError(
                f"{table.source} has too few {split_unit(table)} for {folds} folds: lower --folds"
            )
        inner = assign_rows(table, rest, [share / sum(SHARES[:2]) for share in SHARES[:2]], rng)
        splits.append(Split(rest[inner == 0], rest[inner == 1], held))
    return splits


def candidates(
    grid: Grid, table: Table, *, rows: int, seed: int, shape: tuple[int, int] | None = None
) -> list[TrainOptions]:
    """Returns every distinct combination in `grid`. `rows` counts the training rows."""
    kinds = grid.models or [kind for kind, one in FAMILIES.items() if one.usual or grid.trees or grid.depths]
    counts = Counts(rows, len(table.features), len(table.classes))
    defaults = {kind: complete(TrainOptions(model=kind, shape=shape), counts) for kind in kinds}
    given = {_OPTIONS.get(axis, axis): values for axis, values in vars(grid).items() if axis != "models"}
    for name, values in given.items():
        if values and not any(name in FAMILIES[kind].reads for kind in kinds):
            raise InputError(f"{flag(name)} does not apply to --model {' or '.join(kinds)}")
    found: list[TrainOptions] = []
    for kind, default in defaults.items():
        reads = FAMILIES[kind].reads
        axes = {name: values or _open_axis(default, name) for name, values in given.items() if name in reads}
        if len(found) + math.prod(map(len, axes.values())) > MAX_CANDIDATES:
            raise InputError(f"the grid has more than {MAX_CANDIDATES} candidates, which is the limit")
        for values in product(*axes.values()):
            found.append(TrainOptions(model=kind, seed=seed, **dict(zip(axes, values, strict=True))))
            complete(found[-1], counts)  # refuses a bad combination before any work is done
    return list(dict.fromkeys(found))


def describe(options: TrainOptions) -> str:
    """Returns a candidate as the options of `gatemint train`."""
    words = [f"--model {options.model}"]
    for name, value in options.given().items():
        words.append(f"{flag(name)} {','.join(map(str, value)) if isinstance(value, tuple) else value}")
    if isinstance(options.class_weight, str):
        words.append(f"--class-weight {options.class_weight}")
    elif weights := options.class_weight:
        words += [f"--class-weight {shlex.quote(f'{label}={w}')}" for label, w in weights.items()]
    words += [f"--range {shlex.quote(f'{name}={a}:{b}')}" for name, (a, b) in (options.ranges or {}).items()]
    if options.shape:
        words.append("--shape {}x{}".format(*options.shape))
    if options.warp is not None:
        words.append(f"--warp {options.warp:g}")
    return " ".join(words)


def _open_axis(default: TrainOptions, name: str) -> tuple[Any, ...]:
    assert default.model
    family = FAMILIES[default.model]
    if name in family.choices:
        return tuple(dict.fromkeys([*family.choices[name], getattr(default, name)]))
    values = [getattr(default, name) * multiple for multiple in family.multiples.get(name, (1,))]
    whole = isinstance(getattr(default, name), int)
    # Short decimals, so that a candidate can be typed again exactly as it is shown.
    return tuple(math.ceil(value) if whole else float(f"{value:.2g}") for value in values)


def _attempt(
    table: Table, fold: Split | None, options: TrainOptions
) -> Performance | Training | DivergenceError:
    """Returns a candidate's performance on a fold or, with no fold, its training on the ordinary split."""
    try:
        if fold is None:
            return train_model(table, options)
        training = fit_model(table, fold, options)
    except DivergenceError as error:
        return error
    assert training.table and table.labels is not None
    model, labels = training.model, table.labels[fold.test]
    weights = None if training.class_weights is None else np.take(training.class_weights, labels)
    held = ScaledRows.of(training.table.values[fold.test], labels, weights)
    with threadpool_limits(1):
        scores = model.scores(held.x)
    loss = model.task.loss_for(model.head).value(scores, model.task.targets(labels), held.weights)
    accuracy = np.average(model.decide(scores) == labels, weights=held.weights)
    return Performance(loss / len(labels), float(accuracy))
