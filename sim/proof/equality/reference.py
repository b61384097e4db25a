"""The fixed-point model's operations on symbolic words, with no bound on their width."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from ....spec.dispatch import rule_for
from ....spec.formats import Range
from ....spec.ops import Dense, Lookup, Op, Relu, Requantize, Square, Threshold, TruthTable
from ..algebra.bits import Bit, LinearWord, WordBit
from ..algebra.linear_forms import UNIT
from ..algebra.words import Words
from ..rtl.logic import FALSE, TRUE, centred, columns_of


def apply_ops(words: Words, ops: Sequence[Op], values: list[LinearWord]) -> list[LinearWord]:
    for monotonic, run in groupby(ops, key=lambda op: type(op) in (Relu, Requantize)):
        # Shifts commute with ReLU. Taken first, they leave a variable for just the bits that hardware keeps.
        for op in sorted(run, key=lambda op: type(op) is Relu) if monotonic else run:
            values = rule_for(op, _RULES, "the proof")(words, op, values)
    return values


def _dense(words: Words, op: Dense, values: list[LinearWord]) -> list[LinearWord]:
    words.algebra.note_layer([(value.form, value.span) for value in values])
    return [_dot(words, row, values, bias) for row, bias in zip(op.weights, op.bias, strict=True)]


def _dot(words: Words, weights: Sequence[int], values: Sequence[LinearWord], bias: int) -> LinearWord:
    """Returns the sum, and shows the algebra each low part of it that is too small to carry into the rest.

    Hardware needs no adder to join such a part, and may drop it unseen.
    """
    terms = [(w, value) for w, value in zip(weights, values, strict=True) if value.span.low < value.span.high]
    total = words.combine(zip(weights, values, strict=True), bias)
    zeros = [_low_zeros(value) for _, value in terms]
    for width in range(1, total.top + 1):
        low = [(centred(w, max(width - z, 0)), value) for (w, value), z in zip(terms, zeros, strict=True)]
        if 0 < sum(abs(w) * (value.span.high - value.span.low) for w, value in low) < 1 << width:
            part = words.combine(low)
            offset = total.form.get(UNIT, 0) - part.form.get(UNIT, 0)
            words.is_negative(words.combine([(1, part)], offset % (1 << width)))
    return total


def _low_zeros(value: LinearWord) -> int:
    """Returns how many of the value's lowest bits never change."""
    factors = [factor for variable, factor in value.form.items() if variable != UNIT]
    return min(((factor & -factor).bit_length() - 1 for factor in factors), default=0)


def _look_up(words: Words, table: Lookup, value: LinearWord) -> LinearWord:
    """Returns the table's entry, as a clamp and a ROM whose last entry is repeated to a power of two."""
    address_bits = max(len(table.entries) - 1, 1).bit_length()
    entries = [table.entries[min(n, len(table.entries) - 1)] for n in range(1 << address_bits)]
    index = words.combine([(1, value)], -table.first)
    above: Bit = FALSE
    for position in range(address_bits, index.span.bits):
        above = words.gate(above, TRUE, WordBit(index, position))
    below = words.is_negative(index)
    address = [
        words.gate(below, FALSE, words.gate(above, TRUE, WordBit(index, n))) for n in range(address_bits)
    ]
    (span,) = table.ranges([value.span])
    return words.define(words.rom_read(columns_of(entries, span.bits), address), span)


def _threshold(words: Words, op: Threshold, values: list[LinearWord]) -> list[LinearWord]:
    results = []
    for source, limit in zip(op.sources, op.limits, strict=True):
        value = values[source]
        reached = int(limit <= value.span.low)
        if value.span.low < limit <= value.span.high:
            bits = [words.function(bit) for bit in value.bits(value.span.bits + 1)]
            reached = words.cuts.at_least(bits, limit)
        results.append(words.define([reached], Range(0, 1)))
    return results


def _truth_table(words: Words, op: TruthTable, values: list[LinearWord]) -> list[LinearWord]:
    nodes: list[list[int]] = []  # the bits of each, of which the last is its sign

    def read(value: int, position: int) -> int:
        if value < len(values):
            return words.function(WordBit(values[value], position))
        bits = nodes[value - len(values)]
        return bits[min(position, len(bits) - 1)]

    spans = [Range(min(node.entries), max(node.entries)) for node in op.nodes]
    for node, span in zip(op.nodes, spans, strict=True):
        address = [read(value, position) for value, position in node.inputs]
        columns = columns_of(node.entries, span.bits + 1)
        nodes.append([words.cuts.node(column, address) for column in columns])
    given = len(values)
    results = [
        values[n] if n < given else words.define(nodes[n - given], spans[n - given]) for n in op.outputs
    ]
    for word in results:
        words.leaves.add(word.form, word.span)
    return results


_RULES: dict[type, Callable[[Words, Any, list[LinearWord]], list[LinearWord]]] = {
    Dense: _dense,
    Relu: lambda words, op, values: [words.maximum(x, words.combine([])) for x in values],
    Requantize: lambda words, op, values: [x >> n for x, n in zip(values, op.shifts, strict=True)],
    Square: lambda words, op, values: values + [words.product(x, x) for x in values],
    Lookup: lambda words, op, values: [_look_up(words, op, x) for x in values],
    Threshold: _threshold,
    TruthTable: _truth_table,
}
