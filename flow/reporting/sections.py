"""The contents of the tables and lists in the report, some of which the terminal shows too."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ...common.arrays import Floats
from ...common.text import command, counted, listed
from ...sim.proof.scope import CLASSIFIER_CLAIM, FRONT_SIMULATED
from ...spec.decision import Argmax, Index, Sign
from ...spec.dispatch import rule_for
from ...spec.formats import InputFormat, Range
from ...spec.model import FixedModel
from ...spec.ops import Dense, Lookup, Op, Relu, Requantize, Square, Threshold, TruthTable
from ...spec.unknown import Regions
from ..store.arrays import CIRCUITS
from ..store.contents import Run
from ..store.records import ProofRecord, TrialRecord
from .measures import Measure, TextTable, readable
from .tasks import view_of

MOST_FEATURES = 100
"""With more, a table is wide: the page would be too long if it listed them, or each listed row's values."""
FIELDS_LISTED = 12  # of a wide table's input word: enough to show the pattern
_NAMES_LISTED = 40


def input_range(field: InputFormat) -> str:
    low, high = field.decode(np.array(field.range)).tolist()
    return f"{readable(low, high - low)} to {readable(high, high - low)}"


def bit_widths(ranges: Sequence[Range]) -> str:
    widths = [span.bits for span in ranges if span.bits] or [0]
    return counted(widths[0], "bit") if min(widths) == max(widths) else f"{min(widths)} to {max(widths)} bits"


def circuit_steps(model: FixedModel) -> list[tuple[str, str]]:
    """Returns what each operation does, in order, and the widths of its results."""
    used = [field.range for field in model.inputs if field.bits]
    steps = [(f"Take {counted(len(used), 'input')}", bit_widths(used))]
    for op, after in zip(model.ops, model.ranges[1:], strict=True):
        steps.append((op_view(op).describe(op), bit_widths(after)))
    if model.has_label:
        rule = rule_for(model.decision_op, _DECISIONS, "the report")
        steps.append((f"Label: the {rule}", counted(model.outputs[0].bits, "bit")))
    if model.readout:
        actions = [op_view(op).describe(op).lower() for op in model.readout.ops] or ["as it is"]
        what = f"{model.readout.name.capitalize()}: {', then '.join(actions)}"
        steps.append((what, bit_widths(model.readout_ranges[-1])))
    return steps


class OpView(NamedTuple):
    """How the report shows one kind of operation."""

    describe: Callable[[Any], str]
    title: str = ""
    """The title of the column that it ends, in the diagram of the network."""
    edges: Callable[[Any, int], Floats] | None = None
    """If it begins a column: returns the weights into that, from the operation and its number of inputs."""


def _describe_sums(op: Dense) -> str:
    if op.copies:
        return f"{counted(len(op.bias), 'copy', 'copies')} of the values, as wires"
    weights = [abs(weight) for row in op.weights for weight in row if weight]
    largest = f", the largest {max(weights):,}" if weights else ""
    return f"{counted(len(op.bias), 'sum')} over {counted(len(weights), 'nonzero weight')}{largest}"


def _describe_shifts(op: Requantize) -> str:
    least, most = min(op.shifts), max(op.shifts)
    return f"Drop {counted(least, 'low bit') if least == most else f'{least} to {most} low bits'}"


def _describe_tables(op: TruthTable) -> str:
    widest = max((len(node.inputs) for node in op.nodes), default=0)
    tables = f"{counted(len(op.nodes), 'truth table')} of at most {counted(widest, 'bit')}"
    return f"{tables}, giving {counted(len(op.outputs), 'value')}"


_OP_VIEWS: dict[type, OpView] = {
    Dense: OpView(_describe_sums, "sums", lambda op, _: np.array(op.weights, dtype=np.float64)),
    Relu: OpView(lambda _: "ReLU", "sums, ReLU"),
    Requantize: OpView(_describe_shifts),
    Square: OpView(
        lambda _: "Append each value's square",
        "with squares",
        lambda _, given: np.tile(np.eye(given), (2, 1)),
    ),
    Lookup: OpView(
        lambda op: f"Look up in a table of {counted(len(op.entries), 'entry', 'entries')}", "sums, table"
    ),
    Threshold: OpView(
        lambda op: f"{counted(len(op.limits), 'comparison')} with a constant",
        "thresholds",
        lambda op, given: np.eye(given)[list(op.sources)],
    ),
    TruthTable: OpView(_describe_tables, "tables", lambda op, given: np.zeros((len(op.outputs), given))),
}
_DECISIONS: dict[Any, str] = {Sign: "sign of the score", Argmax: "largest score", Index: "last value"}


def op_view(op: Op) -> OpView:
    return rule_for(op, _OP_VIEWS, "the report")


