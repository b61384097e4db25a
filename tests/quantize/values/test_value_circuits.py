"""A regressor's circuit under each goal. Errors are worked out here, from the output's format."""

from itertools import pairwise

import msgspec
import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.quantize import QuantizeOptions
from gatemint.quantize.circuit.cost import budget_cells, quick_cells
from gatemint.quantize.circuit.target import TARGETS
from gatemint.quantize.picking import pick_circuit
from gatemint.quantize.pricing import Pricing
from gatemint.quantize.quantizer import PreparedRows, quantize
from gatemint.spec.ops import Dense
from gatemint.train import TrainOptions, table_from_arrays, train_model
from gatemint.train.model import DenseLayer, FloatModel, TanhLayer
from gatemint.train.trees.layer import TreeLayer
from support.networks import QUICK, network, rows_for, run

HELD = 200


def regressor(*layers):
    return FloatModel(tuple(f"x{n}" for n in range(layers[0].shape[1])), (), layers, "value")


def rescaled(model, scale, offset):
    *body, last = model.layers
    return regressor(*body, DenseLayer(scale * last.weights, scale * last.bias + offset))


MLP = regressor(*network((3, 5, 1), seed=2).layers)
ROWS = rows_for(MLP, 800)
TARGETS_OF_MLP = MLP.predict(ROWS) + 0.15 * MLP.predict(ROWS).std() * rows_for(MLP, 800, seed=9)[:, 0]


def boosted(trees=8):
    table = table_from_arrays(ROWS, TARGETS_OF_MLP, task="regression")
    return train_model(table, TrainOptions(model="trees", trees=trees, depth=3)).model


def forest():
    """Its value is the mean of its trees, whose leaves each lie far from 0."""
    trees = [msgspec.structs.replace(one, leaves=8 * one.leaves + 50) for one in boosted().layers[0].trees]
    return regressor(TreeLayer(3, 1, tuple(trees)), DenseLayer([[1 / len(trees)]], [0.0]))


def tanh_network():
    first, last = MLP.layers
    return regressor(TanhLayer(first.weights / 2, first.bias), last)


MODELS = {
    "linear": lambda: regressor(DenseLayer([[1.5, -0.7, 0.01]], [4.0])),
    "relu": lambda: MLP,
    "deep": lambda: regressor(*network((3, 4, 3, 1), seed=5).layers),
    "tanh": tanh_network,
    "boosted": boosted,
    "forest": forest,
}


def values_of(fixed, rows):
    (field,) = fixed.outputs
    assert field.name == "value"
    return fixed.predict(fixed.encode(rows)[0])[:, 0] * 2.0**-field.frac + field.offset


def rmse(values, targets):
    return np.sqrt(np.mean((values - targets) ** 2))


@pytest.mark.parametrize("kind", MODELS)
def test_faithful_bounds_the_error_by_a_share_of_the_deviation(kind):
    model = MODELS[kind]()
    wanted, found = model.predict(ROWS), run(model, ROWS)
    errors, summary = values_of(found.model, ROWS) - wanted, found.summary
    assert summary.meets_goal
    assert 0.01 < np.abs(errors).max() / wanted.std() <= 0.05
    assert summary.deviation == pytest.approx(wanted.std())
    assert summary.fitted.max_error == pytest.approx(np.abs(errors).max())
    assert summary.fitted.rms_error == pytest.approx(rmse(errors, 0))
    if model.family == "network":
        assert summary.probes.max_error <= 0.15 * wanted.std()


def test_the_deviation_is_that_of_the_true_values():
    targets = 5 * TARGETS_OF_MLP
    found = run(MLP, ROWS, targets)
    assert (
        0.05 < np.abs(values_of(found.model, ROWS) - MLP.predict(ROWS)).max() / TARGETS_OF_MLP.std() <= 0.25
    )
    assert found.summary.float_rmse == pytest.approx(rmse(MLP.predict(ROWS), targets))


def test_a_tighter_tolerance_is_met_with_more_cells():
    loose, tight = (run(MLP, ROWS, tolerance=share) for share in (0.2, 0.005))
    assert np.abs(values_of(tight.model, ROWS) - MLP.predict(ROWS)).max() <= 0.005 * MLP.predict(ROWS).std()
    assert 1.5 * loose.summary.logic_cells < tight.summary.logic_cells


@pytest.mark.parametrize("kind", ["linear", "relu", "boosted"])
def test_the_output_has_no_bit_to_spare(kind):
    model = MODELS[kind]()
    fixed = run(model, ROWS).model
    assert 2.0 ** -fixed.outputs[0].frac >= 0.05 * model.predict(ROWS).std() / 16


