"""A run folder on disk: its manifest, its lock, and the journal through which it changes all at once."""

import hashlib
import logging
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Annotated

import msgspec

from .documents import decode_document, encode_document

MANIFEST = "gatemint.json"
_JOURNAL = ".gatemint-commit"
_STAGING = ".gatemint-new-"
_NAME_LETTERS = 30  # twice this many, at four bytes each, are within any file system's limit on a name
_POLL_SECONDS = 0.005  # about as long as a reader holds the lock

# Folders get passed around, and a manifest must not be able to name a file outside its own.
_Name = Annotated[str, msgspec.Meta(pattern=r"\A((state|plots)/)?\w[\w.-]*\Z")]

log = logging.getLogger("gatemint")


class Entry(msgspec.Struct, frozen=True):
    stage: str
    sha256: str


class _Manifest(msgspec.Struct, frozen=True):
    files: dict[_Name, Entry]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps every other command out, and first clears up after any that was killed.

    The lock is on the folder itself, so it needs no right to write and leaves no file. Windows cannot open a
    folder. The system releases the lock of a process that dies.
    """
    from filelock import lock_descriptor

    target, mode = (folder, os.O_RDONLY) if os.name == "posix" else (folder / ".gatemint-lock", os.O_CREAT)
    descriptor = os.open(target, mode)
    try:
        lock_descriptor(descriptor, poll_interval=_POLL_SECONDS)
        if os.access(folder, os.W_OK):
            _finish_commit(folder)
            for abandoned in folder.glob(_STAGING + "*"):
                shutil.rmtree(abandoned, ignore_errors=True)
        yield
    finally:
        os.close(descriptor)


def read_manifest(folder: Path) -> dict[str, Entry]:
    path = folder / MANIFEST
    if not os.path.lexists(path):
        return {}
    return decode_document(path.read_bytes(), _Manifest, str(path)).files


def read_files(folder: Path) -> tuple[dict[str, Entry], dict[str, bytes]]:
    """Returns the manifest, and those of its files that exist. The caller holds the lock."""
    # In a read-only folder a commit that was cut off cannot be finished, so it is read where it lies.
    places = [folder / _JOURNAL, folder] if (folder / _JOURNAL / MANIFEST).exists() else [folder]
    entries, files = read_manifest(places[0]), {}
    for name in entries:
        if found := [place / name for place in places if (place / name).is_file()]:
            files[name] = found[0].read_bytes()
    return entries, files


def write_files(folder: Path, entries: Mapping[str, Entry], files: Mapping[str, bytes]) -> None:
    """Writes `files` and the manifest: all or, if anything fails, none. The caller holds the lock.

    The new files are written aside, and one rename makes them the journal. From then on the commit is
    certain: if this process dies, the next to take the lock finishes it.
    """
    staging = folder / f"{_STAGING}{os.getpid()}"
    try:
        manifest = encode_document(_Manifest(dict(sorted(entries.items()))))
        for name, content in {**files, MANIFEST: manifest}.items():
            _write_durably(staging / name, content)
        staging.rename(folder / _JOURNAL)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    _finish_commit(folder)


@contextmanager
def copied_aside(folder: Path, title: str) -> Iterator[Path]:
    """Copies the results in `folder` to a new one, for the commit within this to replace them.

    The copy is whole before that commit starts, and is removed only if it is certain that the commit changed
    nothing. So wherever the process dies, no result is lost. The caller holds the lock.
    """
    entries, files = read_files(folder)
    spare = _make_sibling(folder, title)
    try:
        with locked(spare):
            write_files(spare, entries, files)
        yield spare
    except BaseException:
        if not (folder / _JOURNAL).exists() and read_manifest(folder) == entries:
            shutil.rmtree(spare, ignore_errors=True)
        raise


def _make_sibling(folder: Path, title: str) -> Path:
    """Returns a new folder, as private as `folder`: beside it, or inside if the parent is read-only."""
    if folder.name in ("", ".."):
        folder = folder.resolve()
    parent = folder.parent if os.access(folder.parent, os.W_OK) else folder
    words = re.sub(r"\W+", "-", title[:_NAME_LETTERS]).strip("-") or "earlier"
    name, mode = f"{folder.name[:_NAME_LETTERS]}-{words}", folder.stat().st_mode & 0o777 | 0o700
    numbers = count(1)
    while True:
        spare = parent / (name if (number := next(numbers)) == 1 else f"{name}-{number}")
        with suppress(FileExistsError):
            spare.mkdir(mode)
            return spare


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _finish_commit(folder: Path) -> None:
    journal = folder / _JOURNAL
    if (journal / MANIFEST).exists():
        new = read_manifest(journal)
        # Retired files go first, so that at no moment does a stale bitstream sit beside a new model.
        for name, entry in read_manifest(folder).items():
            if name not in new or (journal / name).exists():
                _set_aside_if_edited(folder / name, entry)
            if name not in new:
                (folder / name).unlink(missing_ok=True)
        for name in [*new, MANIFEST]:
            if (journal / name).exists():
                (folder / name).parent.mkdir(exist_ok=True)
                (journal / name).replace(folder / name)
    if journal.exists():
        shutil.rmtree(journal)


def _set_aside_if_edited(path: Path, entry: Entry) -> None:
    if digest(path.read_bytes()) != entry.sha256 if path.is_file() else os.path.lexists(path):
        spares = (path.with_name(f"{path.name}.edited{number or ''}") for number in count())
        spare = next(spare for spare in spares if not os.path.lexists(spare))
        path.rename(spare)
        log.warning("%s had been changed since gatemint wrote it, so it is kept as %s", path, spare.name)


def _write_durably(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
