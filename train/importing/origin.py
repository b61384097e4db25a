"""What an importer knows of a model beyond its layers. It serves to join it to a table, and is not stored."""

from typing import NamedTuple

from ...datasets.table import default_names
from ..model import FloatModel


class Routing(NamedTuple):
    """What one of XGBoost's trees keeps from its training."""

    missing_above: list[bool]
    """For each split, whether a missing value goes above."""
    covers: list[float]
    """For each leaf, the weight of the training rows that ended in it."""


class Origin(NamedTuple):
    named: bool = False
    """Whether the features' names are the user's own, which may be x1, x2, ... too."""
    spare: tuple[str, ...] = ()
    """Features that a pipeline drops, and that a table may therefore lack."""
    bare_outputs: int = 0
    """How many numbers the source ends in, if it does not say whether they are logits or quantities."""
    never_negative: bool = False
    """Whether a lone bare number comes straight from a ReLU or a scaled sigmoid, as no logit does."""
    routings: list[Routing] | None = None
    """The routing of each tree, if the trees are XGBoost's."""


class ImportedModel(FloatModel, frozen=True, dict=True):
    """A FloatModel with an `Origin`. That is not a field, so the model is stored like any other."""


def origin_of(model: FloatModel) -> Origin:
    return getattr(model, "origin", Origin(named=model.features != default_names(len(model.features))))
