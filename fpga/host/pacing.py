"""Writing to a USB bridge that drops what its UART has no room for, as the pico-ice's firmware does."""

import time

from ...hdl.ports.uart import BITS_PER_BYTE
from .port import Port, SerialPort

FIFO_BYTES = 32
"""What the RP2040's UART can hold. Its firmware has no other queue, and never makes the host wait."""

_LEAST_SLACK = 0.001  # seconds: USB may hold a write back until its next frame
_MOST_SLACK = 0.256  # seconds: reached in eight losses, and longer than a busy host should ever stall
_MOST_DELAY = 60.0  # seconds of slack in one write, so that a bad cable is given up in minutes
_CLEAN_WRITES = 100  # with no loss, before less slack is tried: a loss costs a whole timeout


class PacedPort:
    """A `Port` that cuts a long write into pieces that fit the FIFO, and lets each drain before the next.

    The caller must know that the FIFO has room for the first piece. Nothing reports when a piece has gone, so
    each is given its time on the wire and some slack, which grows when the caller reports a loss.
    """

    def __init__(self, port: Port, *, baud: int) -> None:
        self.name = port.name
        self._port = port
        self._drain = FIFO_BYTES * BITS_PER_BYTE / baud
        self._slack = _LEAST_SLACK
        self._clean_writes = 0
        self._unread = b""

    def write(self, data: bytes, timeout: float) -> None:
        starts = range(0, len(data), FIFO_BYTES)
        if len(starts) > 1:
            self._clean_writes += 1
            if self._clean_writes % _CLEAN_WRITES == 0:
                self._slack = max(self._slack / 2, _LEAST_SLACK)
        for start in starts:
            if start:
                self._wait(self._drain + max(min(self._slack, _MOST_DELAY / len(starts)), _LEAST_SLACK))
            self._port.write(data[start : start + FIFO_BYTES], timeout)

    def slow_down(self) -> None:
        """Doubles the slack after a lost request, two of whose pieces may have reached the FIFO together.

        It does nothing unless a write has been cut into pieces since the last call.
        """
        if self._clean_writes:
            self._slack, self._clean_writes = min(2 * self._slack, _MOST_SLACK), 0

    def read(self) -> bytes:
        unread, self._unread = self._unread, b""
        return unread or self._port.read()

    def now(self) -> float:
        return self._port.now()

    def close(self) -> None:
        self._port.close()

    def _wait(self, seconds: float) -> None:
        if isinstance(self._port, SerialPort):  # whose reads would wait many times as long
            time.sleep(seconds)
            return
        until = self._port.now() + seconds
        while self._port.now() < until:  # a simulation's time passes only while it is read
            self._unread += self._port.read()
