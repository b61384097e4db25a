"""The goal `faithful` for a regressor: the float model's value, within a share of the label's deviation."""

from collections.abc import Mapping

import numpy as np

from ....common.arrays import Floats, Ints
from ....spec.model import FixedModel
from ..bounded import BoundedGoal
from ..goal import Verdict
from ..losses import BandLoss
from .goal import ValueGoal

_CENTRING_STEPS = 3  # one for each allowance, after which the worst two points are the right ones


class FaithfulValue(ValueGoal, BoundedGoal):
    """Errors within `--tolerance` times the deviation on the rows, and a multiple of that at the probes."""

    def _prepare(self, rng: np.random.Generator) -> None:
        self._add_probes(self.options.tolerance * self.rows.deviation, rng)
        self.tightness = 1 / self.allowed
        super()._prepare(rng)

    def _offset(self, scores: Floats) -> float:
        strict = slice(len(self.rows) if self.jumps else None)
        return -_centre((scores - self.scores[:, 0])[strict], self.allowed[strict])

    def _verdict(self, scores: Floats) -> Verdict:
        errors = np.abs(scores - self.scores[:, 0])
        error_ratio, hard_points = self._worst(errors / self.allowed)
        max_error = float(errors[: len(self.rows)].max()) * self.stage.unit
        return self._measured(scores)._replace(
            error_ratio=error_ratio, max_error=max_error, hard_points=hard_points
        )

    def error_ratios_at(self, chosen: Ints, scores: Floats) -> Floats:
        errors, allowed = scores[:, 0] - self.scores[chosen, 0], self.allowed[chosen]
        return np.abs(errors - _centre(errors, allowed)) / allowed

    def shortfall(self, fixed: FixedModel) -> str:
        allowed, error = self.options.tolerance * (self.deviation or 0.0), self.judge(fixed).max_error or 0.0
        found, remedies = f"the largest error in the value is {error:.3g}", self._remedies()
        if error <= allowed:
            found = "it holds on the rows, but not at the probes between them"
            remedies += ["narrow --range"] * bool(self.options.ranges)
        if error < (self.deviation or 0.0):  # past that, no tolerance would do
            remedies.append("loosen --tolerance")
        else:
            remedies.append("ask only for the RMSE with --goal smallest")
        return (
            f"the tolerance of {self.options.tolerance:g} deviations, or {allowed:.3g}, was not met: "
            f"{found}; {', or '.join(remedies)}"
        )

    def loss(self, parameters: int, hard: Mapping[int, int], rng: np.random.Generator) -> BandLoss:
        chosen, weights = self._draw(parameters, hard, rng)
        points, band = self.points[chosen], self.allowed[chosen, None]
        return BandLoss(points, self.domain.to_unit(points), None, weights, self.scores[chosen], band, band)


def _centre(errors: Floats, allowed: Floats) -> float:
    """Returns the constant from which the errors' largest distance, as a share of `allowed`, is least."""
    ratio = 1.0
    for _ in range(_CENTRING_STEPS):
        high, low = (errors - ratio * allowed).argmax(), (errors + ratio * allowed).argmin()
        ratio = (errors[high] - errors[low]) / (allowed[high] + allowed[low])
    return float(errors[high] - ratio * allowed[high])
