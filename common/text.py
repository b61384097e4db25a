"""Putting numbers and users' text into a terminal, a command or a spreadsheet."""

import os
import re
import shlex
import unicodedata
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

_NUMBER_OR_SIGNS = re.compile(r"[+-]+|[+-](\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


def printable(text: str, *, keep: str = "") -> str:
    """Returns `text` with its control characters, but for those in `keep`, written as escapes."""
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cs", "Cn") and char not in keep else char
        for char in text
    )


def csv_text(text: str) -> str:
    """Returns `text` as a cell that no spreadsheet evaluates: a formula gets an apostrophe."""
    bare = text.strip()
    is_formula = bare.startswith(("=", "+", "-", "@")) and not _NUMBER_OR_SIGNS.fullmatch(bare)
    return "'" + text if is_formula else text


def command(name: str, folder: Path, *options: str) -> str:
    """Returns a gatemint command on `folder`, ready to paste into a shell."""
    path = str(folder)
    return shlex.join(["gatemint", name, os.curdir + os.sep + path if path[0] == "-" else path, *options])


def percent(fraction: float) -> str:
    """Returns a percentage with two decimals, which reads 100% only for a perfect score."""
    return "100%" if fraction == 1 else f"{min(fraction, 0.9999):.2%}"


def fold(text: str) -> str:
    """Returns `text` without what people overlook: letter case, spaces and Unicode forms."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def quoted(text: str, most: int = 60) -> str:
    """Returns a user's text for a message: in quotes, on one line and of bounded length."""
    return repr(text if len(text) <= most else text[: most - 3] + "...")


def listed(items: Iterable[str], most: int = 8) -> str:
    shown = list(islice(items, most + 1))
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
