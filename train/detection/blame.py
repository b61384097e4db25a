"""Tells which features raised an alarm."""

import numpy as np

from ...common.arrays import Floats
from ..model import FloatModel
from .layer import CentresLayer


def feature_blame(model: FloatModel, rows: Floats, typical: Floats) -> Floats:
    """Returns each feature's share of the blame for each row's score, with shape (rows, features).

    A feature's blame is how far the score falls if it alone is put right. For centres, it takes the value
    that the other features and the nearest centre make likeliest. For a network, it takes that of the nearest
    of the normal rows `typical`. Where no one change lowers the score, the features share alike.
    """
    first = model.layers[0]
    if isinstance(first, CentresLayer):
        apart = rows - first.centres[first.distances(rows).argmin(axis=1)]
        directions = first.whitening / np.linalg.norm(first.whitening, axis=0)
        falls = np.square(apart @ first.whitening.T @ directions)
    else:
        falls = _falls(model, rows, typical)
    falls = np.where(falls.any(axis=1, keepdims=True), falls, 1.0)
    return falls / falls.sum(axis=1, keepdims=True)


def _falls(model: FloatModel, rows: Floats, typical: Floats) -> Floats:
    spread = np.where(np.ptp(typical, axis=0) > 0, typical.std(axis=0), 1.0)
    falls = np.empty(rows.shape)
    for number, (row, score) in enumerate(zip(rows, model.scores(rows), strict=True)):
        nearest = typical[np.abs((typical - row) / spread).sum(axis=1).argmin()]
        falls[number] = score - model.scores(row + np.diag(nearest - row))[:, 0]
    return np.maximum(falls, 0)