@pytest.mark.parametrize("weights", [[1.0, 2.0, 4.0], [-1.0, -2.0, -4.0]])
def test_the_last_bias_takes_no_cells(weights):
    fixed = run(regressor(DenseLayer([weights], [1234.567])), ROWS, bits=6).model
    (last,) = fixed.ops
    others = (msgspec.structs.replace(fixed, ops=(Dense(last.weights, (bias,)),)) for bias in range(-40, 40))
    assert quick_cells(fixed) == min(map(quick_cells, others))


@pytest.mark.parametrize("goal", ["faithful", "smallest"])
@pytest.mark.parametrize("kind", ["relu", "boosted"])
def test_labels_of_any_scale_and_offset_behave_alike(kind, goal):
    model, cells, family = MODELS[kind](), [], "trees" if kind == "boosted" else "network"
    for scale, offset in ((1, 0), (1e-6, 0), (1e9, -3e9), (-1, 1e9)):
        scaled, targets = rescaled(model, scale, offset), scale * TARGETS_OF_MLP + offset
        found = run(scaled, ROWS, targets, HELD, goal=goal, family=family)
        values = values_of(found.model, ROWS)
        assert found.summary.meets_goal
        if goal == "faithful":
            assert np.abs(values - scaled.predict(ROWS)).max() <= 0.05 * targets.std()
        assert rmse(values, targets) <= 1.05 * rmse(scaled.predict(ROWS), targets)
        cells.append(found.summary.logic_cells)
    assert max(cells) < 1.5 * min(cells)


@pytest.mark.parametrize("kind", ["relu", "boosted"])
def test_smallest_keeps_the_rmse_in_fewer_cells_and_may_give_up_a_share_of_it(kind):
    model, cells = MODELS[kind](), []
    of_float = model.predict(ROWS)
    for loss in (0, 0.5):
        found = run(model, ROWS, TARGETS_OF_MLP, HELD, goal="smallest", max_accuracy_loss=loss)
        values, held = values_of(found.model, ROWS), slice(-HELD, None)
        assert found.summary.meets_goal
        assert found.summary.float_rmse == pytest.approx(rmse(of_float[held], TARGETS_OF_MLP[held]))
        assert rmse(values[held], TARGETS_OF_MLP[held]) <= 1.05 * (1 + loss) * found.summary.float_rmse
        assert rmse(values, TARGETS_OF_MLP) <= 1.05 * (1 + loss) * rmse(of_float, TARGETS_OF_MLP)
        cells.append(found.summary.logic_cells)
    assert cells[1] < cells[0] < run(model, ROWS, TARGETS_OF_MLP).summary.logic_cells


def test_held_out_rows_that_are_harder_for_every_model_excuse_no_loss_on_the_others():
    targets = TARGETS_OF_MLP.copy()
    targets[-HELD:] += targets.std() * rows_for(MLP, HELD, seed=4)[:, 0]
    values = values_of(run(MLP, ROWS, targets, HELD, goal="smallest").model, ROWS)
    assert rmse(values, targets) <= 1.08 * rmse(MLP.predict(ROWS), targets)


def test_without_true_values_smallest_keeps_the_rmse_from_the_model_within_the_tolerance():
    found = run(MLP, ROWS, goal="smallest", tolerance=0.1)
    assert 0.03 < rmse(values_of(found.model, ROWS), MLP.predict(ROWS)) / MLP.predict(ROWS).std() <= 0.1001
    assert found.summary.float_rmse == 0


def test_a_model_with_no_error_can_still_be_rounded():
    model = MODELS["linear"]()
    assert run(model, ROWS, model.predict(ROWS), goal="smallest").summary.meets_goal


@pytest.mark.parametrize(
    ("family", "target"), [("network", "ice40"), ("trees", "ice40"), ("trees", "xilinx")]
)
def test_a_budget_gets_the_least_held_out_rmse_within_it(family, target):
    errors = []
    for cells in (40, 200):
        found = run(MLP, ROWS, TARGETS_OF_MLP, HELD, max_cells=cells, family=family, target=target)
        summary, error = found.summary, rmse(values_of(found.model, ROWS[-HELD:]), TARGETS_OF_MLP[-HELD:])
        assert summary.family == family
        assert budget_cells(found.model, 1, TARGETS[target]) == summary.logic_cells <= cells
        assert error == pytest.approx(min(one.rmse for one in summary.front if one.logic_cells <= cells))
        assert all(a.logic_cells < b.logic_cells and a.rmse >= b.rmse for a, b in pairwise(summary.front))
        errors.append(error)
    assert errors[1] < 0.8 * errors[0]


def test_a_generous_budget_buys_precision_past_the_tolerance():
    model = MODELS["linear"]()
    values = values_of(run(model, ROWS, max_cells=250, family="network", effort=0.05).model, ROWS)
    assert rmse(values, model.predict(ROWS)) < 0.005 * model.predict(ROWS).std()


