import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.datasets.table import table_from_arrays
from gatemint.train import Grid, TrainOptions, cross_validate, train_model
from gatemint.train.trees.growing import Growth, grow
from gatemint.train.trees.layer import Tree, TreeLayer, TreeSplit
from sklearn.ensemble import HistGradientBoostingClassifier

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1500, 4)) * [1, 1e-3, 1e4, 1] + [0, 5, 0, 0]
SIGNAL = X[:, 0] * (X[:, 2] > 0) + 1e3 * (X[:, 1] - 5) + 0.3 * RNG.normal(size=len(X))


def table(*edges):
    return table_from_arrays(X, np.digitize(SIGNAL, edges))


def trained(rows, **options):
    return train_model(rows, TrainOptions(model="trees", **options))


@pytest.mark.parametrize("edges", [(0,), (-0.7, 0.7)])
def test_it_is_as_accurate_as_scikit_learn(edges):
    rows = table(*edges)
    training = trained(rows)
    train, test = training.split.train, training.split.test
    peer = HistGradientBoostingClassifier(max_iter=20, max_depth=4, learning_rate=0.3)
    expected = peer.fit(X[train], rows.labels[train]).score(X[test], rows.labels[test])
    assert training.metrics["test"].accuracy > expected - 0.02
    # The history was kept over scaled values, and the model takes raw ones.
    assert training.history.train_accuracy[training.history.kept_epoch] == training.metrics["train"].accuracy


def test_the_options_bound_the_trees():
    layer = trained(table(-0.7, 0.7), trees=3, depth=2).model.layers[0]
    assert layer.describe() == "9 trees of depth 2"
    assert [tree.outputs for tree in layer.trees] == [(0,), (1,), (2,)] * 3


def test_it_stops_at_the_best_validation_loss():
    training = trained(table(0), trees=200, rate=1, patience=3)
    losses, kept = training.history.validation_loss, training.history.kept_epoch
    assert (kept, len(losses)) == (np.argmin(losses), kept + 4)
    assert len(training.model.layers[0].trees) == kept
    assert len(trained(table(0), trees=kept + 6, rate=1, patience=0).model.layers[0].trees) == kept + 6


def test_class_weights_raise_a_rare_class_s_recall():
    plain, weighted = (
        trained(table(2), trees=3, depth=2, class_weight=each) for each in ({1: 1}, "balanced")
    )
    assert weighted.metrics["test"].recall > max(plain.metrics["test"].recall + 0.2, 0.8)


def test_a_tiny_table_is_learned():
    values = np.arange(20.0)[:, None] % 10 + 20 * (np.arange(20) >= 10)[:, None]
    assert trained(table_from_arrays(values, np.arange(20) >= 10)).metrics["test"].accuracy == 1


def test_a_split_is_the_best_of_all_and_leaves_are_newton_steps():
    bins, slopes, curvatures = RNG.integers(0, 6, (80, 3)), RNG.normal(size=80), RNG.random(80)

    def sides(feature, limit):
        higher = bins[:, feature] >= limit
        return [(slopes[side].sum(), curvatures[side].sum() + 2) for side in (~higher, higher)]

    places = [(feature, limit) for feature in range(3) for limit in range(1, 6)]
    best, second = sorted(places, key=lambda place: -sum(g * g / h for g, h in sides(*place)))[:2]
    prices = np.zeros((3, 6))
    tree = grow(bins, slopes, curvatures, Growth(1, 2, 0.1), prices, 0)
    assert tree.splits[0][:2] == best
    np.testing.assert_allclose(tree.leaves[:, 0], [-g / h for g, h in sides(*best)])
    prices[best] = 100
    assert grow(bins, slopes, curvatures, Growth(1, 2, 0.1), prices, 0).splits[0][:2] == second


def test_tuning_tries_trees_when_asked():
    selection = cross_validate(table(0), Grid(models=("trees",), trees=(4,), depths=(1, 3)), folds=2)
    assert (selection.best.options.trees, selection.best.options.depth) == (4, 3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"trees": 3}, "--trees is for --model trees"),
        ({"model": "trees", "hidden": (3,)}, "--hidden is for"),
        ({"model": "trees", "depth": 0}, "--depth must be"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(InputError, match=cause):
        train_model(table(0), TrainOptions(**options))


@pytest.mark.parametrize(
    ("splits", "leaves", "cause"),
    [
        ([(0, 1, -1, -2)], [[1]], "needs 2 leaves"),
        ([(0, 1, -1, -1)], [[1], [2]], "one earlier split"),
        ([(0, 1, -1, -2), (0, 2, 1, -3)], [[1], [2], [3]], "one earlier split"),
        ([(0, np.nan, -1, -2)], [[1], [2]], "finite"),
        ([(2, 1, -1, -2)], [[1], [2]], "not among the 2"),
    ],
)
def test_a_damaged_tree_is_refused(splits, leaves, cause):
    with pytest.raises(InputError, match=cause):
        TreeLayer(2, 1, (Tree(tuple(TreeSplit(*split) for split in splits), leaves, (0,)),))


def test_folding_a_falling_or_a_constant_feature():
    tree = Tree((TreeSplit(0, 1.0, -1, 1), TreeSplit(1, 0.5, -2, -3)), [[1], [2], [3]], (0,))
    layer, rows = TreeLayer(2, 1, (tree,)), RNG.integers(-4, 5, (200, 2)).astype(float)
    for mean, gain in ([[1, 0], [-0.5, 0.25]], [[0, 1], [1, 0]]):
        folded = layer.folded(np.array(mean), np.array(gain))
        assert folded.apply(rows).tolist() == layer.apply((rows - mean) * gain).tolist()
