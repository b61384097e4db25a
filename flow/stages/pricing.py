"""Gives the quantizer the prices of the serial core, and of a front end with its check for unknown input."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...fpga.fitting.cores import core_cost
from ...fpga.fitting.size import smallest_core_cells
from ...hdl.front.cost import check_cost, format_cells, front_and_check_cost, front_cost
from ...hdl.serial.cost import estimate_serial
from ...quantize.circuit.lowering import can_unroll
from ...quantize.circuit.target import ICE40, Target
from ...quantize.pricing import Pricing
from ...quantize.unknown.chip.check import ChipCheck
from ...spec.chain import Chain
from ...spec.front.base import FrontEnd
from ...spec.model import FixedModel


class TablePricing(Pricing):
    def serial_cells(self, model: FixedModel) -> int:
        return estimate_serial(model, self.target, burst=self.streamed_features).logic_cells


@dataclass(frozen=True, kw_only=True)
class FrontEndPricing(TablePricing):
    """The models that it prices have no check for unknown input: each is to get `check`."""

    front: FrontEnd
    check: ChipCheck | None = None
    integer_features = streamed_features = True

    def front_cells(self, features: Sequence[int]) -> int:
        shared = self.check.shared if self.check else None
        measured = self.front.keeping(sorted({*features, *(shared.features if shared else ())}))
        return front_cost(measured, self.target).logic_cells + check_cost(shared, self.target).logic_cells

    @property
    def budget_advice(self) -> str:
        if self.check is None:
            return ""
        plain, firsts = replace(self, check=None), [(n,) for n in range(len(self.front.features))]
        cells = min(map(self.front_cells, firsts)) - min(map(plain.front_cells, firsts))
        return f"; up to {cells} of those check for unknown input, which --no-unknown leaves out"

    def serial_cells(self, model: FixedModel) -> int:
        return super().serial_cells(model) + format_cells(self.front, model.inputs)

    def outgrows_memory(self, model: FixedModel) -> bool:
        needs = core_cost(self._chain(model), "serial", None, self.target, self.target).block_rams
        return self.target.chip_rams is not None and needs > self.target.chip_rams

    def classifier_cells(self, model: FixedModel) -> int:
        """Includes what the model's input formats add to the front end, so that a search keeps within it."""
        return super().classifier_cells(model) + can_unroll(model) * format_cells(self.front, model.inputs)

    def core_cells(self, model: FixedModel) -> int:
        return smallest_core_cells(self._chain(model), self.target)

    def _chain(self, model: FixedModel) -> Chain:
        return Chain(self.front, self.check.added_to(model) if self.check else model)


def check_cells(front: FrontEnd | None, model: FixedModel, target: Target) -> int | None:
    """Returns what the model's check for unknown input adds to its core, or None if the chip makes none.

    That includes the features that only the check reads.
    """
    if front is None or not model.unknown:
        return None
    checked, plain = (front_and_check_cost(Chain(front, one), target) for one in (model, model.unchecked))
    return checked.logic_cells - plain.logic_cells


def pricing_for(front: FrontEnd | None, target: Target = ICE40, check: ChipCheck | None = None) -> Pricing:
    return FrontEndPricing(target, front=front, check=check) if front else TablePricing(target)
