"""The boxes around a table's rows, given also the user's ranges and the outliers that training clamped."""

from dataclasses import dataclass

import numpy as np

from ....common.arrays import Bools, Floats, Ints
from ....datasets.outliers import Bound
from ....train.model import FloatModel
from ...goals.domain import Domain
from .box import Box
from .margins import Margins

_TAIL_SHARE = 0.01  # of the rows: if more were clamped, training learned from them, so they are no accidents
_TAIL_ROOM = 10.0  # times as far past its bound as the farthest row, since a heavy tail has no scale


@dataclass(frozen=True, eq=False)
class Territory:
    """Each of `known`, `needed` and `far` holds the one before."""

    known: Box
    """It passes whatever the circuit does there: the domain, and any heavy tail that training clamped."""
    needed: Box
    """It holds nearly all real new rows."""
    far: Box
    """Input beyond it is far from everything seen."""
    coverable: Box
    """The most of `needed` that a domain may grow to. It stops at a `--range`, and where the model clamps."""
    flat_ends: dict[int, float]
    """For features that the float model clamps, that end of the domain: of two, the one with more rows."""
    margins: Margins

    @classmethod
    def of(cls, model: FloatModel, rows: Floats, labels: Ints | None, domain: Domain) -> "Territory":
        """Returns the territory of rows that are clamped to the model's bounds."""
        given, features = Box.between(domain.low, domain.high), len(domain.features)
        by_hand = np.isin(np.arange(features), domain.by_hand)
        # A range that is narrower than the rows does not make them strange.
        margins = Margins.of(rows, labels, given.with_sides(by_hand, _box_of((), features)))
        unclamped = _box_of(model.bounds, features)
        flat: Bools = unclamped.sides == given.sides
        reach = _box_of(model.extremes, features).sides - given.sides  # endless where it was not recorded
        heavy = (flat | np.isfinite(reach)) & (margins.at_end > _TAIL_SHARE)
        known = given | given.with_sides(heavy, given.grown(_TAIL_ROOM * reach))
        needed = known | margins.needed
        coverable = given | (margins.needed & unclamped).with_sides(by_hand | heavy, given)
        shares, ends = flat * margins.at_end, np.array([domain.low, domain.high])
        flat_ends = {
            n: float(ends[shares[:, n].argmax(), n]) for n in np.flatnonzero(shares.any(axis=0)).tolist()
        }
        return cls(known, needed, needed | margins.far, coverable, flat_ends, margins)


def _box_of(bounds: tuple[Bound, ...], features: int) -> Box:
    """Returns the box of `bounds`, which is endless in the other features."""
    sides = np.full((2, features), np.inf)
    for feature, low, high in bounds:
        sides[:, feature] = -low, high
    return Box(sides)
