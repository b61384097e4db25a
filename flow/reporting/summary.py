"""What a run found: as report.json for programs, and as the verdict that people read first."""

from typing import Any, Literal, NamedTuple

import msgspec

from ...common.text import counted, percent
from ...spec.ops import Square
from ...train.tasks.metrics import Metrics
from ..store.contents import BITSTREAM, Run
from ..store.records import PARTS, CompareRecord, PartMetrics
from . import classification
from .families import CIRCUIT_FAMILIES, describe_model, error_name
from .front import front_document
from .media import MEDIA
from .sections import pareto_rows, reported_proof
from .warnings import find_warnings, sentence

ENGINE_TITLES = {
    "fixed": "the fixed-point reference",
    "amaranth": "Amaranth's simulator",
    "compiled": "core.v, compiled",
    "netlist": "the simulated netlist",
    "bitstream": "the simulated bitstream",
    "board": "the device on the serial port",
}


class Finding(NamedTuple):
    title: str
    value: str
    detail: str
    tone: Literal["plain", "good", "bad", "open", "missing"] = "plain"


def report_document(run: Run) -> dict[str, Any]:
    """Returns the contents of report.json. The member of a stage that has not run is null."""
    model, training, quantization = run.float_model, run.training, run.quantization
    comparisons, simulation, build = run.comparisons, run.simulation, run.build
    proof = reported_proof(run)
    quantize = quantization and {
        "options": quantization.options,
        **msgspec.structs.asdict(quantization.search),
        "notices": [notice.text for notice in quantization.search.notices],
        "front": [row._asdict() for row in pareto_rows(run)],
        "test": quantization.test,
        "target": quantization.target,
        "depth": quantization.depth,
    }
    document = {
        "warnings": [notice.text for notice in find_warnings(run)],
        "data": {
            **msgspec.structs.asdict(training.data),
            "features": model.features,
            "classes": model.classes,
            "positive": classification.positive_class(model),
        },
        "model": {
            "description": describe_model(model),
            "imported_from": training.imported_from,
            "options": training.options,
            "notices": [notice.text for notice in training.notices],
        },
        "front": run.front and front_document(run),
        "float": _by_part(training.metrics),
        "fixed": quantization and _by_part(quantization.metrics),
        "hardware": simulation and _by_part(simulation.hardware_metrics),
        "tune": training.trials or None,
        "quantize": quantize,
        "core": run.export,
        "compare": _comparison(comparisons[-1]) if comparisons else None,
        "comparisons": [_comparison(one) for one in comparisons],
        "proof": proof and {**_without(proof, "subject"), "scope": "classifier" if run.front else "core"},
        "build": build
        and {
            **_without(build, "pins", "suffix"),
            "bitstream": BITSTREAM + build.suffix,
            "pins": build.pins.wires,
        },
    }
    return msgspec.json.decode(msgspec.json.encode(document))


def _by_part(metrics: PartMetrics) -> dict[str, Any]:
    return {part: metrics.get(part) or dict.fromkeys(Metrics.__struct_fields__) for part in PARTS}


def _without(record: msgspec.Struct, *names: str) -> dict[str, Any]:
    return {name: value for name, value in msgspec.structs.asdict(record).items() if name not in names}


def _comparison(record: CompareRecord) -> dict[str, Any]:
    hidden = ("subject", "sequence", "float_metrics", "fixed_metrics", "hardware_metrics", "first_differing")
    return {**_without(record, *hidden), "coverage": record.rows_run / record.rows}


def describe_result(run: Run) -> str:
    """Returns a title for the circuit, or for the float model until there is a circuit.

    The smallest circuit may be of another family than the float model that it learned from.
    """
    model, search = run.float_model, run.quantization and run.quantization.search
    if not search or search.goal != "smallest" or search.bits or search.family == model.family == "network":
        return describe_model(model)
    is_kernel = any(isinstance(op, Square) for op in run.fixed_model.ops)
    return describe_model(model) if is_kernel else CIRCUIT_FAMILIES[search.family].title


