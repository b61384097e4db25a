# amaranth: UnusedElaboratable=no
"""A core of a given kind, with or without a front end, and what it will cost."""

from ...hdl import ParallelCore, SerialCore
from ...hdl.core import Core
from ...hdl.front.core import ChainCore
from ...hdl.front.cost import front_cost
from ...hdl.serial.burst import BurstCore
from ...hdl.serial.cost import estimate_serial
from ...quantize.circuit.cost import estimate_cost
from ...quantize.circuit.target import ICE40, Cost, Target
from ...spec.chain import Chain, Reference
from ...spec.model import FixedModel
from ..build_info import check_core_options


def classifier_of(reference: Reference) -> FixedModel:
    return reference.model if isinstance(reference, Chain) else reference


def make_core(reference: Reference, kind: str, stages: int | None = None) -> Core:
    check_core_options(kind, stages, ("parallel", "serial"))
    if not isinstance(reference, Chain):
        return ParallelCore(reference, stages=stages) if kind == "parallel" else SerialCore(reference)
    model = reference.model
    return ChainCore(
        reference, ParallelCore(model, stages=stages) if kind == "parallel" else BurstCore(model)
    )


def core_cost(reference: Reference, kind: str, stages: int | None = None, target: Target = ICE40) -> Cost:
    model, has_front = classifier_of(reference), isinstance(reference, Chain)
    if kind == "parallel":
        cost = estimate_cost(model, stages, target)
    else:
        cost = estimate_serial(model, target, burst=has_front)
    if not isinstance(reference, Chain):
        return cost
    front = front_cost(reference.built, target)
    return Cost(cost.logic_cells + front.logic_cells, cost.block_rams + front.block_rams, cost.stages)
