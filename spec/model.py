"""The fixed-point model: the specification that all hardware must equal, bit for bit."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import ClassVar, Literal

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ..common.arrays import Floats, Ints, as_rows
from ..common.errors import InputError
from ..common.limits import MIN_CLASSES
from .decision import Decision, Index, Value, decision_for
from .formats import MAX_FRAC, InputFormat, OutputFormat, Range, check_fields
from .front.base import FrontEnd, IdentityFront
from .ops import Op
from .outputs import LABEL, Outputs
from .unknown import UnknownCheck

_CHUNK_ROWS = 1 << 12  # keeps a small network's intermediate values in the processor's cache


class Readout(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The outputs beside any label: `ops` applied to the scores, worth `2**-frac` a step."""

    name: Literal["probability", "score", "value"]
    frac: int
    ops: tuple[Op, ...] = ()
    offset: float | msgspec.UnsetType = msgspec.UNSET
    """What the code 0 of a value stands for."""


class FixedModel(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Input formats and integer operations that end in scores.

    `decision_op` gives the label from the exact scores. A regressor has no classes and no label. A model
    whose values could pass 64 bits for any input code is refused.
    """

    inputs: tuple[InputFormat, ...]
    classes: tuple[str, ...]
    ops: tuple[Op, ...]
    readout: Readout | None = None
    # A field that is unset is no part of the fingerprint.
    decision: Literal["index", "value"] | msgspec.UnsetType = msgspec.UNSET
    unknown: UnknownCheck | msgspec.UnsetType = msgspec.UNSET
    """The check that the host or a front end makes beside the model. Its own circuit does not change."""

    def __post_init__(self) -> None:
        if not self.inputs or (self.has_label and len(self.classes) < MIN_CLASSES):
            raise InputError("a model needs at least one input and two classes")
        if self.unknown:
            self.unknown.check_fits(len(self.inputs))
        scores = len(self.ranges[-1])
        if not self.has_label:
            offset = self.readout.offset if self.readout and self.readout.name == "value" else None
            if scores != 1 or self.classes or not (isinstance(offset, float) and math.isfinite(offset)):
                raise InputError("a regressor has no classes, and ends in one value with a finite offset")
        elif self.decision_op == Index():
            low, high = self.ranges[-1][0]
            if scores != 1 or self.readout or low < 0 or high >= len(self.classes):
                raise InputError(f"the model must end in one index into its {len(self.classes)} classes")
        elif scores != self.decision_op.scores:
            raise InputError(f"{scores} scores do not suit {len(self.classes)} classes")
        if self.readout and (len(self.readout_ranges[-1]) != scores or abs(self.readout.frac) > MAX_FRAC):
            raise InputError("a readout needs one output for each score, and a scale within range")

    # With these four, a model alone has the interface of a `Chain`.
    samples: ClassVar[int] = 1

    @property
    def front(self) -> FrontEnd:
        return IdentityFront(self.inputs)

    built = front

    @property
    def model(self) -> "FixedModel":
        return self

    @property
    def decision_op(self) -> Decision:
        if not self.decision:
            return decision_for(len(self.classes))
        return Index() if self.decision == "index" else Value()

    @property
    def has_label(self) -> bool:
        return self.decision != "value"

    @cached_property
    def ranges(self) -> tuple[tuple[Range, ...], ...]:
        """Bounds for any input codes: entry `n` is on what goes into `ops[n]`, the last on the scores."""
        return _propagate(tuple(field.range for field in self.inputs), self.ops)

    @cached_property
    def readout_ranges(self) -> tuple[tuple[Range, ...], ...]:
        """The same bounds, from the scores through the readout's operations."""
        return _propagate(self.ranges[-1], self.readout.ops if self.readout else ())

    @property
    def steps(self) -> list[tuple[Op, tuple[Range, ...]]]:
        """Every operation, the readout's last, with the ranges of what goes into it."""
        ops = self.ops + (self.readout.ops if self.readout else ())
        return list(zip(ops, self.ranges[:-1] + self.readout_ranges[:-1], strict=True))

    @cached_property
    def outputs(self) -> tuple[OutputFormat, ...]:
        """Any label, then the readout's values."""
        label = OutputFormat(LABEL, (len(self.classes) - 1).bit_length(), signed=False, frac=0)
        return (label,) * self.has_label + self.readout_outputs

    @cached_property
    def readout_outputs(self) -> tuple[OutputFormat, ...]:
        if self.readout is None:
            return ()
        ranges = self.readout_ranges[-1]
        names = [f"{self.readout.name}{n if len(ranges) > 1 else ''}" for n in range(len(ranges))]
        return tuple(
            OutputFormat(name, max(span.bits, 1), span.signed, self.readout.frac, self.readout.offset)
            for name, span in zip(names, ranges, strict=True)
        )

    @cached_property
    def fingerprint(self) -> bytes:
        """The SHA-256 of all that the model's circuit computes."""
        return hashlib.sha256(msgspec.json.encode(self.unchecked)).digest()

    @property
    def unchecked(self) -> "FixedModel":
        """The model without its check for unknown input."""
        return msgspec.structs.replace(self, unknown=msgspec.UNSET) if self.unknown else self

    def encode(self, rows: ArrayLike) -> tuple[Ints, int]:
        """Returns the input codes for rows of feature values, and how many values were clamped."""
        x = as_rows(rows, len(self.inputs))
        codes, clamped = np.empty(x.shape, dtype=np.int64), 0
        for chunk in _chunks(len(x)):
            columns, count = self._encode(x[chunk])
            codes[chunk] = columns.T
            clamped += count
        return codes, clamped

    def _encode(self, rows: Floats) -> tuple[Ints, int]:
        """Returns the codes with shape (inputs, rows), and how many values were clamped."""
        columns, clamped = np.zeros(rows.shape[::-1], dtype=np.int64), 0
        for column, field in enumerate(self.inputs):
            if field.bits:  # an unused feature's only code is 0
                columns[column], count = field.encode(rows[:, column])
                clamped += count
        return columns, clamped

    def check_codes(self, codes: ArrayLike) -> np.ndarray:
        """Returns `codes` as an integer array of shape (rows, inputs), each within its field."""
        array = np.asarray(codes)
        if array.ndim != 2 or array.shape[1] != len(self.inputs) or array.dtype.kind not in "iu":
            raise InputError(
                f"expected integer codes of shape (rows, {len(self.inputs)}), not {array.dtype} {array.shape}"
            )
        return check_fields(self.inputs, array)

    def predict(self, codes: ArrayLike) -> Ints:
        """Returns the output codes for rows of input codes, with a column for each of `outputs`."""
        array = self.check_codes(codes)
        result = np.empty((len(array), len(self.outputs)), dtype=np.int64)
        for chunk in _chunks(len(array)):
            self._predict(np.ascontiguousarray(array[chunk].T, dtype=np.int64), result[chunk])
        return result

    def _predict(self, columns: Ints, result: Ints) -> None:
        """Fills `result` with the output codes, for input codes with shape (inputs, rows)."""
        scores = run_ops(self.ops, columns)
        if not isinstance(decision := self.decision_op, Value):
            result[:, 0] = decision.apply(scores.T)
        if self.readout:
            result[:, int(self.has_label) :] = run_ops(self.readout.ops, scores).T

    def labels(self, codes: ArrayLike) -> Ints:
        """Returns the index of a class for each row of input codes."""
        return self.read(self.predict(codes)).labels

    def run(self, rows: ArrayLike, as_given: Floats | None = None) -> Outputs:
        """Returns the outputs for rows of feature values, which of them are unknown, and what was clamped.

        If the rows have had outliers clamped already, the check reads them `as_given`.
        """
        x = as_rows(rows, len(self.inputs))
        result, clamped = np.empty((len(x), len(self.outputs)), dtype=np.int64), 0
        for chunk in _chunks(len(x)):
            columns, count = self._encode(x[chunk])
            self._predict(columns, result[chunk])
            clamped += count
        return replace(self.read(result, x if as_given is None else as_given), clamped=clamped)

    def read(self, codes: Ints, rows: Floats | None = None) -> Outputs:
        """Returns output codes, such as `predict` or a circuit gives, as named outputs.

        Given the `rows` of feature values that they answer, it also checks those for unknown input.
        """
        outputs = Outputs(self.outputs, codes)
        if rows is None or not self.unknown:
            return outputs
        fired = self.unknown.fires(rows)
        return replace(outputs, refused=fired & (outputs.labels == 0) if self.unknown.unless_alarm else fired)

    def decode(self, outputs: Ints) -> Floats:
        """Returns the values that the output codes beside any label stand for."""
        return self.read(outputs).values


def _chunks(rows: int) -> list[slice]:
    return [slice(start, start + _CHUNK_ROWS) for start in range(0, rows, _CHUNK_ROWS)]


def _propagate(given: tuple[Range, ...], ops: Sequence[Op]) -> tuple[tuple[Range, ...], ...]:
    return tuple(accumulate(ops, lambda ranges, op: op.ranges(ranges), initial=given))


def run_ops(ops: Sequence[Op], values: Ints) -> Ints:
    for op in ops:
        values = op.apply(values)
    return values
