"""What training is asked for."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec
import numpy as np

from ..common.arrays import Floats, Ints
from ..common.errors import InputError
from ..common.flag import Flag, numbers
from ..common.text import listed, quoted
from ..datasets.labels import find_class, spell

ModelKind = Literal["mlp", "svm", "rbf", "trees"]
Optimizer = Literal["adam", "full-batch", "mini-batch"]
Init = Literal["he", "small"]

MAX_EPOCHS = 1_000_000
MAX_HIDDEN_LAYERS = 16
MAX_SUPPORT_VECTORS = 1024
MAX_TREES = 10_000
MAX_TREE_DEPTH = 16
MAX_WEIGHT_RATIO = 1e9  # between two classes; no table has rows enough to need more

ClassWeight = Literal["balanced"] | Mapping[str, float]
Ranges = Mapping[str, tuple[float, float]]
FOR_ANY_MODEL = ("seed", "class_weight", "threshold", "ranges")
"""The options that no one family owns, and that an imported model takes too."""


class Shape(NamedTuple):
    """The counts that defaults depend on; `rows` are the training rows."""

    rows: int
    features: int
    classes: int


def layer_sizes(text: str) -> tuple[int, ...]:
    return numbers("--hidden", text, int)


def _parse_class_weight(texts: list[str]) -> ClassWeight:
    if texts == ["balanced"]:
        return "balanced"
    weights = {}
    for text in texts:
        pieces = text.split(",")  # unless the comma is part of a label
        for piece in pieces if all("=" in piece for piece in pieces) else [text]:
            label, _, weight = piece.rpartition("=")
            if label in weights:
                raise InputError(f"--class-weight is given twice for {quoted(label)}")
            try:
                weights[label] = float(weight if label else "")
            except ValueError:
                raise InputError(
                    f"--class-weight takes `balanced` alone, or LABEL=W such as fault=10, not {quoted(text)}"
                ) from None
    return weights


def _parse_ranges(texts: list[str]) -> Ranges:
    ranges = {}
    for text in texts:
        name, _, span = text.rpartition("=")
        try:
            low, high = map(float, span.split(":") if name else ())
        except ValueError:
            raise InputError(f"--range takes NAME=LO:HI, such as volts=-1.5:12, not {text!r}") from None
        if name in ranges:
            raise InputError("--range is given twice for one feature")
        ranges[name] = low, high
    return ranges


def checked_ranges(ranges: Ranges) -> dict[str, tuple[float, float]]:
    for name, (low, high) in ranges.items():
        if not (math.isfinite(low) and math.isfinite(high) and low < high):
            raise InputError(f"--range for {name!r} needs finite LO < HI, not {low}:{high}")
    return {name: (float(low), float(high)) for name, (low, high) in ranges.items()}


RANGE_FLAG = Flag(
    "The values that an input must cover; none is clamped as an outlier.",
    "NAME=LO:HI",
    name="--range",
    repeatable=True,
    parse=_parse_ranges,
)
_WEIGHT_FLAG = Flag(
    "What a row of each class is worth; a class left out weighs 1.",
    "balanced|LABEL=W",
    repeatable=True,
    parse=_parse_class_weight,
)


class TrainOptions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An option left at None takes the recipe's value, or else one that suits the model and the table."""

    model: Annotated[
        ModelKind | None, Flag("The kind of model.  (default: mlp)", "|".join(get_args(ModelKind)))
    ] = None
    hidden: Annotated[
        tuple[int, ...] | None, Flag("Neurons in each hidden layer.", "N[,N...]", parse=layer_sizes)
    ] = None
    recipe: Annotated[
        str | None, Flag("A published set-up: mlp-baseline, mlp-he or svm-ordered.", "NAME")
    ] = None
    seed: Annotated[int, Flag("Sets the split, the first weights and the search.", "N")] = 0
    optimizer: Annotated[
        Optimizer | None, Flag("The update rule: adam, full-batch or mini-batch.", "NAME")
    ] = None
    init: Annotated[Init | None, Flag("How an MLP's weights start.", "he|small")] = None
    rate: Annotated[float | None, Flag("The learning rate.", "X")] = None
    epochs: Annotated[int | None, Flag("The most passes over the training rows.", "N")] = None
    batch_size: Annotated[int | None, Flag("Rows in each update.", "N")] = None
    patience: Annotated[int | None, Flag("Epochs without gain before stopping; 0 never stops.", "N")] = None
    regularization: Annotated[float | None, Flag("The L2 penalty, X / 2 * |weights|^2.", "X")] = None
    gamma: Annotated[float | None, Flag("The RBF kernel is exp(-X * standardised distance^2).", "X")] = None
    support_vectors: Annotated[int | None, Flag("The most support vectors that are kept.", "N")] = None
    trees: Annotated[int | None, Flag("The most boosting rounds; each adds a tree to a score.", "N")] = None
    depth: Annotated[int | None, Flag("The most comparisons from a tree's root to a leaf.", "N")] = None
    class_weight: Annotated[ClassWeight | None, _WEIGHT_FLAG] = None
    threshold: Annotated[
        float | None, Flag("The probability, or SVM score, from which the label is positive.", "P")
    ] = None
    ranges: Annotated[Ranges | None, RANGE_FLAG] = None

    def __post_init__(self) -> None:
        for name, choices in (("model", ModelKind), ("optimizer", Optimizer), ("init", Init)):
            value = getattr(self, name)
            if value is not None and value not in get_args(choices):
                raise InputError(f"{flag(name)} must be one of {', '.join(get_args(choices))}, not {value!r}")
        self._check_whole("seed", 0, 2**64 - 1)
        self._check_whole("epochs", 1, MAX_EPOCHS)
        self._check_whole("batch_size", 1, 2**31)
        self._check_whole("patience", 0, MAX_EPOCHS)
        self._check_whole("support_vectors", 2, MAX_SUPPORT_VECTORS)
        self._check_whole("trees", 1, MAX_TREES)
        self._check_whole("depth", 1, MAX_TREE_DEPTH)
        self._check_real("rate", zero=False)
        self._check_real("regularization", zero=True)
        self._check_real("gamma", zero=False)
        if self.hidden is not None:
            self._check_hidden(self.hidden)
        if self.class_weight is not None:
            self._check_class_weight(self.class_weight)
        if self.threshold is not None:
            if not isinstance(self.threshold, Real) or not math.isfinite(self.threshold):
                raise InputError(f"--threshold must be a finite number, not {self.threshold!r}")
            msgspec.structs.force_setattr(self, "threshold", float(self.threshold))
        msgspec.structs.force_setattr(self, "ranges", checked_ranges(self.ranges or {}) or None)

    def _check_whole(self, name: str, least: int, most: int) -> None:
        value = getattr(self, name)
        if value is None and name != "seed":
            return
        if not isinstance(value, Integral) or not least <= int(value) <= most:
            raise InputError(f"{flag(name)} must be a whole number from {least} to {most}, not {value!r}")
        msgspec.structs.force_setattr(self, name, int(value))

    def _check_real(self, name: str, *, zero: bool) -> None:
        value = getattr(self, name)
        if value is None:
            return
        if not isinstance(value, Real) or not math.isfinite(value) or value < 0 or (value == 0 and not zero):
            bound = "of 0 or more" if zero else "above 0"
            raise InputError(f"{flag(name)} must be a finite number {bound}, not {value!r}")
        msgspec.structs.force_setattr(self, name, float(value))

    def _check_hidden(self, given: Any) -> None:
        sizes = given if isinstance(given, tuple | list) else (given,)
        if len(sizes) > MAX_HIDDEN_LAYERS or not all(isinstance(n, Integral) and int(n) > 0 for n in sizes):
            raise InputError(
                f"--hidden takes up to {MAX_HIDDEN_LAYERS} layer sizes of 1 or more, not {given!r}"
            )
        msgspec.structs.force_setattr(self, "hidden", tuple(map(int, sizes)))

    def _check_class_weight(self, given: Any) -> None:
        weights = _parse_class_weight([given]) if isinstance(given, str) else given
        if isinstance(weights, str):
            return
        if not isinstance(weights, Mapping) or not all(
            isinstance(weight, Real) and 0 < float(weight) < math.inf for weight in weights.values()
        ):
            raise InputError(
                f"--class-weight takes `balanced`, or labels with weights above 0, not {given!r}"
            )
        spelled = {spell(label): float(weight) for label, weight in weights.items()}
        msgspec.structs.force_setattr(self, "class_weight", spelled or None)

    def class_weights(self, classes: tuple[str, ...], labels: Ints) -> Floats | None:
        """Returns a weight for each class, or None. `balanced` gives each class of `labels` one total."""
        if self.class_weight is None:
            return None
        if isinstance(self.class_weight, str):
            counts = np.bincount(labels, minlength=len(classes))
            return np.where(counts, len(labels) / np.count_nonzero(counts) / np.maximum(counts, 1), 1.0)
        weights, indices = np.ones(len(classes)), [find_class(label, classes) for label in self.class_weight]
        for (label, weight), index in zip(self.class_weight.items(), indices, strict=True):
            if index is None:
                known = listed(map(quoted, classes))
                raise InputError(f"--class-weight names {quoted(label)}, but the classes are {known}")
            if indices.count(index) > 1:
                raise InputError(f"--class-weight is given twice for {quoted(classes[index])}")
            weights[index] = weight
        if weights.max() / MAX_WEIGHT_RATIO > weights.min():
            raise InputError(f"--class-weight: no weight may be over {MAX_WEIGHT_RATIO:g} times another")
        return weights

    def for_any_model(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FOR_ANY_MODEL}

    def given(self) -> dict[str, object]:
        """Returns the family's own settings that are not None."""
        names = [name for name in self.__struct_fields__ if name not in ("model", "recipe", *FOR_ANY_MODEL)]
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


def flag(name: str) -> str:
    """Returns an option's name on the command line."""
    return "--" + name.replace("_", "-")
