"""The parts of a network's circuit that take no cells of their own: biases, comparisons and the clamp."""

import itertools

import numpy as np
import pytest
from gatemint.quantize.circuit.adders.adder_graph import AdderGraph, Source, Style
from gatemint.quantize.circuit.adders.biases import BiasPlanner
from gatemint.quantize.circuit.cells import Kind
from gatemint.quantize.circuit.lowering import unroll
from gatemint.quantize.circuit.pipeline import pipeline
from gatemint.quantize.circuit.target import ICE40
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Lookup
from support.circuits import evaluate

PLAIN, PIPELINED = (Style(share=on, balanced=on, by_sign=on) for on in (False, True))
SCORES = Readout("score", 0)


def layer(weights, bias, bits=3, signed=True, readout=SCORES):
    inputs = tuple(InputFormat(f"x{n}", bits, signed, 0.0, 0) for n in range(len(weights[0])))
    classes = tuple(map(str, range(max(len(weights), 2))))
    return FixedModel(inputs, classes, (Dense.of(np.array(weights), np.array(bias)),), readout)


def exact_circuit(model, style=PLAIN):
    """The model's circuit, which must give its outputs for every input."""
    circuit = pipeline(unroll(model, style), 1, ICE40)
    codes = np.array(
        [*itertools.product(*(range(one.range.low, one.range.high + 1) for one in model.inputs))]
    )
    assert np.array_equal(evaluate(circuit, model, codes)[0], model.predict(codes))
    return circuit


def adders(circuit):
    return sum(cell.kind is Kind.ADD for cell in circuit.cells)


@pytest.mark.parametrize("style", [PLAIN, PIPELINED])
@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(
    "weights", [[[1]], [[-4]], [[1, -8]], [[6, -3, 16]], [[5, -5, 2], [10, 3, -1], [0] * 3]]
)
def test_every_bias_is_added_exactly(weights, signed, style):
    for bias in [*range(-20, 20), *range(-1100, 1100, 73), -1 << 12, 1 << 12]:
        exact_circuit(layer(weights, [bias, -bias, bias][: len(weights)], signed=signed), style)


@pytest.mark.parametrize("bias", range(9))
def test_a_bias_below_the_higher_operand_takes_no_adder(bias):
    """`x + 8 * y` has three zeros below `y`, and a carry that is worth 8."""
    assert adders(exact_circuit(layer([[1, 8]], [bias], bits=5))) == 1


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("bias", [-96, -16, 16, 48, 1024])
def test_a_bias_from_the_top_bit_upwards_takes_no_adder(bias, signed):
    assert adders(exact_circuit(layer([[1]], [bias], bits=5, signed=signed))) == 0


def test_what_is_left_of_a_bias_goes_to_a_narrow_word():
    """The sum has 9 bits, but `x` has only 4."""
    plain, biased = (exact_circuit(layer([[1, 2, 16]], [bias], bits=4)) for bias in (0, 23))
    assert biased.count(Kind.ADD) <= plain.count(Kind.ADD) + 5


def planner_for(weights, bits):
    sources = [Source(InputFormat("x", bits, True, 0.0, 0).range, 0, True)] * len(weights)
    graph = AdderGraph([weights], sources, PLAIN)
    return BiasPlanner(graph, graph.roots[0], pipelined=False)


def test_the_planner_knows_what_a_bias_costs():
    weights, biases = [3, 20, -9], range(-900, 900, 13)
    planner = planner_for(weights, 7)
    circuits = (pipeline(unroll(layer([weights], [bias], 7), PLAIN), 1, ICE40) for bias in biases)
    cells = np.array([ICE40.price(circuit).logic_cells for circuit in circuits])
    assert np.ptp(cells) >= 5
    assert np.std(cells - [planner.cells(bias) for bias in biases]) < 0.5 * np.std(cells)


def test_the_biases_offered_near_a_value_are_as_cheap_as_any_there():
    planner, savings = planner_for([6, 40, -18], 7), []
    for wanted in range(-3000, 3000, 500):
        offered = planner.cheap_near(wanted + 0.5, 40, 16)
        assert len(set(offered)) == 16 and max(abs(bias - wanted) for bias in offered) <= 80
        least = min(map(planner.cells, offered))
        assert least <= min(map(planner.cells, range(wanted - 10, wanted + 10)))
        savings.append(planner.cells(wanted) - least)
    assert np.mean(savings) >= 1


@pytest.mark.parametrize("style", [PLAIN, PIPELINED])
@pytest.mark.parametrize("signs", [*itertools.product([1, -1], repeat=3), (1, -1, 1, 1, -1), (1,) * 6])
def test_the_earlier_class_wins_a_tie_whichever_scores_are_complemented(signs, style):
    """The scores are wide enough for a pipeline to compare the last three at once."""
    weights = np.diag(signs) * 4097
    exact_circuit(layer(weights, [min(row) for row in weights], bits=2, readout=None), style)


def test_a_pipeline_compares_three_scores_at_once_and_so_holds_them_for_fewer_stages():
    model = layer(np.eye(3, dtype=int), [0] * 3, bits=13)
    in_turn, at_once = (ICE40.price(pipeline(unroll(model, one), None, ICE40)) for one in (PLAIN, PIPELINED))
    assert (in_turn.stages, at_once.stages) == (4, 2)
    assert at_once.logic_cells < in_turn.logic_cells - 2 * 13


@pytest.mark.parametrize("complemented", [0, 1])
def test_a_comparison_with_one_complemented_score_takes_no_inverter(complemented):
    """`-x - 1` is the complement of `x`. The third score always loses."""
    weights, bias = np.eye(3, 2, dtype=int), [0, 0, -100]
    weights[complemented] *= -1
    bias[complemented] = -1
    (adder,) = (
        cell for cell in exact_circuit(layer(weights, bias, 5, readout=None)).cells if cell.kind is Kind.ADD
    )
    assert not any(bit & 1 for bits in adder.operands for bit in bits)


@pytest.mark.parametrize(("entries", "selectors"), [(256, 0), (512, 8)])
def test_a_table_that_leaves_half_its_ram_free_needs_no_selectors_to_clamp(entries, selectors):
    table = Lookup(-entries // 2, tuple(np.linspace(0, 255, entries).astype(int).tolist()))
    circuit = exact_circuit(layer([[1]], [0], bits=12, readout=Readout("probability", 8, (table,))))
    assert (circuit.count(Kind.SELECT), ICE40.price(circuit).block_rams) == (selectors, 1)
