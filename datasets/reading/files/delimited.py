"""Rows from CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, chain, compress, count, islice, repeat
from operator import itemgetter

from ....common.errors import InputError
from ....common.limits import MAX_COLUMNS, check_limit
from ..cell_text import is_value
from .rows import BATCH_ROWS, HEAD_ROWS, SEPARATOR, Record, RowSource, join_cells, split_cells

# Of two that score alike the earlier wins, since a comma may be a decimal mark and a space part of a word.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_TAB_BETWEEN_NUMBERS = re.compile(r"\d\t[-+]?\d")
_SCORED_CHARACTERS = 50_000


def read_delimited(lines: Iterator[str], first: int, line_count: int) -> RowSource:
    head = list(islice(lines, HEAD_ROWS))
    if sum(line.count("\0") for line in head[:2]) > 2:
        raise UnicodeError("it holds zero bytes")
    separator = _choose_separator(head)
    blanks: list[tuple[int, bool]] = []
    records = chain.from_iterable(_batches(chain(head, lines), count(first), separator, blanks))
    return RowSource(
        records, separator, lines=line_count, written=dict(enumerate(head, first)), blanks=blanks
    )


def _batches(
    lines: Iterator[str], numbers: Iterator[int], separator: str, blanks: list[tuple[int, bool]]
) -> Iterator[list[Record]]:
    """Yields the rows that are not blank, and adds the others to `blanks`."""
    while batch := list(islice(lines, BATCH_ROWS)):
        texts = _split_at_once(batch, separator)
        if texts is None:
            rest = zip(lines, numbers, strict=False)
            rows = list(_split_by_line(zip(batch, numbers, strict=False), rest, separator))
        else:
            rows = list(zip(islice(numbers, len(texts)), texts, strict=True))
        # Python counts SEPARATOR as white space.
        filled = list(compress(rows, map(str.strip, map(itemgetter(1), rows))))
        if len(filled) < len(rows):
            blanks += [(number, SEPARATOR in text) for number, text in rows if not text.strip()]
        yield filled


def _split_at_once(batch: list[str], separator: str) -> list[str] | None:
    """Returns the cells of every line with no loop in Python, or None if some line needs care."""
    text = "".join(batch)
    if "# " in text:
        return None
    if '"' not in text:
        if separator == " ":
            return list(map(SEPARATOR.join, map(str.split, batch)))
        return text.removesuffix("\n").replace(separator, SEPARATOR).split("\n")
    if separator == " " or any(quotes % 2 for quotes in set(map(str.count, batch, repeat('"')))):
        return None
    try:
        texts = list(map(SEPARATOR.join, csv.reader(batch, delimiter=separator, skipinitialspace=True)))
    except csv.Error:
        return None
    return texts if len(texts) == len(batch) and "\n" not in texts[-1] else None


def _split_by_line(
    batch: Iterator[tuple[str, int]], rest: Iterator[tuple[str, int]], separator: str
) -> Iterator[Record]:
    """Yields the rows that start in `batch`. A quoted cell may go on into the `rest` of the file."""
    for line, number in batch:
        if '"' in line and not line.startswith("# "):
            text = _unquote(number, line, (following for following, _ in chain(batch, rest)), separator)
        elif separator == " " and line.startswith("# "):
            text = "# " + SEPARATOR.join(line[1:].split())
        elif separator == " ":
            text = SEPARATOR.join(line.split())
        else:
            text = line.rstrip("\n").replace(separator, SEPARATOR)
        yield number, text


def _unquote(number: int, line: str, following: Iterator[str], separator: str) -> str:
    """Returns the row that starts with `line`, and goes on into `following` while a quote is open."""
    if separator == " ":
        line = line.replace("\t", " ").strip(" \n") + "\n"
    is_open = line.count('"') % 2 == 1
    # Strict parsing keeps a stray quote from swallowing the rows below it.
    lines = chain([line], following) if is_open else [line.rstrip("\n")]
    try:
        cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=is_open))
    except csv.Error as error:
        raise InputError(f"line {number} opens a quote that is not closed properly ({error})") from error
    return join_cells(cells) if is_open else SEPARATOR.join(cells)


def _choose_separator(head: list[str]) -> str:
    """Returns the separator that yields the most numbers in rows of one width."""
    sizes = accumulate(map(len, reversed(head)))
    sample = head[-max(5, sum(size <= _SCORED_CHARACTERS for size in sizes) + 1) :]
    numbers = {separator: _numbers_by_width(sample, separator) for separator in _SEPARATORS}
    scores = {separator: max(found.values(), default=0) for separator, found in numbers.items()}
    tabs, spaces = numbers["\t"], numbers[" "]
    if scores["\t"] and set(tabs) != {1} and (len(tabs) == 1 or len(spaces) > 1):
        # Spaces serve only where tabs are used for alignment, so that their count varies.
        scores[" "] = 0
    return max(_SEPARATORS, key=scores.__getitem__)


def _numbers_by_width(lines: list[str], separator: str) -> Counter[int]:
    numbers: Counter[int] = Counter()
    headers = set()
    for line in lines:
        # A line at a time, since the sample may begin or end inside a quoted cell.
        closed = line if line.count('"') % 2 == 0 else line.replace('"', "")
        try:
            _, text = next(_split_by_line(iter([(closed, 1)]), iter([]), separator))
        except InputError:
            continue
        cells = split_cells(text)
        if separator == "," and any(map(_TAB_BETWEEN_NUMBERS.search, cells)):
            continue  # the line was cut at its decimal commas
        if found := sum(map(is_value, cells)):
            check_limit("columns", found, MAX_COLUMNS)
            # A line that comes apart into numbers alone was surely cut in the right places.
            numbers[len(cells)] += 2 * found + (found == len(cells) > 1)
        elif len(cells) > 1 and any(cells):
            headers.add(len(cells))
    numbers.update(headers & set(numbers))  # A header of the same width breaks a tie.
    return numbers
