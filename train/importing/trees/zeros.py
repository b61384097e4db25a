"""Finding out whether XGBoost was fitted on a sparse matrix, whose absent zeros it takes as missing values.

The model does not say. But each leaf keeps the weight of the training rows that ended in it, and typical
rows fill the leaves alike only if their zeros are read as they were in training.
"""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from ....common.arrays import Floats, Ints
from ....common.errors import InputError
from ...model import FloatModel
from ...trees.layer import FAR, Tree, TreeLayer, descend
from ..origin import Routing
from ..weights import task_for

_ROWS = 5000  # more would hardly change the shares
_ROUNDS = 20  # early trees tell most, since later ones weigh only a few hard rows
_CLEARLY_CLOSER = 0.8  # chance alone moves the ratio of the two misfits much less


def refuse_absent_zeros(evidence: str) -> NoReturn:
    raise InputError(
        f"{evidence}. XGBoost takes a sparse matrix's absent zeros as missing values, which each split sends "
        "its own way, but to a circuit 0 is a number like any other, so their answers would differ. Fit the "
        "model on a dense array (X.toarray()), and give that as the data"
    )


def check_zeros(model: FloatModel, routings: Sequence[Routing], rows: Floats) -> None:
    """Refuses `model` if the zeros in `rows` were missing values to it in training."""
    columns = np.ascontiguousarray(rows[:: len(rows) // _ROWS + 1].T)
    layer = model.layers[0]
    assert isinstance(layer, TreeLayer)
    if columns.all():
        return
    trees = layer.trees[: _ROUNDS * layer.outputs]
    as_numbers = [tree.leaf_of(columns) for tree in trees]
    # Each feature twice: with its zeros below every limit, and with them above.
    both = np.vstack([np.where(columns == 0, end, columns) for end in (-2 * FAR, 2 * FAR)])
    as_missing = [_leaves(tree, routing, both) for tree, routing in zip(trees, routings, strict=False)]
    missing, numbers = (_misfit(trees, routings, model, leaves) for leaves in (as_missing, as_numbers))
    if missing < _CLEARLY_CLOSER * numbers:
        refuse_absent_zeros("the model was fitted with missing values where the table has zeros")


def _leaves(tree: Tree, routing: Routing, both: Floats) -> Ints:
    splits = [
        split._replace(feature=split.feature + above * len(both) // 2)
        for split, above in zip(tree.splits, routing.missing_above, strict=True)
    ]
    return descend(splits, tree.root, both, np.arange(both.shape[1]))


def _misfit(
    trees: Sequence[Tree], routings: Sequence[Routing], model: FloatModel, leaves: Sequence[Ints]
) -> float:
    """Returns how far the rows' shares of the leaves are from those in training, summed over the trees.

    As in training, a row weighs `p * (1 - p)`, where `p` is its probability after the trees before. A
    regressor's rows weigh alike.
    """
    sums, total = np.zeros((len(leaves[0]), model.task.scores)), 0.0
    for tree, routing, leaf in zip(trees, routings, leaves, strict=False):
        (output,), covers = tree.outputs, np.array(routing.covers)
        worth = None
        if model.head != "value":
            chance = task_for(sums.shape[1]).probabilities(model.layers[-1].apply(sums))[:, output]
            worth = chance * (1 - chance)
        weights = np.bincount(leaf, worth, len(covers))
        if weights.any() and covers.any():
            total += np.abs(weights / weights.sum() - covers / covers.sum()).sum()
        sums[:, output] += tree.leaves[leaf, 0]
    return total
