"""What a regressor's errors show beyond luck, so that a few rows never support a strong claim.

Its rival is the mean of the training rows. R2 would not do, since it credits the rival with each part's own.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ....train.tasks.metrics import RegressionMetrics
from ...store.contents import Run
from ..judging import SURE, SURE_AFTER_CHOOSING


class Fit(NamedTuple):
    rows: int
    rmse: float
    mean_rmse: float
    """That of guessing the mean."""

    @property
    def skill(self) -> float:
        """The share of the mean's squared error that the model removes."""
        return 1 - (self.rmse / self.mean_rmse) ** 2 if self.mean_rmse else 0.0


def fits_of(run: Run, metrics: Mapping[str, RegressionMetrics]) -> dict[str, Fit]:
    targets, split = run.table.targets, run.split
    assert targets is not None
    apart = targets - (targets[split.train] if len(split.train) else targets).mean()
    return {
        part: Fit(one.rows, one.rmse, math.sqrt(np.mean(np.square(apart[getattr(split, part)]))))
        for part, one in metrics.items()
    }


def pooled(fits: Mapping[str, Fit], *parts: str) -> Fit:
    """Returns the fit over those of the parts that have rows."""
    chosen = [fits[part] for part in parts if part in fits]
    rows = sum(one.rows for one in chosen)
    own = sum(one.rows * one.rmse**2 for one in chosen)
    of_mean = sum(one.rows * one.mean_rmse**2 for one in chosen)
    return Fit(rows, math.sqrt(own / max(rows, 1)), math.sqrt(of_mean / max(rows, 1)))


def beats_the_mean(fits: Mapping[str, Fit], imported: bool) -> bool:
    """Returns whether the skill is beyond luck on rows that were not fitted, by a correlation's t test."""
    unfitted = pooled(fits, *fits) if imported else pooled(fits, "validation", "test")
    return any(
        fit.skill > 0 and (fit.rows - 2) * fit.skill > bar**2 * (1 - fit.skill)
        for fit, bar in ((pooled(fits, "test"), SURE), (unfitted, SURE_AFTER_CHOOSING))
    )


def surely_poor(fits: Mapping[str, Fit]) -> bool:
    """Returns whether there are rows enough to show a skill nearer to 0 than to 1."""
    # Where the skill is a half, the logarithm of what it leaves has a variance of 2 / rows.
    return any(
        fit.rows and min(1 - fit.skill, 1) * math.exp(-SURE * math.sqrt(2 / fit.rows)) > 0.5
        for fit in (pooled(fits, "test"), pooled(fits, "validation", "test"), pooled(fits, *fits))
    )
