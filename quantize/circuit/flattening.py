"""Rebuilds a circuit of one output and a few input bits from its truth table, with lookup tables alone.

So few bits give its sums only a few values, and most of its adders' and selectors' bits repeat each other or
never change. Synthesis removes some of them, and no price for the adders can say how many.
"""

import numpy as np

from ...spec.formats import field_ends
from ...spec.model import FixedModel
from .cells import Builder, Circuit, Kind, nets_of
from .logic import table

MAX_FLAT_BITS = 10  # each further bit doubles the time, and tables then seldom beat the adders
MAX_SAMPLE_BITS = 16  # read or not: the proof of such tables tries every sample


def flatten(model: FixedModel, circuit: Circuit, lut_inputs: int) -> Circuit | None:
    """Returns an equal circuit of tables, or None unless `circuit` adds up one output from a few bits.

    `circuit` is the model's own, without registers.
    """
    read = nets_of([*circuit.outputs, *(bits for cell in circuit.cells for bits in cell.operands)])
    places = [
        (cell.constant, place)
        for cell in circuit.cells
        if cell.kind is Kind.INPUT
        for place, bit in enumerate(cell.result)
        if bit >> 1 in read
    ]
    if len(model.outputs) > 1 or len(places) > MAX_FLAT_BITS or not circuit.count(Kind.ADD):
        return None
    if sum(field.bits for field in model.inputs) > MAX_SAMPLE_BITS:
        return None

    addresses = np.arange(1 << len(places))
    codes = np.zeros((len(addresses), len(model.inputs)), dtype=np.int64)
    for n, (feature, place) in enumerate(places):
        codes[:, feature] |= (addresses >> n & 1) << place
    low, high = field_ends(model.inputs)
    (answers,) = model.predict(np.where(codes > high, codes + 2 * low, codes)).T  # a sign bit is negative

    builder = Builder(lut_inputs)
    fields = [builder.cell(Kind.INPUT, (), field.bits, n) for n, field in enumerate(model.inputs)]
    inputs = [fields[feature][place] for feature, place in places]
    return builder.finish(
        [tuple(table(builder, inputs, answers >> n & 1) for n in range(model.outputs[0].bits))]
    )
