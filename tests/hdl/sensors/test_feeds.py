# amaranth: UnusedElaboratable=no
"""A model gets from its sensor what it was trained on: the rate, the unit and the view."""

from itertools import cycle

import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.datasets.sampling import Sampling
from gatemint.fpga.boards import BOARDS
from gatemint.fpga.build_info import IOConfig
from gatemint.fpga.host.sensor_client import SensorClient
from gatemint.fpga.io_config import package_pins, prepare_top
from gatemint.fpga.sensors import find_sensor
from gatemint.hdl.sensors.hm01b0.reader import HEIGHT, WIDTH
from gatemint.hdl.sensors.stimulus import Waveform
from gatemint.sim.board.virtual import SensorBoard
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.signal import SignalFeature, SignalFront
from gatemint.spec.packing import Packing
from support.cases import slow
from support.chains import chain_core, image_front, revealing_chain
from support.flow_tools import needs

COUNTS_PER_G = np.array([265, 265, 256])
ONE_G = {"g": 1, "mg": 1000, "m/s2": 9.80665, "counts": COUNTS_PER_G}
WINDOW = 24
ACCELEROMETER, CAMERA = find_sensor("adxl345"), find_sensor("hm01b0")


def axes_front(unit):
    """Its channels cover about two g to either side of half a g, in the order z, x, y."""
    one_g = np.mean(ONE_G[unit])
    frac = round(np.log2(256 / one_g))
    fields = tuple(
        InputFormat(f"acc{axis}", 10, True, round(one_g / 2 * 2**frac) / 2**frac, frac) for axis in "ZXY"
    )
    bands = [("detail", 0, 1), ("detail", 1, 3), ("swing", 2), ("mean", 0), ("mean", 1)]
    return SignalFront(fields, WINDOW, tuple(SignalFeature(*one) for one in bands))


def verdicts(chain, io_config, items):
    board, packing = SensorBoard(chain_core(chain), io_config, cycle(items)), Packing(chain.outputs)
    client = SensorClient(board.port, find_sensor(io_config.sensor), baud=1, timeout=20.0)
    words = b"".join(client.next_verdict().word.to_bytes(packing.size, "little") for _ in items)
    return packing.unpack(np.frombuffer(words, dtype=np.uint8).reshape(len(items), -1)), client


@pytest.mark.parametrize("unit", ONE_G)
@pytest.mark.parametrize("rate", [100, 119])
def test_counts_are_scaled_to_the_models_unit(unit, rate):
    front, counts = axes_front(unit), np.arange(-4096, 4096)
    feed = ACCELEROMETER.plan_feed(front, Sampling(rate, unit), None)
    for channel, axis in zip(feed.channels, (2, 0, 1), strict=True):
        exact = channel.field.encode(counts * np.broadcast_to(ONE_G[unit] / COUNTS_PER_G, 3)[axis])[0]
        allowed = 0 if unit == "counts" else 1 + 0.002 * np.abs(counts)
        assert (np.abs(channel.encode(feed.summed * counts) - exact) <= allowed).all()


@pytest.mark.parametrize("rate", [0.5, 6.25, 20, 62.5, 99.5, 104, 119, 500, 800, 1000, 1500, 3200])
def test_a_window_lasts_as_long_as_the_recordings_did(rate):
    feed = ACCELEROMETER.plan_feed(axes_front("g"), Sampling(rate, "g"), None)
    assert feed.window_seconds == pytest.approx(WINDOW / rate, rel=0.01)
    assert len(lengths := np.bincount(feed.periods)) == WINDOW and lengths.min() >= feed.summed


@needs("g++")
@pytest.mark.parametrize(
    ("rate", "unit"), [(62.5, "m/s2"), slow(100, "mg"), slow(1000, "g"), slow(3200, "counts"), slow(5, "g")]
)
def test_the_board_sets_the_rate_and_resamples_and_scales_as_planned(rate, unit):
    rng, front, sampling = np.random.default_rng(0), axes_front(unit), Sampling(rate, unit)
    chain, feed = revealing_chain(front, rng, exact=True), ACCELEROMETER.plan_feed(front, sampling, None)
    counts = np.rint(rng.normal(100, [[[8]], [[150]], [[900]]], (3, feed.sensor_samples, 3))).astype(int)
    items = [Waveform(one / COUNTS_PER_G, feed.sensor_hz, feed.window_seconds) for one in counts]
    sums = np.stack(
        [counts[:, feed.periods == n][:, : feed.summed].sum(axis=1) for n in range(WINDOW)], axis=1
    )
    codes = np.stack([one.encode(sums[..., one.axis]) for one in feed.channels], axis=-1)
    found, client = verdicts(chain, IOConfig(sensor="adxl345", sampling=sampling), items)
    assert np.array_equal(found, chain.predict(codes))
    captured, rate_hz = client.capture(4)
    assert len(captured) == 4 and rate_hz == feed.sensor_hz


