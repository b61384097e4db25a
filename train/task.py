"""What a model is asked to predict. Code that differs from one task to the next belongs here."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..common.arrays import Floats, Ints
from ..spec.decision import Argmax, Sign, decision_for

Head = Literal["sigmoid", "softmax", "margin"]
"""What the scores mean: one logit, a logit for each class, or SVM margins (one, or one for each class)."""


def sigmoid(scores: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * scores)


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Task:
    """Classification among this many classes. Two share one score, which is that of the second."""

    classes: int

    @property
    def decision(self) -> Sign | Argmax:
        return decision_for(self.classes)

    @property
    def binary(self) -> bool:
        return self.decision == Sign()

    @property
    def scores(self) -> int:
        return self.decision.scores

    @property
    def scored(self) -> range:
        """The class that each score stands for."""
        return range(self.classes - self.scores, self.classes)

    @property
    def head(self) -> Head:
        """The head of a model whose scores are logits."""
        return "sigmoid" if self.binary else "softmax"

    def targets(self, labels: Ints) -> Floats:
        """Returns a column for each score, with 1 where that score stands for the row's class."""
        return (labels[:, None] == np.array(self.scored)).astype(np.float64)

    def probabilities(self, logits: Floats) -> Floats:
        """Returns the probability of the class that each score stands for."""
        return sigmoid(logits) if self.binary else softmax(logits)
