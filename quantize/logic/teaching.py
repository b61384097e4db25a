"""The points that a graph learns from: many noisy copies of the rows, labelled by a teacher."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Floats, Ints
from ...datasets.split import Split
from ...datasets.table import Table
from ...train.model import FloatModel
from ...train.options import TrainOptions
from ...train.task import sigmoid, softmax
from ...train.trainer import fit_model
from ..goals.domain import Domain
from ..problem import Problem

_TUTOR = TrainOptions(hidden=(64, 64), rate=0.01)
"""Wide enough to beat a model that was sized to be a circuit, and trained in seconds."""
_TUTOR_ROWS = 20_000  # more would slow it, and teach a few hundred tables nothing new
_JITTER, _TIGHT_JITTER = 0.25, 0.15
"""The mean stray of a point from its row, in deviations of its class. With little, a graph learns the rows
themselves, as the goal `smallest` demands of it where the float model gets nearly every one right."""
_FEW_WRONG = 5  # rows


class Points(NamedTuple):
    columns: Floats
    """A row of this array for each feature."""
    targets: NDArray[np.float32]
    """A row for each class: its probability at each point."""
    weights: NDArray[np.float32]
    """They add up to about 1."""

    def take(self, points: Ints) -> "Points":
        return Points(
            self.columns.take(points, axis=1), self.targets.take(points, axis=1), self.weights[points]
        )


@dataclass(frozen=True, eq=False)
class Teacher:
    domain: Domain
    rows: Floats
    labels: Ints
    class_weights: Floats
    model: FloatModel
    jitter: float
    spread: Floats | None
    """Each feature's deviation, if points are also jittered as the goal `smallest` will jitter the rows."""
    tutor: FloatModel | None = None
    """A wider network, trained on the rows' labels. The graph's size does not depend on its teacher's."""
    tutor_share: float = 0.0

    @classmethod
    def of(cls, problem: Problem) -> "Teacher":
        """With real labels, the blend of the model and a tutor that best predicts the held-out rows."""
        model, weights = problem.model, problem.class_weights
        is_tight = not problem.budget and (model.predict(problem.rows) != problem.labels).sum() <= _FEW_WRONG
        jitter = _TIGHT_JITTER if is_tight else _JITTER
        spread = None if problem.budget else problem.rows.std(axis=0)
        given = (problem.domain, problem.rows, problem.labels, weights, model, jitter, spread)
        if not problem.labelled:
            return cls(*given)
        tutor, rows, labels = _train_tutor(problem), problem.held_rows, problem.held_labels
        own = _probabilities(model, rows)
        gap, error = _probabilities(tutor, rows) - own, np.eye(len(weights))[labels] - own
        weighted = weights[labels, None] * gap
        share = (weighted * error).sum() / max((weighted * gap).sum(), np.finfo(float).tiny)
        return cls(*given, tutor, float(np.clip(share, 0, 1)))

    def draw(self, count: int, rng: np.random.Generator) -> Points:
        """A point strays along the difference of two rows of its class, which keeps features correlated."""
        odds = self.class_weights[self.labels]
        origins = rng.choice(len(odds), count, p=odds / odds.sum())
        by_class, sizes = np.argsort(self.labels, kind="stable"), np.bincount(self.labels)
        starts, classes = np.cumsum(sizes) - sizes, self.labels[origins]
        one, other = by_class[starts[classes] + rng.integers(sizes[classes], size=(2, count))]
        reach = rng.uniform(0, 2 * self.jitter / np.sqrt(2), (count, 1))
        strayed = self.rows[origins] + reach * (self.rows[one] - self.rows[other])
        points = self.domain.snap(self.domain.clamp(strayed))
        if self.spread is not None:  # a feature that is constant in a class never strays otherwise
            points[::2] = self.domain.jitter(points[::2], self.spread, rng)
        if self.tutor is None:  # the model's own label is the truth
            targets = np.eye(len(self.class_weights))[self.model.predict(points)]
        else:
            targets = (1 - self.tutor_share) * _probabilities(self.model, points)
            targets += self.tutor_share * _probabilities(self.tutor, points)
        weights = np.full(count, 1 / count, dtype=np.float32)
        return Points(points.T.copy(), np.ascontiguousarray(targets.T, dtype=np.float32), weights)


def _probabilities(model: FloatModel, points: Floats) -> Floats:
    if model.head == "margin":
        return np.eye(len(model.classes))[model.predict(points)]
    scores = model.scores(points)
    return softmax(scores) if scores.shape[1] > 1 else sigmoid(np.hstack([-scores, scores]))


def _train_tutor(problem: Problem) -> FloatModel:
    model, seed = problem.model, problem.options.seed
    rng = np.random.default_rng([seed, 3])
    fitted, held = (rng.permutation(len(rows))[:_TUTOR_ROWS] for rows in (problem.rows, problem.held_rows))
    table = Table(
        values=np.vstack([problem.rows[fitted], problem.held_rows[held]]),
        labels=np.concatenate([problem.labels[fitted], problem.held_labels[held]]),
        features=model.features,
        classes=model.classes,
    )
    rows, weights = (
        np.arange(len(table)),
        dict(zip(model.classes, problem.class_weights.tolist(), strict=True)),
    )
    options = msgspec.structs.replace(_TUTOR, seed=seed, class_weight=weights)
    return fit_model(table, Split(rows[: len(fitted)], rows[len(fitted) :], rows[:0]), options).model
