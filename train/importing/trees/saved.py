"""The files that XGBoost and LightGBM save.

Each library loads its own file. A damaged one can crash it, so that happens in a child process, which runs
this module.
"""

import json
import os
import sys
import tempfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec

from ....common.errors import InputError, MissingToolError
from ....common.processes import run_process
from ....datasets.labels.classes import spell
from ...arrays import decode_array, encode_array
from ...model import FloatModel
from ..origin import Origin
from ..weights import make_model
from .boosters import read_lightgbm, read_xgboost
from .nodes import Ensemble


def import_booster(path: Path, library: str) -> FloatModel:
    """Returns the model in a file of `library`, which is `xgboost` or `lightgbm`."""
    if find_spec(library) is None:
        raise MissingToolError(f"reading it needs the {library} package: pip install {library}")
    with tempfile.TemporaryDirectory(prefix="gatemint-") as folder:
        answer = Path(folder, "answer.json")
        command = [sys.executable, "-P", "-m", __name__, library, str(path), str(answer)]
        if run_process(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}).returncode:
            raise InputError(_damaged(library))
        found = msgspec.json.decode(answer.read_bytes(), type=Ensemble | str, dec_hook=decode_array)
    if isinstance(found, str):
        raise InputError(found)
    origin = Origin(routings=found.routings)
    return make_model(found.layers, found.head, found.features, found.classes, origin=origin)


def read_saved(path: Path, library: str) -> Ensemble | str:
    """Returns the trees in the file, or why they cannot be imported. This may crash the process."""
    try:
        module = import_module(library)
    except Exception as error:  # as when its shared library lacks OpenMP
        return f"the {library} package does not load: {error}"
    try:
        return _xgboost_file(module, path) if library == "xgboost" else _lightgbm_file(module, path)
    except InputError as error:
        return str(error)
    except Exception:  # each library has errors of its own
        return _damaged(library)


def _damaged(library: str) -> str:
    return f"it is damaged, or the installed {library} cannot read it. Save it again with save_model"


def _xgboost_file(xgboost: Any, path: Path) -> Ensemble:
    booster = xgboost.Booster(model_file=bytearray(path.read_bytes()))  # so that the suffix plays no part
    # XGBoost's estimators mark the files that they save. Before XGBoost 2, they saved any classes there too.
    wrapper = booster.attr("scikit_learn")
    found = read_xgboost(booster, to_best=bool(wrapper))
    classes = json.loads(wrapper or "{}").get("classes_")
    return found._replace(classes=list(map(spell, classes))) if classes else found


def _lightgbm_file(lightgbm: Any, path: Path) -> Ensemble:
    text = path.read_text(encoding="utf-8")
    if "\nend of trees" not in text:  # LightGBM would read past the end
        raise InputError("it is cut short. Save it again with save_model")
    return read_lightgbm(lightgbm.Booster(model_str=text))


if __name__ == "__main__":
    trees = read_saved(Path(sys.argv[2]), sys.argv[1])
    Path(sys.argv[3]).write_bytes(msgspec.json.encode(trees, enc_hook=encode_array))
