"""From images to examples to train on, and to frames for a trained model."""

from pathlib import Path
from typing import Any

import numpy as np

from ...common.arrays import Ints
from ...common.errors import InputError
from ...common.progress import Progress
from ...datasets.folders.images import read_frames
from ...datasets.folders.listing import Listing, list_files
from ...datasets.table import Table
from ...features.chain import extract
from ...features.examples import Clips, Origins, in_batches
from ...features.image import ImageFront
from ...train.options import TrainOptions
from ..store.contents import Run
from ..store.records import FrontRecord
from .gathered import Gathered, refuse_flags
from .tables import Source, TableOptions, as_path, refuse_sampling


def gather_images(
    listing: Listing, reading: TableOptions, options: TrainOptions, progress: Progress
) -> Gathered:
    from ...features.from_images import image_examples

    columns = {name: getattr(reading, name) for name in ("window", "label", "group", "ignore", "keep")}
    refuse_sampling("images", reading)
    refuse_flags("images", range=options.ranges, **columns)
    return Gathered(image_examples(listing, reading.region, options, progress), FrontRecord())


def model_images(run: Run, source: Source, reading: TableOptions, progress: Progress) -> Clips:
    """A file, a folder or an array, as the frames that the run's front end takes."""
    front, path = run.front, as_path(source, None)
    assert isinstance(front, ImageFront)
    refuse_sampling("images", reading)
    listing = path and list_files(Path(path), front.kind, run.float_model.classes)
    return _image_clips(front, listing, progress) if listing else _array_clips(front, source)


def _image_clips(front: ImageFront, listing: Listing, progress: Progress) -> Clips:
    def read(rows: Ints) -> np.ndarray:
        frames = read_frames(listing.root, [listing.files[n] for n in rows], front.width, front.height)
        return frames.reshape(len(rows), -1, 1)

    rows, features = np.arange(len(listing.files)), []
    for some in in_batches(rows, front):
        features.append(extract(front, read(some)))
        progress("Reading", int(some[-1]) + 1, len(rows))
    values = np.concatenate(features).astype(np.float64)
    table = Table(front.names, values, labels=listing.labels, notices=listing.notices)
    return Clips(front, table, Origins(listing.files, rows, np.zeros_like(rows)), rows, read)


def _array_clips(front: ImageFront, source: Any) -> Clips:
    pixels = np.asarray(source)
    if pixels.shape[-2:] != (front.height, front.width) or pixels.dtype != np.uint8:
        raise InputError(
            f"this model takes grey images as uint8 arrays of shape ({front.height}, {front.width}), "
            f"not {pixels.dtype} {pixels.shape}"
        )
    frames = pixels.reshape(-1, front.samples, 1)
    rows, table = np.arange(len(frames)), Table(front.names, extract(front, frames).astype(np.float64))
    return Clips(
        front, table, Origins(tuple(map(str, rows)), rows, np.zeros_like(rows)), rows, frames.__getitem__
    )
