"""A core.v that ignores back-pressure or stops answering: what `compare` says, and what the folder keeps."""

import shutil

import pytest
from gatemint.flow.store.contents import Run
from gatemint.fpga.host.driver import BoardEngine
from gatemint.fpga.host.port import LinkError
from support.cases import slow
from support.flow_tools import gatemint, needs, read_json, write_table
from support.folders import write_images, write_recordings
from support.handshakes import with_port_tied
from support.icarus import run_bench

pytestmark = needs("g++", "iverilog")

KINDS = {
    "parallel": (write_table, "in.csv", ()),
    "serial": (write_table, "in.csv", ()),
    "images": (write_images, "in", ()),
    "recordings": (write_recordings, "in", ("--window", 32)),
}


@pytest.fixture(scope="module", params=[slow("parallel"), slow("serial"), "images", slow("recordings")])
def made(request, tmp_path_factory):
    root, (write, name, flags) = tmp_path_factory.mktemp(request.param), KINDS[request.param]
    gatemint("train", write(root / name), "-o", root / "out", "--hidden", 2, "--epochs", 10, *flags)
    gatemint("quantize", root / "out", "--bits", 5, "--no-strict")
    core = request.param if write is write_table else "auto"
    gatemint("export", root / "out", "--board", "none", "--core", core, "--testbench")
    return root / "out"


def tied(made, tmp_path, port, level):
    folder = shutil.copytree(made, tmp_path / "out")
    (folder / "core.v").write_text(with_port_tied((folder / "core.v").read_text(), port, level))
    return folder


def failed_comparison(folder, *flags):
    """What `compare` printed, once it is known that the folder holds the failure."""
    said = gatemint("compare", folder, "--vectors", 0, *flags, status=1).err
    assert Run.open(folder).comparisons[-1].mismatches == read_json(folder)["compare"]["mismatches"] > 0
    assert "Do not use it" in read_json(folder)["warnings"][0]
    return " ".join(said.split())


def test_a_core_that_ignores_tready_fails_compare_and_its_bench(made, tmp_path):
    folder = tied(made, tmp_path, "m_axis_tready", 1)
    said = failed_comparison(folder, "--engine", "compiled")
    assert "m_axis_tready is held low" in said and "before the result was taken" in said
    done = run_bench(folder)
    assert done.returncode and "was taken" in done.stdout


def test_a_core_that_never_answers_is_recorded_and_has_a_page(made, tmp_path):
    folder = tied(made, tmp_path, "s_axis_tvalid", 0)
    (folder / "core.v").write_text(with_port_tied((folder / "core.v").read_text(), "rst", 1))
    assert "stopped answering after 0 of" in failed_comparison(folder, "--engine", "compiled")
    record = read_json(folder)["compare"]
    assert (record["mismatches"], record["rows_run"]) == (record["vectors"], 0)
    gatemint("report", folder)
    assert "the hardware does not match" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.acceptance
@needs("icebox_vlog")
def test_a_bitstream_that_does_not_answer_is_recorded(built, monkeypatch):
    def receive(self):
        raise LinkError("nothing answers")

    monkeypatch.setattr(BoardEngine, "_receive", receive)
    assert "nothing answers" in failed_comparison(built, "--engine", "bitstream")
