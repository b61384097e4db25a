"""Fits a mixture of Gaussians that share one shape, by expectation maximisation with each row in one cluster.

A layer from here gives twice the negative log-likelihood of a row, less a constant that all of them share.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ...common.arrays import Floats, Ints
from .layer import CentresLayer, squared_distances

_PLAIN_ROUNDS, _ROUNDS = 3, 8  # of k-means, and then of fitting the clusters' shape too
_PRIOR_ROWS = 5  # vouch that a cluster is as wide as the others, so that a few close rows make no spike
_WIDTHS = (0.5, 2.0)  # a cluster's variance, over the usual one; a wider span costs bits and gains nothing
_WHOLE_SHARE = 0.5
"""Of the score comes from one Gaussian over all the rows. It steadies the scores at the edge of the data,
where each cluster has seen few rows, and where the threshold is set."""


def mixtures(
    rows: Floats,
    count: int,
    shrinkages: Sequence[float],
    floor: Floats,
    fewest: int,
    rng: np.random.Generator,
) -> Iterator[CentresLayer]:
    """Yields a fit of up to `count` clusters for each shrinkage, the share of correlation put down to chance.

    Each cluster has at least `fewest` rows, and each feature at least its variance in `floor`.
    """
    start = _assign(squared_distances(rows, _seeds(rows, count, rng)), fewest)
    for _ in range(_PLAIN_ROUNDS):
        start = _assign(squared_distances(rows, _means(rows, start)), fewest)
    for shrinkage in shrinkages:
        clusters, layer = start, _estimate(rows, start, floor, shrinkage)
        for _ in range(_ROUNDS):
            before, clusters = clusters, _assign(layer.distances(rows), fewest)
            if np.array_equal(before, clusters):
                break
            layer = _estimate(rows, clusters, floor, shrinkage)
        yield layer


def smoothed(layer: CentresLayer, rows: Floats, floor: Floats, shrinkage: float) -> CentresLayer:
    """Returns centres whose score is a blend of the `layer`'s and that of one Gaussian over its `rows`.

    A blend of two quadratics is another, so it takes no more hardware.
    """
    whole = _estimate(rows, np.zeros(len(rows), dtype=np.int64), floor, shrinkage)
    gains, pull = (1 - _WHOLE_SHARE) * layer.gains, _WHOLE_SHARE * whole.gains[0]
    local, wide = layer.whitening.T @ layer.whitening, whole.whitening.T @ whole.whitening
    shape = np.linalg.inv((1 - _WHOLE_SHARE) * local + pull * wide)
    drawn = pull * wide @ whole.centres[0]
    pairs = zip(gains, layer.centres, strict=True)
    centres = np.array(
        [np.linalg.solve(gain * local + pull * wide, gain * local @ one + drawn) for gain, one in pairs]
    )
    own = layer.distances(centres).diagonal()
    offsets = (1 - _WHOLE_SHARE) * own + _WHOLE_SHARE * whole.apply(centres)[:, 0]
    blended = (gains * np.vdot(shape, local) + pull * np.vdot(shape, wide)) / len(shape)
    return CentresLayer(centres, _whitening(shape), blended, offsets)


def _whitening(covariance: Floats) -> Floats:
    return np.tril(np.linalg.inv(np.linalg.cholesky(covariance)))


def _seeds(rows: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Returns up to `count` rows that lie apart, by Arthur and Vassilvitskii's k-means++."""
    seeds = [rows[rng.integers(len(rows))]]
    nearest = np.square(rows - seeds[0]).sum(axis=1)
    while len(seeds) < count and nearest.any():
        seeds.append(rows[rng.choice(len(rows), p=nearest / nearest.sum())])
        nearest = np.minimum(nearest, np.square(rows - seeds[-1]).sum(axis=1))
    return np.array(seeds)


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
        whitening = _whitening(covariance)
        whitened = residuals @ whitening.T
    squares = np.bincount(clusters, np.square(whitened).sum(axis=1))
    usual = max(squares.sum() / freedom, np.finfo(float).tiny)
    widths = (squares / usual + _PRIOR_ROWS) / (sizes - 1 + _PRIOR_ROWS)
    widths = widths.clip(*_WIDTHS) if squares.any() else np.ones(len(sizes))
    offsets = (
        features * np.log(widths) - 2 * np.log(sizes / len(rows)) - 2 * np.log(whitening.diagonal()).sum()
    )
    return CentresLayer(centres, whitening, 1 / widths, offsets)
