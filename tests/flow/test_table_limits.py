"""A table's check for unknown input, through the commands."""

import numpy as np
import pytest
from support.flow_tools import gatemint, read_json

QUICK = ("--effort", 0.02)
HEALTHY = np.array([3, 13.5, 58])
USUAL, HOT = "--values=3,13.5,58", "--values=3,13.5,300"


@pytest.fixture(scope="module")
def pump(tmp_path_factory):
    rng, worn, folder = np.random.default_rng(100), np.arange(600) % 2, tmp_path_factory.mktemp("pump")
    rows = np.column_stack([rng.normal(np.outer(worn, [2.5, 2.7, 8]) + HEALTHY, [0.8, 0.8, 4]), worn])
    header = "vibration,current,temperature,worn"
    np.savetxt(folder / "pump.csv", rows, ["%.2f"] * 3 + ["%d"], ",", header=header, comments="")
    return folder / "pump.csv"


def answers(folder):
    """The label and the flag for a usual pump, and for one at 300 degrees."""
    return [(row["label"], row["unknown"]) for row in gatemint("predict", folder, USUAL, HOT).rows]


@pytest.mark.parametrize("model", ["mlp", "svm", "trees"])
def test_a_pump_at_300_degrees_is_unknown(pump, tmp_path, model):
    gatemint("train", pump, "-o", tmp_path, "--model", model)
    gatemint("quantize", tmp_path, *QUICK)
    assert answers(tmp_path) == [("0", "0"), ("", "1")]


def test_a_picked_circuit_has_limits_unless_they_are_declined(pump, tmp_path):
    gatemint("train", pump, "-o", tmp_path, "--model", "svm")
    gatemint("quantize", tmp_path, "--goal", "smallest", "--family", "network", "--no-unknown", *QUICK)
    assert answers(tmp_path)[1][1] == "0"
    cells = read_json(tmp_path)["quantize"]["front"][-1]["logic_cells"]
    gatemint("quantize", tmp_path, "--pick", cells)
    assert answers(tmp_path) == [("0", "0"), ("", "1")]
    gatemint("quantize", tmp_path, "--pick", cells, "--no-unknown")
    assert answers(tmp_path)[1][1] == "0"


def test_a_range_makes_the_heat_known(pump, tmp_path):
    gatemint("train", pump, "-o", tmp_path, "--model", "svm")
    gatemint("quantize", tmp_path, "--range", "temperature=0:300", *QUICK)
    assert answers(tmp_path) == [("0", "0"), ("1", "0")]
