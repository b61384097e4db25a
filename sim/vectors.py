"""Input codes that try a circuit where a table's rows do not go, and how many make about a minute's work.

That number depends only on the engine and the core, never on a clock, so that a seed gives one sample.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from ..common.arrays import Ints
from ..hdl.core import Core
from ..hdl.parallel import ParallelCore
from ..quantize.circuit.cells import Kind
from ..spec.chain import Chain
from ..spec.formats import field_ends
from ..spec.front.bank.resonators import BankFront
from ..spec.front.base import FrontEnd
from ..spec.model import FixedModel

MAX_VECTORS = 10_000_000
MAX_CORNERS = 256
MANY_TABLES = 100
"""From so many lookup tables, `compiled` runs a core as `netlist` does: 650 take a minute to compile."""
LEAST_FRAMES = 6
"""The fewest frames or windows that make a whole comparison: of rows, of worst cases, and with stalls."""
_MAX_EDGES = 4096  # a few for each threshold of a large ensemble
_LEAST_VECTORS = 20
_FRONT_END_SIZE = 30  # it slows a simulator as much as a parallel core of this many cells
_LINK_BYTES = 8  # framing and checksum around each word on the UART

# Clock cycles in a minute for a core of no size, and the size (in the circuit's cells) at which that halves.
_SPEEDS = {
    "amaranth": (1_000_000, 16),
    "compiled": (300_000_000, 130),
    "netlist": (20_000_000, 50),
    "bitstream": (20_000_000, 260),
}
# The same cycles behind a filter bank, whose processor changes most of its wires in every clock.
_BANK_SPEEDS = {"amaranth": 200_000, "compiled": 240_000_000, "netlist": 15_000_000, "bitstream": 18_000_000}
_BITSTREAM_CYCLES_A_BYTE = 120  # ten bits of twelve clocks
_BOARD_BYTES = 2_000_000  # a third of a minute at the default baud rate
_BOARD_CYCLES = 600_000_000  # 50 seconds of the slowest board's clock


def corner_codes(model: FixedModel, rng: np.random.Generator) -> Ints:
    """Returns corners of the input ranges, most telling first: all of them if at most `MAX_CORNERS`.

    They start with those at which each value of the first operation, if it is a sum, is least and greatest.
    """
    low, high = field_ends(model.inputs)
    used = np.flatnonzero(low != high)
    upper = [np.zeros(len(low), dtype=bool), np.ones(len(low), dtype=bool)]
    for first in model.ops[:1]:
        raised = np.where(np.eye(len(low), dtype=bool), high, low)  # one feature at a time
        for slopes in first.apply(raised.T) - first.apply(low[:, None]):
            upper += [slopes > 0, slopes < 0]
    if 2 ** len(used) <= MAX_CORNERS:
        others = np.zeros((2 ** len(used), len(low)), dtype=bool)
        others[:, used] = list(itertools.product([False, True], repeat=len(used)))
    else:
        others = rng.random((MAX_CORNERS, len(low))) < 0.5
    corners = np.where(np.concatenate([upper, others]), high, low)
    _, firsts = np.unique(corners, axis=0, return_index=True)
    return corners[np.sort(firsts)][:MAX_CORNERS]


def uniform_codes(model: FixedModel, count: int, rng: np.random.Generator) -> Ints:
    low, high = field_ends(model.inputs)
    return rng.integers(low, high + 1, (count, len(low)))


def bisect_codes(
    model: FixedModel,
    side: Callable[[Ints], np.ndarray],
    count: int,
    rng: np.random.Generator,
    *,
    to_the_edge: bool = False,
) -> Ints:
    """Returns codes at every distance from a change in `side`, or only at its very edge.

    Pairs of codes on different sides are bisected, each for a random number of steps unless `to_the_edge`.
    """
    near, far = uniform_codes(model, count, rng), uniform_codes(model, count, rng)
    sides = side(near)
    # Uniform codes seldom pass a threshold near the end of its range.
    for other in itertools.chain(
        (uniform_codes(model, count, rng) for _ in range(3)), field_ends(model.inputs)
    ):
        far = np.where((side(far) == sides)[:, None], other, far)
    most = max(field.bits for field in model.inputs) + 2
    steps = rng.integers(most if to_the_edge else 1, most + 1, count)
    for step in range(most):
        middle = (near + far + rng.integers(0, 2, near.shape)) >> 1
        same = side(middle) == sides
        near = np.where(((step < steps) & same)[:, None], middle, near)
        far = np.where(((step < steps) & ~same)[:, None], middle, far)
    return np.where(rng.random((count, 1)) < 0.5, near, far)


def edge_codes(model: FixedModel, count: int, rng: np.random.Generator) -> Ints:
    """Returns codes on either side of where each value of the first operation turns positive, in turn.

    That is where a threshold is reached, a table's output changes, or a neuron wakes.
    """
    values = rng.permutation(len(model.ranges[1]))
    watched = values[np.arange(count) % len(values)], np.arange(count)
    return bisect_codes(
        model, lambda codes: model.ops[0].apply(codes.T)[watched] > 0, count, rng, to_the_edge=True
    )


def random_codes(model: FixedModel, count: int, rng: np.random.Generator) -> Ints:
    """Returns half near a change of answer, up to a quarter at the first operation's edges, others uniform.

    Uniform codes alone mostly saturate the table, never tie, and never meet a threshold exactly.
    """
    edges = min(count // 4, _MAX_EDGES) if model.ops else 0
    parts = [uniform_codes(model, count - count // 2 - edges, rng)]
    if edges:
        parts.append(edge_codes(model, edges, rng))
    return np.concatenate([*parts, _changing_codes(model, count // 2, rng)])


def _changing_codes(model: FixedModel, count: int, rng: np.random.Generator) -> Ints:
    """Returns codes near a change of label, or near a carry into some bit of a regressor's value."""
    if model.has_label:
        return bisect_codes(model, model.labels, count, rng)
    places = rng.integers(model.outputs[0].bits, size=count)
    return bisect_codes(model, lambda codes: model.predict(codes)[:, 0] >> places, count, rng)


