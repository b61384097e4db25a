"""What the objectives of XGBoost and LightGBM make of the sum of a row's leaves."""

from collections.abc import Mapping
from typing import NamedTuple

from ....common.errors import InputError
from ...tasks.losses import Head
from ..weights import refuse_link

_EXPONENTIAL = "the exponential"


class Objectives(NamedTuple):
    """One library's objectives."""

    library: str
    heads: Mapping[str, Head | None]
    """The head that each objective which can be imported gives. None stands for logits."""
    links: Mapping[str, str]
    """The regression objectives whose value is a function of the sum, and that function."""
    for_classes: str
    for_values: str
    """With `for_classes`, the objectives to recommend."""

    def head_of(self, objective: str) -> Head | None:
        subject = f"{self.library}'s objective {objective}"
        if objective in self.links:
            refuse_link(subject, self.links[objective], f"Train it with {self.for_values}")
        if objective not in self.heads:
            raise InputError(
                f"{subject} cannot be imported; use {self.for_classes}, or for a quantity {self.for_values}"
            )
        return self.heads[objective]

    def check_wrapped(self, objective: str, wrapper: object, *, regresses: bool) -> None:
        """Refuses a regressor's object with a classifier's objective, and the reverse."""
        if (self.head_of(objective) == "value") == regresses:
            return
        subject = f"the {type(wrapper).__name__} with the objective {objective}"
        if regresses:
            remedy = f"Train it with {self.for_values}, or import its Booster as a classifier"
            refuse_link(subject, "the logistic function", remedy)
        raise InputError(f"{subject} cannot be imported; use {self.for_classes}")


XGBOOST = Objectives(
    "XGBoost",
    {
        "binary:logistic": None,
        "multi:softprob": None,
        "multi:softmax": None,
        "reg:squarederror": "value",
        "reg:squaredlogerror": "value",  # whose logarithm is only in the loss
        "reg:pseudohubererror": "value",
        "reg:absoluteerror": "value",
        "reg:quantileerror": "value",
    },
    dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), _EXPONENTIAL)
    | {"reg:logistic": "the logistic function"},
    for_classes="binary:logistic or multi:softprob",
    for_values="reg:squarederror or reg:absoluteerror",
)
LIGHTGBM = Objectives(
    "LightGBM",
    {
        "binary": None,
        "cross_entropy": None,
        "multiclass": None,
        "multiclassova": "margin",  # a sigmoid for each class is not a softmax, so it keeps its raw scores
        "regression": "value",
        "regression_l1": "value",
        "huber": "value",
        "fair": "value",
        "quantile": "value",
        "mape": "value",
    },
    dict.fromkeys(("poisson", "gamma", "tweedie"), _EXPONENTIAL) | {"cross_entropy_lambda": "the softplus"},
    for_classes="binary or multiclass",
    for_values="regression or regression_l1",
)
