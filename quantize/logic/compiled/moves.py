"""Proposes new inputs for one node, and takes the proposal that best serves loss and size."""

from typing import NamedTuple

import numpy as np

from .compiling import inner
from .losses import Stakes, standard_error, sum_stakes
from .netlist import Graph
from .packed import ENTRIES, MAX_INPUTS, Indices, Singles, find_addresses, look_up, table_of
from .state import BEST, NEARBY, TRIAL, Rules, Scratch, Wires, cells_to_read, connect
from .vectors import load, store
from .wiring import Sample, best_move, count_ones, draw_sample, is_among, net_stake, purest_split

_REACH = 5  # levels below it that a node may read: a longer wire costs a register in each stage it crosses
_INPUT_PRICE = 0.02  # of a cell's: an input that does next to nothing is better kept free for a later move
_DRAWS_A_POINT = 4  # where few points have a stake, more draws would only repeat them
_HEEDED_SHARE = 0.5  # of the addresses that ignore an input heed its new node: with none, it gains nothing
_WIDENING_SHARE = 0.3  # of the new nodes replace an input, and the others refine one
_NEARBY, _CONSTANT, _WIRE, _FILLED, _RESTARTED, _GROWN = _MOVES = tuple(range(6))


class _Ranking(NamedTuple):
    """The sample at one visit, and the signals from `first` to `end` that it ranks."""

    drawn: int
    words: int
    first: int
    end: int
    cell_price: float
    """In the sample's stakes."""


@inner
def _count(sample: Sample, scratch: Scratch, ranking: _Ranking, inputs: Indices, end: int) -> None:
    find_addresses(inputs, len(inputs), scratch.columns, ranking.words, scratch.addresses)
    count_ones(sample, ranking.drawn, scratch.addresses, len(inputs), ranking.first, end)


@inner
def _descend(
    graph: Graph, wires: Wires, rules: Rules, sample: Sample, scratch: Scratch, ranking: _Ranking,
    arity: int, filled: int, fan_in: int,
) -> int:  # fmt: skip
    """Extends the trial's inputs until there are `filled`, and makes the best move. Returns their number.

    More moves gain less than the sweeps that their time would buy. With no `fan_in`, it makes none.
    """
    inputs, first, end = scratch.inputs[TRIAL], ranking.first, ranking.end
    while True:
        _count(sample, scratch, ranking, inputs[:arity], end)
        signal = purest_split(sample, inputs[:arity], arity, first, end) if arity < filled else -1
        if signal < 0:
            break
        inputs[arity], arity = signal, arity + 1
    for place in range(arity):
        cells = cells_to_read(graph, wires, rules.bit_cells, inputs[place : place + 1])
        scratch.refunds[place] = cells * ranking.cell_price
    slight = _INPUT_PRICE * ranking.cell_price
    place, signal = best_move(sample, inputs[:arity], fan_in, scratch.refunds, slight, first, end)
    if signal >= 0:
        inputs[place] = signal
        return max(arity, place + 1)
    if place >= 0:
        inputs[place] = inputs[arity - 1]
    return arity - (place >= 0)


@inner
def _shuffle(inputs: Indices, rng: np.random.Generator) -> None:
    for place in range(1, len(inputs)):
        other = int(rng.random() * (place + 1))
        inputs[place], inputs[other] = inputs[other], inputs[place]


@inner
def _other_start(
    graph: Graph, wires: Wires, node: int, ranking: _Ranking, inputs: Indices, rng: np.random.Generator
) -> int:
    """Writes inputs that take in a node that only this one reads, or keep one or two and may add any."""
    arity = graph.arities[node]
    for place in range(arity):
        inputs[place] = graph.inputs[node, place]
    _shuffle(inputs[:arity], rng)
    for place in range(arity if rng.random() < 0.5 else 0):
        merged = inputs[place]
        if merged >= graph.bits and not wires.readers[merged]:
            arity -= 1
            inputs[place] = inputs[arity]
            for feed in graph.inputs[merged, : graph.arities[merged]]:
                inputs[arity] = feed
                arity += not is_among(feed, inputs[:arity])
            _shuffle(inputs[:arity], rng)
            return arity
    arity, stranger = min(arity, 1 + int(2 * rng.random())), int(rng.random() * (ranking.end - ranking.first))
    if rng.random() < 0.5 and not is_among(ranking.first + stranger, inputs[:arity]):
        inputs[0] = ranking.first + stranger
    return arity


