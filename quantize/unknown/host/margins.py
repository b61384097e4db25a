"""How far beyond the rows' range a real new row may lie, and from where input is unlike any of the rows.

Of n rows and a new one, each is as likely to hold a feature's greatest value. So a new row passes a side of
the rows' range once in n + 1 times, and the spacing of the outermost values tells by how much: each of them
is a row that the others did not foresee. Rows in order of time break that symmetry, so drift has its own
margin.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....common.arrays import Bools, Floats, Ints
from .box import Box

MISSED_SHARE = 0.001
"""The share of real new rows that may lie outside the box that they need."""
_TAIL_ROWS = 10  # the outermost values that give a tail's scale: fewer are noisy, and more reach the bulk
_HARD_END_ROWS = 20  # on the last of a feature's whole numbers show that the next one does not occur
_MOST_NEEDED = 2.0  # in spans of the feature, however few the rows or heavy the tail
_GENEROUS = 4.0  # times the needed margin, which allows for tails heavier than exponential
_FAR = (
    0.75,
    3.0,
)  # spans that bound the generous margin; past 3, training itself takes a value for an outlier
_STRETCHES = 8  # of consecutive rows, whose means show drift
_DRIFT_SHARE, _DRIFT_RATIO = 0.1, 10.0  # their means hold this share of the variance, so many times chance's
_DRIFTING_FEATURES = 0.25  # if so many drift, the extremes of the others move with the seasons too
_DRIFTED_SHARE = 0.05  # of later rows pass a side of a drifting feature's range
_FEWEST_ALIKE, _ALIKE_SHARE = 8, 0.2  # so many features, and this share of all, have one range by design
_COARSE_STEPS = 32  # small counts may end on one number by chance
_CONSTANT_ROOM = 0.1  # of its size: how far a feature that never changed may move
_ROUNDING_NOISE = 1e-12  # of its size: a feature that changes by less is a constant
_BLOCK_FEATURES = 32  # are copied out of the rows at a time, since a lone column is slow to read


class _Columns(NamedTuple):
    """What the rows show of each feature. An array with two rows has the sides of a `Box`."""

    ends: Floats
    tails: Floats
    """The mean distance of the outermost values past the next one."""
    at_end: Floats
    """The share of the rows that lie on each side."""
    drift: Floats
    """How far the feature's mean wanders along the rows, or 0 where chance explains it."""
    whole: Bools


@dataclass(frozen=True, eq=False)
class Margins:
    seen: Box
    """The rows' range."""
    usual: Box
    """The same, but wider for features that seldom or never changed."""
    needed: Box
    """It holds all but `MISSED_SHARE` of real new rows."""
    far: Box
    """Input beyond it is far from everything seen."""
    at_end: Floats
    """The share of the rows that lie on each side of `seen`."""
    _tails: Floats
    _drift: Floats
    _scale: Box
    _rows: int

    @classmethod
    def of(cls, rows: Floats, labels: Ints | None, within: Box) -> "Margins":
        """Returns the margins of the rows, in their own order, with any outliers clamped to `within`."""
        blocks = (slice(start, start + _BLOCK_FEATURES) for start in range(0, rows.shape[1], _BLOCK_FEATURES))
        parts = [_describe(Box(within.sides[:, one]).clamp(rows[:, one]), labels) for one in blocks]
        columns = _Columns(*(np.concatenate(one, axis=-1) for one in zip(*parts, strict=True)))
        seen, count = Box(columns.ends), _tail_rows(len(rows))
        # An exponential tail whose scale comes from k values is passed by m scales with chance (1 + m/k)**-k.
        too_often = max(np.count_nonzero(columns.tails) / (len(rows) + 1) / MISSED_SHARE, 1)
        drift = _shared_drift(columns.drift, seen.spans)
        margins = np.maximum(count * (too_often ** (1 / count) - 1) * columns.tails, drift)
        steps = np.maximum(np.ceil(margins), columns.at_end < _HARD_END_ROWS / len(rows))
        margins = np.where(columns.whole, steps, margins).clip(max=_MOST_NEEDED * seen.spans)
        scale = _shared_scale(columns, len(rows))
        usual = _usual_range(seen, scale)
        needed = (seen.grown(margins) | usual) & scale
        least, most = np.multiply.outer(_FAR, usual.spans)
        far = usual.grown(np.clip(_GENEROUS * (needed.sides - usual.sides), least, most))
        return cls(seen, usual, needed, far, columns.at_end, columns.tails, drift, scale, len(rows))

    def missed(self, box: Box) -> Floats:
        """Returns about the share of real new rows that pass each side of a box that holds the rows."""
        count, margins = _tail_rows(self._rows), np.maximum(box.sides - self.seen.sides, 0)
        scales = np.divide(margins, self._tails, out=np.full_like(margins, np.inf), where=self._tails > 0)
        short = np.divide(
            self._drift - margins, self._drift, out=np.zeros_like(margins), where=margins < self._drift
        )
        shares = (1 + scales / count) ** -count / (self._rows + 1) + _DRIFTED_SHARE * short**2
        return np.where(box.sides < self._scale.sides, shares, 0.0)


