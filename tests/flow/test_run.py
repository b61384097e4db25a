"""`gatemint run`, and what re-running a stage or failing does to the folder."""

import csv
import json
import re
import sys
import tempfile

import pytest
from support.flow_tools import contents, gatemint, read_json, shell

QUICK = ("--hidden", 2, "--epochs", 10, "--bits", 5, "--vectors", 10, "--no-strict")
CONTRACT = {"model.json", "fixed.json", "core.v", "core.json", "core.h", "predictions.csv", "report.html"}


def test_a_run_leaves_the_files_and_the_figures_of_the_contract(finished):
    folder, _ = finished
    files, report = contents(folder), read_json(folder)
    assert {*CONTRACT, report["build"]["bitstream"]} <= set(files)
    assert {json.loads(data)["format"] for name, data in files.items() if name.endswith(".json")} == {1}
    assert not [name for name, data in files.items() if str(folder.parent.parent).encode() in data]
    data = report["data"]
    assert (data["rows"], data["features"], data["classes"]) == (
        150,
        ["volts", "amps", "heat"],
        ["fault", "ok"],
    )
    assert report["compare"]["engine"] == "amaranth"
    assert report["compare"]["vectors"] > 200
    assert report["compare"]["mismatches"] == 0
    assert report["proof"]["proved"] is True
    assert report["build"]["board"] == "icebreaker"
    assert 100 < report["build"]["logic_cells"] < 5280
    assert report["build"]["fmax_mhz"] > 12


def test_the_reports_figures_can_be_recounted_from_the_predictions(finished):
    folder, _ = finished
    report = read_json(folder)
    rows = list(csv.DictReader((folder / "predictions.csv").read_text().splitlines()))
    assert [int(row["row"]) for row in rows] == list(range(1, 151))
    for model in ("float", "fixed", "hardware"):
        for part in ("train", "validation", "test"):
            pairs = [(row["true_label"], row[f"{model}_label"]) for row in rows if row["split"] == part]
            confusion = [[pairs.count((true, said)) for said in ("fault", "ok")] for true in ("fault", "ok")]
            assert report[model][part]["confusion"] == confusion
            assert report[model][part]["accuracy"] == (confusion[0][0] + confusion[1][1]) / len(pairs) > 0.8
    errors = [abs(float(row["float_probability"]) - float(row["hardware_probability"])) for row in rows]
    assert report["compare"]["max_error"] == pytest.approx(max(errors))
    assert report["compare"]["flips"] == sum(row["float_label"] != row["hardware_label"] for row in rows)
    on_test = [error for error, row in zip(errors, rows, strict=True) if row["split"] == "test"]
    assert report["quantize"]["test"]["max_error"] == pytest.approx(max(on_test))


def test_the_summary_gives_the_verdict_and_names_the_positive_class(finished):
    folder, printed = finished
    assert '"ok" (positive)' in printed.out
    assert printed.out.index("Bit-exact") < printed.out.index("Probes are random points")
    assert re.search(r"Bit-exact +yes", printed.out)
    assert re.search(r"Proved +yes", printed.out)
    assert re.search(rf"Logic cells +{read_json(folder)['build']['logic_cells']:,} +of 5,280", printed.out)
    assert "150 rows, 3 features" in printed.err


def test_one_stage_at_a_time_gives_the_same_files(finished, exported):
    for name in ("model.json", "fixed.json", "core.v", "core.json", "core.h"):
        assert (exported / name).read_bytes() == (finished[0] / name).read_bytes()


@pytest.mark.acceptance
def test_the_sample_is_called_synthetic_wherever_it_is_reported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "synthetic test rows" in gatemint("run", "--board", "none", *QUICK).out
    report = read_json("gatemint-out")
    assert (report["data"]["synthetic"], report["build"]) == (True, None)
    assert "These rows are synthetic" in (tmp_path / "gatemint-out/report.html").read_text()
    assert "synthetic" in gatemint("predict", "gatemint-out", "--values=1,2,3,0").err
    assert "synthetic" in gatemint("quantize", "gatemint-out", "--bits", 4, "--no-strict").out


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        (("export", "--stages", 1), {"model.json", "fixed.json", "core.v", "core.json", "core.h"}),
        (("quantize", "--bits", 4, "--no-strict"), {"model.json", "fixed.json"}),
    ],
)
def test_a_stage_retires_what_was_derived_from_it_and_nothing_else(built, command, kept):
    (built / "notes.txt").write_text("mine")
    (built / "plots/mine.svg").write_text("mine")
    gatemint(command[0], built, *command[1:])
    left = {name for name in contents(built) if not name.startswith("state/")}
    assert left == kept | {"gatemint.json", "report.json", "notes.txt", "plots/mine.svg"}
    report = read_json(built)
    assert [report[name] for name in ("hardware", "compare", "proof", "build")] == [None] * 4


def test_training_again_leaves_no_stale_bitstream(built, table):
    gatemint("train", table, "-o", built, "--model", "svm")
    assert {path.name for path in built.iterdir() if path.is_file()} == {
        "gatemint.json",
        "model.json",
        "report.json",
    }
    assert "no bitstream" in gatemint("flash", built, status=2).err


