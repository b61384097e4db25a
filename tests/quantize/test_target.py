"""A search builds for the target that it is given."""

from dataclasses import replace

import numpy as np
import pytest
from gatemint.quantize.circuit.cells import Kind
from gatemint.quantize.circuit.cost import (
    budget_cells,
    cheapest_circuit,
    estimate_cost,
    lut_depth,
    stated_cells,
)
from gatemint.quantize.circuit.target import ECP5, GOWIN, ICE40, XILINX
from gatemint.quantize.options import QuantizeOptions
from gatemint.quantize.pricing import Pricing
from gatemint.quantize.quantizer import quantize
from gatemint.spec.ops import TruthTable
from support.cores import sum_model
from support.logic_models import voting_graph, wide_graph
from support.networks import labels_of, network, rows_for
from support.odd_models import kernel_model

SIX_INPUTS = replace(ICE40, lut_inputs=6)


def widest_table(model, target):
    cells = cheapest_circuit(model, 1, target).cells
    return max(len(cell.operands[0]) for cell in cells if cell.kind is Kind.LUT)


@pytest.mark.parametrize("family", ["logic", "trees"])
def test_a_search_fills_tables_of_six_inputs(family):
    model = network((3, 4, 1), seed=3)
    rows, fresh = rows_for(model, 600), rows_for(model, 600, seed=2)
    options = QuantizeOptions(max_cells=60, family=family, effort=0.05)
    found = quantize(model, rows, options=options, pricing=Pricing(SIX_INPUTS))
    (graph,) = (op for op in found.model.ops if isinstance(op, TruthTable))
    assert 4 < max(len(node.inputs) for node in graph.nodes) <= 6
    assert widest_table(found.model, ICE40) == 4 < widest_table(found.model, SIX_INPUTS) <= 6
    assert found.summary.logic_cells == budget_cells(found.model, 1, SIX_INPUTS) <= 60
    assert found.summary.logic_cells < budget_cells(found.model, 1, ICE40)
    expected = model.predict(fresh)
    assert np.mean(labels_of(found.model, fresh) != expected) < np.bincount(expected).min() / len(fresh) / 2


def test_another_board_prices_the_very_core_that_is_exported():
    model = voting_graph(0, features=16, classes=10)
    assert estimate_cost(model, None, ECP5) == ECP5.price(cheapest_circuit(model))
    assert cheapest_circuit(model) is cheapest_circuit(model, None, ICE40)


@pytest.mark.parametrize(("target", "fixed"), [(ECP5, 3), (GOWIN, 2), (XILINX, 2)])
@pytest.mark.parametrize("stages", [1, 3, None])
def test_where_registers_are_free_a_graph_takes_its_tables_and_the_handshake(target, fixed, stages):
    for seed in range(4):  # some of their label bits are complements, made many stages before the last
        model = wide_graph(seed, classes=5, fan_in=target.lut_inputs)
        tables = cheapest_circuit(model, 1, target).count(Kind.LUT)
        assert stated_cells(model, stages, target) == tables + fixed


def test_a_wide_table_is_dearer_and_slower_on_a_chip_of_narrow_ones():
    circuit = cheapest_circuit(wide_graph(0), 1, XILINX)
    wide = sum(cell.kind is Kind.LUT and len(cell.operands[0]) == 6 for cell in circuit.cells)
    assert GOWIN.price(circuit).logic_cells == XILINX.price(circuit).logic_cells + 3 * wide == 240
    assert ICE40.depth(circuit) > XILINX.depth(circuit) and ICE40.megahertz(circuit) < XILINX.megahertz(
        circuit
    )


def test_an_adder_is_one_table_deep_and_a_serial_model_has_no_depth():
    model = sum_model(features=4)
    adders = [cell for cell in cheapest_circuit(model, 1).cells if cell.kind is Kind.ADD]
    assert 2 <= lut_depth(model) <= len(adders)
    assert lut_depth(kernel_model(0)) is None
