from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from gatemint.flow.stages.pricing import TablePricing
from gatemint.fpga.boards import find_board
from gatemint.hdl.serial.core import SerialCore
from gatemint.hdl.serial.cost import estimate_serial
from gatemint.quantize.goals.fidelity import measure_fidelity
from gatemint.quantize.kernel import search as kernel
from gatemint.quantize.options import QuantizeOptions
from gatemint.quantize.quantizer import quantize
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.train import TrainOptions, load_banknote, train_model
from gatemint.train.model import DenseLayer, FloatModel, RbfLayer
from support.cases import slow
from support.problems import blobs, rings


def trained(table, **options):
    training = train_model(table, TrainOptions(model="rbf", **options))
    return training.model, table.values[training.split.fitting], table.labels[training.split.fitting]


@cache
def problem(classes=2):
    return trained(rings(400, classes=classes, noise=0.25), support_vectors=12)


def quantize_kernel(model, rows, labels, options):
    given = model, rows, labels, replace(options, family="network", effort=0.05)
    return quantize(*given, pricing=TablePricing()).model


def accuracy(fixed, rows, labels):
    return (fixed.predict(fixed.encode(rows)[0])[:, 0] == labels).mean()


def assert_faithful(model, fixed, rows, tolerance=0.05):
    fidelity = measure_fidelity(model, fixed, rows, tolerance)
    assert fidelity.max_error <= tolerance
    assert fidelity.flips == fidelity.near_tie_flips


@pytest.mark.parametrize(("classes", "tolerance"), [(2, 0.2), (3, 0.05), slow(2, 0.005)])
def test_the_tolerance_holds_on_the_rows_and_nearly_between_them(classes, tolerance):
    model, rows, labels = problem(classes)
    fixed = quantize_kernel(model, rows, labels, QuantizeOptions(tolerance=tolerance))
    assert_faithful(model, fixed, rows, tolerance)
    fresh = np.random.default_rng(99).uniform(rows.min(axis=0), rows.max(axis=0), (5000, 2))
    assert measure_fidelity(model, fixed, fresh, tolerance).max_error <= 2.2 * tolerance


@pytest.mark.acceptance
def test_a_looser_goal_gives_a_smaller_circuit():
    model, rows, labels = problem()
    goals = [{"tolerance": 0.005}, {}, {"goal": "smallest", "max_accuracy_loss": 0.05}]
    cells = [
        estimate_serial(quantize_kernel(model, rows, labels, QuantizeOptions(**goal))).logic_cells
        for goal in goals
    ]
    assert cells[0] > cells[1] > cells[2]


@pytest.mark.parametrize(("classes", "loss"), [(2, 0), (3, 0.03)])
@pytest.mark.acceptance
def test_smallest_gives_only_a_label_and_keeps_the_accuracy(classes, loss):
    model, rows, labels = problem(classes)
    fixed = quantize_kernel(model, rows, labels, QuantizeOptions(goal="smallest", max_accuracy_loss=loss))
    assert [output.name for output in fixed.outputs] == ["label"]
    assert accuracy(fixed, rows, labels) >= (model.predict(rows) == labels).mean() - loss


def test_plain_rounding_keeps_every_centre_and_improves_with_bits():
    model, rows, labels = problem()
    errors = []
    for bits in (2, 6, 10, 24):
        fixed = quantize_kernel(model, rows, labels, QuantizeOptions(bits=bits))
        assert [field.bits for field in fixed.inputs] == [min(bits, 16)] * 2
        (weights,) = fixed.ops[-1].weights
        assert len(weights) == 12
        assert max(map(abs, weights)).bit_length() == bits - 1
        errors.append(measure_fidelity(model, fixed, rows, 0.05).max_error)
    assert errors[0] > errors[1] > errors[2] > errors[3]
    assert errors[3] < 0.08  # what the table's 4096 steps leave