@inner
def _aim_at_new_node(
    graph: Graph, rules: Rules, sample: Sample, scratch: Scratch, ranking: _Ranking, level: int, arity: int,
    rng: np.random.Generator,
) -> int:  # fmt: skip
    """Chooses a *seed*, which a new node will stand in for, and gives the sample that node's stakes.

    The seed follows the other nearby inputs, whose number this returns; or -1 if there is none.
    """
    inputs, others = scratch.inputs[NEARBY], min(arity, rules.fan_in - 1)
    _shuffle(inputs[:arity], rng)
    if others == arity or graph.levels[inputs[others]] + 1 >= level or rng.random() < _WIDENING_SHARE:
        _count(sample, scratch, ranking, inputs[:others], ranking.end)
        inputs[others] = purest_split(sample, inputs[:arity], others, ranking.first, ranking.end)
        if inputs[others] < 0:
            return -1
    _count(sample, scratch, ranking, inputs[: others + 1], 0)
    signs = scratch.sums[TRIAL]
    for address in range(1 << others):
        low, high = net_stake(sample, address), net_stake(sample, address | 1 << others)
        # The new node also gets a say at some addresses where the seed makes no difference to the entry.
        heeded = (low < 0) != (high < 0) or rng.random() < _HEEDED_SHARE
        signs[address] = signs[address | 1 << others] = heeded * ((low > high) - (low < high))
    for index in range(ranking.drawn):
        sample.signs[index] *= np.int8(signs[scratch.addresses[sample.points[index]]])
    return others


@inner
def _add_node(
    graph: Graph, sample: Sample, scratch: Scratch, ranking: _Ranking, node: int, arity: int
) -> None:
    """Gives a spare node the trial's inputs, and their best table on the sample."""
    inputs = scratch.inputs[TRIAL]
    _count(sample, scratch, ranking, inputs[:arity], 0)
    graph.arities[node], graph.tables[node] = arity, 0
    for place in range(MAX_INPUTS):
        graph.inputs[node, place] = inputs[place] * (place < arity)
    for address in range(1 << arity):
        graph.tables[node] |= np.int64(net_stake(sample, address) < 0) << address
    look_up(graph.tables[node], arity, graph.inputs[node], scratch.columns, node, ranking.words)


@inner
def _inherit(graph: Graph, node: int, inputs: Indices, sums: Singles, shared: Singles, share: float) -> None:
    """Gives the node new inputs and sums, and adds a share of its old sums by the inputs that stay."""
    store(shared, 0, 0)
    mask, share = 0, share / (1 << len(inputs))
    for address in range(1 << graph.arities[node]):
        moved = 0
        for old in range(graph.arities[node]):
            for place in range(len(inputs)):
                if inputs[place] == graph.inputs[node, old]:
                    moved |= (address >> old & 1) << place
        shared[moved] += graph.sums[node, address]
        mask |= moved
    for place in range(MAX_INPUTS):
        graph.inputs[node, place] = inputs[place] if place < len(inputs) else 0
        share *= 1 + (mask >> place & 1)
    graph.arities[node] = len(inputs)
    for address in range(ENTRIES):
        graph.sums[node, address] = sums[address] + share * shared[address & mask]


