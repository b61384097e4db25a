"""Clips of sound as the streams of codes that a core hears, and the windows that it cuts from them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ...common.arrays import Bools, Ints
from ...common.progress import Progress
from ...common.text import counted, listed
from ...datasets.folders.sounds import sound_pieces
from ...spec.front.onset import BLOCK, LEAST_RISE, block_levels
from ...spec.front.sound import SAMPLE, SAMPLE_RATE, SoundFront
from ..examples import Origins

_MOST_NAMED = 100  # clips in a notice
# An event whose summed level is this many times less than its clip's strongest is a click or a breath.
_FAINT_RATIO = 16

Reader = Callable[[int], np.ndarray]
"""Returns the codes of the clip with that number."""


def encoded(pieces: Iterable[np.ndarray]) -> np.ndarray:
    """Returns the codes of samples whose full scale is 1."""
    return np.concatenate([SAMPLE.encode(piece.astype(np.float64))[0].astype(np.int16) for piece in pieces])


def clip_codes(path: Path) -> np.ndarray:
    return encoded(sound_pieces(path, SAMPLE_RATE))


def as_stream(front: SoundFront, codes: np.ndarray) -> np.ndarray:
    """Returns a clip with enough silence after it to end any window that starts in its whole blocks.

    More would make an event of the step from a recording's offset to silence. With no trigger, silence would
    change a steady sound, so a clip shorter than a window repeats instead.
    """
    if front.triggered:
        return np.pad(codes, (0, max(len(codes) // BLOCK - 1, 0) * BLOCK + front.window - len(codes)))
    return np.resize(codes, max(len(codes), front.window))


def is_silent(codes: np.ndarray) -> bool:
    """Returns whether nothing in `codes` is loud enough for the trigger, even after perfect silence."""
    return bool(block_levels(np.pad(codes, (0, -len(codes) % BLOCK), "edge")).max() <= LEAST_RISE)


@dataclass(frozen=True, eq=False)
class Clips:
    """Clips and their windows, each of which is a row. Only one clip's samples are in memory at a time."""

    front: SoundFront
    read: Reader
    origins: Origins
    silent: Bools
    """For each clip."""
    silent_rows: Bools
    faint: Bools
    """Whether each row is an event so faint beside the clip's strongest that the label cannot mean it."""

    @classmethod
    def cut(cls, front: SoundFront, names: Sequence[str], read: Reader, progress: Progress) -> "Clips":
        """Returns the clips with all of their windows. A silent one has none."""
        starts, silent, silent_rows, faint = [], [], [], []
        for number in range(len(names)):
            stream = as_stream(front, codes := read(number))
            silent.append(is_silent(codes))
            starts.append(front.starts(stream[: 0 if silent[-1] else None]))
            levels = block_levels(stream)[(starts[-1][:, None] + np.arange(0, front.window, BLOCK)) // BLOCK]
            silent_rows.append(levels.max(axis=1) <= LEAST_RISE)
            strengths = levels.sum(axis=1) * front.triggered
            faint.append(_FAINT_RATIO * strengths < strengths.max(initial=0))
            progress("Listening", number + 1, len(names))
        counts = [*map(len, starts)]
        file, window = np.repeat(np.arange(len(names)), counts), np.concatenate([*map(np.arange, counts)])
        origins = Origins(tuple(names), file, window, np.concatenate(starts))
        return cls(front, read, origins, np.array(silent), np.concatenate(silent_rows), np.concatenate(faint))

    def keeping(self, rows: Bools) -> "Clips":
        origins = self.origins
        kept = Origins(origins.files, origins.file[rows], origins.window[rows], self.starts[rows])
        return Clips(self.front, self.read, kept, self.silent, self.silent_rows[rows], self.faint[rows])

    @property
    def starts(self) -> Ints:
        assert self.origins.start is not None
        return self.origins.start

    @cached_property
    def missed(self) -> Bools:
        """Whether each clip gave no row, although it is not silent."""
        return (np.bincount(self.origins.file, minlength=len(self.silent)) == 0) & ~self.silent

    def stream(self, clip: int) -> np.ndarray:
        return as_stream(self.front, self.read(clip))

    def streams(self, rows: Ints) -> Iterator[tuple[int, np.ndarray]]:
        """Yields each of `rows` with its clip's stream, which is read once if the rows ascend."""
        last, stream = None, np.empty(0)
        for row, clip in zip(rows.tolist(), self.origins.file[rows].tolist(), strict=True):
            last, stream = clip, stream if clip == last else self.stream(clip)
            yield row, stream

    def takes(self, rows: Ints) -> np.ndarray:
        """Returns the codes of `rows`, with shape (rows, samples, 1)."""
        order, windows = np.argsort(rows), np.empty((len(rows), self.front.window, 1), dtype=np.int16)
        for place, (row, stream) in zip(order, self.streams(rows[order]), strict=True):
            windows[place, :, 0] = stream[self.starts[row] :][: self.front.window]
        return self.front.takes(windows)

    def notices(self, missed: Bools) -> list[str]:
        """Returns notices that name the silent clips, and those that count as `missed`."""
        found = []
        for chosen, cause in ((self.silent, "for being silent"), (missed, "as nothing rose above the noise")):
            if names := [self.origins.files[n] for n in np.flatnonzero(chosen)]:
                found.append(
                    f"{counted(len(names), 'clip')} gave no event, {cause}: {listed(names, _MOST_NAMED)}"
                )
        return found
