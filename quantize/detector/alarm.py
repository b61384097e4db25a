"""The goal `smallest` for a detector: the alarm alone, with no more false alarms and few anomalies missed."""

from dataclasses import dataclass

import numpy as np

from ...common.arrays import Bools, Floats, Ints
from ...common.text import percent
from ...spec.model import FixedModel
from ..goals.goal import Verdict
from ..goals.smallest import Smallest

_UNSEEN, _SEEN, _NEAR, _MISSED = range(4)  # the tests, in order
MISSED_SHARE = 0.08
"""Of the made-up anomalies may go unnoticed. Half of them lie close to the threshold, so few real ones do."""
_NEAR_RATES = 2  # made-up normal points crowd the threshold, so they may alarm this much oftener than rows
_DEVIATIONS = 4  # of the count of wrong points, for each unit of error ratio, so that steps are gentle


@dataclass(eq=False, kw_only=True)
class Alarm(Smallest):
    """Its rows are the normal ones, and points made up on both sides of the threshold. It has four tests.

    - The held-out rows, and all rows: each alarm at most at the rate that was asked, or as the float model's.
    - Normal points near the held-out rows: likewise, since so few rows would pass the luckiest circuit.
    - Made-up anomalies near those rows: all but `MISSED_SHARE` raise the alarm.
    """

    real: Bools
    """Whether each of the rows is a real one."""

    def _prepare(self, rng: np.random.Generator) -> None:
        rows, rate = self.rows, self.model.false_alarms
        self.truth = np.concatenate([rows.labels, rows.labels[self.origins]])
        held, anomalous = np.arange(len(rows)) >= rows.choosing.start, rows.labels == 1
        self._tests = np.array(
            [self.real & held, self.real, ~self.real & ~anomalous & held, anomalous & held]
        )
        self._sizes = self._tests.sum(axis=1)
        shares = np.array([rate, rate, _NEAR_RATES * rate, MISSED_SHARE + self.options.max_accuracy_loss])
        self._float_wrong = self._wrong(self.model.decide(self.model.scores(rows.values) + self.stage.cut))
        self.allowed = np.maximum(shares * self._sizes, self._float_wrong)
        self.float_accuracy = 1.0

    def judge(self, fixed: FixedModel) -> Verdict:
        return self._verdict(fixed.run(self.rows.values).labels, None)

    def _wrong(self, labels: Ints) -> Ints:
        return (self._tests & (labels[: len(self.rows)] != self.rows.labels)).sum(axis=1)

    def _verdict(self, labels: Ints, values: Floats | None) -> Verdict:
        """Its accuracy is the share of anomalies detected, divided by any excess of false alarms."""
        wrong = self._wrong(labels)
        ratios = 1 + (wrong - self.allowed - 1e-9) / (_DEVIATIONS * np.sqrt(self.allowed + 1))
        too_many = max(((wrong + 1) / (self.allowed + 1))[:_MISSED].max(), 1)
        detected = 1 - wrong[_MISSED] / max(self._sizes[_MISSED], 1)
        return Verdict(error_ratio=float(ratios.max()), accuracy=float(detected / too_many))

    def _worst_test(self, fixed: FixedModel) -> tuple[int, str]:
        wrong, sizes = self._wrong(fixed.run(self.rows.values).labels), np.maximum(self._sizes, 1)
        test = int(((wrong - self.allowed) / np.sqrt(self.allowed + 1)).argmax())
        share, allowed = (percent(one[test] / sizes[test]) for one in (wrong, self.allowed))
        normal = ("the validation rows", "the normal rows", "normal points near the threshold")
        found = f"{share} of {normal[test]} alarm" if test < _MISSED else f"{share} of made-up anomalies pass"
        return test, f"the float model's alarm was not kept: {found}, where {allowed} may"

    def shortfall(self, fixed: FixedModel) -> str:
        test, lost = self._worst_test(fixed)
        last = "allow a larger --max-accuracy-loss" if test == _MISSED else "train with more --false-alarms"
        return f"{lost}; {', or '.join([*self._remedies(), *self._search_remedies(), last])}"
