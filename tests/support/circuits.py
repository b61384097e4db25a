"""A plain interpreter of circuits, which shares no code with the hardware."""

import numpy as np
from gatemint.quantize.circuit.cells import Kind


def evaluate(circuit, model, codes):
    """Output codes, and the registers passed on the way to each output bit that an input reaches."""
    nets, ages = {0: np.zeros(len(codes), dtype=np.int64)}, {}

    def word(bits):
        return sum(((nets[bit >> 1] ^ bit & 1) << n for n, bit in enumerate(bits)), nets[0])

    def ages_of(words):
        return {ages[bit >> 1] for bits in words for bit in bits if bit >> 1 in ages}

    for cell in circuit.cells:
        words = [word(bits) for bits in cell.operands]
        match cell.kind:
            case Kind.INPUT:
                value = codes[:, cell.constant]
            case Kind.ADD:
                value = words[0] + words[1] + cell.constant
            case Kind.SELECT:
                value = np.where(*words)
            case Kind.DIFFER:
                value = 1 * ((words[0] != 0) & (words[0] != 2 ** len(cell.operands[0]) - 1))
            case Kind.TABLE | Kind.LUT:
                value = np.array(cell.entries)[words[0]]
            case Kind.REGISTER:
                value = words[0]
        seen = {0} if cell.kind is Kind.INPUT else ages_of(cell.operands)
        assert len(seen) <= 1, "a cell mixes two samples"
        for n, bit in enumerate(cell.result):
            nets[bit >> 1] = value >> n & 1
            if seen:  # a cell that reads only constants belongs to no sample
                ages[bit >> 1] = min(seen) + (cell.kind in (Kind.TABLE, Kind.REGISTER))
    columns = []
    for bits, field in zip(circuit.outputs, model.outputs, strict=True):
        columns.append(word(bits) - (word(bits[-1:]) << len(bits)) * field.signed)
    return np.stack(columns, axis=1), ages_of(circuit.outputs)
