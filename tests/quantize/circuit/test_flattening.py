"""A label-only circuit of a few input bits is built from its truth table, where that is smaller."""

import itertools

import numpy as np
import pytest
from gatemint.hdl import ParallelCore
from gatemint.hdl.export.description import core_description
from gatemint.hdl.export.verilog import core_verilog
from gatemint.quantize.circuit.adders.adder_graph import Style
from gatemint.quantize.circuit.cells import Kind
from gatemint.quantize.circuit.cost import cheapest_circuit, estimate_cost, quick_cells, stated_cells
from gatemint.quantize.circuit.flattening import MAX_SAMPLE_BITS, flatten
from gatemint.quantize.circuit.lowering import unroll
from gatemint.quantize.circuit.target import ICE40, XILINX
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.sim.proof.counterexample import MAX_ENUMERATED_BITS
from gatemint.sim.proof.prover import prove
from gatemint.spec.ops import Requantize
from msgspec.structs import replace
from support.logic_models import narrow_network, voting_graph
from support.models import random_model

STYLE = Style(share=True, balanced=False, by_sign=True)


@pytest.mark.parametrize("target", [ICE40, XILINX], ids=["ice40", "xilinx"])
@pytest.mark.parametrize("seed", range(3))
def test_a_narrow_network_is_tables_alone_and_equals_its_model(seed, target):
    model = narrow_network(seed)
    core = ParallelCore(model, stages=1, target=target)
    assert core.circuit.count(Kind.LUT) and not core.circuit.count(Kind.ADD, Kind.SELECT)
    assert stated_cells(model, 1, target) < 0.6 * quick_cells(model, target)
    ranges = (range(field.range.low, field.range.high + 1) for field in model.inputs)
    codes = np.array([*itertools.product(*ranges)])
    assert len(np.unique(model.labels(codes))) > 2
    assert np.array_equal(AmaranthEngine(core).run(codes), model.predict(codes))


def test_it_is_proved_and_a_wrong_table_is_not():
    model = narrow_network(0)
    core = ParallelCore(model)
    verilog, description = core_verilog(core), core_description(core)
    assert prove(verilog, model, description).proved
    wrong = prove(verilog.replace(" >> ", " >> ~", 1), model, description)
    assert not wrong.proved and wrong.counterexample


@pytest.mark.parametrize(("unread", "is_flat"), [(3, True), (8, False)])
def test_it_is_proved_however_many_input_bits_go_unread(unread, is_flat):
    model = narrow_network(0, widths=(2, 3, 2))
    inputs = tuple(replace(field, bits=field.bits + unread) for field in model.inputs)
    model = replace(model, inputs=inputs, ops=(Requantize((unread,) * 3), *model.ops))
    core = ParallelCore(model)
    assert MAX_SAMPLE_BITS <= MAX_ENUMERATED_BITS and is_flat != bool(core.circuit.count(Kind.ADD))
    assert prove(core_verilog(core), model, core_description(core)).proved


def test_adders_stay_where_they_are_smaller():
    model = narrow_network(0, widths=(5, 5), classes=2)
    flat = flatten(model, unroll(model, STYLE), 4)
    assert ICE40.price(flat).logic_cells > estimate_cost(model, 1).logic_cells
    assert cheapest_circuit(model, 1).count(Kind.ADD)


@pytest.mark.parametrize(
    "model",
    [
        narrow_network(0, widths=(4, 4, 3)),
        random_model(0, features=2, input_bits=2),
        voting_graph(0, features=2),
    ],
    ids=["eleven bits", "a readout", "no adders"],
)
def test_other_circuits_are_left_alone(model):
    assert flatten(model, unroll(model, STYLE), 4) is None
