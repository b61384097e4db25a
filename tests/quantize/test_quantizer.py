from itertools import pairwise

import joblib
import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.datasets.banknote import load_banknote
from gatemint.quantize.circuit.cost import estimate_cost, least_cells
from gatemint.quantize.options import QuantizeOptions
from gatemint.spec.ops import Dense
from gatemint.train.model import DenseLayer
from gatemint.train.options import TrainOptions
from gatemint.train.trainer import train_model
from support.cases import slow, slow_but
from support.networks import labels_of, largest_error, model_of, network, rows_for, run

SHAPES = [
    ((3, 1), "sigmoid", ["label", "probability"]),
    ((3, 1), "margin", ["label", "score"]),
    ((3, 3), "margin", ["label", "score0", "score1", "score2"]),
    ((3, 4, 1), "sigmoid", ["label", "probability"]),
    ((2, 4, 3), "softmax", ["label", "score0", "score1", "score2"]),
    ((2, 4, 3, 1), "sigmoid", ["label", "probability"]),
    ((3, 4, 3, 3), "softmax", ["label", "score0", "score1", "score2"]),
]


@pytest.mark.parametrize(("sizes", "head", "outputs"), slow_but(SHAPES[1:5], SHAPES))
def test_faithful_holds_on_the_rows_and_away_from_them(sizes, head, outputs):
    model = network(sizes, head)
    rows = rows_for(model)
    result = run(model, rows)
    fixed, summary = result.model, result.summary
    assert [field.name for field in fixed.outputs] == outputs
    assert summary.meets_goal
    assert largest_error(model, fixed, rows) == pytest.approx(summary.fitted.max_error)
    assert summary.fitted.max_error <= 0.05
    assert summary.fitted.flips == summary.fitted.near_tie_flips
    assert summary.fitted.flips == (labels_of(fixed, rows) != model.predict(rows)).sum()
    assert summary.probes.confident_flips == 0
    assert (
        largest_error(
            model, fixed, np.random.default_rng(5).uniform(rows.min(0), rows.max(0), (2000, sizes[0]))
        )
        < 0.15
    )
    assert fixed.encode(rows)[1] == 0
    assert sum(candidate.chosen for candidate in summary.candidates) == 1


@pytest.mark.parametrize(
    ("sizes", "head"),
    [((3, 1), "margin"), slow((3, 4, 1), "sigmoid"), slow((2, 4, 3, 1), "sigmoid"), ((2, 4, 3), "softmax")],
)
def test_smallest_keeps_the_accuracy_and_gives_only_a_label(sizes, head):
    model = network(sizes, head, seed=2)
    rows = rows_for(model)
    labels = model.predict(rows + 0.2 * rows_for(model, seed=9))
    fixed = run(model, rows, labels, goal="smallest").model
    assert [field.name for field in fixed.outputs] == ["label"]
    assert (labels_of(fixed, rows) == labels).sum() >= (model.predict(rows) == labels).sum()


@pytest.mark.acceptance
def test_the_search_beats_plain_rounding_and_names_what_it_drops():
    useful = network((3, 3, 1), seed=4, scale=2)
    first, last = useful.layers
    # A fourth feature with no weight; a neuron that never fires, and a copy of the first.
    weights = np.vstack([np.pad(first.weights, ((0, 1), (0, 1))), [*first.weights[0], 0]])
    outgoing = [[last.weights[0, 0] / 2, *last.weights[0, 1:], 5, last.weights[0, 0] / 2]]
    model = model_of(
        DenseLayer(weights, [*first.bias, -1, first.bias[0]], True), DenseLayer(outgoing, last.bias)
    )
    rows = rows_for(model)
    result = run(model, rows, effort=0.06)
    assert result.summary.dropped_features == ("x3",)
    assert result.model.inputs[3].bits == 0
    assert result.summary.dropped_neurons in [((1, 4),), ((4, 5),)]
    plain = next(r for bits in range(4, 16) if (r := run(model, rows, bits=bits)).summary.meets_goal)
    assert estimate_cost(result.model, 1).logic_cells < 0.8 * estimate_cost(plain.model, 1).logic_cells


