"""What the summary, report.json and the page say of sound, of a filter bank, and of a board's wiring."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from gatemint import flow
from gatemint.features.examples import LOST, Copies
from gatemint.flow.reporting.media.front import changed_figures
from gatemint.flow.reporting.media.sounds import block_levels
from gatemint.flow.reporting.tasks import view_of
from gatemint.flow.stages.models import reading
from gatemint.flow.stages.result import save as save_run
from gatemint.flow.store.contents import Run
from gatemint.fpga.build_info import Alarm, BuildInfo, Pinout, Resources
from gatemint.spec.front.bank.resonators import ResonatorFront, band_near
from gatemint.spec.front.sound import SAMPLE, SAMPLE_RATE, SoundFront
from support.chirps import GLIDES, chirp, chirps, hiss, save, sound_run, write_chirps
from support.flow_tools import gatemint, read_json
from support.pages import cells, check_port_list, choose_file, opened, plots, predicted, shown_answer

UP, DOWN = GLIDES
UNHEARD = [f"down/<b>hiss{n}.wav" for n in range(4)]
NOT_CONNECTED = "No real microphone has been connected"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Of the 13 test clips, four give no event and one is in the wrong class."""
    root = tmp_path_factory.mktemp("sounds")
    write_chirps(root / "in/train", 10), write_chirps(root / "in/test", 4, seed=1)
    save(root / "in/test/down/misfiled.wav", chirps([UP], 9))
    for number, name in enumerate(UNHEARD):
        save(root / "in/test" / name, hiss(number))
    return root / "out", sound_run(root / "in", root / "out", "--model", "svm", "--epochs", 20)


def test_clips_with_no_event_are_counted_and_listed(browser, trained):
    folder, said = trained
    assert "8 of 13 test events; 4 clips gave no event" in said and NOT_CONNECTED in said
    document = read_json(folder)
    assert document["front"]["missed"] == [f"test/{name}" for name in UNHEARD]
    assert any(warning.startswith("4 of 33 clips gave no event") for warning in document["warnings"])
    with opened(browser, folder) as page:
        assert cells(page, "#no-event") == [[f"test/{name}", "test", DOWN] for name in UNHEARD]
        assert cells(page, ".confusion")[:2] == [[UP, "4", "0", "0"], [DOWN, "1", "4", "4"]]
        assert cells(page, "#misclassified")[0][1].startswith("test/down/misfiled.wav, event 0 at 0.")
        assert [row[0] for row in cells(page, "#changes")] == [*document["front"]["changed"]] != []
        assert NOT_CONNECTED in page.inner_text("#front-end")
    drawn = plots(folder)
    assert f"{UP} \N{RIGHTWARDS ARROW} {UP}" in drawn["samples"] and "time (s)" in drawn["samples"]
    assert f"{DOWN} \N{RIGHTWARDS ARROW} {UP}" in drawn["misses"] and "(Hz)" in drawn["features"]


def test_an_event_that_a_change_loses_counts_as_wrong(trained):
    run = Run.open(trained[0])
    values, right = run.table.values[run.split.test], run.table.labels[run.split.test] == 0
    changed = {"none": values, "half": np.where(right[:, None], LOST, values), "all": 0 * values + LOST}
    run.examples = replace(run.examples, changed=changed)
    assert changed_figures(view_of(run)) == {
        "none": {"float": 8 / 13, "fixed": 8 / 13, "lost": 0},
        "half": {"float": 4 / 13, "fixed": 4 / 13, "lost": 4 / 9},
        "all": {"float": 0, "fixed": 0, "lost": 1},
    }


def test_a_tone_is_drawn_at_its_pitch_and_time():
    bands = tuple(band_near(hertz / SAMPLE_RATE) for hertz in (3000, 300, 1000))
    front = SoundFront((SAMPLE,), 2048, bands, 2, True, (), "onset")
    window = np.zeros((1, 2048, 1), dtype=np.int16)
    window[0, 1280:1536, 0] = 9000 * np.sin(2 * np.pi * 3000 / SAMPLE_RATE * np.arange(256))
    (levels,) = block_levels(front, front.takes(window))
    assert np.unravel_index(levels.argmax(), levels.shape) == (2, 5) and not levels[:, :5].any()


