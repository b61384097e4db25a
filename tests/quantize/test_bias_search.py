"""The last step of the faithful network search, which moves the biases to values that cost few cells."""

import msgspec
import numpy as np
import pytest
from gatemint.quantize.circuit.cost import quick_cells
from gatemint.quantize.goals.domain import Domain
from gatemint.quantize.goals.faithful import Faithful
from gatemint.quantize.goals.output_stage import OutputStage
from gatemint.quantize.goals.rows import ClassRows
from gatemint.quantize.network.bias_fit import BiasFit
from gatemint.quantize.network.bias_search import search_biases
from gatemint.quantize.network.rounding.plain import plain_widths, round_plainly
from gatemint.quantize.network.rounding.truncation import truncate
from gatemint.quantize.network.work import WorkPlan
from gatemint.quantize.options import QuantizeOptions
from gatemint.quantize.pricing import Pricing
from gatemint.quantize.problem import Problem
from gatemint.spec.ops import Dense
from gatemint.train.model import DenseLayer
from support.networks import largest_error, model_of, network, rows_for


def problem_for(model, rows=None, **options):
    rows, options = rows_for(model) if rows is None else rows, QuantizeOptions(**options)
    given = ClassRows(rows, model.predict(rows), np.ones(len(model.classes)), labelled=False)
    goal = Faithful(
        model, Domain.of(model.features, rows, options), given, OutputStage.of(model, options), options
    )
    return Problem(goal, Pricing(options.chip), (), None)


def rounded(problem):
    return round_plainly(problem, plain_widths(problem)[-1])


def fit_of(fixed, problem):
    return BiasFit(fixed, problem, problem.goal.loss(100, {}, np.random.default_rng(0)))


def weights_of(fixed):
    return [op.weights for op in fixed.ops if isinstance(op, Dense)]


@pytest.mark.parametrize(
    ("sizes", "head"), [((3, 4, 1), "sigmoid"), ((2, 4, 3, 1), "margin"), ((2, 4, 3), "softmax")]
)
def test_other_biases_give_a_smaller_circuit_that_meets_the_goal(sizes, head):
    problem = problem_for(model := network(sizes, head))
    start = problem.assess(rounded(problem))
    found = search_biases(start, problem, 6, (0,))
    best = min((one for one in found if one.verdict.met), key=lambda one: one.cells)
    assert best.cells == quick_cells(best.model) < start.cells
    assert weights_of(best.model) == weights_of(start.model)
    assert largest_error(model, best.model, problem.rows) <= 0.05


@pytest.mark.parametrize("truncated", [False, True])
def test_the_fit_mends_a_bias_that_is_wrong(truncated):
    problem = problem_for(network((2, 4, 3)))
    good = round_plainly(problem, 11)
    if truncated:
        good = truncate(good, problem.rows, problem.stage, np.random.default_rng(0))
    *body, last = good.ops
    wrong = Dense(last.weights, (last.bias[0] + round(0.4 * 2**good.readout.frac), *last.bias[1:]))
    fixed = msgspec.structs.replace(good, ops=(*body, wrong))
    assert not problem.goal.judge(fixed).met
    for _ in range(6):  # the loss overstates its curvature, so each step falls short
        fit = fit_of(fixed, problem)
        fixed = fit.moved(fit.optimum(price=1)[0])
    assert problem.goal.judge(fixed).error_ratio < 0.5


def test_an_offset_never_moves_so_far_that_its_range_is_clamped():
    problem = problem_for(network((1, 1), "margin"))
    fit, ends = fit_of(rounded(problem), problem), np.array([problem.domain.low, problem.domain.high])
    models = [fit.moved(np.array([0, codes])) for codes in np.arange(-150, 150, 0.75)]
    assert models[0] is None and models[-1] is None
    kept = [one for one in models if one]
    assert len({one.inputs for one in kept}) > 1
    assert not any(one.encode(ends)[1] for one in kept)


@pytest.mark.parametrize("raw_inputs", [False, True])
def test_whole_numbers_keep_their_exact_codes(raw_inputs):
    model = network((2, 3, 1), scale=0.5)
    problem = problem_for(model, np.rint(3 * rows_for(model)), raw_inputs=raw_inputs)
    start = problem.assess(round_plainly(problem, 9))
    assert {one.model.inputs for one in search_biases(start, problem, 3, (0,))} == {start.model.inputs}


@pytest.mark.parametrize("head", ["sigmoid", "margin"])
@pytest.mark.parametrize("bias", [0, 0.3, 50])
def test_a_constant_model_stays_right(head, bias):
    problem = problem_for(model_of(DenseLayer(np.zeros((1, 2)), np.array([bias], dtype=float)), head=head))
    start = problem.assess(rounded(problem))
    assert start.verdict.met
    assert all(one.cells <= start.cells for one in search_biases(start, problem, 2, (0,)))


@pytest.mark.parametrize(("tolerance", "entries"), [(0.05, 256), (0.04, 512)])
def test_the_table_is_halved_only_where_the_tolerance_has_room(tolerance, entries):
    problem = problem_for(network((2, 1)), tolerance=tolerance)
    (found,) = search_biases(problem.assess(rounded(problem)), problem, 1, (0,))
    assert len(found.model.readout.ops[-1].entries) == entries


@pytest.mark.parametrize("effort", [0.02, 0.3, 1, 4])
@pytest.mark.parametrize("parameters", [5, 61, 400, 3000])
def test_the_biases_get_less_work_than_the_rounding(parameters, effort):
    plan = WorkPlan.of(parameters, parameters // 5, effort)
    biases, rounding = (sum(size * count for size, count in one) for one in (plan.bias_steps, plan.rounds))
    assert biases < rounding
    assert biases or effort < 1 or parameters > 400