@pytest.mark.acceptance
def test_accuracy_can_be_traded_for_size():
    model = network((4, 6, 1), seed=3)
    rows = rows_for(model, 500)
    labels = model.predict(rows + 0.1 * rows_for(model, 500, seed=9))
    exact, lossy = (
        run(model, rows, labels, goal="smallest", max_accuracy_loss=loss, effort=0.05).model
        for loss in (0, 0.05)
    )
    assert estimate_cost(lossy, 1).logic_cells < estimate_cost(exact, 1).logic_cells
    assert (labels_of(lossy, rows) == labels).mean() >= (model.predict(rows) == labels).mean() - 0.05


def test_a_seed_gives_one_result_however_the_work_is_shared():
    model = network((2, 3, 1))
    rows = rows_for(model)
    with joblib.parallel_config(backend="sequential"):
        alone = run(model, rows, effort=0.03)
        other_seed = run(model, rows, effort=0.03, seed=1)
    assert run(model, rows, effort=0.03) == alone
    assert other_seed.model != alone.model


@pytest.mark.parametrize("bits", [2, 6, 10, 24])
def test_plain_rounding_keeps_every_neuron_within_its_width(bits):
    model = network((3, 5, 4, 1))
    result = run(model, rows_for(model), bits=bits)
    dense = [op for op in result.model.ops if isinstance(op, Dense)]
    assert [len(op.bias) for op in dense] == [5, 4, 1]
    assert {field.bits for field in result.model.inputs} == {bits}
    assert max(np.abs(op.weights).max() for op in dense) < 2 ** (bits - 1)
    assert result.summary.meets_goal == (bits > 2)


def test_two_more_plain_bits_at_least_halve_the_error():
    model = network((3, 5, 4, 1))
    rows = rows_for(model)
    errors = [largest_error(model, run(model, rows, bits=bits).model, rows) for bits in (4, 6, 8, 10)]
    assert all(finer < coarser / 2 for coarser, finer in pairwise(errors))
    assert errors[-1] < 0.01


def test_a_circuit_that_fails_only_at_the_probes_misses_the_goal():
    model = model_of(DenseLayer([[7.3, -6.1]], [0.4]))
    rows = np.array([[-1.0, 1.0], [1.0, -1.0]])  # far on either side of the boundary
    summary = run(model, rows, bits=3).summary
    assert summary.fitted.max_error < 0.05 < summary.probes.max_error / 2
    assert not summary.meets_goal


ODD_MODELS = {
    "zero weights": model_of(DenseLayer(np.zeros((2, 2)), [0, 0], True), DenseLayer([[0, 0]], [0])),
    "all negative": model_of(DenseLayer(-np.ones((2, 2)), [-1, 1], True), DenseLayer([[-1, -2]], [-0.5])),
    "dead layer": model_of(DenseLayer(np.ones((2, 2)), [-99, -99], True), DenseLayer([[1, 2]], [0.7])),
    "huge bias": model_of(DenseLayer([[1, -1]], [1e9])),
    "huge cancelling bias": model_of(DenseLayer([[1, -1]], [1e6], True), DenseLayer([[1]], [-1e6])),
    "tiny weights": model_of(DenseLayer([[1e-12, 2e-12]], [0.3])),
    "linear hidden layer": model_of(DenseLayer([[1, 2], [3, -1]], [0, 1]), DenseLayer([[1, -1]], [0.5])),
    "tied classes": model_of(DenseLayer([[1, 1], [1, 1], [0, -1]], [0, 0, 0])),
}


@pytest.mark.parametrize("options", [{}, {"bits": 12}, {"goal": "smallest"}], ids=str)
@pytest.mark.parametrize("name", ODD_MODELS)
@pytest.mark.acceptance
def test_odd_models_meet_the_goal(name, options):
    model = ODD_MODELS[name]
    rows = rows_for(model, 100)
    result = run(model, rows, effort=0.005, **options)
    assert result.summary.meets_goal, result.summary.notices
    if "goal" in options:
        assert np.array_equal(labels_of(result.model, rows), model.predict(rows))
    else:
        assert largest_error(model, result.model, rows) <= 0.05


def test_features_of_any_scale_and_a_constant_one():
    spread, mean = np.array([0.01, 3e6, 1e-9, 1.0]), np.array([1000, 2e7, 0, 42])
    unit = network((4, 3, 1))
    weights = unit.layers[0].weights / spread
    model = model_of(DenseLayer(weights, unit.layers[0].bias - weights @ mean, True), unit.layers[1])
    rows = rows_for(model) * [1, 1, 1, 0] * spread + mean
    result = run(model, rows)
    assert largest_error(model, result.model, rows) <= 0.05
    assert max(field.bits for field in result.model.inputs) <= 11
    assert result.model.inputs[3].bits == 0


