"""What the sources of images and of recordings have in common."""

from typing import Any, NamedTuple

from ...common.errors import InputError
from ...features.examples import Examples
from ...train.options import flag
from ..store.records import FrontRecord


class Gathered(NamedTuple):
    examples: Examples
    record: FrontRecord


def refuse_flags(source: str, **flags: Any) -> None:
    if given := [name for name, value in flags.items() if value not in (None, (), [])]:
        raise InputError(f"{flag(given[0])} does not apply to {source}")
