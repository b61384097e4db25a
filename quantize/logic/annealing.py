"""Many short sweeps on fresh points, while the price of a cell steers the graph's size.

The first draws are small, and their noise lets the graph leave local minima. As the draws grow, tables
remember longer and new inputs must win more clearly, so the graph settles.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .compiled.netlist import Graph
from .compiled.state import Rules
from .graph import levelize, nodes_of
from .phases import Phase
from .pool import Draw, in_blocks

SAMPLE = 3000  # points that rank a node's candidates
_WINDOW = 5  # times as many points as are drawn, so that most of those drawn can be hard ones
_LAST_MEMORY = 0.97  # while the tables settle on their last inputs
_SETTLING = 0.93  # of a run: no inputs change after this
_SLACK, _SLACK_UNTIL = 0.04, 0.85  # of the budget, so that a node can come before another goes; and of a run
_FIRST_PRICE, _LEAST_PRICE = 0.01, 0.005  # divided by the budget: for less, nodes would learn the noise
_PRICE_GAIN, _PRICE_DAMPING, _PRICE_STEP = 5.0, 3.0, 0.2  # of the price's logarithm, for an error in size
_PRUNING_STEP = 1.5  # of the price, in each sweep that must shed cells: small enough to shed the weakest
_HIGHEST_PRICE = 10.0  # far above any loss: what is left then is shared, so no one node can free it


class Schedule(NamedTuple):
    """Each pair is for the first sweep and the last. `Rules` explains most of the names."""

    first_draw: float
    """As a share of the last."""
    margin: tuple[float, float]
    memory: tuple[float, float]
    inherited: float
    restarts: float
    growth: float
    spare: float
    """The share of the budget that may fall out of use. Noise kills nodes faster than others can grow."""


class Annealer:
    """Changes its `graph`, whose circuit takes `cells`."""

    def __init__(
        self, phase: Phase, graph: Graph, rng: np.random.Generator, on_sweep: Callable[[], None]
    ) -> None:
        self.phase, self.rng, self.on_sweep = phase, rng, on_sweep
        self.graph = levelize(graph, nodes_of(graph), phase.depth, rng)
        self.overhead, self.price = phase.overhead(self.graph), _FIRST_PRICE / phase.plan.cells

    @property
    def cells(self) -> int:
        return self.phase.own_cells(self.graph) + self.overhead

    def run(self, budget: int, schedule: Schedule, sweeps: int, start: float = 0) -> bool:
        """Follows the schedule from `start` on, and returns whether the circuit ends within the budget."""
        for done in np.linspace(start, 1, sweeps, endpoint=False).tolist():
            cells, most = self.cells, int(budget * (1 + _SLACK * (done < _SLACK_UNTIL)))
            rules = self._rules(schedule, done, most - cells, int(cells - budget * (1 - schedule.spare)))
            if done > _SETTLING and cells <= budget:
                rules = rules._replace(memory=_LAST_MEMORY, rewires=False)
            self._sweep(schedule, done, rules)
            self.price = _steered(self.price, self.cells, cells, (most + budget) / 2)
        # Counting the overhead takes as long as several sweeps, and it seldom changes.
        self.overhead = self.phase.overhead(self.graph)
        while self.cells > budget and self.prune(budget, schedule):
            self.overhead = self.phase.overhead(self.graph)
        return self.cells <= budget

    def prune(self, budget: int, schedule: Schedule) -> bool:
        """Raises the price until the circuit is within the budget, and returns whether it gets there."""
        while self.cells > budget and self.price < _HIGHEST_PRICE:
            self.price *= _PRUNING_STEP
            self._sweep(schedule, 1, self._rules(schedule, 1, 0, self.cells - budget)._replace(restarts=1.0))
        self.price /= _PRUNING_STEP**2
        return self.cells <= budget

    def _rules(self, schedule: Schedule, done: float, room: int, surplus: int) -> Rules:
        target, (first, last) = self.phase.plan.target, schedule.memory
        return Rules(
            fan_in=target.lut_inputs,
            bit_cells=target.register_cells,
            price=self.price,
            memory=1 - _between(1 - first, 1 - last, done),
            inherited=schedule.inherited,
            margin=float(np.interp(done, (0, 1), schedule.margin)),
            rewires=True,
            restarts=schedule.restarts,
            growth=schedule.growth,
            draws=SAMPLE,
            room=room,
            surplus=surplus,
        )

    def _sweep(self, schedule: Schedule, done: float, rules: Rules) -> None:
        phase, graph, rng = self.phase, self.graph, self.rng
        self.on_sweep()
        phase.use_loss(done)
        count = in_blocks(phase.plan.points * _between(schedule.first_draw, 1, done))
        window = phase.pool.window(_WINDOW * count, rng)
        draw = Draw.of(window, phase.odds(graph, window), count, rng)
        if rules.rewires:
            phase.adapt_coding(graph, draw)
        nodes = rng.permutation(nodes_of(graph))
        visits = nodes[np.argsort(-graph.levels[nodes], kind="stable")]
        self.graph = levelize(*phase.sweeper.sweep(graph, phase.pool, draw, rules, visits), phase.depth, rng)


def _between(first: float, last: float, done: float) -> float:
    return first * (last / first) ** done


def _steered(price: float, cells: int, before: int, wanted: float) -> float:
    """Returns the next price, which is higher if the graph is too large or is growing fast."""
    push = _PRICE_GAIN * (cells / wanted - 1) + _PRICE_DAMPING * (cells - before) / wanted
    return max(price * float(np.exp(np.clip(push, -_PRICE_STEP, _PRICE_STEP))), _LEAST_PRICE / wanted)
