"""The layer of a float model that holds decision trees."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Floats, Ints
from ...common.errors import InputError
from ...common.limits import check_weights
from ...common.text import counted

MAX_DEPTH = 200
"""The deepest tree, since trees are walked by recursion, which Python limits."""
FAR = 1e38  # past any value in a table, and still a float32


class TreeSplit(NamedTuple):
    """A row goes to `above` if `x[feature] >= limit`, else to `below`. A child under 0 is leaf `~child`."""

    feature: int
    limit: float
    below: int
    above: int


class Tree(msgspec.Struct, frozen=True, eq=False, dict=True, forbid_unknown_fields=True):
    """A decision tree. Splits come before their children, root first. With no split, there is one leaf."""

    splits: tuple[TreeSplit, ...]
    leaves: np.ndarray
    """Shape (leaves, len(outputs)): what each leaf adds to each of `outputs`."""
    outputs: tuple[int, ...]

    def __post_init__(self) -> None:
        leaves = np.array(self.leaves, dtype=np.float64)
        msgspec.structs.force_setattr(self, "leaves", leaves)
        count = len(self.splits)
        if leaves.shape != (count + 1, len(set(self.outputs))) or leaves.shape[1] != len(self.outputs):
            raise InputError(
                f"a tree of {count} splits needs {count + 1} leaves, with a value for each output"
            )
        if not np.isfinite(leaves).all() or not np.isfinite([split.limit for split in self.splits]).all():
            raise InputError("a tree's limits and leaves must be finite")
        children = [(child, parent) for parent, split in enumerate(self.splits) for child in split[2:]]
        expected = [*range(~count, 0), *range(1, count)] if count else []
        if sorted(child for child, _ in children) != expected or any(0 <= c <= p for c, p in children):
            raise InputError("each of a tree's splits and leaves must follow from one earlier split")
        if self.depth > MAX_DEPTH:
            raise InputError(f"a tree is {self.depth} splits deep, and the limit is {MAX_DEPTH}")

    @property
    def root(self) -> int:
        return 0 if self.splits else ~0

    @cached_property
    def depth(self) -> int:
        depths = {self.root: 0}
        for index, split in enumerate(self.splits):
            depths[split.below] = depths[split.above] = depths[index] + 1
        return max(depths.values())

    def leaf_of(self, columns: np.ndarray) -> Ints:
        return descend(self.splits, self.root, columns, np.arange(columns.shape[1]))


def descend(splits: Sequence[TreeSplit], start: int, columns: np.ndarray, rows: Ints) -> Ints:
    """Returns the leaf in which each of `rows` ends, from the node `start`. `columns` is (features, rows)."""
    found = np.empty(columns.shape[1], dtype=np.int64)
    waiting = [(start, rows)]
    while waiting:
        node, here = waiting.pop()
        if node < 0:
            found[here] = ~node
        elif len(here):
            feature, limit, below, above = splits[node]
            higher = columns[feature].take(here) >= limit
            waiting += [(below, here.compress(~higher)), (above, here.compress(higher))]
    return found[rows]


class Branch(NamedTuple):
    """A split whose children are not yet numbered."""

    feature: int
    limit: float
    below: Any
    above: Any


def make_tree(root: Any, read: Callable[[Any], Branch | ArrayLike], outputs: Sequence[int]) -> Tree:
    """Returns the tree under `root`. `read` gives a node's `Branch`, or a leaf's value for each output."""
    branches: list[Branch] = []
    leaves: list[np.ndarray] = []

    def number(node: Any) -> int:
        content = read(node)
        if isinstance(content, Branch):
            branches.append(content)
            check_weights(len(branches))  # which also ends a walk through nodes that form a loop
            return len(branches) - 1
        leaves.append(np.ravel(content))
        return -len(leaves)

    number(root)
    # `branches` grows as the loop meets their children.
    splits = [
        TreeSplit(int(one.feature), one.limit, number(one.below), number(one.above)) for one in branches
    ]
    return Tree(tuple(splits), np.array(leaves), tuple(outputs))


class TreeLayer(msgspec.Struct, frozen=True, eq=False, tag="trees", forbid_unknown_fields=True):
    """A layer in which each output is the sum of the leaves that the trees add to it."""

    family: ClassVar[str] = "trees"
    inputs: int
    outputs: int
    trees: tuple[Tree, ...]

    def __post_init__(self) -> None:
        for tree in self.trees:
            if not all(0 <= split.feature < self.inputs for split in tree.splits):
                raise InputError(f"a tree reads a feature that is not among the {self.inputs}")
            if not all(0 <= output < self.outputs for output in tree.outputs):
                raise InputError(f"a tree adds to an output that is not among the {self.outputs}")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.outputs, self.inputs

    def describe(self) -> str:
        depth = max((tree.depth for tree in self.trees), default=0)
        return f"{counted(len(self.trees), 'tree')} of depth {depth}"

    def apply(self, x: Floats | Ints) -> Floats:
        columns, sums = np.ascontiguousarray(x.T), np.zeros((self.outputs, len(x)))
        for tree in self.trees:
            sums[list(tree.outputs)] += tree.leaves.T.take(tree.leaf_of(columns), axis=1)
        return sums.T

    def folded(self, mean: Floats, gain: Floats) -> "TreeLayer":
        return self.behind(np.diag(gain), lambda x: (x - mean) * gain)

    def behind(self, matrix: Floats, transform: Callable[[Floats], Floats]) -> "TreeLayer":
        """Returns the layer that does to rows `x` what this one does to `transform(x)`, of slopes `matrix`.

        Rows often lie exactly on a limit, where the last bit of rounding decides. So each new limit is not
        calculated but found, by bisecting `transform` itself.
        """
        if (np.count_nonzero(matrix, axis=1) > 1).any() or (np.count_nonzero(matrix, axis=0) > 1).any():
            raise InputError("only scaling and feature selection can come before trees, not PCA or a layer")
        sources, falls = np.abs(matrix).argmax(axis=1), matrix.sum(axis=1) < 0
        pairs = sorted({split[:2] for tree in self.trees for split in tree.splits})
        if not pairs:
            return TreeLayer(matrix.shape[1], self.outputs, self.trees)
        features, limits = map(np.array, zip(*pairs, strict=True))
        places = np.arange(len(pairs)) - np.searchsorted(features, features)  # features share trial rows
        varies = matrix[features, sources[features]] != 0

        def passed(values: Floats) -> np.ndarray:
            rows = np.zeros((places.max() + 1, matrix.shape[1]))
            rows[places[varies], sources[features[varies]]] = values[varies]
            return (transform(rows)[places, features] >= limits) != falls[features]

        moved = dict(zip(pairs, least_passing(passed, len(pairs)).tolist(), strict=True))

        def move(split: TreeSplit) -> TreeSplit:
            children = (split.above, split.below) if falls[split.feature] else (split.below, split.above)
            return TreeSplit(int(sources[split.feature]), moved[split[:2]], *children)

        trees = (Tree(tuple(map(move, tree.splits)), tree.leaves, tree.outputs) for tree in self.trees)
        return TreeLayer(matrix.shape[1], self.outputs, tuple(trees))


def least_passing(passed: Callable[[Floats], np.ndarray], count: int) -> Floats:
    """Returns the exact value from which each of `count` tests passes. Each fails below its value."""

    def value(rank: Ints) -> Floats:  # as integers, the bits of positive floats are in the floats' order
        return np.sign(rank) * np.abs(rank).view(np.float64)

    high = np.full(count, FAR).view(np.int64)
    low = -high
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + ((low | high) & 1)
        with np.errstate(over="ignore"):
            passes = passed(value(middle))
        low, high = np.where(passes, low, middle), np.where(passes, middle, high)
    return value(high)
