"""The commands that work on a run folder, and their flags."""

import csv
import os
import re
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest
from gatemint import flow
from gatemint.common.text import csv_text, percent
from support.flow_tools import PROGRAM, contents, gatemint, needs, read_json, shell, write_table


def test_predict_writes_only_csv_to_standard_output(exported, table):
    before = contents(exported)
    answers = gatemint("predict", exported, table)
    fixed = flow.load(exported).fixed_model
    outputs = fixed.predict(fixed.encode(np.loadtxt(table, delimiter=",", skiprows=1, usecols=(0, 1, 2)))[0])
    assert answers.out.startswith("label,probability,unknown\n")
    assert [row["label"] for row in answers.rows] == [("fault", "ok")[label] for label in outputs[:, 0]]
    assert [float(row["probability"]) for row in answers.rows] == fixed.decode(outputs)[:, 0].tolist()
    assert '"ok" (positive)' in answers.err
    assert gatemint("predict", exported).out == answers.out
    assert gatemint("predict", exported, table, "--engine", "amaranth").out == answers.out
    assert contents(exported) == before


def test_predict_matches_columns_by_name_and_counts_clamped_values(exported, tmp_path):
    (tmp_path / "new.csv").write_text("HEAT;Volts;amps\n-1,5;2,5;1\n1;-900;-1,25\n")
    from_file = gatemint("predict", exported, tmp_path / "new.csv")
    assert from_file.out == gatemint("predict", exported, "--values=2.5,1,-1.5", "--values=-900,-1.25,1").out
    assert [(row["label"], row["unknown"]) for row in from_file.rows] == [("fault", "0"), ("", "1")]
    assert "Clamped 1 value " in from_file.err
    gatemint("quantize", exported, "--bits", 6, "--no-strict", "--no-unknown")
    assert [row["label"] for row in gatemint("predict", exported, tmp_path / "new.csv").rows] == [
        "fault",
        "ok",
    ]


def test_the_float_engine_needs_no_circuit(table, tmp_path):
    gatemint("train", table, "-o", tmp_path, "--model", "svm", "--positive", "fault")
    (row,) = gatemint("predict", tmp_path, "--engine", "float", "--values=3,2,-1").rows
    assert row["label"] == "fault"
    assert float(row["score"]) > 0
    assert read_json(tmp_path)["data"]["classes"] == ["ok", "fault"]
    assert "gatemint quantize" in gatemint("predict", tmp_path, "--values=3,2,-1", status=2).err


def test_labels_are_printed_as_utf8_in_any_locale(tmp_path):
    table = write_table(tmp_path / "parts.csv", classes=("défaut", "正常"))
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for arguments in (["train", table, "--model", "svm", "-o"], ["predict", "--engine", "float"]):
        assert "正常" in shell([*PROGRAM, *arguments, tmp_path / "out"], env=plain, encoding="utf-8")


def test_quantize_takes_ranges_and_goals(exported):
    gatemint("quantize", exported, "--bits", 8, "--no-strict", "--raw-inputs", "--range", "Volts=0:1000")
    volts = flow.load(exported).fixed_model.inputs[0]
    assert (volts.bits, volts.signed, volts.offset, volts.frac) == (10, False, 0, 0)
    gatemint("quantize", exported, "--goal", "smallest", "--max-accuracy-loss", 0.02, "--effort", 0.01)
    assert gatemint("predict", exported).out.startswith("label,unknown\n")
    assert read_json(exported)["quantize"]["options"]["max_accuracy_loss"] == 0.02


