"""Builds the readout that follows a circuit's scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...spec.formats import InputFormat
from ...spec.model import FixedModel, Readout
from ...spec.ops import Dense, Lookup, Op, Requantize
from ...train.model import FloatModel
from ...train.tasks import Classification
from ...train.tasks.losses import sigmoid
from ..options import QuantizeOptions


@dataclass(frozen=True)
class OutputStage:
    """What the circuit gives beside the label."""

    has_offset: ClassVar[bool] = False
    """Whether the host adds a constant to the output, so that the last bias needs no cells."""
    name: str | None
    table_bits: int = 8
    """The bits of a probability or, for scores, of the factor that scales them."""
    address_bits: int = 9
    cut: float = 0.0
    """The float model's threshold, as a score. The circuit's scores lack it, so the readout adds it back."""

    @classmethod
    def of(cls, model: FloatModel, options: QuantizeOptions) -> "OutputStage":
        if options.label_only:
            return cls(None, cut=model.cut)
        if model.head != "sigmoid":
            return cls("score", math.ceil(-math.log2(options.tolerance)) + 4, cut=model.cut)
        # 512 x 8 is one iCE40 block RAM, and 4096 x 16 about half of an iCEBreaker's.
        bits = options.bits or math.ceil(-math.log2(options.tolerance)) + 3
        address_bits = min(max(bits + 1 - bool(options.bits), 9), 12)
        return cls("probability", min(max(bits, 8), 16), address_bits, model.cut)

    @property
    def absorbs_gain(self) -> bool:
        """Whether the scores may have any common factor, as they may before a table or a bare sign."""
        return self.name != "score"

    @property
    def reach(self) -> float:
        """The logit past which the table's entries no longer change."""
        return (self.table_bits - 0.5) * math.log(2)

    @property
    def error(self) -> float:
        """About the most that the table adds to the error in a probability."""
        if self.name != "probability":
            return 0.0
        return 0.5 ** (self.table_bits + 1) + 0.35 * self.reach * 0.5**self.address_bits

    def finish(
        self, inputs: Sequence[InputFormat], classes: tuple[str, ...], ops: Sequence[Op], step: float
    ) -> FixedModel:
        """Returns the model whose `ops` end in scores that are worth `step` each."""
        return FixedModel(
            tuple(inputs), classes, tuple(ops), self.readout(step, Classification(len(classes)).scores)
        )

    def step_of(self, fixed: FixedModel) -> float:
        """Returns what a step of a model's last sums is worth, if no gain or table follows them."""
        return 2.0**-fixed.readout.frac if fixed.readout else 1.0

    def readout(self, step: float, scores: int, shift: int | None = None) -> Readout | None:
        """Returns the readout of scores worth `step` each. `shift` drops low bits from those given out."""
        if self.name != "score":
            return self._table(step) if self.name else None
        fraction, exponent = math.frexp(step)
        factor, frac = (1, 1) if fraction == 0.5 else (round(fraction * 2**self.table_bits), self.table_bits)
        frac -= exponent + (shift or 0)
        ops = () if shift is None else (Requantize((shift,) * scores),)
        return Readout("score", frac, (*ops, *_affine(scores, factor, round(self.cut * 2.0**frac))))

    def _table(self, step: float) -> Readout:
        half = 1 << self.address_bits - 1
        shift = min(max(math.ceil(math.log2(self.reach / half / step)), 0), 63)
        while half > 1 and half / 2 * step * 2**shift >= self.reach:
            half //= 2
        offset = round(self.cut / step / 2**shift)  # keeps the table centred on a probability of one half
        # Each entry stands for the middle of the scores that share its address.
        middles = (np.arange(-half, half) - float(offset)) * 2.0**shift + (2.0**shift - 1) / 2
        logits, one = middles * step + self.cut, 1 << self.table_bits
        entries = np.minimum(np.floor(sigmoid(logits) * one + 0.5), one - 1).astype(np.int64)
        ops = (Requantize((shift,)), *_affine(1, 1, offset), Lookup(-half, tuple(entries.tolist())))
        return Readout("probability", self.table_bits, ops)


def _affine(count: int, factor: int, constant: int) -> tuple[Op, ...]:
    if factor == 1 and not constant:
        return ()
    return (Dense.of(factor * np.eye(count, dtype=np.int64), np.full(count, constant)),)
