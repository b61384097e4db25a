# amaranth: UnusedElaboratable=no
"""Turns a front end's totals into the classifier's input codes: compressed, rescaled and clamped in turn."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...spec.chain import Chain
from ...spec.formats import Range
from ..values import register, select, shape_of
from .circuit import FrontCircuit
from .program import Columns, fetch_clocks, fetch_columns, program_words, run_program
from .unknown import RegionCheck


class FeatureReadout(wiring.Component):
    """Gives the codes of the model's inputs that `order` lists, one a clock.

    The first is on `code`, with `start` high, `latency` clocks after `begin`. Given a mask of the bits that
    are `kept` of each code, it puts that on `keep` beside the code. Then `start` marks the end instead: it
    comes once the registers that keep those bits have stood still for `settling` clocks.

    Any `check` for unknown input starts `clocks` after `begin`, and fetches features through the readout.
    """

    begin: In(1)
    cancel: In(1)
    reading: Out(1)
    start: Out(1)

    def __init__(
        self,
        chain: Chain,
        front: FrontCircuit,
        order: Sequence[int],
        kept: Sequence[int] | None = None,
        settling: int = 0,
    ) -> None:
        spec, numbers = chain.built, [chain.used.index(index) for index in order]
        self._front, rescales = front, [chain.rescales[n] for n in numbers]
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

        ready = fetch_clocks(front)
        depth = ready + 5
        start = depth if kept is None else depth + len(numbers) + settling
        end = depth + len(numbers) if kept is None else start + 1
        columns: Columns = {
            **fetch_columns(front, numbers),
            "add": (ready + 1, adds),
            "down": (ready + 2, [*map(self._downs.index, downs)]),
            "sign": (ready + 3, [int(one.codes.signed) for one in rescales]),
            "below": (ready + 3, [one.codes.high for one in rescales]),  # ones, in the bits below the sign
            **({"keep": (depth - 1, [*kept])} if kept and any(kept) else {}),
            "start": (start, [1]),
            "end": (end, [1]),
        }
        wait = max(front.drain, 1)  # word 0 is also on the ROM's output while it waits
        idle, count = dict.fromkeys(columns, 0), wait + end + 2
        if front.settles and numbers:
            # A setting that all features share is then a constant, and takes no cell.
            idle |= {name: columns[name][1][0] for name in ("add", "down", "sign", "below")}
            count = 1 << (count - 1).bit_length()  # or the ROM may be cut into banks, with a multiplexer
        self._words = program_words(columns, idle, wait, count)
        self.latency, self.clocks = 2 + wait + start, 2 + wait + end
        self.check = RegionCheck(chain, front) if chain.check else None
        self.address = Signal(len(front.address))
        self.code = Signal(code_shape)
        self.keep = Signal(max(kept or [0]).bit_length(), reset_less=True)
        self.totals = front.totals.signature.flip().create()
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        word, running = run_program(m, self._words, self.begin, self.cancel)
        fetch = word
        if self.check:  # each program's fields are 0 while the other's are in use
            fields = fetch_columns(self._front, [])
            fetch = SimpleNamespace(**{name: word[name] | self.check.word[name] for name in fields})
            m.d.comb += self.check.begin.eq(running & word.end)
        m.d.comb += [
            self.reading.eq(fetch.reading),
            self.address.eq(fetch.address),
            self.start.eq(word.start),
        ]
        if len(self.keep):
            m.d.sync += self.keep.eq(word.keep)
        if not self._front.lanes:
            return m

        lanes = [getattr(self.totals, lane) for lane in self._front.lanes]
        total = register(m, "total", select(fetch.lane, lanes), max(map(len, lanes)))
        feature = register(m, "feature", self._front.compress(m, total, fetch), self._feature_bits)
        if self.check:
            m.d.comb += self.check.feature.eq(feature)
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
