"""Converts a camera's frame to a model's: a centred window, averaged down by a whole factor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.memory import Memory

from ...common.errors import InputError
from ...spec.front.base import PIXEL, FrameFront, Region
from ..front.core import ChainCore
from ..front.sums import BLOCK_RAM
from .base import Feed

PIXELS: Any = data.StructLayout({"data": 8, "first": 1, "last": 1})
"""`first` marks the first pixel of a frame, and `last` the last of a line."""


@dataclass(frozen=True)
class ViewFeed(Feed):
    sensor_width: int
    sensor_height: int
    width: int
    height: int
    factor: int
    """Each of the model's pixels is the rounded mean of a square of this many of the camera's on a side."""

    @property
    def window(self) -> Region:
        """The part of the camera's frame that the model sees."""
        width, height = self.factor * self.width, self.factor * self.height
        return Region((self.sensor_width - width) // 2, (self.sensor_height - height) // 2, width, height)

    @property
    def summary(self) -> str:
        averaged = f", averaged down to {self.width} x {self.height}" * (self.factor > 1)
        return (
            f"The model sees the middle {self.window.width} x {self.window.height} of the camera's "
            f"{self.sensor_width} x {self.sensor_height} pixels{averaged}."
        )

    def filling(self, image: np.ndarray) -> np.ndarray:
        """Returns an image of the model's size enlarged to fill the view, and any other as it is."""
        if image.shape != (self.height, self.width):
            return image
        return image.repeat(self.factor, axis=0).repeat(self.factor, axis=1)

    def stimuli(self, codes: np.ndarray) -> list[np.ndarray]:
        return [self.filling(one) for one in codes.reshape(-1, self.height, self.width).astype(np.uint8)]

    def connect(self, m: Module, pixels: Any, core: ChainCore) -> Value:
        """Adds the view, and returns whether the camera's whole frame was sound, so a result may leave."""
        cropped, sound = self._crop(m, pixels)
        seen = self._average(m, cropped) if self.factor > 1 else cropped
        m.d.comb += [
            core.i.payload.eq(seen.payload.data),
            core.first.eq(seen.payload.first),
            core.last.eq(seen.payload.last),
            core.i.valid.eq(seen.valid),
            seen.ready.eq(core.i.ready),
        ]
        return sound

    def _crop(self, m: Module, pixels: Any) -> tuple[Any, Value]:
        cropped: Any = stream.Signature(PIXELS).create(path=("cropped",))
        x, y, sound = Signal(range(self.sensor_width)), Signal(range(self.sensor_height)), Signal()
        column, row = Mux(pixels.payload.first, 0, x), Mux(pixels.payload.first, 0, y)
        left, top, width, height = self.window
        inside = (column >= left) & (column < left + width) & (row >= top) & (row < top + height)
        begun = Signal()  # a reset may have come within a frame
        m.d.comb += [
            cropped.payload.data.eq(pixels.payload.data),
            cropped.payload.first.eq((column == left) & (row == top)),
            cropped.payload.last.eq(column == left + width - 1),
            cropped.valid.eq(pixels.valid & inside & (begun | pixels.payload.first)),
            pixels.ready.eq(cropped.ready | ~cropped.valid),
        ]
        with m.If(pixels.valid & pixels.ready):
            m.d.sync += [
                x.eq(Mux(pixels.payload.last, 0, column + 1)),
                y.eq(row + pixels.payload.last),
                begun.eq(begun | pixels.payload.first),
                sound.eq((pixels.payload.last & (row == self.sensor_height - 1)) | (sound & ~cropped.valid)),
            ]
        return cropped, sound

    def _average(self, m: Module, pixels: Any) -> Any:
        """Returns the stream of means. A line buffer holds the sums so far. A broken frame resets it all."""
        means: Any = stream.Signature(PIXELS).create(path=("means",))
        area, last = self.factor**2, self.factor - 1
        total = Signal(range(area * PIXEL.range.high + area // 2 + 1))
        m.submodules.sums = sums = Memory(shape=len(total), depth=self.width, init=[], attrs=BLOCK_RAM)
        above, store = sums.read_port(), sums.write_port()
        across, down = Signal(range(self.factor)), Signal(range(self.factor))
        in_row, first = Signal(range(last * PIXEL.range.high + 1)), Signal()
        ends_row, ends_square = across == last, (across == last) & (down == last)
        row_sum, accepted = in_row + pixels.payload.data, pixels.valid & pixels.ready
        m.d.comb += [
            total.eq(row_sum + Mux(down == 0, area // 2, above.data)),
            store.addr.eq(above.addr),
            store.data.eq(total),
            store.en.eq(accepted & ends_row),
        ]
        with m.If(accepted):
            m.d.sync += [across.eq(across + 1), in_row.eq(row_sum), first.eq(first | pixels.payload.first)]
            with m.If(ends_row):
                m.d.sync += [across.eq(0), in_row.eq(0), above.addr.eq(above.addr + 1)]
            with m.If(pixels.payload.last):
                m.d.sync += [above.addr.eq(0), down.eq(Mux(down == last, 0, down + 1))]
            with m.If(ends_square):
                m.d.sync += [
                    first.eq(0),
                    means.payload.first.eq(first),
                    means.payload.last.eq(pixels.payload.last),
                ]
        busy = _divide(m, total, area, accepted & ends_square, means)
        m.d.comb += pixels.ready.eq(~(busy & ends_square))
        return means


def _divide(m: Module, total: Value, divisor: int, start: Value, quotients: Any) -> Value:
    """Divides down to a pixel, a bit in each clock. Returns whether it is busy, and so cannot `start`."""
    steps = PIXEL.bits if divisor & divisor - 1 else 0
    rest = Signal(len(total), reset_less=True)  # the quotient's bits enter it from below
    busy, left = Signal(), Signal(range(steps + 1))
    m.d.comb += [quotients.valid.eq(busy & (left == 0)), quotients.payload.data.eq(rest)]
    with m.If(start):
        m.d.sync += [
            busy.eq(1),
            left.eq(steps),
            rest.eq(total if steps else total >> divisor.bit_length() - 1),
        ]
    with m.Elif(left != 0):
        less = rest - (divisor << PIXEL.bits - 1)
        m.d.sync += [left.eq(left - 1), rest.eq(Cat(~less[-1], Mux(less[-1], rest, less)))]
    with m.Elif(quotients.ready):
        m.d.sync += busy.eq(0)
    return busy


def plan_view(front: FrameFront, width: int, height: int, view: str | None) -> ViewFeed:
    sizes = f"the model takes {front.width} x {front.height} pixels, and the camera gives {width} x {height}"
    if front.width > width or front.height > height:
        raise InputError(f"{sizes}: train on its own frames, from `gatemint capture`")
    factor = min(width // front.width, height // front.height)
    if view is None and (front.width, front.height) != (width, height):
        raise InputError(
            f"{sizes}: say what the model should see. --view whole gives it the middle "
            f"{factor * front.width} x {factor * front.height}{', averaged down' * (factor > 1)}, and "
            f"--view middle gives it the middle {front.width} x {front.height} as they are"
        )
    return ViewFeed(width, height, front.width, front.height, factor if view == "whole" else 1)
