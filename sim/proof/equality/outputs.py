"""Proves that a core's function equals the fixed-point model for every input code."""

from ....common.progress import Progress
from ....spec.dispatch import rule_for
from ....spec.formats import Range
from ....spec.model import FixedModel
from ....spec.ops import Lookup
from ....spec.outputs import LABEL
from ....spec.packing import Packing
from ..algebra.bdd import Bdd
from ..algebra.bits import Bit, WordBit
from ..algebra.linear_forms import Algebra, overlap
from ..algebra.words import Words
from ..rtl.logic import FALSE, Bits, Input, Logic, Lut, Mux, NotProved, Product, RomRead, Sum
from .label import LABEL_CHECKS, LabelCheck
from .lookup import check_table
from .reference import apply_ops

_TASK = "Proving equality"


def check_equality(logic: Logic, result: Bits, model: FixedModel, progress: Progress) -> None:
    """Raises NotProved unless `result` is the model's output word. Input `n` is the input word's bit `n`."""
    algebra, bdd = Algebra(), Bdd()
    while True:
        retired = len(algebra.retired)
        try:
            return _attempt(Words(algebra, bdd), logic, result, model, progress)
        except NotProved:
            # What the algebra learned late, it knows from the start next time.
            if len(algebra.retired) == retired:
                raise
        except RecursionError:
            raise NotProved("the logic between the adders is too deep to follow") from None


def _attempt(words: Words, logic: Logic, result: Bits, model: FixedModel, progress: Progress) -> None:
    inputs = [words.variable(n, field.range) for n, field in enumerate(model.inputs)]
    scores = apply_ops(words, model.ops, inputs)
    decision = rule_for(model.decision_op, LABEL_CHECKS, "the proof")(words, scores)
    ops = model.readout.ops if model.readout else ()
    table = ops[-1] if ops and isinstance(ops[-1], Lookup) else None
    arguments = apply_ops(words, ops[:-1] if table else ops, scores)
    outputs = apply_ops(words, [table], arguments) if table else arguments

    sample = [bit for word, field in zip(inputs, model.inputs, strict=True) for bit in word.bits(field.bits)]
    values = _execute(words, logic, result, sample, decision, progress)

    def function_of(bit: int) -> int:
        return words.function(values[bit >> 1]) ^ (bit & 1)

    fields = {field.name: result[lsb : lsb + field.bits] for field, lsb in Packing(model.outputs).places}
    if any(map(function_of, result[sum(field.bits for field in model.outputs) :])):
        raise NotProved("the padding of m_axis_tdata is not always zero")
    decision.check(logic, fields.get(LABEL, ()), function_of)
    for slot, field in enumerate(model.readout_outputs):
        bits, expected = fields[field.name], outputs[slot]
        if overlap(expected.span, Range.of_field(field.bits, field.signed)) != expected.span:
            raise NotProved(f"{field.name} could overflow its {field.bits} bits")
        wrong = [n for n, bit in enumerate(bits) if function_of(bit) != words.function(WordBit(expected, n))]
        if wrong and table:
            check_table(words, logic, values, bits, table, arguments[slot], slot)
        elif wrong:
            raise NotProved(f"bit {wrong[0]} of {field.name} is not shown to equal the reference's")


def _execute(
    words: Words, logic: Logic, result: Bits, sample: list[Bit], decision: LabelCheck, progress: Progress
) -> dict[int, Bit]:
    """Returns the exact value of every net that `result` depends on."""
    values: dict[int, Bit] = {0: FALSE}

    def read(bits: Bits) -> list[Bit]:
        return [values[bit >> 1] ^ (bit & 1) for bit in bits]

    cone = logic.cone(result)
    for done, (first, nets) in enumerate(cone.items()):
        if done % 256 == 0:
            progress(_TASK, done, len(cone))
        width = max(nets) - first + 1
        match node := logic.nodes[first]:
            case Input():
                bits = [sample[node.index]]
            case Mux():
                operands = read((node.select, node.high, node.low))
                for operand in operands:
                    decision.notice(words.function(operand))
                bits = [words.gate(*operands)]
            case Sum():
                terms = [(factor, read(operand[:width])) for factor, operand in node.terms]
                bits = words.sum(terms, width).bits(width)
                if len(nets) == 1:
                    decision.notice(words.function(bits[-1]))
            case Product():
                bits = words.product(words.value(read(node.a)), words.value(read(node.b))).bits(width)
            case RomRead():
                bits = words.rom_read(node.columns, read(node.address))
            case Lut():
                address = [words.function(bit) for bit in read(node.address)]
                bits = [words.function(words.cuts.lut(node.entries >> n, address)) for n in range(width)]
        values.update((net, bits[net - first]) for net in nets)
    progress(_TASK, len(cone), len(cone))
    return values
