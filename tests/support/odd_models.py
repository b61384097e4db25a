"""Seeded fixed-point models with the awkward shapes that circuits and proofs must survive."""

import numpy as np
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Lookup, Relu, Requantize, Square


def _inputs(rng, count, most_bits):
    return tuple(
        InputFormat(f"x{n}", int(rng.integers(0, most_bits + 1)), bool(rng.random() < 0.6), 0.0, 0)
        for n in range(count)
    )


def _dense(rng, fan_in, fan_out, most_bits):
    """Sparse, all-negative, even, repeated and power-of-two rows; biases that kill a neuron or keep it on."""
    limit = 1 << int(rng.integers(1, most_bits))
    weights = rng.integers(-limit, limit + 1, (fan_out, fan_in))
    weights *= rng.random(weights.shape) < rng.choice([0.4, 0.8, 1.0])
    for row, kind in enumerate(rng.integers(0, 14, fan_out)):
        if kind == 0:
            weights[row] = -np.abs(weights[row])
        elif kind == 1:
            weights[row] <<= rng.integers(1, 4)
        elif kind == 2:
            weights[row] = weights[row - 1] * rng.choice([1, -1, 2])
        elif kind == 3:
            weights[row] = np.sign(weights[row]) << rng.integers(0, most_bits + 2, fan_in)
    reach = limit << rng.choice([0, 2, 2, 4, 4, 7, 12], fan_out)
    return Dense.of(weights, rng.integers(-reach, reach + 1) * (rng.random(fan_out) < 0.9))


def _shifts(rng, count, most):
    return Requantize(tuple(rng.integers(0, most + 1, count).tolist()))


def _table(rng):
    low = int(rng.choice([0, 0, 3, -40]))
    entries = rng.integers(low, low + 100, rng.integers(1, 70))
    return Lookup(int(rng.integers(-50, 10)), tuple(entries.tolist()))


def odd_network(seed, *, input_bits=8, weight_bits=6, width=5):
    """Dense layers, ReLU and shifts, with any readout: what both cores can compute."""
    rng = np.random.default_rng(seed)
    inputs = _inputs(rng, int(rng.integers(1, width + 1)), input_bits)
    classes = int(rng.choice([2, 2, 2, 3, 4, 7]))
    scores = 1 if classes == 2 else classes
    ops, count = [], len(inputs)
    for neurons in rng.integers(1, width + 1, rng.integers(0, 4)).tolist():
        after = [Relu(), _shifts(rng, neurons, weight_bits)]
        ops += [_dense(rng, count, neurons, weight_bits), *(after if rng.random() < 0.7 else after[::-1])]
        count = neurons
    ops.append(_dense(rng, count, scores, weight_bits))
    if rng.random() < 0.3:
        ops.append(Requantize((int(rng.integers(0, weight_bits)),) * scores))
    readouts = [
        None,
        Readout("score", 2),
        Readout("score", 2, (_shifts(rng, scores, weight_bits),)),
        Readout("probability", 7, (_shifts(rng, scores, weight_bits), _table(rng))),
    ]
    readout = readouts[rng.integers(len(readouts))]
    return FixedModel(inputs, tuple(f"c{n}" for n in range(classes)), tuple(ops), readout)


def any_model(seed):
    """Operations of every kind in any order: only the serial core can compute these."""
    rng = np.random.default_rng(seed)
    inputs = _inputs(rng, int(rng.integers(1, 10)), 6)
    classes = int(rng.choice([2, 2, 3, 5]))
    scores = 1 if classes == 2 else classes

    def chain(count, length):
        ops, squared = [], False
        for kind in rng.integers(0, 6, length):
            if kind <= 1:
                ops.append(_dense(rng, count, count := int(rng.integers(1, 12)), 4))
            elif kind == 2 and not squared:
                ops += [_shifts(rng, count, 5), Square()]
                count, squared = 2 * count, True
            else:
                ops.append([Relu(), _shifts(rng, count, 4), _table(rng)][kind % 3])
        if count != scores or rng.random() < 0.5:
            ops.append(_dense(rng, count, scores, 4))
        return ops + [
            [Relu(), _shifts(rng, scores, 4), _table(rng)][k] for k in rng.integers(0, 3, length % 3)
        ]

    ops = chain(len(inputs), rng.integers(0, 6))
    readout = Readout("score", 0, tuple(chain(scores, rng.integers(0, 2)))) if rng.random() < 0.7 else None
    return FixedModel(inputs, tuple(f"c{n}" for n in range(classes)), tuple(ops), readout)


def kernel_model(seed, *, features=4, centres=6, input_bits=8, weight_bits=10):
    """Shaped as an RBF SVM is: squares, distances, an exponential table and a weighted sum."""
    rng = np.random.default_rng(seed)
    inputs = tuple(InputFormat(f"x{n}", input_bits, True, 0.0, 0) for n in range(features))
    points = rng.integers(-(1 << input_bits - 1), 1 << input_bits - 1, (centres, features))
    gamma = rng.integers(8, 32, features)
    distances = Dense.of(np.hstack([-2 * gamma * points, np.tile(gamma, (centres, 1))]), points**2 @ gamma)
    exponential = Lookup(0, tuple(np.rint(4095 * np.exp(-np.arange(1024) / 110)).astype(int).tolist()))
    limit = 1 << weight_bits - 1
    vote = Dense.of(rng.integers(-limit, limit, (1, centres)), rng.integers(-limit, limit, 1))
    ops = (Square(), distances, Requantize((2 * input_bits - 5,) * centres), exponential, vote)
    return FixedModel(inputs, ("no", "yes"), ops, Readout("score", 8, (Requantize((weight_bits + 2,)),)))