def _tail_rows(rows: int) -> int:
    return max(min(_TAIL_ROWS, rows // 2), 1)


def _describe(rows: Floats, labels: Ints | None) -> _Columns:
    columns, count = np.ascontiguousarray(rows.T), _tail_rows(len(rows))
    drift = _drift(columns, labels)
    columns.sort(axis=1)
    outermost = np.array([-columns[:, : count + 1], columns[:, ::-1][:, : count + 1]])
    excess = outermost - outermost[..., -1:]
    # A value that ties with the next one may mark a hard end, or only a coarse scale, so it counts for half.
    tails = excess.sum(axis=2) / (count - (excess[..., :-1] == 0).sum(axis=2) / 2)
    at_end = np.array([(columns == columns[:, [end]]).mean(axis=1) for end in (0, -1)])
    return _Columns(outermost[..., 0], tails, at_end, drift, (columns == np.rint(columns)).all(axis=1))


def _drift(columns: Floats, labels: Ints | None) -> Floats:
    """Returns the range of each column's mean over stretches of the rows, where it is more than chance.

    Each class's own mean is taken out first, since rows that are sorted by class do not drift.
    """
    count = columns.shape[1]
    if count < _STRETCHES:
        return np.zeros(len(columns))
    classes = np.zeros(count, dtype=np.int64) if labels is None else labels
    sizes = np.maximum(np.bincount(classes), 1)
    centred = np.array([one - (np.bincount(classes, one) / sizes)[classes] for one in columns])
    means = np.array([one.mean(axis=1) for one in np.array_split(centred, _STRETCHES, axis=1)])
    share = max(_DRIFT_SHARE, _DRIFT_RATIO * _STRETCHES / count)
    return np.where(means.var(axis=0) > share * centred.var(axis=1), np.ptp(means, axis=0), 0.0)


def _shared_drift(drift: Floats, spans: Floats) -> Floats:
    """Returns each feature's drift, which in a table that drifts is at least the mean share of its span."""
    drifting = (drift > 0) & (spans > 0)
    if drifting.sum() < max(2, _DRIFTING_FEATURES * len(drift)):
        return drift
    return np.maximum(drift, np.mean(drift[drifting] / spans[drifting]) * spans)


def _usual_range(seen: Box, scale: Box) -> Box:
    """Returns the rows' range, widened for features that seldom or never changed, and so do not show theirs.

    A pixel that is seldom lit may be as bright as any other, and a constant 0 or 1 may be a flag.
    """
    constant = seen.spans <= _ROUNDING_NOISE * np.abs(seen.high)
    usual = seen.grown(constant * _CONSTANT_ROOM * np.abs(seen.high))
    usual = usual.with_sides(constant & np.isin(seen.high, (0, 1)), Box(np.array([[0.0], [1.0]])))
    return usual.with_sides(np.isfinite(scale.sides), scale)


def _shared_scale(columns: _Columns, rows: int) -> Box:
    """Returns the ends that many features share by design, as pixels do. It is endless in other features."""
    endless = Box(np.full(columns.ends.shape, np.inf))
    ranges = Counter(zip(*columns.ends[:, Box(columns.ends).spans > 0].tolist(), strict=True))
    if max(ranges.values(), default=0) < max(_FEWEST_ALIKE, _ALIKE_SHARE * ranges.total()):
        return endless
    scale = np.array(ranges.most_common(1)[0][0])[:, None]
    fills = (columns.ends == scale).all(axis=0)
    # Features that were each rescaled to one range have a single row at its ends, and new rows pass those.
    whole = columns.whole[fills].all()
    fewest = _HARD_END_ROWS if whole and scale.sum() < _COARSE_STEPS else 2
    repeats = np.median(columns.at_end[:, fills], axis=1).min() >= fewest / rows
    rests = ((columns.ends == scale) & (columns.at_end > 1 / 2)).any(axis=0)
    alike = (columns.ends <= scale).all(axis=0) & (columns.whole | ~whole)
    return endless.with_sides(repeats & (fills | rests & alike), Box(scale))
