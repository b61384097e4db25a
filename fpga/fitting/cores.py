# amaranth: UnusedElaboratable=no
"""A core of a given kind, with or without a front end, and what it will cost."""

from functools import partial

from ...hdl import ParallelCore, SerialCore
from ...hdl.core import Core
from ...hdl.front import settles
from ...hdl.front.core import ChainCore
from ...hdl.front.cost import front_and_check_cost
from ...hdl.front.settling import SettlingCore
from ...hdl.serial.burst import BurstCore
from ...hdl.serial.cost import estimate_serial
from ...quantize.circuit.cost import estimate_cost
from ...quantize.circuit.settling import settling_circuit
from ...quantize.circuit.target import ICE40, Cost, Target
from ...spec.chain import Chain, Reference
from ..build_info import check_core_options


def is_settling(reference: Reference, kind: str, stages: int | None) -> bool:
    """Returns whether `make_core` makes a `SettlingCore`. With a count of stages it makes a pipeline."""
    return kind == "parallel" and stages is None and settles(reference.front)


def make_core(reference: Reference, kind: str, stages: int | None = None, target: Target = ICE40) -> Core:
    check_core_options(kind, stages, ("parallel", "serial"))
    serial = BurstCore if isinstance(reference, Chain) else SerialCore
    make = partial(ParallelCore, stages=stages) if kind == "parallel" else serial
    core = (SettlingCore if is_settling(reference, kind, stages) else make)(reference.model, target=target)
    return ChainCore(reference, core) if isinstance(reference, Chain) else core


def core_cost(reference: Reference, kind: str, stages: int | None, target: Target, built_for: Target) -> Cost:
    """Returns the cost on `target` of the core that `make_core` makes when it is given `built_for`."""
    model = reference.model
    if is_settling(reference, kind, stages):
        cost = target.price(settling_circuit(model, built_for).circuit)
    elif kind == "parallel":
        cost = estimate_cost(model, stages, target, built_for=built_for)
    else:
        cost = estimate_serial(model, target, burst=isinstance(reference, Chain), built_for=built_for)
    front = front_and_check_cost(reference, target)
    return Cost(cost.logic_cells + front.logic_cells, cost.block_rams + front.block_rams, cost.stages)
