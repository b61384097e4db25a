"""Outliers, idle neurons, rare classes and thresholds must not spoil a circuit."""

import msgspec
import numpy as np
import pytest
from gatemint.train.model import DenseLayer, FloatModel, RbfLayer
from support.networks import labels_of, largest_error, model_of, network, rows_for, run

WAYS = [{"bits": 12}, {"effort": 0.005}]


def with_idle_neuron(seed):
    """A random network, and the same with one more neuron that cannot move its scores."""
    rng = np.random.default_rng(seed)
    model = network([(2, 3, 1), (3, 3, 3), (2, 3, 2, 1)][seed % 3], seed=seed)
    at = rng.integers(len(model.layers) - 1)
    layer, following = model.layers[at : at + 2]
    weights, outgoing = rng.normal(size=layer.shape[1]), rng.normal(size=following.shape[0])
    weights, bias, outgoing = [
        (0 * weights, 0, 3 * outgoing),
        (1e-300 * weights, 0, 1e6 * outgoing),
        (weights, -1e4, 1e9 * outgoing),
        (1e15 * weights, 0, 0 * outgoing),
        (1e-25 * weights, 1e-25, outgoing),
    ][seed % 5]
    layers = list(model.layers)
    layers[at : at + 2] = (
        DenseLayer(np.vstack([layer.weights, weights]), [*layer.bias, bias], True),
        DenseLayer(np.column_stack([following.weights, outgoing]), following.bias, following.relu),
    )
    return model, model_of(*layers)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.acceptance
def test_an_idle_neuron_leaves_plain_rounding_as_faithful_as_it_was(seed):
    model, spoilt = with_idle_neuron(seed)
    rows = rows_for(model, 100)
    clean, idle = (largest_error(one, run(one, rows, bits=10).model, rows) for one in (model, spoilt))
    assert idle == pytest.approx(clean, abs=1e-9)
    assert idle < 0.03


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.acceptance
def test_the_search_drops_an_idle_neuron(seed):
    _, model = with_idle_neuron(seed)
    rows = rows_for(model, 100)
    result = run(model, rows, effort=0.005)
    assert largest_error(model, result.model, rows) <= 0.05
    assert any(
        len(layer.bias) in dropped
        for layer, dropped in zip(model.layers, result.summary.dropped_neurons, strict=False)
    )


@pytest.mark.parametrize("options", WAYS, ids=str)
@pytest.mark.parametrize("scale", [0, 1e-20, 1e-300])
@pytest.mark.parametrize("at", [0, 1])
@pytest.mark.acceptance
def test_a_vanishing_layer_leaves_the_biases(at, scale, options):
    layers = list(network((2, 3, 3)).layers)
    layers[at] = DenseLayer(scale * layers[at].weights, layers[at].bias, layers[at].relu)
    model = model_of(*layers)
    rows = rows_for(model, 50)
    assert largest_error(model, run(model, rows, **options).model, rows) < 0.05


@pytest.mark.parametrize("options", WAYS, ids=str)
@pytest.mark.parametrize(("centre", "weight"), [(1e4, 1.0), (60, 1e12), (0.3, 0.0)])
@pytest.mark.acceptance
def test_an_idle_centre_changes_nothing(centre, weight, options):
    def machine(centres, weights):
        layers = RbfLayer(np.array(centres)[:, None], [1.0]), DenseLayer([weights], [0.1])
        return FloatModel(("x",), ("a", "b"), layers, "margin")

    rows = np.linspace(-1, 2, 40)[:, None]
    clean, idle = machine([0, 1], [1.5, -1.5]), machine([0, 1, centre], [1.5, -1.5, weight])
    fixed = run(idle, rows, **options).model
    assert fixed == run(clean, rows, **options).model
    assert largest_error(idle, fixed, rows) <= 0.05


