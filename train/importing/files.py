"""Model files: which can be read, and how to export the others. No file is ever unpickled."""

import re
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path

from ...common.errors import InputError
from ..model import FloatModel
from .onnx.graph import read_onnx
from .trees.saved import import_booster
from .weights import reading

_FROM_KERAS = "Export it to ONNX: keras.models.load_model(path).export('model.onnx', format='onnx')"
_FROM_TORCH = "Load the network, and export it to ONNX: torch.onnx.export(net.eval(), (row,), 'model.onnx')"
_FROM_PYTHON = (
    "Load it yourself, and pass it to gatemint.flow.from_sklearn. Or save it as ONNX with skl2onnx.to_onnx, "
    "or a booster with its save_model"
)
_TF2ONNX = "Convert it to ONNX: python -m tf2onnx.convert {} --output model.onnx"
_FOREIGN = {
    suffix: description
    for suffixes, *description in [
        (".keras", "a Keras model", _FROM_KERAS),
        (".h5 .hdf5", "an HDF5 file, as Keras saves", f"{_FROM_KERAS}. If it holds rows, save them as CSV"),
        (".pt .pth .pt2 .ptl", "a PyTorch file", _FROM_TORCH),
        (".ckpt", "a checkpoint of PyTorch or TensorFlow", _FROM_TORCH),
        (".safetensors", "a safetensors file (weights without their network)", _FROM_TORCH),
        (".tflite .lite", "a TensorFlow Lite model", _TF2ONNX.format("--tflite FILE")),
        (".pb", "a TensorFlow model", _TF2ONNX.format("--saved-model FOLDER")),
        (
            ".pkl .pickle .joblib .sav .dill",
            "a Python pickle (opening one can run any code)",
            f"{_FROM_PYTHON}. If it holds rows, save them as CSV",
        ),
        (".skops", "a skops file of a scikit-learn model", _FROM_PYTHON),
        (".cbm", "a CatBoost model", "Save it as ONNX: model.save_model('model.onnx', format='onnx')"),
        (".mlmodel .mlpackage", "a Core ML model", "Export the model that it was made from to ONNX"),
        (".pmml", "a PMML model", "Export the model that it was made from to ONNX"),
        (".ort", "in ONNX Runtime's own format", "Give the .onnx file that it was made from"),
    ]
    for suffix in suffixes.split()
}
_BOOSTERS = {"xgboost": rb'\s*\{.{0,32}learner["{]', "lightgbm": rb"tree\r?\nversion="}
"""How each booster's files begin, whatever their names."""
_FOREIGN_STARTS = {".pkl": rb"\x80[\x02-\x05]", ".h5": rb"\x89HDF", ".tflite": rb"....TFL3"}
_BOOSTER_SUFFIXES = (".json", ".ubj", ".txt")


def is_model_file(path: str | PathLike[str], has_data: bool) -> bool:
    """Returns whether `path` names a trained model, readable or not, and not rows to train on.

    A `.txt` or `.json` file may be either. It is a model if it begins as one does, or comes with `--data`.
    """
    path = Path(path)
    suffix = _suffix(path)
    return (
        suffix in (".onnx", ".ubj", *_FOREIGN)
        or (has_data and suffix in _BOOSTER_SUFFIXES)
        or _by_start(path, _BOOSTERS) is not None
    )


def refuse_foreign(path: Path) -> None:
    if foreign := _FOREIGN.get(_suffix(path)) or _FOREIGN.get(_by_start(path, _FOREIGN_STARTS) or ""):
        kind, remedy = foreign
        raise InputError(f"{path}: it is {kind}, which gatemint does not read. {remedy}")


def read_model(path: Path) -> FloatModel:
    """Returns the model in a file of ONNX, XGBoost or LightGBM, for `with_task` to settle."""
    refuse_foreign(path)
    library = _by_start(path, _BOOSTERS)
    if library is None and _suffix(path) not in _BOOSTER_SUFFIXES:
        return read_onnx(path)
    with reading(path):
        if library is None:
            raise InputError(
                "it is not a model that XGBoost or LightGBM wrote with save_model (dump_model leaves too "
                "much out). Export any other library's model to ONNX"
            )
        return import_booster(path, library)


def _suffix(path: Path) -> str:
    """Returns the file's suffix, in lower case. TensorFlow's SavedModel folder counts as the file in it."""
    with suppress(OSError):
        if (path / "saved_model.pb").exists():
            return ".pb"
    return path.suffix.lower()


def _by_start(path: Path, patterns: Mapping[str, bytes]) -> str | None:
    start = b""
    with suppress(OSError):
        if path.is_file():  # and not a pipe, from which this would take a table's first bytes
            with path.open("rb") as file:
                start = file.read(64)
    return next((key for key, pattern in patterns.items() if re.match(pattern, start, re.DOTALL)), None)
