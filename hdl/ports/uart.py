"""A UART with eight data bits, no parity and one stop bit."""

from amaranth import Cat, Module, Signal
from amaranth.build import Platform
from amaranth.lib import cdc, stream, wiring
from amaranth.lib.wiring import In, Out

from ...common.errors import InputError

BITS_PER_BYTE = 10
"""The bits on the wire, with the start and the stop bit."""
MIN_DIVISOR = 6
_MAX_ROUNDING = 0.01  # with MIN_DIVISOR, this leaves room for a host that is 2% off


def baud_divisor(clock_hz: float, baud: int) -> int:
    """Returns the clocks that a bit lasts. Raises InputError if the clock cannot make `baud` closely."""

    def suits(rate: int) -> bool:
        divisor = round(clock_hz / rate)
        return divisor >= MIN_DIVISOR and abs(clock_hz / divisor / rate - 1) <= _MAX_ROUNDING

    if baud <= 0:
        raise InputError(f"--baud must be above 0, not {baud}")
    if not suits(baud):
        usual = [
            str(rate) for rate in (9600, 115_200, 460_800, 1_000_000, 2_000_000, 3_000_000) if suits(rate)
        ]
        raise InputError(
            f"a {clock_hz / 1e6:g} MHz clock cannot make {baud} baud: a bit must last {MIN_DIVISOR} or more "
            f"whole clocks, to within 1%" + (f". These rates work: {', '.join(usual)}" if usual else "")
        )
    return round(clock_hz / baud)


class Receiver(wiring.Component):
    """Reads bytes from `rx`, which may be asynchronous. Each is valid for a clock, in its stop bit's middle.

    A byte whose stop bit is low is dropped, and so is a start bit shorter than half a bit.
    """

    rx: In(1, init=1)
    o: Out(stream.Signature(8, always_ready=True))

    def __init__(self, *, divisor: int) -> None:
        self._divisor = divisor
        super().__init__()

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        line = Signal(init=1)
        m.submodules.synchronizer = cdc.FFSynchronizer(self.rx, line, init=1)
        timer = Signal(range(self._divisor))
        bit = Signal(range(BITS_PER_BYTE))
        busy = Signal()

        m.d.sync += self.o.valid.eq(0)
        with m.If(~busy):
            # The edge is seen up to a clock late, and the sample comes a clock after the timer ends.
            m.d.sync += [busy.eq(~line), timer.eq((self._divisor - 1) // 2 - 1), bit.eq(0)]
        with m.Elif(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Else():
            m.d.sync += [timer.eq(self._divisor - 1), bit.eq(bit + 1)]
            with m.If(bit == BITS_PER_BYTE - 1):
                m.d.sync += [busy.eq(0), self.o.valid.eq(line)]
            with m.Elif((bit == 0) & line):
                m.d.sync += busy.eq(0)
            with m.Else():
                m.d.sync += self.o.payload.eq(Cat(self.o.payload[1:], line))
        return m


class Transmitter(wiring.Component):
    """Sends bytes on `tx`, with no gap between them while `i` has more."""

    i: In(stream.Signature(8))
    tx: Out(1, init=1)

    def __init__(self, *, divisor: int) -> None:
        self._divisor = divisor
        super().__init__()

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        timer = Signal(range(self._divisor))
        bits_left = Signal(range(BITS_PER_BYTE))
        shifter = Signal(8, reset_less=True)

        m.d.comb += self.i.ready.eq((timer == 0) & (bits_left == 0))
        with m.If(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Elif(bits_left != 0):
            m.d.sync += [
                Cat(self.tx, shifter).eq(Cat(shifter, 1)),
                bits_left.eq(bits_left - 1),
                timer.eq(self._divisor - 1),
            ]
        with m.Elif(self.i.valid):
            m.d.sync += [
                Cat(self.tx, shifter).eq(Cat(0, self.i.payload)),
                bits_left.eq(BITS_PER_BYTE - 1),
                timer.eq(self._divisor - 1),
            ]
        return m
