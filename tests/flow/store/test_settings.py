"""A stage that is run again keeps what its folder was last told of the user's world."""

import shutil

import pytest
from gatemint import flow
from gatemint.flow.store.contents import Run
from gatemint.fpga.fitting import choose_core
from gatemint.fpga.toolchain.build import Build
from support.flow_tools import ROOT, gatemint, read_json, write_table

COARSE = ("--bits", 5, "--no-strict")


def exported_for(folder):
    return Run(folder).export.board, read_json(folder, "core.json")["module"]


@pytest.fixture
def built_for(finished, monkeypatch):
    """Each board and I/O configuration that the tools are asked to build, which here they do not."""
    asked, info = [], Run(finished[0]).build

    def build(core, board, io_config, progress):
        asked.append((board.name, io_config.link, io_config.baud, io_config.pins))
        return Build(b"bits", info)

    monkeypatch.setattr(choose_core, "build_bitstream", build)
    return asked


def test_the_board_and_the_name_outlast_export_quantize_and_train(exported, table):
    gatemint("export", exported, "--board", "ulx3s", "--name", "pump")
    gatemint("export", exported)
    assert exported_for(exported) == ("ulx3s", "pump")
    gatemint("train", table, "-o", exported, "--model", "svm", "--epochs", 3)
    gatemint("quantize", exported, *COARSE)
    gatemint("export", exported)
    assert exported_for(exported) == ("ulx3s", "pump")
    gatemint("export", exported, "--board", "none", "--name", "gatemint_core")
    gatemint("export", exported)
    assert exported_for(exported) == (None, "gatemint_core")
    assert "GATEMINT_INPUTS" in (exported / "core.h").read_text()


def test_a_range_outlasts_quantize(exported):
    gatemint("quantize", exported, *COARSE, "--range", "volts=-100:100")
    wide = flow.load(exported).fixed_model.inputs[0]
    gatemint("quantize", exported, *COARSE)
    assert flow.load(exported).fixed_model.inputs[0] == wide
    assert flow.predict(exported, [[99, 0, 0]]).clamped == 0


def test_a_range_outlasts_training_unless_its_feature_is_gone(exported, table):
    gatemint("quantize", exported, *COARSE, "--range", "Volts=-100:100", "--range", "heat=-50:50")
    gatemint("train", table, "-o", exported, "--model", "svm", "--epochs", 3, "--ignore", "volts")
    assert Run(exported).settings.ranges == {"heat": (-50, 50)}


def test_an_earlier_releases_board_and_name_outlast_quantize(tmp_path):
    folder = shutil.copytree(ROOT / "tests/released/folders/0.1.0/serial", tmp_path / "old")
    record = (folder / "state/export.json").read_text()
    board = Run(folder).export.board
    (folder / "state/export.json").write_text(record.replace('"format": 1,', '"format": 1, "name": "old",'))
    assert Run(folder).export.name == "old"
    gatemint("quantize", folder, *COARSE)
    gatemint("export", folder)
    assert exported_for(folder) == (board, "old")


def test_a_platform_class_is_kept_without_being_run(exported, tmp_path, monkeypatch):
    platform = tmp_path / "mine.py"
    platform.write_text("from amaranth_boards.ulx3s import ULX3S_25F_Platform as Mine\n")
    gatemint("export", exported, "--board", f"{platform}:Mine")
    first = Run(exported).export
    platform.write_text("raise SystemExit(9)")
    gatemint("export", exported)
    assert Run(exported).export == first
    monkeypatch.setattr("gatemint.flow.stages.exporting.synthesise", lambda text, top, target, _: target)
    assert flow.size(exported) == "ecp5"


def test_build_keeps_the_wiring_until_a_flag_changes_it(exported, built_for):
    gatemint("build", exported, "--board", "icestick", "--link", "spi", "--pin", "cs=44")
    gatemint("quantize", exported, *COARSE)
    gatemint("export", exported)
    gatemint("build", exported, "--pin", "sck=45")
    assert "another board" in gatemint("build", exported, "--board", "icebreaker").err
    gatemint("build", exported, "--baud", 115200)
    gatemint("build", exported)
    assert built_for == [
        ("icestick", "spi", 1_000_000, {"cs": "44"}),
        ("icestick", "spi", 1_000_000, {"cs": "44", "sck": "45"}),
        ("icebreaker", "spi", 1_000_000, {}),
        *[("icebreaker", "uart", 115200, {})] * 2,
    ]


def test_run_keeps_the_settings_for_the_same_source_alone(exported, table, tmp_path, built_for, monkeypatch):
    for step in ("compare_step", "prove_step", "page_step"):
        monkeypatch.setattr(f"gatemint.flow.stages.pipeline.{step}", lambda *_, **__: None)
    brief = ("-o", exported, "--model", "svm", "--epochs", 3, *COARSE)
    gatemint("run", table, *brief, "--board", "icestick", "--name", "pump", "--link", "spi")
    gatemint("run", table, *brief, "--pin", "cs=44")
    assert exported_for(exported) == ("icestick", "pump")
    gatemint("run", write_table(tmp_path / "fans.csv", seed=1), *brief)
    assert exported_for(exported) == ("icebreaker", "gatemint_core")
    assert [(link, pins) for _, link, _, pins in built_for] == [
        ("spi", {}),
        ("spi", {"cs": "44"}),
        ("uart", {}),
    ]
