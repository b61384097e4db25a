"""Seeded fixed-point models and input codes for tests."""

from itertools import pairwise

import numpy as np
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Lookup, Relu, Requantize


def random_model(seed, *, features=3, hidden=(3,), classes=2, readout="score", input_bits=5, weight_bits=4):
    """`readout` is "probability" (two classes), "score" or None. About a fifth of the weights are zero."""
    rng = np.random.default_rng(seed)
    inputs = tuple(
        InputFormat(
            f"x{n}",
            int(rng.integers(max(1, input_bits - 2), input_bits + 1)),
            bool(rng.random() < 0.7),
            0.0,
            0,
        )
        for n in range(features)
    )
    limit = 1 << weight_bits - 1
    ops = []
    for fan_in, fan_out in pairwise([features, *hidden, 1 if classes == 2 else classes]):
        if ops:
            ops += [Relu(), Requantize(tuple(rng.integers(0, weight_bits, fan_in).tolist()))]
        weights = rng.integers(-limit, limit + 1, (fan_out, fan_in)) * (rng.random((fan_out, fan_in)) < 0.85)
        ops.append(Dense.of(weights, rng.integers(-4 * limit, 4 * limit, fan_out)))
    ends = {None: None, "score": Readout("score", 3)}
    if readout == "probability":
        entries = np.minimum(256 / (1 + np.exp(-np.arange(-32, 32) / 6)), 255).astype(int)
        shift = Requantize((int(rng.integers(0, 3)),))
        ends[readout] = Readout("probability", 8, (shift, Lookup(-32, tuple(entries.tolist()))))
    return FixedModel(inputs, tuple(f"c{n}" for n in range(classes)), tuple(ops), ends[readout])


def random_codes(model, rows, seed=0):
    """Uniform codes, with each field's two ends drawn more often than chance."""
    rng = np.random.default_rng(seed)
    low, high = np.array([field.range for field in model.inputs]).T
    codes = rng.integers(low, high + 1, (rows, len(low)))
    ends = np.where(rng.random(codes.shape) < 0.5, low, high)
    return np.where(rng.random(codes.shape) < 0.2, ends, codes)
