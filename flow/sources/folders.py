"""From images or recordings to examples to train on, and to clips for a trained model."""

import logging
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...common.errors import InputError
from ...common.progress import Progress
from ...datasets.folders.files import NOUNS, Kind
from ...datasets.folders.groups import with_groups
from ...datasets.folders.listing import Listing, check_classes, list_classes
from ...datasets.table import Table, with_positive
from ...features.examples import RawSamples
from ...spec.front.base import FrameFront
from ...train.options import TrainOptions
from ..store.contents import Run
from .gathered import Gathered, refuse_flags
from .images import gather_images, model_images
from .recordings import gather_files, gather_table, model_windows
from .tables import Source, TableOptions, as_path, refuse_sampling, training_table

log = logging.getLogger("gatemint")


def training_rows(
    source: Source, labels: ArrayLike | None, reading: TableOptions, options: TrainOptions, progress: Progress
) -> Table | Gathered:
    """A table, or for a folder or with `--window` the features that a front end computes."""
    path = as_path(source, labels)
    if path and Path(path).is_dir():
        listing = _training_files(Path(path), reading)
        if listing.kind == "image":
            return gather_images(listing, reading, options, progress)
        refuse_flags("a folder of recordings", resize=reading.resize, bit_depth=reading.bit_depth)
        listing = listing if reading.shuffle else with_groups(listing, options.seed)
        return gather_files(listing, reading, options, progress)
    refuse_flags("a table", region=reading.region, resize=reading.resize, bit_depth=reading.bit_depth)
    table = training_table(source, labels, reading, progress)
    if reading.window is not None:
        return gather_table(table, reading, options, progress)
    refuse_sampling("a table without --window", reading)
    return table


def _training_files(root: Path, reading: TableOptions) -> Listing:
    test = reading.test
    if test is not None and not (isinstance(test, str | os.PathLike) and test and Path(test).is_dir()):
        given = test if isinstance(test, str | os.PathLike) else "the value given"
        raise InputError(f"{root} is a folder, so --test takes a folder too, and {given} is none")
    arrays: Kind | None = None
    if reading.window or reading.sample_rate or reading.unit:
        arrays = "signal"
    elif reading.region or reading.resize or reading.bit_depth:
        arrays = "image"
    listing = list_classes(root, test and Path(test), arrays)
    check_classes(listing)
    stand_in = Table((), np.empty((len(listing.files), 0)), listing.classes, listing.labels)
    ordered = with_positive(stand_in, reading.positive)
    return replace(listing, classes=ordered.classes, labels=ordered.labels)


def model_samples(run: Run, source: Source, reading: TableOptions, progress: Progress) -> RawSamples:
    """A file, a folder or an array, as the frames or windows that the run's front end takes."""
    if source is None:
        return run.examples.raw_samples()
    front, path = run.front, as_path(source, None)
    assert front is not None
    if path and not Path(path).exists():
        raise InputError(f"{path}: there is no such file or folder")
    if isinstance(source, Table) and isinstance(front, FrameFront):
        raise InputError(f"this model takes an {NOUNS[front.medium]}, not rows of values")
    if isinstance(front, FrameFront):
        clips = model_images(run, source, reading, progress)
    else:
        refuse_flags("recordings", bit_depth=reading.bit_depth)
        clips = model_windows(run, source, reading, progress)
    for notice in clips.table.notices:
        log.warning("%s: %s", clips.table.source, notice)
    name = Path(path).resolve().name if path else clips.table.source
    return replace(clips, table=replace(clips.table, classes=run.float_model.classes, source=name))
