"""The gateware that reads an HM01B0."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, enum, fifo, wiring

from ...ports.pins import FAR_DOMAIN, Drive, Pin
from ..base import Reader
from ..buses.i2c import I2CController
from ..buses.registers import PAUSE, Setup, Step
from ..lines import Fault

# The pins work at 2.8 V, and the module pulls SCL and SDA up to that. The board must pull none higher.
PINS = (
    *(Pin(f"d{bit}", Drive.INPUT, f"pmod_0:{bit + 1}", pulled_up=False) for bit in range(4)),
    Pin("pclk", Drive.CLOCK, "pmod_0:7", pulled_up=False),
    Pin("href", Drive.INPUT, "pmod_0:8", pulled_up=False),
    Pin("vsync", Drive.INPUT, "pmod_0:9", pulled_up=False),
    Pin("scl", Drive.OPEN_DRAIN, "pmod_1:3", pulled_up=False),
    Pin("sda", Drive.OPEN_DRAIN, "pmod_1:4", pulled_up=False),
)
GROUNDED = (Pin("trig", Drive.OUTPUT, "pmod_0:10", pulled_up=False),)
WIDTH, HEIGHT = 324, 244
SETTLING_FRAMES = 31
"""A second of frames is skipped after each setup, while the automatic exposure finds its level."""

_I2C_ADDRESS = 0x24
_QUEUE_DEPTH = 256  # all that one block RAM holds
_PATIENCE_SECONDS = 0.2  # six frames

# Runs of registers, by the address of the first. The tuning is what Zephyr's and OpenMV's drivers write.
_SETTINGS = {
    0x3067: "00",  # the clock comes from the module's oscillator
    0x3060: "08",  # an eighth of it, for 3 million pixels a second; PCLK never pauses; low bits first
    0x3068: "20",  # data is steady at PCLK's rising edge
    0x3059: "42",  # four data lines
    0x1012: "00",  # no early line signal, which would add two pixels to each line
    0x3010: "01 70",  # the QVGA window, and eight bits a pixel
    0x0383: "01",  # every column,
    0x0387: "01",  # every row,
    0x0390: "00",  # and no binning
    0x0340: "01 04 01 78",  # 260 lines of 376 pixel times
    0x0202: "00 bc",  # the first exposure, in lines
    0x3044: "0a 00",  # from here, analogue tuning
    0x3047: "0a",
    0x3050: "c0 42 50 00 03 f7 f8 29 1f",
    0x3064: "00 04",
    0x0350: "7f",
    0x1000: "43 43 43 00",  # from here, the black level and dead pixels
    0x1006: "01 08 01 a0 60 90 40",
    0x2000: "07",  # from here, automatic exposure
    0x2100: "01 64 0a 03 05 01 02",  # it aims at a mean of 100, and never outlasts a frame
    0x2108: "04 04",
    0x210B: "c0",
    0x210D: "20 00",
    0x2150: "00",  # no motion detection
}
_STEPS = (
    PAUSE,
    Step(0x0000, 0x01, read=True),  # the model number
    Step(0x0001, 0xB0, read=True),
    Step(0x0103, 0x01),  # reset
    PAUSE,
    Step(0x0100, 0x00, read=True),  # standby
    *(
        Step(address, value)
        for first, run in _SETTINGS.items()
        for address, value in enumerate(bytes.fromhex(run), first)
    ),
    Step(0x0104, 0x01),  # apply the timing and exposure
    Step(0x0100, 0x01),  # stream
)


class _Event(enum.Enum, shape=2):
    PIXEL = 0
    LINE_END = 1
    LINE_END_IN_A_PIXEL = 2
    FRAME_END = 3


_TOKEN: Any = data.StructLayout({"pixel": 8, "event": _Event, "after_loss": 1})


class CameraReader(Reader):
    """Streams the PIXELS of each frame in raster order.

    A frame's final pixel is held back until the frame has ended with the right size. `o` may stall for as
    long as 256 pixels take to arrive.
    """

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.i2c = i2c = I2CController(device=_I2C_ADDRESS, clock_hz=self.clock_hz)
        m.submodules.setup = setup = Setup(_STEPS, clock_hz=self.clock_hz)
        m.submodules.queue = queue = fifo.AsyncFIFO(
            width=_TOKEN.size, depth=_QUEUE_DEPTH, w_domain=FAR_DOMAIN, r_domain="sync"
        )
        wiring.connect(m, setup.bus, i2c.bus)
        m.d.comb += [
            self.driven.scl.eq(i2c.scl),
            self.driven.sda.eq(i2c.sda),
            i2c.sda_sensed.eq(self.sensed.sda),
        ]
        self._listen(m, queue)
        self._check(m, queue, setup)
        return m

    def _listen(self, m: Module, queue: Any) -> None:
        """Turns the camera's pins into tokens, on the camera's clock."""
        pins, far = self.sensed, m.d[FAR_DOMAIN]
        nibbles = Signal(8)
        line, frame = Signal(2), Signal(3)  # the latest levels, the newest lowest
        second, lost = Signal(), Signal()
        far += [
            nibbles.eq(Cat(nibbles[4:], pins.d0, pins.d1, pins.d2, pins.d3)),
            line.eq(Cat(pins.href & pins.vsync, line)),
            frame.eq(Cat(pins.vsync, frame)),
            second.eq(line[0] & ~second),
        ]
        token = _TOKEN(queue.w_data)
        m.d.comb += [token.pixel.eq(nibbles), token.after_loss.eq(lost)]
        with m.If(frame[1:] == 0b10):  # a clock late, as the last line may end with the frame
            m.d.comb += [queue.w_en.eq(1), token.event.eq(_Event.FRAME_END)]
        with m.Elif(line == 0b10):
            m.d.comb += [queue.w_en.eq(1), token.event.eq(_Event.LINE_END)]
            with m.If(second):
                m.d.comb += token.event.eq(_Event.LINE_END_IN_A_PIXEL)
        with m.Else():
            m.d.comb += [queue.w_en.eq(line[0] & second), token.event.eq(_Event.PIXEL)]
        with m.If(queue.w_en):
            far += lost.eq(~queue.w_rdy)

    def _check(self, m: Module, queue: Any, setup: Setup) -> None:
        """Passes pixels on for as long as their frame is sound, on the board's clock."""
        token, o = _TOKEN(queue.r_data), self.o
        is_pixel, ends_frame = token.event == _Event.PIXEL, token.event == _Event.FRAME_END
        x, y = Signal(range(WIDTH + 1)), Signal(range(HEIGHT + 1))
        to_skip = Signal(range(SETTLING_FRAMES + 1))  # ends of frames
        patience = round(_PATIENCE_SECONDS * self.clock_hz)
        waited = Signal(range(patience + 1))

        misplaced = Signal()
        with m.Switch(token.event):
            with m.Case(_Event.PIXEL):
                m.d.comb += misplaced.eq((x == WIDTH) | (y == HEIGHT))
            with m.Case(_Event.LINE_END):
                m.d.comb += misplaced.eq(x != WIDTH)
            with m.Case(_Event.FRAME_END):
                m.d.comb += misplaced.eq(y != HEIGHT)
            with m.Default():
                m.d.comb += misplaced.eq(1)

        m.d.comb += queue.r_en.eq(~o.valid)
        m.d.sync += [self.fault.eq(Fault.NONE), waited.eq(waited + 1), o.valid.eq(o.valid & ~o.ready)]
        with m.If(~setup.done):
            m.d.sync += [to_skip.eq(SETTLING_FRAMES), waited.eq(0)]
            with m.If(setup.failed):
                m.d.sync += self.fault.eq(Fault.MISSING)
        with m.Elif(waited == patience):
            m.d.sync += [self.fault.eq(Fault.STOPPED), o.valid.eq(0)]
            m.d.comb += setup.restart.eq(1)
        with m.Elif(queue.r_rdy & queue.r_en):
            m.d.sync += [x.eq(Mux(is_pixel, x + 1, 0)), y.eq(Mux(ends_frame, 0, y + ~is_pixel))]
            with m.If(ends_frame):
                m.d.sync += waited.eq(0)
            with m.If(to_skip != 0):
                m.d.sync += to_skip.eq(to_skip - ends_frame)
            with m.Elif(token.after_loss):
                m.d.sync += [self.fault.eq(Fault.OVERRUN), to_skip.eq(~ends_frame)]
            with m.Elif(misplaced):
                m.d.sync += [self.fault.eq(Fault.BROKEN), to_skip.eq(~ends_frame)]
            with m.Elif(is_pixel):
                m.d.sync += [
                    o.payload.data.eq(token.pixel),
                    o.payload.first.eq((x == 0) & (y == 0)),
                    o.payload.last.eq(x == WIDTH - 1),
                    o.valid.eq((x != WIDTH - 1) | (y != HEIGHT - 1)),
                ]
            with m.Elif(ends_frame):
                m.d.sync += o.valid.eq(1)
