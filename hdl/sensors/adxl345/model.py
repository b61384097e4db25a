"""A pin-level model of the ADXL345 on four-wire SPI in mode 3: its registers, rates, ranges and queue.

It shares no code or constant with the reader. It has the typical gains at 3.3 V, and no noise or offset.
"""

from collections import deque
from collections.abc import Generator

from ...ports.device import Device
from ..stimulus import Stimulus

_CS, _SDI, _SDO, _SCLK = (1 << bit for bit in range(4))
_RATE, _POWER, _FORMAT, _DATA, _QUEUE_MODE, _QUEUE_STATUS = 0x2C, 0x2D, 0x31, 0x32, 0x38, 0x39
_AT_RESET = {0x00: 0xE5, _RATE: 0x0A, _POWER: 0, _FORMAT: 0, _QUEUE_MODE: 0}
_DATA_BYTES, _QUEUE_DEPTH = 6, 32
_COUNTS_PER_G = (265, 265, 256)
_HURRIED_HZ = 6400  # which the bus still keeps up with
_MOST_HASTE = 8  # at which half of the queue fills between two polls


class AccelerometerModel(Device):
    """Measures waveforms of x, y and z in g. With `hurry`, samples come sooner than the rate that is set."""

    watched = _CS | _SCLK

    def __init__(self, stimulus: Stimulus, *, hurry: bool) -> None:
        self.registers = dict(_AT_RESET)
        self._stimulus, self._hurry = stimulus, hurry
        self._queue: deque[bytes] = deque(maxlen=_QUEUE_DEPTH)  # the oldest is lost, as in stream mode
        self._newest, self._due = bytes(_DATA_BYTES), 0.0
        self._pins, self._out, self._ahead = _CS | _SCLK, 1, 1
        self._transfer = self._serve()
        self._read_data = False

    def react(self, driven: int, seconds: float) -> int:
        changed, self._pins = driven ^ self._pins, driven
        if changed & _CS and driven & _CS:
            if self._read_data and self._queue:
                self._queue.popleft()
            self._out = 1
        elif changed & _CS:
            self._measure(seconds)
            self._transfer, self._read_data = self._serve(), False
            self._ahead = next(self._transfer)
        elif changed & _SCLK and not driven & _CS:
            if driven & _SCLK:
                self._ahead = self._transfer.send(int(bool(driven & _SDI)))
            else:
                self._out = self._ahead
        return _SDO * self._out

    def _measure(self, seconds: float) -> None:
        rate_hz = 3200 / 2 ** (15 - (self.registers[_RATE] & 0x0F))
        period = 1 / (min(_HURRIED_HZ, _MOST_HASTE * rate_hz) if self._hurry else rate_hz)
        if not self.registers[_POWER] & 0x08:
            self._due = seconds + period
        span, full_resolution = self.registers[_FORMAT] & 3, self.registers[_FORMAT] & 0x08
        while self._due <= seconds:
            sample = self._stimulus.next_sample(rate_hz)
            exact = (g * gain for g, gain in zip(sample, _COUNTS_PER_G, strict=True))
            counts = (min(max(round(one), -512 << span), (512 << span) - 1) for one in exact)
            words = (count >> (0 if full_resolution else span) for count in counts)
            self._newest = b"".join(word.to_bytes(2, "little", signed=True) for word in words)
            self._queue.append(self._newest)
            self._due += period
        if not self.registers[_QUEUE_MODE] >> 6:  # bypass
            self._queue.clear()

    def _serve(self) -> Generator[int, int, None]:
        """Yields the level of SDO for each bit, and is sent the level of SDI."""
        command = yield from _exchange(0xFF)
        address = command & 0x3F
        while True:
            if command & 0x80:
                yield from _exchange(self._read(address))
                self._read_data |= address == _DATA + 1
            else:
                value = yield from _exchange(0xFF)
                self.registers |= {address: value} if address else {}
            address += bool(command & 0x40)

    def _read(self, address: int) -> int:
        if 0 <= address - _DATA < _DATA_BYTES:
            return (self._queue[0] if self._queue else self._newest)[address - _DATA]
        return len(self._queue) if address == _QUEUE_STATUS else self.registers.get(address, 0)


def _exchange(sent: int) -> Generator[int, int, int]:
    received = 0
    for bit in reversed(range(8)):
        received = received << 1 | (yield sent >> bit & 1)
    return received
