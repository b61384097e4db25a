"""From a folder of images to a front end and its features."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from ..common.arrays import Ints
from ..common.errors import InputError
from ..common.progress import Progress
from ..datasets.folders.images import Pixels
from ..datasets.folders.survey import Survey
from ..datasets.table import Table
from ..spec.chain import extract
from ..spec.front.base import Region
from ..spec.front.image import DETAILS, EXTREMES, ImageFeature, ImageFront
from ..train.options import TrainOptions
from .choice import Layout, choose_features
from .examples import Copies, Examples, Origins, held_out_first

_LAYOUTS = ((1, 4), (2, 4), (4, 2), (4, 3))
"""Zones along each side, and levels. More zones than these learn where things lay in the training images."""
_COPIES = 8  # of each image; of a large folder fewer, down to one
_ENOUGH_ROWS = 16_000
_GAIN = 1.2  # a copy is up to this much lighter or darker
_SHIFT = 0.02  # and moved by up to this share of the region's shorter side, or by one pixel
_BATCH_PIXELS = 1 << 20
_KEPT_PIXELS = 8 << 20  # in the run folder, for `compare` and the page


def image_examples(
    survey: Survey, wanted: Sequence[int] | None, options: TrainOptions, progress: Progress
) -> Examples:
    """`wanted` is the region, or None for the whole frame. The test files play no part in the choice."""
    listing, split, width, height = survey.listing, survey.split, survey.reader.width, survey.reader.height
    assert listing.labels is not None
    region = Region(*map(int, wanted or (0, 0, width, height)))
    if region.x + region.width > width or region.y + region.height > height or min(width, height) < 2:
        raise InputError(
            f"the region {','.join(map(str, region))} does not lie within {listing.root / listing.files[0]}, "
            f"whose frame is {width} x {height} pixels: --region takes X,Y,W,H"
        )
    rng, reach = np.random.default_rng([options.seed, 7]), max(round(_SHIFT * min(region[2:])), 1)
    count = int(np.clip(_ENOUGH_ROWS // len(split.fitting), 1, _COPIES))

    def batches(rows: Ints, task: str) -> Iterator[Pixels]:
        step = max(_BATCH_PIXELS // (width * height), 1)
        for start in range(0, len(rows), step):
            yield survey.frames(rows[start : start + step])
            progress(task, min(start + step, len(rows)), len(rows))

    def at_random(frames: Pixels) -> Pixels:
        shifts, gains = rng.integers(-reach, reach + 1, (len(frames), 2)), rng.uniform(-1, 1, len(frames))
        return np.array(
            [
                _changed(one, _GAIN**gain, *shift)
                for one, gain, shift in zip(frames, gains, shifts, strict=True)
            ]
        )

    fronts = _layouts(width, height, region)
    values = _measure(fronts, batches(split.fitting, "Measuring"), [np.asarray, *[at_random] * count])
    rows = np.tile(split.fitting, 1 + count)
    labels, held = listing.labels[rows], np.flatnonzero(np.isin(rows, split.validation))
    worth = options.class_weights(listing.classes, listing.labels[split.train])
    layouts = [Layout(front, np.concatenate(each)) for front, each in zip(fronts, values, strict=True)]
    weights = np.ones(len(rows)) if worth is None else worth[labels]
    chosen, features = choose_features(layouts, labels, weights, held, options.seed, progress)
    front, fitting = fronts[chosen].keeping(features), layouts[chosen].values[:, features]

    percent = round(100 * (_GAIN - 1))
    changes: dict[str, Callable[[Pixels], Pixels]] = {
        f"{percent}% darker": lambda frames: _changed(frames, 2 - _GAIN, 0, 0),
        f"{percent}% lighter": lambda frames: _changed(frames, _GAIN, 0, 0),
        f"moved by {reach}, {reach} pixels": lambda frames: _changed(frames, 1, reach, reach),
    }
    ((tested, *changed),) = _measure(
        [front], batches(split.test, "Measuring the test files"), [np.asarray, *changes.values()]
    )
    table_values = np.empty((len(listing.files), len(features)))
    table_values[split.fitting], table_values[split.test] = fitting[: len(split.fitting)], tested
    kept = held_out_first(split, rng)[: max(_KEPT_PIXELS // front.samples, 1)]
    return Examples(
        front=front,
        table=Table(
            front.names,
            table_values,
            listing.classes,
            listing.labels,
            source=listing.source,
            notices=listing.notices,
            groups=listing.groups,
            grouped_by=listing.grouped_by,
            parts=listing.parts,
        ),
        split=split,
        origins=Origins(
            listing.files, np.arange(len(listing.files)), np.zeros(len(listing.files), dtype=np.int64)
        ),
        copies=Copies(fitting[len(split.fitting) :], rows[len(split.fitting) :]),
        changed=dict(zip(changes, changed, strict=True)),
        kept_rows=kept,
        kept_samples=survey.frames(kept).reshape(len(kept), -1, 1),
    )


def _layouts(width: int, height: int, region: Region) -> list[ImageFront]:
    """Each with every feature worth offering. A zone's mean is much the same at every level."""
    fronts = []
    for zones, levels in _LAYOUTS:
        bare = ImageFront(width, height, region, -(-region.width // zones), -(-region.height // zones), ())
        bands = [*product(DETAILS, range(1, levels + 1)), ("mean", 1)]
        summed = (ImageFeature(*band, *zone) for zone in product(*map(range, bare.zones)) for band in bands)
        features = (*filter(bare.squares, summed), *map(ImageFeature, EXTREMES))
        fronts.append(ImageFront(width, height, region, bare.zone_width, bare.zone_height, features))
    return list(dict.fromkeys(fronts))


def _measure(
    fronts: Sequence[ImageFront], batches: Iterator[Pixels], changes: Sequence[Callable[[Pixels], Pixels]]
) -> list[list[np.ndarray]]:
    """For each front end and each change, the features of every image."""
    pieces = [[[np.empty((0, len(front.features)), dtype=np.int16)] for _ in changes] for front in fronts]
    for frames in batches:
        for number, change in enumerate(changes):
            changed = change(frames)
            for front, found in zip(fronts, pieces, strict=True):
                found[number].append(extract(front, changed).astype(np.int16))
    return [[np.concatenate(each) for each in found] for found in pieces]


def _changed(pixels: Pixels, gain: float, right: int, down: int) -> Pixels:
    """What a shift uncovers is filled by mirroring, which keeps its texture."""
    reach, (height, width) = max(abs(right), abs(down)), pixels.shape[-2:]
    padded = np.pad(pixels, [(0, 0)] * (pixels.ndim - 2) + [(reach, reach)] * 2, mode="reflect")
    moved = padded[..., reach - down : reach - down + height, reach - right : reach - right + width]
    return np.rint(gain * np.arange(256)).clip(0, 255).astype(np.uint8)[moved]