@inner
def rewire(
    graph: Graph, wires: Wires, rules: Rules, stakes: Stakes, sample: Sample, scratch: Scratch, words: int,
    node: int, spare: int, grown: int, count: int, size: float, least: float, rng: np.random.Generator,
) -> tuple[bool, int]:  # fmt: skip
    """Gives the node the best proposal's inputs and sums, if any wins. Returns whether, and the cells added.

    `count` and `size` describe its stakes. The best sums must be those of its own inputs, whose loss is
    `least`. A new node goes in `spare`.
    """
    room, surplus = rules.room - grown, rules.surplus + grown
    level, own = graph.levels[node], graph.inputs[node, : graph.arities[node]]
    first, end, deep = wires.starts[max(level - _REACH, 0)], wires.starts[level], wires.starts[level - 1]
    draws = min(rules.draws, _DRAWS_A_POINT * count)
    unit = size / draws if count else 1.0
    ranking = _Ranking(draw_sample(stakes, count, draws, unit, sample), words, first, end, rules.price / unit)
    freed = connect(graph, wires, rules.bit_cells, own, -1) + (len(own) > 1)
    for signal in range(first, end):
        sample.prices[signal] = 0 if wires.readers[signal] else wires.revival[signal] * ranking.cell_price
    trial, nearby, columns = scratch.inputs[TRIAL], scratch.inputs[NEARBY], scratch.columns
    kept, tried = len(columns) - 2, len(columns) - 1
    look_up(table_of(scratch.sums[BEST], len(own)), len(own), graph.inputs[node], columns, kept, words)

    best, added, near, is_restart = -1, 0, 0, rng.random() < rules.restarts
    for move in range(len(_MOVES)):
        arity, filled, fan_in, others = 0, rules.fan_in, rules.fan_in, 0
        if move == _CONSTANT:
            if not len(own) or (count and not is_restart):
                continue
        elif not count or first == end:
            continue
        elif move == _NEARBY:
            arity, filled = len(own), 0
            for place in range(arity):
                trial[place] = own[place]
        elif move == _WIRE and is_restart:
            filled, fan_in = 0, 1
        elif move == _FILLED and near < rules.fan_in and (is_restart or near < 2):
            arity = near
            for place in range(near):
                trial[place] = nearby[place]
        elif move == _RESTARTED and is_restart and len(own):
            arity = min(_other_start(graph, wires, node, ranking, trial, rng), fan_in)
        elif move == _GROWN and near and first < deep and room > 0 and spare and rng.random() < rules.growth:
            ranking = _Ranking(ranking.drawn, words, first, deep, ranking.cell_price)
            others = _aim_at_new_node(graph, rules, sample, scratch, ranking, level, near, rng)
            if others < 0:
                continue
            trial[0], arity = nearby[others], 1
        else:
            continue
        if move != _CONSTANT:
            arity = _descend(graph, wires, rules, sample, scratch, ranking, arity, filled, fan_in)
        if move == _NEARBY:
            near = arity
            for place in range(near):
                nearby[place] = trial[place]
        if move == _GROWN:
            if arity < 2:
                continue
            _add_node(graph, sample, scratch, ranking, spare, arity)
            nearby[others], arity = spare, others + 1
            for place in range(arity):
                trial[place] = nearby[place]
        is_new = arity != len(own)
        for place in range(arity):
            is_new |= not is_among(trial[place], own)
        cells = cells_to_read(graph, wires, rules.bit_cells, trial[:arity]) + (arity > 1) - freed
        if not is_new or cells > max(room, 0) or (cells < 0 and surplus <= 0):
            continue
        find_addresses(trial, arity, columns, words, scratch.addresses)
        total = sum_stakes(stakes, count, scratch.addresses, scratch.partial, scratch.sums[TRIAL])
        total += rules.price * cells
        if total < least and rules.margin:
            look_up(table_of(scratch.sums[TRIAL], arity), arity, trial, columns, tried, words)
            total += rules.margin * standard_error(stakes, columns, kept, tried, words)
        if total < least:
            best, added, least = arity, cells, total
            store(scratch.sums, (BEST, 0), load(scratch.sums, (TRIAL, 0)))
            for place in range(arity):
                scratch.inputs[BEST, place] = trial[place]
    if best >= 0:
        _inherit(
            graph, node, scratch.inputs[BEST, :best], scratch.sums[BEST], scratch.sums[TRIAL], rules.inherited
        )
    connect(graph, wires, rules.bit_cells, graph.inputs[node, : graph.arities[node]], 1)
    return best >= 0, added
