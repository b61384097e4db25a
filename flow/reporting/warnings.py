"""Every reason to doubt a result, with its remedy: the `warnings` of report.json."""

from collections.abc import Iterator

import numpy as np

from ...common.arrays import Ints
from ...common.notices import Notice, unfit, warning
from ...common.text import counted, listed, percent, quoted
from ...quantize.options import QuantizeOptions
from ...quantize.results import SearchSummary
from ...train.trees.layer import TreeLayer
from ..store.contents import Run
from ..store.records import PartMetrics
from .evidence import SURE, beats_guessing, mean_recall, pooled, rare, recall_bound, surely_poor

_MUCH_ACCURACY = 0.05
_MUCH_RECALL = 0.25
_MANY_FLIPS = 0.1
"""Without labels. Some flips put a row right, so twice as many are allowed as lost rows."""
_GROSS_ERROR = 0.5  # turns a sure probability into a tie
_BY_HEART = 0.999  # a forest grown in full misses only the rows that contradict each other
_POOR_RECALL = 0.5
_UNLABELLED_ROWS = 50_000
_SAID_BETTER_BY = {
    "constant": {"constant"},
    "near-chance": {"constant", "near-chance"},
    "scaling": {"constant", "near-chance"},
    "imbalance": {"constant", "never-predicted", "poor-recall"},
}
"""For the code of a notice of training, those of the judgements here that make it redundant."""


def find_warnings(run: Run) -> list[Notice]:
    """Those of an unfit result first. The circuit is judged, or until there is one the float model."""
    found = [*_failed_checks(run), *judge_model(run), *_search_doubts(run)]
    said = {doubt.code for doubt in found}
    for notice in run.training.notices:
        if notice.severity != "note" and not said & _SAID_BETTER_BY.get(notice.code, set()):
            found.append(Notice(notice.code, notice.severity, sentence(notice.text)))
    return sorted(found, key=lambda doubt: doubt.severity != "unfit")


def find_notes(run: Run) -> list[str]:
    """The other notices: how the table was read, and what training did."""
    done = (notice.text for notice in run.training.notices if notice.severity == "note")
    return [sentence(text) for text in (*run.training.data.notices, *done)]


def judge_model(run: Run) -> Iterator[Notice]:
    """What the answers on the run's rows show."""
    if run.training.looks_like_regressor:
        yield unfit(
            "regressor",
            "The model looks like a regressor: its output is a quantity, and the label says only whether "
            "that is 0 or more. Import a classifier, or subtract the level that you want to detect from "
            "the model's output.",
        )
    quantization = run.quantization
    if not run.training.metrics:
        yield from _judge_unlabelled(run)
        return
    if by_heart := _knows_rows_by_heart(run):
        yield warning(
            "seen-rows",
            "The trees get every row right, so they were probably trained on these rows, and their accuracy "
            "says nothing of new ones. Give rows that they have not seen, with --data or --test.",
        )
    if quantization:
        # No small circuit can repeat the noise that the trees remember, and it should not.
        if not (by_heart and quantization.search.goal == "smallest"):
            yield from _much_worse(run, run.training.metrics, quantization.metrics)
        yield from _judge_labelled(run, quantization.metrics, "circuit")
    else:
        yield from _judge_labelled(run, run.training.metrics, "model")


def sentence(notice: str) -> str:
    return notice[0].upper() + notice[1:] + ("" if notice.endswith(".") else ".")


def _failed_checks(run: Run) -> Iterator[Notice]:
    restore = "Do not use it: `gatemint export` writes core.v afresh."
    if wrong := next((one for one in run.comparisons if one.mismatches), None):
        count = f"{wrong.mismatches:,} of {counted(wrong.vectors, 'vector')}"
        remedy = "Check the link, and flash the board again." if wrong.engine == "board" else restore
        yield unfit(
            "mismatch", f"The {wrong.engine} engine differs from the fixed-point model on {count}. {remedy}"
        )
    proof = run.proof
    if proof and not proof.proved:
        yield unfit(
            "not-proved",
            "core.v was not proved equal to the fixed-point model. If it was edited, `gatemint export` "
            "restores it; `gatemint prove` gives the reason.",
        )
    elif proof and proof.edited:
        yield warning(
            "edited",
            "core.v has been edited, and the proof holds only for Yosys's reading of it. Another tool may "
            "read it differently, so simulate it in the one that you use.",
        )


