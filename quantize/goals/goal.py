"""What a goal is: the exact test that a circuit must pass, and the smooth loss that leads towards it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

import numpy as np

from ...common.arrays import Floats, Ints
from ...spec.decision import decide
from ...spec.model import FixedModel
from ...train.model import FloatModel
from ..options import QuantizeOptions
from .domain import Domain
from .fidelity import comparable, readout_values
from .jitter import Jitter
from .losses import Loss
from .output_stage import OutputStage
from .rows import ClassRows, GoalRows

JITTERED = 6000
_BOOST, _MAX_WEIGHT = 0.25, 6  # a point weighs more each time it is hard, but never enough to rule the fit


class Verdict(NamedTuple):
    error_ratio: float
    """The error over what the goal allows: at most 1 if the circuit meets it."""
    accuracy: float
    """Measured on the held-out rows, if there are any. A regressor's is the share of variance explained."""
    max_error: float | None = None
    flips: int = 0
    """Rows whose label should have been the float model's, and is not."""
    hard_points: tuple[int, ...] = ()
    """The points that came nearest to failing, or failed worst."""
    rmse: float | None = None
    """A regressor's, on the same rows as `accuracy`. Like its `max_error`, it is in the label's units."""

    @property
    def met(self) -> bool:
        return self.error_ratio <= 1


@dataclass(eq=False)
class Goal(ABC):
    """The one judge of circuits. Its `points` are the rows, followed by probes."""

    ROUNDABLE: ClassVar[float]
    """The error ratio up to which a real-valued network is likely to survive rounding cheaply."""
    model: FloatModel
    """With its threshold moved into its bias; `stage.cut` moves it back."""
    domain: Domain
    rows: GoalRows
    stage: OutputStage
    options: QuantizeOptions
    float_accuracy: float = field(init=False)
    enough: float = field(init=False, default=1.0)
    """The accuracy that meets the goal, where a rival's may be needlessly higher."""
    float_rmse: float | None = field(init=False, default=None)
    deviation: float | None = field(init=False, default=None)
    """That of a regressor's label."""

    def __post_init__(self) -> None:
        rng = np.random.default_rng([self.options.seed, 1])
        self.origins = np.resize(rng.permutation(len(self.rows)), JITTERED)  # each row equally often
        values = self.rows.values
        self.points = np.vstack([values, Jitter(self.domain, values, rng).near(values[self.origins])])
        self._prepare(rng)
        self.rows = replace(self.rows, values=self.points[: len(values)])  # so that no second copy is kept

    @abstractmethod
    def judge(self, fixed: FixedModel) -> Verdict: ...

    def tuned(self, fixed: FixedModel) -> tuple[FixedModel, Verdict]:
        """Returns the circuit with whatever takes no cells set to suit the goal, and the verdict on that."""
        return fixed, self.judge(fixed)

    def narrowest(self, fixed: FixedModel, verdict: Verdict) -> tuple[FixedModel, Verdict]:
        """Returns the circuit without the output bits that it can meet the goal without, and its verdict."""
        return fixed, verdict

    def surely_misses(self, fixed: FixedModel) -> bool:
        """Returns whether a test much quicker than `judge` already shows that the circuit misses the goal."""
        return False

    @abstractmethod
    def preview(self, scores: Floats) -> Verdict:
        """Returns the verdict on a real-valued model, given its scores at the points."""

    def _boosted(self, hard: Mapping[int, int]) -> Floats:
        weights = np.ones(len(self.points))
        weights[list(hard)] = np.minimum(1 + _BOOST * np.array(list(hard.values())), _MAX_WEIGHT)
        return weights

    def _remedies(self) -> list[str]:
        """Returns advice on the options that keep any search from meeting the goal."""
        if self.domain.rounded(self.rows.values).any():
            return ["leave out --raw-inputs"]
        return ["use more --bits, or leave it out"] if self.options.bits else []

    def _search_remedies(self) -> list[str]:
        """Returns advice on the options that would widen a search for the goal `smallest`."""
        families = ["leave out --family"] if self.options.family != "auto" else []
        return families if self.options.bits else [*families, "raise --effort"]

    def what_is_lost(self, fixed: FixedModel) -> str:
        """Returns a message: what a circuit that misses the goal lacks."""
        return self.shortfall(fixed)

    @abstractmethod
    def _prepare(self, rng: np.random.Generator) -> None:
        """Works out what is allowed at the points."""

    @abstractmethod
    def shortfall(self, fixed: FixedModel) -> str:
        """Returns a message: what a circuit that misses the goal lacks, and what the user can do."""

    @abstractmethod
    def loss(self, parameters: int, hard: Mapping[int, int], rng: np.random.Generator) -> Loss:
        """Returns a loss over enough points for so many parameters. Points in `hard` weigh more."""

    @abstractmethod
    def first_price(self, loss: Loss, parameters: int) -> float:
        """Returns a guess at the loss that one logic cell is worth."""

    def least_price(self, loss: Loss, parameters: int) -> float:
        """Returns the price below which a generous budget would be filled with bits that gain nothing."""
        return self.first_price(loss, parameters)


@dataclass(eq=False)
class LabelGoal(Goal):
    """A classifier's goal, which judges the labels and any values beside them."""

    rows: ClassRows

    def judge(self, fixed: FixedModel) -> Verdict:
        outputs = fixed.run(self.points)
        return self._verdict(outputs.labels, readout_values(self.model.head, fixed, outputs.codes))

    def preview(self, scores: Floats) -> Verdict:
        return self._verdict(decide(scores), comparable(self.model.head, scores + self.stage.cut))

    @abstractmethod
    def _verdict(self, labels: Ints, values: Floats | None) -> Verdict: ...
