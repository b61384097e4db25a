"""Builds a FixedModel from weights that are already sums of powers of two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import msgspec
import numpy as np

from ....common.arrays import Floats, Ints
from ....spec.formats import InputFormat
from ....spec.model import FixedModel
from ....spec.ops import Dense, Lookup, Op, Relu, Requantize
from ....train.model import DenseLayer, FloatModel, Layer, TanhLayer
from ...goals.domain import IDLE, VANISHED, Domain
from ...goals.output_stage import OutputStage

_NO_BITS = -(1 << 20)
# The broken line through these points, and their mirror images, is within 0.016 of tanh.
_KNOTS, _HEIGHTS = np.array([0.6, 1.195, 2.169]), np.array([0.5528, 0.8474, 0.9895])


@dataclass(frozen=True, eq=False)
class DyadicLayer:
    """Weights and biases as floats that a few binary digits hold exactly."""

    weights: Floats
    bias: Floats
    fracs: Ints | None = None
    """The fraction bits that each neuron keeps after its ReLU, rounding down. None for the last layer."""
    tanh: bool = False
    """Whether a table of tanh replaces the ReLU. All `fracs` are then the same."""


def activations(model: FloatModel) -> list[bool]:
    """Returns, for each hidden layer of `unit_layers`, whether it ends in tanh."""
    dense = [layer for layer in model.layers if isinstance(layer, DenseLayer)]
    return [isinstance(one, TanhLayer) for one in dense if one.relu or isinstance(one, TanhLayer)]


def with_relus(model: FloatModel) -> FloatModel:
    """Returns a model near to `model`, with a ReLU at each knot of a broken line in place of each tanh."""
    knots, heights = (np.concatenate([-half[::-1], half]) for half in (_KNOTS, _HEIGHTS))
    bends = np.diff(np.diff(heights) / np.diff(knots), prepend=0, append=0)
    layers: list[Layer] = []
    for layer in model.layers:
        if isinstance(layer, TanhLayer):
            count = len(layer.bias)
            bias = np.subtract.outer(layer.bias, knots).ravel()
            layers.append(DenseLayer(layer.weights.repeat(len(knots), axis=0), bias, relu=True))
            layer = DenseLayer(np.kron(np.eye(count), bends), np.full(count, heights[0]))
        layers.append(layer)
    return msgspec.structs.replace(model, layers=tuple(layers))


def unit_layers(model: FloatModel, domain: Domain) -> list[Floats]:
    """Returns the layers between activations, over unit coordinates, with each bias as a last column."""
    scale = np.where(domain.low < domain.high, 2.0**domain.exponents, 0.0)
    pending = np.column_stack([np.diag(scale), domain.centre])
    layers = []
    for layer in model.layers:
        assert isinstance(layer, DenseLayer)
        pending = layer.weights @ pending
        pending[:, -1] += layer.bias
        if layer.relu or isinstance(layer, TanhLayer):
            layers.append(pending)
            pending = np.eye(len(pending), len(pending) + 1)
    return _without_idle_neurons([*layers, pending], activations(model), domain.to_unit(domain.high))


def _without_idle_neurons(layers: list[Floats], tanhs: Sequence[bool], reach: Floats) -> list[Floats]:
    """Zeroes the neurons that cannot move the scores for any input within +-`reach`.

    Such a neuron has no scale of its own, so its outgoing weights would set the next layer's for nothing.
    """
    low, high = -reach, reach
    for (layer, following), tanh in zip(pairwise(layers), tanhs, strict=True):
        middle = layer[:, :-1] @ (high + low) / 2 + layer[:, -1]
        radius = np.abs(layer[:, :-1]) @ (high - low) / 2
        ends = np.array([middle - radius, middle + radius])
        low, high = np.tanh(ends) if tanh else np.maximum(ends, 0)
        moves = (high - low) * np.abs(following[:, :-1]).max(axis=0)
        idle = np.flatnonzero(moves <= max(IDLE * moves.max(), VANISHED))
        following[:, -1] += following[:, idle] @ low[idle]
        layer[idle] = following[:, idle] = 0
    last = layers[-1]
    last[:, np.flatnonzero(np.abs(last).max(axis=0) * np.append(high - low, 1) <= VANISHED)] = 0
    return layers


def unit_frame(domain: Domain, inputs: Sequence[InputFormat]) -> tuple[Ints, Floats]:
    """Returns each field's fraction bits in unit coordinates, and where its code 0 lies there."""
    fracs = np.array([field.frac for field in inputs]) + domain.exponents
    return fracs, domain.to_unit(np.array([field.offset for field in inputs]))


def fraction_bits(values: Floats) -> Ints:
    """Returns the fewest fraction bits that hold each value, and a very negative number for 0."""
    mantissa, exponent = np.frexp(values)
    whole = np.abs(mantissa * 2.0**53).astype(np.int64)
    zeros = np.bitwise_count((whole & -whole) - 1).astype(np.int64)
    return np.where(whole == 0, _NO_BITS, 53 - exponent - zeros)


def assemble(
    inputs: Sequence[InputFormat],
    fracs: Ints,
    layers: Sequence[DyadicLayer],
    classes: tuple[str, ...],
    stage: OutputStage,
    gain: float = 1.0,
) -> FixedModel:
    """Returns the model whose first layer weighs `code * 2**-fracs`, and whose last `gain` scales."""
    ops: list[Op] = []
    for layer in layers:
        finest = (fraction_bits(layer.weights) + fracs).max(axis=1)
        bias_fracs = fraction_bits(layer.bias)
        if layer.fracs is None:
            finest[:] = max(finest.max(), bias_fracs.max())
        else:  # a bias's bits that are finer than the sum and the result change nothing
            finest = np.maximum(finest, layer.fracs if layer.tanh else np.minimum(bias_fracs, layer.fracs))
        finest[finest < _NO_BITS // 2] = 0
        weights = np.ldexp(layer.weights, finest[:, None] - fracs)
        ops.append(Dense.of(weights, np.floor(np.ldexp(layer.bias, finest))))
        fracs = finest if layer.fracs is None else np.clip(layer.fracs, finest - 63, finest)
        if layer.fracs is not None:
            shift = Requantize(tuple((finest - fracs).tolist()))
            ops += [shift, _tanh_table(int(fracs[0]))] if layer.tanh else [Relu(), shift]
    return stage.finish(inputs, classes, ops, math.ldexp(gain, -int(fracs[0])))


def _tanh_table(frac: int) -> Lookup:
    """Returns tanh at the middle of each step of `2**-frac`, in such steps, as far as it changes."""
    end = math.ceil(math.ldexp(math.atanh(1 - 0.5 ** (frac + 1)), frac)) + 1
    entries = np.rint(np.ldexp(np.tanh(np.ldexp(np.arange(-end, end) + 0.5, -frac)), frac))
    return Lookup(-end, tuple(entries.astype(np.int64).tolist()))
