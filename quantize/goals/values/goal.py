"""What the goals of a regressor share: they set a circuit's offset and the width of its output."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from ....common.arrays import Floats, Ints
from ....spec.model import FixedModel
from ..goal import Goal, Verdict
from .rows import ValueRows
from .stage import ValueStage, shift_of, shifts_of, with_free_bias

_STEP_SHARE = 0.25  # of a circuit's RMS error: rounding the output to such a step adds 0.3% to that


@dataclass(eq=False)
class ValueGoal(Goal):
    """Its `model` and its rows' labels are in the stage's scores. Verdicts are in the label's units."""

    rows: ValueRows
    stage: ValueStage

    def _prepare(self, rng: np.random.Generator) -> None:
        self.scores = self.model.scores(self.points)
        """The float model's at the points, as a column."""
        of_float = self._measured(self.scores[:, 0])
        self.float_accuracy, self.float_rmse = of_float.accuracy, of_float.rmse
        self.deviation = self.rows.deviation * self.stage.unit

    def judge(self, fixed: FixedModel) -> Verdict:
        return self._verdict(self._scores_of(fixed))

    def preview(self, scores: Floats) -> Verdict:
        return self._verdict(scores[:, 0] + self._offset(scores[:, 0]))

    def tuned(self, fixed: FixedModel) -> tuple[FixedModel, Verdict]:
        """Returns the circuit with the best offset, and without output bits that its own error drowns."""
        fixed = with_free_bias(fixed)
        sums, step, shifts = self._sums(fixed), self.stage.step_of(fixed), shifts_of(fixed)
        rows = slice(self.rows.fitted)
        coarsest = _STEP_SHARE * float((step * sums[rows] - self.scores[rows, 0]).std()) / step
        shift = min(max(math.frexp(coarsest)[1] - 1, shifts[0]), shifts[-1])
        return self._ended(fixed, sums, shift)

    def narrowest(self, fixed: FixedModel, verdict: Verdict) -> tuple[FixedModel, Verdict]:
        sums, found = self._sums(fixed), (fixed, verdict)
        for shift in range(shift_of(fixed) + 1, shifts_of(fixed).stop):
            if not (narrower := self._ended(fixed, sums, shift))[1].met:
                break
            found = narrower
        return found

    def _ended(self, fixed: FixedModel, sums: Ints, shift: int) -> tuple[FixedModel, Verdict]:
        codes = sums >> shift
        ended = self.stage.ending(fixed, shift, self._offset(codes * self.stage.step_of(fixed) * 2.0**shift))
        # Decoding includes the rounding of an offset that is huge beside the deviation.
        return ended, self._verdict(self.stage.to_scores(ended.decode(codes[:, None])[:, 0]))

    def _sums(self, fixed: FixedModel) -> Ints:
        """Returns the circuit's last sum at the points, with all of its bits."""
        assert fixed.readout is not None
        return replace(fixed, readout=replace(fixed.readout, ops=())).run(self.points).codes[:, 0]

    def _scores_of(self, fixed: FixedModel) -> Floats:
        return self.stage.to_scores(fixed.run(self.points).values[:, 0])

    def _measured(self, scores: Floats) -> Verdict:
        """Returns a verdict with the accuracy and RMSE of these scores, but as yet no error ratio."""
        chosen = self.rows.choosing
        squared = float(np.square(scores[chosen] - self.rows.labels[chosen]).mean())
        return Verdict(math.inf, self.rows.accuracy(squared), rmse=math.sqrt(squared) * self.stage.unit)

    @abstractmethod
    def _offset(self, scores: Floats) -> float:
        """Returns what is best added to all of these scores at the points."""

    @abstractmethod
    def _verdict(self, scores: Floats) -> Verdict: ...
