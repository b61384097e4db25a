"""The chip's check for unknown input, from a folder to the core."""

import re
import shutil

import numpy as np
import pytest
from gatemint import flow
from gatemint.flow.store.contents import Run
from support.flow_tools import gatemint, needs, read_json
from support.folders import write_recordings

SEARCH = ("--goal", "smallest", "--family", "network", "--effort", 0.02, "--no-strict")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("unknown")
    source = write_recordings(root / "in", count=12)
    gatemint("train", source, "-o", root / "out", "--window", 32, "--hidden", 3, "--epochs", 30)
    return root / "out"


@pytest.fixture(scope="module")
def searched(trained):
    folder = shutil.copytree(trained, trained.with_name("searched"))
    gatemint("quantize", folder, *SEARCH)
    return folder


@pytest.fixture
def copy(searched, tmp_path):
    return shutil.copytree(searched, tmp_path / "out")


def recording(file):
    """Six windows: a calm and a rough one, a dead sensor, and then each axis stuck in turn."""
    windows = np.random.default_rng(5).normal(
        (0, 0, 256), np.reshape([8, 40, 0, 40, 40, 40], (6, 1, 1)), (6, 32, 3)
    )
    windows[2] = 0
    for axis in range(3):
        windows[3 + axis, :, axis] = 256 * (axis == 2)
    np.savetxt(file, windows.reshape(-1, 3), "%d", ",", header="x,y,z", comments="")
    return file


def outputs_of(folder):
    return [field.name for field in Run.open(folder).reference.outputs]


@needs("g++")
def test_a_dead_sensor_or_a_stuck_axis_is_unknown_though_the_classifier_reads_less(copy, tmp_path):
    chain, file = Run.open(copy).reference, recording(tmp_path / "take.csv")
    assert len({chain.front.features[n].channel for n in chain.used}) < 3
    flow.export(copy, board="none")
    for engine in "fixed", "compiled":
        rows = gatemint("predict", copy, file, "--engine", engine).rows
        assert [(row["label"], row["unknown"]) for row in rows] == [
            ("calm", "0"),
            ("rough", "0"),
            *[("", "1")] * 4,
        ]


def test_the_recorded_cost_is_what_the_check_adds_to_the_picked_circuit(copy):
    search = Run.open(copy).quantization
    size, cost = search.search.logic_cells, search.unknown_cells
    assert 60 < cost <= 250
    gatemint("quantize", copy, "--pick", size, "--no-unknown", "--no-strict")
    plain = Run.open(copy).quantization
    assert (outputs_of(copy), plain.unknown_cells, plain.search.logic_cells) == (["label"], None, size - cost)
    assert f"takes about {size - cost} iCE40" in flow.export(copy, board="none").report["core"]["reason"]


def test_a_pick_has_the_check_again_after_one_without(searched, copy):
    size = read_json(copy)["quantize"]["logic_cells"]
    gatemint("quantize", copy, "--pick", size, "--no-unknown", "--no-strict")
    gatemint("quantize", copy, "--pick", size, "--no-strict")
    assert (copy / "fixed.json").read_bytes() == (searched / "fixed.json").read_bytes()
    assert f"takes about {size} iCE40" in flow.export(copy, board="none").report["core"]["reason"]


def test_a_budget_too_small_for_the_check_names_the_flag_that_then_meets_it(copy, tmp_path):
    record = Run.open(copy).quantization
    budget = record.search.logic_cells - record.unknown_cells + 30
    assert re.search(
        "too small.*--no-unknown", gatemint("quantize", copy, "--max-cells", budget, status=2).err
    )
    gatemint("quantize", copy, "--max-cells", budget, "--no-unknown", *SEARCH[2:])
    size = read_json(copy)["quantize"]["logic_cells"]
    assert size <= budget and outputs_of(copy) == ["label"]
    assert not flow.predict(copy, recording(tmp_path / "take.csv")).unknown.any()
    assert "--no-unknown" not in gatemint("quantize", copy, "--max-cells", 100, "--no-unknown", status=2).err
    assert "left out the check" in gatemint("quantize", copy, "--pick", size, "--no-strict").err
    assert outputs_of(copy) == ["label"]


def test_plain_rounding_spends_no_bits_on_what_only_the_check_reads(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "out")
    gatemint("quantize", folder, "--bits", 6, "--no-strict")
    run = Run.open(folder)
    count, chain = len(run.front.features), run.reference
    assert run.examples.unread and chain.used == [*range(count - run.examples.unread)]
    assert sorted(chain.measured) == [*range(count)]


@pytest.mark.parametrize(
    ("model", "goal", "checked"),
    [
        ((), ("--bits", 8), False),
        ((), SEARCH[:2], True),
        (("--model", "mlp", "--epochs", 5), ("--bits", 8), True),
    ],
    ids=["faithful centres", "a label alone", "a network"],
)
def test_a_detector_has_the_check_unless_all_far_input_raises_its_alarm(
    model, goal, checked, trained, tmp_path
):
    folder = tmp_path / "out"
    gatemint("train", trained.with_name("in"), "-o", folder, "--window", 32, "--normal", "calm", *model)
    gatemint("quantize", folder, *goal, "--effort", 0.02, "--no-strict")
    check = Run.open(folder).reference.check
    assert check.unless_alarm if checked else check is None
    rows = gatemint("predict", folder, recording(tmp_path / "take.csv")).rows
    assert [row["label"] == "normal" for row in rows] == [True] + [False] * 5
