"""A sensor's registers: the port of a bus that reaches them, and the steps that set them up."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...rom import add_rom

PAUSE_SECONDS = 0.05
"""A pause outlasts a sensor's power-up, and the frame that a camera finishes before a reset."""

# The fields of a request stay as they are until `done`, which lasts one clock and comes with the answer.
ACCESS = wiring.Signature(
    {
        "request": Out(1),
        "read": Out(1),
        "address": Out(16),
        "value": Out(8),
        "done": In(1),
        "answer": In(8),
        "refused": In(1),
    }
)


class Step(NamedTuple):
    """Writes `value` to a register, or with `read` expects it there. A `pause` only waits."""

    address: int
    value: int
    read: bool = False
    pause: bool = False


PAUSE = Step(0, 0, pause=True)
_STEP: Any = data.StructLayout({"value": 8, "address": 16, "read": 1, "pause": 1})


class Setup(wiring.Component):
    """Takes `steps` in turn, and then holds `done` until `restart`.

    If the device refuses an access or gives another value than is expected, `failed` is high for a clock
    and the steps begin again.
    """

    bus: Out(ACCESS)
    restart: In(1)
    done: Out(1)
    failed: Out(1)

    def __init__(self, steps: Sequence[Step], *, clock_hz: float) -> None:
        self._steps = steps
        self._pause = round(PAUSE_SECONDS * clock_hz)
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        port = add_rom(m, "steps", _STEP, [_STEP.const(one._asdict()).as_bits() for one in self._steps])
        step, bus = port.data, self.bus
        timer = Signal(range(self._pause + 1))
        m.d.comb += [bus.read.eq(step.read), bus.address.eq(step.address), bus.value.eq(step.value)]

        m.d.sync += self.failed.eq(0)
        with m.FSM():
            with m.State("fetch"):
                m.d.sync += timer.eq(0)
                m.next = "perform"
            with m.State("perform"):
                m.d.comb += bus.request.eq(~step.pause)
                m.d.sync += timer.eq(timer + step.pause)
                with m.If(bus.done & (bus.refused | step.read & (bus.answer != step.value))):
                    m.d.sync += [self.failed.eq(1), port.addr.eq(0)]
                    m.next = "fetch"
                with m.Elif(bus.done | (timer == self._pause)):
                    m.next = "advance"
            with m.State("advance"):
                with m.If(port.addr != len(self._steps) - 1):
                    m.d.sync += port.addr.eq(port.addr + 1)
                    m.next = "fetch"
                with m.Else():
                    m.d.sync += port.addr.eq(0)
                    m.next = "done"
            with m.State("done"):
                m.d.comb += self.done.eq(1)
                with m.If(self.restart):
                    m.next = "fetch"
        return m
