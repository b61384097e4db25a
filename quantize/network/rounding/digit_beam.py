"""Chooses signed digits for one neuron's weights, trading logic cells against error."""

import numpy as np

from ....common.arrays import Floats

_WIDTH = 48  # of the beam: four for each of a neuron's dozen scales
_MAX_DIGITS = 7  # each is worth over two bits, so these reach the 16 bits of the finest output


def choose_digits(
    mean: Floats, covariance: Floats, digit_cells: Floats, scales: Floats, scale_cells: Floats
) -> tuple[Floats, float]:
    """Returns the weights and the scale with the least `cells + d' inv(covariance) d / 2`.

    Here `d = weights / scale - mean`. A digit of weight `n` costs `digit_cells[n]`, and each scale its
    `scale_cells`. A beam search settles the weights in turn, and the open ones make up for each rounding.
    """
    order = np.argsort(np.diag(covariance), kind="stable")
    factor = np.linalg.cholesky(covariance[np.ix_(order, order)])
    # A row of the beam holds scaled weights: the settled ones, then the best values for the rest.
    beam, scale, cells = np.outer(scales, mean[order]), scales, scale_cells
    for position, price in enumerate(digit_cells[order]):
        wanted, deviation = beam[:, position], factor[position, position] * scale
        values, digits = _approximations(wanted, deviation * np.sqrt(2 * price))
        surprise = (values - wanted[:, None]) / deviation[:, None]
        totals = (cells[:, None] + price * digits + surprise**2 / 2).ravel()
        # Equal totals are one value reached twice.
        kept = np.unique(totals, return_index=True)[1][:_WIDTH]
        cells = totals[kept]
        parents = kept // len(digits)
        beam, scale = beam[parents], scale[parents]
        beam[:, position:] += np.outer(surprise.ravel()[kept] * scale, factor[position:, position])
        beam[:, position] = values.ravel()[kept]
    weights = np.empty(len(mean))
    weights[order] = beam[0]
    return weights, float(scale[0])


def _approximations(wanted: Floats, good_enough: Floats) -> tuple[Floats, Floats]:
    """Returns candidates for each value (0, then either side with 1 digit, 2, ...), and their digits."""
    value = np.zeros(len(wanted))
    columns, digits = [value], [0]
    for count in range(1, _MAX_DIGITS + 1):
        rest = wanted - value
        if count > 1 and (np.abs(rest) < good_enough / 2).all():
            break
        mantissa, exponent = np.frexp(rest)
        power = np.ldexp(np.sign(mantissa), exponent)
        columns += [value + power / 2, value + power]
        digits += [count, count]
        value = np.where(np.abs(mantissa) < 0.75, columns[-2], columns[-1])
    return np.stack(columns, axis=1), np.array(digits, dtype=np.float64)
