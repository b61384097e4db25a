"""The points that a graph learns from: many jittered copies of the rows, labelled by a teacher."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Floats, Ints
from ...datasets.split import Split
from ...datasets.table import Table
from ...train.losses import sigmoid, softmax
from ...train.model import FloatModel
from ...train.options import TrainOptions
from ...train.trainer import fit_model
from ..goals.domain import Domain
from ..goals.jitter import Jitter
from ..problem import Problem

_WIDE = TrainOptions(hidden=(64, 64), rate=0.01)
"""Wide enough to beat a model that was sized to be a circuit, and trained in seconds."""
_WIDE_ROWS = 20_000  # more would slow it, and teach a few hundred tables nothing new
_JITTER, _TIGHT_JITTER = 0.25, 0.15
"""How far a point is jittered on average, in deviations of its class. With little, a graph learns the rows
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
    like_probes: bool
    """Whether half of the points are also jittered as the goal `smallest` jitters its probes."""
    wide: FloatModel | None = None
    """A wider network, trained on the rows' labels. The graph's size does not depend on its teacher's."""
    wide_share: float = 0.0

    @classmethod
    def of(cls, problem: Problem) -> "Teacher":
        """Returns the model or, given labels, its blend with a wide network that best fits held-out rows."""
        model, weights = problem.model, problem.class_weights
        is_tight = not problem.budget and (model.predict(problem.rows) != problem.labels).sum() <= _FEW_WRONG
        jitter = _TIGHT_JITTER if is_tight else _JITTER
        given = (problem.domain, problem.rows, problem.labels, weights, model, jitter, not problem.budget)
        if not problem.labelled:
            return cls(*given)
        wide, rows, labels = _train_wide(problem), problem.held_rows, problem.held_labels
        own = _probabilities(model, rows)
        gap, error = _probabilities(wide, rows) - own, np.eye(len(weights))[labels] - own
        weighted = weights[labels, None] * gap
        share = (weighted * error).sum() / max((weighted * gap).sum(), np.finfo(float).tiny)
        return cls(*given, wide, float(np.clip(share, 0, 1)))

    def draw(self, count: int, rng: np.random.Generator) -> Points:
        odds = self.class_weights[self.labels]
        origins = rng.choice(len(odds), count, p=odds / odds.sum())
        jitter = Jitter(self.domain, self.rows, rng)
        points = jitter.within_class(origins, self.labels, self.jitter)
        if self.like_probes:  # a feature that is constant within a class would never move otherwise
            points[::2] = jitter.near(points[::2])
        if self.wide is None:  # the model's own label is the truth
            targets = np.eye(len(self.class_weights))[self.model.predict(points)]
        else:
            targets = (1 - self.wide_share) * _probabilities(self.model, points)
            targets += self.wide_share * _probabilities(self.wide, points)
        weights = np.full(count, 1 / count, dtype=np.float32)
        return Points(points.T.copy(), np.ascontiguousarray(targets.T, dtype=np.float32), weights)


def _probabilities(model: FloatModel, points: Floats) -> Floats:
    if model.head == "margin":
        return np.eye(len(model.classes))[model.predict(points)]
    scores = model.scores(points)
    return sigmoid(np.hstack([-scores, scores])) if model.task.binary else softmax(scores)


def _train_wide(problem: Problem) -> FloatModel:
    model, seed = problem.model, problem.options.seed
    rng = np.random.default_rng([seed, 3])
    fitted, held = (rng.permutation(len(rows))[:_WIDE_ROWS] for rows in (problem.rows, problem.held_rows))
    table = Table(
        values=np.vstack([problem.rows[fitted], problem.held_rows[held]]),
        labels=np.concatenate([problem.labels[fitted], problem.held_labels[held]]),
        features=model.features,
        classes=model.classes,
    )
    rows = np.arange(len(table))
    weights = dict(zip(model.classes, problem.class_weights.tolist(), strict=True))
    options = msgspec.structs.replace(_WIDE, seed=seed, class_weight=weights)
    return fit_model(table, Split(rows[: len(fitted)], rows[len(fitted) :], rows[:0]), options).model
