"""Refusing layouts that would be misread as a row for each sample and a file for each take."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, permutations
from pathlib import PurePosixPath

import numpy as np

from ....common.arrays import Floats
from ....common.errors import InputError
from ....common.text import printable
from ..listing import Listing
from .channels import RecordingFile

_WIDE = 16  # columns; few sensors have so many channels, and few windows have fewer samples
_MOST_INTERLEAVED = 9  # channels whose samples take turns along a line, as those of a nine-axis sensor may
_CLEARLY = 2  # times as large a step in one direction as in the other
_ROWS_STUDIED = 256
_NUMBERED = re.compile(r"(?!ch)(\D*)\d+\W*", re.IGNORECASE)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SENSORS = {
    "accelerometer": r"acc|accel|accl|acceleration|accelerometers?",
    "gyroscope": r"gyr|gyro|gyros|gyroscopes?",
    "magnetometer": r"mag|magn|magneto|magnetometers?|compass",
    "gravity": r"gravity",
    "orientation": r"orientation|quaternions?",
    "barometer": r"baro|barometer|pressure",
    "microphone": r"mic|microphone|audio",
    "thermometer": r"thermometer|temperature",
    "vibration": r"vib|vibration",
    "current": r"current",
    "voltage": r"voltage",
    **{name: name for name in ("ecg", "eeg", "emg", "ppg", "gps")},
}
_SENSOR = re.compile("|".join(f"(?P<{kind}>{words})" for kind, words in _SENSORS.items()), re.IGNORECASE)
_AXIS = re.compile(r"(?:(?<![A-Za-z])[xyzXYZ]|(?<=[a-z])[XYZ])(?![A-Za-z])")
_LEVEL_RATIO = 4  # between two sensors' steady readings; turning one sensor leaves the size of its own alone
_FEWEST_TAKES = 4


def refuse_lines(files: Sequence[RecordingFile], channels: int | None) -> None:
    """Raises an error if each line is a window. A model's number of `channels` is never taken for that."""
    numbered = (one for one in files if not one.named or all(map(_NUMBERED.fullmatch, one.channels)))
    suspects = [one for one in numbered if _WIDE <= len(one.channels) != channels and _runs_along(one)]
    if suspects and (channels or 2 * len(suspects) > len(files)):
        one = suspects[0]
        raise InputError(
            f"{one.path} seems to hold a window on each line, of {len(one.channels)} samples. A recording "
            "needs a line for each sample and a column for each channel, so save it in that layout: with "
            "values.reshape(-1, CHANNELS), or with values.T if its lines are channels. If its columns "
            "really are channels, name them ch1, ch2 and so on in a header"
        )


def _runs_along(file: RecordingFile) -> bool:
    """Whether time seems to run along the lines, since neighbours in time are the more alike."""
    values, width = file.values[:_ROWS_STUDIED], len(file.channels)
    if len(values) < 2:
        return True
    down = np.abs(np.diff(values, axis=0)).mean()
    along = min(np.abs(values[:, n:] - values[:, :-n]).mean() for n in range(1, _MOST_INTERLEAVED + 1))
    anonymous = not file.named or file.channels[0].isdecimal()
    if anonymous and width >= 2 * _WIDE:  # noise runs neither way, and is likelier a window than channels
        return bool(along < _CLEARLY * down or len(file.values) < width / _CLEARLY)
    return bool(_CLEARLY * along < down)


def refuse_sensor_names(listing: Listing) -> None:
    for paths in _paths_by_class(listing):
        sensors = {n: _sensors(path) for n, path in paths.items()}
        everywhere = frozenset.intersection(*sensors.values())  # as in the class's own name
        if 2 * sum(own != everywhere for own in sensors.values()) < len(paths):
            continue
        files = {own - everywhere: n for n, own in reversed(sensors.items())}
        for one, other in combinations(filter(None, files), 2):
            if not one & other:
                raise _separate_files(listing, files[one], files[other], "by their names")
        # Only the second sensor may be named, as in 1.csv and 1_gyro.csv.
        unnamed = {_without_sensors(paths[n]): n for n in paths if sensors[n] == everywhere}
        for n in paths:
            if sensors[n] != everywhere and (twin := unnamed.get(_without_sensors(paths[n]))) is not None:
                raise _separate_files(listing, twin, n, "by their names")


def refuse_axis_names(listing: Listing) -> None:
    """Raises an error if files of one channel each have names that differ only in an x, a y or a z."""
    for paths in _paths_by_class(listing):
        takes: dict[str, dict[str, int]] = defaultdict(dict)
        for n, path in paths.items():
            takes[_AXIS.sub("*", path)][path] = n
        if 2 * sum(len(files) for files in takes.values() if len(files) > 1) > len(paths):
            one, other, *_ = max(takes.values(), key=len).values()
            raise _separate_files(listing, one, other, "by their names")


def _sensors(path: str) -> frozenset[str]:
    matches = (_SENSOR.fullmatch(word) for word in _WORD.findall(path))
    return frozenset(str(match.lastgroup) for match in matches if match)


def _without_sensors(path: str) -> str:
    rest = _WORD.sub(lambda word: "" if _SENSOR.fullmatch(word[0]) else word[0], path)
    return re.sub(r"[\W_]+", " ", rest).strip()


def refuse_sensor_levels(listing: Listing, recordings: Sequence[Floats]) -> None:
    """Raises an error if every take has two files of fixed names, whose steady readings are far apart.

    A take is a subfolder, or all of a file's name but its last word. Files that only differ in a number, such
    as `ann/1.csv` and `ann/2.csv`, are never parts of one take.
    """
    takes: dict[str, dict[str, int]] = defaultdict(dict)
    for n, name in enumerate(listing.files):
        if match := re.fullmatch(r"(.*[\W\d_])([^\W\d_]+)", PurePosixPath(name).with_suffix("").as_posix()):
            takes[match[1]][match[2]] = n
    shared = [files for files in takes.values() if len(files) > 1]
    if len(shared) < _FEWEST_TAKES or 2 * sum(map(len, shared)) <= len(listing.files):
        return
    roles = sorted(set.intersection(*map(set, shared)))
    if listing.labels is None or any(len(set(listing.labels[[*files.values()]])) > 1 for files in shared):
        return  # the last word is the class
    levels = {role: [np.linalg.norm(recordings[one[role]].mean(axis=0)) for one in shared] for role in roles}
    for one, other in permutations(roles, 2):
        swing = np.median([np.linalg.norm(recordings[files[one]].std(axis=0)) for files in shared])
        if min(levels[one]) > max(_LEVEL_RATIO * max(levels[other]), swing):
            raise _separate_files(
                listing, shared[0][one], shared[0][other], "by their readings in every take"
            )


def _paths_by_class(listing: Listing) -> Iterable[dict[int, str]]:
    """Returns each class's files without their suffixes, by their numbers. Files with no class give none."""
    classes: dict[int, dict[int, str]] = defaultdict(dict)
    for n, label in enumerate([] if listing.labels is None else listing.labels.tolist()):
        classes[label][n] = PurePosixPath(listing.files[n]).with_suffix("").as_posix()
    return classes.values()


def _separate_files(listing: Listing, one: int, other: int, evidence: str) -> InputError:
    first, second = (printable(listing.files[n]) for n in sorted((one, other)))
    return InputError(
        f"{listing.root}: {first} and {second} are of different sensors or axes, {evidence}, but each file "
        "would count as a recording of its own. Join the files of each take side by side, as one file with a "
        "column for each channel, or keep only one sensor's files. If they are separate takes, "
        "number them instead"
    )
