"""Which files a folder holds, with the class of each, and its part where the user brought a split."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...common.arrays import Ints
from ...common.errors import InputError
from ...common.limits import MIN_CLASSES
from ...common.text import counted, listed, printable, quoted
from ...spec.front.base import Medium
from ..labels import find_class, look_alikes, make_labels
from ..table import TEST, TRAIN, UNLABELLED, VALIDATION
from .files import (
    NOUNS,
    SUFFIXES,
    Name,
    describe_unread,
    entries,
    files_of,
    find_files,
    find_kind,
    passed_over,
)
from .layout import Place, find_places, names_annotations
from .names import classes_in_names, known_classes_in_names

ROW_NOUNS = {"image": "image", "signal": "window"}
"""What one row of features is computed from."""
_LAYOUTS = "put each class's files in a subfolder, or name them CLASS.NUMBER, as in cat.12.jpg"


@dataclass(frozen=True, eq=False)
class Listing:
    kind: Medium
    root: Path
    files: tuple[str, ...]
    """Relative to `root`, in order of name. Those of `--test` come last."""
    classes: tuple[str, ...]
    labels: Ints | None
    notices: tuple[str, ...] = ()
    groups: Ints | None = None
    """A number for each file. Files that share one stay on the same side of every split."""
    grouped_by: str | None = None
    """What the files of a group are, as in `Table.grouped_by`."""
    parts: Ints | None = None
    """Where the user brought a split: `TRAIN`, `VALIDATION` or `TEST` for each file."""
    subfolders: tuple[str | None, ...] = ()
    """For each file to train on, the name of the folder within its class's that holds it."""

    @property
    def source(self) -> str:
        return self.root.resolve().name


class _Example(NamedTuple):
    label: str
    part: int
    subfolder: str | None = None


def list_classes(root: Path, test: Path | None = None, arrays: Medium | None = None) -> Listing:
    """Returns the files to train on, with any folder of `test` files. `arrays` is as for `find_kind`.

    It may hold one class, or have classes that only its held-out parts have: see `check_classes`.
    """
    found = find_files(root, without=test)
    kind = find_kind(root, found, arrays)
    if not (files := files_of(kind, root, found)):
        raise InputError(f"{root} holds no image or recording, such as a .png or .csv file")
    places, notices = _places(root, kind, found, files)
    examples = _training_examples(root, test, kind, found, places, notices)
    known = sorted({one.label for one in examples.values()})
    for part in (VALIDATION, TEST):
        held = {name: place for name, place in places.items() if place.part == part}
        examples |= _held_examples(held, known, TRAIN if test and part == TEST else part, notices)
    examples = {name: examples[name] for name in files if name in examples}
    if test:
        examples |= _test_examples(root, test, kind, known, notices)

    texts = {text: code for code, text in enumerate(sorted({one.label for one in examples.values()}))}
    labels = make_labels([*map(printable, texts)], np.array([texts[one.label] for one in examples.values()]))
    for alike in look_alikes(labels.classes):
        classes = listed(quoted(labels.classes[index]) for index in alike)
        raise InputError(f"{root}: the classes {classes} differ only in letter case or spaces")
    parts = np.array([one.part for one in examples.values()])
    return Listing(
        kind,
        root,
        tuple(map(str, examples)),
        labels.classes,
        labels.indices,
        (*labels.notices, *notices),
        parts=parts if (parts != TRAIN).any() else None,
        subfolders=tuple(one.subfolder for one in examples.values()),
    )


def check_classes(listing: Listing) -> None:
    """Raises an error unless two or more classes train, and among them every class that is held out."""
    assert listing.labels is not None
    trained = np.unique(listing.labels if listing.parts is None else listing.labels[listing.parts == TRAIN])
    if len(trained) < MIN_CLASSES:
        only = quoted(listing.classes[trained[0]])
        raise InputError(
            f"{listing.root} has only the class {only} to train on. Learning from one class is anomaly "
            "detection, which gatemint does not do yet: give it training files of two or more classes"
            + (f". If the classes are the subfolders of {only}, name that folder" * any(listing.subfolders))
        )
    for missing in np.setdiff1d(listing.labels, trained):
        raise InputError(
            f"the class {quoted(listing.classes[missing])} is held out, as in "
            f"{listing.root / listing.files[int(np.argmax(listing.labels == missing))]}, but has no training "
            "file, so no model could name it: move some of its files among the training files, or remove it"
        )


def list_files(path: Path, kind: Medium, classes: Sequence[str] = ()) -> Listing:
    """Returns one file, or all of a kind in a folder, with the classes that places or names give."""
    if not path.is_dir():
        return Listing(kind, path.parent, (path.name,), tuple(classes), None)
    places, notices = _places_of_kind(path, kind)
    texts = _labels(places, classes)
    indices = {text: find_class(text, classes) for text in set(texts.values())}
    known = [indices[texts[name]] if name in texts else None for name in places]
    labels = None
    if any(index is not None for index in known):
        labels = np.array([UNLABELLED if index is None else index for index in known])
        others = (
            texts.get(name, str(name)) for name, index in zip(places, known, strict=True) if index is None
        )
        if names := listed(map(quoted, dict.fromkeys(others))):
            notices.append(f"left out of the accuracy, as none of the model's classes: {names}")
    return Listing(kind, path, tuple(map(str, places)), tuple(classes), labels, tuple(notices))


