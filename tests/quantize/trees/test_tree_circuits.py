import itertools

import numpy as np
import pytest
from gatemint import flow
from gatemint.datasets.table import table_from_arrays
from gatemint.quantize.circuit.cost import estimate_cost
from gatemint.quantize.goals.domain import Domain
from gatemint.quantize.options import QuantizeOptions
from gatemint.quantize.quantizer import quantize
from gatemint.quantize.trees.gates import Netlist, TreeGate
from gatemint.quantize.trees.grid import CodeGrid, roundest
from gatemint.spec.ops import Dense, Threshold, TruthTable
from gatemint.train import TrainOptions, train_model
from gatemint.train.model import DenseLayer, FloatModel
from gatemint.train.trees.layer import Branch, Tree, TreeLayer, make_tree
from sklearn.ensemble import RandomForestClassifier
from support.cases import slow
from xgboost import XGBClassifier

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.integers(-20, 21, 600), RNG.normal(size=600).round(2), 1e3 * RNG.random(600)])
SIGNAL = X[:, 0] / 12 + X[:, 1] + 0.3 * RNG.normal(size=600)
LABELS = {2: (SIGNAL > 0).astype(int), 3: np.digitize(SIGNAL, [-0.6, 0.6])}


def random_tree(rng, depth, features, limits, leaf, outputs=(0,), sparse=0.2):
    def read(level):
        if level == depth or (level and rng.random() < sparse):
            return leaf()
        return Branch(rng.integers(features), int(rng.integers(*limits)), level + 1, level + 1)

    return make_tree(0, read, outputs)


def answers(fixed, rows):
    outputs = fixed.predict(fixed.encode(rows)[0])
    return outputs[:, 0], fixed.decode(outputs)


@pytest.mark.parametrize("seed", range(12))
def test_the_gates_give_the_leaf_of_every_code(seed):
    rng = np.random.default_rng(seed)
    tree = random_tree(rng, 2 + seed % 5, 3, (1, 6), lambda: 0, sparse=0.25 * (seed % 2))
    leaves, netlist = rng.integers(0, 2, (len(tree.leaves), 1 + seed % 6)), Netlist(4)
    gates = netlist.leaf_bits(tree, leaves.tolist())
    codes = np.array(list(itertools.product(range(6), repeat=3)))
    for row, leaf in zip(codes, tree.leaf_of(codes.T), strict=True):
        levels = {}
        for net, driver in enumerate(netlist.drivers):
            levels[net] = (
                driver.at(levels) if isinstance(driver, TreeGate) else int(row[driver[0]] >= driver[1])
            )
        assert [gate.at(levels) for gate in gates] == leaves[leaf].tolist()
    assert all(len(gate.nets) <= 4 for gate in [*gates, *netlist.drivers] if isinstance(gate, TreeGate))


def test_a_full_tree_of_depth_four_takes_nine_tables_and_one_a_bit():
    rng, netlist = np.random.default_rng(0), Netlist(4)
    tree = random_tree(rng, 4, 1000, (1, 9), lambda: 0, sparse=0)
    gates = netlist.leaf_bits(tree, rng.integers(0, 2, (16, 5)).tolist())
    assert len(gates) == 5
    assert sum(isinstance(netlist.drivers[net], TreeGate) for net in netlist.behind(gates)) == 9


def test_the_roundest_number():
    for low, high in itertools.combinations_with_replacement(range(-20, 21), 2):
        assert roundest(low, high) == max(range(low, high + 1), key=lambda n: n & -n or 64)


@pytest.mark.parametrize("bits", [2, 5, 24])
def test_a_narrowed_field_covers_the_domain_and_keeps_each_limit(bits):
    rows = X * [1, 1e-9, 1] + [0, 0, -1e7]
    grid = CodeGrid.of(Domain.of(("a", "b", "c"), rows, QuantizeOptions()), 4, bits)
    for feature, codes in enumerate(grid.codes(rows)):
        limits = [1 << bits - 1, 3 << bits - 2]
        field, narrow = grid.narrowed(feature, limits)
        encoded, clamped = field.encode(rows[:, feature])
        assert (field.bits, clamped) == (2, 0)
        assert np.array_equal(encoded[:, None] >= narrow, codes[:, None] >= limits)


@pytest.mark.parametrize(("seed", "raw"), [(0, False), (1, True), (2, False), (3, True)])
def test_plain_rounding_is_exact_where_the_bits_suffice(seed, raw):
    rng, scores = np.random.default_rng(seed), 3 if seed > 1 else 1
    trees = [
        random_tree(rng, depth, 3, (-9, 10), lambda: rng.integers(-400, 400, scores) / 64, range(scores))
        for depth in (0, 1, 3, 4, 6)
    ]
    layers = TreeLayer(3, scores, tuple(trees)), DenseLayer(np.eye(scores), np.full(scores, 0.25))
    model = FloatModel(
        ("a", "b", "c"), tuple("xyz"[: max(scores, 2)]), layers, "softmax" if scores > 1 else "sigmoid"
    )
    rows = rng.integers(-7, 8, (2000, 3)).astype(float)
    fixed = quantize(model, rows, options=QuantizeOptions(bits=12, raw_inputs=raw)).model
    assert [type(op) for op in fixed.ops] == [Threshold, TruthTable, Dense]
    labels, outputs = answers(fixed, rows)
    assert labels.tolist() == model.predict(rows).tolist()
    if scores > 1:
        assert outputs.tolist() == model.scores(rows).tolist()
    assert all(field.frac == 0 and field.bits == 4 for field in fixed.inputs) or not raw


