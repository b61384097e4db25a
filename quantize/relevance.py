"""Chooses the features of a wide table that a search is shown, since a small circuit can read only a few."""

import numpy as np

from ..common.arrays import Floats, Ints

_ROWS = 6000  # enough to rank a few thousand columns, within what is quick
_RIDGE = 0.1  # of a column's sum of squares, so that a near copy of a chosen one gains nothing from noise


def telling_features(rows: Floats, targets: np.ndarray, weights: Floats, count: int, seed: int) -> Ints:
    """Returns the sorted indices of up to `count` features that together tell the most of the `targets`.

    This is forward selection for a least-squares fit of their columns, so a feature that repeats a chosen one
    is passed over. Each feature's square competes too, for a class that lies at both of its ends.
    """
    features = rows.shape[1]
    chosen = np.random.default_rng([seed, 7]).permutation(len(rows))[:_ROWS]
    weights = weights[chosen] / weights[chosen].sum()
    plain = _standardized(rows[chosen], weights).astype(np.float32)
    columns = np.hstack([plain, _standardized(np.square(plain), weights.astype(np.float32))])
    roots = np.sqrt(weights, dtype=np.float32)[:, None]
    columns *= roots
    # For each column: its products with what is left of the targets, and what is left of its sum of squares.
    products = columns.T @ (targets[chosen].astype(np.float32) * roots)
    left = np.einsum("rc,rc->c", columns, columns) + _RIDGE
    factor = np.zeros((0, len(left)), dtype=np.float32)  # of the columns' Gram matrix, pivoted as Cholesky's
    taken = np.zeros(features, dtype=bool)
    for _ in range(min(count, features)):
        gains = np.where(np.tile(taken, 2), -1, np.square(products).sum(axis=1) / left)
        best = int(gains.argmax())
        along = (columns[:, best] @ columns - factor[:, best] @ factor) / np.sqrt(left[best])
        products -= np.outer(along, products[best] / np.sqrt(left[best]))
        left, factor = left - np.square(along), np.vstack([factor, along])
        taken[best % features] = True
    return np.flatnonzero(taken)


def _standardized(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Returns each column with a weighted mean of 0 and a deviation of 1, or all 0 if it is constant."""
    centred = columns - columns[0]  # leaves a constant column exactly 0
    centred -= weights @ centred
    deviations = np.sqrt(np.einsum("r,rc,rc->c", weights, centred, centred))
    centred /= np.where(deviations > 0, deviations, 1)
    return centred
