"""Model files: which can be read, and how to export the others. No file is ever unpickled."""

import re
from contextlib import suppress
from os import PathLike
from pathlib import Path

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
        (".safetensors", "a safetensors file, with weights but no network", _FROM_TORCH),
        (".tflite .lite", "a TensorFlow Lite model", _TF2ONNX.format("--tflite FILE")),
        (".pb", "a TensorFlow model", _TF2ONNX.format("--saved-model FOLDER")),
        (
            ".pkl .pickle .joblib .sav .dill",
            "a Python pickle, and opening one can run any code",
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
_STARTS = {"xgboost": rb'\s*\{.{0,32}learner["{]', "lightgbm": rb"tree\r?\nversion="}
"""How each booster's files begin, whatever their names."""
_SUFFIXES = {".json": "xgboost", ".ubj": "xgboost", ".txt": "lightgbm"}


def is_model_file(path: str | PathLike[str], has_data: bool) -> bool:
    """Whether `path` names a trained model, readable or not, and not rows to train on.

    A `.txt` or `.json` file may be either. It is a model if it begins as one does, or comes with `--data`.
    """
    path = Path(path)
    suffix = _suffix(path)
    return (
        suffix in (".onnx", ".ubj", *_FOREIGN)
        or (has_data and suffix in _SUFFIXES)
        or _library_that_wrote(path) is not None
    )


def _suffix(path: Path) -> str:
    """The file's suffix, in lower case. TensorFlow's SavedModel folder counts as the file in it."""
    with suppress(OSError):
        if (path / "saved_model.pb").exists():
            return ".pb"
    return path.suffix.lower()


def _library_that_wrote(path: Path) -> str | None:
    start = b""
    with suppress(OSError):
        if path.is_file():  # and not a pipe, from which this would take a table's first bytes
            with path.open("rb") as file:
                start = file.read(64)
    return next((name for name, pattern in _STARTS.items() if re.match(pattern, start, re.DOTALL)), None)
