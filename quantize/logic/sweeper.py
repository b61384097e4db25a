"""Owns the arrays that the compiled loops work in, and runs them on a graph and some of a pool's points."""

import numpy as np

from .compiled.losses import Loss, Stakes, measure, take_targets
from .compiled.netlist import Graph, simulate
from .compiled.packed import ENTRIES, MAX_INPUTS, Indices, Singles, to_columns
from .compiled.state import Rules, Scratch, Wires
from .compiled.sweep import sweep
from .compiled.vectors import BLOCK, LANES, WORD_LANES, aligned
from .compiled.wiring import ADDED_AT_ONCE, COUNT_BITS, GROUPS, Sample
from .graph import nodes_of, padded
from .pool import Draw, Pool

_PIECE = 1 << 14  # points that are measured at a time, so that their columns stay in the processor's cache


class Sweeper:
    """Serves graphs of up to so many signals, spare nodes included, on up to so many points at a time."""

    def __init__(self, signals: int, classes: int, points: int, draws: int, rng: np.random.Generator) -> None:
        self.signals, self.points, self.rng = signals, points, rng
        # Rows of a power of two of bytes would compete for the same places in the cache.
        words, room, lanes = points // LANES + WORD_LANES, points + LANES, -(-signals // BLOCK) * BLOCK

        def singles(*shape: int) -> Singles:
            return aligned(shape, np.float32)

        def indices(*shape: int) -> Indices:
            return np.zeros(shape, dtype=np.int32)

        self.loss = Loss(
            0, indices(0), singles(0), singles(0), singles(room), singles(classes, room), singles(room),
            singles(classes, room), singles(room), singles(room),
        )  # fmt: skip
        dither = rng.random(2 * room, dtype=np.float32)
        self._stakes = Stakes(
            singles(room), indices(room), aligned(words, np.int64), dither, indices(signals)
        )
        self._sample = Sample(
            points=indices(draws + 1),
            signs=np.zeros(draws, dtype=np.int8),
            groups=np.zeros(draws, dtype=np.uint8),
            grouped=indices(draws + GROUPS * ADDED_AT_ONCE),
            sizes=indices(GROUPS),
            ends=indices(GROUPS),
            rows=aligned((points + 1, lanes // LANES), np.int64),
            planes=aligned((COUNT_BITS, WORD_LANES), np.int64),
            ones=aligned((GROUPS, lanes + LANES), np.int16),
            net=aligned((ENTRIES, LANES), np.int16),
            prices=singles(lanes),
            scores=singles(LANES),
        )
        self._scratch = Scratch(
            columns=aligned((2 * signals + 2, words), np.int64),
            addresses=aligned(room, np.uint8),
            partial=singles(4, ENTRIES),
            sums=singles(2, ENTRIES),
            inputs=indices(3, 2 * MAX_INPUTS),
            refunds=singles(MAX_INPUTS),
        )
        self._tile, self._stack = aligned((LANES, WORD_LANES), np.int64), indices((MAX_INPUTS + 1) * signals)
        self._places = np.arange(signals, dtype=np.int32)

    def use_loss(self, roots: int, owners: Indices, steps: Singles, bases: Singles) -> None:
        self.loss = self.loss._replace(roots=roots, owners=owners, steps=steps, bases=bases)

    def _simulate(self, graph: Graph, pool: Pool, points: Indices) -> None:
        # The compiled loops check no bounds.
        assert len(graph.tables) <= self.signals and len(points) <= self.points and not len(points) % BLOCK
        to_columns(pool.rows, points, graph.bits, self._scratch.columns, self._tile)
        simulate(graph, self._scratch.columns, len(points) // LANES)

    def outputs(self, graph: Graph, pool: Pool, points: Indices) -> np.ndarray:
        """Returns a row of 0s and 1s for each output, at these points, which fill whole blocks."""
        self._simulate(graph, pool, points)
        words = self._scratch.columns[graph.outputs, : len(points) // LANES]
        return np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")

    def load(self, graph: Graph, pool: Pool, points: Indices) -> Singles:
        """Simulates the graph at these points, which fill whole blocks. Returns the loss's chances there."""
        assert len(self.loss.owners) == (len(graph.outputs) if self.loss.roots else 1 << len(graph.outputs))
        self._simulate(graph, pool, points)
        take_targets(pool.targets, points, self.loss)
        measure(self.loss, graph.outputs, self._scratch.columns, self._places, len(points) // LANES)
        return self.loss.chances[: len(points)]

    def chances(self, graph: Graph, pool: Pool, points: Indices) -> Singles:
        """Returns what `load` does, for any number of blocks."""
        step = min(_PIECE, self.points)
        pieces = (points[start : start + step] for start in range(0, len(points), step))
        return np.concatenate([self.load(graph, pool, piece).copy() for piece in pieces])

    def sweep(
        self, graph: Graph, pool: Pool, draw: Draw, rules: Rules, visits: Indices
    ) -> tuple[Graph, Indices]:
        """Returns a changed copy of a levelled graph, and its nodes in an order that follows their inputs."""
        self.load(graph, pool, draw.points)
        self.loss.weights[: len(draw.points)] = draw.weights
        starts = np.searchsorted(graph.levels[graph.bits :], np.arange(graph.levels[-1] + 2)) + graph.bits
        starts[0] = 0
        spare = min(self.signals - len(graph.tables), max(rules.room, 0) + 1, len(visits))
        graph = padded(graph, spare)
        # A dead node brings back its own cell and, at a guess, one for every other input.
        revival = (1 + graph.arities / 2).astype(np.float32)
        revival[: graph.bits] = rules.bit_cells
        wires = Wires(starts.astype(np.int32), np.zeros_like(graph.arities), revival, self._stack)
        order, words = nodes_of(graph), len(draw.points) // LANES
        given = (self.loss, self._stakes, self._sample, self._scratch, words, visits, order, self._places)
        return graph, order[: sweep(graph, wires, rules, *given, self._tile, self.rng)]
