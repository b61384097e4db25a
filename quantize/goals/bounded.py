"""What the faithful goals share: a bound on the error at every row, and looser ones at probes."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np

from ...common.arrays import Floats, Ints
from .goal import JITTERED, Goal
from .losses import Loss

JITTER_ALLOWANCE, UNIFORM_ALLOWANCE = 1.4, 2.0
"""The error allowed at jittered and at uniform probe points, in tolerances."""
_UNIFORM = 24_000
# The hard points are at most so many, within this share of the worst error ratio or of the cap.
_HARD_POINTS, _HARD_SHARE, _HARD_CAP = 40, 0.7, 1.3
_HARD_ODDS, _ROW_ODDS = 1e3, 4  # a loss draws every hard point, and favours the rows, which are held tightest
_POINTS_PER_PARAMETER, _LOSS_POINTS = 20, (2000, 8000)  # enough not to overfit, within what is quick
_JUMP_SHARE = 0.02  # of each kind of probe may fail where the model jumps, since rounding moves the jump


class BoundedGoal(Goal):
    ROUNDABLE = 0.6
    tolerance: float
    """The error that a row may have."""
    table_error = 0.0
    """The part of that which a table after the scores may take."""
    allowed: Floats
    """The error that each point may have."""
    tightness: Floats
    """For each point, the inverse of how far its scores may move."""

    @property
    def jumps(self) -> bool:
        """Whether the float model has jumps, so that some probes may fail."""
        return self.model.family == "trees"

    @abstractmethod
    def error_ratios_at(self, chosen: Ints, scores: Floats) -> Floats:
        """Returns the error ratio at the `chosen` points, given a circuit's scores there."""

    def first_price(self, loss: Loss, parameters: int) -> float:
        """Returns a hundredth of the loss with every point at its band's edge, shared by the parameters."""
        return len(loss.points) / (100 * parameters)

    def _add_probes(self, tolerance: float, rng: np.random.Generator) -> None:
        """Adds the uniform probes to the points, and sets what is allowed at each."""
        self.points = np.vstack([self.points, self.domain.probes(_UNIFORM, rng)])
        counts = [len(self.rows), JITTERED, _UNIFORM]
        self.tolerance = tolerance
        self.allowed = tolerance * np.repeat([1, JITTER_ALLOWANCE, UNIFORM_ALLOWANCE], counts)

    def _worst(self, ratios: Floats) -> tuple[float, tuple[int, ...]]:
        """Returns a circuit's error ratio and its hard points, given each point's ratio."""
        if self.jumps:
            for probes in np.split(ratios[len(self.rows) :], [JITTERED]):
                probes[:] = (probes > 1).mean() / _JUMP_SHARE
        worst = np.argpartition(-ratios, _HARD_POINTS)[:_HARD_POINTS]
        hard = worst[ratios[worst] > _HARD_SHARE * min(ratios.max(), _HARD_CAP)]
        return float(ratios.max()), tuple(hard.tolist())

    def _draw(
        self, parameters: int, hard: Mapping[int, int], rng: np.random.Generator
    ) -> tuple[Ints, Floats]:
        """Returns the points for a loss, mostly tight and hard ones, and a column of their weights."""
        boost = self._boosted(hard)
        odds = self.tightness * np.where(boost > 1, _HARD_ODDS, 1)
        odds[: len(self.rows)] *= _ROW_ODDS
        count = int(np.clip(_POINTS_PER_PARAMETER * parameters, *_LOSS_POINTS))
        chosen = np.argpartition(rng.exponential(size=len(odds)) / odds, count)[:count]  # a weighted draw
        return chosen, boost[chosen, None]
