# amaranth: UnusedElaboratable=no
"""The designs that read a sensor, at their pins, against the models of the sensors."""

from itertools import cycle

import numpy as np
import pytest
from gatemint.datasets.sampling import Sampling
from gatemint.fpga.build_info import IOConfig
from gatemint.fpga.host.port import LinkError
from gatemint.fpga.host.sensor_client import SensorClient
from gatemint.fpga.sensors import find_sensor
from gatemint.hdl.ports.device import Device
from gatemint.hdl.sensors.hm01b0.reader import HEIGHT, WIDTH
from gatemint.hdl.sensors.stimulus import Waveform
from gatemint.sim.board.virtual import SensorBoard
from gatemint.spec.packing import Packing
from support.cases import slow
from support.chains import chain_core, image_front, noise, revealing_chain, signal_front
from support.flow_tools import needs

pytestmark = needs("g++")

SENSORS = ["adxl345", slow("hm01b0")]


class Rig:
    def __init__(self, sensor):
        rng, self.sensor = np.random.default_rng(0), sensor
        camera = sensor == "hm01b0"
        front = (
            image_front(32, 16, (0, 0, 32, 16), (16, 16), 2, 3, rng)
            if camera
            else signal_front(3, 11, 16, 3, rng)
        )
        self.chain, self.codes = revealing_chain(front, rng), noise(front, 3, rng)
        if camera:
            items, io_config = (
                self.codes.reshape(-1, 16, 32).astype(np.uint8),
                IOConfig(sensor=sensor, view="middle"),
            )
        else:
            items = [Waveform(window / (265, 265, 256), 800, 16 / 800) for window in self.codes]
            io_config = IOConfig(sensor=sensor, sampling=Sampling(800, "counts"))
        self.board = SensorBoard(chain_core(self.chain), io_config, cycle(items))
        self.client = SensorClient(self.board.port, find_sensor(sensor), baud=1, timeout=2.0)
        self.device, self.expected = self.board.line.device, self.chain.predict(self.codes).tolist()

    def verdict(self):
        packing = Packing(self.chain.outputs)
        word = self.client.next_verdict().word.to_bytes(packing.size, "little")
        return packing.unpack(np.frombuffer(word, dtype=np.uint8)[None])[0].tolist()


@pytest.mark.parametrize("sensor", SENSORS)
def test_each_verdict_is_the_references_and_lights_its_led(sensor):
    rig = Rig(sensor)
    for expected in rig.expected:
        assert rig.verdict() == expected
        assert rig.board.line.leds == 1 << expected[0]


@pytest.mark.parametrize("sensor", SENSORS)
def test_a_missing_sensor_is_an_error_until_it_is_plugged_in(sensor):
    rig = Rig(sensor)
    rig.board.line.device = Device()
    for _ in range(3):
        with pytest.raises(LinkError, match="no sensor answers"):
            rig.verdict()
        assert rig.board.line.leds in (0, 0xFF)
    rig.board.line.device = rig.device
    assert after_errors(rig) == rig.expected[0]


@pytest.mark.parametrize("sensor", SENSORS)
def test_a_sensor_that_comes_loose_gives_no_more_verdicts(sensor):
    rig = Rig(sensor)
    rig.verdict()
    rig.board.line.device = Device()
    for _ in range(3):
        with pytest.raises(LinkError, match="reports"):
            rig.verdict()


def test_a_module_that_grounds_sdo_is_named():
    class Grounded(Device):
        def react(self, driven, seconds):
            return 0

    rig = Rig("adxl345")
    rig.board.line.device = Grounded()
    with pytest.raises(LinkError, match="SDO is low"):
        rig.verdict()


def after_errors(rig):
    for _ in range(3):
        try:
            return rig.verdict()
        except LinkError as error:
            assert "reports" in str(error)
    raise AssertionError("no verdict came")


def test_a_capture_has_no_gap_and_verdicts_go_on_after_it():
    rig = Rig("adxl345")
    rig.verdict()
    seen, shown = rig.client.capture(300)[0], rig.codes.reshape(-1, 3)
    assert any(np.array_equal(seen, np.resize(np.roll(shown, -n, 0), seen.shape)) for n in range(len(shown)))
    assert len(rig.verdict()) == len(rig.chain.outputs)


@pytest.mark.acceptance
def test_a_frame_of_the_wrong_size_gives_no_verdict_and_costs_no_other():
    rig = Rig("hm01b0")
    assert rig.verdict() == rig.expected[0]
    sound = rig.device.frame_levels

    def short_frame():
        rig.device.frame_levels, levels = sound, sound()
        levels[2 * 376 * (HEIGHT - 1) + WIDTH :] = 0
        return levels

    rig.device.frame_levels = short_frame
    with pytest.raises(LinkError, match="wrong size"):
        rig.verdict()
    assert rig.verdict() == rig.expected[2]
