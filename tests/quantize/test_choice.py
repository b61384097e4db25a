"""One choice among families: by the goal or by a budget, on rows that no search has fitted."""

from itertools import pairwise

import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.quantize import FixedModel, QuantizeOptions, choice, quantizer
from gatemint.quantize.circuit.cost import budget_cells, estimate_cost
from gatemint.quantize.circuit.target import ICE40
from gatemint.quantize.families import CircuitFamily
from gatemint.quantize.goals.rows import ClassRows
from gatemint.quantize.network import search as network_search
from gatemint.quantize.network.rounding.plain import round_plainly
from gatemint.quantize.pricing import Pricing
from gatemint.spec.formats import InputFormat
from gatemint.spec.ops import Dense
from gatemint.train import TrainOptions, train_model
from gatemint.train.model import DenseLayer
from support.networks import labels_of, model_of, network, rows_for, run
from support.problems import rings

MODEL = network((4, 6, 1), seed=3)
ROWS = rows_for(MODEL, 800)
LABELS = MODEL.predict(ROWS + 0.2 * rows_for(MODEL, 800, seed=9))
HELD = 200


def within(cells, **options):
    return run(MODEL, ROWS, LABELS, HELD, max_cells=cells, family="network", **options)


def given_to_a_family(monkeypatch, *given, **options):
    problems = []

    def candidates(problem, progress):
        problems.append(problem)
        return [problem.assess(round_plainly(problem, 12))]

    monkeypatch.setattr(quantizer, "families_for", lambda *_: [CircuitFamily("network", candidates)])
    run(*given, goal="smallest", **options)
    return problems[0]


def test_a_budget_gets_the_most_accurate_circuit_within_it():
    small, large = within(20), within(150)
    for result, cells in ((small, 20), (large, 150)):
        summary = result.summary
        assert [field.name for field in result.model.outputs] == ["label"]
        assert estimate_cost(result.model, 1).logic_cells <= summary.logic_cells
        assert budget_cells(result.model) == summary.logic_cells <= cells == summary.max_cells
        (chosen,) = (point for point in summary.front if point.logic_cells == summary.logic_cells)
        assert chosen.accuracy == pytest.approx((labels_of(result.model, ROWS) == LABELS)[-HELD:].mean())
        assert all(
            a.logic_cells < b.logic_cells and a.accuracy <= b.accuracy for a, b in pairwise(summary.front)
        )
    right = [(labels_of(result.model, ROWS) == LABELS).mean() for result in (small, large)]
    assert right[0] + 0.02 < right[1]


def test_a_budget_that_only_a_constant_fits_is_an_error():
    model = network((3, 5), seed=1)
    with pytest.raises(InputError, match=r"--max-cells 5 is too small .* smallest found takes about \d+"):
        run(model, rows_for(model), max_cells=5, family="network")


def test_a_budget_limits_the_very_size_that_the_front_lists(monkeypatch):
    def candidates(problem, progress):
        return [problem.assess(round_plainly(problem, bits)) for bits in range(3, 7)]

    monkeypatch.setattr(quantizer, "families_for", lambda *_: [CircuitFamily("network", candidates)])
    front = within(10_000).summary.front
    assert len(front) > 1
    for point in front:
        assert within(point.logic_cells).summary.logic_cells == point.logic_cells
    with pytest.raises(InputError, match=f"the smallest found takes about {front[0].logic_cells}$"):
        within(front[0].logic_cells - 1)


class DearFeatures(Pricing):
    integer_features = streamed_features = True

    def front_cells(self, features):
        return 100 * len(features)

    def core_cells(self, model):
        return 100 + budget_cells(model)


def test_cells_that_a_front_end_does_not_need_go_to_the_classifier(monkeypatch):
    budgets = []

    def candidates(problem, progress):
        budgets.append(problem.budget)
        fixed = round_plainly(problem, 6)
        idle = [
            InputFormat(field.name, 0, False, 0.0, 0) if n else field for n, field in enumerate(fixed.inputs)
        ]
        return [problem.assess(FixedModel(tuple(idle), fixed.classes, (Dense(((1, 0, 0, 0),), (0,)),)))]

    monkeypatch.setattr(quantizer, "families_for", lambda *_: [CircuitFamily("network", candidates)])
    found = quantizer.quantize(
        MODEL, np.rint(30 * ROWS), options=QuantizeOptions(max_cells=450), pricing=DearFeatures()
    )
    assert budgets == [50, 350]
    assert found.summary.logic_cells == 100 + budget_cells(found.model)


def test_a_family_that_cannot_build_the_model_is_refused():
    with pytest.raises(InputError, match=r"--family logic cannot .* need --goal smallest or --max-cells"):
        run(MODEL, ROWS, family="logic")


def test_no_loss_holds_a_held_out_row_or_its_copy(monkeypatch):
    rows = ROWS.copy()
    rows[:, 0] = np.arange(len(rows)) >= len(rows) - HELD  # marks them
    problem = given_to_a_family(monkeypatch, MODEL, rows, LABELS, HELD)
    assert np.array_equal(np.vstack([problem.rows, problem.held_rows]), rows)
    assert problem.held_rows[:, 0].all()
    assert problem.goal.loss(30, {}, np.random.default_rng(0)).points[:, 0].max() < 0.5


