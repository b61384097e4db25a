"""The image front end: a pixel every clock, through one Haar butterfly that serves every level.

The butterfly takes a pair of neighbours. In a square's upper row it stores their sum and difference in a line
buffer, and in the lower row it combines them with the stored ones. Pixels fill only every other clock with a
pair, and the pairs of means for the further levels wait in a short queue for the clocks between.
"""

from math import log2
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data
from amaranth.lib.memory import Memory

from ...quantize.circuit.target import Target
from ...spec.front.base import PIXEL
from ...spec.front.image import DETAILS, EXTREMES, ImageFront
from ..values import magnitude, register, select
from .circuit import Location
from .frames import Axis, FrameCircuit
from .sums import BLOCK_RAM, SUM_WORDS, LogSums

# Each pair of pixels leaves a clock free, and all further levels together have fewer pairs than the first.
# So no more than one pair of each level is ever waiting.
_QUEUE_DEPTH = 8
_BUFFER_RAMS = 2
_LEVEL_CLOCKS = 5  # from a pair entering the butterfly to its mean's pair entering it, if none is waiting


class ImageSums(LogSums, FrameCircuit):
    spec: ImageFront

    def __init__(self, spec: ImageFront) -> None:
        self._level_bits = max(spec.levels - 1, 0).bit_length()
        column_bits, row_bits = ((count - 1).bit_length() for count in reversed(spec.zones))
        self.drain = spec.levels * (_LEVEL_CLOCKS + 2 * (spec.levels - 1))
        lanes: dict[str, int] = {}
        self.locations = []
        for one, span in zip(spec.features, spec.total_ranges, strict=True):
            lanes[one.band] = max(lanes.get(one.band, 0), span.bits)
            zone = one.row << column_bits | one.column
            self.locations.append(Location(one.band, zone << self._level_bits | max(one.level - 1, 0)))
        self.lanes, self.address_bits = lanes, max(self._level_bits + column_bits + row_bits, 1)
        self.settings = {"linear": [0] * len(spec.features)}  # of no bits, but named in stored core.v files
        super().__init__(spec)

    @staticmethod
    def cost(front: ImageFront, target: Target) -> tuple[float, int]:
        bands = {one.band for one in front.features}
        pairs = [*zip(front.features, front.total_ranges, strict=True)]
        lanes = [max(span.bits for one, span in pairs if one.band == band) for band in bands - {*EXTREMES}]
        position_bits = (front.width - 1).bit_length() + (front.height - 1).bit_length()
        cells = 79 + 2.9 * position_bits + 17.5 * len(bands & {*EXTREMES}) + 15.7 * log2(len(pairs) or 1)
        if lanes:
            cells += 69 + 30 * front.levels + 3.2 * sum(lanes) + 35 * (front.zones != (1, 1))
        buffers = _BUFFER_RAMS * min(front.levels, 2)  # the lines, and with several levels their queue
        return cells, buffers + (target.block_rams(SUM_WORDS, sum(lanes)) if lanes else 0)

    def elaborate(self, platform: Any) -> Module:
        m, spec = Module(), self.spec
        pixel, counts, x, y = self.follow_frame(m, (spec.zone_width, spec.zone_height))
        for lane, start in zip(EXTREMES, (PIXEL.range.high, 0), strict=True):
            if lane in self.lanes:
                extreme = getattr(self.totals, lane)
                with m.If(self.restart | (counts & (pixel < extreme if start else pixel > extreme))):
                    m.d.sync += extreme.eq(Mux(counts, pixel, start))
        if spec.levels:
            self._transform(m, pixel, counts, x, y)
        return m

    def _transform(self, m: Module, pixel: Signal, counts: Value, x: Axis, y: Axis) -> None:
        levels = self.spec.levels
        slot_bits = max((self.spec.region.width - 1).bit_length(), levels) - 1
        tag: Any = data.StructLayout(
            {
                "level": self._level_bits,  # from 0
                "zone": len(x.zone) + len(y.zone),
                "slot": slot_bits + (levels > 1),  # in the line buffer: a leading 1, then the square's column
                "lower": levels,  # for this level and each further one, whether it is a square's lower row
                "fresh": levels,  # and whether that square is its zone's first
            }
        )
        pair: Any = data.StructLayout({"left": PIXEL.bits, "right": PIXEL.bits, "tag": tag})
        pixels: Any = Signal(pair)
        left = Signal(PIXEL.bits, reset_less=True)
        with m.If(counts):
            m.d.sync += left.eq(pixel)
        across, down = (Cat(one.in_zone >> n + 1 == 0 for n in range(levels)) for one in (x, y))
        down = register(m, "first_rows", down)  # in good time, since no line starts with a pair's right pixel
        m.d.comb += [
            pixels.left.eq(left),
            pixels.right.eq(pixel),
            pixels.tag.zone.eq(Cat(x.zone, y.zone)),
            pixels.tag.slot.eq(x.position[1 : 1 + slot_bits] | 1 << slot_bits),
            pixels.tag.lower.eq(y.position),
            pixels.tag.fresh.eq(across & down),
        ]
        entering: Any = Signal(pair, reset_less=True)
        valid = Signal(3)  # along the butterfly
        paired, taken = counts & x.position[0], Signal()
        m.d.sync += entering.eq(pixels)

        m.submodules.lines = lines = Memory(
            shape=data.StructLayout({"sum": 9, "difference": signed(9)}),
            depth=1 << len(pixels.tag.slot),
            init=[],
            attrs=BLOCK_RAM,
        )
        upper: Any = lines.read_port()
        store: Any = lines.write_port()
        row_sum = register(m, "row_sum", entering.left + entering.right)
        row_difference = register(m, "row_difference", entering.left - entering.right)
        row_tag = register(m, "row_tag", entering.tag)
        m.d.comb += [
            upper.addr.eq(entering.tag.slot),
            store.addr.eq(row_tag.slot),
            store.data.eq(Cat(row_sum, row_difference)),
            store.en.eq(valid[1] & ~row_tag.lower[0]),
        ]
        m.d.sync += valid.eq(Mux(self.restart, 0, Cat(paired | taken, valid[0], valid[1] & row_tag.lower[0])))

        square_tag = register(m, "square_tag", row_tag)
        mean = register(m, "square_sum", upper.data.sum + row_sum)[2:]
        details = (
            upper.data.difference + row_difference,
            upper.data.sum - row_sum,
            upper.data.difference - row_difference,
        )
        terms = {
            band: magnitude(register(m, f"square_{band}", value))
            for band, value in zip(DETAILS, details, strict=True)
            if band in self.lanes
        }
        terms |= {"mean": mean} if "mean" in self.lanes else {}
        self.accumulate(
            m, terms, at=Cat(square_tag.level, square_tag.zone), valid=valid[2], fresh=square_tag.fresh[0]
        )
        if levels > 1:
            waiting, means = self._queue(m, pair, mean, square_tag, valid[2], taken)
            m.d.comb += taken.eq(waiting & ~paired)
            with m.If(~paired):
                m.d.sync += entering.eq(means)

    def _queue(
        self, m: Module, pair: Any, mean: Value, tag: Any, valid: Value, taken: Value
    ) -> tuple[Value, Value]:
        """Pairs each level's means for the next. Returns whether a pair is waiting, and that pair."""
        lefts = [Signal(PIXEL.bits, name=f"left{n}", reset_less=True) for n in range(self.spec.levels - 1)]
        m.submodules.queue = queue = Memory(shape=pair, depth=_QUEUE_DEPTH, init=[], attrs=BLOCK_RAM)
        head: Any = queue.read_port()
        tail: Any = queue.write_port()
        for level, left in enumerate(lefts):
            with m.If(valid & (tag.level == level)):
                m.d.sync += left.eq(mean)
        m.d.comb += [
            tail.en.eq(valid & tag.slot[0] & (tag.level != len(lefts))),
            tail.data.left.eq(select(tag.level, lefts)),
            tail.data.right.eq(mean),
            tail.data.tag.level.eq(tag.level + 1),
            tail.data.tag.zone.eq(tag.zone),
            *(tail.data.tag[field].eq(tag[field] >> 1) for field in ("slot", "lower", "fresh")),
        ]
        waiting = Signal()
        m.d.sync += [
            tail.addr.eq(Mux(self.restart, 0, tail.addr + tail.en)),
            head.addr.eq(Mux(self.restart, 0, head.addr + taken)),
            waiting.eq((head.addr != tail.addr) & ~taken & ~self.restart),
        ]
        return waiting, head.data
