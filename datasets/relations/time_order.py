"""Whether rows are in order of time, by a column of times or by the way that their values drift."""

import numpy as np

from ...common.arrays import Floats, Ints

_ONE_WAY = 0.8  # of a column's moves go one way if it is sorted, counts or sweeps, with restarts
_DRIFT = 0.8  # correlation of a row with the next; tables collected batch by batch reach 0.5
_DRIFT_UNDER_RUNS = 0.3  # where labels come in long runs, even this much tells one run from another
_LONG_RUNS = 4  # times as long as in a random order
_SURE = 5.0  # standard errors, which none of thousands of columns passes by chance
_FEWEST_LEVELS = 10  # a column of fewer values may only be a key that the table was sorted by
_MOST_MACHINES = 8  # whose rows may take turns in one log; each costs another pass
_PAIRS = 4000  # of neighbouring rows are measured


def is_one_way(steps: Floats) -> np.ndarray:
    """Whether steps, or each column of them, nearly always go in one direction."""
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    return np.maximum(rises, falls) > _ONE_WAY * (rises + falls)


def drifts(values: Floats, labels: Ints, order: Ints) -> bool:
    """Whether each of the rows `order` resembles the one before it far more than others of its class.

    In a log that takes several machines in turn, the one before it is a few rows back.
    """
    if _correlates(values, labels, order, _DRIFT_UNDER_RUNS if _has_long_runs(labels[order]) else _DRIFT):
        return True
    turns = (np.arange(len(order)) % machines for machines in range(2, _MOST_MACHINES + 1))
    return any(_correlates(values, labels, order[np.argsort(turn, kind="stable")], _DRIFT) for turn in turns)


def _correlates(values: Floats, labels: Ints, order: Ints, enough: float) -> bool:
    """Whether some feature's correlation from row to row, within each class, passes `enough`."""
    by_class = order[np.argsort(labels[order], kind="stable")]
    firsts = np.flatnonzero(labels[by_class[:-1]] == labels[by_class[1:]])
    firsts = np.sort(np.random.default_rng(0).permutation(firsts)[:_PAIRS])
    if len(firsts) < _SURE**2:
        return False
    pairs = np.stack([by_class[firsts], by_class[firsts + 1]])
    keys = is_one_way(values[pairs[1]] - values[pairs[0]])
    levels = np.count_nonzero(np.diff(np.sort(values[pairs[0]], axis=0), axis=0), axis=0) + 1
    judged, classes = ~keys & (levels >= _FEWEST_LEVELS), labels[pairs[0]]
    if not judged.any():
        return False
    pieces = [_residuals(values[pairs[:, classes == label]], keys) for label in np.unique(classes)]
    before, after = np.concatenate(pieces, axis=1)[..., judged]
    correlation = (2 * (before * after).sum(axis=0) / ((before**2 + after**2).sum(axis=0) + 1e-9)).max()
    return bool(correlation > max(enough, _SURE / np.sqrt(len(firsts))))


def _residuals(pairs: Floats, keys: np.ndarray) -> Floats:
    """Returns the ranks of one class's values, less what its possible sort `keys` explain."""
    rows = pairs.reshape(-1, pairs.shape[-1])
    ranks = np.empty(rows.shape)
    for index, column in enumerate(rows.T):
        ordered = np.sort(column)
        ranks[:, index] = sum(np.searchsorted(ordered, column, side) for side in ("left", "right"))
    ranks = ranks / len(rows) - 1
    trends = np.column_stack([np.ones(len(rows)), *(ranks[:, keys] ** power for power in (1, 2, 3))])
    return (ranks - trends @ np.linalg.lstsq(trends, ranks)[0]).reshape(pairs.shape)


def _has_long_runs(labels: Ints) -> bool:
    """Whether classes come and go in long runs. One run of each only shows a table sorted by class."""
    shares, changes = np.unique_counts(labels).counts / len(labels), np.count_nonzero(np.diff(labels))
    return bool(len(shares) <= changes < len(labels) * (1 - shares @ shares) / _LONG_RUNS)
