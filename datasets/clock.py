"""The times of a recording's samples."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..common.arrays import Floats
from ..common.text import fold, quoted

_TICK_SECONDS = (1.0, 1e-3, 1e-6, 1e-9)
_LEAST_USUAL_HZ = 5  # from here to a thousand times this, the usual rates of sensors settle a tick's length
_PAUSE_STEPS = 3  # a step that is this many times the usual one is a pause, and not jitter
_FEWEST_STEPS = 8  # of a coarse clock, which stands still between samples


@dataclass(frozen=True, eq=False)
class Clock:
    number: int
    """Of its column, counted from 1."""
    name: str
    ticks: Floats
    """One for each sample, and NaN where the time is missing."""
    tick_seconds: float | None
    """None where the file does not say what it counts."""

    @property
    def title(self) -> str:
        return f"column {self.number}" + (f" ({quoted(self.name)})" if self.name else "")

    def is_among(self, columns: Iterable[str | int]) -> bool:
        return any(fold(str(one)) in (str(self.number), fold(self.name)) for one in columns)

    def __getitem__(self, rows: Any) -> "Clock":
        return replace(self, ticks=self.ticks[rows])

    @cached_property
    def step(self) -> float:
        """The ticks between two samples, without pauses and restarts. It is NaN if too few show it."""
        steps = np.diff(self.ticks)
        forward = steps[steps > 0]
        if not len(forward) or (len(forward) < _FEWEST_STEPS and (steps == 0).any()):
            return np.nan
        return float(steps[(steps >= 0) & (steps <= _PAUSE_STEPS * np.median(forward))].mean())

    @cached_property
    def rate(self) -> float | None:
        """The sample rate in Hz, or None for a clock that may only be counting the rows."""
        step = self.step
        if np.isnan(step) or (self.tick_seconds is None and (step == 1 or "tick" in self.name.lower())):
            return None
        usual = (tick for tick in _TICK_SECONDS if round(1 / (step * tick), 3) >= _LEAST_USUAL_HZ)
        tick = self.tick_seconds or next(usual, None)
        return tick and float(f"{1 / (step * tick):.5g}")
