"""Builds an RBF model's fixed-point operations at given widths.

The distances are linear in the input codes and their squares, the exponential is a table, and the
scores are one more dense layer.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats, Ints
from ...spec.formats import InputFormat
from ...spec.model import FixedModel, run_ops
from ...spec.ops import Dense, Lookup, Op, Requantize, Square
from ...train.model import DenseLayer, RbfLayer
from ..goals.domain import Domain
from ..problem import Problem


class Widths(NamedTuple):
    addresses: int
    entry_bits: int
    gamma_bits: int
    """The width of the smallest weight on a square."""
    output_bits: int
    centres: int
    fineness: int = 0
    """In a search, an input's step is at most `2**-fineness` of the kernel's width."""


@dataclass(frozen=True)
class Kernels:
    """The circuit up to the kernel values, of which `one` stands for 1."""

    inputs: tuple[InputFormat, ...]
    ops: tuple[Op, ...]
    one: int

    def codes(self, rows: Floats) -> Ints:
        """Returns the kernel values as the circuit computes them, with shape (centres, rows)."""
        values = np.array([field.encode(x)[0] for field, x in zip(self.inputs, rows.T, strict=True)])
        return run_ops(self.ops, values)


def round_kernels(layer: RbfLayer, domain: Domain, input_bits: Sequence[int], widths: Widths) -> Kernels:
    inputs = tuple(domain.field(index, bits) for index, bits in enumerate(input_bits))
    if domain.raw:
        centring, origin, step = _centre(domain, input_bits)
    else:
        centring = ()
        origin = np.array([field.offset for field in inputs])
        step = np.array([2.0**-field.frac if field.bits else 0.0 for field in inputs])

    one, addresses = (1 << widths.entry_bits) - 1, widths.addresses
    # The table ends just past the distance at which its entries round to 0.
    per_address = math.log(2 * one) / (addresses - 1)
    entries = np.rint(one * np.exp(-(np.arange(addresses) + 0.5) * per_address)).astype(np.int64)

    curvature = layer.gamma * step**2 / per_address  # addresses for each squared code
    used = curvature > 0
    # A feature that moves no distance by a hundredth of an address must not set the scale for the others.
    felt = curvature[curvature * 4.0 ** np.array(input_bits) > 0.01]
    shift = min(max(widths.gamma_bits - math.frexp(felt.min())[1], 0), 60) if len(felt) else 0
    squares = np.rint(np.ldexp(curvature, shift))
    used &= squares > 0
    apart = layer.centres - origin
    # Each term stays a whole square, `a * (code - centre)**2`, so rounding only nudges a width or a centre.
    linear = np.rint(-2 * squares * apart / np.where(used, step, 1.0))
    constant = (linear[:, used] ** 2 / (4 * squares[used])).sum(axis=1)
    constant += np.ldexp(apart[:, ~used] ** 2 @ layer.gamma[~used] / per_address, shift)
    ops = (*centring, *_distances(squares, linear, constant, shift), Lookup(0, tuple(entries.tolist())))
    ranges = tuple(field.range for field in inputs)
    for op in ops:  # refuses sums past 64 bits before `Kernels.codes` could wrap
        ranges = op.ranges(ranges)
    return Kernels(inputs, ops, one)


def _distances(squares: Floats, linear: Floats, constant: Floats, shift: int) -> tuple[Op, ...]:
    """Returns operations for `(linear @ codes + squares @ codes**2 + constant) >> shift`, to half a step.

    Every centre weighs the squares alike, so they are summed once: that halves the serial core's work.
    """
    count, coarse = len(squares), max(shift - 1, 0)
    gather = np.eye(count + 1, 2 * count) * np.append(squares > 0, False)[:, None]
    gather[count, count:] = squares
    return (
        Square(),
        Dense.of(gather, np.append(np.zeros(count), 2**coarse // 2)),
        Requantize((0,) * count + (coarse,)),
        Dense.of(np.column_stack([linear, np.full(len(linear), 2.0**coarse)]), np.rint(constant)),
        Requantize((shift,) * len(linear)),
    )


def _centre(domain: Domain, input_bits: Sequence[int]) -> tuple[tuple[Op, ...], Floats, Floats]:
    """Returns operations that centre raw codes and cut them to `input_bits`, and each origin and step."""
    shifts = np.maximum(domain.exponents + 1 - np.array(input_bits), 0)
    used = (np.array(input_bits) > 0) & (domain.low < domain.high)
    base, step = np.ceil(domain.centre), np.where(used, 2.0**shifts, 0.0)
    ops = (
        Dense.of(np.diag(used.astype(np.int64)), -base * used),
        Requantize(tuple((shifts * used).tolist())),
    )
    return ops, np.where(used, base + (step - 1) / 2, domain.centre), step


def add_scores(
    kernels: Kernels, output: DenseLayer, problem: Problem, bits: int, score_frac: int
) -> FixedModel:
    """Returns the whole model, with output weights of `bits` bits and, if the goal wants them, scores."""
    per_code, bias = output.weights / kernels.one, output.bias
    largest = max(np.abs(per_code).max(), np.abs(bias).max() * 2.0 ** (bits - 60), 2.0**-60)
    frac = -math.frexp(largest / (2.0 ** (bits - 1) - 0.5))[1]
    scores = Dense.of(np.rint(np.ldexp(per_code, frac)), np.rint(np.ldexp(bias, frac)))
    spare = min(max(frac - score_frac, 0), 63)
    readout = problem.stage.readout(2.0**-frac, len(bias), spare)
    return FixedModel(kernels.inputs, problem.model.classes, (*kernels.ops, scores), readout)
