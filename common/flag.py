"""How an option appears on the command line, said beside its declaration and without typer."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

from .errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Flag:
    """`rate: Annotated[float | None, Flag("The learning rate.", "X")] = None` makes `--rate X`."""

    help: str
    metavar: str = ""
    _: KW_ONLY
    name: str = ""
    """Where it is not the option's own name, with dashes."""
    repeatable: bool = False
    once: bool = False
    """It is gathered like a repeatable flag, so that `parse` can refuse a second one."""
    parse: Callable[[Any], Any] | None = None
    """From the text, or the texts of a repeatable flag, to the value. Numbers and switches need none."""
    stored: bool = False
    """The run folder remembers it, so `predict` and `compare` do not take it."""


def numbers(flag: str, text: str, kind: Callable[[str], T]) -> tuple[T, ...]:
    try:
        return tuple(map(kind, text.split(",")))
    except ValueError:
        what = "whole numbers" if kind is int else "numbers"
        raise InputError(f"{flag} takes {what} with commas between them, not {text!r}") from None