def _search_doubts(run: Run) -> Iterator[Notice]:
    if quantization := run.quantization:
        for notice in quantization.search.notices:
            if notice.code != "goal-missed":
                yield Notice(notice.code, notice.severity, sentence(notice.text))
                continue
            make = warning if _is_fair_rounding(quantization.search) else unfit
            yield make(notice.code, f"The goal was not met. {sentence(notice.text)}")


def _is_fair_rounding(search: SearchSummary) -> bool:
    """Whether the user chose the widths and left the tolerance alone, and no row's output is far off."""
    if not search.bits or search.tolerance != QuantizeOptions.tolerance:
        return False
    return search.fitted.max_error is not None and search.fitted.max_error < _GROSS_ERROR


def _knows_rows_by_heart(run: Run) -> bool:
    """Whether imported trees have a leaf for every row and get all right, as on their own training rows."""
    if run.training.imported_from is None or not isinstance(layer := run.float_model.layers[0], TreeLayer):
        return False
    confusion, leaves = pooled(run.training.metrics), sum(len(tree.leaves) for tree in layer.trees)
    return bool(leaves >= confusion.sum() and confusion.trace() >= _BY_HEART * confusion.sum())


def _much_worse(run: Run, before: PartMetrics, after: PartMetrics) -> Iterator[Notice]:
    record = run.quantization
    assert record is not None
    allowed = record.options.get("max_accuracy_loss", 0.0)
    for rows, parts, fidelity in (
        ("test row", ["test"], record.test),
        ("training and validation row", ["train", "validation"], record.search.fitted),
    ):
        if fidelity is None:
            continue
        software, circuit = pooled(before, *parts), pooled(after, *parts)
        lost, total = software.trace() - circuit.trace(), software.sum()
        # McNemar's test: were the two as good as each other, a flip would be as likely to gain as to lose.
        real = lost > SURE * np.sqrt(max(fidelity.flips, lost))
        # With class weights, accuracy may be given up on purpose for the recall of a rare class.
        if (
            real
            and lost > (_MUCH_ACCURACY + allowed) * total
            and mean_recall(circuit) < mean_recall(software)
        ):
            yield unfit(
                "much-worse",
                f"The circuit is much worse than its float model: {percent(circuit.trace() / total)} against "
                f"{percent(software.trace() / total)} on {counted(total, rows)}. {_circuit_remedy(run)}",
            )
            return
    software, circuit = pooled(before), pooled(after)
    lost, counts = np.diag(software - circuit), software.sum(axis=1)
    harmed = (lost > (_MUCH_RECALL + allowed) * counts) & (lost > SURE**2) & (circuit.sum(axis=0) > 0)
    if harmed.any() and mean_recall(circuit) < mean_recall(software):
        worst = np.argmax(harmed * lost / np.maximum(counts, 1))
        yield unfit(
            "much-worse",
            f"The circuit is much worse than its float model on {_named(run, [worst])}: it finds "
            f"{circuit[worst, worst]:,} of {counted(counts[worst], 'row')}, against "
            f"{software[worst, worst]:,}. {_circuit_remedy(run)}",
        )


def _judge_labelled(run: Run, metrics: PartMetrics, subject: str) -> Iterator[Notice]:
    confusion, float_metrics = pooled(metrics), run.training.metrics
    counts, given = confusion.sum(axis=1), confusion.sum(axis=0)
    never = np.flatnonzero((counts > 0) & (given == 0))
    if len(never):
        lost_later = pooled(float_metrics).sum(axis=0)[never].all()
        remedy = _circuit_remedy(run) if lost_later else _model_remedy(run, never)
        if np.count_nonzero(given) == 1:
            yield unfit(
                "constant",
                f"The {subject} is constant, and so no better than guessing: it answers "
                f"{_named(run, [given.argmax()])} for all {counts.sum():,} rows, and never predicts "
                f"{_named(run, never)}. {remedy}",
            )
            return
        rows = counted(counts[never].sum(), "row")
        yield unfit(
            "never-predicted",
            f"The {subject} never predicts {_named(run, never)} ({rows} of the table). {remedy}",
        )

    imported = run.training.imported_from is not None
    missed = np.flatnonzero(rare(counts) & (given > 0) & (recall_bound(confusion) < _POOR_RECALL))
    if np.count_nonzero(counts) > 1 and not beats_guessing(metrics, imported):
        if surely_poor(metrics):
            lost_later = beats_guessing(float_metrics, imported)
            held_out = pooled(metrics, "test") if "test" in metrics else confusion
            yield unfit(
                "near-chance",
                f"The {subject} is no better than guessing: with every class counted alike it gets "
                f"{mean_recall(held_out):.0%} of {counted(held_out.sum(), _rows(metrics))} right, which is "
                f"near chance ({1 / np.count_nonzero(held_out.sum(axis=1)):.0%}) or below it. "
                + (_circuit_remedy(run) if lost_later else _model_remedy(run, missed)),
            )
            return
        yield warning(
            "few-test-rows",
            f"With {counted(metrics['test'].rows if 'test' in metrics else 0, 'test row')}, there are too "
            f"few to show that the {subject} beats luck. Measure more rows of each class.",
        )
    if len(missed) and not len(never):
        found = f"{np.diag(confusion)[missed].sum():,} of {counted(counts[missed].sum(), 'row')}"
        yield warning(
            "poor-recall",
            f"The {subject} finds only {found} of {_named(run, missed)}. {_model_remedy(run, missed)}",
        )


