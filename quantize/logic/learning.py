"""Learns one graph for a budget of cells.

First the voters learn under fixed counters, on a loss that rewards leads. Then the tournament is added and
every node, counters and tournament included, learns on the label's own error: the search drops the parts of
the count that never decide a label, and puts spare inputs to work. Throughout, the price of a cell steers the
size.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...spec.model import FixedModel
from ..circuit.cost import quick_cells
from .coding import Coding
from .graph import Gate, Graph, stratify, tidy
from .losses import LabelLoss, Loss, VoteLoss
from .packed import Words
from .sweep import Sweep, Terms
from .teaching import Points
from .voting import Ballot, counted_votes, elect

_VOTER_DEPTH = 3  # levels of nodes up to a vote
_VOTING_POINTS = 1 << 14  # drawn afresh for each sweep of the voters, whose loss is smooth enough for so few
_EASY_SHARE = 0.05  # of the mean loss, added to each point's, so that easy points are still drawn at times
_FIRST_LEAD = 4.0  # the logit of a unanimous vote, before it is fitted
_GAIN_STEP = 1.1  # by which that may move in a sweep: it settles in a few, and a leap would undo the voters
_FIRST_PRICE = 0.03  # divided by the budget: low, so that the graph fills out in the first few sweeps
_LABEL_PRICE = 0.3  # of the voters' last price, as an error rate changes less than a cross-entropy
_OVERSIZE = (1.15, 1.06)  # of the budget, as the voters start and finish: the weakest nodes go last
_SHRINKING_SHARE = 0.5  # of the last sweeps come down to the budget, and the others stay within it
_PRICE_GAIN, _PRICE_DAMPING, _PRICE_STEP = 3.0, 3.0, 0.5  # of the price's logarithm, for an error in size
_LEAST_PRICE = 0.005  # divided by the budget: for less, nodes would learn the noise in the points
_HEAT = 1.0  # cells' worth at the start of each phase, falling to nothing; with none, the graph soon sticks
_PIVOTS_MOVED, _PIVOT_STEP = 5, 0.06  # in each sweep; in deviations, few enough to keep most bits' meaning
_FRONT_STEP = 0.8  # each circuit of the front has this share of the last one's cells
_FRONT_POINTS = 1 << 16  # cutting nodes away needs fewer points than learning them
_PRUNING_STEP = 1.6  # of the price, in each sweep that must shed cells: small enough to shed the weakest
_HIGHEST_PRICE = 10.0  # far above any loss: what is left then is shared, so no one node can free it


class Plan(NamedTuple):
    cells: int
    ballot: Ballot
    voting_sweeps: int
    label_sweeps: int


class Learner:
    def __init__(
        self, coding: Coding, points: Points, classes: tuple[str, ...], rng: np.random.Generator
    ) -> None:
        self.coding, self.points, self.classes, self.rng = coding, points, classes, rng
        self.bits = coding.bits(points.columns)
        self.scores = 1 if len(classes) == 2 else len(classes)

    def learn(self, plan: Plan) -> Iterator[FixedModel]:
        """The best circuit found within the budget, and then ever smaller ones cut from it."""
        graph, price = self._learn_votes(plan)
        graph, price = self._learn_labels(elect(graph, self.scores), plan, _LABEL_PRICE * price)
        yield self.coding.model(graph, self.classes)
        self._keep_points(_FRONT_POINTS)
        while graph.cells():
            graph, price = self._shrink(graph, int(_FRONT_STEP * self._cells(graph)), price)
            graph = self._sweep_labels(graph, Terms(price / _PRUNING_STEP**2, room=0))
            yield self.coding.model(graph, self.classes)

    def _learn_votes(self, plan: Plan) -> tuple[Graph, float]:
        graph = counted_votes(len(self.bits), self.scores, plan.ballot)
        gain = _FIRST_LEAD * np.log(len(self.classes) + 2) / sum(plan.ballot)
        price, cells = _FIRST_PRICE / plan.cells, 0
        for done in np.arange(plan.voting_sweeps) / plan.voting_sweeps:
            graph, levels = stratify(graph, _VOTER_DEPTH, self.rng)
            loss_of = partial(VoteLoss, graph.outputs)
            points = self._draw(loss_of(graph.simulate(self.bits), self.points, gain).losses())
            values = graph.simulate(self.coding.bits(points.columns))
            if done:
                gains = (gain / _GAIN_STEP, gain, gain * _GAIN_STEP)
                losses = [loss_of(values, points, one).losses() @ points.weights for one in gains]
                gain = gains[int(np.argmin(losses))]
            values = self._move_pivots(graph, values, points, partial(loss_of, points=points, gain=gain))
            terms = Terms(price, _HEAT * (1 - done))
            if cells < plan.cells:
                terms = replace(terms, growth=1)
            Sweep(graph, levels, values, loss_of(values, points, gain), terms, self.rng).run()
            graph = tidy(graph)
            cells, before = elect(graph, self.scores).cells(), cells
            price = _steer(price, cells, before, plan.cells * np.interp(done, (0, 1), _OVERSIZE))
        return graph, price

    def _learn_labels(self, graph: Graph, plan: Plan, price: float) -> tuple[Graph, float]:
        cells, shrinking = self._cells(graph), round(_SHRINKING_SHARE * plan.label_sweeps)
        for sweep, heat in enumerate(np.linspace(_HEAT, 0, plan.label_sweeps)):
            room = np.inf
            if sweep >= shrinking:
                graph = self._shrink(graph, plan.cells, price)[0]
                room = plan.cells - (cells := self._cells(graph))
            graph = self._sweep_labels(graph, Terms(price, heat, room))
            cells, before = self._cells(graph), cells
            wanted = plan.cells * np.interp(sweep + 1, (0, shrinking), (_OVERSIZE[1], 1))
            price = _steer(price, cells, before, wanted)
        return self._shrink(graph, plan.cells, price)

    def _shrink(self, graph: Graph, cells: int, price: float) -> tuple[Graph, float]:
        """Raise the price until the graph is within `cells`, or is a constant."""
        while graph.cells() and (excess := self._cells(graph) - cells) > 0:
            price *= _PRUNING_STEP
            if price > _HIGHEST_PRICE:
                return Graph(
                    graph.bits, [Gate()] * (graph.bits + 1), [graph.bits] * len(graph.outputs)
                ), price
            graph = self._sweep_labels(graph, Terms(price, room=0, growth=0, excess=excess))
        return graph, price

    def _sweep_labels(self, graph: Graph, terms: Terms) -> Graph:
        graph, levels = stratify(graph, None, self.rng)
        values = graph.simulate(self.bits)
        Sweep(graph, levels, values, LabelLoss(graph.outputs, values, self.points), terms, self.rng).run()
        return tidy(graph)

    def _cells(self, graph: Graph) -> int:
        return quick_cells(self.coding.model(graph, self.classes))

    def _keep_points(self, count: int) -> None:
        kept = self.points.take(np.arange(min(count, len(self.points.weights))))
        self.points = kept._replace(weights=kept.weights / kept.weights.sum())
        self.bits = [words[: count // 64] for words in self.bits]

    def _draw(self, losses: np.ndarray) -> Points:
        """A sample of the points that favours the hard ones, weighted to make up for that."""
        odds = np.sqrt(losses + _EASY_SHARE * losses.mean() + np.finfo(np.float32).tiny)
        count = min(_VOTING_POINTS, len(odds))
        odds *= count / odds.sum()
        drawn = np.searchsorted(np.cumsum(odds)[:-1], np.arange(count) + self.rng.random())
        sample = self.points.take(drawn)
        return sample._replace(weights=(sample.weights / odds[drawn]).astype(np.float32))

    def _move_pivots(
        self, graph: Graph, values: list[Words], points: Points, loss_of: Callable[[list[Words]], Loss]
    ) -> list[Words]:
        """Shift some features' codes a little, where that helps. A code's offset costs no hardware."""
        read = {n for gate in graph.gates for n in gate.inputs}
        spans = map(self.coding.signals, range(len(self.coding.widths)))
        features = [n for n, span in enumerate(spans) if not read.isdisjoint(range(span.start, span.stop))]
        least = loss_of(values).losses() @ points.weights
        for feature in self.rng.permutation(features)[: 0 if self.coding.domain.raw else _PIVOTS_MOVED]:
            coding = self.coding.moved(feature, self.rng.normal(0, _PIVOT_STEP))
            bits, span = values[: graph.bits], coding.signals(feature)
            bits[span] = coding.feature_bits(feature, points.columns[feature])
            moved = graph.simulate(bits)
            if (loss := loss_of(moved).losses() @ points.weights) < least:
                least, values, self.coding = loss, moved, coding
                self.bits[span] = coding.feature_bits(feature, self.points.columns[feature])
        return values


def _steer(price: float, cells: int, before: int, wanted: float) -> float:
    """The next price: higher if the graph is too large, or growing fast."""
    push = _PRICE_GAIN * (cells / wanted - 1) + _PRICE_DAMPING * (cells - (before or cells)) / wanted
    return max(float(price * np.exp(np.clip(push, -_PRICE_STEP, _PRICE_STEP))), _LEAST_PRICE / wanted)
