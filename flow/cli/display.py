"""What each command prints when it is done."""

from collections.abc import Iterable, Sequence

import msgspec
from rich.text import Text

from ...common.notices import Notice
from ...common.text import counted, listed, percent, printable
from ...fpga.toolchain.size import Size
from ...train.options import TrainOptions
from ..reporting import sections
from ..reporting.classification import describe_classes, recall_table
from ..reporting.classification.warnings import judge_model
from ..reporting.families import CIRCUIT_FAMILIES, describe_model, error_name
from ..reporting.front import change_table, describe_front
from ..reporting.summary import accuracy_name, describe_circuit, describe_data, verdict
from ..reporting.warnings import find_warnings
from ..stages.predicting import class_name
from ..store.contents import BITSTREAM, Run
from .console import say, show_table

_STYLES = {"plain": "bold", "good": "bold green", "bad": "bold red", "open": "bold yellow"}
_TRIALS_SHOWN = 15
_CLASSES_SHOWN = 12


def show_summary(run: Run) -> None:
    _show_verdict(run)
    _show_files(run)


def show_run(run: Run) -> None:
    show_quantization(run)
    _show_files(run)


def _show_heading(run: Run, warnings: Iterable[Notice]) -> None:
    for warning in warnings:
        say(f"warning: {warning.text}", "bold red" if warning.severity == "unfit" else "yellow")
    say(f"{describe_model(run.float_model)} for {describe_data(run)}", "bold")


def _show_verdict(run: Run) -> None:
    say()
    _show_heading(run, find_warnings(run))
    found = [finding for finding in verdict(run) if finding.tone != "missing"]
    show_table((), [(one.title, Text(printable(one.value), _STYLES[one.tone]), one.detail) for one in found])
    if run.quantization:
        say(describe_circuit(run))
    _show_front_end(run)


def _show_front_end(run: Run) -> None:
    if run.front:
        say(describe_front(run))
        header, rows = change_table(run)
        if rows:
            show_table(header, rows, right=(1, 2))


def _show_files(run: Run) -> None:
    wanted = ["core.v", "core_tb.v", *([BITSTREAM + run.build.suffix] if run.build else []), "report.html"]
    files = [name for name in wanted if run.folder.has(name)]
    say(f"In {run.folder.path}: {', '.join(files or ['model.json'])}")


def _show_recalls(run: Run) -> None:
    if "test" in run.training.metrics:
        header, rows = recall_table(run)
        say()
        show_table(header, rows[:_CLASSES_SHOWN], right=range(1, 4))
        if len(rows) > _CLASSES_SHOWN:
            say(f"report.json has all {len(rows)} classes.")


def show_training(run: Run) -> None:
    _show_heading(run, judge_model(run))  # the notices of training have just been printed
    rows = []
    for part, one in run.training.metrics.items():
        ratios = ("-" if x is None else f"{x:.3f}" for x in (one.precision, one.recall, one.f1, one.auc))
        rows.append((part, f"{one.rows:,}", percent(one.accuracy), *ratios))
    if rows:
        show_table(("", "rows", "accuracy", "precision", "recall", "F1", "AUC"), rows, right=range(1, 7))
    _show_front_end(run)
    _show_recalls(run)
    say(f"Wrote {run.folder.path / 'model.json'}")


def show_trials(run: Run) -> None:
    from ...train.tuning import describe

    trials = run.training.trials
    folds = len(trials[0].accuracies)
    say(f"Accuracy over {folds} folds of the training and validation rows, best first", "bold")
    show_table(*sections.trial_table(trials[:_TRIALS_SHOWN]), right=range(2, 8))
    if len(trials) > _TRIALS_SHOWN:
        say(f"report.json has all {len(trials)}.")
    say("Cells are a quick estimate for the core alone; the full search of `quantize` usually finds fewer.")
    best = describe(msgspec.convert(trials[0].options, TrainOptions))
    say(f"The best, as flags for `run`: {best} --seed {run.training.seed}\n")


def show_quantization(run: Run) -> None:
    assert run.quantization is not None
    _show_verdict(run)
    widths = [f"{field.name} {field.bits}" for field in run.fixed_model.inputs if field.bits]
    say(f"Input bits: {listed(widths, 12) or 'none'}")
    for sentence in sections.dropped(search := run.quantization.search):
        say(sentence)
    _show_recalls(run)
    if search.front:
        _show_pareto_front(run)
    say("\nFixed-point against float", "bold")
    show_table(*sections.fidelity_table(run), right=range(1, 4))
    say("\n".join(sections.fidelity_words(run)), "dim")


