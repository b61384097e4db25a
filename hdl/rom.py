"""Read-only memories, laid out so that plain synthesis keeps every bit of them.

Yosys 0.71 reorders each 16 bits of an iCE40 block RAM with XOR, so a bit that a ROM leaves undefined erases
the one that it changes places with. Padding with zeros does not help, because Yosys strips constant columns.
So a ROM is either marked as logic, or it is given the exact shape of the block RAMs that it will take, with
copies of a varying column as the padding. No other mapping is then as cheap, so Yosys chooses that one.
"""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Shape, Signal, Value
from amaranth.lib.data import StructLayout
from amaranth.lib.memory import Memory

from ..quantize.circuit.target import ICE40
from .values import select

# Yosys's own prices for iCE40. With other prices it could find a cheaper mapping, which need not be full.
_BLOCK_COST = 64
_MULTIPLEXER_BIT_COST = 0.5
_LOGIC_BIT_COST = 1 / 16
_SHUFFLED_BITS = 16

Column = tuple[int, ...]
"""One bit of every word."""


class RomPort(NamedTuple):
    """`data` is the word at `addr` a clock later. It holds while `en` is low, and `en` is high by default."""

    addr: Signal
    en: Signal
    data: Any


class _Layout(NamedTuple):
    """A deep ROM is cut into banks of `rows` words, which stand side by side in one memory."""

    rows: int
    banks: list[list[Column]]
    block_width: int = 1

    @property
    def varying(self) -> list[Column]:
        return [column for bank in self.banks for column in bank if _varies(column)]

    @property
    def blocks(self) -> int:
        return ceil(len(self.varying) / self.block_width)

    @property
    def block_cost(self) -> float:
        widest = max(sum(map(_varies, bank)) for bank in self.banks)
        return _BLOCK_COST * self.blocks + _MULTIPLEXER_BIT_COST * widest * (len(self.banks) - 1)


def add_rom(m: Module, name: str, shape: Any, words: Sequence[int], *, block_ram: bool = False) -> RomPort:
    """Adds a ROM to `m`. A small one is made of logic, unless `block_ram`. It is undefined past its end."""
    columns = [tuple(word >> bit & 1 for word in words) for bit in range(Shape.cast(shape).width)]
    plain = _Layout(len(words), [columns])
    # Of equal layouts, the first has the widest blocks, and it leaves Yosys no wider ones to half fill.
    layouts = (_in_blocks(columns, len(words), *one) for one in _block_shapes(len(words)))
    layout = min(layouts, key=lambda one: one.block_cost)
    attrs = {"ram_style": "block"} if block_ram else {}
    if not block_ram and _LOGIC_BIT_COST * plain.rows * len(plain.varying) <= layout.block_cost:
        layout, attrs = plain, {"ram_style": "registers"}

    port = RomPort(
        Signal(range(len(words)), name=f"{name}_addr"),
        Signal(init=1, name=f"{name}_en"),
        Signal(shape, name=f"{name}_data"),
    )
    row_bits = (layout.rows - 1).bit_length()
    stored = iter(_read_varying(m, name, layout, attrs, port.addr[:row_bits], port.en))
    banks = [Cat(next(stored) if _varies(one) else Const(one[0], 1) for one in bank) for bank in layout.banks]
    bank = Signal(len(port.addr[row_bits:]), name=f"{name}_bank", reset_less=True)
    if len(banks) > 1:
        with m.If(port.en):
            m.d.sync += bank.eq(port.addr[row_bits:])
    m.d.comb += Value.cast(port.data).eq(select(bank, banks))
    return port


def word_layout(words: Sequence[Mapping[str, int]]) -> StructLayout:
    """Returns a layout with each field as narrow as its values allow; one that is always 0 has no bits."""
    columns = {name: [0, *(word[name] for word in words)] for name in words[0]}
    return StructLayout({name: range(min(values), max(values) + 1) for name, values in columns.items()})


def add_program(m: Module, name: str, words: Sequence[Mapping[str, int]], block_ram: bool = False) -> RomPort:
    """Adds a ROM of words in their `word_layout`."""
    layout = word_layout(words)
    places = [(str(key), field.offset, (1 << field.width) - 1) for key, field in layout]
    packed = [sum((word[key] & mask) << offset for key, offset, mask in places) for word in words]
    return add_rom(m, name, layout, packed, block_ram=block_ram)


def _varies(column: Column) -> bool:
    return 0 < sum(column) < len(column)


def _block_shapes(depth: int) -> Sequence[tuple[int, int]]:
    """Returns the depths and widths of block RAM to try, the widest first.

    A lookup table, whose depth is a power of two, is never cut into banks. It fills its blocks without them,
    and the proof knows a table by its whole columns.
    """
    if depth & depth - 1:
        return ICE40.ram_shapes
    _, narrowest = ICE40.ram_shapes[-1]
    return [(rows, width) for rows, width in ICE40.ram_shapes if rows >= depth] or [(depth, narrowest)]


def _in_blocks(columns: list[Column], depth: int, block_rows: int, block_width: int) -> _Layout:
    """Returns the layout for block RAMs of one shape. The last word is repeated to fill the last bank."""
    group = _SHUFFLED_BITS // block_width
    rows = min(ceil(depth / group) * group, block_rows)
    padded = [column + column[-1:] * (-depth % rows) for column in columns]
    banks = [[column[start : start + rows] for column in padded] for start in range(0, depth, rows)]
    return _Layout(rows, banks, block_width)


def _read_varying(
    m: Module, name: str, layout: _Layout, attrs: dict[str, str], row: Value, enable: Value
) -> Sequence[Value]:
    """Stores the layout's varying columns, and returns the bit that each gives for `row`."""
    varying = layout.varying
    if not varying:
        return []
    columns = varying + varying[:1] * (-len(varying) % layout.block_width)
    init = [sum(bit << n for n, bit in enumerate(word)) for word in zip(*columns, strict=True)]
    m.submodules[name] = memory = Memory(shape=len(columns), depth=layout.rows, init=init, attrs=attrs)
    port = memory.read_port()
    m.d.comb += [port.addr.eq(row), port.en.eq(enable)]
    return [port.data[n] for n in range(len(varying))]
