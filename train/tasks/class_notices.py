"""The warnings of classification, about a split and about a model that has been measured on it."""

import numpy as np

from ...common.errors import InputError
from ...common.limits import MIN_CLASSES
from ...common.notices import Notice, warning
from ...common.text import listed, quoted
from ...datasets.split import Split
from ...datasets.table import Table
from ..options import TrainOptions
from .metrics import Metrics

_NEAR_CHANCE = 0.2
"""How far from chance towards a perfect score a model must get to pass without a warning."""
_RARE = 1 / 3  # of the commonest class's rows; so few that an unweighted loss gains by giving the class up


def split_unit(table: Table) -> str:
    """Returns the plural name of what a split keeps whole."""
    if table.groups is None:
        return "distinct rows"
    return f"groups ({table.grouped_by or '--group'})"


def missing_classes(table: Table, split: Split) -> list[Notice]:
    assert table.labels is not None

    def names(indices: np.ndarray) -> str:
        return ", ".join(repr(table.classes[index]) for index in indices)

    everything = np.arange(len(table.classes))
    trained, tested = np.unique(table.labels[split.train]), np.unique(table.labels[split.test])
    unit = split_unit(table)
    if not len(tested):
        raise InputError(
            f"the classes of {table.source} ({names(everything)}) are too small to split into training, "
            f"validation and test rows: a class needs 3 {unit} or more"
        )
    if len(trained) < MIN_CLASSES:
        raise InputError(
            f"the training rows of {table.source} hold fewer than two classes: "
            "it needs more rows, or shuffled ones"
        )
    notices = []
    if len(untrained := np.setdiff1d(everything, trained)):
        notices.append(f"No training row has the label {names(untrained)}, so the model cannot learn it.")
    if len(tested) == 1:
        notices.append(
            f"The test rows are all of one class, {names(tested)}, so the test figures say nothing about "
            f"{names(np.setdiff1d(everything, tested))}."
        )
    elif len(untested := np.setdiff1d(trained, tested)):
        notices.append(f"No test row has the label {names(untested)}: a class needs 3 {unit} to be split.")
    return [warning("class-missing", text) for text in notices]


def no_better_than_guessing(
    classes: tuple[str, ...], metrics: dict[str, Metrics], *, imbalanced: bool
) -> list[Notice]:
    """Returns a warning if the model always gives one answer, and one if it is near chance."""
    answers = np.sum(metrics["train"].confusion, axis=0)
    held_out = np.sum([one.confusion for part, one in metrics.items() if part != "train"], axis=0)
    counts, right = held_out.sum(axis=1), np.diag(held_out)
    recall, accuracy = np.mean(right[counts > 0] / counts[counts > 0]), right.sum() / counts.sum()
    chance, commonest = 1 / np.count_nonzero(counts), counts.max() / counts.sum()
    auc = (metrics.get("test") or metrics["validation"]).auc
    # A model that ranks the rows well has learned, whatever its labels: the imbalance is then the one cause.
    if imbalanced and auc is not None and not is_near(auc, 0.5):
        return []
    notices = []
    if np.count_nonzero(answers) == 1:
        text = (
            f"The model answers {classes[answers.argmax()]!r} for every training row. "
            "Check the label column, or try another --model, a lower --rate or less --regularization."
        )
        notices.append(warning("constant", text))
    if is_near(recall, chance) and is_near(accuracy, commonest):
        text = (
            f"The model is near chance or below it, no better than guessing: it gets {accuracy:.1%} of the "
            f"validation and test rows right, and naming their commonest class gets {commonest:.1%}. "
            "Check the label column and that the features can tell the classes apart, or try `gatemint tune`."
        )
        notices.append(warning("near-chance", text))
    return notices


def missed_rare_classes(
    classes: tuple[str, ...], metrics: dict[str, Metrics], options: TrainOptions, *, can_threshold: bool
) -> list[Notice]:
    """Returns a warning if a rare class is mostly missed, unless the user has said what it is worth."""
    if not metrics or options.class_weight is not None or options.threshold is not None:
        return []
    confusion = np.sum([one.confusion for one in metrics.values()], axis=0)
    counts, right = confusion.sum(axis=1), np.diag(confusion)
    missed = np.flatnonzero((counts < _RARE * counts.max()) & (2 * right < counts))
    if not len(missed):
        return []
    found = listed(f"{right[n]:,} of the {counts[n]:,} rows of {quoted(classes[n])}" for n in missed)
    remedy = ", or move the decision with --threshold" if can_threshold else ""
    text = (
        f"The classes are imbalanced, so accuracy flatters the model: it finds only {found}. "
        f"Train with --class-weight balanced{remedy}."
    )
    return [warning("imbalance", text)]


def is_near(score: float, chance: float) -> bool:
    return bool(score < chance + _NEAR_CHANCE * (1 - chance))
