"""The steps that check a core: comparison on an engine, and proof.

A check that fails still records its verdict, so that no report goes on saying that it passed.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Floats, Ints
from ...common.errors import CheckError
from ...common.progress import Progress, silent
from ...common.text import command, counted, percent
from ...datasets.table import UNLABELLED, Table
from ...features.examples import RawSamples
from ...quantize.goals.fidelity import comparable, readout_values
from ...spec.model import FixedModel
from ...train.metrics import measure, ranking
from ..reporting.summary import value_names
from ..sources.media import model_input
from ..sources.tables import Source, TableOptions
from ..store.contents import Run
from ..store.folder import StrPath
from ..store.records import PARTS, CompareRecord, PartMetrics, ProofRecord, RowRecord, record_name
from .engines import BUILT_ENGINES, WAVEFORM_ENGINES, engine_name, open_engine
from .exporting import refresh_export
from .options import CompareOptions, options_as_keywords
from .predicting import csv_lines, float_values, label_cells, origin_cells, row_numbers, warn_of_clamping
from .publishing import page_step
from .result import Result, save

if TYPE_CHECKING:
    from ...sim.compare import Comparison, Mismatch
    from ...sim.proof.counterexample import Counterexample

_ROWS_KEPT = 20
_MISMATCHES_SHOWN = 3

log = logging.getLogger("gatemint")


class VerdictError(CheckError):
    """A check that ran to its end and failed. The message ends with how to see one failing input."""

    def __init__(self, finding: str, engine: str = "", values: Sequence[float] = ()) -> None:
        super().__init__(finding)
        self.engine, self.values = engine, values

    def with_waveform_command(self, run: Run) -> CheckError:
        """Only once the results are saved is it known which folder the command must name."""
        if not self.values:
            return CheckError(str(self))
        engine = self.engine if self.engine in WAVEFORM_ENGINES else "netlist"
        values = "--values=" + ",".join(map(repr, self.values))
        line = command("predict", run.folder.path, "--engine", engine, values, "--vcd", "mismatch.vcd")
        whose = "its waveform" if engine == self.engine else "the synthesised core's waveform for it"
        return CheckError(f"{self}\nTo write {whose}:\n  {line}")


def compare_step(
    run: Run, options: CompareOptions, progress: Progress, other: Table | RawSamples | None = None
) -> None:
    """Compares on the run's own rows, or on `other`. Raises VerdictError after recording any mismatch."""
    from ...sim.compare import compare

    given = run.own_input if other is None else other
    table, core = given.table if isinstance(given, RawSamples) else given, run.core()
    with closing(open_engine(run, options, progress)) as engine:
        found = compare(
            engine,
            core,
            given if isinstance(given, RawSamples) else table.values,
            float_model=run.float_model,
            vectors=options.vectors,
            all_rows=options.all_rows,
            seed=run.training.seed,
            progress=progress,
        )
    parts = np.full(len(table), "all", dtype=object)
    for part in PARTS if other is None else ():
        parts[getattr(run.split, part)] = part
    parts = parts[found.row_indices]
    truth = None if table.labels is None else table.labels[found.row_indices]
    numbers = row_numbers(table)

    stage = "compare-build" if options.engine in BUILT_ENGINES else "compare"
    name = record_name(f"compare-{found.engine}{'' if other is None else '-other'}")
    record = _record(run, found, truth, parts, numbers, None if other is None else table.source)
    for failed in run.failed_simulations:  # passing on other vectors does not undo a failure
        if (failed.engine, failed.subject) == (found.engine, record.subject) and not found.mismatches:
            run.folder.write_document(stage, record_name(f"compare-{found.engine}-failed"), failed)
    run.folder.write_document(stage, name, record)
    run.folder.write("compare", "predictions.csv", _predictions(run, found, truth, parts, numbers, given))

    warn_of_clamping(found.clamped)
    if found.mismatches:
        raise _failed_comparison(run, found, numbers)
    if isinstance(given, RawSamples) and len(given.readable) == len(found.row_indices) < found.rows:
        log.info(
            "The run folder keeps %s of the %s, test images first; name their folder to `compare` for all.",
            f"{len(given.readable):,}",
            counted(found.rows, "image"),
        )
    elif found.coverage < 1:
        log.warning(
            "To stay near a minute, a seeded sample of %s of the %s was run (%s). --all-rows runs them all.",
            f"{len(found.row_indices):,}",
            counted(found.rows, "row"),
            percent(found.coverage),
        )


