"""A server behind a UART or an SPI target, with its last label on the LEDs."""

from amaranth import Module
from amaranth.build import Platform
from amaranth.lib import wiring

from ..core import Core
from . import spi
from .pins import Gateware
from .server import Server
from .uart import BITS_PER_BYTE, Receiver, Transmitter


class UartLink(Gateware):
    """A bit on the UART lasts `divisor` clocks."""

    def __init__(self, core: Core, *, divisor: int) -> None:
        self._server, self._divisor = Server(core, BITS_PER_BYTE * divisor), divisor
        super().__init__((), leds=len(core.label))

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(divisor=self._divisor)
        m.submodules.server = server = self._server
        m.submodules.transmitter = transmitter = Transmitter(divisor=self._divisor)
        wiring.connect(m, receiver.o, server.i)
        wiring.connect(m, server.o, transmitter.i)
        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(transmitter.tx), self.leds.eq(server.label)]
        return m


class SpiLink(Gateware):
    def __init__(self, core: Core) -> None:
        self._server = Server(core, spi.LEAST_BYTE_CLOCKS)
        super().__init__(spi.PINS, leds=len(core.label))

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.target = target = spi.SpiTarget()
        m.submodules.server = server = self._server
        wiring.connect(m, target.o, server.i)
        wiring.connect(m, server.o, target.i)
        m.d.comb += [
            *(getattr(target, name).eq(self.sensed[name]) for name in ("cs", "sck", "copi")),
            self.driven.cipo.eq(target.cipo),
            self.leds.eq(server.label),
        ]
        return m
