"""What the hardware charges for a model, in the logic cells of a target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from ..spec.model import FixedModel
from .circuit.cost import least_cells, quick_cells, stated_cells
from .circuit.lowering import can_unroll
from .circuit.target import ICE40, Target


@dataclass(frozen=True)
class Pricing:
    """The prices of a classifier that is given its features, as a table's are: they take no cells.

    The serial core and the front ends lie in a later layer, so subclasses there give their prices.
    """

    target: Target = ICE40
    integer_features: ClassVar[bool] = False
    """Whether the features are known to be whole numbers."""
    streamed_features: ClassVar[bool] = False
    """Whether they come one a clock. The serial core then keeps up, so it competes for every model."""

    @property
    def budget_advice(self) -> str:
        """What to add to an error that `--max-cells` is too small."""
        return ""

    def front_cells(self, features: Sequence[int]) -> int:
        """Returns the cells that compute the features with these indices."""
        return 0

    def serial_cells(self, model: FixedModel) -> int:
        """Returns the classifier's cells on the serial core. Here a bound on the parallel core stands in."""
        return least_cells(model)

    def outgrows_memory(self, model: FixedModel) -> bool:
        """Returns whether a serial core that competes by its cells needs more block RAM than a chip has."""
        return False

    def classifier_cells(self, model: FixedModel) -> int:
        """Returns a quick estimate for the classifier alone: in one parallel stage, if it suits that core."""
        return quick_cells(model, self.target) if can_unroll(model) else self.serial_cells(model)

    def core_cells(self, model: FixedModel) -> int:
        """Returns the size that users are given: that of the smallest core, with any front end."""
        return stated_cells(model, 1, self.target) if can_unroll(model) else self.serial_cells(model)
