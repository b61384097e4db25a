"""From a front end's totals to the classifier's input codes: one logarithm and one clamp, a feature a clock.

A ROM has a word for each clock. Every setting stands in the word of the clock in which its stage needs it,
so no register only delays one.
"""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...spec.chain import Chain
from ...spec.formats import Range
from ...spec.front.logarithm import MANTISSA_BITS
from ...spec.front.signal import SignalFront
from ..rom import add_rom
from ..serial.program import shape_of
from ..values import register, select
from .sums import Front

_KEPT_BITS = MANTISSA_BITS + 1


class Readout(wiring.Component):
    """`latency` clocks after `begin`, `start` is high and `code` is that of the first of `order`.

    The others follow in the clocks after it. `order` counts the model's inputs.
    """

    begin: Signal
    cancel: Signal
    reading: Signal
    address: Signal
    totals: Any
    start: Signal
    code: Signal

    def __init__(self, chain: Chain, front: Front, order: Sequence[int]) -> None:
        spec, numbers = chain.built, [chain.used.index(index) for index in order]
        self._lanes, rescales = list(front.lanes), [chain.rescales[n] for n in numbers]
        self._total_bits = max(front.lanes.values(), default=0)
        self._halvings = max(self._total_bits - _KEPT_BITS, 0).bit_length()
        linear = [isinstance(spec, SignalFront) and spec.features[n].band == "mean" for n in numbers]
        self._mean_shift = spec.mean_shift if isinstance(spec, SignalFront) else 0
        self._feature_bits = max((span.bits for span in spec.ranges), default=0)

        # Every feature is shifted up by the most that any needs, and then down by the rest.
        self._up = max((one.up for one in rescales), default=0)
        adds = [one.add << self._up - one.up for one in rescales]
        downs = [one.down + self._up - one.up for one in rescales]
        self._downs = sorted(set(downs)) or [0]
        spans = [
            Range(add, add + (spec.ranges[n].high << self._up)) for add, n in zip(adds, numbers, strict=True)
        ]
        self._sum_shape = shape_of([Range(-1, 0), *spans])
        code_shape = shape_of(one.codes for one in rescales)
        self._scaled_bits = max(self._sum_shape.width - self._downs[0], code_shape.width + 1)

        logged = 2 + self._halvings  # clocks from an address to its total's leading bits
        self._depth = logged + 5
        columns = {
            "reading": (0, [1] * len(numbers)),
            "address": (0, [front.places[n].address for n in numbers]),
            "lane": (1, [self._lanes.index(front.places[n].lane) for n in numbers]),
            "linear": (logged, [*map(int, linear)]),
            "add": (logged + 1, adds),
            "down": (logged + 2, [*map(self._downs.index, downs)]),
            "sign": (logged + 3, [int(one.codes.signed) for one in rescales]),
            "below": (logged + 3, [one.codes.high for one in rescales]),  # ones, in the bits below the sign
            "start": (self._depth, [1]),
            "end": (self._depth + len(numbers), [1]),
        }
        self._layout: Any = data.StructLayout(
            {
                name: Shape.cast(range(min([0, *values]), max([0, *values]) + 1))
                for name, (_, values) in columns.items()
            }
        )
        lead = max(front.drain, 1)  # word 0 is also on the ROM's output while it waits
        self._words: list[dict[str, int]] = [{} for _ in range(lead + self._depth + len(numbers) + 2)]
        for name, (stage, values) in columns.items():
            for clock, value in enumerate(values, lead + stage):
                self._words[clock][name] = value
        self.latency = 2 + lead + self._depth
        super().__init__(
            {
                "begin": In(1),
                "cancel": In(1),
                "reading": Out(1),
                "address": Out(len(front.address)),
                "totals": In(front.totals.signature),
                "start": Out(1),
                "code": Out(code_shape),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        words = [self._layout.const(word).as_bits() for word in self._words]
        port = add_rom(m, "program", self._layout, words, block_ram=True)
        word, running = port.data, Signal()
        m.d.sync += [
            running.eq((self.begin | running) & ~word.end & ~self.cancel),
            port.addr.eq(Mux(running & ~word.end & ~self.cancel, port.addr + 1, 0)),
        ]
        m.d.comb += [self.reading.eq(word.reading), self.address.eq(word.address), self.start.eq(word.start)]
        if not self._lanes:
            return m

        lanes = [getattr(self.totals, lane) for lane in self._lanes]
        total = register(m, "total", select(word.lane, lanes), self._total_bits)
        feature = self._logarithm(m, total)
        if len(word.linear):
            mean = total[self._mean_shift :][: self._feature_bits]
            for stage in range(self._halvings):
                mean = register(m, f"mean{stage}", mean)
            feature = Mux(word.linear, mean, feature)
        feature = register(m, "feature", feature, self._feature_bits)
        moved = register(m, "moved", (feature << self._up) + word.add, self._sum_shape)
        shifts = [moved >> down for down in self._downs]
        scaled = register(m, "scaled", select(word.down, shifts), self._scaled_bits)

        below, negative = Cat(word.below, Const(0, self._scaled_bits))[: self._scaled_bits], scaled[-1]
        fill = (negative & word.sign.any()).replicate(self._scaled_bits)
        outside = register(m, "outside", ((scaled ^ fill) & ~below).any())
        limit, unclamped = (
            register(m, name, fill & ~below | value & below, len(self.code))
            for name, value in (("limit", (~negative).replicate(self._scaled_bits)), ("unclamped", scaled))
        )
        m.d.sync += self.code.eq(Mux(outside, limit, unclamped))
        return m

    def _logarithm(self, m: Module, value: Value) -> Value:
        """Each stage settles one bit of the shift, from the highest."""
        shift: Value = Const(0, 0)
        for stage in reversed(range(self._halvings)):
            by = 1 << stage
            large = value[_KEPT_BITS + by - 1 :].any()
            value = register(m, f"mantissa{stage}", Mux(large, value >> by, value), _KEPT_BITS + by - 1)
            shift = register(m, f"shift{stage}", Cat(large, shift))
        return Cat(value[:MANTISSA_BITS], shift + value[MANTISSA_BITS:])
