"""The warnings that a classifier's answers give, each with its remedy."""

from collections.abc import Iterator

import numpy as np

from ....common.arrays import Ints
from ....common.notices import Notice, unfit, warning
from ....common.text import counted, listed, percent, quoted
from ....train.trees.layer import TreeLayer
from ...store.contents import Run
from ...store.records import PartMetrics, QuantizeRecord
from ..judging import SURE, UNINFORMATIVE, circuit_remedy, sampled_rows, scaling_remedy
from .evidence import beats_guessing, mean_recall, pooled, pooled_unknown, rare, recall_bound, surely_poor

_MUCH_ACCURACY, _MUCH_RECALL = 0.05, 0.25  # losses that make a circuit much worse than its float model
_MANY_FLIPS = 0.1  # for rows without labels: twice `_MUCH_ACCURACY`, since some flips put a row right
_BY_HEART = 0.999  # a forest grown in full misses only the rows that contradict each other
_POOR_RECALL = 0.5


def judge_classifier(run: Run) -> Iterator[Notice]:
    """Yields the warnings that the circuit's answers give, or the float model's until there is a circuit."""
    if run.training.looks_like_regressor:
        yield unfit(
            "regressor",
            "The model looks like a regressor: its output is a quantity, and the label says only whether "
            "that is 0 or more. If it predicts a quantity, import it with --task regression. Otherwise "
            "import a classifier, or subtract the level that you want to detect from the model's output.",
        )
    if not run.training.metrics:
        yield from _judge_unlabelled(run)
        return
    if by_heart := _knows_rows_by_heart(run):
        yield warning(
            "seen-rows",
            "The trees get every row right, so they were probably trained on these rows, and their accuracy "
            "says nothing of new ones. Give rows that they have not seen, with --data or --test.",
        )
    if quantization := run.quantization:
        # No small circuit can repeat the noise that the trees remember, and it should not.
        if not (by_heart and quantization.search.goal == "smallest"):
            yield from _much_worse(run, quantization)
        yield from _judge_labelled(run, quantization.metrics, "circuit")
    else:
        yield from _judge_labelled(run, run.training.metrics, "model")


def _knows_rows_by_heart(run: Run) -> bool:
    """Returns whether imported trees have a leaf for every row and get all right, as on training rows."""
    if run.training.imported_from is None or not isinstance(layer := run.float_model.layers[0], TreeLayer):
        return False
    confusion, leaves = pooled(run.training.metrics), sum(len(tree.leaves) for tree in layer.trees)
    return bool(leaves >= confusion.sum() and confusion.trace() >= _BY_HEART * confusion.sum())


def _much_worse(run: Run, record: QuantizeRecord) -> Iterator[Notice]:
    """Judges what quantization lost. Rows that were unknown are no loss of its making."""
    before, after = run.training.metrics, record.metrics
    allowed = record.options.get("max_accuracy_loss", 0.0)
    for rows, parts, fidelity in (
        ("test row", ["test"], record.test),
        ("training and validation row", ["train", "validation"], record.search.fitted),
    ):
        if fidelity is None:
            continue
        software, circuit = pooled(before, *parts), pooled(after, *parts)
        lost, total = software.trace() - circuit.trace() - pooled_unknown(after, *parts).sum(), software.sum()
        # McNemar's test: were the two as good as each other, a flip would be as likely to gain as to lose.
        real = lost > SURE * np.sqrt(max(fidelity.flips, lost))
        much = lost > (_MUCH_ACCURACY + allowed) * total
        # With class weights, accuracy may be given up on purpose for the recall of a rare class.
        if real and much and mean_recall(circuit) < mean_recall(software):
            yield unfit(
                "much-worse",
                f"The circuit is much worse than its float model: {percent(circuit.trace() / total)} against "
                f"{percent(software.trace() / total)} on {counted(total, rows)}. {circuit_remedy(run)}",
            )
            return
    software, circuit = pooled(before), pooled(after)
    lost, counts = np.diag(software - circuit) - pooled_unknown(after), software.sum(axis=1)
    harmed = (lost > (_MUCH_RECALL + allowed) * counts) & (lost > SURE**2) & (circuit.sum(axis=0) > 0)
    if harmed.any() and mean_recall(circuit) < mean_recall(software):
        worst = np.argmax(harmed * lost / np.maximum(counts, 1))
        yield unfit(
            "much-worse",
            f"The circuit is much worse than its float model on {_named(run, [worst])}: it finds "
            f"{circuit[worst, worst]:,} of {counted(counts[worst], 'row')}, against "
            f"{software[worst, worst]:,}. {circuit_remedy(run)}",
        )


