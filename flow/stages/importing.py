"""The stage that takes a model which is already trained."""

import os
from dataclasses import replace
from pathlib import Path

import msgspec
from numpy.typing import ArrayLike

from ...common.errors import InputError
from ...common.progress import Progress, silent
from ...train.importing.binding import bind_model, feature_places, is_one_sided
from ...train.importing.onnx.graph import read_onnx
from ...train.metrics import measure_model
from ...train.model import FloatModel
from ...train.notices import imbalance_notices
from ...train.options import ClassWeight, Ranges, TrainOptions
from ..sources.tables import Source, TableOptions, announce, import_table
from ..store.contents import Run
from ..store.folder import StrPath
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
    progress: Progress = silent,
) -> Result:
    """Take a trained model, from an ONNX file or as it is. `data` gives the input ranges, by column order."""
    run = Run.begin(out)
    options = TrainOptions(seed=seed, class_weight=class_weight, threshold=threshold, ranges=ranges)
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
    if options != TrainOptions(**options.for_any_model()):
        raise InputError(
            "an imported model is already trained, so it takes no training option but --seed, "
            "--class-weight, --threshold and --range"
        )
    if data is None:
        raise InputError("an imported model needs --data TABLE, whose rows give the input ranges")
    path, ends_bare = Path(model) if isinstance(model, str | os.PathLike) else None, False
    if path:
        model, ends_bare = read_onnx(path)
    if not isinstance(model, FloatModel):
        raise InputError(f"expected a path or a FloatModel, not a {type(model).__name__}: see from_sklearn")
    table = import_table(data, labels, len(model.features), reading, progress)
    if path and (places := feature_places(model, table)):
        model = read_onnx(path, places)[0]  # so that the circuit's inputs follow the table's columns
    bound = bind_model(
        model,
        table,
        standardize=standardize,
        positive=reading.positive,
        seed=options.seed,
        ranges=options.ranges,
    )
    model, table, fitting = bound.model, bound.table, bound.split.fitting
    announce(table)
    if options.threshold is not None:
        model = msgspec.structs.replace(model, threshold=options.threshold)
    metrics = measure_model(model, table, bound.split)
    truth = model.predict(table.values[fitting]) if table.labels is None else table.labels[fitting]
    weights = options.class_weights(table.classes, truth)
    notices = (*bound.notices, *imbalance_notices(table.classes, metrics, options))
    store_model(
        run,
        replace(bound, model=model, notices=notices),
        seed=options.seed,
        options=used_settings(options) | {"standardize": standardize},
        metrics=metrics,
        class_weights=None if weights is None else tuple(weights.tolist()),
        imported_from=path.name if path else "Python",
        looks_like_regressor=ends_bare and is_one_sided(bound),
    )
