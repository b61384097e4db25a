"""Truncated multiplication: a low digit of a weight takes only the high bits of the value that it weighs.

Every value comes rounded, and the largest weights make that a noise of about their own size in the sum.
Bits of a term that lie well below that noise cost a cell each and tell nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....common.arrays import Floats, Ints
from ....spec.model import FixedModel
from ....spec.ops import Dense, Op, Relu, Requantize
from ....train.tasks import Task
from ...circuit.digits import signed_digits
from ...goals.output_stage import OutputStage

_MAX_TRUNCATED = 400  # parameters; more may need the serial core, where each truncated digit takes a clock
_DEPTH, _DEPTH_NOISE = 0.7, 0.3  # octaves below a neuron's typical weight, where a bit is just worth a cell


class Digit(NamedTuple):
    """One signed digit of one weight: a term of its neuron's sum."""

    neuron: int
    source: int
    sign: int
    place: int
    shift: int

    def value(self, given: Ints) -> Ints:
        return (given[self.source] >> self.shift) * (self.sign << self.place)


class DigitLayer(NamedTuple):
    terms: list[Digit]
    bias: list[int]
    bits: list[int]
    """The width of each value that goes in."""
    shifts: tuple[int, ...]
    """The bits dropped after the ReLU; none for the last layer."""

    def sums(self, given: Ints) -> Ints:
        sums = np.repeat(np.array(self.bias)[:, None], given.shape[1], axis=1)
        for term in self.terms:
            sums[term.neuron] += term.value(given)
        return sums


def truncates(parameters: int, task: Task) -> bool:
    """Returns whether to truncate. A network of two classes, as in the published recipes, stays plain."""
    return not task.binary and parameters <= _MAX_TRUNCATED


def layers_of(fixed: FixedModel) -> list[DigitLayer]:
    """Returns a network's terms, whether or not it has been truncated."""
    ends = [n for n, op in enumerate(fixed.ops) if isinstance(op, Relu)] + [len(fixed.ops)]
    layers = []
    for start, end in zip([0, *(end + 2 for end in ends)], ends, strict=False):
        bits = [span.bits for span in fixed.ranges[start]]
        copies = [(source, 0) for source in range(len(bits))]
        match fixed.ops[start:end]:
            case Dense(picks), Requantize(shifts), Dense() as dense:
                copies = [(pick.index(1), shift) for pick, shift in zip(picks, shifts, strict=True)]
            case (Dense() as dense,):
                pass
        terms = [
            Digit(neuron, source, sign, place, shift)
            for neuron, row in enumerate(dense.weights)
            for (source, shift), weight in zip(copies, row, strict=True)
            for place, sign in signed_digits(weight)
        ]
        after = [op.shifts for op in fixed.ops[end : end + 2] if isinstance(op, Requantize)]
        layers.append(DigitLayer(terms, list(dense.bias), bits, after[0] if after else ()))
    return layers


def build(like: FixedModel, layers: Sequence[DigitLayer], step: float, stage: OutputStage) -> FixedModel:
    """Returns the model in which each layer is shifted copies of its values (wires), and sums of those."""
    ops: list[Op] = []
    for layer in layers:
        copies = sorted({(term.source, term.shift) for term in layer.terms}) or [(0, 0)]
        weights = np.zeros((len(layer.bias), len(copies)), dtype=np.int64)
        for term in layer.terms:
            weights[term.neuron, copies.index((term.source, term.shift))] += term.sign << term.place
        sources, shifts = zip(*copies, strict=True)
        picks = np.eye(len(layer.bits))[list(sources)]
        ops += [Dense.of(picks, np.zeros(len(picks))), Requantize(shifts)]
        ops.append(Dense.of(weights, np.array(layer.bias)))
        ops += [Relu(), Requantize(layer.shifts)] if layer.shifts else []
    return stage.finish(like.inputs, like.classes, ops, step)


def truncate(fixed: FixedModel, rows: Floats, stage: OutputStage, rng: np.random.Generator) -> FixedModel:
    """Returns the network truncated. Its biases make up for the mean that this takes away at `rows`."""
    given, layers = fixed.encode(rows)[0].T, []
    for layer in layers_of(fixed):
        weights = np.zeros((len(layer.bias), len(layer.bits)))
        for term in layer.terms:
            weights[term.neuron, term.source] += term.sign << term.place
        axis = 1 if layer.shifts else None  # scores must share one scale
        typical = np.maximum((weights**2).sum(axis) / np.maximum(np.count_nonzero(weights, axis), 1), 1)
        depth = rng.normal(_DEPTH, _DEPTH_NOISE, np.shape(typical))
        levels = np.rint(np.log2(typical) / 2 - depth).clip(0, layer.shifts or None)
        dropped = np.resize(levels, len(layer.bias)).astype(np.int64)
        terms = [
            term._replace(place=max(over, 0), shift=max(-over, 0))
            for term in layer.terms
            for over in [term.place - int(dropped[term.neuron])]
        ]
        short, sums = DigitLayer(terms, [0] * len(dropped), layer.bits, ()), layer.sums(given)
        bias = np.rint((np.ldexp(sums, -dropped[:, None]) - short.sums(given)).mean(axis=1)).astype(np.int64)
        shifts = tuple(shift - int(drop) for shift, drop in zip(layer.shifts, dropped, strict=False))
        layers.append(short._replace(bias=bias.tolist(), shifts=shifts))
        given = np.maximum(sums, 0) >> np.array(layer.shifts or (0,))[:, None]
    step = 2.0 ** int(dropped[0]) * stage.step_of(fixed)
    return build(fixed, layers, step, stage)
