"""The shape of the graph that suits a budget, and how much work it gets."""

import math
from typing import NamedTuple

from ..circuit.target import Target
from .pool import in_blocks
from .voting import Ballot

_BALLOTS = {
    5: (1,),
    10: (1, 2),
    17: (1, 1, 1),
    26: (1, 1, 1, 2, 2),
    42: (1,) * 7,
    75: (1,) * 7 + (2,) * 4,
    125: (1,) * 15,
    300: (1,) * 31,
    800: (1,) * 63,
}
"""Each class's vote weights, by the four-input cells for each score that they suit best. Each sum fills a
whole number of bits, so that no table of its counter is wasted."""
_WIDE_TABLE_WORTH = 2  # four-input cells for one of six inputs, as far as the best number of voters goes
_VARIANTS = (0.85, 1.2)  # of a budget: one that lies between two ballots gets a run with each
_COUNT_BITS = 4  # the counts that decide a label lie this close together, so the others may saturate
_HIDDEN_REACH = 36  # input bits that a voter must be able to reach: a deeper graph only learns more slowly

_NARROW_BITS = 128  # input bits: past this, the work that still pays grows with their square
_VOTING_VISITS = 160  # to each cell of a narrow graph of the usual size
_USUAL_CELLS = 350  # a smaller graph gets more visits to each cell, and a larger one fewer
_LABEL_VISITS = 25_000  # in all, which take about two seconds
_SWEEPS = (10, 1500)  # the fewest that give a usable graph, and the most that still gain at effort 1
_POINTS_A_ROW = 64  # more copies of a row only repeat it
_POINTS = (1 << 14, 1 << 18, 1 << 20)  # the fewest, the most for a narrow table, and for any


class Plan(NamedTuple):
    cells: int
    target: Target
    ballot: Ballot
    depth: int
    """The most nodes on a path to a vote."""
    voting_sweeps: int
    label_sweeps: int
    circuits: int
    """How many sizes to keep, each smaller than the last."""


class Planner(NamedTuple):
    """Plans the runs of one search, whose graphs may read so many input bits and have so many scores."""

    target: Target
    bits: int
    scores: int

    @property
    def breadth(self) -> float:
        """How many times as much work as a narrow table's is worth doing."""
        return max(self.bits / _NARROW_BITS, 1) ** 2

    def pool_size(self, rows: int, effort: float) -> int:
        fewest, narrow, most = _POINTS
        points = min(_POINTS_A_ROW * rows, narrow * self.breadth, most)
        return in_blocks(max(points * min(effort, 1) ** 0.5, fewest))

    def plan(self, cells: int, effort: float, variant: int, circuits: int) -> Plan:
        fan_in = self.target.lut_inputs  # so that a node is one logic cell
        share = cells / self.scores * _VARIANTS[variant % 2] * (_WIDE_TABLE_WORTH if fan_in > 4 else 1)
        weights = _BALLOTS[min(_BALLOTS, key=lambda suited: abs(math.log(share / suited)))]
        width = sum(weights).bit_length()
        ballot = Ballot(weights, min(width, _COUNT_BITS) if width <= fan_in else width)
        depth = math.ceil(math.log2(_HIDDEN_REACH) / math.log2(fan_in) - 1e-9)
        sweeps = (_VOTING_VISITS * self.breadth * math.sqrt(_USUAL_CELLS / cells), _LABEL_VISITS / cells)
        voting, label = (int(max(min(one, _SWEEPS[1]) * effort, _SWEEPS[0])) for one in sweeps)
        return Plan(cells, self.target, ballot, depth, voting, label, circuits)
