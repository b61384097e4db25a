"""Which files a folder holds, and the class of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from ...common.arrays import Ints
from ...common.errors import InputError
from ...common.text import counted, listed, printable, quoted
from ..labels import find_class, look_alikes, make_labels

Kind = Literal["image", "signal"]

SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "image": (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"),
    "signal": (
        ".csv",
        ".tsv",
        ".txt",
        ".dat",
        ".data",
        ".log",
        ".lvm",
        ".arff",
        ".parquet",
        ".pq",
        ".xlsx",
        ".gz",
    ),
}
NOUNS: dict[Kind, str] = {"image": "image", "signal": "recording"}
ROW_NOUNS: dict[Kind, str] = {"image": "image", "signal": "window"}
"""What one row of features is computed from."""
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")


@dataclass(frozen=True, eq=False)
class Listing:
    kind: Kind
    root: Path
    files: tuple[str, ...]
    """Relative to `root`, in order of name."""
    classes: tuple[str, ...]
    labels: Ints | None
    notices: tuple[str, ...] = ()
    groups: Ints | None = None
    """A number for each file. Files that share one stay on the same side of every split."""
    grouped_by: str | None = None
    """What the files of a group are, as in `Table.grouped_by`."""
    parts: Ints | None = None
    """Where the user brought a split: `TRAIN`, `VALIDATION` or `TEST` for each file."""

    @property
    def source(self) -> str:
        return self.root.resolve().name


def list_classes(root: Path) -> Listing:
    """A folder to train on. It holds images or recordings, whichever most of its files are."""
    folders = [path for path in _entries(root) if path.is_dir()]
    if len(folders) < 2:
        raise InputError(
            f"{root} has {counted(len(folders), 'subfolder')}, "
            "and training needs one for each class: two or more"
        )
    found = list(_files(root))
    kind = max(SUFFIXES, key=lambda kind: sum(_is_a(kind, path) for path in found))
    files = [path for path in found if _is_a(kind, path) and path.parent != root]
    names = [path.name for path in folders]
    codes = np.array([names.index(path.relative_to(root).parts[0]) for path in files], dtype=np.int64)
    for code in np.setdiff1d(np.arange(len(names)), codes):
        what = f"{NOUNS[kind]} ({', '.join(SUFFIXES[kind])})" if files else "image or recording"
        raise InputError(f"{folders[code]}: this class has no {what}; fill its folder or remove it")
    labels = make_labels([printable(name) for name in names], codes)
    for alike in look_alikes(labels.classes):
        classes = listed(quoted(labels.classes[index]) for index in alike)
        raise InputError(f"{root}: the subfolders {classes} differ only in letter case or spaces")
    notices = (*labels.notices, *_passed_over(root, found, files, f"no {NOUNS[kind]} in a class's subfolder"))
    return Listing(kind, root, _relative(root, files), labels.classes, labels.indices, notices)


def list_files(path: Path, kind: Kind, classes: Sequence[str] = ()) -> Listing:
    """One file, or all of a kind within a folder. They have labels if each lies in a class's subfolder."""
    if not path.is_dir():
        return Listing(kind, path.parent, (path.name,), tuple(classes), None)
    found = list(_files(path))
    if not (files := [one for one in found if _is_a(kind, one)]):
        raise InputError(f"{path} holds no {NOUNS[kind]} ({', '.join(SUFFIXES[kind])})")
    names = _relative(path, files)
    known = [find_class(name.partition("/")[0], classes) for name in names]
    labels = None if None in known else np.array(known, dtype=np.int64)
    return Listing(
        kind, path, names, tuple(classes), labels, _passed_over(path, found, files, f"no {NOUNS[kind]}")
    )


def _entries(folder: Path) -> list[Path]:
    try:
        names = sorted(path.name for path in folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    return [
        folder / name for name in names if not name.startswith((".", "~$")) and name.lower() not in _CLUTTER
    ]


def _files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    above += (folder.resolve(),)
    for path in _entries(folder):
        if not path.is_dir():
            yield path
        elif path.resolve() not in above:  # a link may lead back up
            yield from _files(path, above)


def _is_a(kind: Kind, path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES[kind]


def _relative(root: Path, files: Sequence[Path]) -> tuple[str, ...]:
    return tuple(path.relative_to(root).as_posix() for path in files)


def _passed_over(root: Path, found: Sequence[Path], taken: Sequence[Path], what: str) -> tuple[str, ...]:
    others = [printable(name) for name in _relative(root, sorted(set(found) - set(taken)))]
    return (f"passed over {counted(len(others), 'file')} as {what}: {listed(others)}",) if others else ()
