"""Which windows of a folder's clips become rows to train on, and how they are split."""

from dataclasses import dataclass, replace

import numpy as np

from ...common.arrays import Bools, Ints
from ...common.errors import InputError
from ...common.limits import MIN_CLASSES
from ...common.text import counted, listed, quoted
from ...datasets.folders.listing import Listing
from ...datasets.labels.truth import Truth
from ...datasets.split import SHARES, Split, split_groups
from ...datasets.table import TEST, TRAIN, VALIDATION
from ..examples import Missed
from .clips import Clips

_STRETCHES = 5
_TIME_PARTS = {
    1: (TRAIN,) * _STRETCHES,
    2: (TRAIN, TRAIN, TRAIN, TRAIN, VALIDATION),
    3: (TRAIN, TRAIN, TRAIN, VALIDATION, TEST),
}
"""The part of each stretch of time, by how many parts there are to fill."""
_FEWEST_EVENTS = 10  # that a class of background noise needs, to be learned as a class


@dataclass(frozen=True, eq=False)
class SoundRows:
    """The arrays have an entry for each row of `clips`."""

    clips: Clips
    truth: Truth
    groups: Ints
    grouped_by: str | None
    parts: Ints | None
    split: Split
    missed: Missed
    notices: tuple[str, ...]


def clip_parts(listing: Listing, seed: int) -> Ints:
    """Returns each file's part. Those of a class that must be split in time train, until it is."""
    assert listing.labels is not None and listing.groups is not None
    split = split_groups(listing.labels, listing.groups, seed, listing.parts, listing.labelling.targets)
    parts = np.empty(len(listing.files), dtype=np.int64)
    for part, files in zip((TRAIN, VALIDATION, TEST), vars(split).values(), strict=True):
        parts[files] = part
    return np.where(_is_timed(listing), TRAIN, parts)


def _parts_to_fill(listing: Listing) -> int:
    """Returns how many parts the files that the user did not hold out must fill."""
    return len(SHARES) - (0 if listing.parts is None else len(np.setdiff1d(listing.parts, [TRAIN])))


def _is_timed(listing: Listing) -> Bools:
    """Returns whether each file is one of too few separate recordings of its class to fill those parts."""
    assert listing.labels is not None and listing.groups is not None
    pairs = np.unique(np.column_stack([listing.labels, listing.groups])[listing.trains], axis=0)
    groups = np.bincount(pairs[:, 0], minlength=len(listing.classes))
    return listing.trains & (groups[listing.labels] < _parts_to_fill(listing))


def sound_rows(listing: Listing, parts: Ints, clips: Clips) -> SoundRows:
    """Returns the rows of `clips`: the listing's files, which have these `parts`, and then any anomalies."""
    assert listing.labels is not None and listing.groups is not None
    more, truth = len(clips.silent) - len(parts), listing.labelling
    truth = truth.followed_by(listing.anomalies.labelling) if listing.anomalies else truth
    kinds = np.pad(listing.labels, (0, more), constant_values=len(listing.classes))
    parts, timed = np.pad(parts, (0, more), constant_values=TEST), np.pad(_is_timed(listing), (0, more))
    groups = np.append(listing.groups, listing.groups.max() + 1 + np.arange(more))
    clips, notices = _labelled_rows(clips, kinds)
    counts = clips.missed
    if truth.task == "classification":
        clips, truth, background = _without_background(clips, truth, parts != TEST, notices)
        counts = counts & ~background
    file, grouped_by = clips.origins.file, listing.grouped_by
    stretch = timed[file] * _stretches(kinds[file] * len(parts) + groups[file])
    in_time = _TIME_PARTS[_parts_to_fill(listing)]
    row_parts = np.where(timed[file], np.take(in_time, stretch), parts[file])
    if not (row_parts == TRAIN).any():
        raise InputError(f"no training clip of {listing.root} gives an event: pass --trigger none")
    if timed.any():
        grouped_by = "the windows of one stretch of time" if timed[: len(listing.files)].all() else grouped_by
        effect = ", so the test figures say nothing of another recording" * (TEST in in_time)
        names = listed(quoted(listing.classes[n]) for n in np.unique(kinds[timed]))
        notices.append(f"with so few separate recordings, {names} had to be split in time{effect}")
    names_missed = tuple(clips.origins.files[n] for n in np.flatnonzero(counts))
    return SoundRows(
        clips,
        truth[file],
        len(in_time) * groups[file] + stretch,
        grouped_by,
        None if listing.parts is None else np.pad(listing.parts, (0, more), constant_values=TEST)[file],
        Split(*(np.flatnonzero(row_parts == part) for part in (TRAIN, VALIDATION, TEST))),
        Missed(names_missed, truth[counts], parts[counts]),
        (*notices, *clips.notices(counts)),
    )


def _stretches(lines: Ints) -> Ints:
    """Returns the stretch of time of each row, among the rows that share its number in `lines`."""
    order = np.argsort(lines, kind="stable")
    first, last = (np.searchsorted(lines[order], lines, side) for side in ("left", "right"))
    return _STRETCHES * (np.argsort(order) - first) // (last - first)


def _labelled_rows(clips: Clips, kinds: Ints) -> tuple[Clips, list[str]]:
    """Leaves out faint events, and silent windows but for those of a class that is mostly silence."""
    of_row = kinds[clips.origins.file]
    is_quiet = 2 * np.bincount(of_row, clips.silent_rows) > np.bincount(of_row)
    pauses = clips.silent_rows & ~is_quiet[of_row]
    notices = [f"left out {counted(int(pauses.sum()), 'silent window')}"] * bool(pauses.any())
    if faint := int(clips.faint.sum()):
        notices.append(f"left out {counted(faint, 'faint event')}, such as a click, beside a clip's own")
    return clips.keeping(~pauses & ~clips.faint), notices


def _without_background(
    clips: Clips, truth: Truth, fitting: Bools, notices: list[str]
) -> tuple[Clips, Truth, Bools]:
    """Returns the clips and their truth without any class that has too few events to learn.

    Also returns whether each clip is background: of a class in which most training clips rightly give none.
    """
    assert truth.labels is not None
    labels, count = truth.labels, len(truth.classes)
    events = np.bincount(clips.origins.file, minlength=len(labels))
    trained, found = labels[fitting], events[fitting]
    is_background = 2 * np.bincount(trained, found > 0, count) < np.bincount(trained, minlength=count)
    kept = ~is_background | (np.bincount(trained, found, count) >= _FEWEST_EVENTS)
    remedy = "if these sounds are steady, pass --trigger none" * clips.front.triggered
    remedy = remedy or "record them again, more loudly"
    for n in np.flatnonzero(is_background):
        effect = "are not scored" if kept[n] else "the class is left out"
        name = quoted(truth.classes[n])
        notices.append(
            f"most clips of {name} give no event, as is right for a background, and {effect}; {remedy}"
        )
    if kept.sum() < MIN_CLASSES:
        names = listed(quoted(truth.classes[n]) for n in np.flatnonzero(~kept))
        raise InputError(f"most clips of {names} give no event, which leaves too few classes: {remedy}")
    classes = tuple(name for name, stays in zip(truth.classes, kept, strict=True) if stays)
    truth = replace(truth, classes=classes, labels=(np.cumsum(kept) - 1)[labels])
    return clips.keeping(kept[labels[clips.origins.file]]), truth, is_background[labels]
