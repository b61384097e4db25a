"""Fits centres to normal rows, and chooses their number and shape by how well they explain held-out ones."""

import math
from collections.abc import Iterator

import numpy as np

from ...common.arrays import Floats, Ints
from ...common.progress import Progress
from ..scaling import Scaling
from .layer import CentresLayer, squared_distances

MOST_WHITENED = 64
"""Of more features, each is only scaled: whitening takes a circuit half their square in weights."""
_COUNTS = (1, 2, 4, 8, 16, 32)
_SHRINKAGES = (0.02, 0.1, 0.3, 1.0)  # the share of the features' correlations that is put down to chance
_MOST_COORDINATES = 8192  # of all centres together, which then fill about half of a UP5K's block RAMs
_ROWS_A_CENTRE = 30  # on average, at the least; with fewer, centres learn the rows by heart
_FEWEST_ROWS = 4  # at any one centre: a circuit holds it, and the mean of fewer would give the rows away
_PLAIN_ROUNDS, _ROUNDS = 3, 12  # of k-means, and in all; the later ones also fit the clusters' shape
_PRIOR_ROWS = 5  # vouch that a cluster is as wide as the others, so that a few close rows make no spike
_WIDTHS = (0.5, 2.0)  # a cluster's variance, over the usual one; a wider span costs bits and gains nothing
_LEAST_SPREAD = 0.02  # of a feature's deviation, within a cluster: finer detail would only widen the inputs
_STILL_COUNT, _STILL_SHARE = 0.05, 0.002
"""The spread of a feature that never moves: that of a whole number, and of any other as a share of itself. A
step of 1, or of 4%, then lies 20 spreads out, which raises the alarm."""
_DOUBLING_GAIN = 0.1  # in log-likelihood a row, times 2: what twice the centres must gain to be worth it
_MOST_VALUES = 1 << 20  # of each part's rows; more would not move a few centres
_FEWEST_SAMPLED = 4000  # rows, however wide they are
_CAPPED_FROM = 0.99  # the quantile at which held-out losses are capped, so that a few odd rows do not choose


