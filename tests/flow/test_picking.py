"""The front is kept in the run folder, and `--pick` takes any circuit of it."""

import re
import shlex
import shutil
from itertools import pairwise

import numpy as np
import pytest
from gatemint import flow
from gatemint.common.errors import InputError
from gatemint.flow.estimator import CircuitClassifier
from gatemint.flow.store.contents import Run
from gatemint.hdl.front.cost import front_cost
from gatemint.quantize import quantizer
from gatemint.spec.chain import Chain
from support.cases import slow
from support.flow_tools import ROOT, blobs, contents, gatemint, read_json, write_table
from support.folders import write_images, write_recordings

SEARCH = ("--goal", "smallest", "--effort", 0.03, "--no-strict")


def sizes_of(folder):
    return [row["logic_cells"] for row in read_json(folder)["quantize"]["front"]]


def check_every_row(folder):
    """Each row, picked, is a proved circuit of its size and its accuracy, and the front stays as it was."""
    front = read_json(folder)["quantize"]["front"]
    assert all(a["logic_cells"] < b["logic_cells"] for a, b in pairwise(front))
    for row in front:
        size = row["logic_cells"]
        said = gatemint("quantize", folder, "--pick", size, "--no-strict").out
        assert re.search(rf"Logic cells +about {size:,} ", said)
        search = read_json(folder)["quantize"]
        assert (search["logic_cells"], search["family"]) == (size, row["family"])
        assert [one["command"] for one in search["front"] if one["chosen"]] == [
            f"gatemint quantize . --pick {size}"
        ]
        assert [one["logic_cells"] for one in search["candidates"] if one["chosen"]] == [size]
        assert sizes_of(folder) == [one["logic_cells"] for one in front]
        report = flow.prove(flow.export(folder, board="none")).report
        assert report["proof"]["proved"] and f"takes about {size} iCE40" in report["core"]["reason"]
    return front


@pytest.fixture(scope="module")
def _searched(tmp_path_factory):
    root = tmp_path_factory.mktemp("searched")
    table = write_table(root / "pumps.csv", classes=("a", "b", "c"), rows=400)
    gatemint("train", table, "-o", root / "out", "--hidden", 3, "--epochs", 40)
    gatemint("quantize", root / "out", *SEARCH, "--range", "volts=-9:9")
    return root / "out"


@pytest.fixture
def searched(_searched, tmp_path):
    return shutil.copytree(_searched, tmp_path / "it's a run")


def test_every_row_of_a_table_gives_a_proved_circuit_with_no_search(searched, monkeypatch):
    monkeypatch.setattr(quantizer, "families_for", None)
    assert len(check_every_row(searched)) > 2


def test_a_picked_circuit_is_measured_anew(searched):
    row = read_json(searched)["quantize"]["front"][0]
    result = flow.quantize(searched, pick=row["logic_cells"], strict=False)
    run, fixed, search = Run.open(searched), result.fixed_model, result.report["quantize"]
    labels, values = fixed.predict(fixed.encode(run.table.values)[0])[:, 0], run.table.values
    right, flipped = labels == run.table.labels, labels != run.float_model.predict(values)
    assert row["accuracy"] == pytest.approx(right[run.split.validation].mean())
    assert result.report["fixed"]["test"]["accuracy"] == pytest.approx(right[run.split.test].mean())
    assert search["fitted"]["flips"] == flipped[run.split.fitting].sum() > 0
    assert search["test"]["flips"] == flipped[run.split.test].sum()
    assert search["dropped_features"] == [field.name for field in fixed.inputs if not field.bits]
    assert search["options"]["pick"] == row["logic_cells"]
    assert search["options"]["ranges"] == {"volts": [-9, 9]}
    assert not search["meets_goal"]
    assert any(
        text.startswith("In the picked circuit, the float model's") for text in result.report["warnings"]
    )


def test_the_choice_of_the_search_comes_back(searched):
    before = flow.load(searched)
    said = gatemint("quantize", searched, "--pick", sizes_of(searched)[0], "--no-strict").err
    assert flow.load(searched).fixed_model != before.fixed_model
    gatemint(*shlex.split(re.search("`gatemint (.*)` restores", said)[1]))
    after = flow.load(searched)
    assert after.fixed_model.fingerprint == before.fixed_model.fingerprint
    for name in ("meets_goal", "fitted", "probes", "test", "candidates", "front", "notices"):
        assert after.report["quantize"][name] == before.report["quantize"][name]


