"""How a column spells its numbers, and the SQL that reads them.

`1,234` and `1.234` each have two readings. The rest of the column decides, then the rest of the file;
where neither does, the user must.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .cell_text import BOOLEANS, GROUPED, MINUS, PLAIN, group_marks, holds_booleans, other_mark


@dataclass(frozen=True)
class Spelling:
    decimal: str = "."
    grouped: bool = False
    boolean: bool = False
    doubtful: int | None = None
    """The first row whose cell has two readings that nothing decides between."""
    proven: bool = field(default=False, compare=False)
    """Whether the column has a cell that only this decimal mark can read."""

    def quick_sql(self, cell: str) -> str:
        """Returns SQL that gives the value of `cell` if it is written in the usual way, and else NULL."""
        if self.boolean:
            cases = " ".join(f"WHEN '{word}' THEN {value}" for word, value in BOOLEANS.items())
            return f"CASE lower(trim({cell})) {cases} END"
        # DuckDB's cast would take `1_000` and `+-1` for numbers.
        unusual = ["_", "+-"] if self.decimal == "." else ["_", "+-", "."]
        guard = " OR ".join(f"contains({cell}, '{text}')" for text in unusual)
        digits = cell if self.decimal == "." else f"replace({cell}, ',', '.')"
        return f"CASE WHEN {guard} THEN NULL ELSE try_cast({digits} AS DOUBLE) END"

    def thorough_sql(self, cell: str) -> str:
        """Returns SQL that reads every way of writing this spelling, and is several times slower."""
        tidy = f"replace(trim({cell}, ' \t\u00a0\u202f'), '{MINUS}', '-')"
        form, digits = PLAIN[self.decimal].pattern, tidy
        if self.grouped:
            form += "|" + GROUPED[self.decimal].pattern
            digits = f"regexp_replace({tidy}, $${group_marks(self.decimal)}$$, '', 'g')"
        value = f"try_cast(replace({digits}, ',', '.') AS DOUBLE)"
        return f"CASE WHEN regexp_full_match({tidy}, $${form}$$) THEN {value} END"


def find_spellings(
    columns: Mapping[int, Sequence[str]], *, decimal: str | None, separator: str | None
) -> dict[int, Spelling]:
    """Returns the spelling of each of a file's numeric columns, from their first cells."""
    votes = {index: Counter(filter(None, map(_only_mark, cells))) for index, cells in columns.items()}
    overall: Counter[str] = sum(votes.values(), Counter())
    spellings = {}
    for index, cells in columns.items():
        if holds_booleans(cells):
            spellings[index] = Spelling(boolean=True)
        elif decimal is not None:
            spellings[index] = Spelling(decimal, grouped=True)
        elif votes[index]:
            spellings[index] = _by_own_cells(cells, votes[index].most_common(1)[0][0])
        elif len(overall) == 1:
            spellings[index] = _by_other_columns(cells, next(iter(overall)), separator)
        else:
            spellings[index] = _without_evidence(cells, comma_likely=separator == ";" or "," in overall)
    return spellings


def _only_mark(cell: str) -> str | None:
    """Returns the decimal mark with which `cell` is a number, if there is just one."""
    point = PLAIN["."].fullmatch(cell) or GROUPED["."].fullmatch(cell)
    comma = PLAIN[","].fullmatch(cell) or GROUPED[","].fullmatch(cell)
    if bool(point) == bool(comma):
        return None
    return "." if point else ","


def _two_readings(cells: Sequence[str], mark: str) -> list[int]:
    """Returns the rows in which `mark` may end the whole part or a group of thousands."""
    grouped = GROUPED[other_mark(mark)]
    return [
        row
        for row, cell in enumerate(cells)
        if mark in cell and grouped.fullmatch(cell) and not _only_mark(cell)
    ]


def _by_own_cells(cells: Sequence[str], decimal: str) -> Spelling:
    grouped = sum(GROUPED[decimal].fullmatch(cell) is not None for cell in cells)
    unclear = _two_readings(cells, other_mark(decimal))
    if unclear and len(unclear) == grouped:
        # A lone `1,234` among `3.62` and `0.5` is as likely a slip as a thousand.
        return Spelling(decimal, doubtful=unclear[0], proven=True)
    return Spelling(decimal, grouped=grouped > 0, proven=True)


def _by_other_columns(cells: Sequence[str], decimal: str, separator: str | None) -> Spelling:
    unclear = _two_readings(cells, other_mark(decimal))
    # Three digits after the mark in every cell may be a fixed number of decimals from another instrument.
    fixed = len(unclear) == len(cells) and separator != other_mark(decimal)
    if unclear and (fixed or _two_readings(cells, decimal)):
        return Spelling(decimal, doubtful=unclear[0])
    return Spelling(decimal, grouped=any(map(GROUPED[decimal].fullmatch, cells)))


def _without_evidence(cells: Sequence[str], comma_likely: bool) -> Spelling:
    unclear = _two_readings(cells, ",")
    points = _two_readings(cells, ".")
    if not unclear and comma_likely and len(points) < len(cells):
        unclear = points  # `987` beside `1.234`, in a file from a land of decimal commas.
    grouped = any(map(GROUPED["."].fullmatch, cells))
    return Spelling(grouped=grouped, doubtful=unclear[0] if unclear else None)
