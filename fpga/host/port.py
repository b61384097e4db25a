"""The byte pipe that the host driver talks through: a serial device, or the pins of a simulation."""

import contextlib
import errno
import os
import re
import time
from collections.abc import Iterator
from typing import Protocol

import serial

from ...common.errors import CheckError, InputError

try:
    from termios import error as _TerminalError  # pyserial lets these through
except ImportError:
    _TerminalError = OSError  # type: ignore[assignment, misc]

_POLL_SECONDS = 0.02
_ADVICE = {
    errno.ENOENT: "there is no such device; `python -m serial.tools.list_ports` lists those that exist",
    errno.EACCES: "permission denied; on Linux, join the group that owns it (often dialout)",
    errno.EAGAIN: "another program is using it",
    errno.EBUSY: "another program is using it",
}
# On Windows pyserial gives no errno, and only quotes the cause. There, a port that is in use denies access.
_WINDOWS_ERRORS = {"PermissionError(": errno.EBUSY, "FileNotFoundError(": errno.ENOENT}
_PSEUDO_TERMINAL = re.compile(r"/dev/(?:pts/|ttys)\d+")


class LinkError(CheckError):
    """The board is silent, unplugged, too often misheard, or holds another model."""


class Port(Protocol):
    name: str

    def write(self, data: bytes, timeout: float) -> None:
        """Queues `data` for sending. Raises LinkError if it finds no room within `timeout` seconds."""

    def read(self) -> bytes:
        """Returns what has arrived, after a short wait if nothing has."""

    def now(self) -> float:
        """Returns the port's own time, in seconds."""

    def close(self) -> None: ...


class SerialPort:
    """A serial device at 8N1 with no flow control, for this process alone."""

    def __init__(self, device: str, *, baud: int) -> None:
        self.name = device
        # A pseudo-terminal has no baud rate, and on macOS refuses any but the standard ones.
        rate = 9600 if _PSEUDO_TERMINAL.fullmatch(os.path.realpath(device)) else baud
        try:
            self._serial = serial.Serial(device, rate, timeout=_POLL_SECONDS, exclusive=True)
        except (OSError, ValueError, _TerminalError) as error:
            quoted = (number for text, number in _WINDOWS_ERRORS.items() if text in str(error))
            number = getattr(error, "errno", None) or next(quoted, None)
            reason = _ADVICE.get(number, os.strerror(number)) if number else f"it is no serial port ({error})"
            raise InputError(f"cannot open {device} at {baud} baud: {reason}") from error

    def write(self, data: bytes, timeout: float) -> None:
        with self._in_use():
            if self._serial.write_timeout != timeout:  # setting it configures the device afresh
                self._serial.write_timeout = timeout
            self._serial.write(data)

    def read(self) -> bytes:
        with self._in_use():
            return self._serial.read(max(1, self._serial.in_waiting))

    def now(self) -> float:
        return time.monotonic()

    def close(self) -> None:
        # Closing would otherwise wait for unsent bytes, which a stuck device never takes.
        with contextlib.suppress(OSError, _TerminalError):
            self._serial.reset_output_buffer()
        self._serial.close()

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        try:
            yield
        except serial.SerialTimeoutException as error:
            raise LinkError(f"{self.name} has stopped taking data") from error
        except (OSError, _TerminalError) as error:
            raise LinkError(f"lost {self.name}: was the board unplugged? ({error})") from error
