"""Finding columns and features by name: the exact spelling first, else in any letter case and spacing."""

from collections.abc import Iterable, Sequence

from .errors import InputError
from .text import fold, listed, quoted


def called(names: Sequence[str], name: str) -> list[int]:
    """Returns the index of each of `names` that `name` may mean."""
    wanted = fold(name)
    return [names.index(name)] if name in names else [n for n, one in enumerate(names) if fold(one) == wanted]


def find_names(names: Sequence[str], wanted: Sequence[str]) -> list[int] | None:
    """Returns the index of each of `wanted`, or None unless each means a different one of `names`."""
    found = [indices[0] for name in wanted if len(indices := called(names, name)) == 1]
    return found if len(set(found)) == len(wanted) else None


def find_name(names: Sequence[str], given: str | int, option: str, *, numbered: bool = True) -> int:
    """Returns the index of what `option` was given: a name or, if `numbered`, a number counted from 1."""
    text = str(given)
    found = called(names, text) if isinstance(given, str) else []
    if len(found) > 1:
        raise InputError(f"{option} {quoted(text)} could be {listed(quoted(names[n]) for n in found)}")
    if found:
        return found[0]
    if numbered and text.strip().isdecimal() and 1 <= int(text) <= len(names):
        return int(text) - 1
    number = f", or a number from 1 to {len(names)}" if numbered else ""
    raise InputError(f"{option} names {quoted(text)}; give one of {listed(map(quoted, names), 20)}{number}")


def find_each(names: Sequence[str], given: Iterable[str | int] | int, option: str) -> set[int]:
    return {find_name(names, one, option) for one in ([given] if isinstance(given, str | int) else given)}
