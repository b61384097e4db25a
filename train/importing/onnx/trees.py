"""The ONNX operators that hold decision trees."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from ....common.arrays import Floats
from ...tasks import Classification
from ...trees.layer import Branch, Tree, TreeLayer, make_tree
from ..trees.nodes import check_leaves, limit_of, refuse_categorical
from ..weights import SEVERAL_TARGETS
from .body import OnnxNode, Operator
from .heads import class_labels, post_transform
from .values import Affine, Label, Scores, UnsupportedError, affine_of

_MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER")
_TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
_AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
"""`TreeEnsemble` gives each of these three by its place in the list."""
_WAYS = ("true", "false")


def _numbers(node: OnnxNode, name: str) -> np.ndarray:
    """Returns an attribute that is a tensor, or a list of float32s, under either of its names."""
    from onnx.numpy_helper import to_array

    stored = node.attributes.get(f"{name}_as_tensor", node.attributes.get(name, []))
    return np.array(stored, dtype=np.float32) if isinstance(stored, list) else to_array(stored)


def _branch(feature: int, mode: str, threshold: Any, if_true: Any, if_false: Any) -> Branch:
    if mode not in _MODES[:4]:
        refuse_categorical(feature, None)
    if threshold.dtype == np.float16:
        raise UnsupportedError("compares 16-bit floats; export it with 32 or 64")
    equal_goes_above = mode in ("BRANCH_LT", "BRANCH_GTE")
    limit = limit_of(threshold, equal_goes_above=equal_goes_above, float32=threshold.dtype == np.float32)
    children = (if_true, if_false) if mode in ("BRANCH_LEQ", "BRANCH_LT") else (if_false, if_true)
    return Branch(feature, limit, *children)


def _sums(node: OnnxNode, trees: list[Tree], outputs: int) -> Affine:
    """Returns the trees' sums, over the graph's own inputs."""
    given = affine_of(node.inputs[0])
    if given.hidden:
        raise UnsupportedError("follows another layer; only scaling can come before trees")
    layer = TreeLayer(given.size, outputs, tuple(trees))
    if not np.array_equal(given.weights, np.eye(given.size)) or given.bias.any():
        sources, gain = np.abs(given.weights).argmax(axis=1), given.weights.sum(axis=1)
        offset = (-given.bias / np.where(gain, gain, 1)).astype(np.float32)

        def scaled(x: Floats) -> Floats:  # in float32, as the operator Scaler does it
            return ((x[:, sources].astype(np.float32) - offset) * gain.astype(np.float32)).astype(np.float64)

        layer = layer.behind(given.weights, scaled)
    return Affine.after((layer,), (1, outputs))


def _classifier(node: OnnxNode) -> tuple[Label, Scores]:
    classes = class_labels(node)
    if classes is None:
        raise UnsupportedError("names no classes")
    base = _numbers(node, "base_values").astype(np.float64)
    if Classification(len(classes)).binary:
        scores = _two_classes(node, base)
    else:
        trees = _trees(node, np.eye(len(classes)))
        scores = post_transform(node, _sums(node, trees, len(classes)).scaled(1.0, base if base.size else 0))
    return Label(scores, classes), scores


def _two_classes(node: OnnxNode, base: Floats) -> Scores:
    """Returns the second class's score, from leaves that hold a weight for one class or for both."""
    ids, weights = np.array(node.attributes["class_ids"]), _numbers(node, "class_weights")
    transform = node.attributes.get("post_transform", "NONE")
    # Given such base values, onnxruntime drops them, drops the leaves, or swaps the classes.
    if base.size > 1 or (base.any() and ids.any()):
        raise UnsupportedError(
            "has two classes and base_values, which runtimes read in different ways. In CatBoost, train "
            "with boost_from_average=False"
        )
    if transform == "SOFTMAX" and not ids.any():
        raise UnsupportedError("applies SOFTMAX to a single score, which runtimes read in different ways")
    is_forest = transform == "NONE" and weights.min() >= 0  # whose score is a probability less one half
    # Each tree's share of a probability is rounded to float32, which must not decide a tied vote.
    offset = base.sum() - 2.0**-24 * is_forest
    if ids.min() == ids.max():  # whichever its id, a lone weight is the second class's
        shares, offset = [1.0, 1.0], offset - 0.5 * is_forest
    elif transform == "SOFTMAX":
        shares = [-1.0, 1.0]
    else:
        shares = [-0.5, 0.5] if is_forest else [0.0, 1.0]
    score = _sums(node, _trees(node, np.reshape(shares, (2, 1))), 1).scaled(1.0, offset)
    if transform == "SOFTMAX":
        return Scores(score.with_negative(), "sigmoid")
    return post_transform(node, score.with_negative())


