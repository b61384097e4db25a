"""Shapes take the pixel front end, from training to the camera's board."""

import gzip
import re
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from gatemint import flow
from gatemint.common.errors import InputError
from gatemint.features import augmentation
from gatemint.features.offers import pixels
from gatemint.flow.stages import pipeline
from gatemint.flow.store.contents import Run
from gatemint.quantize import families
from gatemint.spec.front.image import ImageFront
from gatemint.spec.front.pixels import PixelFront
from PIL import Image
from support.flow_tools import ROOT, gatemint, needs, read_json
from support.folders import write_bars, write_images

BUDGET = 300


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A run folder for reading only, and a folder of files that it has not seen."""
    root = tmp_path_factory.mktemp("pixels")
    gatemint("train", write_bars(root / "in"), "-o", root / "out", "--hidden", 3, "--epochs", 10)
    gatemint("quantize", root / "out", "--max-cells", BUDGET, "--family", "logic", "--effort", 0.02)
    gatemint("export", root / "out")
    return root / "out", write_bars(root / "new", 2, seed=1)


def camera_verdicts(folder, files, count):
    with flow.emulate(folder, play=files, view="whole") as port, Path(port).open("rb", 0) as device:
        return [re.match(rb"verdict: (.*) \(", device.readline())[1].decode() for _ in range(count)]


def test_shapes_get_every_block_as_an_image_that_may_be_warped(made):
    run = Run.open(made[0])
    rows, columns = run.front.grid
    assert isinstance(run.front, PixelFront) and run.front.features == tuple(range(rows * columns))
    assert run.warps.shape == (columns, rows) and columns > rows
    assert len(run.examples.copies.rows) > len(run.table)


def test_textures_keep_the_haar_front_end_and_are_not_warped(tmp_path):
    told = gatemint(
        "train", write_images(tmp_path / "in"), "-o", tmp_path / "out", "--epochs", 1, "--warp", 1
    )
    run = Run.open(tmp_path / "out")
    assert isinstance(run.front, ImageFront) and run.warps is None and "--warp is not used" in told.err


def test_the_warps_reach_the_logic_search_with_the_rows_as_images(tmp_path, monkeypatch):
    folder = write_bars(tmp_path / "in")
    gatemint("train", folder, "-o", tmp_path / "out", "--hidden", 3, "--epochs", 2, "--warp", 0.25)
    problems = []

    def stop(problem, _):
        problems.append(problem)
        raise InputError("seen")

    monkeypatch.setattr(families, "FAMILIES", (families.CircuitFamily("logic", stop, learns=True),))
    assert "seen" in gatemint("quantize", tmp_path / "out", "--max-cells", BUDGET, status=2).err
    run, (problem,) = Run.open(tmp_path / "out"), problems
    (width, height), strength = problem.warps
    side, first = run.front.block, run.examples.origins.files[run.split.train[0]]
    blocks = np.asarray(Image.open(folder / first)).reshape(height, side, width, side)
    assert strength == 0.25
    assert problem.all_rows[0].tolist() == (blocks.sum(axis=(1, 3)) // side**2).ravel().tolist()


def test_a_faithful_run_takes_a_grid_whose_weights_fit_a_small_board(tmp_path, monkeypatch):
    shapes, folder = [], write_bars(tmp_path / "in", size=(32, 32))

    def stop(_, given, options, __):
        shapes.append((options.shape, options.hidden))
        raise InputError("seen")

    monkeypatch.setattr(pipeline, "train_step", stop)
    monkeypatch.setattr(pixels, "_GRIDS", 1)
    for flags in (), ("--hidden", 40), ("--max-cells", 900):
        gatemint("run", folder, "-o", tmp_path / "out", *flags, status=2)
    assert shapes == [((16, 16), (10,)), ((8, 8), (40,)), ((32, 32), None)]


def test_train_warns_of_more_weights_than_a_faithful_circuit_can_hold(tmp_path):
    flags = "-o", tmp_path / "out", "--hidden", 64, "--epochs", 1, "--warp", 0
    assert "quantize with --max-cells" in " ".join(
        gatemint("train", write_bars(tmp_path / "in"), *flags).err.split()
    )


def test_many_images_need_no_copies(tmp_path, monkeypatch):
    monkeypatch.setattr(augmentation, "_ENOUGH_ROWS", 20)
    gatemint("train", write_bars(tmp_path / "in"), "-o", tmp_path / "out", "--model", "svm", "--epochs", 20)
    run = Run.open(tmp_path / "out")
    assert isinstance(run.front, PixelFront) and not len(run.examples.copies.rows)
    assert flow.quantize(tmp_path / "out", quantizing=flow.QuantizeOptions(bits=3), strict=False).fixed_model


def test_the_default_core_keeps_the_budget_and_is_exact_and_proved(made):
    gatemint("compare", made[0], "--vectors", 6)
    report = flow.prove(made[0]).report
    assert report["quantize"]["logic_cells"] <= BUDGET and report["hardware"]["test"]["accuracy"] == 1
    assert (report["compare"]["mismatches"], report["proof"]["proved"]) == (0, True)
    assert read_json(made[0], "core.json")["front"]["kind"] == "image" and report["front"]["kind"] == "pixels"


def test_the_report_tells_how_another_exposure_would_fare(made):
    changed = flow.load(made[0]).report["front"]["changed"]
    assert {"20% darker", "half as bright", "half the contrast"} < changed.keys()
    assert changed["20% darker"] == {"float": 1, "fixed": 1, "unknown": 0}


@needs("g++")
@pytest.mark.acceptance
def test_the_camera_board_gives_the_verdicts_of_the_reference(made):
    assert camera_verdicts(*made, 4) == flow.predict(*made).labels.tolist() == ["high", "high", "low", "low"]


def write_mnist(table, folder):
    with gzip.open(table, "rt") as text:
        rows = np.loadtxt(text, delimiter=",", skiprows=1, dtype=np.uint8)
    for number, row in enumerate(rows):
        (folder / str(row[-1])).mkdir(parents=True, exist_ok=True)
        Image.fromarray(row[:-1].reshape(28, 28)).save(folder / str(row[-1]) / f"{number:05}.png")
    return folder


@needs("g++")
@pytest.mark.acceptance
def test_mnist_as_a_folder_reaches_97_percent_in_1500_cells_at_48_mhz(data_dir, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    bench = import_module("benchmarks.front_ends")
    train, test = (
        write_mnist(data_dir / f"tables/mnist/{n}.csv.gz", tmp_path / n) for n in ("train", "test")
    )
    shown, accuracies, sizes = tmp_path / "shown", [], []
    for digit in test.iterdir():
        (shown / digit.name).mkdir(parents=True)
        for file in sorted(digit.iterdir())[:3]:
            shutil.copy(file, shown / digit.name)
    for seed in range(3):
        out = tmp_path / f"seed{seed}"
        flags = "--max-cells", 1500, "--sensor", "hm01b0", "--view", "whole", "--seed", seed
        gatemint("run", train, "--test", test, "-o", out, *flags)
        result = flow.load(out)
        assert (result.report["compare"]["mismatches"], result.report["proof"]["proved"]) == (0, True)
        assert camera_verdicts(out, shown, 30) == flow.predict(out, shown).labels.astype(str).tolist()
        accuracies.append(result.report["fixed"]["test"]["accuracy"])  # of every test file
        sizes.append(bench.design(result, bench.SEEDS).size)
        print(seed, accuracies[-1], sizes[-1])
    assert np.mean(accuracies) >= 0.97, accuracies
    assert np.mean([one.cells for one in sizes]) <= 1500 and min(one.mhz for one in sizes) >= 48, sizes
