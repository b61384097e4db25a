"""The gateware that reads an ADXL345."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from ....datasets.sampling import AXES
from ...ports.pins import Drive, Pin
from ..base import Reader
from ..buses.registers import PAUSE, Setup, Step
from ..buses.spi import SPIController
from ..lines import Fault
from ..signals import sample_layout

PINS = (
    Pin("cs", Drive.OUTPUT, "pmod_0:1"),
    Pin("sdi", Drive.OUTPUT, "pmod_0:2"),
    Pin("sdo", Drive.INPUT, "pmod_0:3"),
    Pin("sclk", Drive.OUTPUT, "pmod_0:4"),
)
RATES_HZ = {3200 / 2**halvings: 0x0F - halvings for halvings in range(10)}
"""The code in the register BW_RATE for each rate. Slower rates only drop samples of a faster one."""
USUAL_HZ = 800.0
"""The highest rate at which the lowest bit is measured."""
RANGE_G = 16
COUNT_BITS = 13

_DEVID, _BW_RATE, _POWER_CTL, _DATA_FORMAT = 0x00, 0x2C, 0x2D, 0x31
_DATA, _FIFO_CTL, _FIFO_STATUS = 0x32, 0x38, 0x39
_IDENTITY = 0xE5
_FIFO_DEPTH = 32
_POLL_PERIODS = 0.4
_BUS_HZ = 2e6  # well within its 5 MHz, for loose wires
_FAST_BUS_HZ = 4e6  # above 800 Hz, the data sheet asks for 2 MHz or more
_EMPTY_POLLS = 63  # this many in a row last over twenty samples, so the sensor has stopped


class AccelerometerReader(Reader):
    """Streams samples of x, y and z in counts. The sensor's own queue lets `o` stall for 31 of them.

    Each sample is let out only once the sensor has given its identity again, so a loose wire gives none.
    """

    def __init__(self, *, clock_hz: float, rate_hz: float) -> None:
        self.rate_hz = rate_hz
        super().__init__(PINS, sample_layout(AXES), clock_hz=clock_hz)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus_hz = _FAST_BUS_HZ if self.rate_hz > USUAL_HZ else _BUS_HZ
        m.submodules.spi = spi = SPIController(
            burst_bytes=2 * len(AXES), clock_hz=self.clock_hz, fastest_hz=bus_hz
        )
        steps = (
            PAUSE,
            Step(_DEVID, _IDENTITY, read=True),
            Step(_POWER_CTL, 0x00),  # standby
            Step(_FIFO_CTL, 0x00),  # bypass, which empties the queue
            Step(_BW_RATE, RATES_HZ[self.rate_hz]),
            Step(_DATA_FORMAT, 0x0B),  # up to RANGE_G, at full resolution
            Step(_DATA_FORMAT, 0x0B, read=True),
            Step(_FIFO_CTL, 0x80),  # stream
            Step(_POWER_CTL, 0x08),  # measure
        )
        m.submodules.setup = setup = Setup(steps, clock_hz=self.clock_hz)
        m.d.comb += [
            self.driven.cs.eq(spi.cs),
            self.driven.sclk.eq(spi.sclk),
            self.driven.sdi.eq(spi.copi),
            spi.cipo.eq(self.sensed.sdo),
        ]
        bus: Any = spi.bus
        waiting, full = Signal(), Signal()
        empty_polls = Signal(range(_EMPTY_POLLS + 1))
        rest = round(_POLL_PERIODS * self.clock_hz / self.rate_hz)
        timer = Signal(range(rest + 1))

        def read(address: int) -> None:
            m.d.comb += [bus.request.eq(1), bus.read.eq(1), bus.address.eq(address)]

        def fail(fault: Fault) -> None:
            m.d.sync += self.fault.eq(fault)
            m.d.comb += setup.restart.eq(1)
            m.next = "setup"

        m.d.sync += [self.fault.eq(Fault.NONE), timer.eq(0)]
        with m.FSM():
            with m.State("setup"):
                wiring.connect(m, setup.bus, bus)
                m.d.sync += empty_polls.eq(0)
                with m.If(setup.failed):  # with nothing on it, the line's pull-up gives ones
                    m.d.sync += self.fault.eq(Mux(bus.answer == 0, Fault.STUCK_LOW, Fault.MISSING))
                with m.If(setup.done):
                    m.next = "status"
            with m.State("status"):
                read(_FIFO_STATUS)
                entries = bus.answer[:6]
                with m.If(bus.done):
                    m.d.sync += [waiting.eq(entries != 0), full.eq(entries >= _FIFO_DEPTH)]
                    m.next = "identity"
                    with m.If(entries != 0):
                        m.next = "data"
            with m.State("data"):
                read(_DATA)
                m.d.comb += spi.burst.eq(1)
                with m.If(bus.done):
                    in_order = (spi.received.word_select(n, 8) for n in reversed(range(2 * len(AXES))))
                    m.d.sync += self.o.payload.eq(Cat(in_order))
                    m.next = "identity"
            # This also passes the 5 us that the queue needs to move up after a read.
            with m.State("identity"):
                read(_DEVID)
                with m.If(bus.done):
                    with m.If(bus.answer != _IDENTITY):
                        fail(Fault.MISSING)
                    with m.Elif(full):
                        fail(Fault.OVERRUN)
                    with m.Elif(waiting):
                        m.d.sync += empty_polls.eq(0)
                        m.next = "offer"
                    with m.Elif(empty_polls == _EMPTY_POLLS):
                        fail(Fault.STOPPED)
                    with m.Else():
                        m.d.sync += empty_polls.eq(empty_polls + 1)
                        m.next = "rest"
            with m.State("offer"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "status"
            with m.State("rest"):
                m.d.sync += timer.eq(timer + 1)
                with m.If(timer == rest):
                    m.next = "status"
        return m
