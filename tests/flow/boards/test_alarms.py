"""`--alarm`, `--hold` and `--pin alarm=`: what is refused, said, kept and recorded, and the finished pin."""

import logging
import shutil
from itertools import chain, repeat
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from gatemint import flow
from gatemint.common.errors import InputError
from gatemint.common.progress import silent
from gatemint.flow.sources.media import MEDIA
from gatemint.flow.stages.boards.alarms import announce_alarm
from gatemint.flow.stages.boards.flashing import _mending_commands
from gatemint.flow.store.contents import Run
from gatemint.fpga.build_info import Alarm, Pinout
from gatemint.fpga.host.port import LinkError
from gatemint.fpga.host.sensor_client import SensorClient
from gatemint.fpga.sensors import find_sensor
from gatemint.hdl.ports.device import Device
from gatemint.hdl.sensors.stimulus import Stimulus
from gatemint.sim.board.bridges import PinPort
from gatemint.sim.board.pins import WiredLine
from gatemint.sim.board.unpacking import unpack_bitstream
from gatemint.spec.front.bank.resonators import band_near
from gatemint.spec.front.sound import SAMPLE, SoundFront
from support.alarms import alarm_levels
from support.chains import revealing_chain
from support.flow_tools import contents, gatemint, needs, read_json
from support.motions import motion, write_table

TRAINING = ("--window", 16, "--sample-rate", 800, "--hidden", 3, "--epochs", 60)
SENSOR = ("--sensor", "adxl345")


def write_motions(folder, classes=("healthy", "worn")):
    rng = np.random.default_rng(0)
    for number, name in enumerate(classes):
        for take in range(8):
            write_table(folder / name / f"{take}.csv", motion(rng, 100, size=0.1 + 0.3 * number), "x,y,z")
    return folder


def export(motions, folder, *flags):
    gatemint("train", motions, "-o", folder, *TRAINING, *flags)
    gatemint("quantize", folder, "--bits", 6, "--no-strict")
    gatemint("export", folder)
    return folder


@pytest.fixture(scope="module")
def motions(tmp_path_factory):
    return write_motions(tmp_path_factory.mktemp("motions"))


@pytest.fixture(scope="module")
def _classifier(motions, tmp_path_factory):
    return export(motions, tmp_path_factory.mktemp("classifier") / "out")


@pytest.fixture
def classifier(_classifier, tmp_path):
    return shutil.copytree(_classifier, tmp_path / "out")


@pytest.fixture
def without_tools(monkeypatch):
    """Stands in for synthesis, placement and packing. All else of a build is done."""

    def run_tool(tool, arguments, *, cwd, progress):
        for suffix in (".bin", ".bit"):
            (cwd / f"top{suffix}").write_bytes(b"bits")

    report = {"fmax": {"clk": {"achieved": 99.0}}, "utilization": {}}
    monkeypatch.setattr("gatemint.fpga.toolchain.build.run_tool", run_tool)
    monkeypatch.setattr("gatemint.fpga.toolchain.build._place_and_route", lambda *_: report)


@pytest.fixture
def no_slow_work(_classifier, monkeypatch):
    """Fails the test if a front end is chosen or a bitstream is begun."""

    def refuse(*_):
        pytest.fail("the slow work has begun")

    monkeypatch.setitem(MEDIA, "signal", MEDIA["signal"]._replace(gather=refuse))
    monkeypatch.setattr("gatemint.flow.stages.boards.building.build_step", refuse)


def built_alarm(folder):
    info = Run.open(folder).build
    return info.alarm, info.pins.wires.get("alarm")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--alarm", "worn"), "give --sensor"),
        (("--hold", 2, "--link", "spi"), "give --sensor"),
        (("--pin", "alarm=28"), "give --sensor"),
        ((*SENSOR, "--alarm", "wron"), "give one of 'healthy', 'worn', 'unknown'"),
        ((*SENSOR, "--hold", 2), "give --alarm with one of 'healthy', 'worn'"),
        ((*SENSOR, "--alarm", "worn", "--hold", 0), "cannot be 0"),
        ((*SENSOR, "--alarm", "worn", "--pin", "alarm=35"), "taken by the clock"),
        ((*SENSOR, "--alarm", "worn", "--pin", "alarm=99"), "no pin '99'"),
        ((*SENSOR, "--alarm", "worn", "--no-alarm"), "--no-alarm drops the alarm"),
    ],
)
def test_a_bad_alarm_is_refused_before_any_slow_work(
    classifier, motions, tmp_path, no_slow_work, flags, cause
):
    before = contents(classifier)
    assert cause in gatemint("build", classifier, *flags, status=2).err
    assert contents(classifier) == before
    assert cause in gatemint("run", motions, "-o", tmp_path / "new", *TRAINING, *flags, status=2).err


