"""Rows from NumPy's .npy files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ....common.errors import InputError
from ....common.limits import check_shape
from ....common.text import counted
from ...labels.classes import spell
from .rows import BATCH_ROWS, RowSource, join_cells

_MOST_ROW_CHANNELS = 16  # a recording of so few rows, and over twice as many columns, lies on its side


def read_array(path: Path, *, is_recording: bool) -> RowSource:
    """Returns the cells as text, so that the rules of other files apply. Fields name the columns."""
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        raise InputError(
            "it is damaged, or holds Python objects, which are never unpickled; "
            "save an array of numbers with `np.save(path, np.asarray(values, float))`"
        ) from error
    if not isinstance(array, np.ndarray):
        array.close()
        raise InputError("it is an .npz archive; save one of its arrays with `np.save`")
    shape, fields, notices = array.shape, array.dtype.names, []
    array = array.squeeze() if array.ndim > 2 or fields else array
    if not array.size or array.ndim > 2:
        raise InputError(
            f"its array has the shape {shape}, and must have a row for each sample and a column for each "
            + ("channel; save each recording as a file of its own" if is_recording else "feature")
        )
    if is_recording and array.ndim == 2 and len(array) <= _MOST_ROW_CHANNELS < array.shape[1] / 2:
        notices.append(
            f"took the array's {counted(len(array), 'row')} as channels, and its columns as samples"
        )
        array = array.T
    array = np.atleast_1d(array)
    check_shape(len(array), len(fields) if fields else array.size // len(array))
    columns = [array[name] for name in fields] if fields else list(array.reshape(len(array), -1).T)
    if any(column.ndim != 1 or column.dtype.kind in "cV" for column in columns):
        raise InputError(
            f"its cells have the type {array.dtype}, and must be real numbers or text; "
            "save each of their parts as a column"
        )
    names = fields or ("",) * len(columns)
    return RowSource(enumerate(_rows(columns), 1), names=names, lines=len(array), notices=notices)


def _rows(columns: list[np.ndarray]) -> Iterator[str]:
    for start in range(0, len(columns[0]), BATCH_ROWS):
        cells = (_texts(column[start : start + BATCH_ROWS]) for column in columns)
        yield from map(join_cells, zip(*cells, strict=True))


def _texts(cells: np.ndarray) -> list[str]:
    """Returns text that holds each exact value. A whole number has no `.0`, since it may be a label."""
    if cells.dtype.kind in "fiu":
        return [str(cell).removesuffix(".0") for cell in cells.tolist()]
    return [spell(cell) for cell in cells]
