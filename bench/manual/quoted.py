"""Reads the peers' figures that `make bench` cannot reproduce."""

from pathlib import Path

import msgspec


class QuotedCircuit(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    cells: int
    accuracy: float | None = None


class QuotedPeer(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: str
    source: str
    results: dict[str, list[QuotedCircuit]]


class Quoted(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    trials: dict[str, QuotedPeer]
    published: dict[str, list[QuotedCircuit]]


_QUOTED = msgspec.toml.decode((Path(__file__).parents[1] / "quoted.toml").read_bytes(), type=Quoted)
QUOTED, PUBLISHED = _QUOTED.trials, _QUOTED.published
