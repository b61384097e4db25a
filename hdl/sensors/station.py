"""A board that needs no host: a sensor, a core, and verdicts on the LEDs and the UART."""

from typing import Any

from amaranth import Module, Mux, ResetInserter, Signal, Value
from amaranth.build import Platform
from amaranth.lib import wiring

from ..front.core import ChainCore
from ..ports.pins import Gateware
from ..ports.uart import Receiver, Transmitter
from .adxl345 import ADXL345
from .feeds import Feed
from .hm01b0 import HM01B0
from .lines import REQUEST, Fault
from .reader import Reader
from .recorders import Recorder
from .reporter import Reporter

READERS: dict[str, type[Reader]] = {reader.name: reader for reader in (HM01B0, ADXL345)}
_BLINK_HZ = 2


class Station(Gateware):
    """Without `classifier` it only captures, and without `recorder` it refuses to. Verdicts pause meanwhile.

    A verdict lights its class's own LED, or if those are too few shows the label plus one in binary. After a
    fault all LEDs blink, until the next verdict.
    """

    def __init__(
        self,
        reader: Reader,
        classifier: tuple[Feed, ChainCore] | None,
        recorder: Recorder | None,
        *,
        divisor: int,
        leds: int,
    ) -> None:
        self._reader, self._classifier, self._recorder, self._divisor = reader, classifier, recorder, divisor
        super().__init__(reader.leads, leds=leds)

    def elaborate(self, platform: Platform | None) -> Module:
        m, reader = Module(), self._reader
        m.submodules.reader = reader
        m.submodules.reporter = reporter = Reporter(
            reader.title, self._classifier and self._classifier[1].model
        )
        m.submodules.transmitter = transmitter = Transmitter(divisor=self._divisor)
        wiring.connect(m, reporter.o, transmitter.i)
        m.d.comb += [
            reader.sensed.eq(self.sensed),
            self.driven.eq(reader.driven),
            self.tx.eq(transmitter.tx),
            reporter.fault.eq(reader.fault),
        ]
        broken = reader.fault != Fault.NONE
        ready = self._classify(m, reporter, broken | reporter.recording)
        m.d.comb += reader.o.ready.eq(ready)
        self._record(m, reporter, broken)
        self._show(m, reporter.result, broken)
        return m

    def _classify(self, m: Module, reporter: Reporter, discard: Value) -> Any:
        """Gives whether the sensor's item is taken."""
        if self._classifier is None:
            return 1
        (feed, core), path = self._classifier, Module()
        path.submodules.core = core
        items = self._reader.o.signature.create()
        released = feed.connect(path, items, core)
        m.submodules.classifier = ResetInserter(discard)(path)
        m.d.comb += [
            items.payload.eq(self._reader.o.payload),
            items.valid.eq(self._reader.o.valid),
            reporter.result.payload.eq(core.o.payload),
            reporter.result.valid.eq(core.o.valid & released),
            core.o.ready.eq(reporter.result.ready),
        ]
        return items.ready

    def _record(self, m: Module, reporter: Reporter, broken: Value) -> None:
        m.submodules.receiver = receiver = Receiver(divisor=self._divisor)
        byte, asked, start = receiver.o, Signal(), Signal()
        m.d.comb += receiver.rx.eq(self.rx)
        m.d.sync += start.eq(byte.valid & asked & (byte.payload != 0))
        with m.If(byte.valid):
            m.d.sync += asked.eq(~asked & (byte.payload == REQUEST))
        if (recorder := self._recorder) is None:
            with m.If(start):
                m.d.comb += reporter.fault.eq(Fault.NO_ROOM)
            return
        m.submodules.recorder = ResetInserter(byte.valid & asked)(recorder)
        wiring.connect(m, recorder.o, reporter.data)
        m.d.comb += [
            recorder.start.eq(start),
            recorder.blocks.eq(byte.payload),
            recorder.fault.eq(broken),
            recorder.i.payload.eq(self._reader.o.payload),
            recorder.i.valid.eq(self._reader.o.valid),
            reporter.recording.eq(recorder.busy),
        ]
        with m.If(recorder.busy):
            m.d.comb += self._reader.o.ready.eq(recorder.i.ready)

    def _show(self, m: Module, result: Any, broken: Value) -> None:
        shown, failed = Signal.like(self.leds), Signal()
        phase = Signal(range(round(self._reader.clock_hz / _BLINK_HZ)))
        m.d.sync += phase.eq(phase + 1)
        m.d.comb += self.leds.eq(Mux(failed, (~phase[-1]).replicate(len(shown)), shown))
        if self._classifier:
            core = self._classifier[1]
            label = core.output_field(0)
            with m.If(result.ready):
                one_hot = len(core.model.classes) <= len(shown)
                m.d.sync += [shown.eq(1 << label if one_hot else label + 1), failed.eq(0)]
        else:
            with m.If(self._reader.o.valid):
                m.d.sync += failed.eq(0)
        with m.If(broken):
            m.d.sync += failed.eq(1)
