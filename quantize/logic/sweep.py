"""One pass over a graph that gives each node in turn the inputs and table that best serve loss and size."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .graph import Gate, Graph
from .losses import Picker, Singles, VoteLoss, ZeroOneLoss
from .packed import Words, look_up, table_of
from .wiring import Candidates, Sample, address_of

_REACH = 5  # levels below it that a node may read: a longer wire costs a register in each stage it crosses
_OFFERED = 160  # signals of each level, drawn afresh for each sweep, so that a step's time has a bound
_RESTART_SHARE = 0.3  # of the steps also descend from another start, to leave a local minimum
_HEEDED_SHARE = 0.5  # of the addresses that ignore an input heed its new node: with none, it gains nothing
_WIDENING_SHARE = 0.3  # of the new nodes replace an input, and the others refine one
_OUTPUT = -1  # among a signal's readers


@dataclass(frozen=True)
class SweepRules:
    price: float
    """The loss that one logic cell is worth."""
    temperature: float = 0.0
    """The mean worsening that a move may bring, in cells' worth."""
    room: float = np.inf
    """The cells that may be added."""
    growth: float = 0.5
    """The share of nodes under which a new node is tried."""
    surplus: float = np.inf
    """The sweep stops when it has saved this many cells."""


class Sweep:
    """Changes `graph` and `values` in place, from the top level down, so what a node reads is current."""

    def __init__(
        self,
        graph: Graph,
        levels: list[int],
        values: list[Words],
        loss: VoteLoss | ZeroOneLoss,
        rules: SweepRules,
        fan_in: int,
        rng: np.random.Generator,
    ) -> None:
        self.graph, self.levels, self.values, self.loss = graph, levels, values, loss
        self.rules, self.fan_in, self.added, self.rng = rules, fan_in, 0, rng
        self.readers: list[set[int]] = [set() for _ in values]
        for node, gate in enumerate(graph.gates):
            for n in gate.inputs:
                self.readers[n].add(node)
        for n in graph.outputs:
            self.readers[n].add(_OUTPUT)
        self.unread = np.array([not readers for readers in self.readers])
        # A dead node brings back its own cell and, at a guess, one for every other input.
        self.revival = np.array([1 + len(gate.inputs) / 2 for gate in graph.gates], dtype=np.float32)
        self.draws = rng.random(2 * 64 * len(values[0]), dtype=np.float32)

    def run(self) -> None:
        levels = np.array(self.levels)  # nodes that this sweep adds are no candidates
        free = np.array([n >= self.graph.bits and n not in self.graph.frozen for n in range(len(levels))])
        top = levels[free].max(initial=1)
        offered = [self.rng.permutation(np.flatnonzero(levels == level))[:_OFFERED] for level in range(top)]
        everything = Candidates.of(np.sort(np.concatenate(offered)), self.values)
        for level in np.unique(levels[free])[::-1]:
            candidates = everything.between(*np.searchsorted(levels, (level - _REACH, level)))
            deep = levels[candidates.signals] < level - 1
            for node in self.rng.permutation(np.flatnonzero(free & (levels == level))).tolist():
                if self.readers[node] and len(deep) and -self.added < self.rules.surplus:
                    self._improve(node, candidates, deep)

    def _improve(self, node: int, candidates: Candidates, deep: np.ndarray) -> None:
        """Gives `node` its best proposal. `deep` marks the candidates with room for a new node above."""
        flipped = self._flip(node)
        points, effects = self.loss.effect(flipped)
        pick, old = Picker(points), self.graph.gates[node]
        stakes = np.where(pick(self.values[node]), -effects, effects)
        columns: dict[int, np.ndarray] = {}
        proposals: list[tuple[int, ...]] = [()]
        if effects.any():
            draws = self.draws[self.rng.integers(len(self.draws) // 2) :]
            sample = Sample(points, stakes, candidates, self.values, draws, self.fan_in)
            proposals = list(self._propose(node, sample, deep))

        best, least, growth = old, float(stakes @ pick(self.values[node])), 0
        freed = self._detach(node)
        for inputs in dict.fromkeys(proposals):
            columns |= {n: pick(self.values[n]) for n in inputs if n not in columns}
            address = address_of([columns[n] for n in inputs], len(stakes))
            sums = np.bincount(address, stakes, minlength=1 << len(inputs)).astype(np.float64)
            self.graph.gates[node] = Gate(inputs, table_of(sums < 0))
            self._attach(node)
            added = self._detach(node) - freed
            total = np.minimum(sums, 0).sum() + self.rules.price * added
            if set(inputs) != set(old.inputs):
                total -= self.rules.temperature * self.rules.price * self.rng.exponential()
            if total < least and added <= max(self.rules.room - self.added, 0):
                best, least, growth = self.graph.gates[node], total, added
        self.graph.gates[node] = best
        self._attach(node)
        if best != old:
            self.added += growth
            # To take the flipped values where the node moved is quicker than to evaluate its readers.
            moved = self._evaluate(best, {}) ^ self.values[node]
            changes = {n: self.values[n] ^ (self.values[n] ^ words) & moved for n, words in flipped.items()}
            self.loss.apply(changes)
            for n, words in changes.items():
                self.values[n] = words

    def _propose(self, node: int, sample: Sample, deep: np.ndarray) -> Iterator[tuple[int, ...]]:
        inputs, price = self.graph.gates[node].inputs, self.rules.price
        cells = np.where(self.unread, self.revival, np.float32(0))
        own = [n for n in inputs if len(self.readers[n]) == 1]  # they would go with this node
        for n in own:
            cells[n] = self._detach(n)
            self._attach(n)
        prices = cells[sample.signals] * np.float32(price)

        def step(start: Sequence[int], signs: np.ndarray, prices: Singles) -> tuple[int, ...]:
            return sample.step(start, signs, prices, cells[list(start)] * price, price)

        def rebuild(start: Sequence[int], signs: np.ndarray, prices: Singles) -> tuple[int, ...]:
            return step(sample.extend(start, signs, prices, self.fan_in), signs, prices)

        nearby = step(inputs, sample.signs, prices)
        yield nearby
        if len(nearby) < self.fan_in or self.rng.random() < _RESTART_SHARE:  # wires and constants are free
            yield from ((sample.best_wire(prices),), ())
        if len(nearby) < self.fan_in:
            yield (nearby := rebuild(nearby, sample.signs, prices))
        if inputs and self.rng.random() < _RESTART_SHARE:
            yield rebuild(self._other_start(inputs, own, sample), sample.signs, prices)
        if nearby and deep.any() and self.added < self.rules.room and self.rng.random() < self.rules.growth:
            yield from self._grow(node, nearby, sample, np.where(deep, prices, np.inf), rebuild)

    def _other_start(self, inputs: Sequence[int], own: Sequence[int], sample: Sample) -> list[int]:
        """Returns inputs that take in a node that only this one reads, or keep one or two and add any."""
        nodes, rng = [n for n in own if n >= self.graph.bits], self.rng
        if nodes and rng.integers(2):
            merged = int(rng.choice(nodes))
            joined = {*inputs, *self.graph.gates[merged].inputs} - {merged}
            return rng.permutation(sorted(joined))[: self.fan_in].tolist()
        kept = rng.permutation(inputs)[: rng.integers(1, 3)].tolist()
        return list(dict.fromkeys([int(rng.choice(sample.signals)), *kept[1:]])) if rng.integers(2) else kept

    def _grow(
        self,
        node: int,
        inputs: Sequence[int],
        sample: Sample,
        prices: Singles,
        rebuild: Callable[[Sequence[int], np.ndarray, Singles], tuple[int, ...]],
    ) -> Iterator[tuple[int, ...]]:
        """Yields the inputs with a new node before one of them: at first a wire, which is then fitted."""
        rng, others = self.rng, list(inputs)
        seed = others.pop(rng.integers(self.fan_in)) if len(others) == self.fan_in else None
        if seed is None or self.levels[seed] + 1 >= self.levels[node] or rng.random() < _WIDENING_SHARE:
            fresh = np.where((sample.signals[:, None] == inputs).any(axis=1), np.float32(np.inf), prices)
            if np.isinf(fresh.min()):
                return
            seed = sample.extend(others, sample.signs, fresh, len(others) + 1)[-1]
        low, high = sample.totals([*others, seed], sample.signs).reshape(2, -1)
        # The new node also gets a say at some addresses where the seed makes no difference to the entry.
        heeded = ((low < 0) != (high < 0)) | (rng.random(len(low)) < _HEEDED_SHARE)
        signs = sample.signs * (np.sign(low - high) * heeded).astype(np.int8).take(sample.address(others))
        if not signs.any() or len(feeds := rebuild((seed,), signs, prices)) < 2:
            return
        gate = Gate(feeds, table_of(sample.totals(feeds, signs) < 0))
        self.values.append(self._evaluate(gate, {}))
        self.readers.append(set())
        self.levels.append(self.levels[node] - 1)
        yield (*others, self.graph.add(gate))

    def _evaluate(self, gate: Gate, changes: dict[int, Words]) -> Words:
        inputs = [changes[n] if n in changes else self.values[n] for n in gate.inputs]
        return look_up(gate.table, inputs, len(self.values[0]))

    def _flip(self, node: int) -> dict[int, Words]:
        """Returns the values of `node` and of all that depends on it, if it were inverted."""
        changes: dict[int, Words] = {}
        waiting, seen = [(0, node)], {node, _OUTPUT}
        while waiting:
            _, n = heapq.heappop(waiting)
            changes[n] = self._evaluate(self.graph.gates[n], changes) if changes else ~self.values[node]
            for reader in self.readers[n] - seen:
                seen.add(reader)
                heapq.heappush(waiting, (self.levels[reader], reader))
        return changes

    def _attach(self, node: int) -> None:
        for n in self.graph.gates[node].inputs:
            if not self.readers[n]:
                self._attach(n)
                self.unread[n : n + 1] = False
            self.readers[n].add(node)

    def _detach(self, node: int) -> int:
        """Stops `node` reading its inputs. Returns its cost, with that of all that only it kept alive."""
        cells = self.graph.cost(node)
        for n in self.graph.gates[node].inputs:
            self.readers[n].discard(node)
            if not self.readers[n]:
                cells += self._detach(n)
                self.unread[n : n + 1] = True
        return cells
