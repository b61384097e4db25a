"""Unrolls a fixed-point model into a circuit without registers."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ...common.errors import InputError
from ...spec.decision import Argmax, Index, Sign, Value
from ...spec.dispatch import rule_for
from ...spec.formats import Range
from ...spec.model import FixedModel
from ...spec.ops import Dense, Lookup, Op, Relu, Requantize, Square, Threshold, TruthTable
from .adders.adder_graph import AdderGraph, Source, Style
from .adders.sums import Sums
from .cells import ONE, ZERO, Builder, Circuit, Kind, Word
from .logic import comparators, table
from .target import ICE40, Target

_MAX_ADDRESS_BITS = 16
_QUICK_COMPARISON_BITS = 12  # it shares a stage with its selector, so comparing three at once is only slower
BLOCK_RAM_BITS = 4096
"""The size of an iCE40's block RAM, the smallest of any target."""


class _Value(NamedTuple):
    word: Word
    range: Range
    depth: int
    """Adders on the longest path to it."""


_Words = list[tuple[Word, int]]  # an operation's results, each with its depth


def can_unroll(model: FixedModel) -> bool:
    """Returns whether the parallel core suits the model: it has no multiplier, and a table only last."""
    ops = [op for op, _ in model.steps]
    if model.readout and model.readout.ops and isinstance(last := ops[-1], Lookup):
        if Range(min(last.first, -1), last.domain.high).bits > _MAX_ADDRESS_BITS:
            return False
        ops.pop()
    return not any(isinstance(op, Square | Lookup) for op in ops)


def unroll(model: FixedModel, style: Style, target: Target = ICE40) -> Circuit:
    if not can_unroll(model):
        raise InputError(
            "the parallel core cannot compute kernels, or a table between layers: use --core serial"
        )
    builder = Builder(target.lut_inputs)

    def lower(ops: Sequence[Op], ranges: Sequence[Sequence[Range]], values: list[_Value]) -> list[_Value]:
        for op, spans in zip(ops, ranges[1:], strict=True):
            words = rule_for(op, _RULES, "the parallel core")(builder, op, values, style)
            values = [_Value(word, span, depth) for (word, depth), span in zip(words, spans, strict=True)]
        return values

    inputs = [
        _Value(Word.of_bits(builder.cell(Kind.INPUT, (), field.bits, index), field.range), field.range, 0)
        for index, field in enumerate(model.inputs)
    ]
    scores = lower(model.ops, model.ranges, inputs)
    outputs = rule_for(model.decision_op, _DECISIONS, "the parallel core")(builder, scores, style)
    if model.readout:
        outputs += [value.word for value in lower(model.readout.ops, model.readout_ranges, scores)]
    return builder.finish(
        [word.extended(field.bits) for word, field in zip(outputs, model.outputs, strict=True)]
    )


def _dense(builder: Builder, op: Dense, values: Sequence[_Value], style: Style) -> _Words:
    # A value that cannot vary, such as an unused input, belongs in the bias.
    fixed = {n: value.range.low for n, value in enumerate(values) if value.range.low == value.range.high}
    weights = [[0 if n in fixed else weight for n, weight in enumerate(row)] for row in op.weights]
    bias = [b + sum(row[n] * x for n, x in fixed.items()) for row, b in zip(op.weights, op.bias, strict=True)]
    first = all(cell.kind is Kind.INPUT for cell in builder.cells)
    graph = AdderGraph(weights, [Source(value.range, value.depth, first) for value in values], style)
    sums = Sums(builder, graph, [value.word for value in values], pipelined=style.balanced)
    pairs = zip(graph.roots, bias, strict=True)
    return [(sums.output(root, b), graph.depths[root.node] if root else 0) for root, b in pairs]


def _relu(builder: Builder, op: Relu, values: Sequence[_Value], style: Style) -> _Words:
    def rectified(word: Word, width: int) -> Word:
        return Word(builder.select(word.fill ^ 1, word.extended(width), (ZERO,) * width), ZERO)

    return [(rectified(word, max(span.high, 0).bit_length()), depth) for word, span, depth in values]


def _requantize(builder: Builder, op: Requantize, values: Sequence[_Value], style: Style) -> _Words:
    return [(value.word >> shift, value.depth) for value, shift in zip(values, op.shifts, strict=True)]


def _lookup(builder: Builder, op: Lookup, values: Sequence[_Value], style: Style) -> _Words:
    return [(_look_up(builder, op, word, span), depth) for word, span, depth in values]


def _threshold(builder: Builder, op: Threshold, values: Sequence[_Value], style: Style) -> _Words:
    pairs = list(zip(op.sources, op.limits, strict=True))
    results: dict[tuple[int, int], int] = {}
    for source in dict.fromkeys(op.sources):
        word, span, _ = values[source]
        bits, lowest = word.extended(span.bits), Range.of_field(span.bits, span.signed).low
        if span.signed:  # with its sign inverted, the word counts up from its lowest value
            bits = (*bits[:-1], bits[-1] ^ 1)
        limits = [limit for other, limit in pairs if other == source and span.low < limit <= span.high]
        found = comparators(builder, bits, [limit - lowest for limit in limits])
        results |= {(source, limit): bit for limit, bit in zip(limits, found, strict=True)}
    return [
        (Word((results.get((source, limit), int(values[source].range.low >= limit)),), ZERO), 0)
        for source, limit in pairs
    ]


