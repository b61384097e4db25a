"""Runs a core's function on chosen input codes: to find one that it gets wrong, or to try them all."""

from collections.abc import Iterator, Mapping

import msgspec
import numpy as np

from ...common.arrays import Bools, Ints
from ...common.progress import Progress
from ...spec.model import FixedModel, run_ops
from ...spec.packing import Packing
from ..vectors import bisect_codes, corner_codes, random_codes
from .algebra.evaluate import Lanes, evaluate, read
from .equality.lookup import WrongEntry
from .rtl.logic import Bits, Input, Logic, Mux, NotProved

MAX_ENUMERATED_BITS = 22
_RANDOM_CODES = 8192
_CHUNK_BITS = 15
_MAX_QUIET_GATES = 512
_TRIES_A_GATE = 16


class Counterexample(msgspec.Struct, frozen=True):
    """Input codes, with the output codes of the reference and of core.v."""

    codes: tuple[int, ...]
    expected: tuple[int, ...]
    actual: tuple[int, ...]
    """If equal to `expected`, the fault is a padding bit that is set."""


class Miter:
    """The function `result`, whose input `n` is bit `n` of the input word, beside the model."""

    def __init__(self, logic: Logic, result: Bits, model: FixedModel) -> None:
        self.logic, self.result, self.model = logic, result, model
        self.input_bits = sum(field.bits for field in model.inputs)
        self._inputs, self._outputs = Packing(model.inputs), Packing(model.outputs)

    def search(self, obstacle: NotProved) -> Counterexample | None:
        """Returns a failing input among corners, random codes and codes aimed at the obstacle, or None."""
        rng = np.random.default_rng(0)
        codes = np.concatenate([corner_codes(self.model, rng), random_codes(self.model, _RANDOM_CODES, rng)])
        found, values = self._run(codes)
        if not found and isinstance(obstacle, WrongEntry):
            found, _ = self._run(self._near_entry(obstacle, rng))
        if not found:
            found, _ = self._run(self._waking(codes, values, rng))
        return found

    def enumerate(self, progress: Progress) -> Counterexample | None:
        total = 1 << self.input_bits
        for start in range(0, total, 1 << _CHUNK_BITS):
            progress("Trying every input code", start, total)
            numbers = np.arange(start, min(start + (1 << _CHUNK_BITS), total), dtype="<u8")
            words = numbers.view(np.uint8).reshape(-1, 8)[:, : self._inputs.size]
            if found := self._run(self._inputs.unpack(words))[0]:
                return found
        progress("Trying every input code", total, total)
        return None

    def _run(self, codes: Ints) -> tuple[Counterexample | None, dict[int, int]]:
        """Returns the first of `codes` that the function gets wrong, and each net's value for them all."""
        lanes = Lanes((1 << len(codes)) - 1)
        sample = _to_lanes(self._inputs.pack(codes))
        given = {net: sample[node.index] for net, node in self.logic.nodes.items() if isinstance(node, Input)}
        values = evaluate(self.logic, lanes, self.result, given.get)
        actual, expected = read(lanes, values, self.result), self.model.predict(codes)
        wrong = 0
        for ours, theirs in zip(actual, _to_lanes(self._outputs.pack(expected)), strict=True):
            wrong |= ours ^ theirs
        if not wrong:
            return None, values
        lane = (wrong & -wrong).bit_length() - 1
        word = np.packbits([[bit >> lane & 1 for bit in actual]], axis=1, bitorder="little")
        rows = codes[lane], expected[lane], self._outputs.unpack(word)[0]
        return Counterexample(*(tuple(row.tolist()) for row in rows)), values

    def _near_entry(self, entry: WrongEntry, rng: np.random.Generator) -> Ints:
        assert self.model.readout
        ops = self.model.ops + self.model.readout.ops[:-1]

        def side(codes: Ints) -> Bools:
            return run_ops(ops, codes.T)[entry.slot] >= entry.argument

        return bisect_codes(self.model, side, _RANDOM_CODES, rng)

    def _waking(self, codes: Ints, values: Mapping[int, int], rng: np.random.Generator) -> Ints:
        """Returns codes with the input bits that would toggle a gate which none of `codes` toggled."""
        everywhere = (1 << len(codes)) - 1
        quiet = [
            2 * net + (value == everywhere)
            for net, value in values.items()
            if value in (0, everywhere) and isinstance(self.logic.nodes.get(net), Mux)
        ]
        # The last gate of a chain that is all quiet asks the most of the inputs.
        nodes = [self.logic.nodes[bit >> 1] for bit in quiet]
        inner = {bit >> 1 for n in nodes if isinstance(n, Mux) for bit in (n.select, n.high, n.low)}
        goals = sorted(quiet, key=lambda bit: bit >> 1 in inner)[:_MAX_QUIET_GATES]
        bases = codes[rng.integers(len(codes), size=_TRIES_A_GATE * max(len(goals), 1))]
        bits = np.unpackbits(self._inputs.pack(bases), axis=1, bitorder="little")
        for number, goal in enumerate(goals):
            for index, level in self._demands(goal):
                bits[number * _TRIES_A_GATE : (number + 1) * _TRIES_A_GATE, index] = level
        return self._inputs.unpack(np.packbits(bits, axis=1, bitorder="little"))

    def _demands(self, goal: int) -> Iterator[tuple[int, int]]:
        """Yields input bits and their levels that go toward making the bit `goal` true."""
        pending, seen = [goal], set()
        while pending:
            bit = pending.pop()
            node = None if bit >> 1 in seen else self.logic.nodes.get(bit >> 1)
            seen.add(bit >> 1)
            if isinstance(node, Input):
                yield node.index, ~bit & 1
            elif isinstance(node, Mux):
                high, low = node.high ^ (bit & 1), node.low ^ (bit & 1)
                pending += [node.select, high] if high else [node.select ^ 1, low]


def _to_lanes(words: np.ndarray) -> list[int]:
    """Returns, for each bit of the words, an int that holds that bit of every word."""
    bits = np.unpackbits(words, axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(bits.T, axis=1, bitorder="little")]