def test_banknote_takes_the_table_options(data_dir, tmp_path):
    gatemint("train", "banknote", "-o", tmp_path, "--ignore", "entropy", "--positive", 0, "--epochs", 5)
    data = read_json(tmp_path)["data"]
    assert (data["features"], data["classes"]) == (["variance", "skewness", "curtosis"], ["1", "0"])
    by_name = gatemint("predict", tmp_path, "banknote", "--engine", "float").out
    assert (
        by_name
        == gatemint(
            "predict", tmp_path, data_dir / "data_banknote_authentication.txt", "--engine", "float"
        ).out
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("predict DIR --values=1,2", "takes 3 features"),
        ("predict DIR --values=1,2,x", "--values takes numbers"),
        ("predict DIR --values=1,2,nan", "not a finite number"),
        ("predict DIR --values=1,2,3 --values=1,2", "differ in length"),
        ("predict DIR banknote --values=1,2,3", "not both"),
        ("predict DIR --engine quantum", "--engine must be one of"),
        ("predict DIR --engine board", "needs --port"),
        ("predict DIR --port somewhere", "for --engine board"),
        ("predict DIR --engine bitstream", "gatemint build"),
        ("predict DIR --vcd wave.vcd", "--vcd needs"),
        ("compare DIR --vcd no/such/wave.vcd", "folder that exists"),
        ("compare DIR --engine float", "no output bits"),
        ("compare DIR --vectors -1", "--vectors"),
        ("quantize DIR --range volts=1", "NAME=LO:HI"),
        ("quantize DIR --range volts=2:1", "LO < HI"),
        ("quantize DIR --range volts=1:2 --range volts=0:2", "twice"),
        ("quantize DIR --goal fastest", "--goal"),
        ("quantize DIR --bits many", "--bits"),
        ("export DIR --core huge", "--core"),
        ("export DIR --stages 0", "--stages"),
        ("build DIR --board icebraker", "icebreaker"),
        ("build DIR --board none", "needs a board"),
        ("build DIR --baud 0", "baud"),
        ("flash DIR", "gatemint build"),
        ("report DIR --pair volts", "two different features"),
        ("report DIR --pair volts,ohms", "ohms"),
        ("train -o DIR --hidden 4,x", "--hidden"),
        ("train -o DIR --model forest", "--model"),
        ("train -o DIR/core.v", "is a file"),
        ("train -o DIR/core.v/below", "cannot write"),
        ("train -o DIR --label 1", "last column"),
        ("run -o DIR --standardize", "trained model"),
        ("run net.onnx -o DIR", "--data"),
        ("run net.onnx -o DIR --data banknote --hidden 3", "already trained"),
        ("run -o DIR --board none --engine bitstream", "needs a bitstream"),
        ("import net.onnx -o DIR --data DIR/none.csv", "net.onnx"),
        ("tune -o DIR --folds 1", "--folds"),
        ("prove DIR/nowhere", "not a run folder"),
        ("quantize DIR/state", "not a run folder"),
        ("polish DIR", "No such command"),
    ],
)
def test_bad_usage_exits_2_with_the_cause_and_changes_nothing(exported, arguments, cause):
    before = contents(exported)
    refused = gatemint(*(word.replace("DIR", str(exported)) for word in arguments.split()), status=2)
    assert cause in refused.err
    assert not refused.out
    assert contents(exported) == before


def test_compare_shows_the_three_models_and_writes_a_waveform(exported, tmp_path):
    gatemint("quantize", exported, "--bits", 2, "--no-strict")
    gatemint("export", exported)
    printed = gatemint("compare", exported, "--vectors", 7, "--vcd", tmp_path / "wave.vcd").out
    rows = csv.DictReader((exported / "predictions.csv").read_text().splitlines())
    flipped = [row for row in rows if row["float_label"] != row["hardware_label"]]
    assert re.search(r"float +fixed +hardware", printed)
    assert re.search(rf"{flipped[0]['row']} +\w+ +{flipped[0]['float_label']} \(", printed)
    assert f"0 mismatches on {150 + 8 + 7} vectors" in printed
    assert "$enddefinitions" in (tmp_path / "wave.vcd").read_text()


def test_comparing_another_table_keeps_the_runs_own_accuracy_and_updates_the_page(built, tmp_path):
    before = read_json(built)
    gatemint("compare", built, write_table(tmp_path / "fresh.csv", rows=40, seed=1), "--vectors", 0)
    after = read_json(built)
    assert (after["compare"]["table"], after["compare"]["rows"]) == ("fresh.csv", 40)
    assert (after["hardware"], after["build"]) == (before["hardware"], before["build"])
    assert "on fresh.csv" in (built / "report.html").read_text()


