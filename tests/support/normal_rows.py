"""Tables of normal rows, for detectors to learn from."""

import numpy as np
from gatemint.train import TrainOptions, table_from_arrays, train_model

MIXING = np.array([[1.0, 0.9, 0.0], [0.0, 0.3, 0.0], [0.5, 0.0, 1.0]])
CENTRES = np.array([[0.0, 0.0, 0.0], [8.0, -6.0, 2.0], [-5.0, 7.0, 9.0]])
UNITS = np.array([1.0, 1000.0, 0.001])


def clusters(count, seed):
    """Returns rows from three tilted clusters, whose features have very different scales."""
    rng = np.random.default_rng(seed)
    return (CENTRES[rng.integers(3, size=count)] + rng.standard_normal((count, 3)) @ MIXING) * UNITS


def between_clusters(count, seed):
    """Returns anomalies that lie well within every feature's range."""
    rng = np.random.default_rng(seed)
    return (CENTRES[:2].mean(axis=0) + rng.normal(0, 0.3, (count, 3))) * UNITS


def train_detector(rows, **options):
    return train_model(table_from_arrays(rows, task="anomaly"), TrainOptions(**options))


def one_feature_far_out(rows, spans):
    """Returns, for each feature and side, the rows with that feature so many of its spans past its range."""
    low, high = rows.min(axis=0), rows.max(axis=0)
    ends = [low - spans * (high - low), high + spans * (high - low)]
    return np.vstack([np.where(one, end, rows) for end in ends for one in np.eye(len(low), dtype=bool)])