def dropped(run: Run) -> list[str]:
    """Returns sentences that name the features and the neurons that the circuit does without."""
    assert run.quantization is not None
    search, check, names = run.quantization.search, run.fixed_model.unknown, run.float_model.features
    checked = {names[index] for index in check.features} if isinstance(check, Regions) else set()
    groups = {
        "Features dropped": tuple(name for name in search.dropped_features if name not in checked),
        "Features that only the check for unknown input reads": tuple(
            name for name in search.dropped_features if name in checked
        ),
    }
    for number, layer in enumerate(search.dropped_neurons, 1):
        groups[f"Neurons dropped from hidden layer {number}"] = tuple(map(str, layer))
    return [f"{title}: {_some(names)}." for title, names in groups.items() if names]


def _some(names: Sequence[str]) -> str:
    return (
        listed(names, _NAMES_LISTED) if len(names) <= _NAMES_LISTED else f"{len(names):,} ({listed(names)})"
    )


def trial_table(trials: Sequence[TrialRecord], measure: Measure) -> TextTable:
    """Returns the candidates of `tune`, with the mean and the spread of `measure` over the folds."""
    settings = ["rate", "regularization", "epochs"]
    settings += [name for name in ("trees", "depth") if any(name in trial.options for trial in trials)]
    header = ["model", "hidden", *settings, "mean", "spread", "cells (estimate)"]
    return header, [_trial_cells(trial, settings, measure) for trial in trials]


def _trial_cells(trial: TrialRecord, settings: list[str], measure: Measure) -> list[str]:
    options = trial.options
    return [
        options["model"],
        ",".join(map(str, options.get("hidden") or ())) or "-",
        *("-" if number is None else f"{number:.6g}" for number in map(options.get, settings)),
        measure.spell(trial.mean),
        measure.spell(trial.spread),
        "-" if trial.estimated_cells is None else f"{trial.estimated_cells:,}",
    ]


class ParetoRow(NamedTuple):
    family: str
    logic_cells: int
    accuracy: float
    chosen: bool
    """Whether it is the circuit that the folder now holds."""
    command: str | None
    """The command that picks this circuit, or None if an earlier release searched and stored no circuits."""
    rmse: float | None


def pareto_rows(run: Run, folder: Path = Path()) -> list[ParetoRow]:
    """Returns the Pareto front. Its commands name `folder`; by default no path, so that a report can move."""
    assert run.quantization is not None
    search, can_pick = run.quantization.search, run.folder.has(CIRCUITS)
    return [
        ParetoRow(
            one.family,
            one.logic_cells,
            one.accuracy,
            (one.family, one.logic_cells) == (search.family, search.logic_cells),
            command("quantize", folder, "--pick", str(one.logic_cells)) if can_pick else None,
            one.rmse,
        )
        for one in search.front
    ]


def pareto_note(run: Run) -> str:
    """Returns a note on what the sizes count, and on why the chosen circuit is not listed if it is not."""
    assert run.quantization is not None
    if not run.folder.has(CIRCUITS):
        alone = ", and its sizes leave out the front end" if run.front else ""
        return f"An earlier release found this Pareto front{alone}. To pick from it, quantize again."
    form = "with the front end that it needs" if run.front else "in one stage"
    note = f"A size is the estimate of the core's {run.target.title} {run.target.size_name}, {form}."
    if not any(row.chosen for row in pareto_rows(run)):
        note += (
            f" The chosen circuit, of {run.quantization.search.logic_cells:,} {run.target.unit}s, is not "
            "listed: the search judges on all its rows, and a smaller circuit does better on these."
        )
    return f"{note} {view_of(run).explain_search_measure()}".rstrip()


def reported_proof(run: Run) -> ProofRecord | None:
    """Returns the run's proof, which behind a front end speaks of the classifier alone.

    Every account of a proof goes through here, so that none claims too much.
    A folder from release 0.2.0 also records that no sum of the front end can overflow, which was not shown.
    """
    proof = run.proof
    if not (proof and proof.proved and run.front):
        return proof
    claims = tuple(claim for claim in proof.claims if claim.startswith(CLASSIFIER_CLAIM))
    others = (part for part in proof.simulated if "front end" not in part)
    return msgspec.structs.replace(proof, claims=claims, simulated=(FRONT_SIMULATED, *others))


def proof_heading(run: Run) -> str:
    """Returns the line that stands above the claims."""
    proof = run.proof
    assert proof is not None
    if not proof.proved:
        return "Not proved"
    reading = " as Yosys reads it" if proof.edited else ""
    if run.front:
        return f"The {view_of(run).noun} is proved{reading}, and the front end is simulated"
    return f"Proved{reading}"
