"""An I2C controller for one device whose registers have 16-bit addresses."""

import math
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

from .registers import ACCESS

_QUARTER_SECONDS = 2e-6  # 125 kHz, so that a weak pull-up on long wires still meets fast mode's times


class _Slot(NamedTuple):
    """One period of SCL. SDA is `first` as SCL rises, and `second` from halfway through its high time."""

    first: Any
    second: Any
    acknowledge: Any = 0
    answer: Any = 0
    last: Any = 0


_START, _STOP = _Slot(1, 0), _Slot(0, 1, last=1)


def _sent(byte: Any) -> list[_Slot]:
    return [*(_Slot(byte[bit], byte[bit]) for bit in reversed(range(8))), _Slot(1, 1, acknowledge=1)]


class I2CController(wiring.Component):
    """Performs the accesses on `bus`. A 0 on `scl` or `sda` pulls the line low.

    `sda_sensed` may be asynchronous. An access is refused if any byte goes unacknowledged. The device may
    not stretch the clock.
    """

    bus: In(ACCESS)
    scl: Out(1, init=1)
    sda: Out(1, init=1)
    sda_sensed: In(1)

    def __init__(self, *, device: int, clock_hz: float) -> None:
        self._device = device
        self._quarter = math.ceil(_QUARTER_SECONDS * clock_hz)
        super().__init__()

    def _slots(self, read: bool) -> list[_Slot]:
        address, to_write, to_read = self.bus.address, *(Const(self._device << 1 | n, 8) for n in (0, 1))
        slots = [_START, *_sent(to_write), *_sent(address[8:]), *_sent(address[:8])]
        if not read:
            return [*slots, *_sent(self.bus.value), _STOP]
        return [*slots, _START, *_sent(to_read), *[_Slot(1, 1, answer=1)] * 8, _Slot(1, 1), _STOP]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus, line = self.bus, Signal()
        m.submodules.synchronizer = cdc.FFSynchronizer(self.sda_sensed, line)
        timer, quarter = Signal(range(self._quarter)), Signal(2)
        count = Signal(range(len(self._slots(read=True))))

        slot = _Slot(*(Signal(name=name) for name in _Slot._fields))
        with m.Switch(Cat(count, bus.read)):
            for read in (False, True):
                for number, one in enumerate(self._slots(read)):
                    with m.Case(number | read << len(count)):
                        m.d.sync += [signal.eq(value) for signal, value in zip(slot, one, strict=True)]

        m.d.sync += bus.done.eq(0)
        with m.If(~bus.request | bus.done):
            m.d.sync += [timer.eq(0), count.eq(0), bus.refused.eq(0)]
        with m.Elif(timer != self._quarter - 1):
            m.d.sync += timer.eq(timer + 1)
        with m.Else():
            m.d.sync += [timer.eq(0), quarter.eq(quarter + 1)]
            with m.Switch(quarter):
                with m.Case(0):
                    m.d.sync += self.scl.eq(count == 0)  # a first START finds both lines high
                with m.Case(1):
                    m.d.sync += self.sda.eq(slot.first)
                with m.Case(2):
                    m.d.sync += self.scl.eq(1)
                with m.Case(3):
                    m.d.sync += [self.sda.eq(slot.second), count.eq(count + 1), bus.done.eq(slot.last)]
                    with m.If(slot.acknowledge & line):
                        m.d.sync += bus.refused.eq(1)
                    with m.If(slot.answer):
                        m.d.sync += bus.answer.eq(Cat(line, bus.answer))
        return m