def _places(
    root: Path, kind: Medium, found: Sequence[Name], files: Sequence[Name], *, whole: bool = False
) -> tuple[dict[Name, Place], list[str]]:
    places, notices = find_places(root.resolve().name, files, masks=kind == "image", whole=whole)
    return places, [*passed_over(sorted(set(found) - set(files)), f"no {NOUNS[kind]}"), *notices]


def _places_of_kind(root: Path, kind: Medium) -> tuple[dict[Name, Place], list[str]]:
    """Returns the place of every file in a folder to predict or to test on, and notices."""
    found = find_files(root)
    if not (files := files_of(kind, root, found)):
        raise InputError(f"{root} holds no {NOUNS[kind]} ({', '.join(SUFFIXES[kind])})")
    return _places(root, kind, found, files, whole=True)


def _training_examples(
    root: Path,
    test: Path | None,
    kind: Medium,
    found: Sequence[Name],
    places: dict[Name, Place],
    notices: list[str],
) -> dict[Name, _Example]:
    """Returns the files to train on, with classes from their subfolders or else from their names."""
    training = {name: place.folders for name, place in places.items() if place.part in (None, TRAIN)}
    if not training:
        raise InputError(f"{root} has no {NOUNS[kind]} to train on: put some in a subfolder `train`")
    loose = [name for name, folders in training.items() if not folders]
    homes = {folders[0] for folders in training.values() if folders}
    if len(homes) > 1 or 2 * len(loose) <= len(training):
        _refuse_empty_classes(root, test, kind, found, homes, places)
        notices += passed_over(loose, "in no class's subfolder")
        return {
            name: _Example(folders[0].name, TRAIN, folders[1].name if folders[1:] else None)
            for name, folders in training.items()
            if folders
        }
    try:
        labels = classes_in_names(loose)
    except InputError as error:
        raise InputError(
            f"{root / loose[0].parent} has no subfolder for each class, and {error}: {_LAYOUTS}"
        ) from error
    notices.append(
        f"the classes come from the files' names, as {quoted(labels[0])} from {quoted(loose[0].name)}"
    )
    notices += passed_over([name for name, folders in training.items() if folders], "in a subfolder")
    return {name: _Example(label, TRAIN) for name, label in zip(loose, labels, strict=True)}


def _refuse_empty_classes(
    root: Path,
    test: Path | None,
    kind: Medium,
    found: Sequence[Name],
    homes: set[Name],
    places: dict[Name, Place],
) -> None:
    filled = {above for folder in {name.parent for name in places} for above in (folder, *folder.parents)}
    for parent in sorted({home.parent for home in homes}):
        for path in entries(root / parent):
            is_empty = path.is_dir() and parent / path.name not in filled and not names_annotations(path.name)
            if is_empty and not (test and test.resolve().is_relative_to(path.resolve())):
                unread = describe_unread([name for name in found if name.is_relative_to(parent / path.name)])
                cause = f", but {unread}" if unread else f" ({', '.join(SUFFIXES[kind])}); fill or remove it"
                raise InputError(f"{path}: this class has no {NOUNS[kind]}{cause}")


def _labels(places: dict[Name, Place], classes: Sequence[str]) -> dict[Name, str]:
    """Returns the class that each file's subfolder or name gives, which need not be one of `classes`."""
    spelled = {
        folder: classes[index]
        for folder in {above for name in places for above in name.parents if above.name}
        if (index := find_class(folder.name, classes)) is not None
    }
    labels = {}
    for name, place in places.items():
        # A few files may not show that a folder such as `train` is a class, though the model's classes do.
        if top := (place.folders or [one for one in name.parents if one in spelled])[:1]:
            labels[name] = spelled.get(top[0], top[0].name)
    by_folder = any(label in classes for label in labels.values())
    rest = [name for name in places if not (by_folder and name in labels)]
    for name, text in zip(rest, known_classes_in_names(rest, classes), strict=True):
        if text is not None:
            labels[name] = text if (index := find_class(text, classes)) is None else classes[index]
    return labels


def _held_examples(
    places: dict[Name, Place], classes: Sequence[str], part: int, notices: list[str]
) -> dict[Name, _Example]:
    labels = _labels(places, classes)
    notices += passed_over([name for name in places if name not in labels], "held out with no class")
    return {
        name: _Example(labels[name], part, place.folders[1].name if place.folders[1:] else None)
        for name, place in places.items()
        if name in labels
    }


def _test_examples(
    root: Path, test: Path, kind: Medium, classes: Sequence[str], notices: list[str]
) -> dict[Name, _Example]:
    if root.resolve().is_relative_to(test.resolve()):
        raise InputError(f"--test {test} holds the training files: name a folder of other files")
    places, more = _places_of_kind(test, kind)
    examples = _held_examples(places, classes, TEST, more)
    if not examples:
        names = listed(map(quoted, classes))
        raise InputError(
            f"--test {test} gives its {counted(len(places), 'file')} no class of {names}: {_LAYOUTS}"
        )
    notices += [f"--test: {notice}" for notice in more]
    way = Name(Path(os.path.relpath(test.resolve(), root.resolve())).as_posix())
    return {way / name: example for name, example in examples.items()}
