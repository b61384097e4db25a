"""Rows from an Excel workbook."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import IO, Any

from ....common.errors import InputError
from ....common.names import find_name
from ....common.text import listed, quoted
from ..cell_text import is_value
from .rows import HEAD_ROWS, SEPARATOR, Record, RowSource, join_cells, split_cells


@contextmanager
def open_workbook(file: IO[bytes], name: str | None, skip: int) -> Iterator[RowSource]:
    """Yields the rows of the sheet called `name`, or else of the first visible one with a table."""
    import openpyxl

    with warnings.catch_warnings():
        # openpyxl warns about styles and extensions, which have no bearing on the values.
        warnings.filterwarnings("ignore", module="openpyxl")
        with _readable():
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            sheet = _choose_sheet(book.worksheets, name)
            titles = listed(quoted(each.title) for each in book.worksheets)
            notice = f"read sheet {quoted(sheet.title)} of {titles}; --sheet chooses another"
            guessed = name is None and len(book.worksheets) > 1
            blanks: list[tuple[int, bool]] = []
            records = _records(sheet, skip, blanks)
            yield RowSource(records, padded=True, notices=[notice] if guessed else [], blanks=blanks)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged workbook raises whatever the zip or XML parser does.
        raise InputError(f"it is not a readable xlsx workbook ({error})") from error


def _choose_sheet(sheets: list[Any], name: str | None) -> Any:
    if not sheets:
        raise InputError("the workbook has no sheet of cells")
    if name is not None:
        return sheets[find_name([sheet.title for sheet in sheets], name, "--sheet")]
    return next((each for each in sheets if each.sheet_state == "visible" and _has_table(each)), sheets[0])


def _has_table(sheet: Any) -> bool:
    rows = (split_cells(text) for _, text in islice(_records(sheet, 0, []), HEAD_ROWS))
    numeric = (cells for cells in rows if any(map(is_value, cells)) and sum(map(bool, cells)) > 1)
    return len(list(islice(numeric, 3))) == 3


def _records(sheet: Any, skip: int, blanks: list[tuple[int, bool]]) -> Iterator[Record]:
    # Some writers record a wrong size, and openpyxl would stop there.
    sheet.reset_dimensions()
    with _readable():
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            text = join_cells("" if value is None else str(value) for value in row).rstrip(SEPARATOR)
            if number > skip and text.strip():
                yield number, text
            else:
                blanks.append((number, True))
