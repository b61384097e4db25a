# amaranth: UnusedElaboratable=no
"""An operation or a decision that a back end has no rule for is refused by name, never taken for another."""

import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.common.progress import silent
from gatemint.flow.reporting.sections import circuit_steps
from gatemint.hdl import SerialCore
from gatemint.hdl.serial.schedule import can_schedule
from gatemint.quantize.circuit.adders.adder_graph import Style
from gatemint.quantize.circuit.cost import least_cells
from gatemint.quantize.circuit.lowering import unroll
from gatemint.sim.class_search import class_codes
from gatemint.sim.proof.equality.outputs import check_equality
from gatemint.sim.proof.rtl.logic import Logic
from gatemint.spec.decision import Sign
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Relu
from msgspec.structs import replace
from support.cores import sum_model

KNOWN = sum_model()


class Softplus(Relu, frozen=True):
    """A subclass, so that a back end that goes by `isinstance` would accept it."""


class Margin(Sign):
    """A subclass too."""


class MarginModel(FixedModel, frozen=True):
    decision_op = Margin()


BACK_ENDS = {
    "the parallel core": lambda model: unroll(model, Style(True, True, True)),
    "the serial core": SerialCore,
    "the cost model": least_cells,
    "the proof": lambda model: check_equality(Logic(), (), model, silent),
    "the report": circuit_steps,
}


@pytest.mark.parametrize("name", BACK_ENDS)
@pytest.mark.parametrize(
    "change", [{"ops": (*KNOWN.ops, Softplus())}, {"readout": Readout("score", 0, (Softplus(),))}]
)
def test_a_made_up_operation_is_refused_by(name, change):
    with pytest.raises(InputError, match=f"{name} does not support the operation Softplus"):
        BACK_ENDS[name](replace(KNOWN, **change))


DECIDERS = {
    **{name: run for name, run in BACK_ENDS.items() if name != "the cost model"},  # which prices no decision
    "the vector search": lambda model: class_codes(model, 2, np.random.default_rng(0)),
}


@pytest.mark.parametrize("name", DECIDERS)
def test_a_made_up_decision_is_refused_by(name):
    model = MarginModel(KNOWN.inputs, KNOWN.classes, KNOWN.ops, KNOWN.readout)
    with pytest.raises(InputError, match=f"{name} does not support the operation Margin"):
        DECIDERS[name](model)
    assert not can_schedule(model)
