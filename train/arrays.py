"""NumPy arrays as fields of the frozen structs that make up a float model."""

from typing import Any

import msgspec
import numpy as np

from ..common.errors import InputError


def freeze(layer: msgspec.Struct, field: str, dimensions: int) -> None:
    """Makes a field a read-only array of floats, and refuses one that is empty or not finite."""
    values = np.array(getattr(layer, field), dtype=np.float64)
    if values.ndim != dimensions or values.size == 0:
        raise InputError(f"{field} must be a non-empty {dimensions}-dimensional array, not {values.shape}")
    if not np.isfinite(values).all():
        raise InputError(f"{field} must be finite, but hold NaN or infinity")
    values.flags.writeable = False
    msgspec.structs.force_setattr(layer, field, values)


def encode_array(value: Any) -> Any:
    """msgspec's `enc_hook` for structs that hold arrays."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise NotImplementedError(type(value))


def decode_array(kind: type, value: Any) -> Any:
    """msgspec's `dec_hook` for structs that hold float arrays."""
    if kind is np.ndarray:
        return np.array(value, dtype=np.float64)
    raise NotImplementedError(kind)
