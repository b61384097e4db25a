"""The front end for recordings: one subtractor and one adder, which every channel and feature share.

Each channel of a sample takes a few steps. A step compares the value with one that is held in block RAM: the
least so far, the greatest, or at each level the first of a pair. What it adds to a sum is their distance, so
the swing grows by as much as an extreme moves, and the mean is the distance from a value that stays 0.
"""

from math import log2
from typing import Any

from amaranth import Cat, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib.memory import Memory

from ...quantize.circuit.target import Target
from ...spec.front.signal import SignalFront
from ...spec.packing import Packing
from ..values import magnitude, register, select
from .circuit import Location
from .sums import BLOCK_RAM, SUM_WORDS, LogSums

_STEP_CLOCKS = 3  # read, subtract, decide
_LANE = "channel"


class SignalSums(LogSums):
    """Reads the channels one by one while a sample is on offer, and accepts it with the last."""

    spec: SignalFront

    def __init__(self, spec: SignalFront) -> None:
        self._channels = [n for n, field in enumerate(spec.inputs) if field.bits]
        bands = {one.band for one in spec.features}
        self._steps = ["least", "greatest"] * ("swing" in bands) + ["mean"] * ("mean" in bands or not bands)
        self._first_level = len(self._steps)
        self._steps += ["detail"] * spec.levels
        self._step_bits = max((len(self._steps) - 1).bit_length(), 1)
        # A sample climbs the levels for as long as it completes a pair.
        steps = [self._first_level + min((n ^ n + 1).bit_length(), spec.levels) for n in range(spec.window)]
        self.lag = _STEP_CLOCKS * steps[-1] - 1
        self.clocks = _STEP_CLOCKS * len(self._channels) * sum(steps)
        self.locations = []
        for one in spec.features:
            step = 0 if one.band == "swing" else self._first_level + one.level - 1
            address = self._channels.index(one.channel) << self._step_bits | step
            self.locations.append(Location(_LANE, address))
        self.address_bits = self._step_bits + (len(self._channels) - 1).bit_length()
        self.lanes = {_LANE: max((span.bits for span in spec.total_ranges), default=1)}
        self.settings = {"linear": [int(one.band == "mean") for one in spec.features]}
        super().__init__(spec)

    @staticmethod
    def cost(front: SignalFront, target: Target) -> tuple[float, int]:
        sum_bits = max((span.bits for span in front.total_ranges), default=1)
        channels = len({one.channel for one in front.features})
        cells = (
            87 + 6.7 * sum_bits + 11.8 * channels + 3.4 * front.levels + 21.4 * log2(len(front.features) or 1)
        )
        cells += 18 * any(one.band == "mean" for one in front.features)
        return cells, 1 + target.block_rams(SUM_WORDS, sum_bits)

    def compress(self, m: Module, total: Value, settings: Any) -> Value:
        """Returns a total's logarithm, or for a mean the total shifted."""
        logarithm = super().compress(m, total, settings)
        if not len(settings.linear):
            return logarithm
        mean = total[self.spec.mean_shift :][: max(span.bits for span in self.spec.ranges)]
        for stage in range(self.compress_clocks):
            mean = register(m, f"mean{stage}", mean)
        return Mux(settings.linear, mean, logarithm)

    def elaborate(self, platform: Any) -> Module:
        m, spec = Module(), self.spec
        index, channel, step = (
            Signal(range(spec.window)),
            Signal(range(len(self._channels))),
            Signal(self._step_bits),
        )
        value = Signal(spec.bits, reset_less=True)  # counted from the lowest code
        place = Signal.like(index, reset_less=True)  # of the value among its level's
        subtracting, deciding = Signal(), Signal()

        def is_step(kind: str) -> Any:
            return Cat(step == n for n, one in enumerate(self._steps) if one == kind).any()

        m.submodules.held = held = Memory(
            shape=spec.bits, depth=1 << len(self.address), init=[], attrs=BLOCK_RAM
        )
        read, write = held.read_port(), held.write_port()
        difference = register(m, "difference", value - read.data)
        is_first = register(m, "is_first", place[1:] == 0) & (is_step("detail") | ~place[0])
        is_level = is_step("detail")
        last_channel = channel == len(self._channels) - 1
        last_sample = register(m, "last_sample", index == spec.window - 1)
        loading = ~subtracting & ~deciding & (step == 0)
        finished = (step == len(self._steps) - 1) | (is_level & ~place[0])
        is_extreme = is_step("least") | is_step("greatest")
        moves = is_extreme & (difference[-1] == is_step("least"))
        m.d.comb += [
            self.i.ready.eq(loading & last_channel & ~self.hold & ~ResetSignal(allow_reset_less=True)),
            self.measured.eq(deciding & finished & last_channel & last_sample),
            self.ended.eq(self.measured),
            read.addr.eq(Cat(step, channel)),
            write.addr.eq(read.addr),
            write.data.eq(value),
            write.en.eq(deciding & Mux(is_level, ~place[0], moves | (is_extreme & is_first))),
        ]
        self.accumulate(
            m,
            {_LANE: Mux(is_extreme & is_first, 0, magnitude(difference))},
            at=Cat(step[0] & ~is_extreme, step[1:], channel),
            valid=deciding & Mux(is_level, place[0], ~is_extreme | moves | is_first),
            fresh=is_first,
        )

        m.d.sync += [
            subtracting.eq(~subtracting & ~deciding & (~loading | (self.i.valid & ~self.hold))),
            deciding.eq(subtracting),
        ]
        with m.If(loading):
            codes = [self.i.payload[Packing(spec.inputs).lsbs[n] :][: spec.bits] for n in self._channels]
            m.d.sync += [value.eq(select(channel, codes) ^ 1 << spec.bits - 1), place.eq(index)]
        with m.If(deciding):
            m.d.sync += step.eq(Mux(finished, 0, step + 1))
            with m.If(is_level):
                m.d.sync += [value.eq((value + read.data)[1:]), place.eq(place >> 1)]
            with m.If(finished):
                m.d.sync += channel.eq(Mux(last_channel, 0, channel + 1))
                with m.If(last_channel):
                    m.d.sync += index.eq(Mux(last_sample, 0, index + 1))
        return m
