"""Runs a design clock by clock on bits that may be constant, symbolic or unknown."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from operator import itemgetter
from typing import NamedTuple

from .design import Cell, Combinational, Design, Memory, Nets, ReadPort, Register
from .logic import FALSE, TRUE, UNKNOWN, Bits, Logic, NotProved, number

State = list[int]
"""Every register's bits, then every writable memory's."""
_Gather = Callable[[Sequence[int]], Bits]

_CONSTANTS = [FALSE, TRUE, UNKNOWN]


class Cycle(NamedTuple):
    outputs: dict[str, Bits]
    """The ports just before the clock's edge."""
    state: State
    """The state just after that edge."""


class Machine:
    """The part of `design` that the output ports `watched` depend on."""

    def __init__(self, design: Design, watched: Iterable[str]) -> None:
        outputs = {name: design.outputs[name] for name in watched}
        parts = _cone(design, outputs.values())
        registers = [part for part in parts if isinstance(part, Register)]
        logic = _in_order(design, [part for part in parts if not isinstance(part, Register)])
        self._inputs = {name: len(nets) for name, nets in design.inputs.items()}

        # A step lists the values of all nets in this order, so that each result is simply appended.
        groups = [*design.inputs.values(), *(part.result for part in (*registers, *logic))]
        order = (net for nets in groups for net in nets)
        self._places = {0: 0, 1: 1} | {net: place for place, net in enumerate(order, len(_CONSTANTS))}

        self.initial: State = [bit for register in registers for bit in register.initial]
        self.register_bits = len(self.initial)
        self._starts: dict[Memory, int] = {}
        self._writes = []
        for memory in dict.fromkeys(part.memory for part in logic if isinstance(part, ReadPort)):
            if memory.write:
                if design.inputs["rst"][0] in support(design, memory.write):
                    raise NotProved("what is written to a RAM depends on rst")
                self._starts[memory] = len(self.initial)
                self.initial += [bit for word in memory.words for bit in word]
                self._writes.append((memory, [self._gather(nets) for nets in memory.write]))
        self.unknown: State = [UNKNOWN] * len(self.initial)
        self._logic = [(part, [self._gather(nets) for nets in part.operands]) for part in logic]
        self._next = self._gather(tuple(net for register in registers for net in register.operands[0]))
        self._outputs = {name: self._gather(nets) for name, nets in outputs.items()}

    def step(self, logic: Logic, state: State, inputs: Mapping[str, Bits]) -> Cycle:
        """Runs one clock. An input that is left out is unknown."""
        values = _CONSTANTS.copy()
        for name, width in self._inputs.items():
            values += inputs.get(name, (UNKNOWN,) * width)
        values += state[: self.register_bits]
        for part, gathers in self._logic:
            operands = [gather(values) for gather in gathers]
            if isinstance(part, Combinational):
                values += part.operator.apply(logic, *operands)
            else:
                values += self._read(logic, state, part.memory, *operands)
        following = [*self._next(values), *state[self.register_bits :]]
        for memory, gathers in self._writes:
            self._write(logic, following, memory, *(gather(values) for gather in gathers))
        return Cycle({name: gather(values) for name, gather in self._outputs.items()}, following)

    def _gather(self, nets: Nets) -> _Gather:
        places = [self._places.get(net, _CONSTANTS.index(UNKNOWN)) for net in nets]
        if len(places) > 1:
            return itemgetter(*places)
        return lambda values: tuple([values[place] for place in places])

    def _read(self, logic: Logic, state: State, memory: Memory, address: Bits) -> Bits:
        at = number(address)
        if at is not None and at < len(memory.words):
            if not memory.write:
                return memory.words[at]
            start = self._starts[memory] + at * memory.width
            return tuple(state[start : start + memory.width])
        while address and address[-1] == FALSE:
            address = address[:-1]
        if not memory.write and 1 << len(address) <= len(memory.words) and memory.columns:
            return logic.rom_read(memory.columns, address)
        return (UNKNOWN,) * memory.width

    def _write(
        self, logic: Logic, state: State, memory: Memory, address: Bits, data: Bits, enable: Bits
    ) -> None:
        if number(enable) == 0:
            return
        start, at = self._starts[memory], number(address)
        if at is None or at >= len(memory.words):
            size = len(memory.words) * memory.width
            state[start : start + size] = [UNKNOWN] * size
            return
        for place, (written, bit) in enumerate(zip(enable, data, strict=True), start + at * memory.width):
            state[place] = logic.gate(written, bit, state[place])


def _cone(design: Design, wanted: Iterable[Nets]) -> list[Cell]:
    parts = {}
    pending = [net for nets in wanted for net in nets]
    while pending:
        part = design.drivers.get(pending.pop())
        if part is None or id(part) in parts:
            continue
        parts[id(part)] = part
        read = part.operands
        if isinstance(part, ReadPort) and part.memory.write:
            read += part.memory.write
        pending += [net for nets in read for net in nets]
    return list(parts.values())


def support(design: Design, wanted: Iterable[Nets]) -> set[int]:
    """Returns the nets that `wanted` depend on within one clock."""
    seen, pending = set(), [net for nets in wanted for net in nets]
    while pending:
        if (net := pending.pop()) not in seen:
            seen.add(net)
            if isinstance(part := design.drivers.get(net), Combinational | ReadPort):
                pending += [net for nets in part.operands for net in nets]
    return seen


def _in_order(design: Design, parts: Sequence[Combinational | ReadPort]) -> list[Combinational | ReadPort]:
    by_id = {id(part): part for part in parts}
    fanins = {
        key: {id(design.drivers.get(net)) for nets in part.operands for net in nets}
        for key, part in by_id.items()
    }
    try:
        return [by_id[key] for key in TopologicalSorter(fanins).static_order() if key in by_id]
    except CycleError:
        raise NotProved("core.v has a loop without a register") from None