def tree_regressor(node: OnnxNode) -> Affine:
    targets, base = node.attributes.get("n_targets", 1), _numbers(node, "base_values").astype(np.float64)
    if targets > 1:
        raise UnsupportedError(SEVERAL_TARGETS)
    count = len(set(node.attributes["nodes_treeids"]))
    gain = _gain(node.attributes.get("aggregate_function", "SUM"), count)
    sums = _sums(node, _trees(node, np.eye(1), "target"), 1)
    return sums.scaled(gain, base.item() if base.size else 0.0)


def _gain(aggregate: str, trees: int) -> float:
    if aggregate not in ("AVERAGE", "SUM"):
        raise UnsupportedError(f"takes the {aggregate} of its trees; SUM and AVERAGE can be imported")
    return 1 / trees if aggregate == "AVERAGE" else 1.0


def _trees(node: OnnxNode, shares: Floats, kind: str = "class") -> list[Tree]:
    """Returns the node's trees. A leaf's weight for class or target `k` adds `weight * shares[k]`.

    `kind` begins the names of the leaves' attributes.
    """
    given = node.attributes
    leaf_trees, leaf_nodes, leaf_outputs = (given[f"{kind}_{name}"] for name in ("treeids", "nodeids", "ids"))
    keys = list(zip(given["nodes_treeids"], given["nodes_nodeids"], strict=True))
    places = {key: place for place, key in enumerate(keys)}
    roots = dict(reversed(keys))  # the first node of each tree
    check_leaves(len(keys) // 2, shares.shape[1])
    leaves = [places[key] for key in zip(leaf_trees, leaf_nodes, strict=True)]
    weights = np.zeros((len(keys), len(shares)))
    np.add.at(weights, (leaves, leaf_outputs), _numbers(node, f"{kind}_weights"))
    values, thresholds = weights @ shares, _numbers(node, "nodes_values")
    weighed: defaultdict[int, set[int]] = defaultdict(set)
    for tree, index in set(zip(leaf_trees, leaf_outputs, strict=True)):
        weighed[tree].update(np.flatnonzero(shares[index]).tolist())

    def convert(tree: int, outputs: list[int]) -> Tree:
        def read(number: int) -> Branch | Floats:
            n = places[tree, number]
            if given["nodes_modes"][n] == "LEAF":
                return values[n].take(outputs)
            children = given["nodes_truenodeids"][n], given["nodes_falsenodeids"][n]
            return _branch(given["nodes_featureids"][n], given["nodes_modes"][n], thresholds[n], *children)

        return make_tree(roots[tree], read, outputs)

    return [convert(tree, sorted(weighed[tree])) for tree in sorted(weighed) if weighed[tree]]


def _ensemble(node: OnnxNode) -> Affine | Scores:
    given = node.attributes
    gain = _gain(_AGGREGATES[given.get("aggregate_function", 1)], len(given["tree_roots"]))
    modes, thresholds = _numbers(node, "nodes_modes"), _numbers(node, "nodes_splits")
    weights, targets = _numbers(node, "leaf_weights"), given["n_targets"]

    def read(key: tuple[int, int]) -> Branch | Floats:
        is_leaf, n = key
        if is_leaf:
            return weights[n] * (np.arange(targets) == given["leaf_targetids"][n])
        children = [(given[f"nodes_{way}leafs"][n], given[f"nodes_{way}nodeids"][n]) for way in _WAYS]
        return _branch(given["nodes_featureids"][n], _MODES[modes[n]], thresholds[n], *children)

    def without_unused_targets(tree: Tree) -> Tree:
        used = np.flatnonzero(tree.leaves.any(axis=0))
        return Tree(tree.splits, tree.leaves[:, used], tuple(used.tolist()))

    trees = [make_tree((0, root), read, range(targets)) for root in given["tree_roots"]]
    affine = _sums(node, [without_unused_targets(tree) for tree in trees if tree.leaves.any()], targets)
    transform = _TRANSFORMS[given.get("post_transform", 0)]
    if transform == "NONE" and (affine.size == 1 or weights.min() < 0):  # not a forest's probabilities
        return affine.scaled(gain)
    return post_transform(replace(node, attributes={"post_transform": transform}), affine.scaled(gain))


OPERATORS: dict[str, Operator] = {"TreeEnsembleClassifier": _classifier, "TreeEnsemble": _ensemble}
