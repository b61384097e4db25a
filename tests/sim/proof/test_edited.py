"""A core.v that was edited is proved only as Yosys reads it, and every account of the verdict says so."""

import re
import shutil

import pytest
from support.cases import slow_but
from support.flow_tools import gatemint, read_json, write_table

# Each is right as Yosys reads it. A simulator may race, lag, or start from x.
EDITS = {
    "blocking assignment": (r"(\n    (?:register\d+|valid)) <= ", r"\1 = "),
    "delay": (r"assign advance =", "assign #3 advance ="),
    "short sensitivity list": (
        r"assign advance = ([^;]+);",
        r"reg late; always @(m_axis_tready) late = \1; assign advance = late;",
    ),
    "signed index": (r"(<= table\d+)\[(.+)\];", r"\1[$signed(\2)];"),
    "initial value as an attribute": (r"reg (\[\d+:0\] valid) = ([^;]+);", r"(* init = \2 *) reg \1;"),
}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    home = tmp_path_factory.mktemp("edited")
    gatemint("train", write_table(home / "pumps.csv"), "-o", home / "out", "--hidden", 2, "--epochs", 10)
    gatemint("quantize", home / "out", "--bits", 5, "--no-strict")
    gatemint("export", home / "out", "--board", "none", "--core", "parallel", "--stages", 3)
    return home / "out"


def proved_after(edit, exported, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "out")
    before = (folder / "core.v").read_bytes().decode()
    after = re.sub(*edit, before)
    assert after != before
    (folder / "core.v").write_bytes(after.encode())
    return gatemint("prove", folder).out, read_json(folder)["proof"]


@pytest.mark.parametrize("edit", slow_but(["delay"], EDITS))
def test_an_edited_core_is_proved_for_yosys_alone(edit, exported, tmp_path):
    printed, proof = proved_after(EDITS[edit], exported, tmp_path)
    assert proof["proved"] and proof["edited"]
    assert "Yosys's reading" in proof["method"]
    assert "Yosys's reading" in " ".join(printed.split())


def test_other_line_endings_are_no_edit(exported, tmp_path):
    printed, proof = proved_after(("\n", "\r\n"), exported, tmp_path)
    assert proof["proved"] and not proof["edited"]
    assert "Yosys" not in printed
