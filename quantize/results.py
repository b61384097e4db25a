"""What the quantizer answers."""

from dataclasses import dataclass

import msgspec

from ..common.notices import Notice
from ..spec.model import FixedModel
from .options import GoalName


class Fidelity(msgspec.Struct, frozen=True):
    """How a fixed-point model departs from its float model on some points. A regressor has no flips."""

    points: int
    flips: int
    """Points whose label differs."""
    near_ties: int
    """Points where the float model is within the tolerance of a tie."""
    near_tie_flips: int
    confident_flips: int
    """Flips where the float model's winning score leads by more than 2."""
    max_error: float | None
    """The largest error in what `--tolerance` bounds; None for a label-only circuit."""
    rms_error: float | None = None
    """Only for a regressor. Like all of its errors in these records, it is in the label's units."""


class Candidate(msgspec.Struct, frozen=True):
    """A circuit that the search considered, as its goal judged it."""

    logic_cells: int
    """Counted as in the summary; only a quick estimate unless it is chosen or on the Pareto front."""
    accuracy: float
    """Against the true labels, or else the float model's. A label-only circuit's is on validation rows.

    A regressor's is the share of the label's variance that it explains.
    """
    max_error: float | None
    meets_goal: bool
    chosen: bool = False
    family: str = "network"
    rmse: float | None = None
    """A regressor's, on the same rows as `accuracy`."""


class ParetoPoint(msgspec.Struct, frozen=True):
    """A circuit that nothing both smaller and more accurate beats."""

    family: str
    logic_cells: int
    """Counted as in the summary. No two points have the same."""
    accuracy: float
    """On the validation rows, which it did not fit, weighted by class."""
    rmse: float | None = None
    """A regressor's, on the same rows."""


class KeptCircuit(msgspec.Struct, frozen=True):
    """A circuit that `--pick` can take: one of the Pareto front, or the one that the search chose."""

    model: FixedModel
    family: str
    logic_cells: int
    dropped_neurons: tuple[tuple[int, ...], ...]
    loss: str | None
    """What it fails to keep of the float model's accuracy or RMSE, in words. None if it meets `smallest`."""


class SearchSummary(msgspec.Struct, frozen=True):
    goal: GoalName
    tolerance: float
    bits: int | None
    meets_goal: bool
    fitted: Fidelity
    """On the training and validation rows."""
    probes: Fidelity
    """On fresh uniform points within the input ranges, which the search never saw."""
    dropped_features: tuple[str, ...]
    dropped_neurons: tuple[tuple[int, ...], ...]
    """For each hidden layer of the float model, the neurons left out, counted from 1."""
    candidates: tuple[Candidate, ...]
    notices: tuple[Notice, ...] = msgspec.field(default=(), name="typed_notices")
    """If the goal is not met, one with the code `goal-missed` says why."""
    family: str = "network"
    logic_cells: int | None = None
    """The estimate for the smallest core of this circuit, with the front end that it needs.

    Records of releases before `--pick` have the classifier alone here, and in `front` and `candidates`.
    """
    max_cells: int | None = None
    front: tuple[ParetoPoint, ...] = ()
    float_accuracy: float | None = None
    """Measured on the same rows as the candidates' accuracy."""
    float_rmse: float | None = None
    """A regressor's, on the same rows. It is 0 if they have no true values."""
    deviation: float | None = None
    """That of a regressor's label, of which `tolerance` is a share."""


@dataclass(frozen=True)
class Quantization:
    model: FixedModel
    summary: SearchSummary
    kept: tuple[KeptCircuit, ...] = ()
    """Smallest first. Only the goal `smallest` and `--max-cells` keep any."""
