"""What the report says of a front end."""

from typing import Any

import msgspec
import numpy as np

from ...common.text import counted, listed, percent
from ...spec.chain import Chain
from ...spec.front.base import FrontEnd
from ...spec.front.image import ImageFront
from ..store.contents import Run


def built_front(run: Run) -> FrontEnd:
    """With only the features that the circuit uses, once there is one."""
    assert run.front is not None
    return run.reference.built if run.quantization and isinstance(run.reference, Chain) else run.front


def describe_front(run: Run) -> str:
    front = built_front(run)
    text = f"The front end computes {counted(len(front.features), 'feature')}"
    if isinstance(front, ImageFront):
        rows, columns = front.zones
        return (
            f"{text} from the region {','.join(map(str, front.region))} of a {front.width} x {front.height} "
            f"frame, in {counted(front.levels, 'level')}"
            + (f" and {columns} x {rows} zones." if rows * columns > 1 else ".")
        )
    channels = [field.name for field in front.inputs if field.bits]
    rate, unit = run.sampling.rate, run.sampling.unit
    sampling = (f", at {rate:g} Hz" if rate else "") + (f", in {unit}" if unit else "")
    return f"{text} from {front.samples} samples of {listed(channels, 12)}{sampling}."


def describe_file(run: Run) -> str:
    """Returns what "try it" asks of a file."""
    front, record = run.front, run.training.front
    assert front is not None and record is not None
    if isinstance(front, ImageFront):
        size = f"{front.width} x {front.height} pixels"
        size = (
            f"It is scaled and cropped about its centre to {size}" if record.resized else f"It must be {size}"
        )
        return f"A PNG, or any other image that the browser reads. {size}."
    channels = counted(len(front.inputs), "channel")
    channels += f" ({listed((field.name for field in front.inputs), 12)})" if record.named else ""
    rate = f" at {run.sampling.rate:g} Hz" if run.sampling.rate else ""
    return f"CSV or its like, with {channels}{rate}. Each window of {front.samples} samples gets an answer."


def changed_accuracies(run: Run) -> dict[str, dict[str, float]]:
    """For each change to the test images: the accuracy of the float model, and of any circuit."""
    assert run.table.labels is not None
    truth, found = run.table.labels[run.split.test], {}
    for change, values in run.examples.changed.items() if len(truth) else ():
        labels = {"float": run.float_model.predict(values)}
        if run.quantization:
            labels["fixed"] = run.fixed_model.predict(run.fixed_model.encode(values.astype(float))[0])[:, 0]
        found[change] = {judge: float(np.mean(each == truth)) for judge, each in labels.items()}
    return found


def change_table(run: Run) -> tuple[list[str], list[list[str]]]:
    rows = [[change, *map(percent, found.values())] for change, found in changed_accuracies(run).items()]
    return ["accuracy on test images", "float", *["circuit"] * bool(run.quantization)], rows


def front_document(run: Run) -> dict[str, Any]:
    """The member `front` of report.json."""
    front = built_front(run)
    return msgspec.to_builtins(front) | {"features": front.names, "changed": changed_accuracies(run)}
