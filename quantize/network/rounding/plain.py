"""Plain rounding: every input, weight and activation to one width, with every neuron kept."""

import numpy as np

from ....common.arrays import Floats, Ints
from ....common.progress import Progress
from ....spec.model import FixedModel
from ...options import MAX_BITS
from ...problem import Attempt, Problem
from .assembly import DyadicLayer, activations, assemble, unit_frame, unit_layers

_LEAST_BITS = 4
_MOST_VALUES = 1 << 23  # of the rows, which only set each neuron's precision and the mean of its error
_MOST_TANH_FRAC = 9  # its table then fills ten of an iCE40's block RAMs, and twice as many with each bit more


def serial_candidates(problem: Problem, progress: Progress) -> list[Attempt]:
    """Returns circuits for the serial core, where digits are free. Behind a front end they often win."""
    widths = plain_widths(problem) if problem.pricing.streamed_features and not problem.options.bits else ()
    return [problem.assess_serial(round_plainly(problem, bits)) for bits in widths]


def plain_widths(problem: Problem) -> range:
    """Returns the widths worth trying: up to the first that meets the goal, or else the closest."""
    most = problem.first_to_meet(range(_LEAST_BITS, MAX_BITS + 1), lambda bits: round_plainly(problem, bits))
    return range(_LEAST_BITS, most + 1)


def round_plainly(problem: Problem, bits: int) -> FixedModel:
    """Returns the model at `bits` bits. Activations have them over the rows' range, and more beyond it."""
    model, domain = problem.model, problem.domain
    inputs = [domain.field(index, bits) for index in range(len(model.features))]
    input_fracs, origin = unit_frame(domain, inputs)
    layers = unit_layers(model, domain)
    layers[0][:, -1] += layers[0][:, :-1] @ origin
    rows = problem.rows[:: problem.rows.size // _MOST_VALUES + 1]
    values, fracs = domain.to_unit(rows) - origin, input_fracs
    rounded = []
    for layer, tanh in zip(layers, [*activations(model), False], strict=True):
        last = layer is layers[-1]
        per_step = np.ldexp(layer[:, :-1], -fracs)
        largest = np.abs(per_step).max(axis=1)
        if domain.raw and layer is layers[0]:
            # Raw codes differ in size, so a weight's precision is set by the widest.
            widths = np.array([field.bits for field in inputs])
            largest = np.ldexp(np.abs(per_step), widths - widths.max()).max(axis=1)
        largest = np.maximum(largest, np.abs(layer[:, -1]) * 2.0 ** (bits - 60))  # a huge bias must still fit
        sum_fracs = _fitting_frac(np.full(len(layer), largest.max()) if last else largest, bits - 1)
        weights = np.ldexp(np.rint(np.ldexp(per_step, sum_fracs[:, None])), fracs - sum_fracs[:, None])
        # The mean of what rounding the weights changed goes into the bias.
        bias = layer[:, -1] + (layer[:, :-1] - weights) @ values.mean(axis=0)
        bias = np.ldexp(np.rint(np.ldexp(bias, sum_fracs)), -sum_fracs)
        if last:
            rounded.append(DyadicLayer(weights, bias))
            break
        sums = values @ layer[:, :-1].T + layer[:, -1]
        if tanh:
            values, fracs = np.tanh(sums), np.full(len(layer), min(bits - 1, _MOST_TANH_FRAC))
            rounded.append(DyadicLayer(weights, bias, fracs, tanh=True))
            continue
        values = np.maximum(sums, 0)
        reach = np.maximum(np.ptp(values, axis=0), np.ptp(sums, axis=0) / 4)  # even if it never fires here
        fracs = np.where(reach > 0, np.minimum(_fitting_frac(reach, bits), sum_fracs), sum_fracs)
        rounded.append(DyadicLayer(weights, bias + np.where(fracs < sum_fracs, 0.5 ** (fracs + 1), 0), fracs))
    return assemble(inputs, input_fracs, rounded, model.classes, problem.stage)


def _fitting_frac(largest: Floats, bits: int) -> Ints:
    """Returns the most fraction bits with which `largest` rounds to `bits` bits, its sign apart."""
    return -np.frexp(largest / (2.0**bits - 0.5))[1].astype(np.int64)
