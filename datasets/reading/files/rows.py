"""The one shape in which every kind of file hands over its rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from ....common.text import quoted

SEPARATOR = "\x1f"
_LINE_BREAK = "\x1e"

BATCH_ROWS = 2048
HEAD_ROWS = 1000
"""How many rows are studied to learn a file's separator, header and spelling of numbers."""
_FEWEST_HEAD_ROWS, _HEAD_CELLS = 50, 100_000

Record = tuple[int, str]
"""A row's line number, and its cells joined by `SEPARATOR`: one string is far cheaper than a list."""


@dataclass(frozen=True)
class RowSource:
    """The rows of a file that are not blank, and what its format says about them."""

    records: Iterator[Record]
    separator: str | None = None
    """What stood between the cells of a text file."""
    names: tuple[str, ...] | None = None
    """The columns' names, where the format declares them."""
    padded: bool = False
    """Whether a row may leave out the empty cells at its end."""
    lines: int = 0
    """How many lines to expect, or 0 if that is unknown."""
    notices: Sequence[str] = ()
    """Complete once the last row has been read."""
    written: Mapping[int, str] = field(default_factory=dict)
    """The first lines of a text file, by number."""
    blanks: list[tuple[int, bool]] = field(default_factory=list)
    """The blank lines that were passed over so far: each one's number, and whether it has empty cells."""

    def take_head(self) -> list[Record]:
        """Returns the rows to study, which are fewer in a wide table."""
        head = list(islice(self.records, _FEWEST_HEAD_ROWS))
        width = max((text.count(SEPARATOR) for _, text in head), default=0) + 1
        return head + list(islice(self.records, max(0, min(HEAD_ROWS, _HEAD_CELLS // width) - len(head))))

    def quote(self, line: int) -> str:
        """Returns a sentence that quotes a line, since a wrong guess at the separator can hide a fault."""
        text = self.written.get(line, "").strip()
        return text and f". Line {line} reads {quoted(text, 160)}"


def join_cells(cells: Iterable[str]) -> str:
    return one_line(SEPARATOR.join(cell.replace(SEPARATOR, " ") for cell in cells))


def one_line(text: str) -> str:
    return text.replace("\r", "").replace("\n", _LINE_BREAK)


def split_cells(text: str) -> list[str]:
    return [restore(cell).strip() for cell in text.split(SEPARATOR)]


def restore(cell: str) -> str:
    return cell.replace(_LINE_BREAK, "\n")


def literal_path(path: Path) -> str:
    """Returns `path` with its special characters in brackets, since DuckDB takes it as a pattern."""
    return "".join(f"[{letter}]" if letter in "*?[" else letter for letter in str(path.absolute()))
