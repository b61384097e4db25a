"""Cuts a circuit into register stages of even delay, with as few registers as it can find."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush

from .cells import LOGIC, Bits, Cell, Circuit, Kind, nets_of
from .retiming import DifferenceProgram
from .target import Target

_DEFAULT_STAGE_NS = 4.2  # a 12-bit adder and its ReLU, or three lookup tables
# Signals that skip levels make registers dear in a graph of tables. Past this growth, stages are longer.
_MAX_GROWTH, _LONG_STAGE_LUTS = 1.44, 4
_WORTH_TIGHTENING = 0.9  # stages that allow this share of the period get it, if that takes no more cells


def pipeline(circuit: Circuit, stages: int | None, target: Target) -> Circuit:
    """Puts `stages` registers on every path, the last at the outputs. None gives about one adder a stage."""
    if stages == 1:
        return _insert_registers(circuit, [0] * len(circuit.cells), 1, target)
    schedule = _Schedule(circuit, target)
    # Moving cells singly knows what a ReLU saves beside its adder, but gets stuck in a graph of tables.
    tables = circuit.count(Kind.LUT)
    place = schedule.retime if tables else schedule.move_singly
    if stages:
        return _insert_registers(circuit, place(stages, schedule.shortest_period(stages)), stages, target)
    most = _MAX_GROWTH * target.price(pipeline(circuit, 1, target)).logic_cells if tables else None
    for nanoseconds in (_DEFAULT_STAGE_NS, _LONG_STAGE_LUTS * target.lut_ns):
        period = max([nanoseconds, *schedule.delays])
        count = max(schedule.earliest(period), default=0) + 1
        cut = _insert_registers(circuit, place(count, period), count, target)
        if most is None or target.price(cut).logic_cells <= most:
            break
    if tables or (shortest := schedule.shortest_period(count)) > _WORTH_TIGHTENING * period:
        return cut
    faster = _insert_registers(circuit, place(count, shortest), count, target)
    return min(faster, cut, key=lambda one: target.price(one).logic_cells)


class _Schedule:
    """Gives each cell a stage. Stage `n` lies between register `n` and register `n + 1`."""

    def __init__(self, circuit: Circuit, target: Target) -> None:
        self.cells = circuit.cells
        self.delays = [target.delay(cell) for cell in self.cells]
        maker = {bit >> 1: n for n, cell in enumerate(self.cells) for bit in cell.result}
        readers: defaultdict[int, set[int]] = defaultdict(set)
        outputs = len(self.cells)  # stands for the output port
        for n, operands in enumerate([*(cell.operands for cell in self.cells), circuit.outputs]):
            for net in nets_of(operands) - {0}:
                readers[net].add(n)
        # Nets with the same maker and readers need the same registers, so they are priced together.
        bundles: defaultdict[tuple[int, tuple[int, ...]], int] = defaultdict(int)
        for net, cells in readers.items():
            bundles[maker[net], tuple(sorted(cells))] += 1
        self.before: list[set[int]] = [set() for _ in range(outputs + 1)]
        self.after: list[set[int]] = [set() for _ in range(outputs + 1)]
        self.bundles: list[list[tuple[int, tuple[int, ...], int]]] = [[] for _ in range(outputs + 1)]
        for (source, sinks), width in bundles.items():
            self.after[source].update(sink for sink in sinks if sink != outputs)
            for sink in sinks:
                self.before[sink].add(source)
            for cell in (source, *sinks):
                self.bundles[cell].append((source, sinks, width))

    def earliest(self, period: float) -> list[int]:
        done: list[tuple[int, float]] = []
        for n, own in enumerate(self.delays):
            stage, time = max((done[source] for source in self.before[n]), default=(0, 0.0))
            done.append((stage, time + own) if time + own <= period + 1e-6 else (stage + 1, own))
        return [stage for stage, _ in done]

    def shortest_period(self, stages: int) -> float:
        low, high = max(self.delays, default=0.0), sum(self.delays)
        while high - low > 0.02:
            middle = (low + high) / 2
            low, high = (low, middle) if max(self.earliest(middle)) < stages else (middle, high)
        return high

    def _first_schedule(self, stages: int, period: float) -> list[int]:
        """Returns each cell's earliest stage, then the output port's. A block RAM takes the last stage."""
        earliest = zip(self.cells, self.earliest(period), strict=True)
        return [*(stages - 1 if cell.kind is Kind.TABLE else stage for cell, stage in earliest), stages]

    def retime(self, stages: int, period: float) -> list[int]:
        """Returns the schedule with the fewest registers that take cells of their own."""
        at, port = self._first_schedule(stages, period), len(self.cells)
        program = DifferenceProgram(at.copy())
        for n, cell in enumerate(self.cells):
            program.require(n, port, stages if cell.kind is Kind.INPUT else 1)
            program.require(port, n, -1 if cell.kind is Kind.TABLE else -stages)
            for sink in self.after[n]:
                program.require(n, sink)
            for sink in self._beyond(n, period):
                program.require(n, sink, 1)
        for source, sinks, width in dict.fromkeys(bundle for bundles in self.bundles for bundle in bundles):
            # A net pays from `first` to `last`: its first register is free, unless its own stage reads it.
            free = int(self.cells[source].kind is not Kind.INPUT)
            first = program.variable(min(at[source] + free, *(at[sink] for sink in sinks)))
            last = program.variable(max(at[sink] for sink in sinks))
            program.require(first, source, -free)
            for sink in sinks:
                program.require(first, sink)
                program.require(sink, last)
            program.charge(first, last, width)
        values = program.solve()
        return [value - values[port] + stages for value in values[:port]]

    def _beyond(self, cell: int, period: float) -> Iterator[int]:
        """Yields the first cells after `cell` that are too far from it to share its stage."""
        delay, pending = {cell: self.delays[cell]}, [cell]
        while pending:
            n = heappop(pending)
            if delay[n] > period + 1e-6:
                yield n
                continue
            for sink in self.after[n]:
                if sink not in delay:
                    heappush(pending, sink)
                delay[sink] = max(delay.get(sink, 0), delay[n] + self.delays[sink])

    def move_singly(self, stages: int, period: float) -> list[int]:
        """Returns the earliest schedule, improved by moving one cell at a time to save registers."""
        at = self._first_schedule(stages, period)
        movable = [n for n, cell in enumerate(self.cells) if cell.kind not in (Kind.INPUT, Kind.TABLE)]
        for sweep in range(4):
            for n in movable if sweep % 2 else reversed(movable):
                first = max((at[source] for source in self.before[n]), default=0)
                last = min((at[sink] for sink in self.after[n]), default=stages - 1)
                if first < last:
                    choices = sorted({at[n], first, first + 1, last - 1, last}, reverse=not sweep % 2)
                    self._move(n, at, choices, period)
        return at[:-1]

    def _move(self, cell: int, at: list[int], choices: Sequence[int], period: float) -> None:
        """Puts the cell in the first of the stages that meet the period with the fewest registers."""
        registers = {}
        for stage in choices:
            at[cell] = stage
            through = self._path(cell, at, self.before) + self._path(cell, at, self.after) - self.delays[cell]
            if through <= period + 1e-6:
                registers[stage] = self._registers(cell, at)
        at[cell] = min(registers, key=registers.__getitem__)

    def _path(self, cell: int, at: Sequence[int], edges: Sequence[set[int]]) -> float:
        """Returns the longest delay from `cell` along `edges` within its stage."""
        longest: dict[int, float] = {}

        def walk(n: int) -> float:
            if n not in longest:
                longest[n] = self.delays[n] + max((walk(m) for m in edges[n] if at[m] == at[n]), default=0)
            return longest[n]

        return walk(cell)

    def _registers(self, cell: int, at: Sequence[int]) -> int:
        """Returns the logic cells spent on registering the nets that `cell` touches."""
        total = 0
        for source, sinks, width in self.bundles[cell]:
            stages = [at[sink] for sink in sinks]
            # The first register shares its maker's cell, unless the unregistered value is read too.
            free = self.cells[source].kind is not Kind.INPUT and min(stages) > at[source]
            total += width * (max(stages) - at[source] - free)
        return total + self._mask_cells(cell, at) + sum(self._mask_cells(n, at) for n in self.after[cell])

    def _mask_cells(self, n: int, at: Sequence[int]) -> int:
        """Returns the cells of a ReLU, which are none in its adder's stage: it fits the adder's tables."""
        cell = self.cells[n]
        if cell.kind is not Kind.SELECT or any(cell.operands[2]):
            return 0
        return len(cell.result) * all(at[source] != at[n] for source in self.before[n])


def _insert_registers(circuit: Circuit, at: Sequence[int], stages: int, target: Target) -> Circuit:
    """Delays each net to the stages that read it. A register holds the polarity that its readers want.

    Where a register has no table of its own to invert in, all of a net's registers hold the same polarity.
    """
    own_tables = bool(target.register_cells)
    made = {
        bit >> 1: stage + (cell.kind is Kind.TABLE)
        for cell, stage in zip(circuit.cells, at, strict=True)
        for bit in cell.result
    }
    votes: defaultdict[tuple[int, int], int] = defaultdict(int)
    last = dict(made)
    readers = [(cell.operands, stage, cell.kind) for cell, stage in zip(circuit.cells, at, strict=True)]
    for operands, stage, kind in [*readers, (circuit.outputs, stages, None)]:
        for bit in (bit for bits in operands for bit in bits if bit > 1):
            last[bit >> 1] = max(last[bit >> 1], stage)
            if kind not in LOGIC:
                votes[bit >> 1, stage * own_tables] += 1 if bit & 1 else -1

    held = {(net, stage): 2 * net for net, stage in made.items()}  # the bit that equals a net at a stage
    nets = max(made, default=0) + 1

    def read(bits: Bits, stage: int) -> Bits:
        return tuple(held[bit >> 1, stage] ^ bit & 1 if bit > 1 else bit for bit in bits)

    cells = []
    for stage in range(stages):
        for cell, cell_stage in zip(circuit.cells, at, strict=True):
            if cell_stage == stage:
                cells.append(cell._replace(operands=tuple(read(bits, stage) for bits in cell.operands)))
        for cell in circuit.cells:
            crossing = [bit >> 1 for bit in cell.result if made[bit >> 1] <= stage < last[bit >> 1]]
            if not crossing:
                continue
            flips = [int(votes[net, (stage + 1) * own_tables] > 0) for net in crossing]
            result = tuple(range(2 * nets, 2 * (nets + len(crossing)), 2))
            nets += len(crossing)
            operand = tuple(held[net, stage] ^ flip for net, flip in zip(crossing, flips, strict=True))
            cells.append(Cell(Kind.REGISTER, (operand,), result))
            for net, bit, flip in zip(crossing, result, flips, strict=True):
                held[net, stage + 1] = bit ^ flip
    return Circuit(tuple(cells), tuple(read(bits, stages) for bits in circuit.outputs), stages)
