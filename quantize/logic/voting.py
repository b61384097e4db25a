"""The nodes that turn one-bit votes into a label: a counter for each class, and an argmax tree."""

from collections.abc import Sequence
from itertools import zip_longest

from .graph import Gate, Graph, tidy

VoteWeights = tuple[int, ...]
"""The weight of each of a class's voters."""

VOTE_WEIGHTS: tuple[VoteWeights, ...] = (
    (1,),
    (1, 2),
    (1, 1, 1),
    (1, 1, 1, 2, 2),
    (1,) * 7,
    (1,) * 7 + (2,) * 4,
    (1,) * 15,
    (1,) * 31,
)
"""In order of size. Each sum fills a whole number of bits, so that its counter is full adders alone."""


def counted_votes(bits: int, scores: int, weights: VoteWeights) -> Graph:
    """Returns voters that read nothing yet, under frozen counters. The outputs are each score's bits."""
    graph = Graph.over(bits)
    for _ in range(scores):
        places = range(sum(weights).bit_length())
        columns = [[graph.add(Gate()) for weight in weights if weight == 1 << place] for place in places]
        for place, column in enumerate(columns):
            while len(column) > 1:
                three = [column.pop(0) for _ in range(3)]
                column.append(graph.compute(lambda a, b, c: a ^ b ^ c, *three))
                columns[place + 1].append(graph.compute(lambda a, b, c: a + b + c > 1, *three))
                graph.frozen |= {column[-1], columns[place + 1][-1]}
            graph.outputs += column
    return graph


def argmax_tree(votes: Graph, scores: int) -> Graph:
    """Returns the graph that outputs the index of the first largest score, or a lone score's majority."""
    graph, width = Graph(votes.bits, list(votes.gates)), len(votes.outputs) // scores
    level: list[tuple[list[int], list[int]]] = [
        (votes.outputs[n * width : (n + 1) * width], []) for n in range(scores)
    ]
    while len(level) > 1:
        winners = [_match(graph, *a, *b) for a, b in zip(level[::2], level[1::2], strict=False)]
        level = winners + level[2 * len(winners) :]
    graph.outputs = level[0][1] or votes.outputs[-1:]
    return tidy(graph)


def _match(
    graph: Graph, a: Sequence[int], a_index: Sequence[int], b: Sequence[int], b_index: Sequence[int]
) -> tuple[list[int], list[int]]:
    """Returns the larger score and its index. Its top two bits need no comparison, so they come early."""
    zero = graph.add(Gate())
    a0, a1, b0, b1 = (*[*a, zero][:2], *[*b, zero][:2])
    beaten = graph.compute(lambda a0, a1, b0, b1: b0 + 2 * b1 > a0 + 2 * a1, a0, a1, b0, b1)
    for x, y in zip(a[2:], b[2:], strict=True):
        beaten = graph.compute(lambda below, x, y: y > x or (y == x and below), beaten, x, y)

    def choose(x: int, y: int) -> int:
        return graph.compute(lambda beaten, x, y: y if beaten else x, beaten, x, y)

    larger = [choose(x, y) for x, y in zip(a[:-2], b[:-2], strict=True)]
    if len(a) > 1:
        larger.append(
            graph.compute(lambda a0, a1, b0, b1: max(a0 + 2 * a1, b0 + 2 * b1) & 1, *a[-2:], *b[-2:])
        )
    larger.append(graph.compute(lambda x, y: x | y, a[-1], b[-1]))
    return larger, [*(choose(x, y) for x, y in zip_longest(a_index, b_index, fillvalue=zero)), beaten]
