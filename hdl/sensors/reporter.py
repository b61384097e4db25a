"""The gateware that turns verdicts, faults and captured data into the bytes that `lines` defines."""

from itertools import accumulate
from typing import Any

from amaranth import Array, Const, Module, Mux, Signal
from amaranth.lib import crc, stream, wiring
from amaranth.lib.wiring import In, Out

from ..core import Core
from ..rom import add_rom
from .lines import DIGIT, Fault, stored_lines
from .recorders import CAPTURED

_CRC_BYTES = 4


class Reporter(wiring.Component):
    """Sends one line at a time. Of the faults that come during a line, the last is reported after it.

    Data is passed on for as long as `recording` stays high. If that falls early, no CRC follows.
    """

    fault: In(Fault)
    data: In(stream.Signature(CAPTURED))
    recording: In(1)
    o: Out(stream.Signature(8))

    def __init__(self, title: str, core: Core | None) -> None:
        digits = -(-sum(field.bits for field in core.model.outputs) // 4) if core else 0
        self._core = core
        self._lines = stored_lines(title, core.model.classes if core else (), digits)
        word: Any = 4 * digits
        self.result: Any = stream.Signature(word).create()
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m, text = Module(), b"".join(self._lines)
        port = add_rom(m, "text", 8, text)
        m.submodules.crc = check = crc.catalog.CRC32_ISO_HDLC(data_width=8).create()
        starts = [Const(start, len(port.addr)) for start in accumulate(map(len, self._lines[:-1]), initial=0)]
        first_verdict = len(Fault)
        fault, word = Signal(range(len(Fault))), Signal(max(len(self.result.payload), 4), reset_less=True)
        before_data, place = Signal(), Signal(range(_CRC_BYTES))
        sent, digit, is_digit = self.o.valid & self.o.ready, word[-4:], port.data == DIGIT[0]
        m.d.comb += check.data.eq(self.data.payload.byte)

        with m.FSM():
            with m.State("idle"):
                m.d.sync += before_data.eq(0)
                with m.If(fault != Fault.NONE.value):
                    m.d.sync += [
                        port.addr.eq(Array(starts[:first_verdict])[fault]),
                        fault.eq(Fault.NONE.value),
                    ]
                    m.next = "fetch"
                with m.Elif(self.data.valid):
                    m.d.sync += [port.addr.eq(starts[0]), before_data.eq(1)]
                    m.next = "fetch"
                with m.Elif(self.result.valid):
                    label = self._core.output_in(self.result.payload, "label") if self._core else 0
                    m.d.comb += self.result.ready.eq(1)
                    m.d.sync += [
                        port.addr.eq(Array(starts[first_verdict:])[label]),
                        word.eq(self.result.payload),
                    ]
                    m.next = "fetch"
            with m.State("fetch"):
                m.next = "line"
            with m.State("line"):
                character = Mux(is_digit, digit + Mux(digit < 10, ord("0"), ord("a") - 10), port.data)
                m.d.comb += [self.o.valid.eq(1), self.o.payload.eq(character), check.start.eq(1)]
                with m.If(sent):
                    m.d.sync += [port.addr.eq(port.addr + 1), word.eq(Mux(is_digit, word << 4, word))]
                    with m.If(port.data != ord("\n")):
                        m.next = "fetch"
                    with m.Elif(before_data):
                        m.next = "data"
                    with m.Else():
                        m.next = "idle"
            with m.State("data"):
                m.d.comb += [
                    self.o.valid.eq(self.data.valid),
                    self.o.payload.eq(self.data.payload.byte),
                    self.data.ready.eq(self.o.ready),
                    check.valid.eq(sent),
                ]
                with m.If(sent & self.data.payload.last):
                    m.next = "crc"
                with m.Elif(~self.recording):
                    m.next = "idle"
            with m.State("crc"):
                m.d.comb += [self.o.valid.eq(1), self.o.payload.eq(check.crc.word_select(place, 8))]
                m.d.sync += place.eq(place + sent)
                with m.If(sent & (place == _CRC_BYTES - 1)):
                    m.next = "idle"
        with m.If(self.fault != Fault.NONE):
            m.d.sync += fault.eq(self.fault)
        return m
