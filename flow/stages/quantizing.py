"""The stage that finds the fixed-point model."""

import dataclasses
import logging

from ...common.cluster import use_scheduler
from ...common.errors import InputError
from ...common.progress import Progress, silent
from ...features.cost import most_front_cells
from ...features.examples import with_copies
from ...quantize.goals.fidelity import measure_fidelity
from ...quantize.options import QuantizeOptions
from ...train.metrics import measure_parts, ranking
from ...train.options import checked_ranges
from ..store.contents import Run, record_name
from ..store.folder import StrPath
from ..store.records import QuantizeRecord
from .result import Result, check_strictly, save

log = logging.getLogger("gatemint")


def quantize(
    folder: StrPath,
    *,
    quantizing: QuantizeOptions | None = None,
    scheduler: str | None = None,
    strict: bool = True,
    progress: Progress = silent,
) -> Result:
    """Find the fixed-point model. With no options, the search takes the seed that training had."""
    run = Run.open(folder, claiming=["fixed.json"])
    with use_scheduler(scheduler):
        quantize_step(run, quantizing, progress)
    result = save(run)
    if strict:
        check_strictly(run)
    return result


def quantize_step(run: Run, options: QuantizeOptions | None, progress: Progress) -> None:
    from ...hdl.serial.cost import estimate_serial
    from ...quantize.quantizer import quantize

    options = options or QuantizeOptions(seed=run.training.seed)
    trained_for = checked_ranges(run.training.options.get("ranges") or {})
    earlier = run.quantization.options.get("ranges") or {} if run.quantization else {}
    ranges = checked_ranges({**trained_for, **earlier, **options.ranges})
    model, table, split, front = run.float_model, run.table, run.split, run.front
    if front and (options.raw_inputs or ranges != trained_for):
        raise InputError(
            "training sets the formats of a front end's inputs: give --range to `train`, and no --raw-inputs"
        )
    options = dataclasses.replace(options, ranges={} if front else ranges)
    fitted, parts = with_copies(table, split, run.examples.copies) if front else (table, split)
    found = quantize(
        model,
        fitted.values[parts.fitting],
        None if fitted.labels is None else fitted.labels[parts.fitting],
        options,
        held_out=len(parts.validation),
        class_weights=run.training.class_weights,
        serial_cells=lambda fixed: estimate_serial(fixed, burst=bool(front)).logic_cells,
        front_cells=most_front_cells(front) if front else 0,
        progress=progress,
    )
    for notice in found.summary.notices:
        log.warning("%s", notice)
    fixed, test_rows = found.model, table.values[split.test]
    outputs = fixed.predict(fixed.encode(table.values)[0])
    record = QuantizeRecord(
        options=dataclasses.asdict(options) | {"ranges": {name: list(ends) for name, ends in ranges.items()}},
        search=found.summary,
        test=measure_fidelity(model, fixed, test_rows, options.tolerance) if len(test_rows) else None,
        metrics=measure_parts(table, split, outputs[:, 0], ranking(model.head, fixed.decode(outputs))),
    )
    run.retire("quantize")
    run.remember(ranges=ranges)
    run.folder.write_document("quantize", "fixed.json", fixed)
    run.folder.write_document("quantize", record_name("quantize"), record)
