"""Clips of sound as the input of a trained model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...common.arrays import Bools
from ...common.progress import Progress, silent
from ...datasets.folders.listing import Listing
from ...datasets.labels.truth import UNLABELLED, Truth
from ...datasets.table import Table
from ...spec.front.sound import SoundFront
from ..examples import Missed, RawSamples
from .clips import Clips, clip_codes, encoded
from .measuring import measure


def sound_samples(front: SoundFront, listing: Listing, progress: Progress) -> RawSamples:
    """Returns a row for each event or window in the files. There may be none."""
    clips = Clips.cut(front, listing.files, lambda n: clip_codes(listing.root / listing.files[n]), progress)
    return _samples(clips, listing.labelling, listing.source, listing.notices, progress)


def array_samples(front: SoundFront, name: str, samples: np.ndarray) -> RawSamples:
    """Returns the same for one clip at the front end's rate, whose full scale is 1."""
    codes = encoded([samples])
    return _samples(Clips.cut(front, [name], lambda _: codes, silent), Truth(), name, (), silent)


def _samples(
    clips: Clips, truth: Truth, source: str, notices: Sequence[str], progress: Progress
) -> RawSamples:
    front, origins, rows = clips.front, clips.origins, np.arange(len(clips.starts))
    values = front.features_of(measure(front, clips, rows, "Measuring", progress)[0]).astype(np.float64)
    table = Table(front.names, values, source=source, notices=(*notices, *clips.notices(clips.missed)))
    missed = Missed(tuple(origins.files[n] for n in np.flatnonzero(clips.missed)), truth[clips.missed])
    table = table.labelled(_unlabelled(truth[origins.file], clips.faint))
    return RawSamples(front, table, origins, rows, clips.takes, missed=missed, stream=clips.stream)


def _unlabelled(truth: Truth, rows: Bools) -> Truth:
    """Returns `truth` with no label or target for some rows."""
    if truth.targets is not None:
        return replace(truth, targets=np.where(rows, np.nan, truth.targets))
    return truth if truth.labels is None else replace(truth, labels=np.where(rows, UNLABELLED, truth.labels))
