"""The parallel core: a pipeline of shifts, additions and lookup tables, with no multiplier."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from amaranth import Cat, Const, Module, Mux, ResetSignal, Signal, Value

from ..quantize.circuit.cells import ONE, ZERO, Bits, Cell, Kind
from ..quantize.circuit.cost import cheapest_circuit
from ..quantize.circuit.target import ICE40, XILINX, Target
from ..spec.model import FixedModel
from .core import Core
from .keep_buffers import KeepBuffers
from .rom import add_rom

_PLAIN_REGISTERS = {"keep": 1, "shreg_extract": "no"}


class ParallelCore(Core):
    """Takes a sample every clock, and answers `stages` clocks later.

    The last register stage is on the outputs and none is on the inputs. The default is about one adder a
    stage: fewer stages make a smaller, slower core. The whole pipeline stands still while a result waits,
    so `i.ready` depends on `o.ready` within the clock.
    """

    kind = "parallel"
    interval_cycles = 1

    def __init__(self, model: FixedModel, *, stages: int | None = None, target: Target = ICE40) -> None:
        self._target, self.circuit = target, cheapest_circuit(model, stages, target)
        self.latency_cycles = self.circuit.stages
        super().__init__(model)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        advance = Signal()
        valid = Signal(self.latency_cycles)
        m.d.comb += [
            advance.eq(self.o.ready | ~self.o.valid),
            self.i.ready.eq(advance & ~ResetSignal(allow_reset_less=True)),
            self.o.valid.eq(valid[-1]),
        ]

        nets = _Nets()
        # Yosys merges an adder that feeds another into a compressor tree, which is larger than the two.
        feeds_adder = {
            bits[0] for cell in self.circuit.cells if cell.kind is Kind.ADD for bits in cell.operands
        }
        buffers = KeepBuffers(m, platform, self.circuit, self._target)
        # Xilinx's tools would build a row of registers from a lookup table, where the registers are free.
        register_attrs = _PLAIN_REGISTERS if self._target == XILINX else {}
        updates = [valid.eq(Cat(self.i.valid, valid[:-1]))]
        for number, cell in enumerate(self.circuit.cells):
            name, width = f"{cell.kind.name.lower()}{number}", len(cell.result)
            result: Value
            if cell.kind is Kind.INPUT:
                result = self.input_field(cell.constant).as_unsigned()
            elif cell.kind is Kind.REGISTER:
                result = Signal(width, name=name, reset_less=True, attrs=register_attrs)
                updates.append(result.eq(nets.read(cell.operands[0])))
            elif cell.kind is Kind.TABLE:
                port = add_rom(m, name, width, cell.entries, block_ram=True)
                m.d.comb += [port.addr.eq(nets.read(cell.operands[0])), port.en.eq(advance)]
                result = port.data
            else:
                keep = cell.kind is Kind.ADD and cell.result[0] in feeds_adder
                result = Signal(width, name=name, attrs={"keep": 1} if keep else {})
                m.d.comb += result.eq(_logic(cell, nets, buffers, name))
                result = buffers.result(cell, result, name)
            nets.define(cell.result, result)

        with m.If(advance):
            m.d.sync += updates
        for index, bits in enumerate(self.circuit.outputs):
            m.d.comb += self.output_field(index).eq(nets.read(bits))
        return m


class _Nets:
    """The Amaranth value behind each of the circuit's bits."""

    def __init__(self) -> None:
        self._places: dict[int, tuple[Value, int]] = {}

    def define(self, bits: Bits, value: Value) -> None:
        self._places |= {bit >> 1: (value, position) for position, bit in enumerate(bits)}

    def read(self, bits: Sequence[int]) -> Value:
        """Returns the bits as one value, in as few pieces as they allow."""

        def run_of(n: int) -> tuple[int, int, int] | None:
            """Returns a key that is equal for neighbours which one slice, or one constant, can give."""
            place = self._places.get(bits[n] >> 1)
            return place and (id(place[0]), place[1] - n, bits[n] & 1)

        pieces = [self._piece([bits[n] for n in run]) for _, run in groupby(range(len(bits)), run_of)]
        return pieces[0] if len(pieces) == 1 else Cat(pieces)

    def _piece(self, bits: Sequence[int]) -> Value:
        if bits[0] in (ZERO, ONE):
            return Const(sum(bit << n for n, bit in enumerate(bits)), len(bits))
        value, start = self._places[bits[0] >> 1]
        piece = value if len(bits) == len(value) else value[start : start + len(bits)]
        return ~piece if bits[0] & 1 else piece


def _logic(cell: Cell, nets: _Nets, buffers: KeepBuffers, name: str) -> Value:
    match cell.kind, cell.operands:
        case Kind.ADD, (a, b) if cell.constant:
            # a - ~b is a + b + 1, and is one carry chain in every synthesis tool.
            return nets.read(a) - nets.read([bit ^ 1 for bit in b])
        case Kind.ADD, (a, b):
            return nets.read(a) + nets.read(b)
        case Kind.SELECT, (condition, chosen, otherwise) if not any(otherwise):
            # As a multiplexer this would become its register's reset, which is slow and splits carry chains.
            return nets.read(chosen) & nets.read(condition).replicate(len(chosen))
        case Kind.SELECT, (condition, chosen, otherwise):
            return Mux(nets.read(condition), nets.read(chosen), nets.read(otherwise))
        case Kind.LUT, (address,):
            given = [buffers.as_made(bit) for bit in address]
            flips = sum((given[n] ^ bit) << n for n, bit in enumerate(address))
            column = sum(entry << (n ^ flips) for n, entry in enumerate(cell.entries))
            kept = buffers.around(nets.read(given), f"{name}_address")
            return (Const(column, len(cell.entries)) >> kept)[0]
        case Kind.DIFFER, (bits,):
            return nets.read(bits).any() & ~nets.read(bits).all()
    raise TypeError(f"{cell.kind} is not logic")
