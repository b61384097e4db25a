"""Small random float networks, and quick ways to quantize and to judge them."""

from itertools import pairwise

import numpy as np
from gatemint.quantize.options import QuantizeOptions
from gatemint.quantize.quantizer import quantize
from gatemint.train.model import DenseLayer, FloatModel
from gatemint.train.tasks.losses import sigmoid, softmax

QUICK = 0.02


def network(sizes, head=None, seed=0, scale=1.0):
    rng = np.random.default_rng(seed)
    layers = [
        DenseLayer(scale * rng.normal(size=(after, before)), rng.normal(size=after), n < len(sizes) - 2)
        for n, (before, after) in enumerate(pairwise(sizes))
    ]
    return model_of(*layers, head=head)


def model_of(*layers, head=None):
    scores = len(layers[-1].bias)
    features = tuple(f"x{n}" for n in range(layers[0].shape[1]))
    classes = tuple(map(str, range(max(scores, 2))))
    return FloatModel(features, classes, layers, head or ("sigmoid" if scores == 1 else "softmax"))


def rows_for(model, count=300, seed=1):
    return np.random.default_rng(seed).normal(size=(count, len(model.features)))


def run(model, rows, labels=None, held_out=None, class_weights=None, **options):
    options = QuantizeOptions(**{"effort": QUICK, **options})
    return quantize(model, rows, labels, options, held_out=held_out, class_weights=class_weights)


def labels_of(fixed, rows):
    return fixed.run(rows).labels


def largest_error(model, fixed, rows):
    """Worked out here from the contract's definitions, not by the code under test."""
    got = fixed.predict(fixed.encode(rows)[0])[:, 1:] * 2.0 ** -fixed.outputs[1].frac
    scores = model.scores(rows)
    if model.head == "margin":
        return np.abs(np.clip(got, -2, 2) - np.clip(scores, -2, 2)).max()
    return np.abs(got - sigmoid(scores) if model.head == "sigmoid" else softmax(got) - softmax(scores)).max()
