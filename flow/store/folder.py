"""The run folder: which files are gatemint's, which stage made each, and changing them all at once."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from ...common.errors import InputError
from . import disk
from .documents import Upgrade, decode_document, encode_document

# Each stage, and the stage whose output it is derived from.
_SOURCE = {
    "settings": None,
    "train": None,
    "quantize": "train",
    "export": "quantize",
    "compare": "export",
    "prove": "export",
    "build": "export",
    "compare-build": "build",
}

T = TypeVar("T")
StrPath = str | os.PathLike[str]

log = logging.getLogger("gatemint")


class ConflictError(InputError):
    """Another command changed the folder after this one read it."""


class RunFolder:
    """A run folder as it was at one moment, with changes that stay in memory until `commit`.

    Only the files that the manifest lists are ever read, replaced or removed. The folder is locked to read
    them and to commit, and not in between, so a long search keeps nobody waiting.
    """

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self._committed: dict[str, disk.Entry] = {}
        self._files: dict[str, bytes] = {}
        if self.path.exists():
            if not self.path.is_dir():
                raise InputError(f"{self.path} is a file, not a run folder")
            with disk.locked(self.path):
                self._committed, self._files = disk.read_files(self.path)
        self._entries = dict(self._committed)
        self._written: set[str] = set()
        self._keep_as: str | None = None
        self.checkpoint()

    @property
    def was_empty(self) -> bool:
        """Whether the folder on disk holds no results."""
        return not self._committed

    @property
    def has_changes(self) -> bool:
        return bool(self._written)

    def has(self, name: str) -> bool:
        return name in self._files

    def names(self) -> list[str]:
        return list(self._files)

    def is_edited(self, name: str) -> bool:
        """Returns whether the file is no longer as gatemint wrote it."""
        return self.has(name) and disk.digest(self._files[name]) != self._entries[name].sha256

    def read(self, name: str) -> bytes:
        if not self.has(name):
            raise InputError(f"{self.path / name} is missing")
        return self._files[name]

    def read_intact(self, name: str, remedy: str) -> bytes:
        if self.is_edited(name):
            raise InputError(f"{self.path / name} is damaged (its checksum differs): {remedy}")
        return self.read(name)

    def read_document(self, name: str, kind: type[T], upgrade: Upgrade | None = None) -> T:
        return decode_document(self.read(name), kind, str(self.path / name), upgrade)

    def check_writable(self) -> None:
        nearest = next(folder for folder in (self.path, *self.path.parents) if os.path.lexists(folder))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"cannot write {self.path}: {nearest} is not a folder that you can write to")

    def claim(self, names: Iterable[str]) -> None:
        """Refuses if writing any of `names` would touch a file that is not gatemint's."""
        if obstacles := [name for name in names if self._obstacle(name)]:
            with self.locked():  # it may be another command's file, which is a conflict
                self._refuse_obstacles(obstacles)

    def write(self, stage: str, name: str, content: bytes) -> None:
        self.claim([name])
        self._files[name], self._entries[name] = content, disk.Entry(stage, disk.digest(content))
        self._written.add(name)

    def write_document(self, stage: str, name: str, content: Any) -> None:
        self.write(stage, name, encode_document(content))

    def copy_from(self, other: "RunFolder") -> None:
        for name, content in other._files.items():
            self.write(other._entries[name].stage, name, content)

    def retire(self, stage: str) -> None:
        """Drops the files of `stage`, and all that were derived from them."""
        for name, entry in list(self._entries.items()):
            if _derives_from(entry.stage, stage):
                del self._entries[name]
                self._files.pop(name, None)
                self._written.discard(name)

    def keep_elsewhere(self, title: str) -> None:
        """Has the next commit first save the results on disk to a new folder, with `title` in its name."""
        if self._committed and self._keep_as is None:
            self._keep_as = title

    def checkpoint(self) -> None:
        """Marks the changes so far as whole: `roll_back` returns to them."""
        self._whole = dict(self._entries), dict(self._files), set(self._written), self._keep_as

    def roll_back(self) -> None:
        self._entries, self._files, self._written, self._keep_as = self._whole
        self.checkpoint()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Locks the folder on disk, and raises ConflictError if it has changed since it was read."""
        with disk.locked(self.path):
            if disk.read_manifest(self.path) != self._committed:
                raise ConflictError(f"another command changed {self.path} meanwhile: run this one again")
            yield

    def commit(self) -> None:
        """Makes the changes on disk: all of them or, if anything fails, none."""
        self.path.mkdir(parents=True, exist_ok=True)
        written = {name: content for name, content in self._files.items() if name in self._written}
        with self.locked():
            self._refuse_obstacles(written)
            if self._keep_as is None:
                disk.write_files(self.path, self._entries, written)
            else:
                with disk.copied_aside(self.path, self._keep_as) as spare:
                    disk.write_files(self.path, self._entries, written)
                log.warning("%s held another model, whose results are now in %s.", self.path, spare)
        self._committed, self._written, self._keep_as = dict(self._entries), set(), None
        self.checkpoint()

    def divert(self, path: Path) -> None:
        """Sends the next commit to the new folder `path`, with every file, and leaves this one as it is."""
        self.path, self._committed, self._written, self._keep_as = path, {}, set(self._files), None

    def _obstacle(self, name: str) -> Path | None:
        target = self.path / name
        if name not in self._committed and os.path.lexists(target):
            return target
        if "/" in name and os.path.lexists(target.parent) and not target.parent.is_dir():
            return target.parent
        return None

    def _refuse_obstacles(self, names: Iterable[str]) -> None:
        if obstacle := next(filter(None, map(self._obstacle, names)), None):
            raise InputError(
                f"{obstacle} is in the way, and gatemint did not write it: move it, or use another folder"
            )


def _derives_from(stage: str | None, ancestor: str) -> bool:
    """Returns whether `stage` depends on `ancestor`. The report and any unknown stage depend on all."""
    if stage not in _SOURCE:
        return True
    while stage is not None and stage != ancestor:
        stage = _SOURCE[stage]
    return stage is not None
