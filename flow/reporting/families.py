"""What the report says differently for each family of float model, and of circuit."""

from typing import NamedTuple

from ...common.text import counted
from ...spec.model import FixedModel
from ...spec.ops import Square
from ...train.detection.layer import CentresLayer
from ...train.model import FloatModel, RbfLayer
from ...train.trees.layer import TreeLayer


class FamilyStyle(NamedTuple):
    title: str
    colour: str
    marker: str
    """A matplotlib marker, which tells the families apart without their colours."""


CIRCUIT_FAMILIES = {
    "network": FamilyStyle("network", "#2f78c4", "o"),
    "logic": FamilyStyle("logic graph", "#d9730d", "s"),
    "trees": FamilyStyle("trees", "#2e9c5c", "^"),
    "centres": FamilyStyle("centres", "#8a5fbf", "D"),
}
_LINEAR_MODELS = {"margin": "linear SVM", "value": "linear regressor"}


def describe_model(model: FloatModel) -> str:
    first = model.layers[0]
    if isinstance(first, TreeLayer):
        return first.describe()
    if isinstance(first, RbfLayer):
        return f"RBF kernel SVM with {counted(first.shape[0], 'support vector')}"
    if isinstance(first, CentresLayer):
        count = len(first.centres)
        return f"distance to the nearest of {count:,} centres" if count > 1 else "distance to one centre"
    if len(model.layers) == 1:
        return _LINEAR_MODELS.get(model.head, "linear classifier")
    sizes = [len(model.features), *(layer.shape[0] for layer in model.layers)]
    return "-".join(map(str, sizes)) + " MLP" + " with tanh or sigmoid" * model.has_tanh


def has_margins(model: FloatModel) -> bool:
    """Returns whether the scores are an SVM's, with margins at 1 and -1."""
    return model.head == "margin" and not (model.is_forest or model.detects)


def has_squares(fixed: FixedModel) -> bool:
    """Returns whether a circuit measures distances, as only a rounded kernel or set of centres does."""
    return any(isinstance(op, Square) for op in fixed.ops)
