"""The base of every circuit for frames: where a pixel lies, and whether its frame is well formed."""

from typing import Any, NamedTuple

from amaranth import Const, Module, Mux, ResetSignal, Signal, Value

from ...spec.front.base import PIXEL, FrameFront, Region
from ..values import register
from .circuit import FrontCircuit


class Axis(NamedTuple):
    """Where the pixel in the input register lies, along one side."""

    position: Signal
    """The distance from the region's edge, wrapping round below 0."""
    inside: Value
    ends_region: Value
    ends_frame: Value
    zone: Value
    in_zone: Value


class FrameCircuit(FrontCircuit):
    """A frame starts at `first`, and is well formed if `last` ends each line and nothing else."""

    lag = 1

    def __init__(self, spec: FrameFront, measures: Region | None = None) -> None:
        """The circuit `measures` the whole region, unless it is given a part."""
        self._measures = x, y, width, height = measures or spec.region
        self.trailing = spec.samples - (y + height - 1) * spec.width - x - width
        self.clocks = spec.samples + self.lag
        super().__init__(spec)

    def follow_frame(
        self, m: Module, zone: tuple[int, int] | None = None
    ) -> tuple[Signal, Value, Axis, Axis]:
        """Drives the handshake. Returns the last pixel accepted, whether it counts now, and its x and y.

        `zone` is the width and the height of the zones that the axes count.
        """
        spec = self.spec
        accepted = self.i.valid & self.i.ready
        pixel = Signal(PIXEL.bits, reset_less=True)
        held, ends_line, sound = Signal(), Signal(reset_less=True), Signal()
        new_line = self.first | ends_line
        left, top, width, height = self._measures
        zone_width, zone_height = zone or (width, height)
        x = _follow(m, "x", accepted, new_line, spec.width, left, width, zone_width)
        y = _follow(m, "y", accepted & new_line, self.first, spec.height, top, height, zone_height)
        ending = register(m, "ending", accepted & self.last & y.ends_frame)
        counts = held & sound & x.inside & y.inside
        m.d.comb += [
            self.i.ready.eq(~self.hold & ~ending & ~ResetSignal(allow_reset_less=True)),
            self.overrun.eq(self.i.valid & ~self.first),
            self.ended.eq(ending & sound & x.ends_frame),
            self.measured.eq(counts & x.ends_region & y.ends_region),
        ]
        m.d.sync += [held.eq(accepted), self.restart.eq(accepted & self.first)]
        with m.If(ending | (held & (ends_line != x.ends_frame))):
            m.d.sync += sound.eq(0)
        with m.If(accepted):
            m.d.sync += [pixel.eq(self.i.payload), ends_line.eq(self.last)]
            with m.If(self.first):
                m.d.sync += sound.eq(1)
        return pixel, counts, x, y


def _follow(
    m: Module, name: str, step: Value, anew: Value, size: int, start: int, length: int, zone_size: int
) -> Axis:
    """Returns a position that moves on at each `step`, or with `anew` goes back to the frame's edge."""
    position = Signal(range(size), name=name, reset_less=True)

    def at(place: int) -> Value:
        return position == place % (1 << len(position))

    inside: Any = Const(1)
    zone: Any = Const(0, 0)
    in_zone = position
    with m.If(step):
        m.d.sync += position.eq(Mux(anew, -start, position + 1))
        if length < size:
            inside = Signal(name=f"{name}_inside", reset_less=True)
            m.d.sync += inside.eq(Mux(anew, start == 0, Mux(inside, ~at(length - 1), at(-1))))
        if zone_size < length:
            zone = Signal(range(-(-length // zone_size)), name=f"{name}_zone", reset_less=True)
            in_zone = Signal(range(zone_size), name=f"{name}_in_zone", reset_less=True)
            outside, crossing = anew | ~inside, in_zone == zone_size - 1
            m.d.sync += [
                zone.eq(Mux(outside, 0, zone + crossing)),
                in_zone.eq(Mux(outside | crossing, 0, in_zone + 1)),
            ]
    return Axis(position, inside, at(length - 1), at(size - 1 - start), zone, in_zone)