@pytest.mark.acceptance
def test_a_model_too_large_to_search_gets_the_fewest_plain_bits():
    model = network((200, 32, 1), scale=0.08)
    rows = rows_for(model, 100)
    result = run(model, rows)
    assert largest_error(model, result.model, rows) <= 0.05
    assert len(result.summary.candidates) == 1
    assert max(field.bits for field in result.model.inputs) <= 9


def test_one_row_gives_a_constant():
    model = network((2, 3, 1))
    assert largest_error(model, run(model, [[0.5, 1]]).model, np.array([[0.5, 1]])) <= 0.05


@pytest.mark.parametrize("options", [{}, {"bits": 9}], ids=str)
def test_raw_inputs_are_wired_in_as_they_are(options):
    model = model_of(DenseLayer([[0.004, -0.1], [-0.002, 0.2]], [-7, 4], True), DenseLayer([[1, -0.6]], [0]))
    rows = np.random.default_rng(0).integers([0, -20], [4096, 21], (400, 2))
    result = run(model, rows, raw_inputs=True, ranges={"x0": (0, 4095)}, **options)
    formats = [(f.bits, f.signed, f.offset, f.frac) for f in result.model.inputs]
    assert formats == [(12, False, 0, 0), (6, True, 0, 0)]
    assert np.array_equal(result.model.encode(rows)[0], rows)
    assert largest_error(model, result.model, rows) <= 0.05


def test_a_range_given_by_hand_is_covered_and_rows_outside_it_are_counted():
    model = network((2, 1))
    rows = rows_for(model)
    result = run(model, rows, ranges={"X0": (-20, 30), "x1": (-1, 1)})
    assert result.model.encode([[-20, -1], [30, 1]])[1] == 0
    assert f"{(np.abs(rows[:, 1]) > 1).sum()} values lie outside --range" in result.summary.notices[0].text
    with pytest.raises(InputError, match="'x7'"):
        run(model, rows, ranges={"x7": (0, 1)})


def test_a_tight_tolerance_is_met():
    model = network((2, 3, 1))
    rows = rows_for(model)
    assert largest_error(model, run(model, rows, tolerance=0.002).model, rows) <= 0.002


@pytest.mark.parametrize(
    "options",
    [
        {"tolerance": 0},
        {"tolerance": float("nan")},
        {"bits": 1},
        {"effort": 0},
        {"goal": "tiny"},
        {"max_accuracy_loss": 0.1},
        {"max_cells": 3},
        {"max_cells": 100, "bits": 8},
        {"family": "fuzzy"},
        {"ranges": {"x0": (1, 1)}},
    ],
    ids=str,
)
def test_bad_options_name_their_flag(options):
    with pytest.raises(InputError, match="--" + next(iter(options)).replace("_", "-").removesuffix("s")):
        QuantizeOptions(**options)


@pytest.fixture(scope="module")
def published(data_dir):
    table = load_banknote()
    training = train_model(table, TrainOptions(recipe="mlp-he"))
    fitting = training.split.fitting
    return table, training, (training.model, table.values[fitting], table.labels[fitting])


@pytest.mark.acceptance
def test_the_faithful_banknote_circuit_averages_at_most_440_cells(published):
    results = [run(*published[2], effort=1, seed=seed) for seed in range(4)]
    assert all(result.summary.meets_goal for result in results)
    assert np.mean([estimate_cost(result.model, 1).logic_cells for result in results]) <= 440


def test_ten_bits_classify_every_banknote(published):
    table, _, given = published
    fixed = run(*given, bits=10).model
    assert np.array_equal(labels_of(fixed, table.values), table.labels)
    assert least_cells(fixed) < estimate_cost(fixed, 1).logic_cells


@pytest.mark.acceptance
@pytest.mark.parametrize(("goal", "limits"), [("faithful", (465, 630)), ("smallest", (66, 80))])
def test_banknote_circuits_are_within_their_size_limits(published, goal, limits):
    """The limits leave room for each processor's rounding, which gives faithful circuits of 390 to 450."""
    table, training, given = published
    result = run(*given, goal=goal, effort=1)
    assert estimate_cost(result.model, 1).logic_cells <= limits[0]
    assert estimate_cost(result.model).logic_cells <= limits[1]
    wrong = labels_of(result.model, table.values) != table.labels
    assert wrong[training.split.fitting].sum() == 0
    assert wrong[training.split.test].sum() <= 1