@pytest.mark.parametrize(
    ("sampling", "message"),
    [
        (Sampling(None, "mg"), "do not show their sample rate: give --sample-rate"),
        (Sampling(100, None), "do not show their unit: give --unit"),
        (Sampling(100, "g"), "beyond the adxl345's 16 g"),
        (Sampling(12_000, "mg"), "12000 samples a second"),
    ],
)
def test_what_the_accelerometer_cannot_deliver_is_refused(sampling, message):
    with pytest.raises(InputError, match=message):
        ACCELEROMETER.plan_feed(axes_front("mg"), sampling, None)


def camera_front(width, height, rng):
    return image_front(width, height, (0, 0, width, height), (16, 16), 2, 12, rng)


def test_a_smaller_model_needs_a_view():
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match=r"--view whole gives it the middle 320 x 240.*--view middle"):
        CAMERA.plan_feed(camera_front(64, 48, rng), Sampling(), None)
    whole = CAMERA.plan_feed(camera_front(WIDTH, HEIGHT, rng), Sampling(), None)
    assert whole.window == (0, 0, WIDTH, HEIGHT)


@needs("g++")
@pytest.mark.parametrize(
    ("view", "width", "height", "factor"),
    [("whole", 108, 80, 3), slow("whole", 162, 122, 2), slow("whole", 32, 16, 10), slow("middle", 32, 16, 1)],
)
def test_the_camera_gives_the_view(view, width, height, factor):
    rng = np.random.default_rng(0)
    chain = revealing_chain(camera_front(width, height, rng), rng, exact=True)
    frames = rng.integers(0, [[[256]], [[4]], [[2]]], (3, HEIGHT, WIDTH)).astype(np.uint8)
    frames[2] += 254
    top, left = (HEIGHT - factor * height) // 2, (WIDTH - factor * width) // 2
    squares = frames[:, top : top + factor * height, left : left + factor * width]
    means = np.floor(squares.reshape(3, height, factor, width, factor).mean(axis=(2, 4)) + 0.5).astype(int)
    found, _ = verdicts(chain, IOConfig(sensor="hm01b0", view=view), list(frames))
    assert np.array_equal(found, chain.predict(means.reshape(3, -1, 1)))


@pytest.mark.parametrize("board", ["icebreaker", "ulx3s", "tangnano9k"])
def test_no_pin_of_the_camera_is_pulled_up(board):
    wires = ["d0", "d1", "d2", "d3", "pclk", "href", "vsync", "scl", "sda", "trig"]
    free = {"ulx3s": [f"gpio_0:{n // 2}{'+-'[n % 2]}" for n in range(10)], "tangnano9k": range(25, 35)}
    io_config = IOConfig(sensor="hm01b0", pins=dict(zip(wires, map(str, free.get(board, ())), strict=False)))
    platform, _ = prepare_top(None, BOARDS[board], io_config)
    ours = [one for (name, _), one in platform.resources.items() if name in ("device_pin", "high_pin")]
    pulls = {"ulx3s": {"PULLMODE": "NONE"}, "tangnano9k": {"PULL_MODE": "NONE"}}.get(board, {})
    assert [{key: value for key, value in one.attrs.items() if "PULL" in key} for one in ours] == [pulls] * 10


def test_the_cameras_trigger_is_held_low_where_a_pin_is_free():
    board, io_config = BOARDS["icebreaker"], IOConfig(sensor="hm01b0")
    (pins,) = prepare_top(None, board, io_config)[0].resources["high_pin", 0].ios
    assert (pins.names, pins.invert) == ([package_pins(board, io_config)["trig"]], True)
    assert "trig" not in package_pins(board, IOConfig(sensor="hm01b0", pins={"scl": "pmod_0:10"}))