def fit_centres(
    train: Floats, held: Floats, originals: int, rng: np.random.Generator, progress: Progress
) -> CentresLayer:
    """Returns the centres of `train` under which `held` is likeliest, given a price on their number.

    Only so many `originals` are among the training rows: the others are augmented copies.
    """
    most_rows = max(_MOST_VALUES // train.shape[1], _FEWEST_SAMPLED)
    copies = len(train) / originals
    train, held = (rows[rng.permutation(len(rows))[:most_rows]] for rows in (train, held))
    scaling, floor = _scaling(np.vstack([train, held]))
    train, held = scaling.apply(train), scaling.apply(held)
    features = train.shape[1]
    most = min(min(originals, len(train)) // _ROWS_A_CENTRE, _MOST_COORDINATES // features)
    counts = [count for count in _COUNTS if count <= max(most, 1)]
    fewest = min(math.ceil(_FEWEST_ROWS * copies), max(len(train) // max(counts) // 2, _FEWEST_ROWS))
    tried: list[tuple[float, CentresLayer]] = []
    for done, count in enumerate(counts):
        progress("Training", done, len(counts))
        for layer in _fits(train, _seeds(train, count, rng), floor, fewest):
            tried.append((_loss(layer, held) + _DOUBLING_GAIN * math.log2(len(layer.centres)), layer))
    progress("Training", len(counts), len(counts))
    return min(tried, key=lambda pair: pair[0])[1].folded(scaling.mean, scaling.gain)


def _scaling(rows: Floats) -> tuple[Scaling, Floats]:
    """Returns a scaling that drops no feature, and each scaled feature's least variance within a cluster."""
    scaling = Scaling.for_training(rows, np.arange(len(rows)))
    still, whole = scaling.gain == 0, (rows == np.rint(rows)).all(axis=0)
    spread = np.where(whole, _STILL_COUNT, _STILL_SHARE * np.abs(scaling.mean))
    gain = np.where(still, 1 / np.maximum(spread, np.finfo(float).tiny), scaling.gain)
    rounding = whole * np.square(gain) / 12  # whole numbers are known only to within their step
    return Scaling(scaling.mean, gain), np.where(still, 1.0, np.maximum(_LEAST_SPREAD**2, rounding))


def _seeds(rows: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Returns up to `count` rows that lie apart, by Arthur and Vassilvitskii's k-means++."""
    seeds = [rows[rng.integers(len(rows))]]
    nearest = np.square(rows - seeds[0]).sum(axis=1)
    while len(seeds) < count and nearest.any():
        seeds.append(rows[rng.choice(len(rows), p=nearest / nearest.sum())])
        nearest = np.minimum(nearest, np.square(rows - seeds[-1]).sum(axis=1))
    return np.array(seeds)


def _fits(rows: Floats, centres: Floats, floor: Floats, fewest: int) -> Iterator[CentresLayer]:
    """Yields a fit for each shrinkage, by expectation maximisation with each row in one cluster."""
    start = _assign(squared_distances(rows, centres), fewest)
    for _ in range(_PLAIN_ROUNDS):
        start = _assign(squared_distances(rows, _means(rows, start)), fewest)
    for shrinkage in _SHRINKAGES if 1 < rows.shape[1] <= MOST_WHITENED else _SHRINKAGES[-1:]:
        clusters, layer = start, _estimate(rows, start, floor, shrinkage)
        for _ in range(_ROUNDS - _PLAIN_ROUNDS):
            before, clusters = clusters, _assign(layer.distances(rows), fewest)
            if np.array_equal(before, clusters):
                break
            layer = _estimate(rows, clusters, floor, shrinkage)
        yield layer


def _assign(distances: Floats, fewest: int) -> Ints:
    """Returns each row's cluster, numbered without gaps. One of under `fewest` rows joins the others."""
    sizes = np.bincount(distances.argmin(axis=1), minlength=distances.shape[1])
    return distances[:, sizes >= min(fewest, sizes.max())].argmin(axis=1)


def _means(rows: Floats, clusters: Ints) -> Floats:
    members = np.eye(clusters.max() + 1)[clusters]
    return members.T @ rows / members.sum(axis=0)[:, None]


def _estimate(rows: Floats, clusters: Ints, floor: Floats, shrinkage: float) -> CentresLayer:
    """Returns the clusters' centres, the shape that they share, and the width and share of each."""
    centres, sizes, features = _means(rows, clusters), np.bincount(clusters), rows.shape[1]
    residuals, freedom = rows - centres[clusters], max(len(rows) - len(sizes), 1)
    variances = np.square(residuals).sum(axis=0) / freedom
    if shrinkage == 1:
        whitening = np.diag(1 / np.sqrt(variances + floor))
        whitened = residuals * whitening.diagonal()
    else:
        covariance = (1 - shrinkage) * residuals.T @ residuals / freedom + np.diag(
            shrinkage * variances + floor
        )
        whitening = np.tril(np.linalg.inv(np.linalg.cholesky(covariance)))
        whitened = residuals @ whitening.T
    squares = np.bincount(clusters, np.square(whitened).sum(axis=1))
    usual = max(squares.sum() / freedom, np.finfo(float).tiny)
    widths = (squares / usual + _PRIOR_ROWS) / (sizes - 1 + _PRIOR_ROWS)
    widths = widths.clip(*_WIDTHS) if squares.any() else np.ones(len(sizes))
    return CentresLayer(
        centres, whitening, 1 / widths, features * np.log(widths) - 2 * np.log(sizes / len(rows))
    )


def _loss(layer: CentresLayer, held: Floats) -> float:
    """Returns twice the mean negative log-likelihood of the rows, less a constant."""
    losses = layer.apply(held)
    capped = np.minimum(losses, np.quantile(losses, _CAPPED_FROM))
    return float(capped.mean() - 2 * np.log(layer.whitening.diagonal()).sum())
