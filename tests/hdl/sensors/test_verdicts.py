# amaranth: UnusedElaboratable=no
"""A sensor board's lines and LEDs for a value, and for unknown input."""

from itertools import cycle

import numpy as np
import pytest
from gatemint.datasets.sampling import Sampling
from gatemint.fpga.build_info import IOConfig
from gatemint.fpga.host.sensor_client import SensorClient
from gatemint.fpga.sensors import find_sensor
from gatemint.hdl.sensors.stimulus import Waveform
from gatemint.sim.board.virtual import SensorBoard
from gatemint.spec.chain import Chain
from gatemint.spec.packing import Packing
from support.chains import chain_core, noise, revealing_chain, signal_front
from support.checks import checked_chain
from support.flow_tools import needs
from support.value_models import as_regressor

pytestmark = needs("g++")


def played(regressor):
    """The reference's outputs for some windows, and what the board says and shows for each."""
    rng = np.random.default_rng(0)
    front = signal_front(3, 11, 16, 3, rng)
    chain, codes = revealing_chain(front, rng, exact=True), noise(front, 12, rng)
    if regressor:
        middle = np.median(chain.predict(codes)[:, 1])
        chain = Chain(front, as_regressor(chain.model, frac=2, offset=-middle / 4))
    chain = checked_chain(chain, rng, codes=codes)
    items = [Waveform(window / (265, 265, 256), 800, 16 / 800) for window in codes]
    io_config = IOConfig(sensor="adxl345", sampling=Sampling(800, "counts"), usual=(-4.0, 4.0))
    board = SensorBoard(chain_core(chain), io_config, cycle(items))
    client = SensorClient(board.port, find_sensor("adxl345"), baud=1, timeout=2.0)
    verdicts, leds = zip(*((client.next_verdict(), board.line.leds) for _ in codes), strict=True)
    outputs = chain.read(chain.predict(codes))
    words = [int.from_bytes(word.tobytes(), "little") for word in Packing(chain.outputs).pack(outputs.codes)]
    assert [verdict.word for verdict in verdicts] == words
    assert 2 < outputs.unknown.sum() < 10
    return outputs, [verdict.answer for verdict in verdicts], np.array(leds)


def test_unknown_input_gets_no_class_and_no_led():
    outputs, answers, leds = played(regressor=False)
    assert answers == ["unknown" if label < 0 else f"k{label}" for label in outputs.verdicts]
    assert leds.tolist() == np.where(outputs.unknown, 0, 1 << outputs.labels).tolist()


def test_a_value_is_printed_in_the_labels_units():
    outputs, answers, leds = played(regressor=True)
    assert [answer == "unknown" for answer in answers] == outputs.unknown.tolist()
    values = outputs.answers[~outputs.unknown]
    assert [float(one) for one in answers if one != "unknown"] == pytest.approx(values, abs=0.0501)
    assert values.min() < 0 < values.max()
    assert not leds[outputs.unknown].any()
    assert leds[~outputs.unknown].tolist() == [(1 << int(np.clip(value + 5, 1, 8))) - 1 for value in values]
