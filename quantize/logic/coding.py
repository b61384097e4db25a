"""Which bits of which input codes a graph reads, and the fixed-point model that it becomes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...common.arrays import Floats
from ...spec.formats import InputFormat
from ...spec.model import FixedModel
from ...spec.ops import Node, TruthTable
from ..goals.domain import Domain
from .graph import Graph
from .packed import Bytes, Words, pack

_STEPS_A_DEVIATION = 8  # finer bits look like noise to a table of a few inputs
_MAX_BITS = 12  # for a feature with long tails, whose deviation is a small part of its range


@dataclass(frozen=True, eq=False)
class Coding:
    """The input codes. Each spans twice its feature's range, so its top bit can change at any *pivot*.

    A bit costs a cell only if it is read, so the search chooses a feature's precision by the bits it reads.
    Raw inputs keep their own codes.
    """

    domain: Domain
    spread: Floats
    pivots: Floats
    widths: tuple[int, ...]

    @classmethod
    def of(cls, domain: Domain, rows: Floats) -> "Coding":
        spread, spans = rows.std(axis=0), np.ldexp(4.0, domain.exponents)
        steps = _STEPS_A_DEVIATION * spans / np.maximum(spread, spans / 2**_MAX_BITS)
        widths = [min(round(math.log2(count)), _MAX_BITS) for count in steps]
        if domain.integers:  # whole numbers have no finer bits
            widths = np.minimum(widths, domain.exponents + 2).tolist()
            return cls(domain, spread, np.median(rows, axis=0), tuple(map(int, widths * (spread > 0))))
        # Halfway to the mean, so that a feature with few values is not split at the commonest of them.
        pivots = (np.median(rows, axis=0) + rows.mean(axis=0)) / 2
        return cls(domain, spread, pivots, tuple(domain.field(n, bits).bits for n, bits in enumerate(widths)))

    def signals(self, feature: int) -> slice:
        start = sum(self.widths[:feature])
        return slice(start, start + self.widths[feature])

    def moved(self, feature: int, deviations: float) -> "Coding":
        pivots = self.pivots.copy()
        pivots[feature] += deviations * self.spread[feature]
        return replace(self, pivots=self.domain.clamp(pivots))

    def field(self, feature: int, dropped: int = 0) -> InputFormat:
        """Returns the feature's format, without its `dropped` lowest bits."""
        width = self.widths[feature] - dropped
        if self.domain.raw or not width:
            return self.domain.field(feature, width)
        frac = width - 2 - int(self.domain.exponents[feature])
        offset = float(self.pivots[feature]) + 2.0 ** (-frac - 1)  # undoes the rounding to nearest
        return InputFormat(self.domain.features[feature], width, True, offset, frac)

    def feature_bits(self, feature: int, values: np.ndarray) -> list[Words]:
        codes = self.field(feature).encode(values)[0].astype(np.uint32)
        return [pack(codes & 1 << bit != 0) for bit in range(self.widths[feature])]

    def bits(self, columns: np.ndarray) -> list[Words]:
        return [bit for n, values in enumerate(columns) for bit in self.feature_bits(n, values)]

    def model(self, graph: Graph, classes: tuple[str, ...]) -> FixedModel:
        """Returns the model of a tidy graph whose outputs are the label's bits."""
        read = {n for gate in graph.gates for n in gate.inputs}
        fields, places = [], []
        for feature, width in enumerate(self.widths):
            used = [bit for bit in range(width) if self.signals(feature).start + bit in read]
            dropped = 0 if self.domain.raw else min(used, default=width)
            fields.append(self.field(feature, dropped))
            places += [(feature, bit - dropped) for bit in range(width)]
        places += [(len(fields) + n, 0) for n in range(len(graph.gates) - graph.bits)]
        nodes = [
            Node(tuple(places[n] for n in inputs), tuple(table >> a & 1 for a in range(1 << len(inputs))))
            for inputs, table in graph.gates[graph.bits :]
        ]
        label = Node(tuple(places[n] for n in graph.outputs), tuple(label_codes(len(classes)).tolist()))
        table = TruthTable((*nodes, label), (len(fields) + len(nodes),))
        return FixedModel(tuple(fields), classes, (table,), decision="index")


def label_codes(classes: int) -> Bytes:
    """Returns the class for each value of the label's bits. A value past the last class loses bits."""
    codes = []
    for value in range(1 << (classes - 1).bit_length()):
        code = 0
        for bit in reversed(range(value.bit_length())):
            if code | value & 1 << bit < classes:
                code |= value & 1 << bit
        codes.append(code)
    return np.array(codes, dtype=np.uint8)
