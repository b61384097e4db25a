"""A file's rows of data, held where DuckDB can turn whole columns into arrays.

DuckDB reads a copy that has one row on each line and the same number of cells in each. So it never
sees a text file's encoding, has no reason to skip a line, and each row's line number is known.
"""

import zlib
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice, repeat
from operator import itemgetter
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...common.arrays import Floats, Ints
from ...common.errors import InputError
from ...common.limits import MAX_MAGNITUDE, check_shape
from ...common.names import find_name
from ...common.progress import Progress
from ...common.text import counted, listed, quoted
from ..options import TableOptions
from .cell_text import holds_numbers, is_number, is_word
from .files.opening import open_source
from .files.rows import BATCH_ROWS, SEPARATOR, Record, RowSource, literal_path, restore, split_cells
from .header import find_layout, is_comment
from .numbers import Spelling, find_spellings

_QUIET_ROWS = 16_000  # Fewer are read too quickly for a progress bar.
_FEW_COLUMNS = 64
_BLOCK_CELLS = 1 << 18  # stay in the processor's cache while they are turned from rows into columns
_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


class CellGrid:
    """The cells below the header. Rows and columns are counted from 0."""

    def __init__(
        self, database: Any, folder: Path, source: RowSource, options: TableOptions, expected: Sequence[str]
    ) -> None:
        self._database = database
        self._copy = folder / "rows"
        self.source = source
        self.options = options
        self.is_recording = options.window is not None
        self._first = source.take_head()
        rows = [(line, split_cells(text)) for line, text in self._first]
        self.layout = find_layout(rows, source, options.header, expected)
        self.width = len(self.layout.names)
        answered = bool(expected) and not self.is_recording
        self._counts_blanks = answered and (self.width == 1 or options.drop_incomplete)
        """Whether a row of empty cells is an incomplete one, so that a model's answers stay aligned."""
        self.names = _complete_names(self.layout.names)
        self.named = self.layout.header is not None
        self.notices = list(self.layout.notices)
        self.lines = array("q")
        """Each row's line in the file."""
        self.misfits: dict[int, int] = {}
        """The number of cells in each row that had too few or too many."""
        self.head: list[tuple[str, ...]] = []
        """The first cells of each column."""
        self.last: list[str] = []
        """The cells of the last row."""
        self._texts: dict[int, tuple[list[str], Ints]] = {}
        """The last result of `texts`, since the label is asked for several times, and each is a pass."""

    def __len__(self) -> int:
        return len(self.lines)

    def load(self, progress: Progress) -> None:
        for line, _ in self._first[self.layout.start :][:1]:
            check_shape(self.source.lines - line + 1, self.width)
        records = chain(self._first[self.layout.start :], self.source.records)
        skipped: list[int] = []
        with self._copy.open("w", encoding="utf-8", newline="") as copy:
            while batch := list(islice(records, BATCH_ROWS)):
                if self._counts_blanks and self.source.blanks:
                    batch = sorted(batch + self._empty_rows(batch[-1][0]))
                if not (texts := self._accept(batch, skipped)):
                    continue
                if not self.head:
                    self.head = list(zip(*map(split_cells, texts[: len(self._first)]), strict=True))
                self.last = split_cells(texts[-1])
                # The extra cell keeps a row of one empty cell from passing for a blank line.
                copy.write(f"{SEPARATOR}.\n".join(texts) + f"{SEPARATOR}.\n")
                check_shape(len(self), self.width)
                if len(self) >= _QUIET_ROWS:
                    progress("Reading", min(self.lines[-1], self.source.lines), self.source.lines)
        if not self.lines:
            raise InputError("it has a header but no rows")
        if len(self) >= _QUIET_ROWS:
            progress("Reading", self.lines[-1], self.lines[-1])
        self.notices[:0] = self.source.notices
        blank = self.lines[-1] - self.lines[0] + 1 - len(self) - len(skipped)
        if self.width == 1 and blank > 0:
            self.notices.append(f"skipped {counted(blank, 'blank line')}, which may be missing values")
        if skipped:
            where = listed(map(str, skipped))
            self.notices.append(f"skipped {counted(len(skipped), 'line')} of comment or header: {where}")

    def _empty_rows(self, before: int) -> list[Record]:
        """Returns the rows of empty cells before this line. In a single column, a blank line is one."""
        blanks, start = self.source.blanks, self.layout.start
        lines = [line for line, _ in self._first[max(start - 1, 0) :]]
        double_spaced = len(lines) > 3 and (np.diff(lines) > 1).all()
        passed = [(line, has_cells) for line, has_cells in blanks if line < before]
        del blanks[: len(passed)]
        if double_spaced:
            return []
        return [
            (line, "") for line, has_cells in passed if line > lines[0] and (has_cells or self.width == 1)
        ]

    def _accept(self, batch: list[Record], skipped: list[int]) -> list[str]:
        """Returns the batch's rows of data at the right width, and adds other lines to `skipped`."""
        header = self.layout.header
        marks = ("#", "\ufeff", SEPARATOR.join(header)) if header else ("#", "\ufeff")
        texts = list(map(itemgetter(1), batch))
        regular = set(map(str.count, texts, repeat(SEPARATOR))) == {self.width - 1}
        if regular and not any(map(str.startswith, texts, repeat(marks))):
            self.lines.extend(map(itemgetter(0), batch))
            return texts
        texts = []
        for line, text in batch:
            if text.startswith(marks):
                text = text.removeprefix("\ufeff")
                cells = split_cells(text)
                if is_comment(cells) or (cells == header and not holds_numbers(cells)):
                    skipped.append(line)
                    continue
            texts.append(self._refit(text))
            self.lines.append(line)
        return texts

    def _refit(self, text: str) -> str:
        cells = text.split(SEPARATOR)
        beyond, spare = [cell.strip() for cell in cells[self.width :]], self.layout.spare
        # A number among the notes is likelier to be half of a cell that came apart.
        too_long = any(beyond[spare:]) or any(map(is_number, beyond[:spare]))
        if too_long or (text and len(cells) < self.layout.fewest_cells and not self.source.padded):
            self.misfits[len(self)] = len(cells)
        return SEPARATOR.join(cells[: self.width] + [""] * (self.width - len(cells)))

    def _select(self, expressions: Sequence[str], clause: str = "", of: str = "*") -> list[np.ndarray]:
        schema = ", ".join(f"c{index}: 'VARCHAR'" for index in range(self.width + 1))
        outputs = ", ".join(f"{expression} AS o{index}" for index, expression in enumerate(expressions))
        rows = (
            f"read_csv(?, auto_detect = false, header = false, delim = '{SEPARATOR}', quote = '', "
            f"escape = '', nullstr = '\x1d', hive_partitioning = false, columns = {{{schema}}})"
        )
        query = f"SELECT {outputs} FROM (SELECT {of} FROM {rows}) {clause}"
        return list(self._database.execute(query, [literal_path(self._copy)]).fetchnumpy().values())

    @cached_property
    def group(self) -> int | None:
        """The column of `--group`."""
        return None if self.options.group is None else find_name(self.names, self.options.group, "--group")

    @cached_property
    def used(self) -> list[int]:
        """The columns that have a name or any content."""
        return [index for index, name in enumerate(self.layout.names) if name or self._has_content(index)]

    def _has_content(self, column: int) -> bool:
        if any(self.head[column]) or len(self.head[column]) == len(self):
            return any(self.head[column])
        return len(self._select([f"c{column}"], f"WHERE trim(c{column}) <> '' LIMIT 1")[0]) > 0

    @cached_property
    def spellings(self) -> dict[int, Spelling]:
        numeric = {index: self.head[index] for index in self.used if holds_numbers(self.head[index])}
        return find_spellings(numeric, decimal=self.options.decimal, separator=self.source.separator)

    def numbers(self, columns: Sequence[int]) -> dict[int, Floats]:
        """Returns each column's values, with NaN for a cell that is not a usable number."""
        found = self._plain_numbers(columns) or self._convert(columns, Spelling.quick_sql)
        unfinished = [index for index in columns if np.isnan(found[index]).any()]
        for index, values in self._convert(unfinished, Spelling.thorough_sql).items():
            np.copyto(found[index], values, where=np.isnan(found[index]))
        for values in found.values():
            values[np.abs(values) > MAX_MAGNITUDE] = np.nan
        return found

    def _plain_numbers(self, columns: Sequence[int]) -> dict[int, Floats] | None:
        """Returns the values of many columns if every cell is a plain number, and otherwise None.

        On a wide table NumPy is several times quicker than DuckDB, and holds the values only once.
        """
        spellings = (self.spellings.get(index, Spelling()) for index in columns)
        if len(columns) <= _FEW_COLUMNS or any(one.boolean or one.decimal != "." for one in spellings):
            return None
        values, step = np.empty((len(columns), len(self))), _BLOCK_CELLS // self.width
        with self._copy.open(encoding="utf-8", newline="\n") as copy:
            for start in range(0, len(self), step):
                try:
                    block = np.loadtxt(
                        islice(copy, step), delimiter=SEPARATOR, comments=None, usecols=columns
                    )
                except ValueError:
                    return None
                values[:, start : start + step] = block.reshape(-1, len(columns)).T
        return dict(zip(columns, values, strict=True))

    def _convert(self, columns: Sequence[int], sql: Callable[[Spelling, str], str]) -> dict[int, Floats]:
        def value(spelling: Spelling, cell: str) -> str:
            return f"coalesce(({sql(spelling, cell)})::DOUBLE, 'nan'::DOUBLE)"

        spellings = {index: self.spellings.get(index, Spelling()) for index in columns}
        if len(columns) <= _FEW_COLUMNS:
            values = [value(spellings[index], f"c{index}") for index in columns]
            return dict(zip(columns, self._select(values) if values else [], strict=True))
        # Planning an expression for each of many columns takes seconds, so they pass through one in turn.
        found: dict[int, Floats] = {}
        spellings = {index: replace(spelling, doubtful=None) for index, spelling in spellings.items()}
        for spelling in set(spellings.values()):
            alike = [index for index in columns if spellings[index] == spelling]
            cells = ", ".join(f"c{index}" for index in alike)
            flat = self._select([value(spelling, "cell")], of=f"unnest([{cells}]) AS cell")[0]
            found.update(zip(alike, flat.reshape(len(self), -1).T.copy(), strict=True))
        return {index: found[index] for index in columns}

    def texts(self, column: int) -> tuple[list[str], Ints]:
        """Returns a column's distinct cells, and an index into them for each row."""
        if column not in self._texts:
            seen: dict[str, int] = {}
            cells = self._select([f"c{column}"])[0]
            codes = np.fromiter((seen.setdefault(cell, len(seen)) for cell in cells), np.int64, len(self))
            self._texts = {column: ([restore(cell) for cell in seen], codes)}
        return self._texts[column]

    def row(self, row: int) -> list[str]:
        if row < len(self.head[0]):
            return [column[row] for column in self.head]
        cells = self._select([f"c{index}" for index in range(self.width)], f"LIMIT 1 OFFSET {row}")
        return [restore(cell[0]).strip() for cell in cells]

    def title(self, column: int) -> str:
        """Returns what messages call a column."""
        name = self.layout.names[column]
        return f"column {column + 1}" + (f" ({quoted(name)})" if name else "")

    def place(self, row: int, column: int) -> str:
        return f"line {self.lines[row]}, {self.title(column)}"

    def advise_skip(self) -> str:
        """Returns advice to end an error with, if a header seems to stand among the first rows."""
        for line, cells in zip(self.lines, zip(*self.head, strict=True), strict=False):
            if len(set(filter(is_word, cells))) == len(cells) > 1 and line > self.lines[0]:
                return f". If the table starts with the header on line {line}, pass --skip {line - 1}"
        return ""


