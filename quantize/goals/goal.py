"""What a goal is: the exact test that a circuit must pass, and the smooth loss that leads towards it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from ...common.arrays import Floats, Ints
from ...spec.decision import decide
from ...spec.model import FixedModel
from ...train.model import FloatModel
from ..options import QuantizeOptions
from .domain import Domain
from .fidelity import comparable, readout_values
from .losses import Loss
from .output_stage import OutputStage
from .rows import Rows

JITTERED = 6000
_NEAR = 2  # an excess that a longer search usually removes
_BOOST, _MAX_WEIGHT = 0.25, 6  # a point weighs more each time it is hard, but never enough to rule the fit


class Verdict(NamedTuple):
    excess: float
    """The error over what the goal allows: at most 1 if the circuit meets it."""
    accuracy: float
    """On the held-out rows, if there are any."""
    max_error: float | None = None
    flips: int = 0
    """Rows whose label should have been the float model's, and is not."""
    hard_points: tuple[int, ...] = ()
    """The points that came nearest to failing, or failed worst."""

    @property
    def met(self) -> bool:
        return self.excess <= 1

    @property
    def near(self) -> bool:
        return self.excess <= _NEAR


@dataclass(eq=False)
class Goal(ABC):
    """The one judge of circuits. Its `points` are the rows, followed by probes."""

    ROUNDABLE: ClassVar[float]
    """The excess up to which a real-valued network is likely to survive rounding cheaply."""
    model: FloatModel
    """With its threshold moved into its bias; `stage.cut` moves it back."""
    domain: Domain
    rows: Rows
    stage: OutputStage
    options: QuantizeOptions
    float_accuracy: float = field(init=False)
    target: float = field(init=False)
    """The accuracy to aim for, on the held-out rows."""

    def __post_init__(self) -> None:
        rng = np.random.default_rng([self.options.seed, 1])
        self.origins = np.resize(rng.permutation(len(self.rows)), JITTERED)  # each row equally often
        values = self.rows.values
        self.points = np.vstack([values, self.domain.jitter(values[self.origins], values.std(axis=0), rng)])
        self._prepare(rng)

    def judge(self, fixed: FixedModel) -> Verdict:
        outputs = fixed.predict(fixed.encode(self.points)[0])
        return self._verdict(outputs[:, 0], readout_values(self.model.head, fixed, outputs))

    def preview(self, scores: Floats) -> Verdict:
        """The verdict on a real-valued model, given its scores at the points."""
        return self._verdict(decide(scores), comparable(self.model.head, scores + self.stage.cut))

    def _boosted(self, hard: Mapping[int, int]) -> Floats:
        weights = np.ones(len(self.points))
        weights[list(hard)] = np.minimum(1 + _BOOST * np.array(list(hard.values())), _MAX_WEIGHT)
        return weights

    def _remedies(self) -> list[str]:
        """For what the options forbid any search to mend."""
        if self.domain.rounded(self.rows.values).any():
            return ["leave out --raw-inputs"]
        return ["use more --bits, or leave it out"] if self.options.bits else []

    @abstractmethod
    def _prepare(self, rng: np.random.Generator) -> None:
        """Work out what is allowed at the points."""

    @abstractmethod
    def _verdict(self, labels: Ints, values: Floats | None) -> Verdict: ...

    @abstractmethod
    def shortfall(self, fixed: FixedModel) -> str:
        """What a circuit that misses the goal lacks, and what the user can do."""

    @abstractmethod
    def loss(self, parameters: int, hard: Mapping[int, int], rng: np.random.Generator) -> Loss:
        """Over enough points to fit that many parameters. `hard` counts how often each point was hard."""

    @abstractmethod
    def first_price(self, loss: Loss, parameters: int) -> float:
        """A guess at the loss that one logic cell is worth."""
