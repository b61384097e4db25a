"""What a graph's outputs cost at each point, and how that would change if one node were inverted.

A point's *stake* in a node is its loss with the node at 1, less its loss with the node at 0.

While voters learn, each class's votes make its logit, and the loss is the generalised cross-entropy
`(1 - p**q) / q` of the softmax `p`. A small `q` is nearly the usual cross-entropy, and a larger one gives up
on hopeless points. Once the outputs are the bits of a label, the loss is the chance that it is wrong.
"""

from typing import Any, NamedTuple

import numpy as np

from .compiling import entry, inlined, inner
from .packed import Bytes, Indices, Singles, Words
from .vectors import LANES, full, load, lowest_bit, maximum, minimum, sqrt, store, sum_of, where

CERTAIN = 255
"""The target, as a byte, of a class that is certainly the right one."""
_KEPT_SHARE = 0.5  # a stake under the mean over this is kept only by chance, which saves most of the work
_SCALING_ROUNDS = 5
_LEAST_TOTAL = 1e-6  # of a sum of powers is left by one change, however much single precision cancels


class Loss(NamedTuple):
    """The arrays from `weights` on have a column for each point, and any rows are the classes."""

    roots: int
    """The square roots that make `p**q`, or 0 for a label."""
    owners: Indices
    """For each voter, in order of class, its class. For a label, the class of each value of its bits."""
    steps: Singles
    """The factor by which each voter's 1 multiplies its class's power."""
    bases: Singles
    """Each class's power with no vote."""
    weights: Singles
    targets: Singles
    chances: Singles
    """`p**q` of the right class, or the chance that the label is right."""
    powers: Singles
    """`exp(q * logit)`."""
    totals: Singles
    """The sum of `exp(logit)`."""
    rewards: Singles
    """The sum of the powers times the targets."""


class Stakes(NamedTuple):
    values: Singles
    """For each point. Only those that `points` lists mean anything."""
    points: Indices
    listed: Words
    """A bit for each point, which is 1 if it is listed."""
    dither: Singles
    """Uniform from 0 to 1, and twice as many as the points."""
    moved: Indices
    """The outputs that the node reaches."""


@inlined
def _exponential(power: Any, roots: int) -> Any:
    for _ in range(roots):
        power *= power
    return power


@inlined
def _chance(reward: Any, total: Any, roots: int) -> Any:
    for _ in range(roots):
        total = sqrt(total)
    return reward / total


@inlined
def _label_chance(loss: Loss, outputs: Indices, columns: Words, places: Indices, point: Any) -> float:
    code = 0
    for bit in range(len(outputs)):
        code |= (columns[np.uint32(places[np.uint32(outputs[bit])]), point >> 6] >> (point & 63) & 1) << bit
    return loss.targets[np.uint32(loss.owners[np.uint32(code)]), np.uint32(point)]


@entry
def take_targets(targets: Bytes, points: Indices, loss: Loss) -> None:
    """Copies the targets of these points into the loss. `targets` has a row for each point."""
    for index in range(len(points)):
        for owner in range(targets.shape[1]):
            loss.targets[owner, index] = targets[np.uint32(points[index]), owner] * np.float32(1 / CERTAIN)


@entry
def measure(loss: Loss, outputs: Indices, columns: Words, places: Indices, words: int) -> None:
    """Works out the loss's state. `places` gives each signal's column."""
    if not loss.roots:
        for point in range(LANES * words):
            loss.chances[point] = _label_chance(loss, outputs, columns, places, point)
        return
    for word in range(words):
        at, voter, total, reward = LANES * word, 0, full(np.float32(0)), full(np.float32(0))
        for owner in range(len(loss.bases)):
            power = full(loss.bases[owner])
            while voter < len(outputs) and loss.owners[voter] == owner:
                power = where(columns[outputs[voter], word], power * loss.steps[voter], power)
                voter += 1
            store(loss.powers, (owner, at), power)
            total += _exponential(power, loss.roots)
            reward += power * load(loss.targets, (owner, at))
        store(loss.totals, at, total)
        store(loss.rewards, at, reward)
        store(loss.chances, at, _chance(reward, total, loss.roots))


@inlined
def _revote(
    loss: Loss,
    outputs: Indices,
    moved: Indices,
    columns: Words,
    places: Indices,
    word: int,
    mask: int,
    keep: bool,
) -> Any:
    """Returns the chances of a word's points, if the `moved` voters took their new values under the mask."""
    at, one = LANES * word, full(np.float32(1))
    total, reward, factor = load(loss.totals, at), load(loss.rewards, at), one
    least = total * _LEAST_TOTAL
    for index in range(len(moved)):
        voter = np.uint32(moved[index])
        signal, owner, step = np.uint32(outputs[voter]), loss.owners[voter], loss.steps[voter]
        old = columns[signal, np.uint32(word)]
        differ = (old ^ columns[np.uint32(places[signal]), np.uint32(word)]) & mask
        factor = where(differ & old, factor * (np.float32(1) / step), where(differ, factor * step, factor))
        if index + 1 == len(moved) or loss.owners[np.uint32(moved[index + 1])] != owner:
            before = load(loss.powers, (owner, at))
            after, factor = before * factor, one
            total += _exponential(after, loss.roots) - _exponential(before, loss.roots)
            reward += (after - before) * load(loss.targets, (owner, at))
            if keep:
                store(loss.powers, (owner, at), after)
    total = maximum(total, least)
    if keep:
        store(loss.totals, at, total)
        store(loss.rewards, at, reward)
    return _chance(reward, total, loss.roots)


