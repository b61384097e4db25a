"""The base of the pin-level models of what is wired to a simulated board."""

import numpy as np
from numpy.typing import NDArray

Levels = NDArray[np.uint16]
"""Words with a bit for each of a device's pins, the first lowest."""


class Device:
    """A pin-level model. This base class is no device at all, so the pull-ups hold every pin high."""

    tick_hz = 0.0
    """The rate of the device's own clock, which also clocks the board's FAR_DOMAIN."""
    watched = 0
    """A mask of the pins whose changes call `react`."""

    def react(self, driven: int, seconds: float) -> int:
        """Returns the levels of the pins that do not follow the device's clock."""
        return 0xFFFF

    def give(self, ticks: int) -> Levels:
        """Returns the levels of the pins that follow the device's clock, for each of its next ticks."""
        return np.zeros(ticks, dtype=np.uint16)

    def take(self, seen: Levels) -> None:
        """Receives what the board drove just before each of those ticks."""
