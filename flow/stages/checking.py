"""The steps that check a core: comparison on an engine, and proof.

A check that fails still records its verdict, so that no report goes on saying that it passed.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Ints
from ...common.errors import CheckError
from ...common.progress import Progress, silent
from ...common.text import command, counted, percent
from ...datasets.table import Table
from ...features.examples import RawSamples
from ...spec.chain import Reference
from ...spec.front.bank.resonators import BankFront
from ..reporting.rows import row_numbers
from ..reporting.summary import row_noun
from ..sources.media import model_input
from ..sources.tables import Source, TableOptions
from ..store.contents import Run
from ..store.folder import StrPath
from ..store.records import PARTS, ProofRecord, record_name, record_of
from .comparison_records import RowsRun, comparison_record, predictions_csv
from .engines import BUILT_ENGINES, WAVEFORM_ENGINES, engine_name, open_engine
from .exporting import refresh_export
from .options import CompareOptions, options_as_keywords
from .predicting import warn_of_clamping
from .publishing import page_step
from .result import Result, save

if TYPE_CHECKING:
    from ...sim.compare import Comparison, Mismatch
    from ...sim.proof.counterexample import Counterexample

_MISMATCHES_SHOWN = 3

log = logging.getLogger("gatemint")


class VerdictError(CheckError):
    """A check that ran to its end and failed. The message ends with how to see one failing input."""

    def __init__(self, finding: str, engine: str = "", values: Sequence[float] = ()) -> None:
        super().__init__(finding)
        self.engine, self.values = engine, values

    def with_waveform_command(self, run: Run) -> CheckError:
        """Returns the error to raise. Only once the results are saved is it known which folder to name."""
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
        required = _required_rows(run, engine.name) if other is None else 0
        found = compare(
            engine,
            core,
            given if isinstance(given, RawSamples) else table.values,
            float_model=run.float_model,
            vectors=options.vectors,
            all_rows=options.all_rows,
            required=required,
            seed=run.training.seed,
            progress=progress,
        )
    parts = np.full(len(table), "all", dtype=object)
    for part in PARTS if other is None else ():
        parts[getattr(run.split, part)] = part
    numbers, indices = row_numbers(table), found.row_indices
    truth = None if table.truth is None else table.truth[indices]
    rows = RowsRun(numbers[indices], parts[indices], truth, table.has_truth[indices], table.as_given[indices])

    stage = "compare-build" if options.engine in BUILT_ENGINES else "compare"
    name = record_name(f"compare-{found.engine}{'' if other is None else '-other'}")
    record = comparison_record(run, found, rows, None if other is None else table.source, given)
    for failed in run.failed_simulations:  # passing on other vectors does not undo a failure
        if (failed.engine, failed.subject) == (found.engine, record.subject) and not found.mismatches:
            run.folder.write_document(stage, record_name(f"compare-{found.engine}-failed"), failed)
    run.folder.write_document(stage, name, record)
    run.folder.write("compare", "predictions.csv", predictions_csv(run, found, rows, given))

    warn_of_clamping(found.clamped)
    if found.mismatches:
        raise _failed_comparison(run, found, numbers)
    _tell_coverage(run, found, given, required)


def _required_rows(run: Run, engine: str) -> int:
    """Returns how many of the stored windows are run however long that takes.

    A filter bank is so slow that a minute may not hold its test rows, which give the hardware's accuracy.
    """
    if engine != "compiled" or not isinstance(run.front, BankFront):
        return 0
    return int(np.isin(run.examples.kept_rows, run.split.test).sum())


def _tell_coverage(run: Run, found: "Comparison", given: Table | RawSamples, required: int) -> None:
    ran, noun = len(found.row_indices), row_noun(run)
    if found.cut_short:
        log.warning(
            "Amaranth's simulator is so slow on this core that only %s of the %s could be run, with no "
            "stalls and no stream for a trigger. `--engine compiled` is far faster, with a C++ compiler.",
            ran,
            counted(found.rows, noun),
        )
    elif isinstance(given, RawSamples) and len(given.readable) == ran < found.rows:
        log.info(
            "The run folder keeps %s of the %s, test %ss first; name their folder to `compare` for all.",
            f"{ran:,}",
            counted(found.rows, noun),
            noun,
        )
    elif required and required == len(run.split.test) and found.coverage < 1:
        log.info(
            "Every test %s was run, and %s of the others. --all-rows runs all that the folder keeps.",
            noun,
            f"{ran - required:,}",
        )
    elif found.coverage < 1:
        log.warning(
            "To stay near a minute, a seeded sample of %s of the %s was run (%s). --all-rows runs them all.",
            f"{ran:,}",
            counted(found.rows, "row"),
            percent(found.coverage),
        )


def _failed_comparison(run: Run, found: "Comparison", numbers: Ints) -> VerdictError:
    share = f"{found.mismatches:,} of {counted(found.vectors, 'vector')}"
    lines = [f"the {found.engine} engine differs from the fixed-point reference on {share}"]
    for one in reversed(found.examples[:_MISMATCHES_SHOWN]):
        title = "a corner or random vector" if one.row is None else f"row {numbers[one.row]}"
        lines += _describe_input(run.reference, title, one.values, one)
    if found.fault:  # it depends on the whole stream, so `predict` on one input would not show it
        lines.insert(1, found.fault)
        if found.engine in WAVEFORM_ENGINES:
            lines.append("With --vcd FILE, the same command writes the waveform.")
    values = () if run.front or found.fault else found.examples[0].values
    return VerdictError("\n".join(lines), found.engine, values)


def prove_step(run: Run, progress: Progress, generated: str | None = None) -> None:
    """Proves core.v. For an edited file, `generated` is what gatemint would write in its place."""
    from ...sim.proof.prover import prove

    model = run.fixed_model
    proof = prove(run.verilog(), run.reference, run.description(), generated=generated, progress=progress)
    run.write_record("prove", record_of(proof, ProofRecord, subject=run.subject))
    if proof.proved:
        return
    lines, values = [f"not proved: {proof.reason}"], []
    if one := proof.counterexample:
        values = [
            float(field.decode(np.array(code))) for field, code in zip(model.inputs, one.codes, strict=True)
        ]
        lines += _describe_input(run.reference, "a failing input", values, one)
    raise VerdictError("\n".join(lines), "compiled", () if run.front else values)


def _describe_input(
    reference: Reference, title: str, values: Sequence[float], one: "Mismatch | Counterexample"
) -> list[str]:
    def named(names: Sequence[str], numbers: Sequence[float]) -> str:
        return "  ".join(f"{name}={number}" for name, number in zip(names, numbers, strict=False))

    features, outputs = (
        [field.name for field in reference.model.inputs],
        [field.name for field in reference.outputs],
    )
    return [
        f"{title}:",
        f"  input            {named(features, values)}",
        f"  input codes      {named(features, one.codes)}",
        f"  reference codes  {named(outputs, one.expected)}",
        f"  hardware codes   {named(outputs, one.actual)}",
    ]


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
        if engine_name(run, options) == "amaranth" or not (options.engine or run.front):
            refresh_export(run, progress)
        compare_step(run, options, progress, other)
    return save(run)


def prove(folder: StrPath, *, progress: Progress = silent) -> Result:
    """Proves core.v, as it stands on disk, against the fixed-point model, or raises CheckError."""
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
    """Wraps a stage that adds to a run. Redraws report.html if there is one, and saves a failed verdict."""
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
