"""An unfit circuit exits with 1, and `--no-strict` changes nothing but that."""

import numpy as np
import pytest
from gatemint import flow
from support.flow_tools import blobs, contents, gatemint, read_json

EXACT = flow.QuantizeOptions(bits=14)


def test_a_missed_goal_exits_1_with_the_same_results(exported):
    lenient = gatemint("quantize", exported, "--bits", 3, "--no-strict")
    files = contents(exported)
    assert "warning" not in gatemint("quantize", exported, "--bits", 14, "--strict").out.lower()
    strict = gatemint("quantize", exported, "--bits", 3, "--strict", status=1)
    assert "goal was not met" in strict.err.partition("error: ")[2]
    assert strict.out
    assert lenient.out.startswith(strict.out)
    assert contents(exported) == files


def test_plain_rounding_that_only_misses_the_default_tolerance_is_a_warning(exported):
    assert "goal was not met" in gatemint("quantize", exported, "--bits", 5).out
    assert (
        "goal was not met" in gatemint("quantize", exported, "--bits", 5, "--tolerance", 0.04, status=1).err
    )


@pytest.mark.acceptance
def test_a_strict_run_finishes_every_stage_in_its_own_folder(exported, table):
    flags = ("--hidden", 2, "--epochs", 10, "--bits", 2, "--vectors", 0, "--board", "none")
    assert "Bit-exact" in gatemint("run", table, "-o", exported, *flags, status=1).out
    report = read_json(exported)
    assert (report["quantize"]["options"]["bits"], report["proof"]["proved"]) == (2, True)
    assert (exported / "report.html").exists()


def test_a_faithful_copy_of_a_guess_is_refused(tmp_path):
    rng = np.random.default_rng(0)
    values, labels = rng.normal(size=(2000, 3)), rng.integers(2, size=2000)
    flow.train(values, tmp_path, labels=labels, training=flow.TrainOptions(hidden=(2,), epochs=5))
    assert flow.quantize(tmp_path, quantizing=EXACT, strict=False).report["quantize"]["meets_goal"]
    with pytest.raises(flow.CheckError, match="no better than guessing"):
        flow.quantize(tmp_path, quantizing=EXACT, strict=True)


def test_a_class_that_is_never_predicted_is_refused(tmp_path):
    values, labels = blobs(classes=3)
    weights = np.array([values[labels == label].mean(axis=0) for label in range(3)])
    model = flow.from_arrays([weights], [np.array([0.0, 0.0, -100.0])])
    flow.import_model(model, tmp_path, data=values, labels=labels)
    with pytest.raises(flow.CheckError, match="never predicts"):
        flow.quantize(tmp_path, quantizing=EXACT, strict=True)
