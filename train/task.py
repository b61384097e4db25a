"""What a model is asked to predict. Code that differs from one task to the next belongs here."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..common.arrays import Floats, Ints, as_rows
from ..common.errors import InputError
from ..common.notices import Notice
from ..datasets.split import Split
from ..datasets.table import Table
from ..spec.decision import Argmax, Sign, decision_for
from .losses import BinaryCrossEntropy, CrossEntropy, Head, Hinge, LossFunction
from .metrics import Metrics, mean_auc
from .notices import missed_rare_classes, missing_classes, no_better_than_guessing
from .options import TrainOptions


@dataclass(frozen=True)
class Task:
    """Classification among this many classes. Two share one score, which is that of the second."""

    classes: int

    @classmethod
    def of(cls, table: Table) -> "Task":
        """Returns the task that a table sets for training, and refuses a table that cannot be trained on."""
        if table.labels is None:
            raise InputError(f"{table.source} has no labels to train on")
        if not len(table) or not table.features:
            raise InputError(f"{table.source} has no {'features' if len(table) else 'rows'} to train on")
        as_rows(table.values, len(table.features))
        if not np.ptp(table.labels):
            raise InputError(
                f"every row of {table.source} has the label {table.classes[table.labels[0]]!r}; "
                "training needs two classes or more"
            )
        return cls(len(table.classes))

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
    def loss(self) -> CrossEntropy:
        """The loss that networks and trees minimise."""
        return BinaryCrossEntropy() if self.binary else CrossEntropy()

    @property
    def head(self) -> Head:
        """The head of a model whose scores are logits."""
        return self.loss.head

    def loss_for(self, head: Head) -> LossFunction:
        return Hinge() if head == "margin" else self.loss

    def targets(self, labels: Ints) -> Floats:
        """Returns a column for each score, with 1 where that score stands for the row's class."""
        return (labels[:, None] == np.array(self.scored)).astype(np.float64)

    def probabilities(self, logits: Floats) -> Floats:
        """Returns the probability of the class that each score stands for."""
        return self.loss.probabilities(logits)

    def measure(self, true: ArrayLike, predicted: ArrayLike, scores: ArrayLike | None = None) -> Metrics:
        labels, guessed = np.asarray(true, dtype=np.int64), np.asarray(predicted, dtype=np.int64)
        if labels.ndim != 1 or labels.shape != guessed.shape:
            raise InputError(
                f"true classes of shape {labels.shape} do not match predictions of {guessed.shape}"
            )
        if any(((indices < 0) | (indices >= self.classes)).any() for indices in (labels, guessed)):
            raise InputError(f"class indices must be from 0 to {self.classes - 1}")
        confusion = np.bincount(labels * self.classes + guessed, minlength=self.classes**2)
        auc = None if scores is None else mean_auc(labels, np.asarray(scores, dtype=np.float64), self.scored)
        return Metrics.of(confusion.reshape(self.classes, -1), self.scored, auc)

    def measure_parts(
        self, table: Table, split: Split, predicted: Ints, scores: Floats | None = None
    ) -> dict[str, Metrics]:
        """Returns the metrics of each part that has rows, by its name. A table without labels has none."""
        return {
            part: self.measure(table.labels[rows], predicted[rows], None if scores is None else scores[rows])
            for part, rows in vars(split).items()
            if len(rows) and table.labels is not None
        }

    def check_split(self, table: Table, split: Split) -> list[Notice]:
        """Returns warnings about a split, and refuses one that cannot both train and test a model."""
        return missing_classes(table, split)

    def warnings(
        self, names: tuple[str, ...], metrics: dict[str, Metrics], options: TrainOptions, *, trained: bool
    ) -> list[Notice]:
        """Returns warnings about a model with these class names, which was `trained` here or imported."""
        found = missed_rare_classes(names, metrics, options, can_threshold=self.binary)
        return found + no_better_than_guessing(names, metrics, imbalanced=bool(found)) if trained else found


def measure(
    true: ArrayLike, predicted: ArrayLike, n_classes: int, scores: ArrayLike | None = None
) -> Metrics:
    """Returns the metrics of predicted class indices. With no rows every figure is 0, as is `Metrics.rows`.

    `scores` rank the rows for `auc`: a column for each class or, of two classes, one for the second.
    """
    return Task(n_classes).measure(true, predicted, scores)