def describe_circuit(run: Run) -> str:
    """Returns sentences on what the search was asked for, and on which family won."""
    assert run.quantization is not None
    search = run.quantization.search
    if search.bits:
        return f"The circuit is the float model, plainly rounded to {search.bits} bits."
    if search.goal != "smallest":
        quantity = error_name(run.float_model)
        return f"The goal was to keep the {quantity} within {search.tolerance:g} of the float model's."
    teacher = describe_model(run.float_model)
    learned_from = "" if teacher == describe_result(run) else f" The float model: {teacher}."
    if cells := run.quantization.options.get("pick"):
        picked = f"The circuit of {counted(cells, run.target.unit)} was picked from the Pareto front"
        return f"{picked}; it gives only the label.{learned_from}"
    goal = "the smallest circuit that keeps the accuracy"
    if search.max_cells:
        goal = f"the most accurate circuit within {counted(search.max_cells, run.target.unit)}"
    tried = {one.family for one in search.candidates} | {one.family for one in search.front}
    rivals = " and ".join(
        family.title for name, family in CIRCUIT_FAMILIES.items() if name in tried - {search.family}
    )
    text = f"The goal was {goal}; it gives only the label."
    if search.logic_cells is not None:  # older folders had one family, and do not name it
        text += f" The family that won: {CIRCUIT_FAMILIES[search.family].title}"
        text += f" (ahead of {rivals})." if rivals else "."
    return text + learned_from


def describe_data(run: Run) -> str:
    data, model = run.training.data, run.float_model
    rows = counted(data.rows, "synthetic row" if data.synthetic else row_noun(run))
    features = counted(len(model.features), "feature")
    return f"{data.source}: {rows}, {features}, {classification.describe_classes(model)}"


def describe_split(run: Run) -> str:
    """Returns how the rows were divided. A folder of release 0.2.0 shows only the sizes of the parts."""
    if method := run.training.data.split:
        return sentence(method)
    train, validation, test = (len(getattr(run.split, part)) for part in PARTS)
    return f"There are {train:,} training, {validation:,} validation and {test:,} test {row_noun(run)}s."


def row_noun(run: Run) -> str:
    return MEDIA[run.medium].row_noun


def accuracy_name(run: Run) -> str:
    """Returns the name of what the search measures a candidate by."""
    if not run.training.metrics:
        return "agreement with float"
    return "weighted accuracy" if run.training.class_weights else "accuracy"


def verdict(run: Run) -> list[Finding]:
    """Returns the same eight findings for any run. Those of a stage not yet run have the tone "missing"."""
    return [
        _accuracy(run, "Float accuracy", run.training.metrics),
        _circuit_accuracy(run),
        _exactness(run),
        _proof(run),
        *_size_and_speed(run),
        _latency(run),
        _fidelity(run),
    ]


def _missing(title: str, stage: str) -> Finding:
    return Finding(title, "not yet", f"run gatemint {stage}", "missing")


def _accuracy(run: Run, title: str, metrics: PartMetrics, simulation: CompareRecord | None = None) -> Finding:
    data = run.training.data
    if "test" not in metrics:
        reason = "not measured on the test rows" if data.class_counts else "no labels"
        return Finding(title, "unknown", reason, "open")
    test = metrics["test"]
    detail = f"{round(test.accuracy * test.rows):,} of {test.rows:,} "
    detail += "sampled " if simulation and test.rows < run.training.metrics["test"].rows else ""
    detail += "synthetic test rows" if data.synthetic else f"test {row_noun(run)}s"
    detail += ", simulated" if simulation and simulation.engine != "board" else ""
    detail += "" if test.auc is None else f"; AUC {test.auc:.3f}"
    return Finding(title, percent(test.accuracy), detail)


def _circuit_accuracy(run: Run) -> Finding:
    if simulation := run.simulation:
        return _accuracy(run, "Hardware accuracy", simulation.hardware_metrics, simulation)
    if quantization := run.quantization:
        return _accuracy(run, "Fixed-point accuracy", quantization.metrics)
    return _missing("Hardware accuracy", "compare")


def _exactness(run: Run) -> Finding:
    checks = [one for one in run.comparisons if one.engine != "fixed"]
    if not checks:
        return _missing("Bit-exact", "compare")
    shown = next((one for one in checks if one.mismatches), checks[-1])
    detail = f"{counted(shown.mismatches, 'mismatch', 'mismatches')} on {counted(shown.vectors, 'vector')}"
    detail += f" in {ENGINE_TITLES.get(shown.engine, shown.engine)}"
    if shown.mismatches:
        return Finding("Bit-exact", "NO", detail, "bad")
    return Finding("Bit-exact", "yes", detail, "good")