def _failed_comparison(run: Run, found: "Comparison", numbers: Ints) -> VerdictError:
    lines = [f"the {found.engine} engine differs from the fixed-point reference on "]
    lines[0] += f"{found.mismatches:,} of {counted(found.vectors, 'vector')}"
    for one in reversed(found.examples[:_MISMATCHES_SHOWN]):
        title = "a corner or random vector" if one.row is None else f"row {numbers[one.row]}"
        lines += _show(run.fixed_model, title, one.values, one)
    if found.fault:  # it depends on the whole stream, so `predict` on one input would not show it
        lines.insert(1, found.fault)
        if found.engine in WAVEFORM_ENGINES:
            lines.append("With --vcd FILE, the same command writes the waveform.")
    values = () if run.front or found.fault else found.examples[0].values
    return VerdictError("\n".join(lines), found.engine, values)


def prove_step(run: Run, progress: Progress, generated: str | None = None) -> None:
    """`generated` is what gatemint would write as core.v, where the file may differ from that."""
    from ...sim.proof.prover import prove

    model = run.fixed_model
    proof = prove(run.verilog(), run.reference, run.description(), generated=generated, progress=progress)
    found = {name: getattr(proof, name) for name in ProofRecord.__struct_fields__ if name != "subject"}
    run.folder.write_document("prove", record_name("prove"), ProofRecord(subject=run.subject, **found))
    if proof.proved:
        return
    lines, values = [f"not proved: {proof.reason}"], []
    if one := proof.counterexample:
        values = [
            float(field.decode(np.array(code))) for field, code in zip(model.inputs, one.codes, strict=True)
        ]
        lines += _show(model, "a failing input", values, one)
    raise VerdictError("\n".join(lines), "compiled", () if run.front else values)


def _show(
    model: FixedModel, title: str, values: Sequence[float], one: "Mismatch | Counterexample"
) -> list[str]:
    def named(names: Sequence[str], numbers: Sequence[float]) -> str:
        return "  ".join(f"{name}={number}" for name, number in zip(names, numbers, strict=False))

    features, outputs = [field.name for field in model.inputs], [field.name for field in model.outputs]
    return [
        f"{title}:",
        f"  input            {named(features, values)}",
        f"  input codes      {named(features, one.codes)}",
        f"  reference codes  {named(outputs, one.expected)}",
        f"  hardware codes   {named(outputs, one.actual)}",
    ]


def _values(run: Run, found: "Comparison") -> tuple[Floats, Floats, Floats]:
    """The float, fixed and hardware outputs, as what `--tolerance` bounds; none from a label-only circuit."""
    assert found.float_scores is not None
    head, fixed = run.float_model.head, run.fixed_model
    software = comparable(head, found.float_scores)
    reference, hardware = (readout_values(head, fixed, outputs) for outputs in (found.fixed, found.hardware))
    if reference is None or hardware is None:
        return software, software[:, :0], software[:, :0]
    return software, reference, hardware


