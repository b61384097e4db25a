"""Random front ends, with classifiers whose outputs show every feature's code."""

from itertools import product

import numpy as np
from gatemint.hdl.front.core import ChainCore
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.serial.burst import BurstCore
from gatemint.spec.chain import Chain, extract
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.base import Region
from gatemint.spec.front.image import DETAILS, EXTREMES, ImageFeature, ImageFront
from gatemint.spec.front.pixels import PixelFront
from gatemint.spec.front.signal import SignalFeature, SignalFront
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Node, TruthTable


def image_front(width, height, region, zone, levels, count, rng):
    bare = ImageFront(width, height, Region(*region), *zone, ())
    bands = product((*DETAILS, "mean"), range(1, levels + 1), *map(range, bare.zones))
    offered = [*filter(bare.squares, (ImageFeature(*one) for one in bands)), *map(ImageFeature, EXTREMES)]
    return ImageFront(width, height, bare.region, *zone, _some(offered, count, rng))


def signal_front(channels, bits, window, count, rng):
    levels = range(1, min(window.bit_length(), 9))
    offered = [SignalFeature("detail", *one) for one in product(range(channels), levels)]
    offered += [SignalFeature(*one) for one in product(("swing", "mean"), range(channels))]
    inputs = tuple(InputFormat(f"c{n}", bits, True, 0.0, 0) for n in range(channels))
    return SignalFront(inputs, window, _some(offered, count, rng))


def _some(offered, count, rng):
    return tuple(offered[n] for n in rng.permutation(len(offered))[:count])


def noise(front, count, rng):
    """Codes of every loudness, so that the features span many powers of two."""
    low, high = np.array([field.range for field in front.inputs]).T
    loudness = 0.5 ** rng.uniform(0, 7, (count, 1, len(low)))
    values = rng.uniform(0, 1, (count, 1, len(low))) + loudness * rng.uniform(
        -1, 1, (count, front.samples, len(low))
    )
    return np.rint(low + (high - low) * values.clip(0, 1)).astype(np.int64)


def revealing_chain(front, rng, *, exact=False):
    """Each score is one feature's code. Unless `exact`, the formats vary, and clamp some of `noise`."""
    middles = np.median(extract(front, noise(front, 9, rng)), axis=0)
    inputs = [
        InputFormat(name, span.bits, False, 0.0, 0)
        if exact
        else InputFormat(
            name,
            int(rng.integers(8)),
            bool(rng.integers(2)),
            middle + rng.uniform(-9, 9),
            int(rng.integers(-4, 2)),
        )
        for name, span, middle in zip(front.names, front.ranges, middles.tolist(), strict=True)
    ]
    scores = max(len(inputs), 3)
    dense = Dense.of(np.eye(scores, len(inputs)), np.zeros(scores))
    return Chain(
        front, FixedModel(tuple(inputs), tuple(f"k{n}" for n in range(scores)), (dense,), Readout("score", 0))
    )


def chain_core(chain, kind="parallel"):
    return ChainCore(
        chain, ParallelCore(chain.model, stages=1) if kind == "parallel" else BurstCore(chain.model)
    )


def pixel_front(width, height, region, block):
    return PixelFront.of_every_block(width, height, Region(*region), block)


def pixel_graph(front, rng, *, tables=40, read=1.0, bits=1):
    """Random tables, with wires that skip levels, on the top `bits` of a share of the blocks' means."""
    count = len(front.features)
    used = rng.permutation(count)[: round(read * count)].tolist()
    step = 256 >> bits
    inputs = tuple(
        InputFormat(name, bits * (n in used), False, (step - 1) / 2, bits - 8)
        for n, name in enumerate(front.names)
    )
    # Every signal is read in its turn, so none is dropped, and each table is balanced, so none is constant.
    signals, nodes = [(n, bit) for n in used for bit in range(bits)], []
    unread = [*signals]
    while len(nodes) < tables or len(unread) > 2:
        wires = [unread.pop(0) for _ in range(min(1 if len(nodes) < tables else 3, len(unread) - 1))]
        wires += [signals[n] for n in rng.choice(len(signals), 4 - len(wires))]
        column = rng.permutation(8) % 2
        nodes.append(Node(tuple(wires), tuple(int(column[n >> 1] ^ n & 1) for n in range(16))))
        unread.append((count + len(nodes) - 1, 0))
        signals += unread[-1:] * (len(nodes) < tables // 2)
    graph = TruthTable((*nodes, Node(tuple(unread), (0, 1, 2, 3))), (count + len(nodes),))
    return Chain(front, FixedModel(inputs, tuple("abcd"), (graph,), decision="index"))
