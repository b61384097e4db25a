import itertools
import random

import numpy as np
import pytest
from gatemint.quantize.circuit.cells import ONE, ZERO, Builder, Kind
from gatemint.quantize.circuit.cost import budget_cells, cheapest_circuit, estimate_cost, stages_within
from gatemint.quantize.circuit.logic import comparators, table
from gatemint.quantize.circuit.retiming import DifferenceProgram
from gatemint.quantize.circuit.target import ICE40
from support.logic_models import voting_graph

AND, XOR = (0, 0, 0, 1), (0, 1, 1, 0)


def inputs(count, lut_inputs=4):
    builder = Builder(lut_inputs)
    return builder, builder.cell(Kind.INPUT, (), count)


def levels(builder, bit):
    """The bit, for each value of the input."""
    given, *tables = builder.cells
    values = np.arange(1 << len(given.result))
    nets = {0: 0 * values} | {net >> 1: values >> n & 1 for n, net in enumerate(given.result)}
    for cell in tables:
        assert 2 <= len(cell.operands[0]) <= builder.lut_inputs
        address = sum((nets[x >> 1] ^ x & 1) << n for n, x in enumerate(cell.operands[0]))
        nets[cell.result[0] >> 1] = np.array(cell.entries)[address]
    return (nets[bit >> 1] ^ bit & 1).tolist()


def test_what_needs_no_table_folds_away():
    builder, (a, b) = inputs(2)
    assert (
        table(builder, [a, ONE], AND)
        == table(builder, [a, a], AND)
        == table(builder, [a, b], (0, 1, 0, 1))
        == a
    )
    assert table(builder, [ONE, b], XOR) == b ^ 1
    assert table(builder, [a, a ^ 1], AND) == table(builder, [a, ZERO], AND) == ZERO
    assert table(builder, [], (1,)) == ONE
    assert not builder.luts


def test_a_table_its_complement_and_its_permutation_are_one_cell():
    builder, (a, b) = inputs(2)
    assert table(builder, [a, b], AND) == table(builder, [b ^ 1, a ^ 1], (0, 1, 1, 1)) ^ 1
    assert len(builder.luts) == 1


@pytest.mark.parametrize(
    ("width", "function", "most"),
    [
        (7, lambda x: x.bit_count() % 2, 2),
        (8, lambda x: x == 77, 3),
        (6, lambda x: x >> 2 + x % 4 & 1, 3),
        *((width, lambda x: random.Random(x).getrandbits(1), 2 ** (width - 3) - 1) for width in (5, 6, 8)),
    ],
)
@pytest.mark.parametrize("lut_inputs", [4, 6])
def test_wide_tables_decompose(width, function, most, lut_inputs):
    builder, bits = inputs(width, lut_inputs)
    entries = [int(function(x)) for x in range(1 << width)]
    assert levels(builder, table(builder, bits, entries)) == entries
    assert len(builder.luts) <= most


@pytest.mark.parametrize(("width", "count"), [(1, 3), (5, 34), (7, 130), (10, 40), (13, 9)])
@pytest.mark.parametrize("lut_inputs", [4, 6])
def test_comparators_are_exact(width, count, lut_inputs):
    builder, bits = inputs(width, lut_inputs)
    limits = random.Random(0).sample(range(-1, (1 << width) + 1), count)
    for limit, bit in zip(limits, comparators(builder, bits, limits), strict=True):
        assert levels(builder, bit) == [x >= limit for x in range(1 << width)]


@pytest.mark.parametrize(
    ("limits", "most"),
    [([512], 0), ([9 << 6], 1), ([555], 3), (random.Random(0).sample(range(1, 1024, 2), 80), 125)],
)
def test_comparators_ignore_low_zeros_and_share_their_pieces(limits, most):
    builder, bits = inputs(10)
    comparators(builder, bits, limits)
    assert len(builder.luts) <= most


@pytest.mark.parametrize("seed", range(20))
def test_the_linear_program_finds_the_least_sum(seed):
    rng = random.Random(seed)
    start = [0, *(rng.randrange(4) for _ in range(4))]
    pairs = [rng.sample(range(5), 2) for _ in range(12)]
    bounds = [(a, b, start[b] - start[a] - rng.randrange(3)) for a, b in pairs[:5]]
    bounds += [bound for n in range(1, 5) for bound in ((0, n, 0), (n, 0, -3))]
    charges = [(a, b, rng.randint(1, 4)) for a, b in pairs[5:]]
    program = DifferenceProgram(start)
    for bound in bounds:
        program.require(*bound)
    for charge in charges:
        program.charge(*charge)

    def total(x):
        allowed = all(x[b] - x[a] >= gap for a, b, gap in bounds)
        return sum(weight * (x[b] - x[a]) for a, b, weight in charges) if allowed else np.inf

    assert total(program.solve()) == min(total((0, *x)) for x in itertools.product(range(4), repeat=4))


def test_a_pipelined_graph_is_fast_for_few_registers():
    model = voting_graph(0, features=16, classes=10)
    assert ICE40.megahertz(cheapest_circuit(model)) > 150
    assert estimate_cost(model).logic_cells < 1.1 * estimate_cost(model, 1).logic_cells


def test_a_budget_gets_as_many_stages_as_stay_within_it():
    model = voting_graph(0, features=16, classes=10)
    assert budget_cells(model) == estimate_cost(model, 1).logic_cells
    assert stages_within(model, budget_cells(model, None)) is None
    assert stages_within(model, budget_cells(model, 1)) == stages_within(model, 1) == 1
    assert stages_within(model, budget_cells(model, 4)) == 4
