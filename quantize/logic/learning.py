"""Learns one graph for a budget of cells.

First the voters learn under fixed counters, on a loss that rewards margins. Then the argmax tree is added,
and every node learns on the label's own error: the search drops the parts of the counters and the tree that
never decide a label, and puts spare inputs to work. Throughout, the price of a cell steers the size.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ...spec.model import FixedModel
from .coding import Coding
from .distillation import Points, Teacher
from .graph import Gate, Graph, levelize, tidy
from .losses import VoteLoss, ZeroOneLoss
from .packed import Words
from .sweep import Sweep, SweepRules
from .voting import VoteWeights, argmax_tree, counted_votes

_VOTER_DEPTH = 3  # levels of nodes up to a vote
_VOTING_POINTS = 1 << 14  # drawn afresh for each sweep of the voters, whose loss is smooth enough for so few
_EASY_SHARE = 0.05  # of the mean loss, added to each point's, so that easy points are still drawn at times
_FIRST_LOGIT = 4.0  # the logit of a unanimous vote, before it is fitted
_GAIN_STEP = 1.1  # by which that may move in a sweep: it settles in a few, and a leap would undo the voters
_FIRST_PRICE = 0.03  # divided by the budget: low, so that the graph fills out in the first few sweeps
_LABEL_PRICE = 0.3  # of the voters' last price, as an error rate changes less than a cross-entropy
_OVERSIZE = (1.15, 1.06)  # of the budget, as the voters start and finish: the weakest nodes go last
_SHRINKING_SHARE = 0.5  # of the last sweeps come down to the budget, and the others stay within it
_PRICE_GAIN, _PRICE_DAMPING, _PRICE_STEP = 3.0, 3.0, 0.5  # of the price's logarithm, for an error in size
_LEAST_PRICE = 0.005  # divided by the budget: for less, nodes would learn the noise in the points
_TEMPERATURE = 1.0  # in cells as each phase starts, falling to 0; with none, the graph soon sticks
_PIVOTS_MOVED, _PIVOT_STEP = 5, 0.06  # in each sweep; in deviations, few enough to keep most bits' meaning
_PARETO_STEP = 0.8  # each circuit of the Pareto front has this share of the last one's cells
_PARETO_POINTS = 1 << 16  # cutting nodes away needs fewer points than learning them
_PRUNING_STEP = 1.6  # of the price, in each sweep that must shed cells: small enough to shed the weakest
_HIGHEST_PRICE = 10.0  # far above any loss: what is left then is shared, so no one node can free it


class LearningPlan(NamedTuple):
    cells: int
    fan_in: int
    votes: VoteWeights
    voting_sweeps: int
    label_sweeps: int
    points: int
    circuits: int
    """How many to keep, each smaller than the last."""


class Learner:
    def __init__(
        self,
        teacher: Teacher,
        plan: LearningPlan,
        size_of: Callable[[FixedModel], int],
        rng: np.random.Generator,
    ) -> None:
        self.plan, self.size_of, self.rng = plan, size_of, rng
        self.classes, self.scores = teacher.model.classes, teacher.model.task.scores
        self.coding, self.points = Coding.of(teacher.domain, teacher.rows), teacher.draw(plan.points, rng)
        self.bits = self.coding.bits(self.points.columns)

    def learn(self) -> Iterator[FixedModel]:
        """Yields the best circuit found within the budget, and then ever smaller ones cut from it."""
        graph, price = self._learn_votes()
        graph, price = self._learn_labels(argmax_tree(graph, self.scores), _LABEL_PRICE * price)
        yield self.coding.model(graph, self.classes)
        kept = self.points.take(np.arange(min(_PARETO_POINTS, self.plan.points)))
        self.points = kept._replace(weights=kept.weights / kept.weights.sum())
        self.bits = [words[: _PARETO_POINTS // 64] for words in self.bits]
        while graph.cells():
            graph, price = self._shrink(graph, int(_PARETO_STEP * self._cells(graph)), price)
            graph = self._sweep_labels(graph, SweepRules(price / _PRUNING_STEP**2, room=0))
            yield self.coding.model(graph, self.classes)

    def _learn_votes(self) -> tuple[Graph, float]:
        plan, graph = self.plan, counted_votes(len(self.bits), self.scores, self.plan.votes)
        gain = _FIRST_LOGIT * np.log(len(self.classes) + 2) / sum(plan.votes)
        price, cells = _FIRST_PRICE / plan.cells, 0
        for done in np.arange(plan.voting_sweeps) / plan.voting_sweeps:
            graph, levels = levelize(graph, _VOTER_DEPTH, self.rng)
            loss_of = partial(VoteLoss, self.scores, graph.outputs)
            points = self._draw(loss_of(graph.simulate(self.bits), self.points, gain).losses())
            values = graph.simulate(self.coding.bits(points.columns))
            if done:
                gains = (gain / _GAIN_STEP, gain, gain * _GAIN_STEP)
                losses = [loss_of(values, points, one).losses() @ points.weights for one in gains]
                gain = gains[int(np.argmin(losses))]
            values = self._move_pivots(graph, values, points, partial(loss_of, points=points, gain=gain))
            growth = 1 if cells < plan.cells else SweepRules.growth
            rules = SweepRules(price, _TEMPERATURE * (1 - done), growth=growth)
            Sweep(graph, levels, values, loss_of(values, points, gain), rules, plan.fan_in, self.rng).run()
            graph = tidy(graph)
            cells, before = argmax_tree(graph, self.scores).cells(), cells
            price = _steer(price, cells, before, plan.cells * np.interp(done, (0, 1), _OVERSIZE))
        return graph, price

    def _learn_labels(self, graph: Graph, price: float) -> tuple[Graph, float]:
        plan, cells = self.plan, self._cells(graph)
        shrinking = round(_SHRINKING_SHARE * plan.label_sweeps)
        for sweep, temperature in enumerate(np.linspace(_TEMPERATURE, 0, plan.label_sweeps)):
            room = np.inf
            if sweep >= shrinking:
                graph = self._shrink(graph, plan.cells, price)[0]
                room = plan.cells - (cells := self._cells(graph))
            graph = self._sweep_labels(graph, SweepRules(price, temperature, room))
            cells, before = self._cells(graph), cells
            wanted = plan.cells * np.interp(sweep + 1, (0, shrinking), (_OVERSIZE[1], 1))
            price = _steer(price, cells, before, wanted)
        return self._shrink(graph, plan.cells, price)

    def _shrink(self, graph: Graph, cells: int, price: float) -> tuple[Graph, float]:
        """Raises the price until the graph is within `cells` or a constant, and returns graph and price."""
        while graph.cells() and (surplus := self._cells(graph) - cells) > 0:
            price *= _PRUNING_STEP
            if price > _HIGHEST_PRICE:
                outputs = [graph.bits] * len(graph.outputs)
                return Graph(graph.bits, [Gate()] * (graph.bits + 1), outputs), price
            graph = self._sweep_labels(graph, SweepRules(price, room=0, growth=0, surplus=surplus))
        return graph, price

    def _sweep_labels(self, graph: Graph, rules: SweepRules) -> Graph:
        graph, levels = levelize(graph, None, self.rng)
        values = graph.simulate(self.bits)
        loss = ZeroOneLoss(graph.outputs, values, self.points)
        Sweep(graph, levels, values, loss, rules, self.plan.fan_in, self.rng).run()
        return tidy(graph)

    def _cells(self, graph: Graph) -> int:
        return self.size_of(self.coding.model(graph, self.classes))

    def _draw(self, losses: np.ndarray) -> Points:
        """Returns a sample of the points that favours the hard ones, weighted to make up for that."""
        odds = np.sqrt(losses + _EASY_SHARE * losses.mean() + np.finfo(np.float32).tiny)
        count = min(_VOTING_POINTS, len(odds))
        odds *= count / odds.sum()
        drawn = np.searchsorted(np.cumsum(odds)[:-1], np.arange(count) + self.rng.random())
        sample = self.points.take(drawn)
        return sample._replace(weights=(sample.weights / odds[drawn]).astype(np.float32))

    def _move_pivots(
        self, graph: Graph, values: list[Words], points: Points, loss_of: Callable[[list[Words]], VoteLoss]
    ) -> list[Words]:
        """Shifts some features' codes a little, where that helps. A code's offset costs no hardware."""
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
    """Returns the next price, which is higher if the graph is too large or is growing fast."""
    push = _PRICE_GAIN * (cells / wanted - 1) + _PRICE_DAMPING * (cells - (before or cells)) / wanted
    return max(float(price * np.exp(np.clip(push, -_PRICE_STEP, _PRICE_STEP))), _LEAST_PRICE / wanted)