@pytest.mark.acceptance
@needs("g++")
def test_a_broken_core_fails_with_a_command_that_writes_its_waveform(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    verilog = (built / "core.v").read_text()
    assert "assign m_axis_tdata = " in verilog
    (built / "core.v").write_text(verilog.replace("assign m_axis_tdata = ", "assign m_axis_tdata = 2 ^ "))
    assert flow.load(built).report["proof"] is None
    for command in ("compare", "build"):
        assert "core.v has been changed" in gatemint(command, built, status=2).err

    assert "not proved" in gatemint("prove", built, status=1).err
    message = gatemint("compare", built, "--engine", "compiled", "--vectors", 5, status=1).err
    report = read_json(built)
    assert report["compare"]["mismatches"] == report["compare"]["vectors"]
    assert report["proof"]["proved"] is False
    assert (built / "report.html").read_text().count("<strong>NO</strong>") == 2

    expected, actual = (
        int(re.findall(rf"{who} codes .*probability=(\d+)", message)[-1]) for who in ("reference", "hardware")
    )
    assert actual == expected ^ 1
    (row,) = gatemint(*shlex.split(message.splitlines()[-1])[1:]).rows
    assert float(row["probability"]) == actual * 2.0 ** -flow.load(built).fixed_model.readout.frac
    assert "m_axis_tdata" in (tmp_path / "mismatch.vcd").read_text()

    assert "core.v.edited" in gatemint("export", built).err
    assert (built / "core.v").read_text() == verilog


def test_a_failed_proof_exits_1_and_is_recorded(exported):
    verilog = (exported / "core.v").read_text()
    (exported / "core.v").write_text(verilog.replace("assign m_axis_tdata = ", "assign m_axis_tdata = 2 ^ "))
    assert "core.v has been changed" in gatemint("compare", exported, status=2).err
    assert "not proved" in gatemint("prove", exported, status=1).err
    assert read_json(exported)["proof"]["proved"] is False


@needs("g++")
def test_the_emulator_serves_the_board_engine_until_it_is_stopped(exported):
    with subprocess.Popen([*PROGRAM, "emulate", exported], stdout=subprocess.PIPE, text=True) as emulator:
        try:
            board = ("--engine", "board", "--port", emulator.stdout.readline().strip())
            assert "0 mismatches" in gatemint("compare", exported, *board, "--vectors", 20).out
            assert gatemint("predict", exported, *board).out == gatemint("predict", exported).out
            gatemint("quantize", exported, "--bits", 5, "--no-strict")
            assert "model" in gatemint("predict", exported, *board, status=1).err
        finally:
            emulator.send_signal(signal.SIGTERM)
        assert emulator.wait(30) == 0


def test_flash_hands_the_bitstream_to_the_programmer(built, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "install" in gatemint("flash", built, status=2).err
    fake = tmp_path / "openFPGALoader"
    fake.write_text(
        f"#!{sys.executable}\nimport shutil, sys\nshutil.copy(sys.argv[-1], {str(tmp_path / 'got')!r})\n"
    )
    fake.chmod(0o755)
    gatemint("flash", built)
    assert (tmp_path / "got").read_bytes() == (built / "bitstream.bin").read_bytes()


def test_boards_are_listed_with_their_capacity():
    printed = gatemint("boards").out
    capacities = {"icebreaker": "5,280", "icestick": "1,280", "ulx3s": "24,288", "tangnano9k": "8,640"}
    for name, cells in capacities.items():
        assert re.search(rf"(?m)^ *{name} .* {cells} ", printed)


def test_a_reader_that_stops_early_causes_no_traceback(exported):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*PROGRAM, "predict", exported],
        stdout=writer,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONUNBUFFERED": ""},
    )
    os.close(writer)
    assert "Traceback" not in done.stderr
    assert "pipe" not in done.stderr.lower()


def test_names_stay_text_in_the_terminal_and_the_csv(tmp_path):
    names, classes = ("[bold]a[/]", "[/red]", ":smile:\x1b[2J"), ("=1+1", "-1", 'a "b", c;')
    folder = tmp_path / "[/out]"
    flags = shlex.split("--board none --bits 5 --epochs 20 --hidden 3 --vectors 0")
    printed = gatemint(
        "run", write_table(tmp_path / "[red].csv", names, classes), "-o", folder, *flags, "--no-strict"
    )
    for text in ("[bold]a[/]", "[/red]", ":smile:", "[red].csv", "[/out]"):
        assert text in printed.out
    assert "\x1b" not in printed.out + printed.err
    cells = {"'=1+1", "-1", 'a "b", c;'}
    assert {row["label"] for row in gatemint("predict", folder).rows} == cells
    assert {
        row["true_label"] for row in csv.DictReader((folder / "predictions.csv").read_text().splitlines())
    } == cells
    assert set(flow.predict(folder).labels) == set(classes)


def test_only_what_a_spreadsheet_would_evaluate_is_escaped():
    for text in ("-1", "+1", "-1.5e3", "-0,5", "+", "--", "<=50K", "a=b", "'quoted"):
        assert csv_text(text) == text
    for text in ("=1+1", "+1+1", "-A1", "@SUM(A1)", "\t=1", " =1", "-1+1"):
        assert csv_text(text) == "'" + text


def test_one_error_in_a_million_is_not_rounded_to_perfect():
    assert [percent(x) for x in (1, 0.999999, 0.5)] == ["100%", "99.99%", "50.00%"]
