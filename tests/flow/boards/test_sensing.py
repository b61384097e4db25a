"""A board judges a scene as its model would, whatever the unit, the rate or the size of the model's files."""

import re
from pathlib import Path

import numpy as np
import pytest
from gatemint import flow
from gatemint.flow.store.contents import Run
from support.cases import slow
from support.flow_tools import contents, gatemint, needs, read_json
from support.folders import write_images

SMALL = ("--hidden", 3, "--epochs", 60)
STATES = ("healthy", "worn")
# For each fault: the recordings' rate, what one g reads, and each state's swing as its frequency and size.
FAULTS = {
    "milli-g": (800, 1000, [(60, 0.1), (60, 0.4)]),
    "100hz": (100, 256, [(5, 0.3), (30, 0.3)]),
    "62.5hz": (62.5, 9.81, [(4, 0.3), (18, 0.3)]),
}


def write_motions(folder, rate, one_g, swings, *, seconds, timed, seed=0):
    rng, times = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
    for state, (hz, size) in zip(STATES, swings, strict=True):
        (folder / state).mkdir(parents=True)
        for number in range(8):
            swing = size * np.sin(2 * np.pi * hz * times + 6 * rng.random())
            g = rng.normal((0, 0, 1), 0.02, (len(times), 3)) + np.outer(swing, [1, 0.3, 0.1])
            rows = np.column_stack([*[1000 * times] * timed, np.round(one_g * g, 0 if one_g > 99 else 3)])
            header = "timestamp," * timed + "x,y,z"
            np.savetxt(folder / state / f"{number}.csv", rows, "%g", ",", header=header, comments="")
    return folder


def exported(folder, out, *flags):
    gatemint("train", folder, "-o", out, *SMALL, *flags)
    gatemint("quantize", out, "--bits", 7, "--no-strict")
    gatemint("export", out)
    return out


def model_of(root, fault):
    """Its run folder, and new motions as the accelerometer would count them at 800 Hz."""
    rate, one_g, swings = FAULTS[fault]
    seconds = 128 / rate
    given = write_motions(root / "in", rate, one_g, swings, seconds=seconds, timed=fault != "milli-g")
    sensed = write_motions(root / "sensed", 800, 256, swings, seconds=seconds, timed=False, seed=1)
    return exported(given, root / "out", "--window", 64), sensed


def verdicts(folder, count, **options):
    with flow.emulate(folder, **options) as port, Path(port).open("rb", 0) as device:
        return [re.match(rb"verdict: (.*) \(", device.readline())[1].decode() for _ in range(count)]


@pytest.fixture(scope="module")
def milli_g(tmp_path_factory):
    return model_of(tmp_path_factory.mktemp("milli-g"), "milli-g")


@pytest.fixture(scope="module")
def slower(tmp_path_factory):
    return model_of(tmp_path_factory.mktemp("100hz"), "100hz")


def front_of(folder):
    front = read_json(folder, "core.json")["front"]
    return front["sample_rate"], front["unit"]


def test_core_json_gives_the_rate_and_the_unit(milli_g, slower):
    assert (front_of(milli_g[0]), front_of(slower[0])) == ((None, "mg"), (100, "counts"))


def test_build_refuses_a_rate_that_is_unknown_or_contradicted(milli_g, slower):
    before = contents(milli_g[0])
    assert "give --sample-rate HZ" in gatemint("build", milli_g[0], "--sensor", "adxl345", status=2).err
    assert (
        "16 g"
        in gatemint("build", milli_g[0], "--sensor=adxl345", "--sample-rate=800", "--unit=g", status=2).err
    )
    assert contents(milli_g[0]) == before
    assert "give 100 samples" in gatemint("build", slower[0], "--sample-rate", 800, status=2).err


def test_predict_converts_files_or_asks_for_their_unit(milli_g, slower):
    assert "--unit" in gatemint("predict", *milli_g, status=2).err
    for model, flags in ((milli_g, ("--unit", "counts")), (slower, ("--sample-rate", 800))):
        rows = gatemint("predict", *model, *flags).rows
        assert len(rows) == 32 and all(row["source"].startswith(row["label"]) for row in rows)


def test_the_flags_are_refused_where_there_are_no_recordings(built, table, tmp_path):
    for arguments in (
        ["train", table, "-o", tmp_path / "new"],
        ["predict", built, table],
        ["build", built],
        ["emulate", built],
    ):
        assert "describe recordings" in gatemint(*arguments, "--unit", "g", status=2).err
    assert "--sensor hm01b0" in gatemint("build", built, "--view", "whole", status=2).err


