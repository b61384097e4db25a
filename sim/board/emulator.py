"""A virtual board on a pseudo-terminal, for writing host software before the hardware arrives."""

import os
import select
import threading
from contextlib import AbstractContextManager

from ...common.errors import InputError
from .virtual import VirtualBoard

_POLL_SECONDS = 0.05
_BUFFER_BYTES = 1 << 16  # each way. Past it a writer waits, and replies that nobody reads are lost


class Emulator(AbstractContextManager["Emulator"]):
    """Serves `board` on the serial device `port`. The terminal's baud setting is ignored.

    The clock stops whenever the board has nothing to do.
    """

    def __init__(self, board: VirtualBoard) -> None:
        if not hasattr(os, "openpty"):
            raise InputError("emulate needs a pseudo-terminal, which Windows has only under WSL")
        import tty

        self.board = board
        self._stopped = threading.Event()
        # Holding the device's side open as well lets one client follow another.
        self._controller, self._device = os.openpty()
        tty.setraw(self._device)
        os.set_blocking(self._controller, False)
        self.port = os.ttyname(self._device)

    def serve(self) -> None:
        """Runs the board until `stop` is called."""
        replies, board = bytearray(), self.board
        while not self._stopped.is_set():
            readable, writable, _ = select.select(
                [self._controller] if board.port.backlog < _BUFFER_BYTES else [],
                [self._controller] if replies else [],
                [],
                0 if board.working else _POLL_SECONDS,
            )
            if writable:
                del replies[: os.write(self._controller, replies)]
            if readable:
                board.write(os.read(self._controller, _BUFFER_BYTES))
            if board.working:
                replies += board.step()[: _BUFFER_BYTES - len(replies)]

    def stop(self) -> None:
        """Makes `serve` return. Another thread or a signal handler may call it."""
        self._stopped.set()

    def close(self) -> None:
        """Removes the device. Call it once `serve` has returned."""
        if self._controller >= 0:
            os.close(self._controller)
            os.close(self._device)
            self._controller = -1
            self.board.port.close()

    def __exit__(self, *exception: object) -> None:
        self.close()
