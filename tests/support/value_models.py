"""Seeded fixed-point regressors, made from the classifiers that the other tests use."""

import numpy as np
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Requantize

from .models import random_model
from .table_models import tree_ensemble


def as_regressor(model, *, frac=3, offset=20.25, shift=0):
    """The value is the model's first score, less its `shift` lowest bits."""
    scores = len(model.ranges[-1])
    first = (Dense.of(np.eye(1, scores), np.zeros(1)),) * (scores > 1)
    readout = Readout("value", frac, (Requantize((shift,)),) * bool(shift), offset)
    return FixedModel(model.inputs, (), model.ops + first, readout, decision="value")


def network_regressor(seed=2, *, input_bits=8):
    return as_regressor(random_model(seed, features=4, hidden=(5,), input_bits=input_bits), shift=1)


def tree_regressor(seed=0):
    return as_regressor(tree_ensemble(seed, features=5, bits=6, trees=6), frac=-1, offset=-7.0)
