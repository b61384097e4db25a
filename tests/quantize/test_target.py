"""A search builds for the target that it is given."""

from dataclasses import replace

import numpy as np
import pytest
from gatemint.quantize.circuit.cells import Kind
from gatemint.quantize.circuit.cost import budget_cells, cheapest_circuit, estimate_cost
from gatemint.quantize.circuit.target import ECP5, ICE40
from gatemint.quantize.options import QuantizeOptions
from gatemint.quantize.pricing import Pricing
from gatemint.quantize.quantizer import quantize
from gatemint.spec.ops import TruthTable
from support.logic_models import voting_graph
from support.networks import labels_of, network, rows_for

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
