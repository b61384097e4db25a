"""The page's "try it": the scripts that it runs, and what they must know of the run.

The scripts in `resources/` are joined into one. The task's view and those in `media/` say
which a run needs.
"""

import json
from importlib import resources
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ....datasets.folders.signals.conversion import converted
from ....datasets.folders.signals.recordings import Recording, Recordings
from ....datasets.folders.sounds import CANCELLED, MOST_PEAK
from ....datasets.sampling import AXES, PER_G, Sampling, acceleration_axes, unit_by_name
from ....spec.formats import InputFormat
from ....spec.front import onset
from ....spec.front.bank.bands import FRACTION_BITS, SMOOTHING
from ....spec.front.bank.resonators import DEPTH, BankFront
from ....spec.front.sound import SoundFront
from ....spec.model import FixedModel
from ...store.contents import Run
from ..plots.style import series_colour, shades

_SHARED = ("fixed-model", "unknown", "answer")


class TryIt(NamedTuple):
    script: str
    model: dict[str, Any]
    """The value of the script's constant `model`. Its members `source` and `task` hold the settings."""


def try_it(fixed: FixedModel, scripts: tuple[str, ...], **settings: dict[str, Any]) -> TryIt:
    # The operations' integers go as text, as JavaScript's numbers stop at 53 bits.
    model = json.loads(msgspec.json.encode(fixed), parse_int=str)
    model["inputs"] = [*map(_field, fixed.inputs)]
    model["step"] = fixed.readout and 2.0**-fixed.readout.frac
    model["offset"] = (fixed.readout and fixed.readout.offset) or 0.0
    model["unknown"] = msgspec.to_builtins(fixed.unknown or None)
    model["decision"] = type(fixed.decision_op).__name__.lower()
    folder = resources.files(__package__) / "resources"
    texts = ((folder / f"{name}.js").read_text("utf-8") for name in (*_SHARED, *scripts))
    return TryIt("\n".join(['"use strict";', *texts]), model | settings)


def _field(field: InputFormat) -> dict[str, Any]:
    scaling = {"offset": field.offset, "scale": 2.0**field.frac}
    return {"name": field.name, "bits": field.bits, **scaling, **field.range._asdict()}


def table_settings(run: Run) -> dict[str, Any]:
    """Returns the columns, and for each feature what tells a decimal mark from a thousands separator."""
    data, features = run.training.data, []
    for name, values in zip(run.float_model.features, run.table.values.T, strict=True):
        spelling, sizes = data.spellings.get(name, "1234.5"), np.abs(values[values != 0])
        least, most = (sizes.min(), sizes.max()) if len(sizes) else (0.0, 0.0)
        marks = {"decimal": spelling[-2], "grouped": "1234" not in spelling}
        features.append(marks | {"least": least, "most": most})
    return {"columns": data.columns, "label": data.label_name or "", "features": features}


def _front_settings(run: Run, *fields: str) -> dict[str, Any]:
    """Returns the front end's specification, and these fields of the record of its files."""
    return msgspec.to_builtins(run.front) | {name: getattr(run.training.front, name) for name in fields}


def image_settings(run: Run) -> dict[str, Any]:
    return _front_settings(run, "bit_depth", "resized")


def bank_settings(front: BankFront) -> dict[str, Any]:
    constants = {"fraction_bits": FRACTION_BITS, "smoothing": SMOOTHING, "depth": DEPTH}
    return {"bank": constants | {"guard_bits": front.guard_bits}}


def sound_settings(run: Run) -> dict[str, Any]:
    front = run.front
    assert isinstance(front, SoundFront)
    rules = ("BLOCK", "SPANS", "LEAST_RISE", "FOLLOW_SHIFT", "MASK_SHIFT", "STEADY_BLOCKS", "JUMP_SHIFT")
    return _front_settings(run) | {
        "inputs": [*map(_field, front.inputs)],
        "onset": {name.lower(): getattr(onset, name) for name in rules},
        "cancelled": CANCELLED,
        "most_peak": MOST_PEAK,
        "hertz": [band.centre * front.sample_rate for band in front.bands],
        "shades": shades(DEPTH + 1),
    }


def recording_settings(run: Run) -> dict[str, Any]:
    front, record, sampling = run.front, run.training.front, run.sampling
    assert front is not None and record is not None
    channels = tuple(field.name for field in front.inputs)
    axes = [*acceleration_axes(channels, record.named)]
    has_gravity = len(axes) == len(AXES) and sampling.unit and sampling.unit == run.unit_by_gravity
    ones = Recordings("", channels, record.named, (Recording("", np.ones((1, len(channels)))),), (), None)
    gains = {unit: converted(ones, [Sampling(unit=unit)], sampling).recordings[0].values[0] for unit in PER_G}
    table = {"columns": record.table_columns, "label": record.table_label}
    return _front_settings(run, "named", "ignored", "kept", "decimal", "clocked") | {
        "inputs": [*map(_field, front.inputs)],
        "colours": [*map(series_colour, range(len(channels)))],
        "channel_columns": record.channel_columns or (True,) * len(channels),
        "table": table if record.table_columns else None,
        "sample_rate": sampling.rate,
        "unit": sampling.unit,
        "named_unit": unit_by_name([channels[axis] for axis in axes]),
        "gravity_axes": axes if has_gravity else [],
        "units": [{"name": unit, "g": PER_G[unit][-1], "gains": gains[unit].tolist()} for unit in PER_G],
    }