def _judge_unlabelled(run: Run) -> Iterator[Notice]:
    """No record says what was predicted for rows without labels, so they are classified again."""
    model, record = run.float_model, run.quantization
    rows = run.table.values[np.random.default_rng(0).permutation(len(run.table))[:_UNLABELLED_ROWS]]
    software = model.predict(rows)
    tried = counted(len(rows), "row" if len(rows) == len(run.table) else "sampled row")
    if len(rows) > 1 and np.ptp(software) == 0:
        yield unfit(
            "constant",
            f"The model is constant on the table: it answers {_named(run, software[:1])} for all {tried}. "
            "Give --data rows of every class, in the order and at the scale that the model was trained on "
            "(see --standardize).",
        )
    if record is None:
        return
    circuit = run.fixed_model.predict(run.fixed_model.encode(rows)[0])[:, 0]
    flips, never = np.count_nonzero(circuit != software), np.setdiff1d(software, circuit)
    if len(never):
        constant = "is constant, and " if np.ptp(circuit) == 0 else ""
        yield unfit(
            "never-predicted",
            f"The circuit {constant}never predicts {_named(run, never)}, which its float model gives to "
            f"{np.isin(software, never).sum():,} of {tried}. {_circuit_remedy(run)}",
        )
    elif flips > max(SURE**2, (_MANY_FLIPS + record.options.get("max_accuracy_loss", 0.0)) * len(rows)):
        yield unfit(
            "much-worse",
            f"The circuit departs far from its float model: the label differs on {flips:,} of {tried}. "
            + _circuit_remedy(run),
        )


def _circuit_remedy(run: Run) -> str:
    """For what the float model does well, and quantization lost."""
    assert run.quantization is not None
    options = run.quantization.options
    causes = {
        "bits": "use more --bits",
        "max_cells": "raise --max-cells",
        "pick": "--pick a larger circuit",
        "raw_inputs": "leave out --raw-inputs",
        "ranges": "check that --range covers the rows",
        "max_accuracy_loss": "lower --max-accuracy-loss",
    }
    remedies = [remedy for option, remedy in causes.items() if options.get(option)]
    if not remedies:
        remedies = ["set --range for any feature whose range a stray value has stretched", "raise --effort"]
        remedies += ["use --goal faithful"] if options["goal"] == "smallest" else []
    return f"Quantization is the cause: {', or '.join(remedies)}."


def _model_remedy(run: Run, missed: Ints) -> str:
    """For what the float model itself does badly."""
    training, two = run.training, len(run.float_model.classes) == 2
    counts = np.array(training.data.class_counts)
    if any(notice.code == "scaling" for notice in training.notices):
        return f"It does better {'without' if training.options.get('standardize') else 'with'} --standardize."
    if len(missed) and counts[missed].max() < counts.max() / 2:
        threshold = ", or move --threshold" if two else " (--threshold is for two classes only)"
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
    return (
        "The features may say nothing of the label: check --label and the columns that were read, or let "
        "`gatemint tune` try other models."
    )


def _named(run: Run, classes: Ints | list[np.intp]) -> str:
    names = listed(quoted(run.float_model.classes[index]) for index in classes)
    return f"{'class' if len(classes) == 1 else 'classes'} {names}"


def _rows(metrics: PartMetrics) -> str:
    return "test row" if "test" in metrics else "row"


find_doubts = find_warnings
