"""A front end that gatemint knows nothing of: a specification, a circuit, and one entry in the registry."""

import msgspec
import numpy as np
from amaranth import Module, Mux, ResetSignal, Signal
from gatemint.hdl.front import FRONT_ENDS
from gatemint.hdl.front.circuit import FrontCircuit, Location
from gatemint.spec.formats import Range
from gatemint.spec.front.base import WindowFront
from gatemint.spec.packing import Packing


class Count(msgspec.Struct, frozen=True):
    """How many of a window's codes, on one channel, are at least `limit`."""

    channel: int
    limit: int


class CountFront(WindowFront, frozen=True, tag="counts"):
    features: tuple[Count, ...]

    @property
    def names(self):
        return tuple(f"{self.inputs[one.channel].name}_from{one.limit}" for one in self.features)

    @property
    def ranges(self):
        return (Range(0, self.window),) * len(self.features)

    def extract(self, codes):
        channels, limits = [one.channel for one in self.features], [one.limit for one in self.features]
        return (codes[:, :, channels] >= np.array(limits)).sum(axis=1)


class Counters(FrontCircuit):
    """Takes a sample every clock, and has a counter on a lane of its own for each feature."""

    lag = 0
    address_bits = 1

    def __init__(self, spec):
        self.clocks = spec.window
        self.lanes = {f"count{n}": span.bits for n, span in enumerate(spec.ranges)}
        self.locations = [Location(lane) for lane in self.lanes]
        super().__init__(spec)

    @staticmethod
    def cost(front, target):
        return 80 + 25 * len(front.features), 0

    def elaborate(self, platform):
        m, spec = Module(), self.spec
        index, accepted = Signal(range(spec.window)), self.i.valid & self.i.ready
        m.d.comb += [
            self.i.ready.eq(~self.hold & ~ResetSignal(allow_reset_less=True)),
            self.measured.eq(accepted & (index == spec.window - 1)),
            self.ended.eq(self.measured),
        ]
        with m.If(accepted):
            m.d.sync += index.eq(Mux(self.measured, 0, index + 1))
            for lane, one in zip(self.lanes, spec.features, strict=True):
                code = self.i.payload[Packing(spec.inputs).lsbs[one.channel] :][: spec.bits].as_signed()
                count = getattr(self.totals, lane)
                m.d.sync += count.eq(Mux(index == 0, 0, count) + (code >= one.limit))
        return m


def count_front(inputs, window, limits=(-20, 0, 20)):
    """Returns the front end that counts each of the channels `inputs` against each of `limits`."""
    features = tuple(Count(channel, limit) for channel in range(len(inputs)) for limit in limits)
    return CountFront(tuple(inputs), window, features)


def register_count_front(monkeypatch):
    monkeypatch.setitem(FRONT_ENDS, CountFront, Counters)
