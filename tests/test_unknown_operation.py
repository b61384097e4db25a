# amaranth: UnusedElaboratable=no
"""An operation that a back end has no rule for is refused by name, never taken for another."""

import pytest
from gatemint.common.errors import InputError
from gatemint.common.progress import silent
from gatemint.flow.reporting.sections import circuit_steps
from gatemint.hdl import SerialCore
from gatemint.quantize.circuit.adder_graph import Style
from gatemint.quantize.circuit.cost import least_cells
from gatemint.quantize.circuit.lowering import unroll
from gatemint.sim.proof.equality.outputs import check_equality
from gatemint.sim.proof.rtl.logic import Logic
from gatemint.spec.model import Readout
from gatemint.spec.ops import Relu
from msgspec.structs import replace
from support.cores import sum_model

KNOWN = sum_model()


class Softplus(Relu, frozen=True):
    """A subclass, so that a back end that goes by `isinstance` would accept it."""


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