def _record(
    run: Run, found: "Comparison", truth: Ints | None, parts: np.ndarray, numbers: Ints, table: str | None
) -> CompareRecord:
    assert found.float_labels is not None and found.float_scores is not None
    software, fixed, hardware = _values(run, found)

    def metrics(predicted: Ints, values: Floats) -> PartMetrics:
        classes, scores = len(run.float_model.classes), ranking(run.float_model.head, values)
        if truth is None or (found.hardware[:, 0] >= classes).any():  # a faulty circuit may name no class
            return {}
        masks = {part: (parts == part) & (truth != UNLABELLED) for part in (*PARTS, "all")}
        return {
            part: measure(truth[mask], predicted[mask], classes, None if scores is None else scores[mask])
            for part, mask in masks.items()
            if mask.any()
        }

    rows = tuple(
        RowRecord(
            row=int(numbers[found.row_indices[at]]),
            true_label=None if truth is None or truth[at] == UNLABELLED else int(truth[at]),
            float_label=int(found.float_labels[at]),
            fixed_label=int(found.fixed[at, 0]),
            hardware_label=int(found.hardware[at, 0]),
            float_values=tuple(software[at].tolist()),
            fixed_values=tuple(fixed[at].tolist()),
            hardware_values=tuple(hardware[at].tolist()),
        )
        for at in found.differing[:_ROWS_KEPT]
    )
    return CompareRecord(
        subject=run.subject,
        sequence=1 + max((earlier.sequence for earlier in run.comparisons), default=0),
        engine=found.engine,
        table=table,
        vectors=found.vectors,
        mismatches=found.mismatches,
        flips=found.flips,
        max_error=found.max_error,
        clamped=found.clamped,
        rows=found.rows,
        rows_run=len(found.row_indices),
        float_metrics=metrics(found.float_labels, found.float_scores),
        fixed_metrics=metrics(found.fixed[:, 0], run.fixed_model.decode(found.fixed)),
        hardware_metrics=metrics(found.hardware[:, 0], run.fixed_model.decode(found.hardware)),
        differing=len(found.differing),
        first_differing=rows,
    )


def _predictions(
    run: Run,
    found: "Comparison",
    truth: Ints | None,
    parts: np.ndarray,
    numbers: Ints,
    given: Table | RawSamples,
) -> bytes:
    """predictions.csv: the three models side by side, on each row that was run."""
    assert found.float_labels is not None and found.float_scores is not None
    model, fixed = run.float_model, run.fixed_model
    columns = {"row": numbers[found.row_indices], "split": parts}
    labels = {
        "true": truth,
        "float": found.float_labels,
        "fixed": found.fixed[:, 0],
        "hardware": found.hardware[:, 0],
    }
    for source, indices in labels.items():
        if indices is not None:
            columns[f"{source}_label"] = label_cells(model.classes, indices)
    values = {
        "float": float_values(model, found.float_scores),
        "fixed": fixed.decode(found.fixed),
        "hardware": fixed.decode(found.hardware),
    }
    for source, array in values.items():
        columns |= {
            f"{source}_{name}": column for name, column in zip(value_names(model), array.T, strict=False)
        }
    if isinstance(given, RawSamples):
        rows = found.row_indices
        columns |= origin_cells(given.origins.sources(rows), given.origins.window[rows])
    return "".join(csv_lines(columns)).encode()


@options_as_keywords
def compare(
    folder: StrPath,
    table: Source = None,
    *,
    labels: ArrayLike | None = None,
    reading: TableOptions | None = None,
    options: CompareOptions,
    progress: Progress = silent,
) -> Result:
    """Runs the run's own rows or `table`, then corners and random vectors. A mismatch raises CheckError."""
    run = Run.open(folder, claiming=["predictions.csv"])
    run.require_export()
    other = None if table is None else model_input(run, table, labels, reading or TableOptions(), progress)
    with adding_to(run, progress):
        if engine_name(run, options) == "amaranth":
            refresh_export(run, progress)
        compare_step(run, options, progress, other)
    return save(run)


def prove(folder: StrPath, *, progress: Progress = silent) -> Result:
    """Prove core.v, as it stands on disk, against the fixed-point model. CheckError if that fails."""
    from ...hdl.export.verilog import core_verilog

    run = Run.open(folder)
    name = run.require_export().name
    # An earlier release may have written the same design in other words, and that is no edit.
    generated = core_verilog(run.core(), name) if run.folder.is_edited("core.v") else None
    with adding_to(run, progress):
        prove_step(run, progress, generated)
    return save(run)


@contextmanager
def adding_to(run: Run, progress: Progress) -> Iterator[None]:
    """For a stage that adds to a run: the page, if there is one, follows, and a failed check is recorded."""
    page = run.page
    try:
        yield
    except VerdictError as error:
        if page:
            page_step(run, page.pair, progress)
        save(run)
        raise error.with_waveform_command(run) from None
    if page:
        page_step(run, page.pair, progress)