def test_a_pick_is_unfit_only_if_its_answers_are(searched):
    statuses = []
    for size in sizes_of(searched):
        report = flow.quantize(searched, pick=size, strict=False).report
        is_poor = any(re.search("much worse|never predicts", text) for text in report["warnings"])
        gatemint("quantize", searched, "--pick", size, status=int(is_poor))
        statuses.append((is_poor, report["quantize"]["meets_goal"]))
    assert {(True, False), (False, False)} <= {*statuses}


def test_the_terminal_gives_each_rows_command_ready_to_paste(searched):
    said = gatemint("quantize", searched, "--pick", sizes_of(searched)[-1]).out
    commands = [shlex.split(line) for line in re.findall("gatemint quantize .*", said)]
    assert commands == [["gatemint", "quantize", str(searched), "--pick", str(n)] for n in sizes_of(searched)]


def test_a_listed_size_as_the_budget_gives_no_worse_a_circuit(searched, monkeypatch):
    monkeypatch.setattr(quantizer, "families_for", lambda *_: [])  # as if each search found nothing better
    for row in read_json(searched)["quantize"]["front"]:
        gatemint("quantize", searched, "--max-cells", row["logic_cells"], "--no-strict")
        (chosen,) = (one for one in read_json(searched)["quantize"]["candidates"] if one["chosen"])
        assert chosen["accuracy"] == row["accuracy"] and chosen["logic_cells"] <= row["logic_cells"]
    for flags in (("--range", "volts=-20:20"), ("--seed", 3), ("--raw-inputs",)):
        assert "too small" in gatemint("quantize", searched, "--max-cells", 900, *flags, status=2).err


def test_a_pick_is_not_held_to_the_budget_of_its_search(searched):
    gatemint("quantize", searched, "--max-cells", 12, *SEARCH[2:])
    search = read_json(searched)["quantize"]
    within = [row for row in search["front"] if row["logic_cells"] <= 12]
    assert search["logic_cells"] == within[-1]["logic_cells"]
    largest = sizes_of(searched)[-1]
    assert largest > 12
    result = flow.quantize(searched, quantizing=flow.QuantizeOptions(pick=largest), strict=False)
    search = result.report["quantize"]
    assert (search["logic_cells"], search["max_cells"], search["options"]["max_cells"]) == (
        largest,
        None,
        None,
    )
    assert "--max-cells" not in flow.export(searched).report["core"]["reason"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--max-cells", 50), "--pick and --max-cells each set the size"),
        (("--bits", 4), "--pick and --bits each set the size"),
        (("--effort", 2), "which --effort cannot change"),
        (("--family", "trees"), "which --family cannot change"),
        (("--seed", 7), "which --seed cannot change"),
        (("--raw-inputs",), "which --raw-inputs cannot change"),
        (("--range", "volts=0:1"), "which --range cannot change"),
    ],
)
def test_a_flag_that_clashes_is_refused(searched, flags, words):
    before = contents(searched)
    assert words in gatemint("quantize", searched, "--pick", sizes_of(searched)[-1], *flags, status=2).err
    assert contents(searched) == before


def test_the_flags_of_the_search_may_be_repeated(searched):
    size = sizes_of(searched)[0]
    gatemint("quantize", searched, *SEARCH, "--range", "VOLTS=-9:9", "--pick", size)
    assert read_json(searched)["quantize"]["logic_cells"] == size


@pytest.mark.parametrize("size", [0, -3, 99_999])
def test_a_size_that_is_not_listed_is_refused_with_those_that_are(searched, size):
    said = gatemint("quantize", searched, "--pick", size, status=2).err
    assert {*sizes_of(searched)} <= {*map(int, said.split("give one of")[1].split(","))}


