"""How scores become a label."""

import numpy as np

from ..common.arrays import Ints


def decide(scores: np.ndarray) -> Ints:
    """Class indices: a lone score of 0 or more is class 1; of several, the first largest wins."""
    if scores.shape[1] == 1:
        return (scores[:, 0] >= 0).astype(np.int64)
    return scores.argmax(axis=1).astype(np.int64)
