"""What a family of circuits is given, and what it answers with."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..common.arrays import Floats, Ints
from ..common.errors import InputError
from ..spec.model import FixedModel
from ..train.warping import Warps
from .circuit.lowering import can_unroll
from .goals.goal import Goal, Verdict
from .goals.rows import ClassRows, GoalRows
from .pricing import Pricing

_NEARER = 0.95  # a wider circuit that still misses the goal must cut the error ratio to this share
_SLOW_TO_JUDGE = 1 << 22  # points times features, past which a quick test of each width saves seconds
# A scout is far behind with this many times a rival's errors, and so many standard errors more. A full search
# gains far less than that on a scout that had more cells to spend.
_FAR_BEHIND, _BEHIND_ERRORS = 1.5, 2


class Attempt(NamedTuple):
    model: FixedModel
    cells: int
    """A quick estimate for the classifier in one stage, until `Sizer` replaces it."""
    verdict: Verdict
    dropped_neurons: tuple[tuple[int, ...], ...] = ()
    hurried: bool = False
    """Whether a low effort stopped its search well short of the smallest circuit."""
    family: str = ""
    """The public name of its family, which the quantizer fills in."""
    serial: bool = False
    """Whether `cells` are those of the serial core."""


class Problem:
    """What a search is given. It may fit `rows`, and use `held_rows` only to choose, or to stop."""

    def __init__(
        self,
        goal: Goal,
        pricing: Pricing,
        rivals: tuple[Attempt, ...],
        budget: int | None,
        unthinned: GoalRows | None = None,
        warps: Warps | None = None,
    ) -> None:
        self.goal, self.options, self.domain, self.stage = goal, goal.options, goal.domain, goal.stage
        self.model = goal.model
        """The teacher. Its threshold is in its bias, so a lone score of 0 or more is class 1."""
        given, held = goal.rows, goal.rows.choosing
        self.rows, self.labels = given.values[: given.fitted], given.labels[: given.fitted]
        self.held_rows, self.held_labels = given.values[held], given.labels[held]
        """Where none are held out, as for the goal `faithful`, these are `rows` again."""
        self.labelled = given.labelled
        self._whole = given if unthinned is None else unthinned
        self.warps = warps
        """How the rows may be warped into new ones of the same class, if they are images."""
        self.budget = budget
        """The cells for the classifier: `--max-cells`, less what is set aside for a front end."""
        self.rivals = rivals
        """The attempts of the families that ran before."""
        self.pricing, self.target = pricing, pricing.target
        self.price: Callable[[FixedModel], int] = pricing.classifier_cells
        """Returns a model's cells. It can be sent to a worker without the rest of the problem."""

    @property
    def all_rows(self) -> Floats:
        """Every training row, where `rows` may be a sample. This can be the caller's array: only read it."""
        return self._whole.values[: self._whole.fitted]

    @property
    def all_labels(self) -> np.ndarray:
        return self._whole.labels[: self._whole.fitted]

    @property
    def class_weights(self) -> Floats:
        """What each class weighs among `rows`. Only a classifier's problem has them."""
        assert isinstance(self.goal.rows, ClassRows)
        return self.goal.rows.class_weights

    @property
    def all_class_weights(self) -> Floats:
        assert isinstance(self._whole, ClassRows)
        return self._whole.class_weights

    def assess(self, fixed: FixedModel, cells: int | None = None) -> Attempt:
        fixed, verdict = self.goal.tuned(fixed)
        return Attempt(fixed, cells or self.price(fixed), verdict, serial=not can_unroll(fixed))

    def assess_serial(self, fixed: FixedModel) -> Attempt:
        fixed, verdict = self.goal.tuned(fixed)
        return Attempt(fixed, self.pricing.serial_cells(fixed), verdict, serial=True)

    def cells_to_beat(self, attempts: Iterable[Attempt] = ()) -> float:
        """Returns the size past which no circuit can be chosen, given the rivals and these attempts."""
        met = (one.cells for one in (*attempts, *self.rivals) if one.verdict.met)
        return self.budget or min(met, default=math.inf)

    def is_far_behind(self, accuracy: float, *, oversized: bool = False) -> bool:
        """Returns whether a rival that could be chosen far surpasses this accuracy on the held-out rows.

        What is `oversized` has yet to lose much of itself, so any lead beyond the noise is too far.
        """
        limit = self.cells_to_beat()
        choosable = (one for one in self.rivals if one.cells <= limit and (self.budget or one.verdict.met))
        best = max((one.verdict.accuracy for one in choosable), default=-math.inf)
        error = 1 - (best if self.budget else min(best, self.goal.enough))
        allowed = error if oversized else _FAR_BEHIND * error
        return bool(1 - accuracy > allowed + _BEHIND_ERRORS * self.goal.rows.standard_error(1 - accuracy))

    def features_to_read(self, most: int) -> Ints:
        """Returns the indices of every feature or, if there are more, of the `most` that tell the most."""
        if (count := len(self.model.features)) <= most:
            return np.arange(count)
        return self.goal.rows.telling_features(most, self.options.seed)

    def for_workers(self) -> "Problem":
        """Returns the problem with `rows` in place of `all_rows`, which can be too many to send."""
        light = copy.copy(self)
        light._whole = self.goal.rows
        return light

    def first_to_meet(self, widths: Sequence[int], build: Callable[[int], FixedModel]) -> int:
        """Returns the first of `widths` whose circuit meets the goal, or else the last that came nearer."""
        if self.goal.points.size > _SLOW_TO_JUDGE:
            with suppress(InputError):  # the loop below deals with sums that would pass 64 bits
                for width in widths:
                    if not self.goal.surely_misses(fixed := build(width)) and self.goal.tuned(fixed)[1].met:
                        return width
        best, least = None, float("inf")
        for width in widths:
            try:
                _, verdict = self.goal.tuned(build(width))
            except InputError:  # its sums would pass 64 bits
                if best is None:
                    raise
                break
            if verdict.met:
                return width
            if verdict.error_ratio < _NEARER * least:
                best, least = width, verdict.error_ratio
        assert best is not None
        return best
