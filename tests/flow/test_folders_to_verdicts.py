"""Images and recordings through every stage."""

import re
import shutil

import numpy as np
import pytest
from gatemint import flow
from gatemint.flow.store.contents import Run
from PIL import Image
from support.cases import slow
from support.flow_tools import gatemint, needs, read_json, shell
from support.folders import write_bars, write_images, write_recordings
from support.icarus import results, run_bench, simulate

pytestmark = needs("g++")

SMALL = ("--hidden", 3, "--epochs", 30, "--bits", 7, "--vectors", 4, "--no-strict", "--testbench")
KINDS = {
    "images": (write_images, ("--region", "4,0,32,32")),
    "pixels": (write_bars, ("--region", "4,0,32,32")),
    "recordings": (write_recordings, ("--window", 32)),
}


@pytest.fixture(scope="module", params=["images", slow("pixels"), slow("recordings")])
def made(request, tmp_path_factory):
    """A run folder for reading only, and a folder of files that it has not seen."""
    root, (write, flags) = tmp_path_factory.mktemp(request.param), KINDS[request.param]
    gatemint(
        "run", write(root / "in"), "-o", root / "out", "--board", "none", "--name", "seer", *SMALL, *flags
    )
    return root / "out", write(root / "new", 2, seed=1)


def samples_of(described, files):
    """The input codes of each transfer, worked out from core.json alone."""
    if described["front"]["kind"] == "image":
        return np.concatenate([np.asarray(Image.open(file).convert("L")).reshape(-1, 1) for file in files])
    window, recordings = (
        described["front"]["window"],
        [np.loadtxt(f, delimiter=",", skiprows=1) for f in files],
    )
    values, codes = np.concatenate([one[: len(one) // window * window] for one in recordings]), []
    for field in described["inputs"]:
        low = -(field["signed"] << field["bits"]) // 2
        exact = np.floor(
            (values[:, "xyz".index(field["name"])] - field["offset"]) * 2.0 ** field["frac"] + 0.5
        )
        codes.append(exact.clip(low, low + (1 << field["bits"]) - 1))
    return np.column_stack(codes)


def test_the_run_is_accurate_exact_and_proved_as_far_as_it_says(made):
    report = read_json(made[0])
    assert report["hardware"]["test"]["accuracy"] > 0.9 and report["proof"]["proved"]
    assert report["proof"]["scope"] == "classifier" and "front end" in report["proof"]["simulated"][0]
    run = Run.open(made[0])
    parts = [{*run.examples.origins.file[rows]} for rows in vars(run.split).values()]
    assert all(parts) and sum(map(len, parts)) == len(set().union(*parts))


def test_training_counts_images_or_windows(made, tmp_path):
    noun = {"image": "images", "signal": "windows"}[Run.open(made[0]).front.medium]
    flags = KINDS["images" if noun == "images" else "recordings"][1]
    said = gatemint("train", made[0].with_name("in"), "-o", tmp_path, "--epochs", 1, *flags).err
    assert re.search(rf"in: \d+ {noun}, \d+ features?", said)


def test_predict_writes_a_line_for_each_image_or_window(made):
    rows = gatemint("predict", *made).rows
    assert list(rows[0]) == ["label", "probability", "source", "window", "unknown"]
    assert np.mean([row["source"].startswith(row["label"] + "/") for row in rows]) > 0.9
    windows = [row["window"] for row in rows if row["source"] == rows[0]["source"]]
    assert windows == (["0"] if rows[0]["source"].endswith(".png") else [*"012345"])
    alone = gatemint("predict", made[0], made[1] / rows[0]["source"], "--engine", "compiled").rows
    assert [row["probability"] for row in alone] == [row["probability"] for row in rows[: len(windows)]]


@needs("iverilog")
def test_icarus_gives_predicts_answers_from_core_json_alone(made, tmp_path):
    described, answers = read_json(made[0], "core.json"), flow.predict(*made)
    codes = samples_of(described, [made[1] / name for name in dict.fromkeys(answers.sources)])
    events = simulate(tmp_path, (made[0] / "core.v").read_text(), described, codes, pause=20)
    labels, probabilities, unknown, _ = np.array(results(events)).T
    assert np.array_equal(np.where(unknown, -1, labels), answers.indices)
    assert np.array_equal(
        probabilities / 2 ** described["outputs"][1]["frac"], answers.outputs["probability"]
    )


@needs("iverilog", "verilator")
@pytest.mark.acceptance
def test_the_core_passes_its_bench_and_lint(made, tmp_path):
    folder = shutil.copytree(made[0], tmp_path / "copy")
    assert run_bench(folder).stdout.startswith("PASS")
    shell(["verilator", "--lint-only", "core.v"], cwd=folder)
    assert all(
        name.startswith("seer") for name in re.findall(r"(?m)^module (\w+)", (folder / "core.v").read_text())
    )


@pytest.mark.acceptance
def test_a_front_end_that_drops_a_sums_top_bits_is_neither_proved_nor_passed(made, tmp_path):
    folder = shutil.copytree(made[0], tmp_path / "copy")
    narrow, count = re.subn(r"\btotal (<?=) (.*);", r"total \1 (\2) & 63;", (folder / "core.v").read_text())
    assert count
    (folder / "core.v").write_text(narrow)
    assert "front end has been edited" in gatemint("prove", folder, status=1).err
    assert "differs" in gatemint("compare", folder, "--engine", "compiled", status=1).err


def test_the_host_streams_files_to_a_virtual_board(made):
    with flow.emulate(made[0]) as port:
        answers = flow.predict(*made, engine="board", port=port)
    assert np.array_equal(answers.outputs["probability"], flow.predict(*made).outputs["probability"])


def test_the_page_shows_the_files(made):
    page = (made[0] / "report.html").read_text(encoding="utf-8")
    assert "front end" in page and page.count("<img") + page.count("<svg") >= 4


def test_a_long_table_becomes_recordings(tmp_path):
    folder = write_recordings(tmp_path / "in", 1, samples=1500)
    lines = [
        f"{line},{name}\n"
        for name in ("calm", "rough")
        for line in (folder / name / "0.csv").read_text().split()[1:]
    ]
    (tmp_path / "log.csv").write_text("x,y,z,state\n" + "".join(lines))
    said = gatemint("train", tmp_path / "log.csv", "--window", 32, "-o", tmp_path / "out", *SMALL[:4]).err
    assert "in time" in said
    answers = flow.predict(tmp_path / "out", tmp_path / "log.csv", engine="float")
    assert len(answers.labels) == 3000 // 32 and (answers.labels[0], answers.labels[-1]) == ("calm", "rough")


@pytest.mark.acceptance
@pytest.mark.parametrize(
    "flags",
    ["--model svm", "--model rbf", "--model trees", "--goal smallest", "--max-cells 1200", "--core serial"],
)
@pytest.mark.parametrize("kind", KINDS)
def test_every_model_and_goal_works_behind_a_front_end(tmp_path, kind, flags):
    write, own = KINDS[kind]
    quick = ("--board", "none", "--effort", 0.05, "--vectors", 4)
    gatemint("run", write(tmp_path / "in"), "-o", tmp_path / "out", *quick, *own, *flags.split())
    report = read_json(tmp_path / "out")
    assert report["hardware"]["test"]["accuracy"] > 0.8 and report["proof"]["proved"]


@pytest.mark.acceptance
@needs("icebox_vlog")
@pytest.mark.parametrize("sensor", ["hm01b0", "adxl345"])
def test_from_capture_to_a_bitstream_that_reads_its_sensor(tmp_path, sensor):
    camera = sensor == "hm01b0"
    shown = (
        write_images(tmp_path / "shown", 8, size=(324, 244))
        if camera
        else write_recordings(tmp_path / "shown", 8, samples=256)
    )
    for subject in sorted(shown.iterdir()):
        with flow.emulate(sensor=sensor, play=subject) as port:
            flags = ("--sensor", sensor, "--port", port, "--count", 8, "--samples", 256)
            gatemint("capture", tmp_path / "seen" / subject.name, *flags)
    if camera:
        for given, saved in zip(
            *(sorted(root.rglob("*.png")) for root in (shown, tmp_path / "seen")), strict=True
        ):
            assert np.array_equal(Image.open(given), Image.open(saved))

    flags = ("--sensor", sensor, "--engine", "bitstream", *SMALL[:9], *(() if camera else ("--window", 32)))
    gatemint("run", tmp_path / "seen", "-o", tmp_path / "out", *flags)
    run = Run.open(tmp_path / "out")
    assert run.build.fmax_mhz > 12 and (run.simulation.engine, run.simulation.mismatches) == ("bitstream", 0)
    assert run.simulation.hardware_metrics["test"].accuracy > 0.9
