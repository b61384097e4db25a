"""The goal `smallest` for a regressor: a value with the float model's RMSE."""

import math
from collections.abc import Mapping

import numpy as np

from ....common.arrays import Floats
from ....spec.model import FixedModel
from ....train.model import FloatModel
from ....train.trees.layer import TreeLayer
from ..goal import Verdict
from ..losses import Loss, SquaredLoss
from .goal import ValueGoal

_ROWS, _HELD = range(2)  # the tests, in order
_TESTED = ("RMSE", "RMSE on the validation rows")
# Bounds on each test's noise, as a share of the mean square: at most 2.5% and 5% of the RMSE.
_LEAST_NOISE, _MOST_NOISE = 0.005, np.array([0.05, 0.1])
_NO_GAIN = 0.001  # of the mean square: rounding that adds so little is as good as none
_OVERFIT_ERRORS = 2  # standard errors by which the held-out rows can do worse by chance alone
_FREEDOM_PER_SPLIT = 4  # its leaf, and about three for the choice of a feature and a limit
_LEAST_RMSE = 1e-4  # in deviations; a float model that is exact would otherwise allow no rounding
_LOSS_ROWS, _LOSS_COPIES, _LEAST_POINTS = 12_000, 2000, 2500  # enough not to overfit, within what is quick


class SmallestValue(ValueGoal):
    """Two tests of the mean squared error, each of which allows the float model's and a standard error more.

    - All rows. The float model's clear overfit, which the held-out rows show, need not be kept.
    - The held-out rows. Alone, this would pass the luckiest of many circuits.

    Without true values the float model has no error, so the RMSE from it may be `--tolerance` deviations.
    """

    ROUNDABLE = 0.8

    def _prepare(self, rng: np.random.Generator) -> None:
        super()._prepare(rng)
        rows, squares = self.rows, self._squares(self.scores[:, 0])
        self._of_float = np.array([one.mean() for one in squares])
        noise = np.array([one.std() / math.sqrt(len(one)) for one in squares])
        unseen = self._of_float[_HELD] - _OVERFIT_ERRORS * noise[_HELD]
        # Held-out rows of another time or group can be harder for every model, which is no overfit.
        if (freedom := _freedom(self.model) / rows.fitted) < 1:
            unseen = min(unseen, self._of_float[_ROWS] * (1 + freedom) / (1 - freedom))
        self._kept = np.maximum(self._of_float, [unseen, 0])
        least = (_LEAST_RMSE if rows.labelled else self.options.tolerance) * rows.deviation
        allowed = self._kept + np.clip(noise, _LEAST_NOISE * self._kept, _MOST_NOISE * self._kept) + least**2
        self.allowed = allowed * (1 + self.options.max_accuracy_loss) ** 2
        self.room = float((self.allowed - self._kept)[_ROWS])
        """The mean square that rounding may add to the error."""

    def _squares(self, scores: Floats) -> tuple[Floats, Floats]:
        """Returns the squared errors of each test's rows."""
        squares = np.square(scores[: len(self.rows)] - self.rows.labels)
        return squares, squares[self.rows.choosing]

    def _ratios(self, scores: Floats) -> Floats:
        """Returns each test's error ratio, which is a half for a circuit as good as the float model."""
        errors = np.array([one.mean() for one in self._squares(scores)])
        return 1 + (errors - self.allowed) / (2 * (self.allowed - self._kept))

    def _offset(self, scores: Floats) -> float:
        fitted = slice(self.rows.fitted)
        return float((self.rows.labels[fitted] - scores[fitted]).mean())

    def _verdict(self, scores: Floats) -> Verdict:
        return self._measured(scores)._replace(error_ratio=float(self._ratios(scores).max()))

    def what_is_lost(self, fixed: FixedModel) -> str:
        scores = self._scores_of(fixed)
        test = int(self._ratios(scores).argmax())
        squares = self._squares(scores)[test].mean(), self._of_float[test], self.allowed[test]
        reached, wanted, allowed = (f"{math.sqrt(one) * self.stage.unit:.4g}" for one in squares)
        if not self.rows.labelled:
            return f"the RMSE from the float model's values is {reached}, where {allowed} is allowed"
        return f"the float model's {_TESTED[test]} was not kept: {reached} against {wanted}"

    def shortfall(self, fixed: FixedModel) -> str:
        remedies = [*self._remedies(), *self._search_remedies()]
        remedies.append("allow a larger --max-accuracy-loss" if self.rows.labelled else "loosen --tolerance")
        return f"{self.what_is_lost(fixed)}; {', or '.join(remedies)}"

    def loss(self, parameters: int, hard: Mapping[int, int], rng: np.random.Generator) -> SquaredLoss:
        """Returns a loss on the rows, and on copies with the float model's values, which curb overfitting."""
        fitted = self.rows.fitted
        copies = len(self.rows) + rng.permutation(np.flatnonzero(self.origins < fitted))
        copies = copies[: max(_LEAST_POINTS - fitted, min(fitted, _LOSS_COPIES))]
        rows = rng.permutation(fitted)[:_LOSS_ROWS]
        points = self.points[np.concatenate([rows, copies])]
        targets = np.vstack([self.rows.labels[rows, None], self.scores[copies]])
        weights = np.full(targets.shape, 1 / self.allowed[_ROWS])
        return SquaredLoss(points, self.domain.to_unit(points), None, weights, targets)

    def first_price(self, loss: Loss, parameters: int) -> float:
        """Returns half of the loss that rounding may add, shared among the parameters."""
        return float(loss.weights.sum()) * self.room / 4 / parameters

    def least_price(self, loss: Loss, parameters: int) -> float:
        harmless = _NO_GAIN * self._kept[_ROWS] + (_LEAST_RMSE * self.rows.deviation) ** 2
        return self.first_price(loss, parameters) * harmless / self.room


def _freedom(model: FloatModel) -> int:
    """Returns about the most degrees of freedom with which a model can have fitted noise."""
    if isinstance(first := model.layers[0], TreeLayer):
        return _FREEDOM_PER_SPLIT * sum(len(tree.splits) for tree in first.trees)
    return sum(neurons * (inputs + 1) for neurons, inputs in (layer.shape for layer in model.layers))
