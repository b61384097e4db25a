"""Chooses the check for unknown input that the chip makes behind a front end.

The training rows give each limit its shape and a first bound, and the validation rows the margin beyond it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from ....common.arrays import Bools, Ints
from ....features.examples import Examples
from ....features.watching import watched_features
from ....spec.front.base import FrontEnd, WindowFront
from ....spec.model import FixedModel
from ....spec.unknown import Regions, SumLimit
from ...results import Quantization
from .made_up import MadeUp, quieter_features
from .regions import Rows, draw_regions
from .sums import Sums, both_sides, margin_for

MOST_TERMS = 240
"""With the words that end it, the check's program then fits the 256 words of a block RAM."""
_WATCHED_TERMS = 64  # for the watched features' own ranges, which leaves most to the regions
_MOST_ROWS = 10_000  # of each kind: more do not move a bound
_MOST_VALUES = 1 << 21  # rows times features, which bounds the time and the memory for a grid of pixels
_MOST_WINDOWS = 512  # to make others from
_ROWS_A_QUIETER = 5  # fitted rows for each quieter copy, so that those are not taken for outliers
_RANGE_MARGIN = 1.0  # deviations more: among dozens of features, a real file is often extreme in one
_FAINTEST = 4  # a detail may fall to the least that was seen divided by this, but never to that of flat input


@dataclass(frozen=True)
class ChipCheck:
    """The check for any model of one front end. It adds the ranges of the features that a model reads."""

    shared: Regions
    """The part that every model gets."""
    ranges: tuple[SumLimit, ...]
    """Further limits, each on one feature."""
    knows_still: bool
    """Whether some input that stands still passes, because training had input that was like it."""

    def added_to(self, model: FixedModel) -> FixedModel:
        """Returns `model` with the check. If its features are too many for the program, they are thinned."""
        limits = [one for one in self.ranges if model.inputs[one.features[0]].bits]
        room = min(MOST_TERMS - self.shared.terms, len(limits))
        kept = (limits[n * len(limits) // room] for n in range(room))
        check = msgspec.structs.replace(self.shared, limits=(*self.shared.limits, *kept))
        return msgspec.structs.replace(model, unknown=check)

    def added_to_all(self, found: Quantization) -> Quantization:
        """Returns a search's result with the check in each circuit, as their sizes already have it."""
        kept = tuple(msgspec.structs.replace(one, model=self.added_to(one.model)) for one in found.kept)
        return Quantization(self.added_to(found.model), found.summary, kept)


def choose_check(examples: Examples, seed: int, *, unless_alarm: bool = False) -> ChipCheck | None:
    """Returns the check, or None if the rows span all that the features can be. It reads no test row."""
    front, rng = examples.front, np.random.default_rng([seed, 23])
    windows = _windows(examples, rng)
    rows = _rows(examples, windows, rng)
    watched = watched_features(front, range(len(front.features)))
    with threadpool_limits(1):  # the order of a threaded sum could change the result
        still = MadeUp(front, windows, rng).still()
        ranges = _ranges(front, rows, vanishing=np.concatenate(still).max(axis=0) == 0)
        shared = [one for n in watched for one in ranges if one.features == (n,)][:_WATCHED_TERMS]
        families = [one[:, watched] for one in still] + MadeUp(front.keeping(watched), windows, rng).moving()
        left = [one for family in families if len(one := _keeping(family, shared, watched))]
        drawn = draw_regions(rows.of(watched), left, MOST_TERMS - len(shared), rng)
    regions = tuple(tuple(region.limits(watched)) for region in drawn)
    if not (shared or regions):
        return None
    check = Regions(tuple(shared), regions, unless_alarm=unless_alarm)
    others = tuple(one for one in ranges if one not in shared)
    return ChipCheck(check, others, knows_still=not check.fires(np.concatenate(still)).all())


def _rows(examples: Examples, windows: np.ndarray | None, rng: np.random.Generator) -> Rows:
    values, split, copies = examples.table.values, examples.split, examples.copies
    most = min(_MOST_ROWS, _MOST_VALUES // values.shape[1])
    originals = rng.permutation(split.train)[:most]
    copied = rng.permutation(np.flatnonzero(np.isin(copies.rows, originals)))[:most]
    fitted = np.vstack([values[originals], copies.values[copied]])
    if windows is not None:
        count = min(len(fitted) // _ROWS_A_QUIETER + 1, _MOST_VALUES // windows[0].size + 1)
        fitted = np.vstack([fitted, quieter_features(examples.front, windows, count, rng)])
    held = values[rng.permutation(split.validation)[:most]]
    return Rows(
        fitted,
        np.arange(len(fitted)) < len(originals),
        held,
        len(np.unique(examples.origins.file[originals])),
    )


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


def _keeping(family: Ints, limits: Sequence[SumLimit], watched: Sequence[int]) -> Ints:
    """Returns the rows of the watched features that keep all `limits`."""
    rows = np.zeros((len(family), max(watched) + 1), dtype=np.int64)
    rows[:, watched] = family
    return family[np.all([np.ones(len(rows)), *(limit.excess(rows) <= 0 for limit in limits)], axis=0)]
