"""From recordings to a front end and its features."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..common.arrays import Floats, Ints
from ..common.errors import InputError
from ..common.names import find_name
from ..common.progress import Progress
from ..common.text import counted
from ..datasets.folders.signals.recordings import Recording, Recordings
from ..datasets.folders.signals.windows import Windows, grouped_windows
from ..datasets.split import Split, split_groups
from ..datasets.table import TEST, Table
from ..spec.chain import extract
from ..spec.formats import InputFormat
from ..spec.front.base import FrontEnd, WindowFront
from ..train.options import Ranges, TrainOptions
from .augmentation import Drift, copied_rows
from .choice import choose_front
from .examples import Examples, Origins, held_out_first, in_batches
from .offers.haar import signal_offers
from .offers.resonators import resonator_offers

_CHANNEL_BITS = 10  # a quiet class still shows beside a loud one; each bit more takes about 12 cells
_OUTLIER_SHARE = 1e-4  # of the samples may be clamped at each end, so that a glitch does not set the scale
_SAME_TARGET = 0.02  # of its deviation; so small a change is lost in any model's error


class _CodedWindows:
    """The recordings end to end, as codes whose formats suit the windows `fitting`."""

    def __init__(self, given: Recordings, windows: Windows, size: int, fitting: Ints, ranges: Ranges) -> None:
        samples = np.concatenate([one.values for one in given.recordings])
        lengths = np.array([len(one.values) for one in given.recordings])
        self.starts = (np.cumsum(lengths) - lengths)[windows.file] + size * windows.number
        fitted = samples[(self.starts[fitting, None] + np.arange(size)).ravel()]
        self.format = WindowFront(_formats(given.channels, fitted, ranges), size)
        self._codes = self.format.encode(samples)[0].astype(np.int16)
        self.clamped = self.format.encode(fitted)[1]

    def codes(self, starts: Ints) -> np.ndarray:
        return self._codes[starts[:, None] + np.arange(self.format.window)]

    def features(self, front: FrontEnd, starts: Ints) -> Ints:
        return np.concatenate([front.extract(self.codes(some)) for some in in_batches(starts, front)])


def _formats(channels: tuple[str, ...], samples: Floats, ranges: Ranges) -> tuple[InputFormat, ...]:
    """Returns the finest formats that cover the samples. Whole numbers get steps no finer than 1."""
    ends = np.quantile(samples, [_OUTLIER_SHARE, 1 - _OUTLIER_SHARE], axis=0, method="nearest").T
    for name, span in ranges.items():
        ends[find_name(channels, name, "--range", numbered=False)] = span
    whole, formats = (samples == np.floor(samples)).all(), []
    for name, (low, high) in zip(channels, ends.tolist(), strict=True):
        frac = math.floor(math.log2(((1 << _CHANNEL_BITS) - 3) / (high - low))) if low < high else 0
        frac = min(frac, 0) if whole else frac
        offset = math.ldexp(round(math.ldexp((low + high) / 2, frac)), -frac)  # a whole number of steps
        formats.append(InputFormat(name, _CHANNEL_BITS, True, offset, frac))
    if not np.ptp(ends, axis=1).any():
        raise InputError("every channel is constant over the training files")
    return tuple(formats)


def signal_examples(
    given: Recordings, window: int, options: TrainOptions, progress: Progress, *, shuffle: bool = False
) -> Examples:
    """Returns an example for each window. Test files play no part in the formats or the features."""
    assert given.labels is not None
    windows = grouped_windows(given, window, shuffle=shuffle)
    truth = given.window_truth(windows.file, window * windows.number, window)
    split = split_groups(
        given.labels[windows.file], windows.groups, options.seed, windows.parts, truth.targets
    )
    coded = _CodedWindows(given, windows, window, split.fitting, options.ranges or {})
    offers, values = signal_offers(coded.format.inputs, window), []
    if truth.task != "anomaly":  # a detector cannot choose, and Haar features show more, such as a tilt
        offers += resonator_offers(coded.format.inputs, window)
    for offer in offers:  # each gets the same copies, so that they compare fairly
        rng = np.random.default_rng([options.seed, 7])
        values.append(_augmented(offer.front, coded, windows, given, split, rng))
    front, _, copies, unread = choose_front(offers, values, truth, split, options, progress, windows.groups)
    clamping = f"clamped {counted(coded.clamped, 'sample')} to the channels' ranges; --range widens them"
    table = Table(
        front.names,
        coded.features(front, coded.starts).astype(np.float64),
        source=given.source,
        notices=(*given.notices, *windows.notices, *([clamping] if coded.clamped else [])),
        groups=windows.groups,
        grouped_by=windows.grouped_by,
        parts=windows.parts,
    ).labelled(truth)
    origins = Origins(tuple(one.name for one in given.recordings), windows.file, windows.number)
    samples = coded.codes(coded.starts)
    if given.anomalies is not None:
        codes, more, _ = cut_windows(coded.format, given.anomalies.recordings)
        table, split = _with_anomalies(table, split, extract(front, codes), given.anomalies, more)
        origins, samples = origins.followed_by(more), np.concatenate([samples, codes])
    kept = held_out_first(table, split, rng)
    return Examples(front, table, split, origins, copies, {}, kept, samples[kept], unread)


def _with_anomalies(
    table: Table, split: Split, values: Ints, anomalies: Recordings, origins: Origins
) -> tuple[Table, Split]:
    """Returns `table` followed by the windows of `anomalies`, whose features are `values`, to test on."""
    assert table.groups is not None and anomalies.truth is not None
    rows = len(table) + np.arange(len(values))
    longer = replace(
        table,
        values=np.vstack([table.values, values]),
        notices=(*table.notices, *anomalies.notices),
        groups=np.append(table.groups, table.groups.max() + 1 + origins.file),
        parts=None if table.parts is None else np.append(table.parts, np.full(len(rows), TEST)),
    )
    truth = table.labelling.followed_by(anomalies.truth[origins.file])
    return longer.labelled(truth), replace(split, test=np.append(split.test, rows))


def _augmented(
    front: FrontEnd,
    coded: _CodedWindows,
    windows: Windows,
    given: Recordings,
    split: Split,
    rng: np.random.Generator,
) -> Ints:
    """Returns the features of the windows `split.fitting`, and then of copies that are shifted and drift.

    A shifted copy stays in its window's group, and is not shifted to where the target is another.
    """
    originals, copied = coded.features(front, coded.starts[split.fitting]), copied_rows(split)
    trained, labels = np.isin(split.fitting, split.train), _alike(given)
    drift = Drift.of(originals[trained], windows.file[split.fitting[trained]], labels)
    shifts = rng.integers(-windows.before[copied], windows.after[copied] + 1)
    if given.recordings[0].truth is not None:
        targets = np.concatenate([one.truth.targets for one in given.recordings if one.truth])
        ends = coded.starts + front.samples - 1
        change = np.abs(targets[ends[copied] + shifts] - targets[ends[copied]])
        shifts[change > _SAME_TARGET * targets[ends[split.train]].std()] = 0
    copies = coded.features(front, coded.starts[copied] + shifts)
    moved = np.round(copies + drift.draw(labels[windows.file[copied]], rng))
    copies[:] = np.clip(moved, 0, [span.high for span in front.ranges])
    return np.concatenate([originals, copies])


def _alike(given: Recordings) -> Ints:
    """Returns a number for each recording, which those share that should give one answer."""
    assert given.labels is not None
    if given.recordings[0].truth is not None:
        return np.arange(len(given.recordings))
    if given.truth is None or given.truth.targets is None:
        return given.labels
    return np.unique(given.truth.targets, return_inverse=True)[1]


def cut_windows(front: WindowFront, recordings: Sequence[Recording]) -> tuple[np.ndarray, Origins, int]:
    """Returns codes of shape (windows, samples, channels), their origins, and how many were clamped."""
    counts = [len(one.values) // front.window for one in recordings]
    codes, clamped = [], 0
    for one, count in zip(recordings, counts, strict=True):
        whole, outside = front.encode(one.values[: count * front.window].reshape(count, front.window, -1))
        codes.append(whole.astype(np.int16))
        clamped += outside
    file, number = np.repeat(np.arange(len(counts)), counts), np.concatenate([*map(np.arange, counts)])
    return np.concatenate(codes), Origins(tuple(one.name for one in recordings), file, number), clamped
