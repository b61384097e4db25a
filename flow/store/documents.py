"""The JSON files of a run folder: an object whose first member is `"format": 1`."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from ...common.errors import InputError
from ...train.arrays import decode_array, encode_array
from ...train.tasks.metrics import Measures, decode_measures

FORMAT = 1

T = TypeVar("T")
Upgrade = Callable[[dict[str, Any]], object]
"""A function that changes the members that an earlier release wrote into today's."""

# A JSON string holds no raw line break, so this cannot match inside one.
_NUMBER_LIST = re.compile(rb"\[\n[-+.,\deE \n]+\]")


def encode_document(content: Any) -> bytes:
    """Returns a struct or a mapping as indented JSON, with each list of numbers on one line."""
    members = {"format": FORMAT, **msgspec.to_builtins(content, enc_hook=encode_array)}
    text = msgspec.json.format(msgspec.json.encode(members), indent=2)
    return _NUMBER_LIST.sub(lambda match: b"[" + b" ".join(match[0][1:-1].split()) + b"]", text) + b"\n"


def _decode(kind: type, value: Any) -> Any:
    return decode_measures(value) if kind is Measures else decode_array(kind, value)


def decode_document(data: bytes, kind: type[T], name: str, upgrade: Upgrade | None = None) -> T:
    """Returns the `kind` that `encode_document` wrote. An error calls the file `name`."""
    try:
        members = msgspec.json.decode(data, type=dict[str, Any])
        version = members.get("format")
        if type(version) is not int or version < 1:
            raise ValueError('it has no valid "format" number')
        if version <= FORMAT:
            if "format" not in getattr(kind, "__struct_fields__", ()):
                del members["format"]
            if upgrade:
                upgrade(members)
            return msgspec.convert(members, kind, dec_hook=_decode)
    except (ValueError, OverflowError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(f"{name} is damaged: {error}") from error
    raise InputError(
        f"{name} has format {version}, which is newer than this gatemint reads ({FORMAT}): upgrade gatemint"
    )