def _judge_labelled(run: Run, metrics: PartMetrics, subject: str) -> Iterator[Notice]:
    confusion, float_metrics = pooled(metrics), run.training.metrics
    counts, predicted = confusion.sum(axis=1), confusion.sum(axis=0)
    never = np.flatnonzero((counts > 0) & (predicted == 0))
    if len(never):
        lost_later = pooled(float_metrics).sum(axis=0)[never].all()
        remedy = circuit_remedy(run) if lost_later else _model_remedy(run, never)
        if np.count_nonzero(predicted) == 1:
            yield unfit(
                "constant",
                f"The {subject} is constant, and so no better than guessing: it answers "
                f"{_named(run, [predicted.argmax()])} for all {counts.sum():,} rows, and never predicts "
                f"{_named(run, never)}. {remedy}",
            )
            return
        rows = counted(counts[never].sum(), "row")
        yield unfit(
            "never-predicted",
            f"The {subject} never predicts {_named(run, never)} ({rows} of the table). {remedy}",
        )

    imported = run.training.imported_from is not None
    missed = np.flatnonzero(rare(counts) & (predicted > 0) & (recall_bound(confusion) < _POOR_RECALL))
    if np.count_nonzero(counts) > 1 and not beats_guessing(metrics, imported):
        if surely_poor(metrics):
            lost_later = beats_guessing(float_metrics, imported)
            tested = pooled(metrics, "test")
            held_out, noun = (tested, "test row") if tested.any() else (confusion, "row")
            yield unfit(
                "near-chance",
                f"The {subject} is no better than guessing: with every class counted alike it gets "
                f"{mean_recall(held_out):.0%} of {counted(held_out.sum(), noun)} right, which is "
                f"near chance ({1 / np.count_nonzero(held_out.sum(axis=1)):.0%}) or below it. "
                + (circuit_remedy(run) if lost_later else _model_remedy(run, missed)),
            )
            return
        yield warning(
            "few-test-rows",
            f"With {counted(pooled(metrics, 'test').sum(), 'test row')}, there are too "
            f"few to show that the {subject} beats luck. Measure more rows of each class.",
        )
    if len(missed) and not len(never):
        found = f"{np.diag(confusion)[missed].sum():,} of {counted(counts[missed].sum(), 'row')}"
        yield warning(
            "poor-recall",
            f"The {subject} finds only {found} of {_named(run, missed)}. {_model_remedy(run, missed)}",
        )


def _judge_unlabelled(run: Run) -> Iterator[Notice]:
    """Classifies the rows again, since no record says what was predicted for rows without labels."""
    model, record = run.float_model, run.quantization
    rows, tried = sampled_rows(run)
    software = model.predict(rows)
    if len(rows) > 1 and np.ptp(software) == 0:
        yield unfit(
            "constant",
            f"The model is constant on the table: it answers {_named(run, software[:1])} for all {tried}. "
            "Give --data rows of every class, in the order and at the scale that the model was trained on "
            "(see --standardize).",
        )
    if record is None:
        return
    circuit = run.fixed_model.run(rows).labels
    flips, never = np.count_nonzero(circuit != software), np.setdiff1d(software, circuit)
    if len(never):
        constant = "is constant, and " if np.ptp(circuit) == 0 else ""
        yield unfit(
            "never-predicted",
            f"The circuit {constant}never predicts {_named(run, never)}, which its float model gives to "
            f"{np.isin(software, never).sum():,} of {tried}. {circuit_remedy(run)}",
        )
    elif flips > max(SURE**2, (_MANY_FLIPS + record.options.get("max_accuracy_loss", 0.0)) * len(rows)):
        yield unfit(
            "much-worse",
            f"The circuit departs far from its float model: the label differs on {flips:,} of {tried}. "
            + circuit_remedy(run),
        )


def _model_remedy(run: Run, missed: Ints) -> str:
    """Returns the advice for a fault of the float model, which misses the classes in `missed`."""
    training, counts = run.training, np.array(run.training.data.class_counts)
    if remedy := scaling_remedy(run):
        return remedy
    if len(missed) and counts[missed].max() < counts.max() / 2:
        binary = run.float_model.task.binary
        threshold = ", or move --threshold" if binary else " (--threshold is for two classes only)"
        if training.imported_from:
            return f"The classes are imbalanced: train it again with weights (--class-weight){threshold}."
        if training.class_weights:
            return f"The classes are imbalanced: measure more rows, or raise the --class-weight{threshold}."
        return f"The classes are imbalanced: train with --class-weight balanced{threshold}."
    if run.float_model.cut:
        return "Check --threshold, which decides from which score the label is positive."
    if training.imported_from:
        return (
            "Check the order of the columns, which label is which class, and whether the model was trained "
            "on scaled values (--standardize)."
        )
    return UNINFORMATIVE


def _named(run: Run, classes: Ints | list[np.intp]) -> str:
    names = listed(quoted(run.float_model.classes[index]) for index in classes)
    return f"{'class' if len(classes) == 1 else 'classes'} {names}"
