"""Number formats, the fixed-point model, the adder graph and the searches."""

from ..spec.model import FixedModel
from .options import QuantizeOptions

__all__ = ["FixedModel", "QuantizeOptions"]
