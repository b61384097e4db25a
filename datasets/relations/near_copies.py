"""Near copies: a few rows that lie far closer to each other than to any other row of their class.

The test is a gap in the distances from a row to its neighbours. Among independent rows in `m` dimensions,
the neighbour after the `j`th is over `g` times as far away with the probability `g ** (-m * j)`.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ...common.arrays import Floats, Ints
from .groups import linked

_ODDS = 500  # against a gap arising by chance
_LEAST_GAP = 2.0  # so that the edge of a dense patch is no gap, however many rows it has
_MOST_DIMENSIONS = 3  # real features are correlated, so more of them are not trusted to be independent
_WIDEST = 0.35  # standard deviations, as the root mean square over features, between two copies
_MOST_COPIES = 128
_FEWEST_ORIGINALS = 6  # in a class; fewer tight clusters are its modes, which the model has to see
_TELLING_SHARE = 0.3  # of a class; fewer copies lift a chance score by under a tenth; real tables have 0.2
_CELL_ROWS = 1024  # compared each with each
_PROBED_CELLS = 2  # of each class, before all of its rows are searched
_SEARCHES = 3  # each with other cells, since a cell's border may part two copies
_SKETCH_FEATURES = 48  # a random projection to this many keeps distances to about a tenth
_SCALE_ROWS = 10_000
_BATCH_ROWS = 1 << 14


def find_near_copies(values: Floats, labels: Ints, rows: Ints) -> Ints | None:
    """Returns a number for each of the distinct `rows`, which it shares with its near copies.

    Returns None unless near copies make up a telling share of some class.
    """
    rng = np.random.default_rng(0)
    points = _sketch(values, rows, rng)
    classes = [np.flatnonzero(labels[rows] == label) for label in np.unique(labels[rows])]
    classes = [members for members in classes if len(members) >= 2 * _FEWEST_ORIGINALS]
    if not points.size or not any(_has_copies(points, members, rng) for members in classes):
        return None
    searches = (one for one in classes for _ in range(_SEARCHES if len(one) > _CELL_ROWS else 1))
    links = [_links(points, cell, len(one)) for one in searches for cell in _cells(points, one, rng)]
    return linked(len(rows), np.concatenate(links))


def _sketch(values: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
    """Returns the rows as points whose distance is the RMS of their standardised differences."""
    sample = values[rows[:: len(rows) // _SCALE_ROWS + 1]]
    trimmed = sample.clip(*np.quantile(sample, [0.01, 0.99], axis=0, method="nearest"))
    varying, centre = np.ptp(sample, axis=0) > 0, np.median(sample, axis=0)
    scale = np.where(np.ptp(trimmed, axis=0) > 0, trimmed.std(axis=0), sample.std(axis=0))[varying]
    count = len(scale)
    wide = count > _SKETCH_FEATURES
    mixing = rng.normal(size=(count, _SKETCH_FEATURES)) / _SKETCH_FEATURES**0.5 if wide else np.eye(count)
    mixing /= np.maximum(scale[:, None], np.finfo(np.float32).tiny) * count**0.5
    batches = np.array_split(rows, len(rows) // _BATCH_ROWS + 1)
    return np.concatenate([((values[some] - centre)[:, varying] @ mixing) for some in batches])


def _has_copies(points: Floats, members: Ints, rng: np.random.Generator) -> bool:
    cells = list(islice(_cells(points, members, rng), _PROBED_CELLS))
    copies = sum(len(np.unique(_links(points, cell, len(members)))) for cell in cells)
    return copies >= max(_TELLING_SHARE * sum(map(len, cells)), _FEWEST_ORIGINALS)


def _cells(points: Floats, members: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    """Yields sets of rows that lie near each other, by halving `members` along random directions."""
    if len(members) <= _CELL_ROWS:
        yield members
        return
    heights = points[members] @ rng.normal(size=points.shape[1])
    for half in np.array_split(members[np.argpartition(heights, len(members) // 2)], 2):
        yield from _cells(points, half, rng)


def _links(points: Floats, cell: Ints, class_rows: int) -> Ints:
    """Returns the pairs of near copies within `cell`, with shape (pairs, 2)."""
    near = points[cell] - np.median(points[cell], axis=0)
    lengths = np.einsum("ij,ij->i", near, near)
    squares = lengths[:, None] + lengths - 2 * near @ near.T
    squares = np.maximum(squares, 1e-14 * lengths[:, None] + 1e-300)  # below this, rounding decides
    np.fill_diagonal(squares, np.inf)
    most = min(class_rows // _FEWEST_ORIGINALS, _MOST_COPIES)
    nearest = np.sort(squares, axis=1)[:, :most]
    gaps = np.diff(np.log(nearest), axis=1) / 2
    dimensions = min(points.shape[1], _MOST_DIMENSIONS)
    needed = np.maximum(np.log(_ODDS) / (dimensions * np.arange(1, most)), np.log(_LEAST_GAP))
    inside = (gaps >= needed) & (nearest[:, :-1] <= _WIDEST**2)
    reach = np.where(inside, nearest[:, :-1], 0).max(axis=1)
    return cell[np.argwhere(squares <= reach[:, None])]