def test_the_ports_the_wiring_and_the_alarm(browser, trained, tmp_path):
    flow.export(folder := shutil.copytree(trained[0], tmp_path / "run"), board="none")
    wires = {"sck": "47", "ws": "2", "sd": "45", "lr": "4"}
    build = BuildInfo(
        **{"board": "icebreaker", "family": "ice40", "device": "up5k", "package": "sg48", "suffix": ".bin"},
        **{
            "programmer": None,
            "baud": 10**6,
            "clock_hz": 12e6,
            "fmax_mhz": 30,
            "logic_cells": 9,
            "block_rams": 1,
        },
        pins=Pinout("35", "6", "9", wires=wires | {"alarm": "28"}),
        capacity=Resources(5280, 30),
        sensor="inmp441",
        alarm=Alarm((UP,), 2),
    )
    run = Run.open(folder)
    run.write_record("build", build)
    run.folder.write("build", "bitstream.bin", b"unused")
    save_run(run)
    said, alarm = " ".join(gatemint("report", folder).out.split()), build.alarm.describe("28")
    assert "sck on pin 47, ws on pin 2, sd on pin 45, lr on pin 4" in said and alarm in said
    assert [*read_json(folder)["build"].items()][-1] == ("alarm", {"labels": [UP], "hold": 2, "pin": "28"})
    with opened(browser, folder) as page:
        check_port_list(page, folder)
        assert "one result for each event, 2,048 samples after the onset" in page.inner_text("#ports")
        assert dict(cells(page, "#wiring")) == wires and "100 kilohms" in page.inner_text("#advice")
        assert alarm in page.inner_text("#alarm") and NOT_CONNECTED in page.inner_text("#board")


def test_a_detector_of_sounds(browser, trained, tmp_path):
    said = sound_run(trained[0].parent / "in", tmp_path, "--normal", UP, quantizing=())
    assert "anomalous test events; 4 clips gave no event" in said and "false alarms on test events" in said
    with opened(browser, tmp_path) as page:
        choose_file(page, file := save(tmp_path / "one.wav", chirps([DOWN, UP], 5)))
        assert [row[2] for row in cells(page, "#try-windows")] == [
            one[0] for one in predicted(tmp_path, file)
        ]
        assert shown_answer(page) == predicted(tmp_path, file)[0] and "hz" in page.inner_text("#try-blame")
        assert "counts as not detected" in page.inner_text("#no-event")


def test_a_regressor_of_sounds(browser, tmp_path):
    rng = np.random.default_rng(0)
    for pitch in range(500, 2500, 100):
        for take in range(2):
            save(tmp_path / "in" / f"{pitch}.5" / f"{take}.wav", chirp((pitch, pitch), rng))
    save(tmp_path / "in/900.5/hiss.wav", hiss())
    said = sound_run(tmp_path / "in", run := tmp_path / "out", "--task", "regression", "--epochs", 30)
    assert "RMSE on test events" in said
    with opened(browser, run) as page:
        choose_file(page, file := save(tmp_path / "one.wav", chirp((1200, 1200), rng)))
        assert [float(page.inner_text("#try-it .output"))] == flow.predict(run, file).outputs[
            "value"
        ].tolist()
        assert [row[::2] for row in cells(page, "#no-event")] == [["900.5/hiss.wav", "900.5"]]


@pytest.mark.parametrize(
    ("flags", "reach"),
    [((), "cycles a sample, in 2 stretches"), (("--sample-rate", 1000), "Hz, in 2 stretches of time.")],
)
def test_a_filter_bank_for_vibration(browser, tmp_path, monkeypatch, flags, reach):
    read = reading.training_data

    def behind_a_bank(*arguments, **keywords):
        given = read(*arguments, **keywords)
        examples = given.examples
        bands = tuple(band_near(centre, channel) for channel in (0, 1) for centre in (0.05, 0.1, 0.2))
        front = ResonatorFront(examples.front.inputs, 64, bands, 2, False, ()).with_every_feature()
        values = front.extract(examples.raw_samples().read(np.arange(len(examples.table)))).astype(float)
        table = replace(examples.table, features=front.names, values=values)
        copies = Copies(values[:0], examples.copies.rows[:0])
        return given._replace(examples=replace(examples, front=front, table=table, copies=copies, unread=0))

    rng = np.random.default_rng(0)
    for name, pace in {"slow": 0.3, "fast": 1.2}.items():
        (tmp_path / "in" / name).mkdir(parents=True)
        for number in range(6):
            shake = np.sin(pace * np.arange(200))[:, None] + rng.normal(0, 0.3, (200, 2))
            np.savetxt(file := tmp_path / "in" / name / f"{number}.csv", shake, "%.3f", ",")
    monkeypatch.setattr(reading, "training_data", behind_a_bank)
    gatemint(
        "train", tmp_path / "in", "-o", run := tmp_path / "out", "--window", 64, "--model", "svm", *flags
    )
    gatemint("quantize", run, "--bits", 8, "--no-strict", "--no-unknown")
    flow.report(run)
    assert ("(Hz)" if flags else "(cycles a sample)") in plots(run)["features"]
    with opened(browser, run) as page:
        assert "the levels of 6 bands" in (text := page.inner_text("#front-end")) and reach in text
        choose_file(page, file)
        answers = [[label, float(score)] for _, label, score in cells(page, "#try-windows")]
        assert answers == predicted(run, file) and len(answers) == 3
