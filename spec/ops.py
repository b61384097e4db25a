"""The integer operations of a fixed-point model.

Each maps an array of shape (values, rows) to another in `apply`, and says in `ranges` what it can
return for any values within the given ranges.
"""

from collections.abc import Sequence
from functools import cache

import msgspec
import numpy as np

from ..common.arrays import Ints
from ..common.errors import InputError
from .formats import Range, interval_sum

INT64 = Range.of_field(64, signed=True)
MAX_NODE_INPUTS = 8
"""Enough to read any class index, of which there are at most 256."""


class _Op(msgspec.Struct, frozen=True, tag_field="op", tag=str.lower, forbid_unknown_fields=True):
    pass


def _check_64_bits(reach: int) -> None:
    if reach > INT64.high:
        raise InputError(
            f"the model's sums could need {reach.bit_length() + 1} bits, and the limit is 64: "
            "use fewer --bits, a looser --tolerance or narrower input ranges"
        )


class Dense(_Op, frozen=True):
    """`weights @ x + bias`, exactly. `weights` has a row for each output."""

    weights: tuple[tuple[int, ...], ...]
    bias: tuple[int, ...]

    @classmethod
    def of(cls, weights: np.ndarray, bias: np.ndarray) -> "Dense":
        """Returns the layer for arrays of whole numbers."""
        return cls(tuple(tuple(map(int, row)) for row in weights.tolist()), tuple(map(int, bias.tolist())))

    @property
    def copies(self) -> bool:
        """Whether each output is just one of the values."""
        return not any(self.bias) and all([weight for weight in row if weight] == [1] for row in self.weights)

    def apply(self, x: Ints) -> Ints:
        sums = np.einsum("oi,ir->or", np.array(self.weights, dtype=np.int64), x)
        return sums + np.array(self.bias, dtype=np.int64)[:, None]

    def ranges(self, given: Sequence[Range]) -> tuple[Range, ...]:
        if not self.bias or len(self.bias) != len(self.weights):
            raise InputError(f"a dense layer has {len(self.weights)} rows and {len(self.bias)} biases")
        result = []
        for row, bias in zip(self.weights, self.bias, strict=True):
            if len(row) != len(given):
                raise InputError(f"a dense layer takes {len(row)} values but is given {len(given)}")
            terms = list(zip(row, given, strict=True))
            # This bounds every partial sum, in whatever order the terms are added.
            _check_64_bits(abs(bias) + sum(abs(weight) * max(-low, high, 1) for weight, (low, high) in terms))
            result.append(interval_sum(terms, bias))
        return tuple(result)


class Relu(_Op, frozen=True):
    """`max(x, 0)`."""

    def apply(self, x: Ints) -> Ints:
        return np.maximum(x, 0)

    def ranges(self, given: Sequence[Range]) -> tuple[Range, ...]:
        return tuple(Range(max(low, 0), max(high, 0)) for low, high in given)


class Requantize(_Op, frozen=True):
    """`x >> shift`, for each value its own. The half that rounds it to nearest is in the bias."""

    shifts: tuple[int, ...]

    def apply(self, x: Ints) -> Ints:
        return x >> np.array(self.shifts, dtype=np.int64)[:, None]

    def ranges(self, given: Sequence[Range]) -> tuple[Range, ...]:
        if len(self.shifts) != len(given) or not all(0 <= shift < 64 for shift in self.shifts):
            raise InputError(f"requantizing {len(given)} values needs as many shifts, each from 0 to 63")
        return tuple(Range(low >> s, high >> s) for (low, high), s in zip(given, self.shifts, strict=True))


class Square(_Op, frozen=True):
    """The values, followed by their squares."""

    def apply(self, x: Ints) -> Ints:
        return np.concatenate([x, x * x])

    def ranges(self, given: Sequence[Range]) -> tuple[Range, ...]:
        squares = [Range(max(low, -high, 0) ** 2, max(-low, high) ** 2) for low, high in given]
        _check_64_bits(max(square.high for square in squares))
        return (*given, *squares)


class Lookup(_Op, frozen=True):
    """`entries[x - first]` for each value; a value past either end takes that end's entry."""

    first: int
    entries: tuple[int, ...]

    @property
    def domain(self) -> Range:
        return Range(self.first, self.first + len(self.entries) - 1)

    def apply(self, x: Ints) -> Ints:
        return np.array(self.entries, dtype=np.int64)[np.clip(x, *self.domain) - self.first]

    def ranges(self, given: Sequence[Range]) -> tuple[Range, ...]:
        if not self.entries:
            raise InputError("a lookup table has no entries")
        _check_64_bits(max(map(abs, (*self.entries, *self.domain))))
        return (Range(min(self.entries), max(self.entries)),) * len(given)


class Threshold(_Op, frozen=True):
    """For each pair of `sources` and `limits`: 1 where `x[source] >= limit`, and otherwise 0."""

    sources: tuple[int, ...]
    limits: tuple[int, ...]

    def apply(self, x: Ints) -> Ints:
        return (x[list(self.sources)] >= np.array(self.limits, dtype=np.int64)[:, None]).astype(np.int64)

    def ranges(self, given: Sequence[Range]) -> tuple[Range, ...]:
        if len(self.sources) != len(self.limits) or not all(0 <= n < len(given) for n in self.sources):
            raise InputError(f"each threshold needs a limit and one of the {len(given)} values")
        _check_64_bits(max(map(abs, self.limits), default=0))
        return tuple(
            Range(int(given[source].low >= limit), int(given[source].high >= limit))
            for source, limit in zip(self.sources, self.limits, strict=True)
        )


class Node(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`entries[address]`. Address bit `n` is `inputs[n]`, given as (value, bit of its two's complement)."""

    inputs: tuple[tuple[int, int], ...]
    entries: tuple[int, ...]


class TruthTable(_Op, frozen=True):
    """A graph of small tables. Each node's result joins the values, so later nodes can read it.

    `outputs` are the values that go on, numbered through the given values and then the nodes.
    """

    nodes: tuple[Node, ...]
    outputs: tuple[int, ...]

    def apply(self, x: Ints) -> Ints:
        values = list(x)

        @cache
        def bit_of(value: int, bit: int) -> np.ndarray:
            return (values[value] >> bit).astype(np.uint8) & 1

        for node in self.nodes:
            address = np.zeros(x.shape[1], dtype=np.uint8)  # a byte holds MAX_NODE_INPUTS bits
            for source in reversed(node.inputs):
                address = address + address + bit_of(*source)
            values.append(np.array(node.entries, dtype=np.int64).take(address))
        return np.array([values[output] for output in self.outputs])

    def ranges(self, given: Sequence[Range]) -> tuple[Range, ...]:
        ranges = list(given)
        for node in self.nodes:
            if len(node.inputs) > MAX_NODE_INPUTS or len(node.entries) != 1 << len(node.inputs):
                raise InputError(
                    f"a truth table needs at most {MAX_NODE_INPUTS} inputs, and an entry for each address"
                )
            if not all(0 <= value < len(ranges) and 0 <= bit < 64 for value, bit in node.inputs):
                raise InputError("a truth table can read only bits of the values before it")
            _check_64_bits(max(map(abs, node.entries)))
            ranges.append(Range(min(node.entries), max(node.entries)))
        if not self.outputs or not all(0 <= output < len(ranges) for output in self.outputs):
            raise InputError(f"truth tables need outputs among their {len(ranges)} values")
        return tuple(ranges[output] for output in self.outputs)


Op = Dense | Relu | Requantize | Square | Lookup | Threshold | TruthTable