def test_a_family_gets_every_training_row_uncopied_although_the_goal_has_a_sample(monkeypatch):
    monkeypatch.setattr("gatemint.quantize.goals.setting._MOST_ROWS", 300)
    labels = (np.arange(len(ROWS)) % 10 == 0).astype(int)
    monkeypatch.setattr(ClassRows, "weighted_to_match", lambda rows, *_, **__: rows)
    problem = given_to_a_family(monkeypatch, MODEL, ROWS, labels, HELD)
    assert len(problem.rows) < len(problem.all_rows) / 2
    assert np.array_equal(problem.all_rows, ROWS[:-HELD])
    assert np.shares_memory(problem.all_rows, ROWS)
    assert np.array_equal(problem.all_labels, labels[:-HELD])
    assert problem.all_class_weights.tolist() == [1, 1]
    assert problem.class_weights[0] > 2 * problem.class_weights[1]


def test_a_circuit_that_does_well_only_on_the_rows_that_it_fitted_misses_the_goal(monkeypatch):
    goal = given_to_a_family(monkeypatch, MODEL, ROWS, LABELS, HELD).goal
    scores = MODEL.scores(goal.points)
    assert goal.preview(scores).met
    scores[: len(ROWS) - HELD, 0] = 2 * LABELS[:-HELD] - 1
    scores[len(ROWS) - 15 : len(ROWS)] *= -1
    right = (scores[: len(ROWS), 0] >= 0) == LABELS
    assert right.sum() > (MODEL.predict(ROWS) == LABELS).sum()
    assert not goal.preview(scores).met


def test_an_overfitted_teacher_sets_the_mark_by_its_held_out_rows(monkeypatch):
    labels = np.concatenate([MODEL.predict(ROWS[:-HELD]), LABELS[-HELD:] ^ (np.arange(HELD) % 5 == 0)])
    goal = given_to_a_family(monkeypatch, MODEL, ROWS, labels, HELD).goal
    scores = MODEL.scores(goal.points)
    scores[:40] *= -1
    assert goal.preview(scores).met
    scores[40:200] *= -1
    assert not goal.preview(scores).met


@pytest.mark.parametrize("kind", ["rbf", "trees"])
def test_any_teacher_can_teach_a_network(kind):
    table = rings(400)
    training = train_model(table, TrainOptions(model=kind))
    fitting, test = training.split.fitting, training.split.test
    given = training.model, table.values[fitting], table.labels[fitting], len(training.split.validation)
    result = run(*given, max_cells=250, family="network")
    assert result.summary.family == "network"
    assert (labels_of(result.model, table.values[test]) == table.labels[test]).mean() > 0.9


def test_the_smaller_family_wins_and_is_named(monkeypatch):
    def family(name, bits):
        return CircuitFamily(name, lambda problem, _: [problem.assess(round_plainly(problem, bits))])

    monkeypatch.setattr(quantizer, "families_for", lambda *_: [family("trees", 12), family("logic", 9)])
    summary = run(MODEL, ROWS, LABELS, HELD, goal="smallest", max_accuracy_loss=0.02, effort=1).summary
    assert summary.family == "logic"
    assert [(one.family, one.chosen) for one in summary.candidates] == [("logic", True), ("trees", False)]


def test_the_network_search_skips_sizes_that_another_family_has_won(monkeypatch):
    problem = given_to_a_family(monkeypatch, MODEL, ROWS, LABELS, HELD, effort=0.05)
    alone = network_search.candidates(problem, lambda *_: None)
    problem.rivals = (choice.cheapest(alone, len(ROWS), ICE40, pipelined=False)._replace(cells=6),)
    assert 0 < len(network_search.candidates(problem, lambda *_: None)) < len(alone) / 3


def test_a_low_effort_that_leaves_a_large_circuit_says_so():
    model = model_of(
        DenseLayer(np.tile([1.0, -0.7], (12, 1)), np.zeros(12), True), DenseLayer([[0.2] * 12], [-1])
    )
    hasty, fuller = (run(model, rows_for(model), effort=effort).summary for effort in (0.002, 0.06))
    assert hasty.logic_cells > 2 * fuller.logic_cells
    assert "--effort 0.002" in hasty.notices[0].text
    assert not fuller.notices


def test_thinning_keeps_a_rare_class_whole_and_its_share_of_the_weight():
    labels = (np.arange(100_000) % 1000 == 0).astype(int)
    rows = ClassRows(np.arange(100_000.0)[:, None], labels, np.ones(2), held=25_000)
    thin = rows.thinned(5000, np.random.default_rng(0))
    assert 4500 < len(thin) < 5500
    assert thin.labels.sum() == 100
    assert thin.held == (thin.values >= 75_000).sum()
    assert 100 * thin.class_weights[1] / len(thin) == pytest.approx(0.001, rel=0.1)


def test_thinning_spares_the_held_out_rows_where_the_classes_keep_their_proportions():
    rows = ClassRows(np.arange(60_000.0)[:, None], np.arange(60_000) % 3, np.ones(3), held=5000)
    thin = rows.thinned(10_000, np.random.default_rng(0), held_wanted=5000)
    assert thin.held == 5000
    assert 8500 < thin.fitted < 10_000
    assert thin.class_weights == pytest.approx(1)
