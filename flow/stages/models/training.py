"""The stages that train a float model: `train` and `tune`."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ....common.cluster import use_scheduler
from ....common.errors import InputError
from ....common.notices import warning
from ....common.progress import Progress, silent
from ....common.text import counted, listed, printable, quoted
from ....datasets.split_notices import describe_split
from ....datasets.table import Table, TaskName
from ....features.missed import missed_truths, with_missed
from ....quantize.options import QuantizeOptions
from ....spec.front.pixels import PixelFront
from ....train.families import FAMILIES
from ....train.importing.binding import Binding
from ....train.model import DenseLayer, FloatModel
from ....train.network.descent import HIDDEN
from ....train.options import ClassWeight, Ranges, TrainOptions, checked_ranges
from ....train.selection.tuning import Grid, Selection, cross_validate
from ....train.trainer import Training, train_model
from ...sources.media import FrontData
from ...sources.tables import Source, TableOptions
from ...store.arrays import EXAMPLES, FRONT, write_examples
from ...store.contents import Run
from ...store.folder import StrPath
from ...store.records import DataRecord, FrontRecord, TrainRecord, TrialRecord, record_of
from ...store.replacing import replace_model
from ..options import options_as_keywords
from ..result import Result, save
from .reading import read_step

DEFAULT_OUT = "gatemint-out"
_ESTIMATE_EFFORT = 0.01  # a token search: the sizes only have to tell the candidates apart
_ESTIMATE_ROWS = 2000  # bounds the time of each such search

log = logging.getLogger("gatemint")


def train(
    table: Source = None,
    out: StrPath = DEFAULT_OUT,
    *,
    labels: ArrayLike | None = None,
    reading: TableOptions | None = None,
    training: TrainOptions | None = None,
    progress: Progress = silent,
) -> Result:
    """Trains on a table or a folder, or by default on a synthetic sample. `labels` goes with an array."""
    run = Run.begin(out, source=table)
    reading, training = reading or TableOptions(), training or TrainOptions()
    train_step(run, *read_step(run, table, labels, reading, training, progress), progress)
    _advise_budget(run)
    return save(run)


@options_as_keywords
def tune(
    table: Source = None,
    out: StrPath = DEFAULT_OUT,
    *,
    labels: ArrayLike | None = None,
    reading: TableOptions | None = None,
    grid: Grid,
    folds: int = 5,
    seed: int = 0,
    class_weight: ClassWeight | None = None,
    ranges: Ranges | None = None,
    shape: tuple[int, int] | None = None,
    warp: float | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Result:
    """Cross-validates each combination of the choices, and keeps the best model. None tries a usual few."""
    run = Run.begin(out, source=table)
    shared = TrainOptions(seed=seed, class_weight=class_weight, ranges=ranges, shape=shape, warp=warp)
    with use_scheduler(scheduler):
        given, shared = read_step(run, table, labels, reading or TableOptions(), shared, progress)
        rows, spans = (given, shared.ranges) if isinstance(given, Table) else _features_to_tune(given)
        selection = cross_validate(
            rows,
            grid,
            folds=folds,
            seed=seed,
            class_weight=class_weight,
            ranges=spans,
            shape=shared.shape,
            warp=shared.warp,
            progress=progress,
        )
        for notice in selection.notices:
            log.warning("%s", notice)
        trials = _trial_records(selection, shared.ranges, progress)
        if isinstance(given, Table):
            store_training(run, selection.best.training, trials=trials)
        else:
            options = msgspec.structs.replace(selection.best.options, ranges=shared.ranges)
            train_behind_front(run, given, options, progress, trials)
    _advise_budget(run)
    return save(run)


def _advise_budget(run: Run) -> None:
    """Warns if training chose so many pixels that a faithful circuit would outgrow a small board."""
    if not isinstance(run.front, PixelFront) or not isinstance(
        first := run.float_model.layers[0], DenseLayer
    ):
        return
    from ....features.offers.pixels import MOST_COPIED_WEIGHTS

    if first.weights.size > MOST_COPIED_WEIGHTS:
        log.warning(
            "A faithful circuit would hold over %s weights, which a small board may lack room for: quantize "
            "with --max-cells or --goal smallest, or use `gatemint run`, which takes fewer pixels.",
            f"{first.weights.size:,}",
        )


def train_step(run: Run, given: Table | FrontData, options: TrainOptions, progress: Progress) -> None:
    if isinstance(given, Table):
        store_training(run, train_model(given, options, progress=progress))
    else:
        train_behind_front(run, given, options, progress)


def sized_for(
    options: TrainOptions, quantizing: QuantizeOptions | None, task: TaskName = "classification"
) -> TrainOptions:
    """Returns `options` with the small default network, if the circuit is to be a copy of it.

    The wider one that images get can have more weights than a small board holds.
    """
    is_default = options.hidden is None and options.model in (None, "mlp") and task != "anomaly"
    if not (options.shape and is_default) or (quantizing and quantizing.retrains):
        return options
    return msgspec.structs.replace(options, hidden=HIDDEN)


def _features_to_tune(given: FrontData) -> tuple[Table, Ranges]:
    from ....features.training import feature_ranges

    examples = given.examples
    parts = np.empty(len(examples.table), dtype=np.int64)
    for part, rows in enumerate(vars(examples.split).values()):
        parts[rows] = part
    return replace(examples.for_model(examples.table), parts=parts), feature_ranges(examples.front)


def train_behind_front(
    run: Run,
    given: FrontData,
    options: TrainOptions,
    progress: Progress,
    trials: tuple[TrialRecord, ...] = (),
) -> None:
    from ....features.training import train_examples

    examples = given.examples
    run.folder.claim([FRONT, EXAMPLES])
    record = msgspec.structs.replace(
        given.record,
        files=examples.origins.files,
        changes=(*examples.changed,),
        missed=examples.missed.files if examples.missed else (),
    )
    training = train_examples(examples, options, progress)
    training = replace(training, metrics=with_missed(training.model.task, training.metrics, examples.missed))
    in_no_fold = sum(len(truths) for part, truths in missed_truths(examples.missed).items() if part != "test")
    if trials and in_no_fold:
        text = (
            f"The figures over folds leave out {counted(in_no_fold, 'clip')} that gave no event, and so no "
            "answer from any candidate. The kept model's own figures show such clips as missed."
        )
        training = replace(training, notices=(*training.notices, warning("missed-in-folds", text)))
    store_training(run, training, given.row_noun, trials=trials, front=record)
    write_examples(run.folder, examples)
    run.remember(sample_rate=given.told.rate, unit=given.told.unit)


def _trial_records(selection: Selection, told: Ranges | None, progress: Progress) -> tuple[TrialRecord, ...]:
    """Returns each candidate with the ranges that the user `told`, and none for a front end's features."""
    from joblib import Parallel, delayed

    best = selection.best.training
    assert best.table
    shuffled = np.random.default_rng(best.options.seed).permutation(best.split.fitting)
    rows = best.table.values[shuffled[:_ESTIMATE_ROWS]]
    estimates = Parallel(n_jobs=-1, return_as="generator")(
        delayed(_estimate_cells)(trial.training.model, rows) for trial in selection.trials
    )
    records: list[TrialRecord] = []
    progress("Estimating sizes", 0, len(selection.trials))
    for cells, trial in zip(estimates, selection.trials, strict=True):
        options = used_settings(msgspec.structs.replace(trial.training.options, ranges=told))
        records.append(record_of(trial, TrialRecord, options=options, estimated_cells=cells))
        progress("Estimating sizes", len(records), len(selection.trials))
    return tuple(records)


