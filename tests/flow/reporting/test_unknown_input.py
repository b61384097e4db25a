"""What is shown of the check for unknown input, which "try it" makes exactly as Python does."""

import shutil

import msgspec
import numpy as np
import pytest
from gatemint import flow
from gatemint.flow.store.contents import Run
from gatemint.flow.store.documents import encode_document
from gatemint.spec.unknown import Limits, Regions, SumLimit
from PIL import Image
from support.flow_tools import ROOT, gatemint, read_json, write_table
from support.pages import NONE, cells, check_rows, choose_file, opened, predicted, shown_answer

QUICK = ("--board", "none", "--vectors", 10, "--hidden", 3, "--epochs", 30, "--bits", 9, "--no-strict")
FAR = 8


def with_check(folder, check):
    model = msgspec.structs.replace(flow.load(folder).fixed_model, unknown=check)
    (folder / "fixed.json").write_bytes(encode_document(model))
    flow.report(folder)
    return model


def finding(said):
    (line,) = (line for line in said.splitlines() if line.strip().startswith("Unknown input"))
    return line


@pytest.fixture(scope="module")
def shifted(tmp_path_factory):
    """A whole run, and what it printed. The first `FAR` of its 40 test rows are far too hot."""
    root = tmp_path_factory.mktemp("unknown")
    header, *lines = write_table(root / "test.csv", rows=40, seed=1).read_text().splitlines()
    hot = ["{},{},300,{}".format(*np.array(line.split(","))[[0, 1, 3]]) for line in lines[:FAR]]
    (root / "test.csv").write_text("\n".join([header, *hot, *lines[FAR:]]))
    table = write_table(root / "pumps.csv")
    return root / "out", gatemint("run", table, "--test", root / "test.csv", "-o", root / "out", *QUICK).out


def test_the_summary_says_how_often_the_check_fires(shifted):
    folder, said = shifted
    report = read_json(folder)
    assert report["unknown"] == {"place": "host", "cells": 0, "test_rows": 40, "fired": FAR, "share": 0.2}
    assert (
        "20.00%" in finding(said) and "8 of 40 test rows" in finding(said) and "no hardware" in finding(said)
    )
    (warning,) = (text for text in report["warnings"] if "goal" not in text and "outliers" not in text)
    assert warning.startswith("8 of 40 test rows are unknown") and "--no-unknown" in warning
    assert "Unknown: 8 rows" in gatemint("compare", folder, "--engine", "fixed", "--vectors", 0).out


def test_the_page_has_a_place_for_unknown_rows(browser, shifted):
    folder, test = shifted[0], read_json(shifted[0])["hardware"]["test"]
    with opened(browser, folder) as page:
        shown = page.locator(".confusion").nth(1).locator("td").all_inner_texts()
        assert [*map(int, shown)] == np.column_stack([test["confusion"], test["unknown"]]).ravel().tolist()
        listed = cells(page, "#unknown-rows")
        assert [int(row[0]) - 1 for row in listed] == np.flatnonzero(flow.predict(folder).unknown).tolist()
        assert all(row[-2] == "unknown" and row[-1].startswith("heat is 300, over") for row in listed)
        assert not {row[0] for row in listed} & {row[0] for row in cells(page, "#misclassified")}
        page.locator("#unknown-rows a").first.click()
        assert shown_answer(page) == ["unknown"]
        assert "heat is over" in page.inner_text("#try-notice")


