"""What the importers of trees share. A `Tree` has one rule, `x >= limit` on 64-bit floats."""

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ....common.errors import InputError
from ....common.limits import MAX_WEIGHTS, check_limit
from ....common.text import quoted
from ...model import DenseLayer
from ...tasks.losses import Head
from ...trees.layer import FAR, Tree, TreeLayer
from ..origin import Routing
from ..weights import favour_first

_FLOAT32 = struct.Struct(">f")
_MAX_LEAF_VALUES = 10 * MAX_WEIGHTS  # a forest's leaf has a value for every class, though most are 0


class Ensemble(NamedTuple):
    layers: tuple[TreeLayer, DenseLayer]
    features: Sequence[str] | None
    head: Head | None = None
    """The head, which is `value` for a regressor, or None if the scores are logits."""
    routings: list[Routing] | None = None
    classes: list[str] | None = None
    """The classes, if the trees' own file names them."""


def check_leaves(leaves: int, values_each: int = 1) -> None:
    check_limit("leaves", leaves, MAX_WEIGHTS)
    check_limit("values in the leaves", leaves * values_each, _MAX_LEAF_VALUES)


def ensemble(
    trees: Sequence[Tree],
    inputs: int,
    base: ArrayLike,
    features: Sequence[str] | None,
    *,
    head: Head | None = None,
    gain: float = 1.0,
) -> Ensemble:
    """Returns the trees that give `gain * (base + sum of leaves)`, with a score for each of `base`."""
    bias = gain * np.ravel(base)
    check_leaves(sum(len(tree.leaves) for tree in trees))
    sums, last = TreeLayer(int(inputs), len(bias), tuple(trees)), DenseLayer(gain * np.eye(len(bias)), bias)
    return Ensemble((sums, last if head == "value" else favour_first(last)), features, head)


def limit_of(threshold: float, *, equal_goes_above: bool, float32: bool) -> float:
    """Returns the least value that a library sends above `threshold`. With `float32`, it rounds first."""
    threshold = min(max(float(threshold), -FAR), FAR)  # infinity sets missing values apart
    if not float32:
        return threshold if equal_goes_above else math.nextafter(threshold, math.inf)
    first = _float32(threshold)
    if first < threshold or (first == threshold and not equal_goes_above):
        first = _next_float32(first)
    halfway = (first - _next_float32(-first)) / 2
    return halfway if _float32(halfway) == first else math.nextafter(halfway, math.inf)


def _float32(value: float) -> float:
    """Returns `value` rounded to 32 bits. NumPy's scalars are several times slower, which a forest shows."""
    return _FLOAT32.unpack(_FLOAT32.pack(value))[0]


def _next_float32(value: float) -> float:
    bits = int.from_bytes(_FLOAT32.pack(value + 0.0))  # adding 0 turns -0 into 0
    return _FLOAT32.unpack((bits + (1 if value >= 0 else -1)).to_bytes(4))[0]


def refuse_categorical(feature: int, names: Sequence[object] | None) -> NoReturn:
    name = f"feature {feature + 1}" if names is None else quoted(str(names[feature]))
    raise InputError(
        f"the trees have a categorical split on {name}, and only comparisons with a number can be imported. "
        "Train them on numbers, with a column of 0 and 1 for each category"
    )
