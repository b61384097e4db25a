"""The points that a graph learns from: many jittered copies of the rows, labelled by a teacher."""

from dataclasses import dataclass

import msgspec
import numpy as np
from joblib import Parallel, delayed

from ...common.arrays import Floats, Ints
from ...datasets.split import Split
from ...datasets.table import Table
from ...train.losses import sigmoid, softmax
from ...train.model import FloatModel
from ...train.options import TrainOptions
from ...train.trainer import fit_model
from ...train.warping import Warps, warp
from ..goals.domain import Domain
from ..goals.jitter import Jitter
from ..problem import Problem
from .coding import Coding
from .compiled.losses import CERTAIN
from .pool import Pool

_WIDE = TrainOptions(hidden=(64, 64), rate=0.01)
"""Wide enough to beat a model that was sized to be a circuit, and trained in seconds."""
_WIDE_ROWS = 20_000  # more would slow it, and teach a few hundred tables nothing new
_JITTER, _TIGHT_JITTER = 0.25, 0.15
"""How far a point is jittered on average, in deviations of its class. With little, a graph learns the rows
themselves, as the goal `smallest` demands of it where the float model gets nearly every one right."""
_FEW_WRONG = 5  # rows
_PART_VALUES = 1 << 20  # are made at a time, which bounds the memory that they take
_MOST_VALUES = 1 << 23  # that a pool keeps unpacked
_WARPED_TOGETHER = 128  # images share a warp, which repays the time to work it out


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
    accuracy: float = 1.0
    """Of its labels on the held-out rows."""
    warps: Warps | None = None
    """If given, points are warped images of the rows, and keep the rows' labels."""

    @classmethod
    def of(cls, problem: Problem) -> "Teacher":
        """Returns the model or, given labels, its blend with a wide network that best fits held-out rows."""
        model, weights = problem.model, problem.class_weights
        is_tight = not problem.budget and (model.predict(problem.rows) != problem.labels).sum() <= _FEW_WRONG
        jitter = _TIGHT_JITTER if is_tight else _JITTER
        rows = (problem.all_rows, problem.all_labels, problem.all_class_weights)
        given = (problem.domain, *rows, model, jitter, not problem.budget)
        if problem.warps and problem.warps.strength:
            return cls(*given, warps=problem.warps)
        if not problem.labelled:
            return cls(*given)
        wide, held, labels = _train_wide(problem), problem.held_rows, problem.held_labels
        own = _probabilities(model, held)
        gap, error = _probabilities(wide, held) - own, np.eye(len(weights))[labels] - own
        weighted = weights[labels, None] * gap
        share = (weighted * error).sum() / max((weighted * gap).sum(), np.finfo(float).tiny)
        share = float(np.clip(share, 0, 1))
        is_right = (own + share * gap).argmax(axis=1) == labels
        return cls(*given, wide, share, float(np.average(is_right, weights=weights[labels])))

    def pool(self, coding: Coding, count: int, seed: int) -> Pool:
        """Returns `count` points, which must fill whole blocks."""
        features, odds = self.rows.shape[1], self.class_weights[self.labels]
        origins = np.random.default_rng([seed, 9]).choice(len(odds), count, p=odds / odds.sum())
        parts = np.array_split(origins, -(-count * max(features, len(self.class_weights)) // _PART_VALUES))
        keeps_values = count * features <= _MOST_VALUES and not self.warps

        def draw(number: int, origins: Ints) -> Pool:
            rng = np.random.default_rng([seed, 9, number + 1])
            if self.warps:
                return self._warped(coding, origins, self.warps, rng)
            points, targets = self.jittered(origins, rng)
            chances = np.rint(CERTAIN * targets).astype(np.uint8)
            return Pool(coding.encode(points.T), chances, points.T if keeps_values else None)

        jobs = (delayed(draw)(*part) for part in enumerate(parts))
        rows, targets, values = zip(*Parallel(n_jobs=-1, require="sharedmem")(jobs), strict=True)
        if keeps_values:
            return Pool(
                np.concatenate(rows), np.concatenate(targets), np.ascontiguousarray(np.hstack(values))
            )
        order = np.random.default_rng([seed, 10]).permutation(count)  # neighbours may share a warp
        return Pool(np.concatenate(rows)[order], np.concatenate(targets)[order])

    def _warped(self, coding: Coding, origins: Ints, warps: Warps, rng: np.random.Generator) -> Pool:
        blocks = np.array_split(origins, -(-len(origins) // _WARPED_TOGETHER))
        images = (warp(self.rows[one].T.astype(np.float32, order="C"), *warps, rng) for one in blocks)
        certain = np.diag(np.full(len(self.class_weights), CERTAIN, dtype=np.uint8))
        return Pool(np.concatenate([coding.encode(one) for one in images]), certain[self.labels[origins]])

    def jittered(self, origins: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Returns a point near each of these rows, and the probability of each class there."""
        jitter = Jitter(self.domain, self.rows, rng)
        points = jitter.within_class(origins, self.labels, self.jitter)
        if self.like_probes:  # a feature that is constant within a class would never move otherwise
            points[::2] = jitter.near(points[::2])
        if self.wide is None:  # the model's own label is the truth
            return points, np.eye(len(self.class_weights))[self.model.predict(points)]
        own, wide = _probabilities(self.model, points), _probabilities(self.wide, points)
        return points, own + self.wide_share * (wide - own)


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
