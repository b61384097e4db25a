"""Outliers: sentinels, slipped decimal points and heavy tails, which must not set a feature's scale.

At either end of a feature, values are outliers if a wide gap parts them from the rest, or if they form a tail
many times longer than the bulk. Spans are taken over distinct values, so a column that is mostly one value is
judged by its others. Values that mark a class, or a stratum of a target, are no outliers, however far out
they lie. Nor are those on a scale that many features share: a pixel that is seldom lit may be as bright as
any other.
"""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..common.arrays import Floats, Ints
from ..common.names import find_name
from ..common.notices import Notice, warning
from ..common.text import counted, listed, quoted
from .strata import strata_of
from .table import Table

_MOST = 1 / 3  # of the rows, and of the distinct values, may lie past a gap on one side
_GAP = 3.0  # in spans of the values before it; a narrower gap costs an input at most two bits
_GAP_ODDS = 200  # a few values say little of their span, so a gap beside them must be this unlikely by chance
_FENCE = 0.5  # interquartile ranges past a quartile; a heavy tail is clamped this near, to resolve the bulk
_TAIL = 32.0  # in spans between the fences; a shorter tail costs an input at most five bits
_CLASS_SHARE = 0.1  # far values mark a class if this much of the class lies there,
_CLASS_ODDS = 1000  # and it is so much commoner there than elsewhere that chance is this unlikely
_FEWEST_ALIKE, _ALIKE_SHARE = 16, 0.25  # so many features, and this share of all, have one range by design
_ALIKE = 0.1  # of that range: how near to one of its ends a feature's own end lies, if it is on that scale
_BLOCK_FEATURES = 32  # are copied out of the rows at a time, since a lone column is slow to read
_CELLS_NAMED = 12  # for each feature


class Bound(NamedTuple):
    """The range that a feature, counted from 0, is clamped to."""

    feature: int
    low: float
    high: float


class Clamped(NamedTuple):
    table: Table
    bounds: tuple[Bound, ...]
    """Of the features that have outliers among the rows that may be fitted."""
    notices: tuple[Notice, ...]


def feature_bounds(rows: Floats, labels: Ints | None = None) -> tuple[Floats, Floats]:
    """Returns each feature's least and greatest value but for outliers. `labels` protect a far class."""
    extents = _extents(rows, slice(None), labels)
    return extents[:, 0], extents[:, 1]


def clamp_outliers(
    table: Table, fitting: Ints, ranges: Mapping[str, tuple[float, float]] | None = None
) -> Clamped:
    """Clamps and names the outliers in every row, by bounds that come from the rows `fitting` alone.

    No value within a feature's entry in `ranges` is an outlier. A clean table is returned as it is.
    A detector is to notice far values, so it gets no bounds, and only the rows `fitting` are clamped.
    """
    kept = {
        find_name(table.features, name, "--range", numbered=False): r for name, r in (ranges or {}).items()
    }
    labels = None if table.truth is None else strata_of(table, fitting)
    detects = table.task == "anomaly"
    clampable = np.isin(np.arange(len(table)), fitting) if detects else True
    values, bounds, notices = table.values, [], []
    lowest, highest = values.min(axis=0), values.max(axis=0)
    for feature, (low, high, floor, ceiling) in enumerate(_extents(values, fitting, labels).tolist()):
        if low <= lowest[feature] and highest[feature] <= high:
            continue
        column = table.values[:, feature]
        fitted = column[fitting]
        below, above = fitted.min() < low, fitted.max() > high
        least, most = kept.get(feature, (low, high))
        low, high, floor, ceiling = min(low, least), max(high, most), min(floor, least), max(ceiling, most)
        if (below or above) and not detects:
            bounds.append(Bound(feature, low if below else floor, high if above else ceiling))
        if len(far := np.flatnonzero(clampable & ((column < floor) | (column > ceiling)))):
            notices.append(warning("outliers", _notice(table.features[feature], column, far, low, high)))
            values = values.copy() if values is table.values else values
            values[far, feature] = column[far].clip(low, high)
    clamped = table if values is table.values else replace(table, values=values, unclamped=table.as_given)
    return Clamped(clamped, tuple(bounds), tuple(notices))


def _notice(name: str, column: Floats, rows: Ints, low: float, high: float) -> str:
    distances = np.maximum(low - column[rows], column[rows] - high)
    farthest = rows[np.argsort(-distances, kind="stable")]
    cells = listed((f"row {row + 1} ({column[row]:.10g})" for row in farthest), _CELLS_NAMED)
    whole = shlex.quote(f"{name}={float(column.min())!r}:{float(column.max())!r}")
    return (
        f"The column {quoted(name)} has {counted(len(rows), 'outlier')}, far outside the rest, which "
        f"{'was' if len(rows) == 1 else 'were'} clamped to the range {low:.10g} to {high:.10g}: {cells}. "
        f"Correct any sentinel or slip. To keep such values, train or import with --range {whole}"
    )


