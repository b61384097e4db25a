"""An SPI controller in mode 3, for registers with 6-bit addresses."""

import math
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .registers import ACCESS


class SPIController(wiring.Component):
    """Performs the accesses on `bus`. A `burst` reads `burst_bytes` into `received`, the first highest.

    The command byte holds the read bit, the burst bit and the address. SPI has no way to refuse an access.
    """

    bus: In(ACCESS)
    burst: In(1)
    cs: Out(1, init=1)
    sclk: Out(1, init=1)
    copi: Out(1)
    cipo: In(1)

    def __init__(self, *, burst_bytes: int, clock_hz: float, fastest_hz: float) -> None:
        self._half = max(2, math.ceil(clock_hz / fastest_hz / 2))
        self.received = Signal(8 * burst_bytes)
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus, line = self.bus, Signal()
        timer = Signal(range(self._half))
        bits_left = Signal(range(8 + len(self.received) + 1))
        unsent = Signal(16, reset_less=True)
        tick = timer == self._half - 1
        m.d.comb += bus.answer.eq(self.received)
        m.d.sync += [line.eq(self.cipo), timer.eq(Mux(tick, 0, timer + 1)), bus.done.eq(0)]

        with m.FSM():
            with m.State("idle"), m.If(tick & bus.request):
                m.d.sync += [
                    self.cs.eq(0),
                    unsent.eq(Cat(bus.value, bus.address[:6], self.burst, bus.read)),
                    bits_left.eq(Mux(self.burst, 8 + len(self.received), 16)),
                ]
                m.next = "high"
            # A bit is taken at the end of the high time, which leaves it most of a period to arrive.
            with m.State("high"), m.If(tick):
                m.d.sync += self.received.eq(Cat(line, self.received))
                with m.If(bits_left == 0):
                    m.d.sync += [self.cs.eq(1), bus.done.eq(1)]
                    m.next = "idle"
                with m.Else():
                    m.d.sync += [self.sclk.eq(0), Cat(unsent, self.copi).eq(unsent << 1)]
                    m.next = "low"
            with m.State("low"), m.If(tick):
                m.d.sync += [self.sclk.eq(1), bits_left.eq(bits_left - 1)]
                m.next = "high"
        return m
