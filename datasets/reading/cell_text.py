"""What the text of one cell means: a number, a date, a gap or a word. And what a name suggests."""

import re
from collections.abc import Sequence

from ...common.text import fold

MINUS = "\u2212"
_SIGN = f"[-+{MINUS}]?"
_GROUP_MARKS = " '\u2019\u00a0\u202f"


def other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def group_marks(decimal: str) -> str:
    """Returns a pattern for what may stand between thousands, given the decimal mark."""
    return f"[{other_mark(decimal)}{_GROUP_MARKS}]"


PLAIN = {
    mark: re.compile(f"{_SIGN}(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE]{_SIGN}[0-9]+)?")
    for mark in ".,"
}
"""Numbers without thousands separators, by decimal mark."""
GROUPED = {
    mark: re.compile(f"{_SIGN}[1-9][0-9]{{0,2}}(?:{group_marks(mark)}[0-9]{{3}})+(?:[{mark}][0-9]*)?")
    for mark in ".,"
}
"""Numbers with thousands separators, by decimal mark."""

_NUMBER = re.compile("|".join(form.pattern for form in (*PLAIN.values(), *GROUPED.values())))
_INTEGER = re.compile("[-+]?[0-9]+")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIMESTAMP = re.compile(
    r"\[?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:"
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d)|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)(?!\d)|\d{4}-\d\d$|\d{8}[T_ ]\d{4}"
    rf"|\d\d?:\d\d|\d+ days?,? \d|\d\d?[-. ]+{_MONTH}[-, ]+\d\d|{_MONTH} +\d\d?,? \d\d)",
    re.IGNORECASE,
)
_REST_OF_TIME = re.compile(
    r"^[\d:.,]+|\d\d?(?:[:h]|[-._](?=\d\d[-._]))[\d:.,_-]+|[-+]\d\d:?(?:\d\d)?\b(?!\.)|\b(?:19|20)\d\d\b|GMT.\d"
)
"""What may follow the start of a timestamp: its own last digits, a time of day, a zone and a year."""
_DAMAGED_NUMBER = re.compile(r"\W*\d")
BOOLEANS = {"true": 1, "false": 0, "yes": 1, "no": 0}
_GAPS = {"", "?", "na", "n/a", "nan", "<na>"}
_NUMERIC_GAPS = {"-", "--", ".", "null", "none", "nil", "missing", "inf", "-inf", "+inf", "infinity", "-nan"}
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?]|#+)")
_LABEL_NAMES = {"class", "classes", "label", "labels", "target", "category", "outcome"}
_CLASS_NAME = re.compile(
    r".*(?:class|categor|digit|letter|species).*|(?:.*[\W_])?(?:code|type|kind|id|char|symbol|state)s?"
)
TIMING_NAME = re.compile(
    r".*(?:time|stamp|clock|tick|milli|micros|nanos|zeit|tiempo|temps).*|(?:.*[\W_])?(?:t|[mun]s|secs?)\W*"
)
_QUANTITY_NAME = re.compile(
    r"[xyz]\d*|(?:.*[\W_])?(?:acc|age|altitude|amp|angle|conc|current|depth|diam|dist|dose|flow|force|freq|gyr"
    r"|height|humid|hz|length|level|load|mass|pos|power|press|price|rpm|size|speed|strain|temp(?!s)|torque|volt"
    r"|wave|weight|width).*"
)
"""A quantity that an experiment may sweep in even steps, as if it were a clock."""


def is_number(text: str) -> bool:
    """Whether `text` is a number with either decimal mark."""
    return _NUMBER.fullmatch(text) is not None


def is_integer(text: str) -> bool:
    return _INTEGER.fullmatch(text) is not None


def is_value(text: str) -> bool:
    """Whether `text` can be a feature's value."""
    return is_number(text) or text.lower() in BOOLEANS


def is_timestamp(text: str) -> bool:
    """Whether `text` is a date or a time, with no other number that would be lost with it."""
    start = _TIMESTAMP.match(text)
    return start is not None and not any(map(str.isdigit, _REST_OF_TIME.sub("", text[start.end() :])))


def is_word(text: str) -> bool:
    return not (is_gap(text) or is_value(text) or _DAMAGED_NUMBER.match(text))


def is_gap(text: str, *, among_numbers: bool = True) -> bool:
    """Whether `text` marks a missing value. Among words, `none` and `-` are words like any other."""
    lower = text.lower()
    if lower in _GAPS or text == "NULL" or _SPREADSHEET_ERROR.fullmatch(text):
        return True
    return among_numbers and lower in _NUMERIC_GAPS


def holds_booleans(column: Sequence[str]) -> bool:
    given = {cell.lower() for cell in set(column) if not is_gap(cell)}
    return bool(given) and given <= BOOLEANS.keys()


def holds_numbers(column: Sequence[str]) -> bool:
    """Whether a column is one of values, though some of its numbers may be damaged."""
    twice = 2 * sum(map(is_number, column))
    return twice >= len(column) or twice >= sum(not is_gap(cell) for cell in column) or holds_booleans(column)


def is_label_name(name: str) -> bool:
    return fold(name) in _LABEL_NAMES


def is_class_name(name: str) -> bool:
    """Whether a label's name says that it is no quantity. `label` and `target` say nothing of that."""
    return _CLASS_NAME.fullmatch(name.lower()) is not None


def is_quantity(name: str) -> bool:
    return bool(_QUANTITY_NAME.fullmatch(name.lower())) and not TIMING_NAME.fullmatch(name.lower())


def as_number(text: str) -> float | None:
    """Returns the value of a number without thousands separators, or None."""
    if PLAIN["."].fullmatch(text) or (PLAIN[","].fullmatch(text) and not GROUPED["."].fullmatch(text)):
        return float(text.replace(",", ".").replace(MINUS, "-"))
    return None
