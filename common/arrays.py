"""The array types that pass between the layers."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

_BLOCK_VALUES = 1 << 21  # 16 MB of floats: little beside a large table, and enough to repay NumPy's overhead


def row_blocks(rows: int, features: int) -> list[slice]:
    """Returns slices that cover so many rows, for work whose temporary arrays must stay small."""
    step = max(_BLOCK_VALUES // max(features, 1), 1)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def as_rows(rows: ArrayLike, features: int) -> Floats:
    """Returns `rows` as a finite array of shape (rows, features)."""
    try:
        x = np.asarray(rows, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"rows must be numbers: {error}") from error
    if x.ndim != 2 or x.shape[1] != features:
        raise InputError(f"expected rows of {features} features, not an array of shape {x.shape}")
    if not np.isfinite(x).all():
        row, column = np.argwhere(~np.isfinite(x))[0]
        raise InputError(f"row {row + 1}, feature {column + 1} is {x[row, column]}, not a finite number")
    return x
