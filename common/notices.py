"""What a stage tells the user beside its result."""

from typing import Literal

import msgspec

Severity = Literal["note", "warning", "unfit"]
"""A note says what was done. A warning casts doubt on the result, and an unfit result exits with 1."""


class Notice(msgspec.Struct, frozen=True):
    """Programs decide by `code` and `severity`, so that `text` can be reworded freely."""

    code: str
    severity: Severity
    text: str

    def __str__(self) -> str:
        return self.text


def note(code: str, text: str) -> Notice:
    return Notice(code, "note", text)


def warning(code: str, text: str) -> Notice:
    return Notice(code, "warning", text)


def unfit(code: str, text: str) -> Notice:
    return Notice(code, "unfit", text)
