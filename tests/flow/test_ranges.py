"""A repeated `quantize` keeps the ranges that its folder was last told."""

import shutil

import numpy as np
import pytest
from gatemint import flow
from support.flow_tools import ROOT, gatemint, read_json
from support.folders import write_recordings

PLAIN = ("--bits", 8, "--no-strict")
SMALL = ("--hidden", 3, "--epochs", 5)


@pytest.fixture
def folder(table, tmp_path):
    gatemint("train", table, "-o", tmp_path / "out", *SMALL)
    return tmp_path / "out"


def requantized(folder, *flags):
    """The recorded ranges, once the circuit is seen to cover each of them, and less than twice as much."""
    gatemint("quantize", folder, *PLAIN, *flags)
    ranges, fixed = read_json(folder)["quantize"]["options"]["ranges"], flow.load(folder).fixed_model
    for field in (field for field in fixed.inputs if field.name in ranges):
        (low, high), (least, most) = ranges[field.name], field.decode(np.array(field.range))
        assert least <= low + 2.0**-field.frac and high - 2.0**-field.frac <= most < least + 2 * (high - low)
    return ranges


def test_the_last_range_of_each_feature_holds_however_it_is_spelled(folder):
    assert requantized(folder, "--range", "Volts=-20:20") == {"volts": [-20, 20]}
    assert requantized(folder, "--range", "VOLTS=-90:90", "--range", "amps=-30:30") == {
        "volts": [-90, 90],
        "amps": [-30, 30],
    }
    assert requantized(folder, "--range", "Volts=-10:10") == {"volts": [-10, 10], "amps": [-30, 30]}
    assert requantized(folder) == {"volts": [-10, 10], "amps": [-30, 30]}


def test_a_refused_range_is_not_kept(folder):
    twice = ("--range", "volts=0:1", "--range", "Volts=0:2")
    assert "given twice for 'volts'" in gatemint("quantize", folder, *twice, status=2).err
    assert "--range names 'watts'" in gatemint("quantize", folder, "--range", "watts=0:1", status=2).err
    assert requantized(folder) == {}


def test_ranges_outlast_training_unless_it_is_given_others(folder, table):
    requantized(folder, "--range", "volts=-20:20", "--range", "amps=-30:30", "--range", "heat=-40:40")
    gatemint("train", table, "-o", folder, *SMALL, "--range", "AMPS=-99:99", "--ignore", "heat")
    assert requantized(folder) == {"volts": [-20, 20], "amps": [-99, 99]}


def test_ranges_outlast_a_pick(folder):
    gatemint(
        "quantize", folder, "--max-cells", 20, "--effort", 0.02, "--range", "volts=-20:20", "--no-strict"
    )
    gatemint("quantize", folder, "--pick", read_json(folder)["quantize"]["logic_cells"], "--no-strict")
    assert requantized(folder) == {"volts": [-20, 20]}


def test_a_range_that_an_earlier_release_recorded_is_kept(tmp_path):
    folder = shutil.copytree(ROOT / "tests/released/folders/0.1.0/mlp", tmp_path / "old")
    name, record = flow.load(folder).float_model.features[0], folder / "state/quantize.json"
    text = record.read_text(encoding="utf-8")
    record.write_text(text.replace('"ranges": {}', f'"ranges": {{"{name.upper()}": [-50, 50]}}'), "utf-8")
    assert requantized(folder) == {name: [-50, 50]}


def test_behind_a_front_end_only_training_sets_a_range(tmp_path):
    source, folder = write_recordings(tmp_path / "in"), tmp_path / "out"
    gatemint("train", source, "-o", folder, "--window", 32, *SMALL, "--range", "X=-500:500")
    assert requantized(folder) == requantized(folder, "--range", "x=-500:500") == {"x": [-500, 500]}
    assert "give --range to `train`" in gatemint("quantize", folder, "--range", "x=0:9", status=2).err
