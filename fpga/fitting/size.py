"""The size in iCE40 logic cells that users are given for a core, and that `--max-cells` limits."""

from ...hdl.front.cost import front_cost
from ...hdl.serial.cost import estimate_serial
from ...hdl.serial.schedule import can_schedule
from ...quantize.circuit.cost import estimate_cost, least_cells, stated_cells
from ...quantize.circuit.lowering import can_unroll
from ...spec.chain import Chain, Reference
from .cores import classifier_of, core_cost


def core_cells(reference: Reference, kind: str, stages: int | None = None) -> int:
    """Returns the size of the core of this kind, with any front end."""
    if kind == "serial":
        return core_cost(reference, kind).logic_cells
    front = front_cost(reference.built).logic_cells if isinstance(reference, Chain) else 0
    return front + stated_cells(classifier_of(reference), stages)


def smallest_core_cells(reference: Reference) -> int:
    """Returns the size of the core that `export` takes when it has no cell to spare.

    That is the parallel core in one stage, or behind a front end the serial core if it is no larger.
    """
    model = classifier_of(reference)
    is_serial = not can_unroll(model)
    if isinstance(reference, Chain) and not is_serial and can_schedule(model):
        serial = estimate_serial(model, burst=True).logic_cells
        is_serial = serial <= least_cells(model) or serial <= estimate_cost(model, 1).logic_cells
    return core_cells(reference, "serial" if is_serial else "parallel", 1)