def test_a_range_given_by_hand_is_covered():
    model, rows, labels = problem()
    fixed = quantize_kernel(model, rows, labels, QuantizeOptions(ranges={"x1": (-100, 100)}))
    line = np.column_stack([np.linspace(-100, 100, 201), np.zeros(201)])
    assert fixed.encode(line)[1] == 0
    assert_faithful(model, fixed, rows)
    assert_faithful(model, fixed, line, 0.08)


@pytest.mark.parametrize("bits", [None, 12])
@pytest.mark.parametrize(("gain", "offset"), [(3, 0), (500, 2048), (1e6, -9e6)])
@pytest.mark.acceptance
def test_raw_inputs_are_the_counts_themselves(gain, offset, bits):
    table = rings()
    model, rows, labels = trained(replace(table, values=np.rint(table.values * gain + offset)))
    fixed = quantize_kernel(model, rows, labels, QuantizeOptions(raw_inputs=True, bits=bits))
    assert np.array_equal(fixed.encode(rows)[0], rows)
    assert_faithful(model, fixed, rows)


def test_odd_scales_work_and_a_constant_feature_takes_no_bits():
    table = blobs(noise=1)
    model, rows, labels = trained(replace(table, values=table.values * [0.01, 3e6, 0] + [1000, 5e7, 7]))
    fixed = quantize_kernel(model, rows, labels, QuantizeOptions())
    assert fixed.inputs[2].bits == 0
    assert_faithful(model, fixed, rows)


def test_a_model_whose_weights_are_zero_keeps_its_bias():
    layers = (RbfLayer([[0.0], [1.0]], [1.0]), DenseLayer([[0.0, 0.0]], [-1.0]))
    model, rows = FloatModel(("x",), ("a", "b"), layers, "margin"), np.linspace(0, 1, 9)[:, None]
    for options in (QuantizeOptions(), QuantizeOptions(bits=8)):
        assert_faithful(model, quantize_kernel(model, rows, None, options), rows)


def test_rows_that_the_search_skipped_are_checked_too(monkeypatch):
    monkeypatch.setattr(kernel, "_SEARCH_ROWS", 10)
    model, rows, labels = problem()
    assert_faithful(model, quantize_kernel(model, rows, labels, QuantizeOptions()), rows)


def test_an_unreachable_tolerance_is_reported():
    model, rows, labels = problem()
    summary = quantize(model, rows, labels, QuantizeOptions(tolerance=1e-9)).summary
    assert not summary.meets_goal
    assert summary.fitted.max_error < 0.005


@pytest.mark.acceptance
def test_one_seed_gives_one_circuit():
    first, second = (quantize_kernel(*problem(), QuantizeOptions(seed=4)) for _ in range(2))
    assert first == second


@pytest.mark.parametrize(("classes", "raw"), [(2, False), (3, True)])
def test_the_serial_core_is_bit_exact(classes, raw):
    table = rings(classes=classes)
    model, rows, labels = trained(
        replace(table, values=np.rint(table.values * 300 + 1000)), support_vectors=6
    )
    fixed = quantize_kernel(model, rows, labels, QuantizeOptions(raw_inputs=raw))
    corners = np.array([field.range for field in fixed.inputs]).T
    codes = np.vstack([fixed.encode(rows[:12])[0], corners])
    assert np.array_equal(AmaranthEngine(SerialCore(fixed)).run(codes), fixed.predict(codes))


@pytest.mark.acceptance
def test_banknote_scores_99_6_percent_within_an_icebreaker(data_dir):
    table = load_banknote()
    training = train_model(table, TrainOptions(model="rbf"))
    fitting, test = training.split.fitting, training.split.test
    result = quantize(training.model, table.values[fitting], table.labels[fitting])
    assert result.summary.meets_goal
    assert accuracy(result.model, table.values[test], table.labels[test]) >= 0.996
    cost, capacity = estimate_serial(result.model), find_board("icebreaker").capacity
    assert cost.logic_cells < capacity.logic_cells / 3
    assert cost.block_rams <= capacity.block_rams