def test_one_long_table_gives_its_rate_too(tmp_path):
    def write(name, rates):
        rng, lines = np.random.default_rng(0), ["time_s,x,y,z,state"]
        for state, rate in zip(STATES, rates, strict=True):
            lines += [
                f"{n / rate},{x},{y},{z},{state}"
                for n, (x, y, z) in enumerate(rng.normal((0, 0, 1), 0.1, (400, 3)))
            ]
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    flags = ("-o", tmp_path / "out", "--window", 16, "--epochs", 2)
    assert "has 50 samples a second" in gatemint("train", write("two.csv", (50, 200)), *flags, status=2).err
    gatemint("train", write("one.csv", (50, 50)), *flags)
    assert (Run.open(tmp_path / "out").sampling.rate, Run.open(tmp_path / "out").sampling.unit) == (50, "g")
    assert len(flow.predict(tmp_path / "out", write("fast.csv", (200, 200)), engine="float").labels) == 12


@needs("g++")
@pytest.mark.parametrize("fault", ["100hz", slow("milli-g"), slow("62.5hz")])
def test_the_board_is_right_for_the_same_motion(tmp_path, slower, fault):
    folder, sensed = slower if fault == "100hz" else model_of(tmp_path, fault)
    for state in STATES:
        assert verdicts(folder, 4, play=sensed / state, unit="counts", sample_rate=800) == [state] * 4


@pytest.mark.acceptance
@needs("g++")
def test_captured_files_record_the_boards_rate_and_unit(slower, tmp_path):
    for state in STATES:
        with flow.emulate(slower[0], play=slower[1] / state, sample_rate=800) as port:
            flow.capture(tmp_path / "seen" / state, sensor="adxl345", port=port, count=3, samples=128)
    assert front_of(exported(tmp_path / "seen", tmp_path / "out", "--window", 64)) == (100, "counts")


@pytest.mark.acceptance
@needs("g++", "icebox_vlog")
def test_a_bitstream_that_resamples_and_scales_equals_the_reference(tmp_path):
    rate, one_g, swings = FAULTS["62.5hz"]
    given = write_motions(tmp_path / "in", 8 * rate, one_g, swings, seconds=0.128, timed=False)
    ranges = ["--range=x=-40:40"]  # so that its codes are coarser than a count, and the others' finer
    folder = exported(given, tmp_path / "out", "--window", 16, *ranges)
    gatemint("build", folder, "--sensor", "adxl345", "--sample-rate", 500)
    assert front_of(folder) == (500, "m/s2")
    gatemint("compare", folder, "--engine", "bitstream", "--vectors", 2)
    gatemint("export", folder)
    assert front_of(folder) == (500, "m/s2")
    gatemint("prove", folder)


@pytest.mark.acceptance
@needs("g++")
def test_the_wands_gestures_score_on_the_board_as_they_do_in_predict(data_dir, tmp_path):
    wand, folder, played = data_dir / "signals/wand", tmp_path / "out", tmp_path / "played"
    flow.train(wand, folder, reading=flow.TableOptions(ignore=["gyrX", "gyrY", "gyrZ"]))
    flow.quantize(folder, quantizing=flow.QuantizeOptions(effort=0.1))
    flow.export(folder)
    run, truth, predicted = Run.open(folder), [], []
    played.mkdir()
    for number, row in enumerate(run.split.test):
        file = wand / run.examples.origins.files[run.examples.origins.file[row]]
        g = np.loadtxt(file, delimiter=",", skiprows=1)[:, 1:4] / 9.80665
        finer = [np.interp(np.arange(8 * len(g)) / 8, np.arange(len(g)), axis) for axis in g.T]
        np.savetxt(
            played / f"{number:03}.csv",
            np.transpose(finer),
            "%.5f",
            ",",
            header="accX,accY,accZ",
            comments="",
        )
        truth.append(file.name.partition(".")[0])
        predicted += flow.predict(folder, file).labels.tolist()
    on_board = verdicts(folder, len(truth), play=played, unit="g", sample_rate=800)
    accuracies = [np.mean(np.array(labels) == truth) for labels in (predicted, on_board)]
    # The manual gives 85.4% and 86.2%. Another processor's circuit may get three more files of 130 wrong.
    assert min(accuracies) >= 0.83 and abs(accuracies[0] - accuracies[1]) <= 0.03


@pytest.mark.acceptance
@needs("g++", "icebox_vlog")
def test_a_smaller_model_is_built_only_with_a_view_which_its_folder_keeps(tmp_path):
    folder, new = (
        exported(write_images(tmp_path / "in"), tmp_path / "out"),
        write_images(tmp_path / "new", 2, 1),
    )
    assert "--view whole" in gatemint("build", folder, "--sensor", "hm01b0", status=2).err
    assert "--view whole" in gatemint("emulate", folder, "--play", new, status=2).err
    assert "280 x 224" in gatemint("build", folder, "--sensor", "hm01b0", "--view", "whole").err
    assert verdicts(folder, 4, play=new) == list(flow.predict(folder, new).labels)
    gatemint("compare", folder, new / "fine", "--engine", "bitstream", "--vectors", 0)