@pytest.mark.parametrize(
    "name", ["model.json", "core.v", "report.html", "bitstream.bin", "state", "gatemint.json"]
)
def test_a_users_file_with_one_of_our_names_stops_the_run_before_it_starts(tmp_path, name):
    (tmp_path / name).write_text("mine")
    refused = gatemint("run", "-o", tmp_path, status=2)
    assert name in refused.err
    assert "Training" not in refused.err
    assert contents(tmp_path) == {name: b"mine"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "bad.csv"),
        ("", "empty"),
        ("a,b,y\n" + "".join(f"{n / 7},{n % 5},same\n" for n in range(30)), "one class"),
        (
            "a,b,y\n" + "".join(f"{n / 7},{'NaN' if n == 8 else n % 5},{n % 2}\n" for n in range(30)),
            "line 10",
        ),
    ],
    ids=["missing", "empty", "one class", "NaN"],
)
def test_a_bad_table_exits_2_and_leaves_the_results_whole(built, tmp_path, text, cause):
    before = contents(built)
    if text is not None:
        (tmp_path / "bad.csv").write_text(text)
    for command in ("run", "train", "tune"):
        assert cause in gatemint(command, tmp_path / "bad.csv", "-o", built, status=2).err
    assert contents(built) == before


@pytest.mark.parametrize("damage", ["cut short", "newer", "wrong shape"])
def test_a_bad_model_file_exits_2_and_leaves_the_results_whole(built, damage):
    model = read_json(built, "model.json")
    text, cause = {
        "cut short": (json.dumps(model)[:200], "model.json is damaged"),
        "newer": (json.dumps(model | {"format": 2}), "model.json has format 2, which is newer"),
        "wrong shape": (json.dumps(model | {"features": ["one"]}), "model.json is damaged: layer 1"),
    }[damage]
    (built / "model.json").write_text(text)
    before = contents(built)
    for command in (
        "quantize",
        "export",
        "compare",
        "prove",
        "build",
        "flash",
        "emulate",
        "predict",
        "report",
    ):
        assert cause in gatemint(command, built, status=2).err
    assert contents(built) == before


@pytest.mark.acceptance
def test_every_file_that_a_stage_reads_is_checked(built):
    for name in [name for name in contents(built) if name.startswith("state/")] + ["fixed.json", "core.json"]:
        whole = (built / name).read_bytes()
        (built / name).write_bytes(whole[: len(whole) // 2])
        reader = "prove" if name == "state/report.json" else "report"
        assert f"{name} is damaged" in gatemint(reader, built, status=2).err
        (built / name).write_bytes(whole)
    (built / "bitstream.bin").write_bytes(b"\0" * 100)
    assert "bitstream.bin is damaged" in gatemint("flash", built, status=2).err


def test_a_run_that_fails_late_leaves_the_results_whole(built, table):
    before = contents(built)
    assert "nowhere" in gatemint("run", table, "-o", built, *QUICK, "--range", "nowhere=0:1", status=2).err
    assert contents(built) == before


@pytest.mark.acceptance
def test_a_run_that_does_not_fit_keeps_its_finished_stages_apart(built, table, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    too_big = ("--hidden", "110,110", "--epochs", 2, "--bits", 14, "--board", "icestick")
    before = contents(built)
    failed = gatemint("run", table, "-o", built, *too_big, status=1)
    assert "1,280" in failed.err or "1280" in failed.err
    assert contents(built) == before
    (spare,) = tmp_path.glob("gatemint-failed-*")
    assert str(spare) in failed.err
    assert len(gatemint("predict", spare).rows) == 150

    gatemint("run", table, "-o", tmp_path / "new", *too_big, status=1)
    fresh, kept = contents(tmp_path / "new"), contents(spare)
    assert fresh.keys() == kept.keys()
    # Only the spare has the earlier folder's settings.
    assert {name for name in kept if kept[name] != fresh[name]} == {"state/settings.json", "gatemint.json"}
    assert not list(spare.glob("bitstream*"))


@pytest.mark.acceptance
def test_building_for_a_smaller_board_exports_again_and_checks_again(table, tmp_path):
    folder = tmp_path / "out"
    gatemint("train", table, "-o", folder, "--hidden", 12, "--epochs", 5)
    gatemint("quantize", folder, "--bits", 8, "--no-strict")
    gatemint("export", folder)
    gatemint("prove", folder)
    assert read_json(folder, "core.json")["core"] == "parallel"
    assert "Exporting again" in gatemint("build", folder, "--board", "icestick", "--baud", 115200).err
    report = read_json(folder)
    assert read_json(folder, "core.json")["core"] == report["core"]["core"] == "serial"
    assert (report["build"]["board"], report["build"]["baud"]) == ("icestick", 115200)
    assert report["proof"]["proved"]


def test_a_platform_class_named_in_a_folder_is_never_run(exported, tmp_path):
    marker, platform = tmp_path / "ran", tmp_path / "mine.py"
    board = "from amaranth_boards.icebreaker import ICEBreakerPlatform as Mine"
    platform.write_text(f"open({str(marker)!r}, 'w').close()\n{board}\n")
    gatemint("export", exported, "--board", f"{platform}:Mine")
    marker.unlink()
    assert "name it again with --board" in gatemint("build", exported, status=2).err
    assert not marker.exists()


def test_starting_up_loads_no_heavy_library():
    loaded = shell([sys.executable, "-P", "-c", "import sys, gatemint.flow.cli; print(*sys.modules)"]).split()
    heavy = {"amaranth", "duckdb", "jinja2", "joblib", "matplotlib", "numba", "onnx", "pooch"}
    assert not heavy & set(loaded)


def test_the_quantizer_loads_numba_only_for_a_search_that_needs_it():
    code = "import sys, gatemint.quantize.quantizer; print(*sys.modules)"
    assert "numba" not in shell([sys.executable, "-P", "-c", code]).split()


def test_a_run_for_xilinx_ends_at_the_core(tmp_path):
    outcome = gatemint("run", "-o", tmp_path, "--target", "xilinx", "--hidden", 2, "--bits", 8, "--no-strict")
    assert "no board has a Xilinx chip" in outcome.err
    assert (tmp_path / "core.v").exists() and not list(tmp_path.glob("bitstream*"))