def test_an_outlier_sets_no_range_unless_it_is_asked_for():
    model = network((2, 1))
    rows = rows_for(model)
    spoilt = np.vstack([rows, [1e9, 0]])
    clean, outlier = run(model, rows, bits=8), run(model, spoilt, bits=8)
    assert outlier.model.inputs == clean.model.inputs
    (notice,) = outlier.summary.notices
    assert "'x0' has 1 outlier" in notice.text
    assert "--range x0=" in notice.text
    assert run(model, spoilt, bits=8, ranges={"x0": (-5, 1e9)}).model.encode(spoilt)[1] == 0


@pytest.mark.parametrize("options", [*WAYS, {"effort": 0.02}], ids=str)
@pytest.mark.parametrize(("head", "threshold"), [("sigmoid", 0.02), ("sigmoid", 0.8), ("margin", -0.7)])
def test_a_threshold_moves_the_label_and_not_the_output(head, threshold, options):
    plain = model_of(DenseLayer([[2.3, -1.7]], [0.2]), head=head)
    model = msgspec.structs.replace(plain, threshold=threshold)
    rows = rows_for(model)
    result = run(model, rows, **options)
    assert result.summary.meets_goal
    assert largest_error(plain, result.model, rows) <= 0.05
    clear = np.abs(plain.scores(rows)[:, 0] - model.cut) > 0.21
    assert np.array_equal(labels_of(result.model, rows)[clear], model.predict(rows)[clear])
    assert (model.predict(rows) != plain.predict(rows))[clear].sum() > 10


def recalls(predicted, labels):
    return np.array([(predicted[labels == one] == one).mean() for one in (0, 1)])


def test_a_rare_class_survives_a_loss_as_large_as_its_share():
    model = model_of(DenseLayer([[8, 8, 0]], [-32]))
    rows = rows_for(model, 1500)
    labels = (np.arange(1500) % 100 == 0).astype(int)
    rows += 4 * labels[:, None]
    fixed = run(model, rows, labels, goal="smallest", max_accuracy_loss=0.01, family="network").model
    assert recalls(labels_of(fixed, rows), labels)[1] == recalls(model.predict(rows), labels)[1] == 1


@pytest.mark.parametrize("options", [{"goal": "smallest"}, {"max_cells": 60}], ids=str)
@pytest.mark.parametrize("how", ["weights", "threshold", "unknown"])
@pytest.mark.acceptance
def test_a_model_that_favours_a_rare_class_still_does(how, options):
    labels = (np.arange(3000) % 30 == 0).astype(int)
    rows = np.random.default_rng(0).normal(size=(3000, 2)) + 1.2 * labels[:, None]
    model = model_of(DenseLayer([[1.2, 1.2]], [-1.44]))  # the Bayes rule for classes of equal size
    if how == "threshold":
        model = msgspec.structs.replace(model_of(DenseLayer([[1.2, 1.2]], [-4.8])), threshold=1 / 30)
    weights = [1, 29] if how == "weights" else None
    result = run(model, rows, labels, class_weights=weights, family="network", effort=0.05, **options)
    assert recalls(labels_of(result.model, rows), labels).min() > 0.7
    assert result.summary.logic_cells <= 60


@pytest.mark.parametrize(
    ("options", "advice", "not_advice"),
    [
        ({"bits": 3}, "more --bits", "--raw-inputs"),
        ({"raw_inputs": True, "bits": 12}, "leave out --raw-inputs", "--bits"),
        ({"tolerance": 1e-6}, "the sigmoid's table", "--bits"),
        ({"bits": 2, "goal": "smallest"}, "more --bits", "--tolerance"),
    ],
    ids=str,
)
def test_the_advice_fits_the_cause(options, advice, not_advice):
    model = model_of(DenseLayer([[2, -1.3]], [0.1]))
    summary = run(model, rows_for(model), **options).summary
    assert not summary.meets_goal
    assert advice in summary.notices[-1].text
    assert not_advice not in summary.notices[-1].text