@inner
def _list_moved(outputs: Indices, places: Indices, moved: Indices) -> int:
    count = 0
    for index in range(len(outputs)):
        moved[count] = index
        count += places[outputs[index]] != outputs[index]
    return count


@inlined
def _relabelled(outputs: Indices, columns: Words, places: Indices, word: int) -> int:
    differ = 0
    for output in outputs:
        differ |= columns[np.uint32(output), word] ^ columns[np.uint32(places[np.uint32(output)]), word]
    return differ


@inner
def find_stakes(
    loss: Loss,
    outputs: Indices,
    columns: Words,
    places: Indices,
    words: int,
    node: int,
    stakes: Stakes,
    luck: float,
) -> tuple[int, float]:
    """Lists the points that have a stake, given each signal's column in `places` with the node inverted.

    Returns their number, and the sum of the stakes' sizes. `luck` is uniform from 0 to 1.
    """
    count, values = 0, stakes.values
    if not loss.roots:
        size = 0.0
        for word in range(words):
            differ = stakes.listed[word] = _relabelled(outputs, columns, places, word)
            while differ:
                lane = lowest_bit(differ)
                point, differ = np.uint32(LANES * word + lane), differ & differ - 1
                worse = loss.chances[point] - _label_chance(loss, outputs, columns, places, point)
                stake = worse * loss.weights[point] * np.float32(1 - 2 * (columns[node, word] >> lane & 1))
                values[point], stakes.points[np.uint32(count)] = stake, point
                count, size = count + (stake != 0), size + abs(stake)
        return count, size

    moved, sizes = stakes.moved[: _list_moved(outputs, places, stakes.moved)], full(np.float32(0))
    for word in range(words):
        at = LANES * word
        worse = load(loss.chances, at) - _revote(loss, outputs, moved, columns, places, word, -1, False)
        worse *= load(loss.weights, at) * (1 << loss.roots)
        store(values, at, where(columns[node, word], worse * -1, worse))
        sizes += maximum(worse, worse * -1)
    # Each small stake becomes either 0 or `least`, by chance, so that every sum keeps its mean.
    least = np.float32(sum_of(sizes) / (_KEPT_SHARE * LANES * words))
    start = int(luck * LANES * words)
    for word in range(words):
        at = LANES * word
        stake = load(values, at)
        size_of = maximum(stake, stake * -1)
        kept, size_of = load(stakes.dither, start + at) * least < size_of, maximum(size_of, least)
        store(values, at, where(stake < 0, size_of * -1, size_of))
        stakes.listed[word] = kept
        while kept:
            stakes.points[np.uint32(count)] = at + lowest_bit(kept)
            count, kept = count + 1, kept & kept - 1
    return count, sum_of(sizes)


@inner
def take_change(
    loss: Loss, outputs: Indices, columns: Words, places: Indices, words: int, changed: int, stakes: Stakes
) -> None:
    """Updates the loss for the node's inversion at the points where the column `changed` has a 1."""
    moved = stakes.moved[: _list_moved(outputs, places, stakes.moved)]
    for word in range(words):
        mask = columns[changed, word]
        if mask and loss.roots:
            store(
                loss.chances, LANES * word, _revote(loss, outputs, moved, columns, places, word, mask, True)
            )
        elif mask:
            differ = _relabelled(outputs, columns, places, word) & mask
            while differ:
                point, differ = LANES * word + lowest_bit(differ), differ & differ - 1
                loss.chances[point] = _label_chance(loss, outputs, columns, places, point)


@inner
def sum_stakes(stakes: Stakes, count: int, addresses: Bytes, partial: Singles, sums: Singles) -> float:
    """Writes the sum of the listed stakes at each address, and returns the loss of the best table.

    `partial` has four rows, which take turns, so that an addition need not wait for the last.
    """
    for row in range(4):
        store(partial, (row, 0), 0)
    for index in range(count):
        point = np.uint32(stakes.points[index])
        partial[index & 3, addresses[point]] += stakes.values[point]
    total = load(partial, (0, 0)) + load(partial, (1, 0)) + load(partial, (2, 0)) + load(partial, (3, 0))
    store(sums, 0, total)
    return sum_of(minimum(total, 0))


@inner
def standard_error(stakes: Stakes, columns: Words, one: int, other: int, words: int) -> float:
    """Returns that of the difference in loss between two columns of values for the node."""
    squares = full(np.float32(0))
    for word in range(words):
        stake, differ = load(stakes.values, LANES * word), columns[one, word] ^ columns[other, word]
        squares = where(differ & stakes.listed[word], squares + stake * stake, squares)
    return np.sqrt(sum_of(squares))


@entry
def draw_points(odds: Singles, luck: float, points: Indices, weights: Singles) -> None:
    """Draws points in proportion to their odds, but none twice, with weights that make up for that.

    The weights add up to about 1. `luck` is uniform from 0 to 1.
    """
    scale, wanted = np.float32(0), len(points)
    for _ in range(_SCALING_ROUNDS):  # the points that are certain to be drawn leave more draws to the others
        rest, certain = full(np.float32(0)), full(np.float32(0))
        for at in range(0, len(odds), LANES):
            some = load(odds, at)
            uncertain = some * scale < 1
            rest, certain = where(uncertain, rest + some, rest), where(~uncertain, certain + 1, certain)
        scale = max(scale, np.float32((wanted - sum_of(certain)) / max(sum_of(rest), _LEAST_TOTAL)))
    count = 0
    for point in range(len(odds)):
        chance = min(odds[point] * scale, 1)
        points[count], weights[count] = point, 1 / (chance * len(odds))
        luck += chance
        count = int(luck)
        if count >= wanted:
            return
    points[count:], weights[count:] = 0, 0
