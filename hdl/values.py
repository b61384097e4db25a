"""Small operations on Amaranth values, each in the form that synthesises well."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Signal, Value


def register(m: Module, name: str, value: Any, shape: Any = None) -> Any:
    """`value` a clock later."""
    held = Signal(value.shape() if shape is None else shape, name=name, reset_less=True)
    m.d.sync += held.eq(value)
    return held


def magnitude(value: Value) -> Value:
    """Of a signed value above its type's least, in one logic cell a bit."""
    bits, sign = value[:-1], value[-1].replicate(len(value) - 1)
    return (bits + sign)[: len(bits)] ^ sign


def select(index: Value, values: Sequence[Any]) -> Any:
    """As `Array(values)[index]`, which Yosys would write as a `parallel_case` that tools read differently."""
    if len(values) == 1:
        return values[0]
    bit = (len(values) - 1).bit_length() - 1
    return Mux(index[bit], select(index, values[1 << bit :]), select(index, values[: 1 << bit]))
