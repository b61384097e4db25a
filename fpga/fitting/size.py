"""The size in logic cells that users are given for a core, and that `--max-cells` limits."""

from ...hdl.front.cost import front_cost
from ...hdl.serial.cost import estimate_serial
from ...hdl.serial.schedule import can_schedule
from ...quantize.circuit.cost import estimate_cost, least_cells, stated_cells
from ...quantize.circuit.lowering import can_unroll
from ...quantize.circuit.target import ICE40, Target
from ...spec.chain import Chain, Reference
from .cores import core_cost


def core_cells(reference: Reference, kind: str, stages: int | None = None, target: Target = ICE40) -> int:
    """Returns the size of the core of this kind, with any front end."""
    if kind == "serial":
        return core_cost(reference, kind, None, target, target).logic_cells
    return front_cost(reference.built, target).logic_cells + stated_cells(reference.model, stages, target)


def smallest_core_cells(reference: Reference, target: Target = ICE40) -> int:
    """Returns the size of the core that `export` takes when it has no cell to spare.

    That is the parallel core in one stage, or behind a front end the serial core if it is no larger.
    """
    model = reference.model
    is_serial = not can_unroll(model)
    if isinstance(reference, Chain) and not is_serial and can_schedule(model):
        serial = estimate_serial(model, target, burst=True).logic_cells
        is_serial = serial <= least_cells(model)  # instant, where pricing a large circuit is slow
        is_serial = is_serial or serial <= estimate_cost(model, 1, target, built_for=target).logic_cells
    return core_cells(reference, "serial" if is_serial else "parallel", 1, target)
