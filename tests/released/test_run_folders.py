"""A run folder of any release opens whole and keeps its fingerprint, so a flashed board is still accepted."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from gatemint import flow
from gatemint.flow.store.contents import Run
from support.cases import slow_but
from support.flow_tools import gatemint, needs, read_json

STORED = Path(__file__).with_name("folders")
NAMES = sorted(path.parent.relative_to(STORED).as_posix() for path in STORED.glob("*/*/gatemint.json"))
BUILT = [name for name in NAMES if (STORED / name / "bitstream.bin").exists()]


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


@pytest.fixture
def folder(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / "old")


def only_in_acceptance_but(*quick, among=NAMES):
    return pytest.mark.parametrize("name", slow_but(quick, among))


def stored_fingerprint(name):
    return read_json(STORED / name, "core.json")["fingerprint"]


def without_additions(new, old):
    """Returns `new` without the members that `old` lacks, at any depth."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: without_additions(new[key], value) for key, value in old.items() if key in new}
    if isinstance(old, list) and isinstance(new, list):
        return [*map(without_additions, new, old), *new[len(old) :]]
    return new


def test_each_release_has_its_folders():
    assert [name.split("/")[0] for name in NAMES] == ["0.1.0"] * 7 + ["0.2.0"] * 5


def test_it_opens_whole(folder):
    stored, opened = read_json(folder), json.loads(json.dumps(flow.load(folder).report))
    del stored["format"]
    for comparison in stored["compare"], *stored["comparisons"]:  # 0.3.0 keeps only `max_error`
        assert comparison.pop("max_probability_error") in (None, comparison["max_error"])
    if stored.get("front"):  # 0.2.0 claimed too much of a front end's proof, as CHANGELOG.md says
        stored["proof"] = {key: stored["proof"][key] for key in ("proved", "edited", "method")}
    assert without_additions(opened, stored) == stored


def test_it_keeps_its_fingerprint(name, folder):
    assert Run.open(folder).reference.fingerprint.hex() == stored_fingerprint(name)


def test_it_predicts_what_its_release_did_and_what_its_hardware_did(name, folder):
    predicted = gatemint("predict", folder)
    header, *lines = (STORED / f"{name}.csv").read_text().splitlines()
    assert predicted.out.splitlines() == [f"{header},unknown", *(f"{line},0" for line in lines)]
    simulated = csv.DictReader((folder / "predictions.csv").read_text().splitlines())
    for row, recorded in zip(predicted.rows, simulated, strict=True):
        assert recorded["hardware_label"] in (row["label"], "")  # empty where the row was not simulated


@only_in_acceptance_but("0.1.0/mlp", "0.1.0/label-only", "0.1.0/serial", "0.2.0/trees", "0.2.0/logic")
def test_its_stored_core_is_proved(folder):
    assert flow.prove(folder).report["proof"]["proved"]


@only_in_acceptance_but("0.1.0/icestick", "0.2.0/logic")
def test_it_is_exported_compared_proved_and_reported_again(name, folder):
    before = read_json(folder)
    gatemint("export", folder)
    assert read_json(folder, "core.json")["fingerprint"] == stored_fingerprint(name)
    gatemint("compare", folder, "--vectors", 10)
    gatemint("prove", folder)
    gatemint("report", folder)
    after = read_json(folder)
    assert (after["compare"]["mismatches"], after["proof"]["proved"]) == (0, True)
    for part in ("data", "float", "fixed", "quantize"):
        assert without_additions(after[part], before[part]) == before[part]
    assert (folder / "report.html").is_file()


@only_in_acceptance_but("0.1.0/icestick")
def test_it_is_quantized_again(name, folder):
    gatemint("quantize", folder, "--bits", 5, "--no-strict")
    assert Run.open(folder).reference.fingerprint.hex() != stored_fingerprint(name)


@needs("g++", "icebox_vlog")
@only_in_acceptance_but(among=BUILT)
def test_a_board_with_its_stored_bitstream_is_accepted(name, folder):
    """The host talks to the simulated chip as to a board, and refuses one of another fingerprint."""
    compared = flow.compare(folder, engine="bitstream", vectors=2).report["compare"]
    assert (compared["engine"], compared["mismatches"]) == ("bitstream", 0)
    assert (folder / "bitstream.bin").read_bytes() == (STORED / name / "bitstream.bin").read_bytes()


@pytest.mark.acceptance
@needs("g++", "icebox_vlog")
def test_it_is_built_again(name, folder):
    if name == "0.2.0/recordings":  # that release stored no rate
        assert "--sample-rate" in gatemint("build", folder, "--sensor", "adxl345", status=2).err
        result = flow.build(folder, sensor="adxl345", sample_rate=800)
    else:
        result = flow.build(folder, board="icebreaker")
    assert result.report["proof"]["proved"]
    assert (folder / "bitstream.bin").stat().st_size > 100_000
    assert read_json(folder, "core.json")["fingerprint"] == stored_fingerprint(name)
    assert flow.compare(folder, engine="bitstream", vectors=5).report["compare"]["mismatches"] == 0


@pytest.mark.parametrize("name", ["0.2.0/recordings"])
def test_stored_windows_show_the_unit_that_their_release_did_not_record(folder):
    gatemint("export", folder)
    front = read_json(folder, "core.json")["front"]
    assert (front["sample_rate"], front["unit"]) == (None, "counts")
