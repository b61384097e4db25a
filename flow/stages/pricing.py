"""Gives the quantizer the prices of the serial core and of a front end."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...fpga.fitting.cores import core_cost
from ...fpga.fitting.size import smallest_core_cells
from ...hdl.front.cost import format_cells, front_cost
from ...hdl.serial.cost import estimate_serial
from ...quantize.circuit.lowering import can_unroll
from ...quantize.circuit.target import ICE40, Target
from ...quantize.pricing import Pricing
from ...spec.chain import Chain
from ...spec.front.base import FrontEnd
from ...spec.model import FixedModel


class TablePricing(Pricing):
    def serial_cells(self, model: FixedModel) -> int:
        return estimate_serial(model, self.target, burst=self.streamed_features).logic_cells


@dataclass(frozen=True, kw_only=True)
class FrontEndPricing(TablePricing):
    front: FrontEnd
    integer_features = streamed_features = True

    def front_cells(self, features: Sequence[int]) -> int:
        return front_cost(self.front.keeping([*features]), self.target).logic_cells

    def serial_cells(self, model: FixedModel) -> int:
        return super().serial_cells(model) + format_cells(self.front, model.inputs)

    def outgrows_memory(self, model: FixedModel) -> bool:
        needs = core_cost(Chain(self.front, model), "serial", None, self.target, self.target).block_rams
        return self.target.chip_rams is not None and needs > self.target.chip_rams

    def classifier_cells(self, model: FixedModel) -> int:
        """Includes what the model's input formats add to the front end, so that a search keeps within it."""
        return super().classifier_cells(model) + can_unroll(model) * format_cells(self.front, model.inputs)

    def core_cells(self, model: FixedModel) -> int:
        return smallest_core_cells(Chain(self.front, model), self.target)


def pricing_for(front: FrontEnd | None, target: Target = ICE40) -> Pricing:
    return FrontEndPricing(target, front=front) if front else TablePricing(target)
