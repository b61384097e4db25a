"""A tiny core of any width and latency, for tests of what surrounds a core."""

from amaranth import Module, Mux, Signal
from gatemint.hdl.core import Core
from gatemint.hdl.ports.link import UartLink
from gatemint.sim.board.bridges import PinPort
from gatemint.sim.board.pins import CompiledLine, compile_gateware
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense


def sum_model(*, features=4, bits=8, classes=2, bias=0):
    """Of n scores, score k is `bias` plus every nth feature from the kth; too few features repeat."""
    scores = 1 if classes == 2 else classes
    weights = [
        [int(column % scores == score or column == score % features) for column in range(features)]
        for score in range(scores)
    ]
    return FixedModel(
        tuple(InputFormat(f"x{n}", bits, True, 0.0, 0) for n in range(features)),
        tuple(f"c{n}" for n in range(classes)),
        (Dense(tuple(map(tuple, weights)), (bias,) * scores),),
        Readout("score", 0),
    )


class SumCore(Core):
    """Computes a `sum_model`, one sample at a time, in `latency` clocks."""

    kind = "sum"

    def __init__(self, model, *, latency=1):
        self.latency_cycles, self.interval_cycles = latency, latency + 1
        super().__init__(model)

    def elaborate(self, platform):
        m = Module()
        (dense,) = self.model.ops
        scores = [
            sum((self.input_field(n) for n, weight in enumerate(row) if weight), bias)
            for row, bias in zip(dense.weights, dense.bias, strict=True)
        ]
        label, best = (scores[0] >= 0 if len(scores) == 1 else 0), scores[0]
        for index, score in enumerate(scores[1:], 1):
            leader = Signal(range(-(1 << 15), 1 << 15))
            m.d.comb += leader.eq(Mux(score > best, score, best))
            label, best = Mux(score > best, index, label), leader

        busy, wait = Signal(), Signal(range(self.latency_cycles + 1))
        m.d.comb += [self.i.ready.eq(~busy), self.o.valid.eq(busy & (wait == 0))]
        with m.If(~busy & self.i.valid):
            m.d.sync += [busy.eq(1), wait.eq(self.latency_cycles - 1)]
            m.d.sync += [self.output_field(n).eq(value) for n, value in enumerate([label, *scores])]
        with m.Elif(wait != 0):
            m.d.sync += wait.eq(wait - 1)
        with m.Elif(self.o.ready):
            m.d.sync += busy.eq(0)
        return m


def simulated_port(core, *, divisor=12, error=0.0, step_bytes=16):
    """The pins of `core`'s link at 12 MHz, behind a bridge whose rate is off by the fraction `error`."""
    line = CompiledLine(compile_gateware(UartLink(core, divisor=divisor)))
    return PinPort(line, clock_hz=12e6, baud=12e6 / divisor * (1 + error), step_bytes=step_bytes)
