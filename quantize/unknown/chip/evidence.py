"""Gathers what a check is drawn from: the rows that must stay known, and made-up input that should not."""

from collections.abc import Callable, Sequence
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from ....common.arrays import Bools, Floats, Ints
from ....features.examples import Examples
from ....spec.front.bank.resonators import LOUDEST
from ....spec.front.base import FrontEnd, WindowFront
from ....spec.front.sound import SoundFront
from ....spec.unknown import SumLimit
from .made_up import MadeUp, quieter_features
from .made_up_sounds import MadeUpSounds, quieter_pauses
from .regions import Rows
from .sums import Sums, both_sides, margin_for

_MOST_ROWS = 10_000  # of each kind: more do not move a bound
_MOST_VALUES = 1 << 21  # rows times features, which bounds the time and the memory for a grid of pixels
_MOST_WINDOWS = 512  # to make others from
_ROWS_A_VARIANT = 5  # fitted rows for each that is made from them, so that those are not taken for outliers
_RANGE_MARGIN = 1.0  # deviations more: among dozens of features, a real file is often extreme in one
_FAINTEST = 4  # a detail may fall to the least that was seen divided by this, but never to that of flat input
_SOUND_DRIFT = {"onset": 24, "none": 4}
"""For each trigger, in units of 3/8 dB. Another voice moves the features more than a machine drifts."""
_FADED_COPIES = 0.01  # of the fitted rows may be silent copies, which a shift took into a pause
_QUIETER_UNITS = 8  # a sound may be 3 dB quieter than any that was learned, if it is then all but silent


class Evidence(NamedTuple):
    rows: Rows
    ranges: list[SumLimit]
    """Limits on single features."""
    still: Ints
    """Every feature, for inputs that never change."""
    summed: Sequence[int]
    """The features that a region's limits may add up."""
    families: list[Ints]
    """Those features, for each family of made-up input."""


@singledispatch
def gather_evidence(
    front: FrontEnd, examples: Examples, watched: list[int], rng: np.random.Generator
) -> Evidence:
    """Returns the evidence for the front end of `examples`, of whose features these are `watched`."""
    windows = _windows(examples, rng)

    def quieter(fitted: Floats, count: int) -> np.ndarray:
        if windows is None:
            return fitted[:0]
        return quieter_features(front, windows, min(count, _MOST_VALUES // windows[0].size + 1), rng)

    rows = _rows(examples, quieter, rng)
    still = MadeUp(front, windows, rng).still()
    ranges = _ranges(front, rows, vanishing=np.concatenate(still).max(axis=0) == 0)
    families = [one[:, watched] for one in still] + MadeUp(front.keeping(watched), windows, rng).moving()
    return Evidence(rows, ranges, np.concatenate(still), watched, families)


@gather_evidence.register
def _of_sound(
    front: SoundFront, examples: Examples, watched: list[int], rng: np.random.Generator
) -> Evidence:
    """Another voice, level or room must stay known, so a sound has limits only against the made-up ones.

    Its loudness has a floor, which keeps out silence, and takes no part in any other limit.
    """

    def quieter(fitted: Floats, count: int) -> np.ndarray:
        return quieter_pauses(front, rng.permutation(fitted)[: count * (front.trigger == "onset")], rng)

    rows = _rows(examples, quieter, rng)._replace(drift=_SOUND_DRIFT[front.trigger])
    made_up, ranges = MadeUpSounds(front, rng), []
    if front.trigger == "none" and LOUDEST in front.features:  # silence does not set off a trigger
        ranges = _above_silence(front.features.index(LOUDEST), rows, made_up.silence())
    summed = [n for n in watched if front.features[n] != LOUDEST]
    return Evidence(rows, ranges, made_up.still(), summed, [one[:, summed] for one in made_up.moving()])


def _above_silence(loudest: int, rows: Rows, silence: Ints) -> list[SumLimit]:
    """Returns a floor for the feature `loudest`, above `silence` unless the rows themselves are as quiet."""
    levels = rows.fitted[:, loudest]
    quietest = min(np.quantile(levels, _FADED_COPIES), *levels[rows.original], *rows.held[:, loudest])
    floor = min(silence[:, loudest].max() + 1, max(quietest - _QUIETER_UNITS, min(quietest, 1)))
    return [SumLimit((loudest,), (-1,), -int(floor))] if floor else []


def _rows(examples: Examples, vary: Callable[[Floats, int], np.ndarray], rng: np.random.Generator) -> Rows:
    """Returns the user's rows and copies, and those that `vary` makes of them, up to a count that it gets."""
    values, split, copies = examples.table.values, examples.split, examples.copies
    most = min(_MOST_ROWS, _MOST_VALUES // values.shape[1])
    originals = rng.permutation(split.train)[:most]
    copied = rng.permutation(np.flatnonzero(np.isin(copies.rows, originals)))[:most]
    fitted = np.vstack([values[originals], copies.values[copied]])
    fitted = np.vstack([fitted, vary(fitted, len(fitted) // _ROWS_A_VARIANT + 1)])
    held = values[rng.permutation(split.validation)[:most]]
    files = np.unique(examples.origins.file[originals])
    return Rows(fitted, np.arange(len(fitted)) < len(originals), held, len(files))


def _windows(examples: Examples, rng: np.random.Generator) -> np.ndarray | None:
    """Returns the codes of some training windows, or None for images."""
    places = np.flatnonzero(np.isin(examples.kept_rows, examples.split.train))
    if not (isinstance(examples.front, WindowFront) and len(places)):
        return None
    return np.asarray(examples.kept_samples[rng.permutation(places)[:_MOST_WINDOWS]])


def _ranges(front: FrontEnd, rows: Rows, vanishing: Bools) -> list[SumLimit]:
    """Returns an upper and a lower limit on each feature, but for those that no input could break.

    The `vanishing` features are 0 for input that stands still.
    """
    sums = Sums.fit(both_sides(len(front.features)), rows.fitted, rows.original)
    sums = sums.widened(margin_for(sums.needed_margins(rows.held)) + _RANGE_MARGIN)
    # Classes of very different loudness leave a margin so wide that a dead sensor would pass.
    least = np.vstack([rows.fitted[rows.original], rows.held]).min(axis=0) // _FAINTEST
    floored = 2 * np.flatnonzero(vanishing) + 1
    sums.bounds[floored] = np.minimum(sums.bounds[floored], -least[floored // 2])
    reachable = np.ravel([(span.high, -span.low) for span in front.ranges])
    return sums[sums.bounds < reachable].limits(range(len(front.features)))