def _truth_table(builder: Builder, op: TruthTable, values: Sequence[_Value], style: Style) -> _Words:
    words = [value.word for value in values]
    for node in op.nodes:
        inputs = [(words[value] >> bit).extended(1)[0] for value, bit in node.inputs]
        span = Range(min(node.entries), max(node.entries))
        columns = ([entry >> bit & 1 for entry in node.entries] for bit in range(span.bits))
        words.append(Word.of_bits(tuple(table(builder, inputs, column) for column in columns), span))
    return [(words[output], 0) for output in op.outputs]


_RULES: dict[type, Callable[[Builder, Any, Sequence[_Value], Style], _Words]] = {
    Dense: _dense,
    Relu: _relu,
    Requantize: _requantize,
    Lookup: _lookup,
    Threshold: _threshold,
    TruthTable: _truth_table,
}


def _look_up(builder: Builder, op: Lookup, word: Word, span: Range) -> Word:
    def entry(value: int) -> int:
        return op.entries[min(max(value - op.first, 0), len(op.entries) - 1)]

    if span.low == span.high:
        return Word.of(entry(span.low))
    # The table is padded out to every signed address, so that clamping only has to look at the top bits.
    needed = Range(min(span.low, -1), span.high).bits
    width = min(Range(min(op.first, -1), op.domain.high).bits, needed)
    address, top = word.extended(width - 1), word.extended(needed)[width - 1 :]
    (result,) = op.ranges([span])
    half = 1 << width - 1
    values = [*range(half), *range(-half, 0)]
    if len(set(top)) == 1:
        address = (*address, top[-1])
    else:
        (beyond,) = builder.cell(Kind.DIFFER, (top,), 1)
        if 2 * len(values) * result.bits <= BLOCK_RAM_BITS:  # the RAM's spare half clamps for nothing
            address, values = (*address, top[-1], beyond), [*values, *[half - 1] * half, *[-half] * half]
        else:
            address = (*builder.select(beyond, (top[-1] ^ 1,) * len(address), address), top[-1])
    entries = tuple(map(entry, values))
    return Word.of_bits(builder.cell(Kind.TABLE, (address,), result.bits, 0, entries), result)


class _Contender(NamedTuple):
    """The best score among some classes, and the class that has it."""

    word: Word
    range: Range
    label: Word


def _lead(a: _Contender, b: _Contender) -> Range:
    return Range(a.range.low - b.range.high, a.range.high - b.range.low)


def _is_slow(a: _Contender, b: _Contender) -> bool:
    """Returns whether their comparison takes a stage of the default pipeline to itself."""
    return _lead(a, b).bits > _QUICK_COMPARISON_BITS


def _at_least(builder: Builder, a: _Contender, b: _Contender) -> int:
    """Returns the bit `a >= b`, from whichever of two differences needs fewer inverters."""
    lead = _lead(a, b)
    if not lead.low < 0 <= lead.high:
        return ONE * (lead.low >= 0)
    complements = [bit & 1 for bit in (*b.word.bits, *(~a.word).bits) if bit > ONE]
    if 4 * sum(complements) > 3 * len(complements):  # both operands, and not just one
        return builder.add(~b.word, a.word, lead, carry_at=0).fill ^ 1
    return builder.add(b.word, ~a.word, Range(~lead.high, ~lead.low)).fill


def _argmax_tree(builder: Builder, scores: Sequence[_Value], style: Style) -> Word:
    """Returns the best score's class. The earlier class wins a tie, as in NumPy."""
    level = [_Contender(score.word, score.range, Word.of(n)) for n, score in enumerate(scores)]
    while len(level) > 1:
        if len(level) == 3 and style.balanced and any(map(_is_slow, level[:2], level[1:])):
            return _best_of_three(builder, *level)
        winners = [_better(builder, a, b) for a, b in zip(level[::2], level[1::2], strict=False)]
        level = winners + level[2 * len(winners) :]
    return level[0].label


def _better(builder: Builder, a: _Contender, b: _Contender) -> _Contender:
    keep = _at_least(builder, a, b)
    span = Range(max(a.range.low, b.range.low), max(a.range.high, b.range.high))
    bits = builder.select(keep, a.word.extended(span.bits), b.word.extended(span.bits))
    return _Contender(Word.of_bits(bits, span), span, _either_label(builder, keep, a.label, b.label))


def _best_of_three(builder: Builder, a: _Contender, b: _Contender, c: _Contender) -> Word:
    """Compares every pair at once. The third comparison replaces a selector, and saves two stages."""
    with_a, with_b = (
        _either_label(builder, _at_least(builder, one, c), one.label, c.label) for one in (a, b)
    )
    return _either_label(builder, _at_least(builder, a, b), with_a, with_b)


def _either_label(builder: Builder, condition: int, chosen: Word, otherwise: Word) -> Word:
    width = max(len(chosen.bits), len(otherwise.bits))
    return Word(builder.select(condition, chosen.extended(width), otherwise.extended(width)), ZERO)


_DECISIONS: dict[type, Callable[[Builder, Sequence[_Value], Style], list[Word]]] = {
    Sign: lambda builder, scores, style: [Word((scores[0].word.fill ^ 1,), ZERO)],
    Argmax: lambda builder, scores, style: [_argmax_tree(builder, scores, style)],
    Index: lambda builder, values, style: [values[0].word],
    Value: lambda builder, scores, style: [],
}
"""For each decision, the outputs that come before the readout's: a label, or none."""
