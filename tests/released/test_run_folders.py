"""Run folders that release 5143e3c wrote from the synthetic sample. They are never written again."""

import json
import shutil
from pathlib import Path

import pytest
from gatemint import flow
from support.cases import slow_but
from support.flow_tools import gatemint, read_json

STORED = Path(__file__).with_name("folders")
FINGERPRINTS = json.loads((STORED / "fingerprints.json").read_text())


@pytest.fixture(params=FINGERPRINTS)
def folder(request, tmp_path):
    return shutil.copytree(STORED / request.param, tmp_path / request.param)


def test_it_predicts_the_same_and_keeps_its_fingerprint(folder):
    assert gatemint("predict", folder).out == (STORED / f"{folder.name}.csv").read_text()
    assert flow.load(folder).fixed_model.fingerprint.hex() == FINGERPRINTS[folder.name]


def test_it_opens_whole(folder):
    def check_holds(new, old):
        if isinstance(old, dict):
            for name, value in old.items():
                check_holds(new[name], value)
        elif isinstance(old, list):
            for pair in zip(new, old, strict=True):
                check_holds(*pair)
        else:
            assert new == old

    stored = read_json(folder)
    del stored["format"]
    check_holds(json.loads(json.dumps(flow.load(folder).report)), stored)


@pytest.mark.parametrize("folder", slow_but(["mlp", "label-only", "serial"], FINGERPRINTS), indirect=True)
def test_its_core_is_proved(folder):
    assert flow.prove(folder).report["proof"]["proved"]


@pytest.mark.acceptance
def test_it_builds_and_reports(folder):
    result = flow.build(folder, board="icebreaker")
    assert (folder / "bitstream.bin").stat().st_size > 100_000
    assert result.fixed_model.fingerprint.hex() == FINGERPRINTS[folder.name]
    assert flow.compare(folder, engine="bitstream", vectors=5).report["compare"]["mismatches"] == 0
    flow.report(folder)
    assert (folder / "report.html").is_file()
