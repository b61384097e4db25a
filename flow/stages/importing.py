"""The stage that takes a model which is already trained."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from numpy.typing import ArrayLike

from ...common.errors import InputError
from ...common.progress import Progress, silent
from ...datasets.reading.reader import read_for_import
from ...datasets.table import Table
from ...train.importing.binding import bind_model, is_one_sided
from ...train.importing.files import read_model, refuse_foreign
from ...train.importing.origin import origin_of
from ...train.importing.trees.zeros import refuse_absent_zeros
from ...train.model import FloatModel
from ...train.options import ClassWeight, Ranges, TrainOptions
from ...train.strength import with_strength
from ..sources.media import refuse_other_media
from ..sources.tables import Source, TableOptions, as_path, chosen_columns, ready_to_split
from ..store.contents import Run
from ..store.folder import StrPath
from .reading import announce, with_remembered
from .result import Result, save
from .training import DEFAULT_OUT, store_model, used_settings


def import_model(
    model: StrPath | FloatModel,
    out: StrPath = DEFAULT_OUT,
    *,
    data: Source,
    labels: ArrayLike | None = None,
    reading: TableOptions | None = None,
    standardize: bool = False,
    seed: int = 0,
    class_weight: ClassWeight | None = None,
    threshold: float | None = None,
    ranges: Ranges | None = None,
    shape: tuple[int, int] | None = None,
    warp: float | None = None,
    progress: Progress = silent,
) -> Result:
    """Takes a trained model, as it is or from an ONNX, XGBoost or LightGBM file. `data` gives the ranges."""
    run = Run.begin(out)
    options = TrainOptions(
        seed=seed, class_weight=class_weight, threshold=threshold, ranges=ranges, shape=shape, warp=warp
    )
    import_step(run, model, data, labels, reading or TableOptions(), standardize, options, progress)
    return save(run)


def import_step(
    run: Run,
    model: StrPath | FloatModel,
    data: Source,
    labels: ArrayLike | None,
    reading: TableOptions,
    standardize: bool,
    options: TrainOptions,
    progress: Progress,
) -> None:
    path = Path(model) if isinstance(model, str | os.PathLike) else None
    if path:
        refuse_foreign(path)  # first, as no other advice would help
    if options != TrainOptions(**options.for_any_model()):
        raise InputError(
            "an imported model is already trained, so it takes no training option but --seed, "
            "--class-weight, --threshold, --range, --shape and --warp"
        )
    if data is None:
        raise InputError("an imported model needs --data TABLE, whose rows give the input ranges")
    if path:
        model = read_model(path)
    if not isinstance(model, FloatModel):
        raise InputError(f"expected a path or a FloatModel, not a {type(model).__name__}: see from_sklearn")
    origin = origin_of(model)
    table = _table_for(model, data, labels, reading, progress)
    options = with_remembered(options, run, table)
    bound = bind_model(
        model,
        table,
        standardize=standardize,
        positive=reading.positive,
        seed=options.seed,
        ranges=options.ranges,
        follow_table=path is not None,
    )
    model, table, fitting = bound.model, bound.table, bound.split.fitting
    rows = table.values[fitting]
    announce(table)
    if options.threshold is not None:
        # A threshold on trees without a sigmoid is read as a forest's probability, which is its score + 0.5.
        if model.is_forest and model.task.binary and abs(model.scores(rows)).max() > 0.5 + 1e-3:
            raise InputError("--threshold is a probability, and these trees give only raw scores")
        model = msgspec.structs.replace(model, threshold=options.threshold)
    metrics = model.measure(table, bound.split)
    truth = model.predict(rows) if table.labels is None else table.labels[fitting]
    weights = options.class_weights(table.classes, truth)
    options = with_strength(table, bound.split, options, progress)
    notices = (*bound.notices, *model.task.warnings(table.classes, metrics, options, trained=False))
    store_model(
        run,
        replace(bound, model=model, notices=notices),
        seed=options.seed,
        options=used_settings(options) | {"standardize": standardize},
        metrics=metrics,
        class_weights=None if weights is None else tuple(weights.tolist()),
        imported_from=path.name if path else "Python",
        looks_like_regressor=origin.ends_bare and is_one_sided(bound),
    )


def _table_for(
    model: FloatModel, data: Any, labels: ArrayLike | None, reading: TableOptions, progress: Progress
) -> Table:
    origin = origin_of(model)
    if hasattr(data, "tocsr") and origin.routings is not None:  # one of SciPy's sparse matrices
        refuse_absent_zeros("the data is a sparse matrix")
    if hasattr(data, "select_dtypes"):  # a data frame, whose dropped columns may hold text or gaps
        numbers = data.select_dtypes(["number", "bool"]).dropna(axis=1)
        named = [labels if isinstance(labels, str) else None, reading.label, reading.group, *reading.ignore]
        unreadable = set(origin.spare).difference(numbers.columns, named)
        data = data.drop(columns=list(unreadable), errors="ignore")
    refuse_other_media("an imported model, which takes the rows of a table", reading)
    if path := as_path(data, labels):
        table = read_for_import(path, len(model.features), reading, progress, origin.spare)
    else:
        table = chosen_columns(data, labels, reading)
    return ready_to_split(table, reading, progress)
