"""The boosters' own files against their libraries, and the files that are only named."""

import json
import pickle
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from gatemint import flow
from gatemint.common.errors import InputError, MissingToolError
from gatemint.flow.store.contents import Run
from gatemint.train.importing.files import is_model_file, read_model
from gatemint.train.importing.trees.saved import read_saved
from gatemint.train.importing.weights import make_model
from gatemint.train.tasks.losses import sigmoid, softmax

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(300, 3)).round(2), columns=["x (g)", "y (g)", "oil"])
SIGNAL = FRAME["x (g)"] - 0.3 * FRAME["y (g)"] + 0.5 * RNG.normal(size=300)
LABELS = {2: np.digitize(SIGNAL, [0.5]), 3: np.digitize(SIGNAL, [-0.5, 0.9])}


def saved(path, classes=2):
    """A classifier that saves itself at `path`. XGBoost's has stopped early."""
    labels = LABELS[classes]
    if path.suffix == ".txt":
        fitted = lightgbm.LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1).fit(FRAME, labels)
        fitted.booster_.save_model(path)
    else:
        fitted = xgboost.XGBClassifier(learning_rate=1, early_stopping_rounds=2, n_jobs=1)
        fitted.fit(FRAME[:200], labels[:200], eval_set=[(FRAME[200:], labels[200:])], verbose=False)
        assert fitted.best_iteration + 1 < fitted.get_booster().num_boosted_rounds()
        fitted.save_model(path)
    return fitted


def here(path):
    """The model, or the refusal, without the child process that takes a second to start."""
    found = read_saved(path, "lightgbm" if path.suffix == ".txt" else "xgboost")
    return found if isinstance(found, str) else make_model(found.layers, None, found.features, found.classes)


def assert_same(model, rows, expected):
    scores = model.scores(rows)
    ours = sigmoid(scores) if scores.shape[1] == 1 else softmax(scores)
    np.testing.assert_allclose(ours, expected[:, -ours.shape[1] :], atol=2e-6)
    assert np.array_equal(model.predict(rows), expected.argmax(axis=1))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["m.json", "m.ubj", "m.txt"])
def test_a_saved_booster_keeps_its_answers(tmp_path, name, classes):
    fitted = saved(tmp_path / name, classes)
    assert is_model_file(tmp_path / name, has_data=False)
    assert_same(here(tmp_path / name), FRAME, fitted.predict_proba(FRAME))


@pytest.mark.parametrize("name", ["m.json", "m.txt"])
def test_import_finds_a_saved_booster_s_columns_by_name(tmp_path, name):
    fitted, swapped = saved(tmp_path / name), FRAME[["y (g)", "oil", "x (g)"]]
    swapped.assign(label=np.array(["good", "worn"])[LABELS[2]]).to_csv(tmp_path / "rows.csv", index=False)
    flow.import_model(tmp_path / name, tmp_path / "out", data=tmp_path / "rows.csv")
    model = Run.open(tmp_path / "out").float_model
    assert (model.features, model.classes) == (tuple(swapped), ("good", "worn"))
    assert_same(model, swapped, fitted.predict_proba(FRAME))


def test_a_bare_booster_keeps_every_round_and_an_old_classifier_its_classes(tmp_path):
    booster, path = saved(tmp_path / "m.json", 3).get_booster(), tmp_path / "bare.json"
    booster.save_model(path)
    assert_same(here(path), FRAME, booster.inplace_predict(FRAME))
    booster.set_attr(scikit_learn=json.dumps({"classes_": ["bolt", "nut", "pin"]}))
    booster.save_model(path)
    assert here(path).classes == ("bolt", "nut", "pin")


def test_lightgbm_s_file_may_have_windows_line_ends_but_must_be_whole(tmp_path):
    fitted = saved(path := tmp_path / "m.txt")
    whole = path.read_bytes()
    path.write_bytes(whole.replace(b"\n", b"\r\n"))
    assert_same(here(path), FRAME, fitted.predict_proba(FRAME))
    path.write_bytes(whole[: whole.index(b"Tree=2")])
    assert "cut short" in here(path)


def test_xgboost_s_damaged_file_is_refused(tmp_path):
    saved(path := tmp_path / "m.ubj")
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    assert "damaged" in here(path)


def test_a_file_that_crashes_its_library_is_an_input_error(tmp_path):
    saved(path := tmp_path / "m.txt")
    path.write_text(path.read_text().replace("leaf_value=", "leaf_values=", 1))
    with pytest.raises(InputError, match=r"m\.txt: it is damaged"):
        read_model(path)


def test_a_missing_library_is_named(tmp_path, monkeypatch):
    saved(tmp_path / "m.txt")
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(MissingToolError, match="pip install lightgbm"):
        read_model(tmp_path / "m.txt")


def test_text_that_is_no_model(tmp_path):
    (table := tmp_path / "rows.txt").write_text("tree\n1\n2\n")
    assert not is_model_file(table, has_data=False) and is_model_file(table, has_data=True)
    with pytest.raises(InputError, match="save_model"):
        read_model(table)
    with pytest.raises(InputError, match="no such file"):
        read_model(tmp_path / "absent.json")


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the file was unpickled",)


@pytest.mark.parametrize("data", [None, FRAME], ids=["alone", "with data"])
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("m.h5", "Keras.*format='onnx'"),
        ("m.keras", "Keras.*format='onnx'"),
        ("m.PT", "PyTorch.*torch.onnx.export"),
        ("m.pth", "PyTorch.*torch.onnx.export"),
        ("m.safetensors", "safetensors.*torch.onnx.export"),
        ("m.tflite", "TensorFlow Lite.*tf2onnx"),
        ("m.pb", "TensorFlow.*tf2onnx"),
        ("m.cbm", "CatBoost.*save_model"),
        ("m.pkl", "pickle.*from_sklearn"),
        ("m.joblib", "pickle.*from_sklearn"),
        ("m.onnx", "pickle.*from_sklearn"),
    ],
)
def test_other_models_are_named_and_never_unpickled(tmp_path, name, words, data):
    (tmp_path / name).write_bytes(pickle.dumps(Trap()))
    for stage in (flow.run, flow.import_model):
        with pytest.raises(InputError, match=words):
            stage(tmp_path / name, tmp_path / "out", data=data)
