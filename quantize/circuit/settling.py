"""A circuit for inputs that stand still: a register after every cell, and none that only delays a net.

A pipeline must delay each net until the stage that reads it, since the next sample follows a clock behind.
If the inputs stand still instead, every register is right from the clock after those that it reads are, and
stays right. Each of those registers shares the logic cell of the table or the adder before it, so the circuit
has the size of one stage and the clock rate of one cell.
"""

from collections import defaultdict
from typing import NamedTuple

from ...spec.model import FixedModel
from .cells import LOGIC, Bits, Cell, Circuit, Kind, nets_of
from .cost import cheapest_circuit
from .target import Target


class Settling(NamedTuple):
    circuit: Circuit
    clocks: int
    """How long the inputs must already have stood still when they are taken. The result is a clock later."""


def settling_circuit(model: FixedModel, target: Target) -> Settling:
    """Returns the settling form of the model's cheapest circuit in one stage."""
    circuit = cheapest_circuit(model, 1, target)
    logic, outputs = _without_registers(circuit)
    unregistered = _rectified(logic, outputs)
    leaving = nets_of(outputs)
    # Logic inverts for nothing, so a register holds the polarity that its other readers want.
    votes: defaultdict[int, int] = defaultdict(int)
    for bits in (*outputs, *(bits for cell in logic if cell.kind not in LOGIC for bits in cell.operands)):
        for bit in bits:
            votes[bit >> 1] += 1 if bit & 1 else -1

    nets = max(nets_of([cell.result for cell in circuit.cells]), default=0) + 1
    held: dict[int, int] = {}  # the bit that equals a net, a clock later
    registers = defaultdict[int, int](int)  # on the longest path to a net, its own included

    def read(bits: Bits) -> Bits:
        return tuple(held[bit >> 1] ^ bit & 1 if bit >> 1 in held else bit for bit in bits)

    cells, used = [], leaving | {net for cell in logic for net in cell.reads}
    for cell in logic:
        cells.append(cell._replace(operands=tuple(map(read, cell.operands))))
        made = [bit >> 1 for bit in cell.result if bit >> 1 in used]
        kept = [net for net in made if net not in unregistered]
        if cell.kind is Kind.INPUT:  # only an output may not come straight from the port
            kept = [net for net in made if net in leaving]
        before = max((registers[net] for net in cell.reads), default=0)
        registers |= {net: before + (net in kept) for net in made}
        if kept and cell.kind is not Kind.TABLE:  # a block RAM has a register of its own
            flips = [int(votes[net] > 0) for net in kept]
            result = tuple(range(2 * nets, 2 * (nets + len(kept)), 2))
            nets += len(kept)
            operand = tuple(2 * net ^ flip for net, flip in zip(kept, flips, strict=True))
            cells.append(Cell(Kind.REGISTER, (operand,), result))
            held |= {net: bit ^ flip for net, bit, flip in zip(kept, result, flips, strict=True)}
    deepest = max(1, *(registers[net] for net in leaving))
    return Settling(Circuit(tuple(cells), tuple(map(read, outputs)), 1), deepest - 1)


def _without_registers(circuit: Circuit) -> tuple[list[Cell], tuple[Bits, ...]]:
    """Returns the other cells, and the outputs as they are before their registers."""
    sources = {
        bit >> 1: source
        for cell in circuit.cells
        if cell.kind is Kind.REGISTER
        for bit, source in zip(cell.result, cell.operands[0], strict=True)
    }
    outputs = tuple(tuple(sources.get(bit >> 1, bit & ~1) ^ bit & 1 for bit in x) for x in circuit.outputs)
    return [cell for cell in circuit.cells if cell.kind is not Kind.REGISTER], outputs


def _rectified(logic: list[Cell], outputs: tuple[Bits, ...]) -> set[int]:
    """Returns the adders' nets that only a ReLU reads. Without a register, it fits in the adders' cells."""
    sums = nets_of([cell.result for cell in logic if cell.kind is Kind.ADD])
    others = (cell for cell in logic if cell.kind is not Kind.SELECT or any(cell.operands[2]))
    return sums - nets_of(outputs) - {net for cell in others for net in cell.reads}


def bits_read(circuit: Circuit) -> dict[int, int]:
    """Returns, for the index of each input, a mask of the bits that the circuit reads."""
    read = nets_of(circuit.outputs) | {net for cell in circuit.cells for net in cell.reads}
    return {
        cell.constant: sum(1 << place for place, bit in enumerate(cell.result) if bit >> 1 in read)
        for cell in circuit.cells
        if cell.kind is Kind.INPUT
    }
