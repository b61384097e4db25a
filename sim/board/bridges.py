"""Simulated USB bridges, between a host's bytes and the pins of a board's UART or SPI."""

import math

import numpy as np

from ...hdl.ports import spi
from ...hdl.ports.device import Device, Levels
from ...hdl.ports.uart import BITS_PER_BYTE
from ..native.library import Bench
from .pins import Line, WiredLine

_HIGH = b"\x01"
_CS, _COPI, _CIPO, _SCK = (1 << bit for bit, _ in enumerate(spi.PINS))
_GAP_TICKS = 2  # between an edge of `cs` and the nearest of `sck`
_LONGEST_TRANSFER = 256


class Bridge:
    """The part of a `Port` that both bridges share. Time passes only while the port is read."""

    name = "the simulated board"

    def __init__(self, line: Line, clock_hz: float) -> None:
        self.clocks, self._line, self._clock_hz, self._unsent = 0, line, clock_hz, bytearray()

    @property
    def backlog(self) -> int:
        """The bytes that have been written and are not yet wholly sent."""
        return len(self._unsent)

    def write(self, data: bytes, timeout: float = 0) -> None:
        self._unsent += data

    def now(self) -> float:
        return self.clocks / self._clock_hz

    def close(self) -> None:
        self._line.close()

    def _clock(self, rx: bytes) -> bytes:
        self.clocks += len(rx)
        return self._line.clock(rx)


class PinPort(Bridge):
    """A UART. `baud` is the bridge's own rate, which need not divide the clock or equal the board's."""

    def __init__(self, line: Line, *, clock_hz: float, baud: float, step_bytes: int = 64) -> None:
        super().__init__(line, clock_hz)
        self._bit = clock_hz / baud  # in clocks
        self._step = math.ceil(step_bytes * BITS_PER_BYTE * self._bit)
        self._rx = b""  # levels that are yet to be clocked in
        self._spare = 0.0  # the part of a clock by which `_rx` outlasts its last stop bit
        self._tx = b""  # levels that are yet to be decoded

    @property
    def backlog(self) -> int:
        return len(self._unsent) + math.ceil(len(self._rx) / (BITS_PER_BYTE * self._bit))

    def read(self) -> bytes:
        if self._unsent and len(self._rx) < self._step:
            self._encode(math.ceil(self._step / (BITS_PER_BYTE * self._bit)) + 1)
        rx, self._rx = self._rx[: self._step], self._rx[self._step :]
        self._tx += self._clock(rx.ljust(self._step, _HIGH))
        return self._decode()

    def _encode(self, count: int) -> None:
        data = np.frombuffer(bytes(self._unsent[:count]), dtype=np.uint8)
        del self._unsent[:count]
        bits = np.ones((len(data), BITS_PER_BYTE), dtype=np.uint8)
        bits[:, 0] = 0
        bits[:, 1:-1] = np.unpackbits(data[:, None], axis=1, bitorder="little")
        ends = np.arange(1, bits.size + 1) * self._bit - self._spare
        edges = np.ceil(ends).astype(np.int64)
        self._spare = float(edges[-1] - ends[-1])
        self._rx += np.repeat(bits.ravel(), np.diff(edges, prepend=0)).tobytes()

    def _decode(self) -> bytes:
        middles = [int((n + 0.5) * self._bit) for n in range(1, BITS_PER_BYTE)]
        levels, data, position = self._tx, bytearray(), 0
        while (start := levels.find(0, position)) >= 0 and start + middles[-1] < len(levels):
            word = sum(levels[start + middle] << n for n, middle in enumerate(middles))
            if word >> 8:  # the stop bit
                data.append(word & 0xFF)
            position = start + middles[-1]
        self._tx = levels[start:] if start >= 0 else b""
        return bytes(data)


class _SpiHost(Device):
    """An SPI controller in mode 0, at `bit_hz`. It ticks twice a bit."""

    def __init__(self, bit_hz: float) -> None:
        self.tick_hz = 2 * bit_hz
        self.pending: Levels = np.empty(0, dtype=np.uint16)
        self.received: list[int] = []
        """The level of `cipo` at each rising edge."""
        self._rising = np.empty(0, dtype=bool)

    def start(self, bits: np.ndarray) -> None:
        """Queues one transfer, of any number of bits."""
        levels = np.repeat(bits.astype(np.uint16) * _COPI, 2)
        levels[1::2] |= _SCK
        low, high = [0] * _GAP_TICKS, [_CS] * _GAP_TICKS
        self.pending = np.concatenate([self.pending, low, levels, low, high]).astype(np.uint16)

    def react(self, driven: int, seconds: float) -> int:
        return 0

    def give(self, ticks: int) -> Levels:
        levels = np.full(ticks, _CS, dtype=np.uint16)
        levels[: len(self.pending)], self.pending = self.pending[:ticks], self.pending[ticks:]
        self._rising = levels & _SCK != 0
        return levels

    def take(self, seen: Levels) -> None:
        self.received += (seen[self._rising] & _CIPO != 0).tolist()


class SpiPort(Bridge):
    """Exchanges each byte written for one to read. By default its clock is the fastest allowed."""

    def __init__(self, bench: Bench, *, clock_hz: float, bit_clocks: float = spi.LEAST_BIT_CLOCKS) -> None:
        self._bit, self._controller = bit_clocks, _SpiHost(clock_hz / bit_clocks)
        super().__init__(WiredLine(bench, self._controller, clock_hz), clock_hz)

    def exchange(self, bits: np.ndarray) -> np.ndarray:
        """Makes one transfer, from the fall of `cs` to its rise, and returns the bits received."""
        self._controller.start(bits)
        self.wait(math.ceil(len(self._controller.pending) * self._bit / 2) + 1)
        received, self._controller.received = self._controller.received, []
        return np.array(received, dtype=np.uint8)

    def wait(self, clocks: int) -> None:
        self._clock(_HIGH * clocks)

    def read(self) -> bytes:
        data, self._unsent = self._unsent[:_LONGEST_TRANSFER], self._unsent[_LONGEST_TRANSFER:]
        if not data:
            self.wait(_LONGEST_TRANSFER * spi.LEAST_BYTE_CLOCKS)
            return b""
        return np.packbits(self.exchange(np.unpackbits(np.frombuffer(data, dtype=np.uint8)))).tobytes()
