"""What a board holds, and its wires to another device, on pins that the user may choose."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from amaranth import Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

FAR_DOMAIN = "far"
"""Clocked by the other device. It has no reset, since that clock may not be running."""


class Drive(Enum):
    INPUT = auto()
    CLOCK = auto()
    """An input that clocks FAR_DOMAIN."""
    OUTPUT = auto()
    OPEN_DRAIN = auto()
    """Pulled low for 0 and let go for 1."""
    SELECTED = auto()
    """An output while the lead `cs` is low, and otherwise let go."""


@dataclass(frozen=True)
class Lead:
    name: str
    drive: Drive
    default: str
    """The connector's pin that it takes, unless the board or the user names another."""
    pulled_up: bool = True
    """Whether the board pulls it up to 3.3 V, so that a wire that is not there reads as 1."""


def levels(leads: Sequence[Lead]) -> Any:
    """The layout of a word with a bit for each lead, the first lowest."""
    return data.StructLayout(dict.fromkeys((lead.name for lead in leads), 1))


class Gateware(wiring.Component):
    """All of a board's design but its pads. `sensed` and `driven` are the `levels` of its leads."""

    rx: Signal
    tx: Signal
    leds: Signal
    sensed: Any
    driven: Any

    def __init__(self, leads: Sequence[Lead], *, leds: int) -> None:
        self.leads, word = leads, levels(leads)
        uart = {"rx": In(1, init=1), "tx": Out(1, init=1)}
        super().__init__({**uart, "leds": Out(leds), "sensed": In(word), "driven": Out(word)})