def test_a_picked_circuit_that_loses_rmse_says_so():
    found = run(MLP, ROWS, TARGETS_OF_MLP, HELD, goal="smallest")
    least = found.summary.front[0]
    rows = PreparedRows(MLP, ROWS, TARGETS_OF_MLP, QuantizeOptions(pick=least.logic_cells), Pricing())
    picked = pick_circuit(rows, found.summary, found.kept)
    assert rmse(values_of(picked.model, ROWS), TARGETS_OF_MLP) > 1.1 * found.summary.float_rmse
    assert rmse(values_of(picked.model, ROWS[-HELD:]), TARGETS_OF_MLP[-HELD:]) == pytest.approx(least.rmse)
    (text,) = (one.text for one in picked.summary.notices if one.code == "picked-less-accurate")
    assert "RMSE" in text
    assert "accuracy" not in text


@pytest.mark.parametrize("kind", ["relu", "tanh", "boosted"])
def test_more_plain_bits_give_less_error(kind):
    model = MODELS[kind]()
    coarse, fine = (run(model, ROWS, bits=bits) for bits in (3, 14))
    assert (
        np.abs(values_of(fine.model, ROWS) - model.predict(ROWS)).mean() < 0.005 * model.predict(ROWS).std()
    )
    assert not coarse.summary.meets_goal
    (text,) = (one.text for one in coarse.summary.notices if one.code == "goal-missed")
    assert "error in the value" in text
    assert "more --bits" in text


def test_raw_inputs_and_a_given_range_are_followed():
    model, rows = regressor(DenseLayer([[0.3, -0.1, 0.02]], [7.0])), np.rint(40 * ROWS + 200)
    fixed = run(model, rows, raw_inputs=True, ranges={"x0": (0, 1023)}).model
    assert np.array_equal(fixed.encode(rows)[0], rows)
    far = np.array([[1023.0, 200, 200]])
    assert abs(values_of(fixed, far) - model.predict(far)) <= 0.11 * model.predict(rows).std()


class FreeWeights(Pricing):
    integer_features = streamed_features = True

    def serial_cells(self, model):
        return 10 + sum(field.bits for field in model.inputs)

    core_cells = serial_cells


def test_behind_a_front_end_the_serial_core_competes():
    model, rows = MLP, np.rint(100 * ROWS)
    found = quantize(model, rows, options=QuantizeOptions(effort=QUICK), pricing=FreeWeights())
    assert found.summary.logic_cells == FreeWeights().serial_cells(found.model)
    assert len({field.bits for field in found.model.inputs}) == 1
    assert (
        np.abs(values_of(found.model, rows) - model.predict(rows)).max() <= 0.05 * model.predict(rows).std()
    )


def test_a_wide_table_gives_its_few_telling_features_to_the_trees():
    weights = np.zeros((1, 150))
    weights[0, [7, 140]] = 2, -1
    model = regressor(DenseLayer(weights, [1e6]))
    fixed = run(model, rows_for(model, 500), max_cells=80, family="trees").model
    assert {index for index, field in enumerate(fixed.inputs) if field.bits} >= {7, 140}


@pytest.mark.parametrize(
    "options", [{}, {"bits": 8}, {"goal": "smallest"}, {"goal": "smallest", "family": "trees"}]
)
def test_a_constant_model_becomes_a_constant(options):
    noise = rows_for(MLP, 800, seed=3)[:, 0]
    found = run(regressor(DenseLayer([[0.0] * 3], [2.5])), ROWS, 2.5 + noise - noise.mean(), **options)
    assert found.summary.meets_goal
    assert values_of(found.model, ROWS) == pytest.approx(2.5, abs=0.1)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_an_extreme_scale_is_refused(scale):
    with pytest.raises(InputError, match="too extreme a scale"):
        run(rescaled(MLP, scale, 0), ROWS)


def test_values_that_never_vary_are_refused():
    with pytest.raises(InputError, match=r"the true value is 0\.1 on every row"):
        run(MLP, ROWS, np.full(len(ROWS), 0.1))
    with pytest.raises(InputError, match=r"the model's value is 2\.5 on every row"):
        run(regressor(DenseLayer([[0.0] * 3], [2.5])), ROWS)


@pytest.mark.parametrize("targets", [TARGETS_OF_MLP[1:], np.append(TARGETS_OF_MLP[1:], np.nan), ["a"] * 800])
def test_true_values_must_be_a_finite_number_for_each_row(targets):
    with pytest.raises(InputError, match="800 finite numbers"):
        run(MLP, ROWS, targets)


@pytest.mark.parametrize("options", [{}, {"goal": "smallest"}])
def test_the_logic_family_is_refused(options):
    with pytest.raises(InputError, match="--family logic only classifies"):
        run(MLP, ROWS, family="logic", **options)
