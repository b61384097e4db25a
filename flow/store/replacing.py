"""Puts a new model in a run folder, and decides what becomes of the results and settings that were there."""

from contextlib import suppress
from pathlib import Path

import msgspec

from ...common.errors import InputError
from ...common.names import called
from ...datasets.split import Split
from ...datasets.table import Table
from ...train.model import FloatModel
from .arrays import write_rows
from .contents import Run
from .records import Settings, TrainRecord
from .same_source import mark_files, same_files, same_rows, same_task


def replace_model(run: Run, model: FloatModel, table: Table, split: Split, record: TrainRecord) -> None:
    """Begins the run afresh from a float model and its rows."""
    if record.front and run.source:
        marks = mark_files(run.source, record.front.files)
        view = run.training.front.view if _has_source(run, None) and run.training.front else None
        front = msgspec.structs.replace(record.front, marks=marks, view=view)
        record = msgspec.structs.replace(record, front=front)
    run.write_record("settings", _make_way(run, model, table, record))
    write_rows(run.folder, table, split)
    run.folder.write_document("train", "model.json", model)
    run.write_record("train", record)


def adopt(run: Run, other: Run) -> None:
    """Begins the run afresh, with all that `other` holds."""
    settings = _make_way(run, other.float_model, other.table, other.training)
    run.folder.copy_from(other.folder)
    run.write_record("settings", msgspec.structs.replace(settings, ranges=other.settings.ranges))


def settings_for(run: Run, table: Table | None) -> Settings:
    """Returns the run's settings if it was made from this source too, and otherwise blank ones.

    None stands for the images or recordings of `run.source`. A feature that `table` lacks loses its range.
    """
    with suppress(InputError):
        if _has_source(run, table):
            ranges = run.settings.ranges.items()
            kept = {name: span for name, span in ranges if not table or called(table.features, name)}
            return msgspec.structs.replace(run.settings, ranges=kept)
    return Settings()


def _has_source(run: Run, table: Table | None) -> bool:
    """Returns whether the run was made from `table`, or for None from `run.source`. A damaged run was not."""
    with suppress(InputError):
        front = run.training.front
        if table is not None:
            return front is None and same_rows(run.table, table)
        return bool(front and front.marks and run.source and same_files(front.marks, run.source))
    return False


def _make_way(run: Run, model: FloatModel, table: Table, record: TrainRecord) -> Settings:
    """Empties the run, and returns the settings that still apply.

    Unless the new model is another try at the same task, the earlier results are kept in another folder.
    """
    source, replaceable, name = None if record.front else table, False, ""
    settings = settings_for(run, source)
    with suppress(InputError):
        earlier = run.training
        name = earlier.data.source
        replaceable = earlier.data.synthetic or (
            _has_source(run, source) and same_task(run.float_model, earlier, model, record)
        )
    if not replaceable:
        run.folder.keep_elsewhere(Path(name).stem)
    run.clear()
    return settings
