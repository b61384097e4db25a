"""The page's "try it": the scripts that it runs, and what they must know of the run.

The scripts in `resources/` are joined into one. Behind a front end, one of them defines the object `front`.
"""

import json
from collections.abc import Callable
from importlib import resources
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ....datasets.folders.conversion import converted
from ....datasets.folders.recordings import Recording, Recordings
from ....datasets.sampling import AXES, PER_G, Sampling, acceleration_axes, unit_by_name
from ....spec.formats import InputFormat
from ....spec.front.signal import SignalFront
from ...store.contents import Run
from ..plots.style import class_colour


class TryIt(NamedTuple):
    script: str
    model: dict[str, Any]
    """The script's `model`."""


def try_it(run: Run, example: list[float]) -> TryIt:
    """`example` is the row that the form of a table starts with."""
    fixed, kind = run.fixed_model, _KINDS[run.front.medium if run.front else "table"]
    # The operations' integers go as text, as JavaScript's numbers stop at 53 bits.
    model = json.loads(msgspec.json.encode(fixed), parse_int=str)
    model["inputs"] = [*map(_field, fixed.inputs)]
    model["step"] = fixed.readout and 2.0**-fixed.readout.frac
    model |= {"front": kind.describe(run)} if run.front else {"table": kind.describe(run), "example": example}
    folder = resources.files(__package__) / "resources"
    scripts = (
        (folder / f"{name}.js").read_text("utf-8") for name in ("fixed-model", "answer", *kind.scripts)
    )
    return TryIt("\n".join(['"use strict";', *scripts]), model)


def _field(field: InputFormat) -> dict[str, Any]:
    scale = 2.0**field.frac
    return {
        "name": field.name,
        "bits": field.bits,
        "offset": field.offset,
        "scale": scale,
    } | field.range._asdict()


def _describe_table(run: Run) -> dict[str, Any]:
    """The columns, and for each feature what helps to tell a decimal mark from a thousands separator."""
    data, features = run.training.data, []
    for name, values in zip(run.float_model.features, run.table.values.T, strict=True):
        spelling, sizes = data.spellings.get(name, "1234.5"), np.abs(values[values != 0])
        least, most = (sizes.min(), sizes.max()) if len(sizes) else (0.0, 0.0)
        features.append(
            {"decimal": spelling[-2], "grouped": "1234" not in spelling, "least": least, "most": most}
        )
    return {"columns": data.columns, "label": data.label_name or "", "features": features}


def _describe_images(run: Run) -> dict[str, Any]:
    record = run.training.front
    assert record is not None
    return msgspec.to_builtins(run.front) | {"bit_depth": record.bit_depth, "resized": record.resized}


def _describe_recordings(run: Run) -> dict[str, Any]:
    front, record, sampling = run.front, run.training.front, run.sampling
    assert isinstance(front, SignalFront) and record is not None
    channels = tuple(field.name for field in front.inputs)
    axes = [*acceleration_axes(channels, record.named)]
    has_gravity = (
        len(axes) == len(AXES) and sampling.unit is not None and sampling.unit == run.unit_by_gravity
    )
    ones = Recordings("", channels, record.named, (Recording("", np.ones((1, len(channels)))),), (), None)
    gains = {unit: converted(ones, [Sampling(unit=unit)], sampling).recordings[0].values[0] for unit in PER_G}
    return msgspec.to_builtins(front) | {
        "inputs": [*map(_field, front.inputs)],
        "mean_shift": front.mean_shift,
        "colours": [*map(class_colour, range(len(channels)))],
        "named": record.named,
        "ignored": record.ignored,
        "kept": record.kept,
        "channel_columns": record.channel_columns or (True,) * len(channels),
        "decimal": record.decimal,
        "table": {"columns": record.table_columns, "label": record.table_label}
        if record.table_columns
        else None,
        "sample_rate": sampling.rate,
        "clocked": record.clocked,
        "unit": sampling.unit,
        "named_unit": unit_by_name([channels[axis] for axis in axes]),
        "gravity_axes": axes if has_gravity else [],
        "units": [{"name": unit, "g": PER_G[unit][-1], "gains": gains[unit].tolist()} for unit in PER_G],
    }


class _Kind(NamedTuple):
    scripts: tuple[str, ...]
    describe: Callable[[Run], dict[str, Any]]


_KINDS = {
    "table": _Kind(("numbers", "cells", "row", "row-form"), _describe_table),
    "image": _Kind(("png", "frame", "logarithm", "image-front", "file-form"), _describe_images),
    "signal": _Kind(
        ("numbers", "cells", "delimited", "clock", "recording", "logarithm", "signal-front", "file-form"),
        _describe_recordings,
    ),
}
