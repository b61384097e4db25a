"""The iCE40 UltraPlus's constant-current LED driver, for an LED that has no series resistor."""

from collections.abc import Mapping
from typing import Any

from amaranth import Const, Instance, Value

PINS = ("39", "40", "41")
"""The package pins of the driver's three channels, on a UP5K in the SG48 package."""

_HALF_CURRENT = "0b1"  # halves each step of current to 2 mA
_ONE_STEP = "0b000001"
_OFF = "0b000000"  # leaves the pin free for another use


def led_driver(outputs: Mapping[str, tuple[Any, Value]]) -> Instance:
    """Returns a driver, at the lowest current, for those of PINS that have a port and level in `outputs`.

    A channel can only sink current, which it does whenever a plain output would be low.
    """
    channels: dict[str, Any] = {}
    for number, pin in enumerate(PINS):
        channels[f"p_RGB{number}_CURRENT"] = _ONE_STEP if pin in outputs else _OFF
        if pin in outputs:
            port, level = outputs[pin]
            channels[f"i_RGB{number}PWM"] = level[0] if port.invert[0] else ~level[0]
            channels[f"o_RGB{number}"] = port.io
    return Instance(
        "SB_RGBA_DRV", p_CURRENT_MODE=_HALF_CURRENT, i_CURREN=Const(1), i_RGBLEDEN=Const(1), **channels
    )
