"""Searches for the fixed-point model whose circuit meets a goal in the fewest logic cells."""

from ..spec.model import FixedModel
from .options import QuantizeOptions

__all__ = ["FixedModel", "QuantizeOptions"]
