"""Which bits of which input codes a graph may read, and the fixed-point model that it becomes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...common.arrays import Floats, Ints
from ...spec.formats import InputFormat
from ...spec.model import FixedModel
from ...spec.ops import Node, TruthTable
from ..goals.domain import Domain
from .compiled.netlist import Graph
from .compiled.packed import Bytes, Indices, Words, pack_bit_of_codes
from .compiled.vectors import LANES

_STEPS_A_DEVIATION = 8  # finer bits look like noise to a table of a few inputs
_MAX_BITS = 12  # for a feature with long tails, whose deviation is a small part of its range
_MOST_OFFERED = 400  # bits: more make each visit slower, and mostly offer noise to fit
_RANKING_ROWS = 10_000  # tell the bits' worth well enough
_PRIOR_ROWS = 10  # in the classes' own shares join each group of rows, which keeps small groups modest
_MEANS_ROUNDS = 6  # of Lloyd's algorithm, after which a pivot hardly moves


@dataclass(frozen=True, eq=False)
class Coding:
    """The input codes. Each spans twice its feature's range, so its top bit can change at any *pivot*.

    A bit costs a cell only if it is read, so the search chooses a feature's precision by the bits it reads.
    Raw inputs keep their own codes.
    """

    domain: Domain
    classes: tuple[str, ...]
    spread: Floats
    pivots: Floats
    widths: tuple[int, ...]
    features: Indices
    """For each of the graph's input bits, its feature."""
    places: Indices
    """And its place in that feature's code."""
    worth: Floats
    """And what it tells of the label, beyond the higher bits, in nats."""

    @classmethod
    def of(
        cls, domain: Domain, classes: tuple[str, ...], rows: Floats, labels: Ints, class_weights: Floats
    ) -> "Coding":
        """Returns a coding that offers every bit or, of a wide table, those that tell most of the label."""
        spread, spans = rows.std(axis=0), np.ldexp(4.0, domain.exponents)
        steps = _STEPS_A_DEVIATION * spans / np.maximum(spread, spans / 2**_MAX_BITS)
        widths = [min(round(math.log2(count)), _MAX_BITS) for count in steps]
        pivots = np.median(rows, axis=0)
        if domain.integers:  # whole numbers have no finer bits
            widths = (np.minimum(widths, domain.exponents + 2) * (spread > 0)).tolist()
        else:
            widths = [domain.field(n, bits).bits for n, bits in enumerate(widths)]
            # Halfway to the mean, so that a feature with few values is not split at the commonest of them.
            pivots = (pivots + rows.mean(axis=0)) / 2
        # An even sample, in which a class counts for as much as its weight says.
        reach, count = np.cumsum(class_weights[labels]), min(len(rows), _RANKING_ROWS)
        sample = np.searchsorted(reach, (np.arange(count) + 0.5) * reach[-1] / count)
        rows, labels = rows[sample], labels[sample]
        if sum(widths) > _MOST_OFFERED:  # most features will offer one bit, and its pivot cannot move
            pivots = (np.median(rows, axis=0) + _two_means(rows)) / 2
        features = np.repeat(np.arange(len(widths), dtype=np.int32), widths)
        places = np.concatenate([np.arange(width, dtype=np.int32) for width in widths])
        every = cls(domain, classes, spread, pivots, tuple(widths), features, places, np.zeros(0))
        worth = np.concatenate([every._worth(n, column, labels) for n, column in enumerate(rows.T)])
        offered = np.sort(np.argsort(-worth, kind="stable")[:_MOST_OFFERED])
        return replace(every, features=features[offered], places=places[offered], worth=worth[offered])

    @property
    def scores(self) -> int:
        """How many classes have voters. One of two is enough."""
        return len(self.classes) if len(self.classes) > 2 else 1

    def _worth(self, feature: int, values: Floats, labels: Ints) -> Floats:
        """Returns the mutual information with the label that each bit adds to the best coarser code."""
        codes, cells = np.unique(self.field(feature).encode(values)[0], return_inverse=True)
        shape = len(codes), len(self.classes)
        counts = np.bincount(
            np.ravel_multi_index((cells, labels), shape), minlength=math.prod(shape)
        ).reshape(shape)
        starts = [np.unique(codes >> place, return_index=True)[1] for place in range(self.widths[feature])]
        known = [_log_likelihood(np.add.reduceat(counts, one)) for one in (*starts, np.zeros(1, dtype=int))]
        coarser = np.maximum.accumulate(known[:0:-1])[::-1]
        return (known[:-1] - coarser) / len(values)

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

    def _formats(self, features: Sequence[int]) -> Floats:
        return np.array(
            [(one.offset, 2.0**one.frac, *one.range) for one in map(self.field, features)], dtype=float
        )

    @cached_property
    def _all_formats(self) -> Floats:
        return self._formats(range(len(self.widths)))

    def encode(self, values: np.ndarray) -> Words:
        """Returns a packed row of input bits for each column of `values`, whose rows are the features."""
        rows = np.zeros((values.shape[1], -(-len(self.features) // LANES)), dtype=np.int64)
        signals = np.arange(len(self.features), dtype=np.int32)
        pack_bit_of_codes(
            np.ascontiguousarray(values), self._all_formats, signals, self.features, self.places, rows
        )
        return rows

    def recode(self, feature: int, values: Floats, rows: Words) -> None:
        """Writes one feature's bits into packed rows, given its values."""
        signals = np.flatnonzero(self.features == feature).astype(np.int32)
        pack_bit_of_codes(
            values[None], self._formats([feature]), signals, 0 * signals, self.places[signals], rows
        )

    def model(self, graph: Graph) -> FixedModel:
        """Returns the model of a tidy graph whose outputs are the label's bits."""
        read, dropped = graph.levels[: graph.bits] == 0, np.array(self.widths)
        np.minimum.at(dropped, self.features[read], self.places[read])
        dropped *= not self.domain.raw
        fields = [self.field(feature, bits) for feature, bits in enumerate(dropped.tolist())]
        places = [*zip(self.features.tolist(), (self.places - dropped[self.features]).tolist(), strict=True)]
        places += [(len(fields) + n, 0) for n in range(len(graph.tables) - graph.bits)]
        nodes = [
            Node(tuple(places[n] for n in inputs[:arity]), tuple(table >> a & 1 for a in range(1 << arity)))
            for inputs, arity, table in zip(
                *(one[graph.bits :].tolist() for one in (graph.inputs, graph.arities, graph.tables)),
                strict=True,
            )
        ]
        label = Node(tuple(places[n] for n in graph.outputs), tuple(label_codes(len(self.classes)).tolist()))
        table = TruthTable((*nodes, label), (len(fields) + len(nodes),))
        return FixedModel(tuple(fields), self.classes, (table,), decision="index")


def _log_likelihood(counts: Ints) -> float:
    """Returns the labels' leave-one-out log-likelihood, given a row of class counts for each group."""
    prior, sizes = _PRIOR_ROWS * counts.sum(axis=0) / counts.sum(), counts.sum(axis=1, keepdims=True)
    chances = (counts - 1 + prior) / (sizes - 1 + _PRIOR_ROWS)
    return float(counts[counts > 0] @ np.log(chances[counts > 0]))


def _two_means(rows: Floats) -> Floats:
    """Returns for each feature the value halfway between the means of those below it and those above."""
    pivots = rows.mean(axis=0)
    for _ in range(_MEANS_ROUNDS):
        above = rows > pivots
        highs, count = (rows * above).sum(axis=0), above.sum(axis=0)
        high, low = (
            highs / np.maximum(count, 1),
            (rows.sum(axis=0) - highs) / np.maximum(len(rows) - count, 1),
        )
        pivots = np.where(count, (low + high) / 2, pivots)
    return pivots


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
