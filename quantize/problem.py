"""What a family of circuits is given, and what it answers with."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..common.errors import InputError
from ..spec.model import FixedModel
from .circuit.cost import least_cells, quick_cells
from .circuit.lowering import can_unroll
from .goals.goal import Goal, Verdict

_NEARER = 0.95  # a wider circuit that still misses the goal must cut the excess to this share, or is waste


class Attempt(NamedTuple):
    model: FixedModel
    cells: int
    """A quick estimate for the classifier in one stage, until `Sizer` replaces it."""
    verdict: Verdict
    dropped_neurons: tuple[tuple[int, ...], ...] = ()
    hurried: bool = False
    """A low effort stopped its search well short of the smallest circuit."""
    family: str = ""
    """The quantizer fills this in."""
    serial: bool = False
    """`cells` are those of the serial core."""


class Problem:
    """A family may fit `rows`. It may use `held_rows` only to choose, or to know when to stop."""

    def __init__(
        self,
        goal: Goal,
        rivals: tuple[Attempt, ...] = (),
        serial_cells: Callable[[FixedModel], int] = least_cells,
        budget: int | None = None,
    ) -> None:
        self.goal, self.options, self.domain, self.stage = goal, goal.options, goal.domain, goal.stage
        self.model = goal.model
        """The teacher. Its threshold is in its bias, so a lone score of 0 or more is class 1."""
        given, held = goal.rows, slice(goal.rows.fitted if goal.rows.held else 0, None)
        self.rows, self.labels = given.values[: given.fitted], given.labels[: given.fitted]
        self.held_rows, self.held_labels = given.values[held], given.labels[held]
        """Where none are held out, as for the goal `faithful`, these are `rows` again."""
        self.labelled, self.class_weights = given.labelled, given.class_weights
        self.budget = budget
        """The cells for the classifier: `--max-cells`, less what is set aside for a front end."""
        self.rivals = rivals
        """The attempts of the families that ran before."""
        self.serial_cells = serial_cells
        """Prices a model on the serial core."""

    def assess(self, fixed: FixedModel, cells: int | None = None) -> Attempt:
        if cells or can_unroll(fixed):
            return Attempt(fixed, cells or quick_cells(fixed), self.goal.judge(fixed))
        return self.assess_serial(fixed)

    def assess_serial(self, fixed: FixedModel) -> Attempt:
        return Attempt(fixed, self.serial_cells(fixed), self.goal.judge(fixed), serial=True)

    def first_to_meet(self, widths: Iterable[int], build: Callable[[int], FixedModel]) -> int:
        """The first of `widths` whose circuit meets the goal; if none does, the last that came nearer."""
        best, excess = None, float("inf")
        for width in widths:
            try:
                verdict = self.goal.judge(build(width))
            except InputError:  # its sums would pass 64 bits
                if best is None:
                    raise
                break
            if verdict.met:
                return width
            if verdict.excess < _NEARER * excess:
                best, excess = width, verdict.excess
        assert best is not None
        return best