def _show_pareto_front(run: Run) -> None:
    """Prints plain lines that the terminal wraps, since a table would break a long command."""
    say(
        "\nThe Pareto front: no circuit was both smaller and more accurate, on rows that it did not fit",
        "bold",
    )
    quantity, width = accuracy_name(run), max(len(one.title) for one in CIRCUIT_FAMILIES.values())
    say(f" {'family':{width}}  {run.target.unit + 's':>7}  {quantity}", "bold")
    for one in sections.pareto_rows(run, run.folder.path):
        figures = f"{one.logic_cells:7,}  {percent(one.accuracy):>{len(quantity)}}"
        line = f" {CIRCUIT_FAMILIES[one.family].title:{width}}  {figures}  {'chosen' * one.chosen:6}"
        say(f"{line}  {one.command or ''}".rstrip(), "bold" if one.chosen else "")
    say(sections.pareto_note(run), "dim")


def show_comparison(run: Run) -> None:
    record, model = run.comparisons[-1], run.float_model
    table = f"{record.table}: {describe_classes(model)}" if record.table else describe_data(run)
    say(f"The {record.engine} engine on {table}", "bold")
    measured = record.float_metrics, record.fixed_metrics, record.hardware_metrics
    if accuracies := [
        (part, f"{metrics.rows:,}", *(percent(one[part].accuracy) for one in measured))
        for part, metrics in record.float_metrics.items()
    ]:
        show_table(("accuracy", "rows", "float", "fixed", "hardware"), accuracies, right=range(1, 5))

    def answer(label: int, values: Sequence[float]) -> str:
        name = class_name(model.classes, label)
        return f"{name} ({values[min(label, len(values) - 1)]:.4f})" if values else name

    if record.differing:
        kept = len(record.first_differing)
        some = f", the first {kept}" if record.differing > kept else ""
        say(
            f"{counted(record.differing, 'row')} on which they differ{some}: label ({error_name(model)})",
            "bold",
        )
        rows = [
            (
                str(row.row),
                "-" if row.true_label is None else model.classes[row.true_label],
                answer(row.float_label, row.float_values),
                answer(row.fixed_label, row.fixed_values),
                answer(row.hardware_label, row.hardware_values),
            )
            for row in record.first_differing
        ]
        show_table(("row", "true", "float", "fixed", "hardware"), rows, right=(0,))
    rows_run = f"{record.rows_run:,} of {counted(record.rows, 'row')}"
    say(
        f"{counted(record.mismatches, 'mismatch', 'mismatches')} on {counted(record.vectors, 'vector')} "
        f"({rows_run}, {'worst cases' if run.front else 'corners'} and random codes)",
        _STYLES["bad" if record.mismatches else "good"],
    )
    error = "" if record.max_error is None else f"; largest {error_name(model)} error {record.max_error:.4f}"
    say(f"{counted(record.flips, 'flip')} against the float model{error}")


def show_proof(run: Run) -> None:
    proof = sections.reported_proof(run)
    assert proof is not None
    joint = ". Method: " if run.front else ": "
    say(sections.proof_heading(run) + joint + proof.method, _STYLES["open" if proof.edited else "good"])
    for claim in proof.claims:
        say(f"  proved: {claim}")
    for claim in proof.simulated:
        say(f"  left to simulation: {claim}")


def show_size(size: Size) -> None:
    say(f"core.v by itself, synthesised by Yosys for {size.target}", "bold")
    counts = {"Lookup tables": size.lookup_tables, "Registers": size.registers, "Block RAMs": size.block_rams}
    show_table((), [(title, f"{count:,}") for title, count in counts.items()], right=(1,))
    say("All cells: " + ", ".join(f"{count:,} {kind}" for kind, count in size.cells.items()))


def show_boards() -> None:
    from ...fpga.boards import BOARDS

    rows = []
    for name, board in BOARDS.items():
        capacity = f"{board.capacity.logic_cells:,}", str(board.capacity.block_rams)
        tools = "installed" if board.installed else f"needs the {board.family} extra"
        rows.append((name, board.title, board.device, *capacity, f"{board.clock_hz / 1e6:g} MHz", tools))
    header = ("--board", "", "device", "logic cells", "block RAMs", "clock", "tools")
    show_table(header, rows, right=(3, 4, 5))
