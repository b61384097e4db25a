"""From a folder of images to a front end and its features."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..common.arrays import Ints
from ..common.errors import InputError
from ..common.progress import Progress
from ..datasets.folders.images.frames import Pixels
from ..datasets.folders.images.survey import Survey
from ..datasets.table import Table
from ..spec.chain import extract
from ..spec.front.base import FrontEnd, Region
from ..spec.front.pixels import PixelFront
from ..train.options import TrainOptions
from .augmentation import EXPOSURES, Change, copied_rows, image_changes, needs_copies
from .choice import choose_front
from .examples import Copies, Examples, Origins, held_out_first
from .offers.haar import image_offers
from .offers.pixels import pixel_offers

_BATCH_PIXELS = 1 << 20
_KEPT_PIXELS = 8 << 20  # in the run folder, for `compare` and the page


def image_examples(
    survey: Survey, wanted: Sequence[int] | None, options: TrainOptions, copied: bool, progress: Progress
) -> Examples:
    """Returns an example for each image, of the region `wanted`. Test files play no part in the features.

    `copied` says that the circuit is known to be a copy of the model, with all of its weights.
    """
    listing, split, region = survey.listing, survey.split, _region(survey, wanted)
    frame = survey.reader.width, survey.reader.height, region
    offers = image_offers(*frame)
    if listing.labelling.task != "anomaly":  # a detector takes no pixels
        offers += pixel_offers(*frame, options if copied else None)
    rng = np.random.default_rng([options.seed, 7])
    at_random, extremes = image_changes(region, rng)
    changes = [at_random] * (len(copied_rows(split)) // len(split.fitting))
    frames = _batches(survey, split.fitting, "Measuring", progress)
    found = [np.concatenate(each) for each in _measure([offer.front for offer in offers], frames, changes)]
    front, own, copies, unread = choose_front(offers, found, listing.labelling, split, options, progress)
    del found
    if isinstance(front, PixelFront):
        extremes |= EXPOSURES
        copies = copies if needs_copies(split) else Copies(copies.values[:0].copy(), copies.rows[:0])
    values = np.empty((len(listing.files), len(front.features)))
    values[split.fitting] = own
    frames = _batches(survey, split.test, "Measuring the test files", progress)
    values[split.test], *changed = _measure([front], frames, [*extremes.values()])[0]
    table = Table(
        front.names,
        values,
        source=listing.source,
        notices=listing.notices,
        groups=listing.groups,
        grouped_by=listing.grouped_by,
        parts=listing.parts,
    ).labelled(listing.labelling)
    origins = Origins(listing.files, np.arange(len(table)), np.zeros(len(table), dtype=np.int64))
    kept = held_out_first(table, split, rng, max(_KEPT_PIXELS // front.samples, 1))
    pixels, tests = survey.frames(kept).reshape(len(kept), -1, 1), dict(zip(extremes, changed, strict=True))
    return Examples(front, table, split, origins, copies, tests, kept, pixels, unread)


def _region(survey: Survey, wanted: Sequence[int] | None) -> Region:
    listing, width, height = survey.listing, survey.reader.width, survey.reader.height
    region = Region(*map(int, wanted or (0, 0, width, height)))
    if region.x + region.width > width or region.y + region.height > height or min(width, height) < 2:
        raise InputError(
            f"the region {','.join(map(str, region))} does not lie within {listing.root / listing.files[0]}, "
            f"whose frame is {width} x {height} pixels: --region takes X,Y,W,H"
        )
    return region


def _batches(survey: Survey, rows: Ints, title: str, progress: Progress) -> Iterator[Pixels]:
    step = max(_BATCH_PIXELS // (survey.reader.width * survey.reader.height), 1)
    for start in range(0, len(rows), step):
        yield survey.frames(rows[start : start + step])
        progress(title, min(start + step, len(rows)), len(rows))


def _measure(fronts: list[FrontEnd], batches: Iterator[Pixels], changes: list[Change]) -> list[np.ndarray]:
    """Returns each front end's features, of shape (1 + changes, images, features). The first is unchanged."""
    types = [np.uint8 if isinstance(front, PixelFront) else np.int16 for front in fronts]
    shapes = ((1 + len(changes), 0, len(front.features)) for front in fronts)
    pieces = [[np.empty(shape, dtype)] for shape, dtype in zip(shapes, types, strict=True)]
    for frames in batches:
        versions = [frames, *(change(frames) for change in changes)]
        for front, found in zip(fronts, pieces, strict=True):
            found.append(np.array([extract(front, version) for version in versions], found[0].dtype))
    return [np.concatenate(found, axis=1) for found in pieces]