@pytest.mark.parametrize("unless_alarm", [False, True])
def test_a_value_on_a_limit_passes_and_the_next_does_not(browser, shifted, tmp_path, unless_alarm):
    folder = shutil.copytree(shifted[0], tmp_path / "out")
    low, high = (-4.1, None, -1 / 3), (None, 3.0000000001, 2.0)
    model = with_check(folder, Limits(low, high, unless_alarm=unless_alarm))
    rng, ends = (
        np.random.default_rng(0),
        [[end for end in pair if end] for pair in zip(low, high, strict=True)],
    )
    near = [[-2, 2, *pair, *np.nextafter(pair, -9), *np.nextafter(pair, 9)] for pair in ends]
    rows = np.column_stack([rng.choice(values, 200) for values in near])
    outputs, fired = model.run(rows), model.unknown.fires(rows)
    assert len({*zip(fired, outputs.labels, strict=True)}) == 4
    with opened(browser, folder) as page:
        notices = check_rows(page, model, rows)
        assert cells(page, "#limits") == [
            ["volts", "-4.1", "none"],
            ["amps", "none", "3"],
            ["heat", "-0.3333", "2"],
        ]
    for row, notice, unknown in zip(rows, notices, outputs.unknown, strict=True):
        assert ("volts is under -4.1" in notice) == (unknown and row[0] < low[0])


def test_a_run_without_the_check_says_why(shifted, tmp_path):
    folder = shutil.copytree(shifted[0], tmp_path / "out")
    assert "--no-unknown left" in finding(
        gatemint("quantize", folder, "--bits", 9, "--no-unknown", "--no-strict").out
    )
    old = shutil.copytree(ROOT / "tests/released/folders/0.2.0/network", tmp_path / "old")
    assert "an earlier release" in finding(gatemint("report", old).out)
    assert read_json(folder)["unknown"] is read_json(old)["unknown"] is None
    assert 'id="unknown"' not in (old / "report.html").read_text()


@pytest.fixture(scope="module")
def textures(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("textures"), np.random.default_rng(100)
    for name, spread in {"smooth": 8, "rough": 30}.items():
        (root / "in" / name).mkdir(parents=True)
        for number in range(15):
            pixels = rng.normal(120, spread, (16, 16)).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(root / "in" / name / f"{number}.png")
    gatemint("train", root / "in", "-o", root / "out", "--hidden", 2, "--epochs", 20)
    return root / "out", gatemint("quantize", root / "out", "--bits", 8, "--no-strict").out


def test_a_blank_image_gets_no_class(browser, textures, tmp_path):
    folder, said = textures
    size = Run.open(folder).quantization.unknown_cells
    assert size > 0 and f"about {size} cells" in finding(said)
    report = flow.report(folder).report
    assert (report["unknown"]["place"], report["unknown"]["cells"]) == ("chip", size)
    Image.new("L", (16, 16), 255).save(blank := tmp_path / "blank.png")
    with opened(browser, folder) as page:
        for file, answer in ((blank, "unknown"), (folder.parent / "in/rough/0.png", "rough")):
            choose_file(page, file)
            assert [shown_answer(page)] == predicted(folder, file) and shown_answer(page)[0] == answer
            assert page.inner_text("#try-output-codes").split()[-1] == str(int(answer == "unknown"))
            assert (page.inner_text("#try-it .output") == NONE) == (answer == "unknown")


def test_the_chips_check_is_made_as_in_python(browser, textures, tmp_path):
    folder = shutil.copytree(textures[0], tmp_path / "out")
    limits = SumLimit((0,), (1,), 8), SumLimit((1, 0), (-2, 1), 3)
    regions = (SumLimit((0,), (1,), 3), SumLimit((1,), (1,), 4)), (SumLimit((0, 1), (-1, -1), -11),)
    model = with_check(folder, Regions(limits, regions))
    rows = np.random.default_rng(0).integers(0, 11, (300, len(model.inputs)))
    first, second = (field.name for field in model.inputs[:2])
    with opened(browser, folder) as page:
        reasons = page.evaluate("rows => rows.map(row => answerFor(row).unknown)", rows.tolist())
        assert cells(page, "#limits") == [
            [first, "none", "8"],
            [f"2 \N{MULTIPLICATION SIGN} {second} - {first}", "-3", "none"],
        ]
    assert [reason is not None for reason in reasons] == model.run(rows).unknown.tolist()
    outside = "its features together are like no group of the training rows"
    assert {*reasons} == {None, outside, f"out of range: {first}", f"out of range: {first}, {second}"}
