"""Sets a detector's threshold on normal rows that it was not fitted to."""

import math

import numpy as np

from ...common.arrays import Floats
from ...common.notices import Notice, warning
from ...common.text import counted
from ..model import DenseLayer

_TAIL_SHARE = 0.25  # of the rows, whose scores show how the tail falls off
_FEWEST_IN_TAIL = 4
_LEAST_UNIT = 1.0  # a squared deviation, or a logit: scores that differ by less are rounding or repeated rows
_CLEARANCE = 0.05  # in units of the score: repeated rows must stay under the threshold when they are rounded


def calibrated(last: DenseLayer, fitted: Floats, held: Floats, rate: float) -> DenseLayer:
    """Returns a model's `last` layer, rescaled so that the alarm starts at 0 and a usual row scores -1.

    `fitted` and `held` are its scores for normal rows. Fitted rows score too low, so they give only a floor.
    """
    usual, floor = float(np.median(held)), float(np.quantile(fitted, 1 - rate))
    threshold = max(_upper_bound(held, rate), floor + _CLEARANCE * max(floor - usual, _LEAST_UNIT))
    unit = max(threshold - usual, _LEAST_UNIT)
    return DenseLayer(last.weights / unit, (last.bias - threshold) / unit)


def _upper_bound(scores: Floats, rate: float) -> float:
    """Returns the score that a new row like these passes with the probability `rate`.

    A new row is as likely to fall in any of the gaps between them. Past the last, an exponential tail stands
    in for the rows that are lacking, with an allowance for the error in its own fit.
    """
    count = len(scores)
    if rate * (count + 1) >= 1:
        return float(np.quantile(scores, 1 - rate, method="weibull"))
    tail = min(max(round(_TAIL_SHARE * count), _FEWEST_IN_TAIL), count - 1)
    start, *highest = np.sort(scores)[-tail - 1 :]
    if not tail:
        return float(start)
    reach = tail * (((tail + 1) / ((count + 1) * rate)) ** (1 / tail) - 1)
    return float(max(start + reach * (np.mean(highest) - start), highest[-1]))


def too_few_rows(held: int, rate: float, share: float) -> list[Notice]:
    """Returns a warning if so many held-out rows, a `share` of all, cannot show so low a rate."""
    if rate * (held + 1) >= 1:
        return []
    needed = math.ceil(1 / rate) - 1
    text = (
        f"There are too few normal rows to measure --false-alarms {rate:g}: {counted(held, 'row')} set the "
        f"threshold, and that rate takes {needed:,}, or about {round(needed / share, -1):,.0f} in all. "
        "So the threshold is extrapolated from their scores, and the true rate may be higher or lower."
    )
    return [warning("few-normal-rows", text)]