def extreme_samples(front: FrontEnd) -> Iterator[np.ndarray]:
    """Yields frames or windows of the lowest and the highest codes: flat, and in each extreme pattern."""
    low, high = field_ends(front.inputs).astype(np.int16)
    for pattern in itertools.chain([np.zeros(front.samples)], front.extreme_patterns()):
        upper = pattern.astype(bool).reshape(1, -1, 1)
        yield from map(front.admissible, (np.where(upper, high, low), np.where(upper, low, high)))


def worst_samples(chain: Chain, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yields the frames or windows that would show an overflow, and then those that fill every sum."""
    yield from map(chain.front.admissible, chain.built.overflow_samples(chain.predict_features, rng))
    yield from extreme_samples(chain.front)


def random_samples(front: FrontEnd, count: int, rng: np.random.Generator) -> np.ndarray:
    """Returns noise of every loudness about any level, so that logarithms and clamps meet all their cases."""
    low, high = field_ends(front.inputs)
    codes = np.empty((count, front.samples, len(low)), dtype=np.int16)
    for one in codes:
        loudness = (high - low) ** rng.random(len(low))
        one[:] = np.rint(rng.uniform(low, high) + loudness * rng.uniform(-1, 1, one.shape)).clip(low, high)
    return front.admissible(codes)


def vector_budget(engine: str, core: Core) -> int | None:
    """Returns how many vectors the named engine runs by default, or None if it needs no limit."""
    transfers = core.reference.samples
    frame = max(transfers * core.input_packing.size, core.output_packing.size) + _LINK_BYTES
    least = _LEAST_VECTORS if transfers == 1 else LEAST_FRAMES
    if engine == "board":
        return max(min(_BOARD_BYTES // frame, _BOARD_CYCLES // core.interval_cycles), least)
    if engine not in _SPEEDS:
        return None
    each = core.interval_cycles + (frame * _BITSTREAM_CYCLES_A_BYTE if engine == "bitstream" else 0)
    if isinstance(core.reference.front, BankFront):  # one window may take Amaranth minutes
        return max(_BANK_SPEEDS[engine] // each, 1 if engine == "amaranth" else least)
    tables = core.classifier.circuit.count(Kind.LUT) if isinstance(core.classifier, ParallelCore) else 0
    cycles, halving_size = _SPEEDS["netlist" if engine == "compiled" and tables >= MANY_TABLES else engine]
    size = len(core.circuit.cells) if isinstance(core, ParallelCore) else 0  # a serial core hardly grows
    size = size if transfers == 1 else _FRONT_END_SIZE
    return max(cycles * halving_size // (halving_size + size) // each, least)
