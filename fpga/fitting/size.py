"""The size in logic cells that users are given for a core, and that `--max-cells` limits."""

from ...hdl.front.cost import front_and_check_cost
from ...hdl.serial.cost import estimate_serial
from ...hdl.serial.schedule import can_schedule
from ...quantize.circuit.cost import cells_with_margin, estimate_cost, least_cells, stated_cells
from ...quantize.circuit.lowering import can_unroll
from ...quantize.circuit.settling import settling_circuit
from ...quantize.circuit.target import ICE40, Target
from ...spec.chain import Chain, Reference
from .cores import core_cost, is_settling


def core_cells(reference: Reference, kind: str, stages: int | None = None, target: Target = ICE40) -> int:
    """Returns the size of the core of this kind, with any front end."""
    if kind == "serial":
        return core_cost(reference, kind, None, target, target).logic_cells
    front = front_and_check_cost(reference, target).logic_cells
    if is_settling(reference, kind, stages):
        return front + cells_with_margin(settling_circuit(reference.model, target).circuit, target)
    return front + stated_cells(reference.model, stages, target)


def smallest_core_cells(reference: Reference, target: Target = ICE40) -> int:
    """Returns the size of the core that `export` takes when it has no cell to spare.

    That is the parallel core in one stage or settling, or behind a front end a serial core that is no larger.
    """
    model = reference.model
    is_serial = not can_unroll(model)
    if isinstance(reference, Chain) and not is_serial and can_schedule(model):
        serial = estimate_serial(model, target, burst=True).logic_cells
        is_serial = serial <= least_cells(model)  # instant, where pricing a large circuit is slow
        is_serial = is_serial or serial <= estimate_cost(model, 1, target, built_for=target).logic_cells
    stages = None if is_settling(reference, "parallel", None) else 1
    return core_cells(reference, "serial" if is_serial else "parallel", stages, target)
