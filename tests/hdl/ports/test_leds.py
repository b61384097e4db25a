# amaranth: UnusedElaboratable=no
"""What the LEDs show of each kind of result."""

import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.sim import Simulator
from gatemint.hdl.core import Core
from gatemint.hdl.ports.leds import link_leds, sensor_leds
from gatemint.spec.formats import OutputFormat
from support.cores import sum_model
from support.value_models import as_regressor

UNKNOWN = OutputFormat("unknown", 1, False, 0)
REGRESSOR = as_regressor(sum_model(), frac=2, offset=100.0)  # from -28 to 227


def shown(show, model, results, *, leds, usual=None, checks=False):
    core, m, lit, seen = Core(model, (), model.outputs + (UNKNOWN,) * checks), Module(), Signal(leds), []
    m.d.comb += lit.eq(show(core, leds, usual))

    async def bench(ctx):
        for word in core.output_packing.pack(np.array(results)):
            ctx.set(core.o.payload, int.from_bytes(word.tobytes(), "little"))
            seen.append(ctx.get(lit))

    simulator = Simulator(m)
    simulator.add_testbench(bench)
    simulator.run()
    return seen


@pytest.mark.parametrize("show", [link_leds, sensor_leds])
def test_a_value_is_a_bar_over_its_usual_range(show):
    values = [-28, 61, 79, 81, 99, 101, 119, 121, 139, 227]
    results = [[4 * (value - 100)] for value in values]
    assert shown(show, REGRESSOR, results, leds=4, usual=(60.0, 140.0)) == [1, 1, 1, 3, 3, 7, 7, 15, 15, 15]
    assert shown(show, REGRESSOR, results, leds=4) == [1, 3, 3, 3, 3, 7, 7, 7, 7, 15]
    assert shown(show, REGRESSOR, results[::9], leds=2, usual=(900.0, 900.0)) == [1, 1]
    assert shown(show, REGRESSOR, [[300, 0], [300, 1]], leds=2, checks=True) == [3, 0]


def test_unknown_input_shows_no_class():
    model = sum_model(classes=3)
    results = [[label, 0, 0, 0, unknown] for unknown in (0, 1) for label in range(3)]
    assert shown(sensor_leds, model, results, leds=3, checks=True) == [1, 2, 4, 0, 0, 0]
    assert shown(sensor_leds, model, results, leds=2, checks=True) == [1, 2, 3, 0, 0, 0]
    assert shown(link_leds, model, results, leds=3, checks=True) == [0, 1, 2, 4, 4, 4]
