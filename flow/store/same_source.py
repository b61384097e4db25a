"""Decides whether a new model comes from the same source as the run that its folder holds.

A name says too little, since many files are called data.csv and every array is called "arrays". So the name
must agree, and the earlier rows or files must still be there. More may have been added.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...common.text import printable
from ...datasets.table import Table
from ...train.model import FloatModel
from .disk import digest
from .documents import encode_document
from .records import SourceMarks, TrainRecord

_LEAST_SHARE = 0.9  # of the earlier rows or files: a few may have been corrected or deleted
_MARKED_FILES = 64  # enough to tell that share, and quick to read
_MARKED_BYTES = 1 << 20


def same_task(earlier: FloatModel, made: TrainRecord, model: FloatModel, record: TrainRecord) -> bool:
    """Returns whether two models have the same classes, and were both trained or are the same import."""
    if {*earlier.classes} != {*model.classes} or made.imported_from != record.imported_from:
        return False
    return not record.imported_from or _weights(earlier) == _weights(model)


def _weights(model: FloatModel) -> bytes:
    return encode_document({"layers": model.layers})


def same_rows(earlier: Table, table: Table) -> bool:
    """Returns whether `table` is the `earlier` one, but for added rows, or columns added or left out."""
    shared = [name for name in earlier.features if name in table.features]
    if (earlier.source, earlier.synthetic) != (table.source, table.synthetic):
        return False
    if len(shared) < min(len(earlier.features), len(table.features)):
        return False
    labelled = earlier.labels is not None and table.labels is not None
    common = _count_rows(earlier, shared, labelled) & _count_rows(table, shared, labelled)
    return common.total() >= _LEAST_SHARE * len(earlier)


def _count_rows(table: Table, features: Sequence[str], labelled: bool) -> Counter[int]:
    """Returns how often each row occurs, by its hash."""
    columns = [table.features.index(name) for name in features]
    values = table.values if columns == [*range(len(table.features))] else table.values[:, columns]
    labels = [table.classes[n] for n in table.labels] if labelled and table.labels is not None else None
    return Counter(hash((row.tobytes(), labels and labels[n])) for n, row in enumerate(values))


def mark_files(source: Path, files: Sequence[str]) -> SourceMarks:
    """Returns the marks of an even sample of the `files` in the folder `source`, or of the file `source`."""
    names = [name for name in files if name == printable(name)] if source.is_dir() else [""]
    sample = names[:: len(names) // _MARKED_FILES + 1]
    starts = {name: _start(source / name, _MARKED_BYTES) for name in sample}
    marks = {name: (len(start), digest(start)) for name, start in starts.items() if start}
    return SourceMarks(name=_name(source), files=marks)


def same_files(marks: SourceMarks, source: Path) -> bool:
    """Returns whether the marked files are in `source`, and start as they did."""
    if marks.name != _name(source) or not marks.files:
        return False
    found = sum(digest(_start(source / name, size)) == mark for name, (size, mark) in marks.files.items())
    return found >= _LEAST_SHARE * len(marks.files)


def _name(source: Path) -> str:
    return printable(source.resolve().name)


def _start(path: Path, size: int) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(min(size, _MARKED_BYTES))