def _estimate_cells(model: FloatModel, rows: np.ndarray) -> int | None:
    """Returns the cells of the one-stage parallel core (or a kernel's serial core) after a token search."""
    from ....hdl.serial.cost import estimate_serial
    from ....quantize.circuit.cost import estimate_cost
    from ....quantize.circuit.lowering import can_unroll
    from ....quantize.quantizer import quantize

    try:
        fixed = quantize(model, rows, None, QuantizeOptions(effort=_ESTIMATE_EFFORT)).model
    except InputError:  # too large for fixed point, which `quantize` will explain if this model wins
        return None
    return (estimate_cost(fixed, 1) if can_unroll(fixed) else estimate_serial(fixed)).logic_cells


def store_training(run: Run, training: Training, noun: str = "row", **fields: Any) -> None:
    for name in ("metrics", "history", "support_rows", "class_weights"):
        fields[name] = getattr(training, name)
    options = training.options
    store_model(run, training, noun, seed=options.seed, options=used_settings(options), **fields)


def used_settings(options: TrainOptions) -> dict[str, Any]:
    return {name: value for name, value in msgspec.to_builtins(options).items() if value is not None}


def _describe_warps(options: Mapping[str, Any]) -> str:
    if not options.get("warp"):
        return "The images are not warped."
    is_trained_on_them = "model" in options and FAMILIES[options["model"]].warps
    scope = "" if is_trained_on_them else ", for the logic search alone"
    return f"The images are warped at strength {options['warp']:g}{scope}."


def _describe_groups(record: FrontRecord | None) -> str:
    """Returns a clause that names the groups which `--group` held out, or nothing."""
    parts = {"tested": record.test_groups, "validated": record.validation_groups} if record else {}
    held = [f"{verb} on {listed(map(quoted, names))}" for verb, names in parts.items() if names]
    return f"; the model is {', and '.join(held)}" if held else ""


def store_model(run: Run, made: Training | Binding, noun: str = "row", **fields: Any) -> None:
    """Begins the run afresh from a model. `noun` names a row, and `fields` go to its `TrainRecord`."""
    table = made.table
    assert table is not None
    recipe = fields["options"].get("recipe")
    prescribed = f"the rows were split as the recipe {recipe} prescribes"
    method = prescribed if recipe else describe_split(table, made.split, noun)
    method += _describe_groups(fields.get("front"))
    log.info("%s.", method[0].upper() + method[1:])
    if "shape" in fields["options"]:
        log.info("%s", _describe_warps(fields["options"]))
    for notice in made.notices:
        log.warning("%s", notice)
    counts = None
    if table.labels is not None:
        counts = tuple(np.bincount(table.labels, minlength=len(table.classes)).tolist())
    source = printable(table.source)
    data = record_of(table, DataRecord, source=source, rows=len(table), class_counts=counts, split=method)
    replace_model(run, made.model, table, made.split, TrainRecord(data=data, notices=made.notices, **fields))
    run.remember(ranges=checked_ranges(fields["options"].get("ranges") or {}))
