"""What every family's trainer is given, and what it gives back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..common.arrays import Floats
from ..common.notices import Notice
from .history import History, Rows
from .model import Head, Layer
from .scaling import Scaling


class Problem(NamedTuple):
    train: Rows
    validation: Rows
    raw: Floats
    """The training rows before `scaling`."""
    scaling: Scaling
    scores: int
    """One for two classes, else one for each class."""
    rng: np.random.Generator
    normal: Callable[[tuple[int, ...]], Floats]
    """The source of first weights, which a recipe may bring."""


class Fit(NamedTuple):
    layers: tuple[Layer, ...]
    """Over raw values."""
    head: Head
    history: History
    support: Sequence[int] = ()
    """An SVM's support vectors, as indices into the training rows."""
    notices: tuple[Notice, ...] = ()
