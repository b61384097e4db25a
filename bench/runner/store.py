"""The stored figures: a folder for each job, with a JSON file for each set of conditions it was run under.

Stale figures are kept, so they count again after an edit is undone or another branch is checked out.
"""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic

import msgspec
from gatemint.common.errors import InputError

from .benchmark import Figures, Job
from .conditions import Conditions


class Record(msgspec.Struct, Generic[Figures], frozen=True):
    figures: Figures
    commit: str
    """Ends in `-dirty` if a tracked file had uncommitted edits."""
    time: str
    """When the job ended, in UTC and ISO 8601, which sorts as text."""
    seconds: float
    conditions: Conditions

    def differences(self, conditions: Conditions) -> list[str]:
        """Returns the names of those of `conditions` that were different when this was measured."""
        return [name for name, value in conditions.items() if self.conditions.get(name) != value]


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def check_writable(self) -> None:
        """Raises InputError if figures could not be stored, so that none are measured in vain."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder).close()
        except OSError as error:
            raise InputError(f"cannot store figures in {self.folder}: {error.strerror}") from error

    def records(self, job: Job) -> list[Record[Any]]:
        """Returns the job's records, the newest first. A file that cannot be read counts as missing."""
        records = []
        for path in self._job_folder(job).glob("*.json"):
            with suppress(OSError, msgspec.DecodeError):
                records.append(_decode(job, path.read_bytes()))
        return sorted(records, key=lambda record: record.time, reverse=True)

    def find(self, job: Job, conditions: Conditions) -> Record[Any] | None:
        """Returns the newest record that is not stale under `conditions`, or None if there is none."""
        return next((record for record in self.records(job) if not record.differences(conditions)), None)

    def save(self, job: Job, record: Record[Any]) -> None:
        """Writes the record whole or not at all, in place of any that has the same conditions."""
        content = msgspec.json.format(msgspec.json.encode(record, enc_hook=lambda scalar: scalar.item()))
        _decode(job, content)  # figures that could not be read back, such as a NaN, are an error now
        key = hashlib.sha256(msgspec.json.encode(record.conditions, order="sorted")).hexdigest()[:16]
        write_atomically(self._job_folder(job) / f"{key}.json", content + b"\n")

    def _job_folder(self, job: Job) -> Path:
        return self.folder / job.name / ("" if job.seed is None else f"seed-{job.seed}")


def _decode(job: Job, content: bytes) -> Record[Any]:
    return msgspec.json.decode(content, type=Record[job.benchmark.figures])


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
