"""`flash` refuses what is known to be bad, and names the commands that mend the folder."""

import json
import os
import re
import shlex
import shutil

import pytest
from gatemint.flow.store.contents import Run
from msgspec.structs import replace
from support.flow_tools import ROOT, gatemint, needs, read_json


@pytest.fixture
def flashed(tmp_path, monkeypatch):
    """The file in which a stand-in for the programmer leaves its arguments."""
    (tmp_path / "bin").mkdir()
    script, arguments = tmp_path / "bin/openFPGALoader", tmp_path / "arguments"
    script.write_text(f'#!/bin/sh\necho "$@" > {shlex.quote(str(arguments))}\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")
    return arguments


def refusal(folder, flashed):
    said = gatemint("flash", folder, status=2).err
    assert not flashed.exists()
    return said


def mend(said):
    for line in re.findall(r"`gatemint (.*?)`", said):
        gatemint(*shlex.split(line))


def record_mismatches(folder, engine):
    run = Run.open(folder)
    record = replace(run.simulation, engine=engine, mismatches=3, sequence=9)
    run.folder.write_document("compare", f"state/compare-{engine}.json", record)
    run.folder.commit()


def change(folder, name, edit):
    edit(content := read_json(folder, name))
    (folder / name).write_text(json.dumps(content))


def test_a_design_that_failed_a_simulation_is_refused_even_after_an_edit(built, flashed):
    record_mismatches(built, "compiled")
    assert "the compiled engine found" in refusal(built, flashed)
    with (built / "core.v").open("a") as file:
        file.write("// looked at\n")
    assert re.search("`gatemint export .*` and then `gatemint build ", refusal(built, flashed))


def test_a_later_pass_does_not_undo_a_failure(built, flashed):
    record_mismatches(built, "amaranth")
    gatemint("compare", built, "--vectors", 0)
    assert "the amaranth engine found" in refusal(built, flashed)
    assert "Do not use it" in read_json(built)["warnings"][0]


def test_a_board_that_answered_wrongly_may_be_flashed_again(built, flashed):
    record_mismatches(built, "board")
    gatemint("flash", built)
    assert flashed.exists()


@pytest.mark.acceptance
@needs("g++")
def test_the_commands_in_a_refusal_mend_the_folder(built, flashed):
    verilog = (built / "core.v").read_text()
    (built / "core.v").write_text(verilog.replace("assign m_axis_tdata = ", "assign m_axis_tdata = 1 ^ ", 1))
    gatemint("compare", built, "--engine", "compiled", status=1)
    mend(refusal(built, flashed))
    gatemint("flash", built)
    flashed.unlink()

    gatemint("compare", built, "--vectors", 0)
    record_mismatches(built, "compiled")
    mend(refusal(built, flashed))
    assert [one["mismatches"] for one in read_json(built)["comparisons"] if one["engine"] == "compiled"] == [
        0
    ]
    gatemint("flash", built)


def test_a_bitstream_of_the_first_release_is_refused(tmp_path, flashed):
    said = refusal(shutil.copytree(ROOT / "tests/released/folders/0.1.0/icestick", tmp_path / "old"), flashed)
    assert "0.1.0" in said and f"`gatemint build {tmp_path / 'old'} --board icestick`" in said


@pytest.mark.acceptance
def test_building_it_again_mends_it(tmp_path, flashed):
    mend(
        refusal(
            folder := shutil.copytree(ROOT / "tests/released/folders/0.1.0/icestick", tmp_path / "old"),
            flashed,
        )
    )
    gatemint("flash", folder)


@pytest.mark.parametrize(
    ("name", "edit", "fault"),
    [
        ("build", lambda record: record.update(board="upduino3"), "LED"),
        ("build", lambda record: record.update(sensor="hm01b0"), "2.8 V"),
        ("train", lambda record: record["front"].update(whole=False), "unit"),
    ],
)
def test_a_bitstream_of_the_second_release_is_refused_only_for_a_fault(tmp_path, flashed, name, edit, fault):
    folder = shutil.copytree(ROOT / "tests/released/folders/0.2.0/recordings", tmp_path / "old")
    gatemint("flash", folder)
    flashed.unlink()
    change(folder, f"state/{name}.json", edit)
    assert fault in refusal(folder, flashed)


def test_persist_on_a_ulx3s_needs_a_choice_about_its_bootloader(built, flashed):
    change(built, "state/build.json", lambda record: record.update(programmer="ulx3s", family="ecp5"))
    assert "--replace-bootloader" in gatemint("flash", built, "--persist", status=2).err
    assert not flashed.exists()
    gatemint("flash", built, "--persist", "--replace-bootloader")
    assert "--write-flash" in flashed.read_text() and "--offset" not in flashed.read_text()
