"""From recordings to a front end and its features."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from ..common.arrays import Floats, Ints
from ..common.errors import InputError
from ..common.names import find_name
from ..common.progress import Progress
from ..common.text import counted
from ..datasets.folders.recordings import Recording, Recordings
from ..datasets.folders.signals.windows import Windows, grouped_windows
from ..datasets.split import split_groups
from ..datasets.table import Table
from ..spec.chain import extract
from ..spec.formats import InputFormat
from ..spec.front.base import WindowFront
from ..spec.front.signal import MAX_LEVELS, SignalFeature, SignalFront
from ..train.options import Ranges, TrainOptions
from .choice import Layout, choose_features
from .drift import Drift
from .examples import Copies, Examples, Origins, held_out_first

_CHANNEL_BITS = 10  # a quiet class still shows beside a loud one; each bit more takes about 12 cells
_STRAY_SHARE = 1e-4  # of the samples may be clamped at each end, so that a glitch does not set the scale
_FEWEST_TERMS = 4  # in a level's sum, which with fewer is mostly chance
_COPIES = 8  # windows that overlap each; of many windows fewer, down to one
_ENOUGH_ROWS = 16_000
_BATCH_SAMPLES = 1 << 20


def cut_windows(front: WindowFront, recordings: Sequence[Recording]) -> tuple[np.ndarray, Origins, int]:
    """Codes of shape (windows, samples, channels), where each came from, and how many were clamped."""
    counts = [len(one.values) // front.window for one in recordings]
    codes, clamped = [], 0
    for one, count in zip(recordings, counts, strict=True):
        whole, outside = front.encode(one.values[: count * front.window].reshape(count, front.window, -1))
        codes.append(whole.astype(np.int16))
        clamped += outside
    return np.concatenate(codes), _origins(recordings, counts), clamped


def signal_examples(
    given: Recordings, window: int, options: TrainOptions, progress: Progress, *, shuffle: bool = False
) -> Examples:
    """The test files play no part in the channels' formats or in the choice of features."""
    assert given.labels is not None
    windows = grouped_windows(given, window, shuffle=shuffle)
    labels = given.labels[windows.file]
    split = split_groups(labels, windows.groups, options.seed, windows.parts)

    samples = np.concatenate([one.values for one in given.recordings])
    lengths = np.array([len(one.values) for one in given.recordings])
    starts = (np.cumsum(lengths) - lengths)[windows.file] + window * windows.number
    fitted = samples[(starts[split.fitting, None] + np.arange(window)).ravel()]
    offered = _offered(_formats(given.channels, fitted, options.ranges or {}), window)
    codes = offered.encode(samples)[0].astype(np.int16)

    rng = np.random.default_rng([options.seed, 7])
    originals = _measure(offered, codes, starts[split.fitting])
    trained = np.isin(split.fitting, split.train)
    drift = Drift.of(originals[trained], windows.file[split.fitting[trained]], given.labels)
    copied, shifts = _shifted_copies(windows, split.fitting, rng)
    copies = _measure(offered, codes, starts[copied] + shifts)
    moved = np.round(copies + drift.draw(labels[copied], rng))
    copies[:] = np.clip(moved, 0, [span.high for span in offered.ranges])

    rows = np.append(split.fitting, copied)
    worth = options.class_weights(given.classes, labels[split.train])
    weights = np.ones(len(rows)) if worth is None else worth[labels[rows]]
    held = np.flatnonzero(np.isin(rows, split.validation))
    layout = Layout(offered, np.concatenate([originals, copies]))
    _, features = choose_features([layout], labels[rows], weights, held, options.seed, progress)
    front = SignalFront(offered.inputs, window, tuple(offered.features[n] for n in features))
    notices = [*given.notices, *windows.notices]
    if clamped := offered.encode(fitted)[1]:
        notices.append(f"clamped {counted(clamped, 'sample')} to the channels' ranges; --range widens them")
    table = Table(
        front.names,
        _measure(front, codes, starts).astype(np.float64),
        given.classes,
        labels,
        source=given.source,
        notices=tuple(notices),
        groups=windows.groups,
        grouped_by=windows.grouped_by,
        parts=windows.parts,
    )
    kept = held_out_first(split, rng)
    return Examples(
        front=front,
        table=table,
        split=split,
        origins=Origins(tuple(one.name for one in given.recordings), windows.file, windows.number),
        copies=Copies(copies[:, features], copied),
        changed={},
        kept_rows=kept,
        kept_samples=codes[starts[kept, None] + np.arange(window)],
    )


def _shifted_copies(windows: Windows, rows: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Returns the row of each copy, and how many samples later it starts. It stays in that row's group."""
    copied = np.tile(rows, int(np.clip(_ENOUGH_ROWS // len(rows), 1, _COPIES)))
    return copied, rng.integers(-windows.before[copied], windows.after[copied] + 1)


def _origins(recordings: Sequence[Recording], counts: Sequence[int]) -> Origins:
    file = np.repeat(np.arange(len(counts)), counts)
    return Origins(tuple(one.name for one in recordings), file, np.concatenate([*map(np.arange, counts)]))


def _formats(channels: tuple[str, ...], samples: Floats, ranges: Ranges) -> tuple[InputFormat, ...]:
    """The finest that cover the samples, with the offset on the grid. Whole numbers get no finer than 1."""
    ends = np.quantile(samples, [_STRAY_SHARE, 1 - _STRAY_SHARE], axis=0, method="nearest").T
    for name, span in ranges.items():
        ends[find_name(channels, name, "--range", numbered=False)] = span
    whole, formats = (samples == np.floor(samples)).all(), []
    for name, (low, high) in zip(channels, ends.tolist(), strict=True):
        frac = math.floor(math.log2(((1 << _CHANNEL_BITS) - 3) / (high - low))) if low < high else 0
        frac = min(frac, 0) if whole else frac
        offset = math.ldexp(round(math.ldexp((low + high) / 2, frac)), -frac)
        formats.append(InputFormat(name, _CHANNEL_BITS, True, offset, frac))
    if not np.ptp(ends, axis=1).any():
        raise InputError("every channel is constant over the training files")
    return tuple(formats)


def _offered(channels: tuple[InputFormat, ...], window: int) -> SignalFront:
    levels = range(1, min(max((window // _FEWEST_TERMS).bit_length() - 1, 1), MAX_LEVELS) + 1)
    details = (SignalFeature("detail", *place) for place in product(range(len(channels)), levels))
    others = (SignalFeature(band, n) for n in range(len(channels)) for band in ("swing", "mean"))
    return SignalFront(channels, window, (*details, *others))


def _measure(front: SignalFront, codes: np.ndarray, starts: Ints) -> np.ndarray:
    """The features of the windows that start at these rows of `codes`."""
    batches = np.array_split(starts, len(starts) * front.window // _BATCH_SAMPLES + 1)
    return np.concatenate(
        [extract(front, codes[some[:, None] + np.arange(front.window)]) for some in batches]
    )