def _extents(values: Floats, rows: Ints | slice, labels: Ints | None) -> Floats:
    """Returns a row for each feature, with its `_extent` over `rows`, widened to any scale that it shares."""
    starts = range(0, values.shape[1], _BLOCK_FEATURES)
    blocks = (np.ascontiguousarray(values[rows, start : start + _BLOCK_FEATURES].T) for start in starts)
    extents = np.array([_extent(column, labels) for block in blocks for column in block])
    if (scale := _shared_scale(extents[:, 0], extents[:, 1])) is None:
        return extents
    bottom, top = scale
    near = _ALIKE * (top - bottom)
    lows, highs = extents[:, 0], extents[:, 1]
    at_an_end = (lows < bottom + near) | (highs > top - near)
    within, short = (lows > bottom - near) & (highs < top + near), (lows > bottom) | (highs < top)
    for feature in np.flatnonzero(at_an_end & within & short):
        low, high, floor, ceiling = extents[feature]
        column = values[rows, feature]
        on_scale = column[(column > bottom - near) & (column < top + near)]
        low, high = on_scale.min(initial=low), on_scale.max(initial=high)
        extents[feature] = low, high, min(floor, bottom - near), max(ceiling, top + near)
    return extents


def _shared_scale(lows: Floats, highs: Floats) -> tuple[float, float] | None:
    """Returns the range that many features have, as pixels and the channels of one instrument do, or None."""
    lows, highs = lows[lows < highs], highs[lows < highs]
    if len(lows) < _FEWEST_ALIKE:
        return None
    bottom, top = float(np.quantile(lows, _ALIKE_SHARE / 2)), float(np.quantile(highs, 1 - _ALIKE_SHARE / 2))
    alike = np.maximum(np.abs(lows - bottom), np.abs(highs - top)) < _ALIKE * (top - bottom)
    return (bottom, top) if alike.sum() >= max(_FEWEST_ALIKE, _ALIKE_SHARE * len(lows)) else None


def _extent(column: Floats, labels: Ints | None) -> tuple[float, float, float, float]:
    """Returns the least and greatest ordinary values, and the two past which a new one is an outlier."""
    values, counts = np.unique(column, return_counts=True)
    # Outwards from the middle third, each side in turn, since what one side accepts widens the other's span.
    by_rows = np.searchsorted(np.cumsum(counts), np.array([_MOST, 1 - _MOST]) * len(column))
    end = len(values) - 1
    first, last = min(by_rows[0], int(np.ceil(_MOST * end))), max(by_rows[1], int((1 - _MOST) * end))
    anchors = values[by_rows].tolist()  # what no fence may cut off
    while True:
        was = first, last
        last = first + _before_gap(values[first:], last - first)
        first = last - _before_gap(-values[last::-1], last - first)
        if labels is not None and last < end and _mark_a_class(column, column > values[last], labels):
            anchors.append(values[last := last + 1])
        if labels is not None and first > 0 and _mark_a_class(column, column < values[first], labels):
            anchors.append(values[first := first - 1])
        if (first, last) == was:
            break
    low, high = float(values[first]), float(values[last])
    reach = float(_widest_gap(low, high, last - first))
    floor, ceiling = low - reach, high + reach

    lower, upper = np.quantile(values[first : last + 1], [0.25, 0.75]).tolist()
    fences = [lower - _FENCE * (upper - lower), upper + _FENCE * (upper - lower), *anchors]
    if max(min(fences) - low, high - max(fences)) > _TAIL * np.ptp(fences):
        if labels is not None:  # a class that lives in the tail must stay apart from the bulk
            fences += [np.clip(np.median(column[labels == one]), low, high) for one in np.unique(labels)]
        least, most = max(float(min(fences)), low), min(float(max(fences)), high)
        if least - low > _TAIL * (most - least):
            low = floor = least
        if high - most > _TAIL * (most - least):
            high = ceiling = most
    return low, high, floor, ceiling


def _before_gap(values: Floats, start: int) -> int:
    """Returns the index of the last ascending value before the first wide gap from `start` on."""
    steps = np.arange(start, len(values) - 1)
    wide = np.diff(values[start:]) > _widest_gap(values[0], values[start:-1], steps)
    return int(steps[wide.argmax()]) if wide.any() else len(values) - 1


def _widest_gap(low: float, high: Floats | float, steps: Ints | int) -> Floats:
    """Returns the widest ordinary gap beside `steps + 1` distinct values. Beside a constant, any is."""
    spans = np.maximum(_GAP, _GAP_ODDS ** (1 / np.maximum(steps, 1)))
    # A span of a few units in the last place is a constant with rounding noise.
    return np.where(high - low > 4 * np.spacing(np.abs(high)), spans * (high - low), np.inf)


def _mark_a_class(column: Floats, far: np.ndarray, labels: Ints) -> bool:
    """Whether the rows `far` are most of a class, or too often of one class to be accidents."""
    sizes = np.bincount(labels)
    there = np.bincount(labels[far], minlength=len(sizes))
    if (2 * there > sizes).any():
        return True
    if np.ptp(column[far]) == 0:  # one repeated value is a sentinel, even if one class has it more often
        return False
    # Chernoff's bound on the binomial tail, as a logarithm.
    total, share, usual = there.sum(), there / there.sum(), sizes / sizes.sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = [share * np.log(share / usual), (1 - share) * np.log((1 - share) / (1 - usual))]
    unlikely = (share > usual) & (total * np.nansum(terms, axis=0) > np.log(_CLASS_ODDS))
    return bool((unlikely & (there >= _CLASS_SHARE * sizes)).any())
