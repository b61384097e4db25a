"""Grows one tree from histograms of the loss's first and second derivatives (Chen and Guestrin, KDD 2016)."""

from collections import deque
from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats, Ints
from .layer import Tree, TreeSplit


class Growth(NamedTuple):
    depth: int
    l2: float
    """The penalty on a leaf is `l2 / 2 * value**2`, beside the loss summed over rows."""
    least_curvature: float
    """The curvature that a leaf needs, so as not to fit noise. Each unit takes four rows or more."""
    split_price: float = 0.0
    """The loss that a split must remove."""


def grow(
    bins: np.ndarray, slopes: Floats, curvatures: Floats, growth: Growth, prices: Floats, output: int
) -> Tree:
    """Returns the tree over `bins` (rows, features) whose leaves are Newton steps.

    `prices[feature, limit]` is the further loss that a split there must remove. It is paid once: this sets
    it to 0 for each split that the tree takes.
    """
    features, count = prices.shape
    starts = count * np.arange(features)

    def histogram(rows: Ints) -> Floats:
        """Returns the summed slopes and curvatures of the rows up to each bin of each feature."""
        cells = (bins[rows] + starts).ravel()
        sums = [np.bincount(cells, each[rows].repeat(features), prices.size) for each in (slopes, curvatures)]
        return np.reshape(sums, (2, features, count)).cumsum(axis=2)

    def gain(sums: Floats) -> Floats:
        return sums[0] ** 2 / (2 * np.maximum(sums[1] + growth.l2, 1e-12))

    def best_split(sums: Floats) -> tuple[int, int] | None:
        below, whole = sums[:, :, :-1], sums[:, :, -1:]
        above = whole - below
        gains = gain(below) + gain(above) - gain(whole) - prices[:, 1:]
        gains[np.minimum(below[1], above[1]) < growth.least_curvature] = -np.inf
        feature, last_below = divmod(int(gains.argmax()), count - 1)
        return (feature, last_below + 1) if gains[feature, last_below] > growth.split_price + 1e-9 else None

    chosen: list[tuple[int, int]] = []
    leaves: list[float] = []
    waiting: deque[tuple[tuple[int, int], Ints, Floats, int]] = deque()

    def add_node(rows: Ints, sums: Floats | None, depth: int) -> int:
        if sums is not None and (place := best_split(sums)):
            prices[place] = 0
            chosen.append(place)
            waiting.append((place, rows, sums, depth + 1))
            return len(chosen) - 1
        leaves.append(-slopes[rows].sum() / max(curvatures[rows].sum() + growth.l2, growth.least_curvature))
        return -len(leaves)

    splits = []
    add_node(everything := np.arange(len(bins)), histogram(everything), 0)
    while waiting:
        (feature, limit), rows, sums, depth = waiting.popleft()
        higher = bins[rows, feature] >= limit
        sides = rows[~higher], rows[higher]
        halves: list[Floats | None] = [None, None]
        if depth < growth.depth:  # the larger side's histogram is what the smaller one's leaves over
            smaller = int(len(sides[1]) < len(sides[0]))
            halves[smaller] = counted = histogram(sides[smaller])
            halves[1 - smaller] = sums - counted
        below, above = (add_node(side, half, depth) for side, half in zip(sides, halves, strict=True))
        splits.append(TreeSplit(feature, limit, below, above))
    return Tree(tuple(splits), np.array(leaves)[:, None], (output,))