def test_unknown_needs_a_check(classifier, motions, tmp_path, no_slow_work):
    flags = (*SENSOR, "--alarm", "unknown")
    run = ("run", motions, "-o", tmp_path / "new", *TRAINING, "--no-unknown")
    assert "without --no-unknown" in gatemint(*run, *flags, status=2).err
    gatemint("quantize", classifier, "--bits", 6, "--no-strict", "--no-unknown")
    gatemint("export", classifier)
    assert "without --no-unknown" in gatemint("build", classifier, *flags, status=2).err


@pytest.mark.parametrize("options", [{"hold": 2.5}, {"hold": True}, {"hold": "3"}, {"alarm": []}])
def test_a_bad_keyword_is_refused(options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        flow.build("nowhere", **options)


def test_an_alarm_needs_a_bitstream(motions, tmp_path):
    flags = ("--board", "none", "--alarm", "worn")
    assert "builds none" in gatemint("run", motions, "-o", tmp_path / "new", *flags, status=2).err


def test_build_prints_and_records_the_alarm(classifier, without_tools):
    gatemint("build", classifier, *SENSOR)
    plain = read_json(classifier)["build"]
    assert (plain["alarm"], "alarm" in plain["pins"]) == (None, False)

    said = " ".join(gatemint("build", classifier, "--alarm", "Worn").err.split())
    assert "Pin 28 rises after 3 verdicts in a row of 'worn'" in said
    assert "unless you add --alarm unknown" in said and "pull-down" in said
    assert "cover every answer" not in said and "words in a row" not in said
    recorded = read_json(classifier)["build"]
    assert [*recorded.items()][-1] == ("alarm", {"labels": ["worn"], "hold": 3, "pin": "28"})
    assert recorded["pins"] == plain["pins"] | {"alarm": "28"}
    run = Run.open(classifier)
    assert "--pin=alarm=28 --alarm=worn --hold 3`" in _mending_commands(run, run.build)

    said = gatemint("build", classifier, "--alarm", "worn", "--alarm", "healthy").err
    assert "only unknown input lowers the pin" in " ".join(said.split())


def test_the_folder_keeps_the_alarm_until_a_flag_changes_it(classifier, motions, without_tools):
    flow.build(classifier, sensor="adxl345", alarm="worn", hold=np.int64(5), pins={"Alarm": "pmod_1:1"})
    export(motions, classifier)
    for flags, alarm, pin in [
        ((), Alarm(("worn",), 5), "43"),
        (("--hold", 1), Alarm(("worn",), 1), "43"),
        (("--alarm", "healthy", "--alarm", "unknown"), Alarm(("healthy", "unknown"), 1), "43"),
        (("--board", "ulx3s"), Alarm(("healthy", "unknown"), 1), "A6"),
        (("--pin", "alarm=b6"), Alarm(("healthy", "unknown"), 1), "B6"),
        (("--no-alarm",), None, None),
        ((), None, None),
        (("--alarm", "worn"), Alarm(("worn",), 3), "A6"),
        (("--link", "uart"), None, None),
        (SENSOR, None, None),
    ]:
        said = gatemint("build", classifier, *flags).err
        assert built_alarm(classifier) == (alarm, pin), flags
        assert ("another board" in said) == ("--board" in flags)


def test_a_detector_needs_no_label_and_a_kept_one_that_no_longer_suits_is_explained(
    classifier, motions, without_tools
):
    gatemint("build", classifier, *SENSOR, "--alarm", "worn")
    export(motions, classifier, "--normal", "healthy")
    assert "The folder keeps its alarm" in gatemint("build", classifier, status=2).err
    assert "The folder keeps" not in gatemint("build", classifier, "--alarm", "worn", status=2).err
    for flags, alarm in (
        (("--hold", 2), Alarm(("anomaly",), 2)),
        (("--pin", "alarm=28"), Alarm(("anomaly",))),
    ):
        gatemint("build", classifier, "--no-alarm")
        gatemint("build", classifier, *flags)
        assert built_alarm(classifier) == (alarm, "28")


def test_a_regressor_takes_thresholds(tmp_path, without_tools):
    folder = export(
        write_motions(tmp_path / "in", ("10", "20", "30")), tmp_path / "out", "--task", "regression"
    )
    assert "such as --alarm '>30'" in gatemint("build", folder, *SENSOR, "--alarm", 20, status=2).err
    assert "could never raise" in gatemint("build", folder, *SENSOR, "--alarm", ">1e9", status=2).err
    gatemint("build", folder, *SENSOR, "--alarm", "> 25", "--alarm", "<15")
    assert built_alarm(folder) == (Alarm((">25", "<15")), "28")


def test_run_keeps_its_work_when_a_threshold_is_out_of_reach(tmp_path, without_tools):
    levels, folder = write_motions(tmp_path / "in", ("10", "20", "30")), tmp_path / "out"
    flags = (*TRAINING, "--task", "regression", "--bits", 6, "--no-strict", "--vectors", 0, *SENSOR)
    said = " ".join(gatemint("run", levels, "-o", folder, *flags, "--alarm", ">1e9", status=2).err.split())
    assert "could never raise" in said and "with another --alarm" in said
    kept = Run.open(folder)
    assert kept.simulation and kept.proof and kept.page and not kept.build
    gatemint("build", folder, "--alarm", ">25")
    assert built_alarm(folder) == (Alarm((">25",)), "28")


def test_a_class_named_unknown_is_warned_of_and_cannot_be_the_alarm(classifier, tmp_path, without_tools):
    warning = "`verdict: unknown` will mean either the class of that name or unknown input"
    folder = export(write_motions(tmp_path / "in", ("healthy", "unknown")), tmp_path / "named")
    assert warning not in gatemint("build", folder).err
    assert warning in gatemint("build", folder, *SENSOR).err
    assert "rename that class" in gatemint("build", folder, "--alarm", "unknown", status=2).err
    assert warning not in gatemint("build", classifier, *SENSOR).err
    gatemint("quantize", folder, "--bits", 6, "--no-strict", "--no-unknown")
    gatemint("export", folder)
    assert warning not in gatemint("build", folder).err


@pytest.mark.parametrize(
    ("trigger", "hold", "told"), [("onset", 3, True), ("onset", 1, False), ("none", 3, False)]
)
def test_the_user_is_told_that_the_hold_counts_words(caplog, trigger, hold, told):
    front = SoundFront((SAMPLE,), 768, (band_near(0.05),), 1, False, (), trigger).with_every_feature()
    reference = revealing_chain(front, np.random.default_rng(0), exact=True)
    run = SimpleNamespace(front=front, reference=reference, fixed_model=reference.model)
    info = SimpleNamespace(alarm=Alarm(("k1",), hold), pins=Pinout(None, None, None, wires={"alarm": "28"}))
    announce_alarm(run, info)
    assert ("--hold 3 means 3 words in a row" in caplog.text, "words" in caplog.text) == (told, told)


@needs("g++")
def test_emulate_tells_of_the_pins_changes(classifier, motions, caplog):
    with (
        caplog.at_level(logging.INFO, "gatemint"),
        flow.emulate(classifier, play=motions, alarm="worn") as port,
        Path(port).open("rb", 0) as device,
    ):
        for _ in range(80):  # 32 of each class, and the first again
            device.readline()
    changes = [line for line in caplog.messages if line.startswith("The alarm pin")]
    assert "rises" in changes[0] and "falls" in changes[1]


@pytest.mark.acceptance
@needs("g++", "icebox_vlog")
def test_the_finished_bitstream_drives_the_pin(classifier):
    gatemint("build", classifier, *SENSOR, "--alarm", "worn", "--pin", "alarm=pmod_1:1")
    run, rng = Run.open(classifier), np.random.default_rng(1)
    info, reference = run.build, run.reference
    sensor = find_sensor(info.sensor)
    feed = sensor.plan_feed(reference.built, info.sampling, None)
    stored = feed.deliverable(run.examples.kept_samples)
    verdicts = reference.read(reference.predict(stored)).verdicts
    wanted = [int(label) for label in "1101110010001111000"]
    codes = stored[[rng.choice(np.flatnonzero(verdicts == label)) for label in wanted]]
    expected, items = alarm_levels(wanted, 3), feed.stimuli(codes)

    device = sensor.model(Stimulus(chain(items, repeat(items[-1]))), hurry=True)
    bench = unpack_bitstream(run.folder.read("bitstream.bin"), info, silent)
    line = WiredLine(bench, device, info.clock_hz, alarm_bit=len(sensor.pins))
    port = PinPort(line, clock_hz=info.clock_hz, baud=info.baud, step_bytes=16)
    client = SensorClient(port, sensor, baud=info.baud, timeout=1.0)
    seen = [(client.next_verdict().answer, line.alarm) for _ in wanted]
    assert seen == [(reference.classes[label], level) for label, level in zip(wanted, expected, strict=True)]
    line.device = Device()
    with pytest.raises(LinkError, match="no sensor answers"):
        client.next_verdict()
    # Every clock from power-up is watched, so a glitch would be among the changes.
    assert [bool(level) for _, level in line.alarm_changes] == [True, False, True, False, True]