@pytest.mark.parametrize("classes", [2, slow(3)])
def test_faithful_follows_xgboost_in_fewer_cells_than_plain_rounding(classes):
    booster = XGBClassifier(n_estimators=5, max_depth=3, n_jobs=1).fit(X, LABELS[classes])
    model = flow.from_sklearn(booster)
    found = quantize(model, X, LABELS[classes], QuantizeOptions(effort=0.4))
    assert found.summary.meets_goal and found.summary.fitted.max_error <= 0.05
    assert np.mean(answers(found.model, X)[0] == booster.predict(X)) > 0.99
    plain = quantize(model, X, LABELS[classes], QuantizeOptions(bits=10)).model
    assert estimate_cost(found.model, 1).logic_cells < 0.9 * estimate_cost(plain, 1).logic_cells


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.acceptance
def test_a_forest_s_votes_are_counted_and_ties_go_its_way(classes):
    forest = RandomForestClassifier(6, random_state=0).fit(X[:60], LABELS[classes][:60])
    chances = forest.predict_proba(X)
    assert (np.diff(np.sort(chances)[:, -2:]) == 0).sum() > 10
    fixed = quantize(flow.from_sklearn(forest), X, options=QuantizeOptions(effort=0.2)).model
    labels, scores = answers(fixed, X)
    assert labels.tolist() == forest.predict(X).tolist()
    np.testing.assert_allclose(scores + 0.5 * (classes == 2), chances[:, classes == 2 :], atol=0.05)
    assert sum(span.high for span in fixed.ranges[2]) <= 6 * scores.shape[1]  # a count for each vote


def test_trees_without_a_split_make_a_constant_circuit():
    layers = TreeLayer(3, 1, (Tree((), [[0.8]], (0,)),)), DenseLayer([[1]], [0.2])
    fixed = quantize(FloatModel(tuple("abc"), ("n", "y"), layers, "sigmoid"), X).model
    assert [field.bits for field in fixed.inputs] == [0, 0, 0]
    np.testing.assert_allclose(answers(fixed, X)[1], 0.731, atol=0.01)


@pytest.mark.parametrize(
    "teacher", [TrainOptions(model="svm", epochs=20), TrainOptions(model="trees", trees=4)]
)
def test_a_budget_is_kept_by_small_trees(teacher):
    model = train_model(table_from_arrays(X, LABELS[2]), teacher).model
    options = QuantizeOptions(max_cells=60, family="trees", effort=0.25)
    fixed = quantize(model, X[:500], LABELS[2][:500], options).model
    assert fixed.readout is None and isinstance(fixed.ops[0], Threshold)
    assert estimate_cost(fixed, 1).logic_cells <= 60
    assert np.mean(answers(fixed, X[500:])[0] == LABELS[2][500:]) > 0.85


@pytest.mark.acceptance
def test_trees_go_through_every_stage(tmp_path):
    training, quantizing = TrainOptions(model="trees", trees=3, depth=3), QuantizeOptions(effort=0.2)
    report = flow.run(
        X, tmp_path, labels=LABELS[2], training=training, quantizing=quantizing, board="none", vectors=20
    ).report
    assert "3 trees of depth 3" in report["model"]["description"]
    assert (report["quantize"]["family"], report["quantize"]["meets_goal"]) == ("trees", True)
    assert (report["compare"]["mismatches"], report["proof"]["proved"]) == (0, True)


def test_a_forest_s_threshold_is_a_probability(tmp_path):
    forest = RandomForestClassifier(7, max_depth=2, random_state=0).fit(X, LABELS[2])
    flow.import_model(flow.from_sklearn(forest), tmp_path, data=X, labels=LABELS[2], threshold=0.3)
    result = flow.quantize(tmp_path, quantizing=QuantizeOptions(bits=12))
    chances = forest.predict_proba(X)[:, 1]
    assert result.float_model.predict(X).tolist() == (chances >= 0.3).tolist()
    labels, scores = answers(result.fixed_model, X)
    assert np.mean(labels == (chances >= 0.3)) > 0.99
    assert np.median(np.abs(scores[:, 0] + 0.5 - chances)) < 0.005


@pytest.mark.acceptance
def test_a_forest_of_a_hundred_trees_builds(data_dir, tmp_path):
    from sklearn.datasets import load_iris

    rows, labels = load_iris(return_X_y=True)
    report = flow.run(data_dir / "models/skl_forest_iris.onnx", tmp_path, data=rows, labels=labels).report
    assert (report["compare"]["mismatches"], report["proof"]["proved"]) == (0, True)
    assert report["quantize"]["meets_goal"] and report["build"]["logic_cells"] < 5280
