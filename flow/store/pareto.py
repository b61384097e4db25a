"""The circuits of the Pareto front, which a run folder keeps for `quantize --pick`."""

import gzip
from collections.abc import Sequence

import msgspec

from ...common.errors import InputError
from ...quantize.results import KeptCircuit
from .contents import Run
from .documents import decode_document, encode_document

CIRCUITS = "state/circuits.json.gz"
"""Compressed, since a few dozen truth-table graphs take megabytes as text."""


class _Circuits(msgspec.Struct, frozen=True):
    circuits: tuple[KeptCircuit, ...]


def store_circuits(run: Run, circuits: Sequence[KeptCircuit]) -> None:
    document = encode_document(_Circuits(tuple(circuits)))
    run.folder.write("quantize", CIRCUITS, gzip.compress(document, compresslevel=6, mtime=0))


def stored_circuits(run: Run) -> tuple[KeptCircuit, ...]:
    name = str(run.folder.path / CIRCUITS)
    if run.folder.is_edited(CIRCUITS):
        raise InputError(f"{name} is damaged (its checksum differs): search again")
    return decode_document(gzip.decompress(run.folder.read(CIRCUITS)), _Circuits, name).circuits
