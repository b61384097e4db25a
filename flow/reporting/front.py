"""What the report says of a front end."""

from typing import Any

import msgspec
import numpy as np

from ...common.text import counted, percent
from ...spec.chain import Chain
from ...spec.front.base import FrontEnd
from ..store.contents import Run
from .front_views import front_view
from .media import MEDIA


def built_front(run: Run) -> FrontEnd:
    """Returns the front end, with only the features that the circuit uses once there is one."""
    assert run.front is not None
    return run.reference.built if run.quantization and isinstance(run.reference, Chain) else run.front


def describe_front(run: Run) -> str:
    front, raw = built_front(run), MEDIA[run.medium].raw
    assert raw is not None
    source = raw.describe(run, front) + front_view(front).detail(front)
    return f"The front end computes {counted(len(front.features), 'feature')} from {source}."


def changed_accuracies(run: Run) -> dict[str, dict[str, float]]:
    """Returns, for each change to the test images, the accuracy of the float model and of any circuit."""
    assert run.table.labels is not None
    truth, found = run.table.labels[run.split.test], {}
    for change, values in run.examples.changed.items() if len(truth) else ():
        labels = {"float": run.float_model.predict(values)}
        if run.quantization:
            labels["fixed"] = run.fixed_model.run(values).labels
        found[change] = {name: float(np.mean(each == truth)) for name, each in labels.items()}
    return found


def change_table(run: Run) -> tuple[list[str], list[list[str]]]:
    rows = [[change, *map(percent, found.values())] for change, found in changed_accuracies(run).items()]
    return ["accuracy on test images", "float", *["circuit"] * bool(run.quantization)], rows


def front_document(run: Run) -> dict[str, Any]:
    """Returns the member `front` of report.json."""
    front = built_front(run)
    return msgspec.to_builtins(front) | {"features": front.names, "changed": changed_accuracies(run)}
