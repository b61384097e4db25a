"""The goal `smallest`: a label alone, with the float model's accuracy and its recall of each class."""

from collections.abc import Mapping

import numpy as np

from ...common.arrays import Bools, Floats, Ints
from ...common.text import percent, quoted
from ...spec.model import FixedModel
from .fidelity import near_tie
from .goal import JITTERED, LabelGoal, Verdict
from .losses import LabelLoss, Loss, rivals

_ROWS, _COPIES, _HELD, _CLASSES = range(4)  # the tests, in order; one for each class comes last
_JITTER_SLACK = 0.001  # of the copies: without it, a float model that gets them all right allows nothing
_RECALL_SLACK = 0.02  # an equally accurate classifier shares its errors among the classes differently
_OVERFIT_ERRORS = 2  # standard errors by which the held-out rows can do worse by chance alone
_DEVIATIONS = 4  # of the count of wrong points, for each unit of error ratio, so that steps are gentle
_FEW_LOST = 5  # where more rows are lost the classes overlap, and chasing single rows would only fit noise
_LOSS_ROWS, _LOSS_COPIES, _LEAST_POINTS = 8000, 2000, 2500  # enough not to overfit, within what is quick


class Smallest(LabelGoal):
    """A set of tests, each of which allows some wrong points, counted by their class weights.

    - All rows: as few as the float model. Its clear overfit, which the held-out rows show, need not be kept.
    - Jittered copies of the rows: likewise, give or take sampling, so that no row is right by a hair.
    - The held-out rows: within a standard error. Alone, this would pass the luckiest of many circuits.
    - Each class: its recall within a standard error and `_RECALL_SLACK`, and never halved.
    """

    ROUNDABLE = 1.0

    def _prepare(self, rng: np.random.Generator) -> None:
        rows, loss = self.rows, self.options.max_accuracy_loss
        self.truth = np.concatenate([rows.labels, rows.labels[self.origins]])
        parts = np.repeat([0, 1, 2], [rows.fitted, rows.held, JITTERED])
        self._groups = parts * len(rows.class_weights) + self.truth
        # Without labels the float model is never wrong, but a circuit cannot guess its near-ties unseen.
        unsure = near_tie(self.model, self.model.scores(self.points), self.options.tolerance)
        self._counted = ~(unsure & (parts == 1) & (not rows.labelled))
        self.float_wrong = self.model.predict(self.points) != self.truth

        self._sizes = sizes = self._count(np.ones(len(self.points), dtype=bool))
        wrong, noise = self._count(self.float_wrong), np.sqrt(self._count(self.float_wrong, power=2))
        self.float_accuracy = float(1 - wrong[_HELD] / sizes[_HELD])
        held_rate = (wrong[_HELD] - _OVERFIT_ERRORS * noise[_HELD]) / sizes[_HELD]
        if (overfit := held_rate * sizes[_ROWS] - wrong[_ROWS]) > 0:
            wrong[:_HELD] += overfit * sizes[:_HELD] / sizes[_ROWS]
            held_rates = self._by_part(self.float_wrong)[1] / np.maximum(self._by_part(parts == 1)[1], 1)
            wrong[_CLASSES:] = np.maximum(wrong[_CLASSES:], held_rates * sizes[_CLASSES:])
            noise[_CLASSES:] = np.sqrt(wrong[_CLASSES:])
        self.allowed = wrong + noise * (np.arange(len(wrong)) != _ROWS) + loss * sizes
        self.allowed[_COPIES] += _JITTER_SLACK * sizes[_COPIES]
        # The accuracy that is given up seldom comes from the classes evenly.
        recall = self.allowed[_CLASSES:] + (_RECALL_SLACK + loss) * sizes[_CLASSES:]
        self.allowed[_CLASSES:] = np.minimum(recall, (wrong + sizes)[_CLASSES:] / 2)

    def _by_part(self, points: Bools) -> Ints:
        """Returns how many of `points` each class has among the fitted rows, held-out rows and copies."""
        return np.bincount(self._groups[points], minlength=3 * len(self.rows.class_weights)).reshape(3, -1)

    def _count(self, points: Bools, power: int = 1) -> Floats:
        """Returns the weight of `points` in each test. With no rows held out, all rows stand in for them."""
        fitted, held, copies = self._by_part(points)
        counts = np.array([fitted + held, copies, held if self.rows.held else fitted])
        return np.concatenate([counts @ self.rows.class_weights**power, fitted + held])

    def _verdict(self, labels: Ints, values: Floats | None) -> Verdict:
        wrong, fitted = labels != self.truth, slice(self.rows.fitted)
        over = self._count(wrong & self._counted) - self.allowed - 1e-9
        ratios = 1 + over / (_DEVIATIONS * np.sqrt(self.allowed + 1))
        lost = np.flatnonzero(wrong[fitted] & ~self.float_wrong[fitted])
        return Verdict(
            error_ratio=float(ratios.max()),
            accuracy=float(1 - self._count(wrong)[_HELD] / self._sizes[_HELD]),
            hard_points=tuple(lost.tolist()) if over[_ROWS] > 0 and len(lost) <= _FEW_LOST else (),
        )

    def _worst_test(self, fixed: FixedModel) -> tuple[int, str]:
        """Returns the test that a circuit misses most, and a message that says what it fails to keep."""
        wrong = self._count((fixed.run(self.points).labels != self.truth) & self._counted)
        gaps = (wrong - self.allowed) / np.maximum(self._sizes, 1e-9)
        test = int(gaps.argmax())
        kinds = ["accuracy", "accuracy near the rows", "accuracy on the validation rows"]
        kinds += [f"recall of the class {quoted(name)}" for name in self.model.classes]
        reached, wanted = (
            percent(1 - one[test] / self._sizes[test]) for one in (wrong, self._count(self.float_wrong))
        )
        return test, f"the float model's {kinds[test]} was not kept: {reached} against {wanted}"

    def what_is_lost(self, fixed: FixedModel) -> str:
        return self._worst_test(fixed)[1]

    def shortfall(self, fixed: FixedModel) -> str:
        test, lost = self._worst_test(fixed)
        remedies = [*self._remedies(), *self._search_remedies()]
        if test >= _CLASSES and self._sizes[test] * len(self.model.classes) < len(self.rows) / 2:
            remedies.append("train or import with --class-weight balanced")
        else:
            remedies.append("allow a larger --max-accuracy-loss")
        return f"{lost}; {', or '.join(remedies)}"

    def loss(self, parameters: int, hard: Mapping[int, int], rng: np.random.Generator) -> LabelLoss:
        fitted, task = self.rows.fitted, self.model.task
        copies = len(self.rows) + rng.permutation(np.flatnonzero(self.origins < fitted))
        copies = copies[: max(_LEAST_POINTS - fitted, min(fitted, _LOSS_COPIES))]
        chosen = np.concatenate([rng.permutation(fitted)[:_LOSS_ROWS], copies])
        points, truth = self.points[chosen], self.truth[chosen]
        reference, signs = (None, 2 * task.targets(truth) - 1) if task.binary else (truth, np.ones((1, 1)))
        weights = (self._boosted(hard)[chosen] * self.rows.class_weights[truth])[:, None]
        weights = weights * rivals(reference, (len(chosen), task.scores))
        return LabelLoss(points, self.domain.to_unit(points), reference, weights, signs)

    def first_price(self, loss: Loss, parameters: int) -> float:
        """Returns the loss of about two more wrong points, shared among the parameters."""
        return 1.5 / parameters