def _complete_names(given: Sequence[str]) -> tuple[str, ...]:
    """Returns a distinct name for each column: `x3` for a third without one, `a_2` for a second `a`."""
    names: dict[str, None] = {}
    for index, written in enumerate(given):
        name = stem = written or f"x{index + 1}"
        copy = 1
        while name in names or (name != written and name in given):
            copy += 1
            name = f"{stem}_{copy}"
        names[name] = None
    return tuple(names)


def open_database() -> Any:
    """Returns a DuckDB connection. Opening one is as slow as reading a short file, so those share one."""
    import duckdb

    return duckdb.connect(config={**_OFFLINE, "temp_directory": ""}).execute(
        "SET enable_progress_bar = false"
    )


@contextmanager
def open_grid(
    path: str | PathLike[str],
    options: TableOptions,
    progress: Progress,
    expected: Sequence[str] = (),
    shared: Any = None,
) -> Iterator[CellGrid]:
    """Yields the rows of a file whose header may hold the `expected` names. Any error names the file."""
    import duckdb

    grid = None
    try:
        with TemporaryDirectory(prefix="gatemint-") as folder:
            with nullcontext(shared) if shared else open_database() as database:
                with open_source(Path(path), options, database) as source:
                    grid = CellGrid(database, Path(folder), source, options, expected)
                    grid.load(progress)
                yield grid
    except OSError as error:
        cause = "there is no such file" if isinstance(error, FileNotFoundError) else error.strerror or error
        raise InputError(f"{path}: {cause}") from error
    except UnicodeError as error:
        raise InputError(
            f"{path}: it is not {options.encoding} text. Name its encoding with --encoding (such as cp1252, "
            "cp1251 or utf-16), or if it is not text at all, save it as CSV"
        ) from error
    except (InputError, duckdb.Error, EOFError, zlib.error) as error:
        advice = grid.advise_skip() if grid else ""
        raise InputError(f"{path}: {str(error).splitlines()[0]}{advice}") from error
