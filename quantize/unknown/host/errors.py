"""What makes an answer misleading: a confident flip of the label, or a value far from the float model's."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ....common.arrays import Floats
from ....spec.model import FixedModel
from ....train.model import FloatModel
from ...goals.fidelity import CONFIDENT_MARGIN, class_scores
from .box import Box

Error = Callable[[Floats], Floats]
"""Returns how wrong the answer is at each point. From 1 on, it misleads."""

MISLEADING_TOLERANCES = 4.0
"""The error from which a value misleads: twice what the goal `faithful` allows at probes."""


@dataclass(frozen=True, eq=False)
class Judge(ABC):
    """Compares answers with the float model's. An error of `caution` times a misleading one counts as 1."""

    model: FloatModel

    def of_circuit(self, fixed: FixedModel, caution: float) -> Error:
        return lambda points: self._errors(points, self._answers(fixed, points)) / caution

    def of_clamping(self, box: Box, caution: float) -> Error:
        """Returns the error of the float model itself, when its inputs are clamped to `box`."""

        def error(points: Floats) -> Floats:
            clamped, errors = box.clamp(points), np.zeros(len(points))
            if (moved := (clamped != points).any(axis=1)).any():
                errors[moved] = self._errors(points[moved], self.model.predict(clamped[moved])) / caution
            return errors

        return error

    @abstractmethod
    def _answers(self, fixed: FixedModel, points: Floats) -> np.ndarray: ...

    @abstractmethod
    def _errors(self, points: Floats, answers: np.ndarray) -> Floats: ...


@dataclass(frozen=True, eq=False)
class _LabelJudge(Judge):
    def _answers(self, fixed: FixedModel, points: Floats) -> np.ndarray:
        return fixed.run(points).labels

    def _errors(self, points: Floats, answers: np.ndarray) -> Floats:
        scores = class_scores(self.model.task, self.model.scores(points) - self.model.cut)
        behind = scores.max(axis=1) - scores[np.arange(len(points)), answers]
        return np.asarray(behind / CONFIDENT_MARGIN)


@dataclass(frozen=True, eq=False)
class _ValueJudge(Judge):
    misleading: float
    """In the label's units."""

    def _answers(self, fixed: FixedModel, points: Floats) -> np.ndarray:
        return fixed.run(points).values[:, 0]

    def _errors(self, points: Floats, answers: np.ndarray) -> Floats:
        return np.asarray(np.abs(answers - self.model.predict(points)) / self.misleading)


def judge_of(model: FloatModel, truth: np.ndarray, tolerance: float) -> Judge:
    if model.classes:
        return _LabelJudge(model)
    return _ValueJudge(model, MISLEADING_TOLERANCES * tolerance * (float(truth.std()) or 1.0))