def test_a_run_with_no_stored_front_says_how_to_get_one(searched, tmp_path):
    size = sizes_of(searched)[0]
    (searched / "state/circuits.json.gz").write_bytes(b"")
    assert "is damaged" in gatemint("quantize", searched, "--pick", size, status=2).err
    gatemint("quantize", searched, "--effort", 0.002, "--no-strict")
    old = shutil.copytree(ROOT / "tests/released/folders/0.1.0/label-only", tmp_path / "old")
    for folder, cause in ((searched, "the goal faithful makes none"), (old, "an earlier release")):
        said = gatemint("quantize", folder, "--pick", size, status=2).err
        assert "has no stored Pareto front" in said and cause in said and "--goal smallest" in said
    assert not (searched / "state/circuits.json.gz").exists()


def test_a_new_model_has_no_front_to_pick_from(table, tmp_path):
    said = gatemint("run", table, "-o", tmp_path / "out", "--epochs", 1, "--pick", 20, status=2).err
    assert "a new model has none" in said and not (tmp_path / "out").exists()
    with pytest.raises(InputError, match="a new model has none"):
        CircuitClassifier(pick=20, epochs=1).fit(*blobs())


@pytest.fixture(scope="module", params=["recordings", slow("images")])
def behind_a_front_end(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    source = (write_images if request.param == "images" else write_recordings)(root / "in")
    window = ("--window", 32) * (request.param == "recordings")
    gatemint("train", source, "-o", root / "out", "--hidden", 3, "--epochs", 30, *window)
    gatemint("quantize", root / "out", *SEARCH)
    return root / "out"


def test_every_row_behind_a_front_end_counts_the_part_that_it_reads(behind_a_front_end):
    front = check_every_row(behind_a_front_end)
    chain = Run.open(behind_a_front_end).reference
    assert isinstance(chain, Chain) and front[-1]["logic_cells"] > front_cost(chain.built).logic_cells > 100


def test_the_smallest_listed_size_is_a_budget_that_can_be_met(behind_a_front_end, tmp_path):
    folder = shutil.copytree(behind_a_front_end, tmp_path / "out")
    size = sizes_of(folder)[0]
    gatemint("quantize", folder, "--max-cells", size, "--seed", 1, *SEARCH[2:])  # so the front is no help
    assert 100 < read_json(folder)["quantize"]["logic_cells"] <= size
    said = gatemint("quantize", folder, "--max-cells", 100, status=2).err
    assert 100 < int(re.search(r"with its front end, no circuit has under (\d+)", said)[1]) <= size


@pytest.mark.acceptance
@pytest.mark.parametrize("family", ["logic", "trees", "network"])
def test_every_row_of_each_family_takes_about_its_size_and_never_more(family, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    count_cells = pytest.importorskip("size_harness").count_cells
    values, labels = blobs(2000, features=6, classes=4)
    flow.train(values + np.random.default_rng(1).normal(size=values.shape), tmp_path, labels=labels)
    gatemint("quantize", tmp_path, "--goal", "smallest", "--family", family, "--effort", 0.3, "--no-strict")
    front = check_every_row(tmp_path)
    assert len(front) > 2 and {row["family"] for row in front} == {family}
    # A graph's size is exact. Trees take 98% of theirs, and networks 86% or more, as the processor rounds.
    least = {"logic": 1, "trees": 0.9, "network": 0.8}[family]
    for row in front[len(front) // 2], front[-1]:
        fixed = flow.quantize(tmp_path, pick=row["logic_cells"], strict=False).fixed_model
        assert least * row["logic_cells"] <= count_cells(fixed) <= row["logic_cells"]


@pytest.mark.acceptance
@pytest.mark.parametrize(("source", "flags"), [("signals/fan", ("--window", 192)), ("images/neu-steel", ())])
def test_every_row_of_real_files_takes_about_its_size(source, flags, data_dir, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    measure = pytest.importorskip("size_harness").measure
    gatemint("train", data_dir / source, "-o", tmp_path, *flags)
    gatemint("quantize", tmp_path, "--goal", "smallest", "--effort", 0.1, "--no-strict")
    front = check_every_row(tmp_path)
    for size in front[0]["logic_cells"], front[-1]["logic_cells"]:
        flow.export(flow.quantize(tmp_path, pick=size, strict=False), board="none", name="top")
        verilog = (tmp_path / "core.v").read_text(encoding="utf-8")
        # They take from 83% to 98% of it, and the manual says that no circuit exceeds its budget.
        assert 0.75 * size <= measure({"core.v": verilog}, seeds=()).cells <= size