def _proof(run: Run) -> Finding:
    proof = run.proof
    if proof is None:
        return _missing("Proved", "prove")
    if not proof.proved:
        return Finding("Proved", "NO", proof.reason or proof.method, "bad")
    if run.front:
        detail = "the classifier is proved for every input; the front end is only simulated"
        if not proof.edited:
            return Finding("Proved", "yes, the classifier", detail, "good")
        return Finding("Proved", "the classifier, as Yosys reads it", f"core.v was edited: {detail}", "open")
    if proof.edited:
        detail = "core.v was edited: it equals the fixed-point model in Yosys's reading"
        return Finding("Proved", "yes, as Yosys reads it", detail, "open")
    return Finding("Proved", "yes", "core.v equals the fixed-point model for every input", "good")


def _size_and_speed(run: Run) -> list[Finding]:
    build = run.build
    if build is None and run.target.name == "xilinx":
        return [_estimate(run), Finding("Clock rate", "unknown", "Xilinx's own tools give it", "missing")]
    if build is None:
        return [_estimate(run), _missing("Clock rate", "build")]
    cells = f"of {build.capacity.logic_cells:,} on {build.board}, with the "
    cells += f"{build.sensor}'s reader; " if build.sensor else f"{build.link.upper()} link; "
    cells += f"{build.block_rams} of {build.capacity.block_rams} block RAMs"
    cells += _depth(run) if build.family == run.target.name else ""
    clock = f"at most; the board's clock is {build.clock_hz / 1e6:g} MHz"
    return [
        Finding("Logic cells", f"{build.logic_cells:,}", cells),
        Finding("Clock rate", f"{build.fmax_mhz:.1f} MHz", clock),
    ]


def _estimate(run: Run) -> Finding:
    """Returns the estimated size of the exported core, or before an export that of its smallest form."""
    from ...fpga.fitting.size import core_cells, smallest_core_cells
    from ...quantize.circuit.lowering import can_unroll

    quantization, export = run.quantization, run.export
    if quantization is None:
        return _missing("Logic cells", "build")
    scope = "with its front end" if run.front else "alone"
    if export and (export.core == "serial" or can_unroll(run.fixed_model)):  # fixed.json may have been edited
        cells = core_cells(run.reference, export.core, export.stages, run.target)
        form = f"the {export.core} core {scope}, as exported"
    else:
        # Behind a front end, release 0.2.0 recorded the size of the classifier alone.
        recorded = None if run.front else quantization.search.logic_cells
        cells = recorded or smallest_core_cells(run.reference, run.target)
        form = f"the core {scope}, in its smallest form"
    title, detail = run.target.size_name, f"estimated for the {run.target.title}: {form}{_depth(run)}"
    return Finding(title[0].upper() + title[1:], f"about {cells:,}", detail)


def _depth(run: Run) -> str:
    """Returns the clause on the depth of the classifier's parallel core, unless the serial core is used."""
    depth = run.quantization.depth if run.quantization else None
    if not depth or (run.export and run.export.core == "serial"):
        return ""
    return f"; the classifier is {counted(depth, 'lookup table')} deep in one stage"


def _latency(run: Run) -> Finding:
    export, build = run.export, run.build
    if export is None:
        return _missing("Latency", "export")
    pace = "clock" if export.interval_cycles == 1 else counted(export.interval_cycles, "clock")
    detail = f"{export.core} core, {'a verdict' if run.front else 'a sample'} every {pace}"
    if build:
        detail = f"{export.latency_cycles / build.clock_hz * 1e6:,.2f} microseconds; {detail}"
    return Finding("Latency", counted(export.latency_cycles, "clock"), detail)


def _fidelity(run: Run) -> Finding:
    quantization = run.quantization
    if quantization is None:
        return _missing("Against float", "quantize")
    found, rows = quantization.test or quantization.search.fitted, "test" if quantization.test else "training"
    detail = f"labels unlike the float model's, on {counted(found.points, f'{rows} row')}"
    if found.max_error is not None:
        detail += f"; largest {error_name(run.float_model)} error {found.max_error:.3f}"
    if not quantization.search.meets_goal:
        return Finding("Against float", counted(found.flips, "flip"), f"{detail}; goal not met", "open")
    return Finding("Against float", counted(found.flips, "flip"), detail)
