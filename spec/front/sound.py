"""The front end for sound: the filter bank on one channel, behind an onset trigger or none.

With the trigger, the transfers of one result are a take: a lead of silence, which brings the trigger to its
state at reset, and then a window that is an event. Without the trigger, windows follow each other.
"""

from typing import Literal

import numpy as np

from ...common.arrays import Ints
from ...common.errors import InputError
from ..formats import InputFormat
from . import onset
from .bank.bands import Band
from .bank.resonators import BankFront

SAMPLE_RATE = 15_625
"""In hertz: a microphone's 64 bits a sample at 1 MHz, to which every board's clock divides exactly."""
SAMPLE = InputFormat("sound", 16, signed=True, offset=0.0, frac=15)
Trigger = Literal["onset", "none"]

_LEAST_BLOCKS = 3  # the trigger needs two blocks after the first, to tell an event from a steady sound


class SoundFront(BankFront, frozen=True, tag="sound"):
    """Its `inputs` are `(SAMPLE,)`. With the trigger, each stretch is a whole number of blocks."""

    medium = "sound"
    trigger: Trigger
    sample_rate: int = SAMPLE_RATE

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.inputs != (SAMPLE,) or self.sample_rate != SAMPLE_RATE:
            raise InputError(f"a sound is one channel of {SAMPLE.bits} bits at {SAMPLE_RATE} Hz")
        if self.triggered and (
            self.stretch_samples % onset.BLOCK or self.window < _LEAST_BLOCKS * onset.BLOCK
        ):
            raise InputError(
                f"with an onset trigger, a window has at least {_LEAST_BLOCKS * onset.BLOCK} samples, and "
                f"each stretch a multiple of {onset.BLOCK}: not {self.window} in {self.stretches} stretches"
            )

    @property
    def triggered(self) -> bool:
        return self.trigger == "onset"

    @property
    def lead(self) -> int:
        """The samples of silence before a take's window."""
        return onset.LEAD if self.triggered else 0

    @property
    def samples(self) -> int:
        return self.lead + self.window

    def band_name(self, band: Band) -> str:
        """Returns a name such as `hz440`."""
        return f"hz{round(band.centre * self.sample_rate)}"

    def takes(self, windows: np.ndarray) -> np.ndarray:
        """Returns codes of shape (results, window, 1), with the lead before each window."""
        return np.pad(windows, ((0, 0), (self.lead, 0), (0, 0)))

    def starts(self, stream: np.ndarray) -> Ints:
        """Returns the first sample of each whole window that gives a result, for a stream from reset."""
        if self.triggered:
            return onset.onsets(stream, self.window)
        return self.window * np.arange(len(stream) // self.window)

    def admissible(self, codes: np.ndarray) -> np.ndarray:
        if not self.triggered:
            return codes
        return self.takes(onset.admissible(codes[:, self.lead :, 0])[..., None])
