"""What training is asked for."""

import math
from collections.abc import Mapping
from functools import partial
from numbers import Integral, Real
from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec
import numpy as np

from ..common.arrays import Floats, Ints
from ..common.errors import InputError
from ..common.flag import Flag, numbers
from ..common.text import listed, quoted
from ..datasets.labels.classes import find_class, spell
from ..datasets.options import parse_size

ModelKind = Literal["mlp", "svm", "rbf", "trees"]
Optimizer = Literal["adam", "full-batch", "mini-batch"]
Init = Literal["he", "small"]

_WHOLE_RANGES = {
    "seed": (0, 2**64 - 1),
    "epochs": (1, 1_000_000),
    "batch_size": (1, 2**31),
    "patience": (0, 1_000_000),
    "support_vectors": (2, 1024),
    "trees": (1, 10_000),
    "depth": (1, 16),
}
MAX_HIDDEN_LAYERS = 16
MAX_WARP = 8  # at which a matrix entry moves by about a half, and many images are folded flat
WIDE = 64  # features; with more, a network needs shorter steps, and its arithmetic is what takes the time
MAX_WEIGHT_RATIO = 1e9  # between two classes; no table has rows enough to need more
FALSE_ALARMS = 0.01

ClassWeight = Literal["balanced"] | Mapping[str, float]
Ranges = Mapping[str, tuple[float, float]]
FOR_ANY_MODEL = ("seed", "class_weight", "threshold", "false_alarms", "ranges", "shape", "warp")
"""The options that no one family owns, and that an imported model takes too."""


class Counts(NamedTuple):
    """The counts that defaults depend on; `rows` are the training rows."""

    rows: int
    features: int
    classes: int

    @property
    def wide(self) -> bool:
        return self.features > WIDE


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
_SHAPE_FLAG = Flag(
    "The table's features are the pixels of an image, row by row, so training may warp them.",
    "WxH",
    parse=partial(parse_size, "--shape"),
)
_FALSE_ALARMS_FLAG = Flag(
    f"The share of unseen normal rows that may raise a detector's alarm.  (default: {FALSE_ALARMS})", "P"
)
_WARP_FLAG = Flag("How strongly to warp those images; 0 for not at all.  (default: chosen by trial)", "X")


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
    false_alarms: Annotated[float | None, _FALSE_ALARMS_FLAG] = None
    ranges: Annotated[Ranges | None, RANGE_FLAG] = None
    shape: Annotated[tuple[int, int] | None, _SHAPE_FLAG] = None
    warp: Annotated[float | None, _WARP_FLAG] = None

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            if (value := getattr(self, name)) is not None or name == "seed":
                msgspec.structs.force_setattr(self, name, _checked(name, value))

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


def _checked(name: str, value: Any) -> Any:
    """Returns an option's value as the plain type that is stored, and refuses a bad value."""

    def require(is_good: bool, rule: str) -> None:
        if not is_good:
            raise InputError(f"{flag(name)} {rule}, not {value!r}")

    match name:
        case "model" | "optimizer" | "init":
            choices = get_args({"model": ModelKind, "optimizer": Optimizer, "init": Init}[name])
            require(value in choices, f"must be one of {', '.join(choices)}")
        case _ if name in _WHOLE_RANGES:
            least, most = _WHOLE_RANGES[name]
            is_whole = isinstance(value, Integral)
            require(is_whole and least <= value <= most, f"must be a whole number from {least} to {most}")
            return int(value)
        case "rate" | "gamma":
            require(_is_finite(value) and value > 0, "must be a finite number above 0")
            return float(value)
        case "regularization":
            require(_is_finite(value) and value >= 0, "must be a finite number of 0 or more")
            return float(value)
        case "threshold":
            require(_is_finite(value), "must be a finite number")
            return float(value)
        case "false_alarms":
            require(_is_finite(value) and 0 < value <= 0.5, "is a share above 0 and up to 0.5, such as 0.01")
            return float(value)
        case "hidden":
            sizes = value if isinstance(value, tuple | list) else (value,)
            fits = len(sizes) <= MAX_HIDDEN_LAYERS and all(
                isinstance(n, Integral) and int(n) > 0 for n in sizes
            )
            require(fits, f"takes up to {MAX_HIDDEN_LAYERS} layer sizes of 1 or more")
            return tuple(map(int, sizes))
        case "class_weight" if not (isinstance(value, str) and value == "balanced"):
            weights: Any = _parse_class_weight([value]) if isinstance(value, str) else value
            fits = isinstance(weights, Mapping) and all(_is_finite(w) and w > 0 for w in weights.values())
            require(fits, "takes `balanced`, or labels with weights above 0")
            return {spell(label): float(weight) for label, weight in weights.items()} or None
        case "ranges":
            return checked_ranges(value or {}) or None
        case "shape":
            sides = parse_size("--shape", value) if isinstance(value, str) else value
            fits = isinstance(sides, tuple | list) and len(sides) == 2
            fits = fits and all(isinstance(side, Integral) and int(side) > 0 for side in sides)
            require(fits, "takes a width and a height of 1 pixel or more")
            return int(sides[0]), int(sides[1])
        case "warp":
            require(_is_finite(value) and 0 <= value <= MAX_WARP, f"must be a number from 0 to {MAX_WARP}")
            return float(value)
    return value


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def flag(name: str) -> str:
    """Returns an option's name on the command line."""
    return "--" + name.replace("_", "-")
