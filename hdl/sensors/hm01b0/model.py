"""A pin-level model of the HM01B0 with a 24 MHz oscillator: registers over I2C, and frames on its bus.

It shares no code or constant with the reader. It sends what its registers ask for, so a reader that sets them
wrongly gets wrong frames, as it would from the camera. Exposure, gain and noise are not modelled.
"""

from collections.abc import Generator

import numpy as np

from ...ports.device import Device, Levels
from ..stimulus import Stimulus

_HREF, _VSYNC, _SCL, _SDA = (1 << bit for bit in range(5, 9))  # after d0 to d3, and pclk
_ADDRESS = 0x24
_OSCILLATOR_HZ = 24e6 * 1.0013  # a little off, so that its edges drift past the board's
_MODE, _RESET, _LINES, _LINE_LENGTH = 0x0100, 0x0103, 0x0340, 0x0342
_SYNC_SHIFT, _QVGA, _BUS, _CLOCKS = 0x1012, 0x3010, 0x3059, 0x3060
_AT_RESET = {0x0000: 0x01, 0x0001: 0xB0, 0x0340: 0x02, 0x0341: 0x32, 0x0342: 0x01, 0x0343: 0x72}
_AT_RESET |= {_SYNC_SHIFT: 0x01, _BUS: 0x02, _CLOCKS: 0x0A}
_SIDE, _QVGA_LINES, _GREY = 324, 244, 128
_BRIEF_TICKS = 2000  # a third of a millisecond, which outlasts the I2C transfer that starts the camera


class CameraModel(Device):
    """Shows the next image of `stimulus` in each frame, centred, and on grey if it is too small.

    The first `brief_frames` are empty and brief, which saves simulating frames that the reader skips.
    """

    watched = _SCL | _SDA

    def __init__(self, stimulus: Stimulus, *, brief_frames: int) -> None:
        self.registers = dict(_AT_RESET)
        self._stimulus, self._brief_frames = stimulus, brief_frames
        self._unsent = np.empty(0, dtype=np.uint16)
        self._bus, self._released = _SCL | _SDA, 1
        self._transfer: Generator[int, int, None] | None = None
        self._pointer = 0
        self._sampled: int | None = None

    @property
    def tick_hz(self) -> float:  # type: ignore[override]
        pixel_hz = _OSCILLATOR_HZ / (8 >> (self.registers[_CLOCKS] & 3))
        return pixel_hz * len(self._shifts()) * self.registers.get(_MODE, 0)

    def react(self, driven: int, seconds: float) -> int:
        before, now = self._bus, driven & (_SCL | _SDA * self._released)
        if before & now & _SCL and (before ^ now) & _SDA:  # START or STOP
            self._transfer, self._sampled = None if now & _SDA else self._serve(), None
            self._released = next(self._transfer) if self._transfer else 1
        elif now & ~before & _SCL:
            self._sampled = int(bool(now & _SDA))
        elif before & ~now & _SCL and self._transfer and self._sampled is not None:
            self._released = self._transfer.send(self._sampled)
        self._bus = driven & (_SCL | _SDA * self._released)
        return self._bus

    def _serve(self) -> Generator[int, int, None]:
        """Yields its level on SDA for each period of SCL, and is sent the level that the line had."""
        header = yield from _read_byte()
        if header >> 1 == _ADDRESS and header & 1:
            yield 0
            refused = 0
            while not refused:
                for bit in reversed(range(8)):
                    yield self.registers.get(self._pointer, 0) >> bit & 1
                self._pointer += 1
                refused = yield 1
        elif header >> 1 == _ADDRESS:
            for _ in range(2):
                yield 0
                self._pointer = (self._pointer & 0xFF) << 8 | (yield from _read_byte())
            while True:
                yield 0
                self._write(self._pointer, (yield from _read_byte()))
                self._pointer += 1
        while True:
            yield 1

    def _write(self, address: int, value: int) -> None:
        if address == _RESET:
            self.registers, self._unsent = dict(_AT_RESET), self._unsent[:0]
        elif address > 1:  # the model number is read-only
            self.registers[address] = value

    def give(self, ticks: int) -> Levels:
        while len(self._unsent) < ticks:
            self._unsent = np.concatenate([self._unsent, self.frame_levels()])
        levels, self._unsent = self._unsent[:ticks], self._unsent[ticks:]
        return levels

    def _shifts(self) -> range:
        """Returns how far a pixel is shifted right in each tick that it takes."""
        shifts = range(0, 8, {0x00: 8, 0x40: 4}.get(self.registers[_BUS] & 0x60, 1))
        return shifts[::-1] if self.registers[_CLOCKS] & 0x10 else shifts

    def frame_levels(self) -> Levels:
        """Returns the levels of the next frame, and of the blank lines after it."""
        if self._brief_frames:
            self._brief_frames -= 1
            return np.repeat(np.array([_VSYNC, 0], dtype=np.uint16), _BRIEF_TICKS)
        lines, length = (self.registers[at] << 8 | self.registers[at + 1] for at in (_LINES, _LINE_LENGTH))
        height = _QVGA_LINES if self.registers.get(_QVGA, 0) & 1 else _SIDE
        image, shifts, early = self._stimulus.next_item(), self._shifts(), 2 * self.registers[_SYNC_SHIFT]
        pixels = _centred(image, height, _SIDE)[..., None] >> np.array(shifts, dtype=np.uint8)
        levels = np.zeros((max(lines, height + 1), max(length, _SIDE + 4), len(shifts)), dtype=np.uint16)
        levels[:height] = _VSYNC
        levels[:height, 3 - early : 3 + _SIDE] |= _HREF
        levels[:height, 3 : 3 + _SIDE] |= pixels & (1 << min(abs(shifts.step), 4)) - 1
        return levels.ravel()


def _read_byte() -> Generator[int, int, int]:
    byte = 0
    for _ in range(8):
        byte = byte << 1 | (yield 1)
    return byte


def _centred(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    spare = [max(side - has, 0) for side, has in zip((height, width), pixels.shape, strict=True)]
    padded = np.pad(pixels, [(each // 2, each - each // 2) for each in spare], constant_values=_GREY)
    return padded[(len(padded) - height) // 2 :, (padded.shape[1] - width) // 2 :][:height, :width]
