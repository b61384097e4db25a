"""What keeps a search short on a wide table, or in a family that cannot win."""

import numpy as np
import pytest
from gatemint.common import arrays
from gatemint.quantize import QuantizeOptions, quantizer
from gatemint.quantize.families import CircuitFamily
from gatemint.quantize.goals.domain import Domain
from gatemint.quantize.network import search as network_search
from gatemint.quantize.network.rounding.plain import plain_widths, round_plainly
from gatemint.quantize.relevance import telling_features
from gatemint.quantize.trees import search as tree_search
from gatemint.train.model import DenseLayer
from support.networks import labels_of, model_of, network, rows_for, run

WIDTH, TELLING, HELD = 300, [7, 150, 299], 300


def wide_problem():
    """Returns a model that reads three of many features, its rows, and its own labels."""
    weights = np.zeros((1, WIDTH))
    weights[0, TELLING] = 4, -3, 3
    model = model_of(DenseLayer(weights, [0.0]))
    rows = np.random.default_rng(0).uniform(-1, 1, (1500, WIDTH))
    return model, rows, model.predict(rows)


def problem_with_a_rival(monkeypatch, cells, accuracy, goal="smallest"):
    """Returns a problem that needs many cells, with a budget of `cells` and a rival that fills it."""
    model, problems = network((8, 12, 5), seed=2), []

    def candidates(problem, progress):
        problems.append(problem)
        return [problem.assess(round_plainly(problem, 6))]

    monkeypatch.setattr(quantizer, "families_for", lambda *_: [CircuitFamily("network", candidates)])
    rows = rows_for(model, 1200)
    run(model, rows, model.predict(rows), HELD, goal=goal)
    problem = problems[0]
    rival = problem.assess(round_plainly(problem, 6), cells)
    problem.budget = cells
    problem.rivals = (rival._replace(verdict=rival.verdict._replace(accuracy=accuracy)),)
    return problem


def test_the_telling_features_are_no_copies_of_each_other_and_need_not_be_monotonic():
    rows = np.random.default_rng(1).normal(size=(3000, 200))
    rows[:, 100:120] = rows[:, [3]] + 0.05 * rows[:, 100:120]
    rows[:, 120:140] = 1e9
    labels = (rows[:, 3] > 0) + 2 * ((np.abs(rows[:, 50]) > 1) | (rows[:, 199] > 1.3))
    found = set(telling_features(rows, np.eye(4)[labels], np.ones(len(rows)), 3, seed=0).tolist())
    assert len(found & {3, *range(100, 120)}) == 1
    assert {50, 199} < found


@pytest.mark.parametrize("family", ["trees", "network"])
def test_a_family_finds_the_few_features_of_a_wide_table_that_matter(family):
    model, rows, labels = wide_problem()
    fixed = run(model, rows, labels, HELD, max_cells=120, family=family).model
    assert set(TELLING) <= {index for index, field in enumerate(fixed.inputs) if field.bits}
    fresh = np.random.default_rng(1).uniform(-1, 1, (2000, WIDTH))
    assert (labels_of(fixed, fresh) == model.predict(fresh)).mean() > 0.85


@pytest.mark.parametrize("search", [tree_search, network_search])
@pytest.mark.parametrize(("accuracy", "pursued"), [(0.99, False), (0.3, True)])
def test_a_family_is_pursued_unless_it_is_far_behind_a_rival(monkeypatch, search, accuracy, pursued):
    problem = problem_with_a_rival(monkeypatch, 40, accuracy)
    assert bool(search.candidates(problem, lambda *_: None)) == pursued


def test_a_few_more_errors_than_a_flawless_rival_may_be_chance(monkeypatch):
    problem = problem_with_a_rival(monkeypatch, 40, 1.0)
    assert not problem.is_far_behind(1 - 3 / HELD)
    assert problem.is_far_behind(1 - 10 / HELD)


def test_a_scout_that_is_too_large_to_be_chosen_may_trail_only_by_chance(monkeypatch):
    problem = problem_with_a_rival(monkeypatch, 40, 0.8)
    assert not problem.is_far_behind(0.7)
    assert problem.is_far_behind(0.7, oversized=True)
    assert not problem.is_far_behind(0.77, oversized=True)


def test_the_size_of_the_blocks_changes_no_result(monkeypatch):
    model = network((4, 6, 3), seed=3)
    whole = run(model, rows_for(model), bits=6)
    monkeypatch.setattr(arrays, "_BLOCK_VALUES", 4 * 97)
    pieces = run(model, rows_for(model), bits=6)
    assert pieces.model == whole.model
    for one, other in (
        (pieces.summary.fitted, whole.summary.fitted),
        (pieces.summary.probes, whole.summary.probes),
    ):
        assert (one.points, one.flips, one.confident_flips) == (
            other.points,
            other.flips,
            other.confident_flips,
        )
        assert one.max_error == pytest.approx(other.max_error)


def test_the_quick_test_of_each_width_finds_the_same_width_with_fewer_judgements(monkeypatch):
    problem = problem_with_a_rival(monkeypatch, 40, 1.0, goal="faithful")
    judge, judged = problem.goal.judge, []
    monkeypatch.setattr(problem.goal, "judge", lambda fixed: judged.append(fixed) or judge(fixed))
    widths = plain_widths(problem)
    assert len(judged) == len(widths) > 4
    judged.clear()
    monkeypatch.setattr("gatemint.quantize.problem._SLOW_TO_JUDGE", 0)
    assert plain_widths(problem) == widths
    assert len(judged) <= 2


def test_many_clamped_features_share_one_warning():
    rows = np.random.default_rng(0).uniform(size=(500, 40))
    rows[0, :30] = 1e6
    rows[1, 20] = 1e6
    (notice,) = Domain.of(tuple(f"f{n}" for n in range(40)), rows, QuantizeOptions()).notices(rows)
    assert notice.startswith("30 features have 31 outliers, which the inputs clamp: 'f20', 'f0', ")
