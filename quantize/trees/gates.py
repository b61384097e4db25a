"""Packs a decision tree into the target's lookup tables, from its comparators to the bits of its leaves."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ...train.trees.layer import Tree, TreeSplit


class TreeGate(NamedTuple):
    """A function of a few nets. It takes a cell only if it gets a net of its own, or is an output."""

    nets: tuple[int, ...]
    entries: tuple[int, ...]

    def at(self, levels: Mapping[int, int]) -> int:
        return self.entries[sum(levels[net] << place for place, net in enumerate(self.nets))]


def nets_of(gates: Iterable[TreeGate]) -> tuple[int, ...]:
    return tuple(sorted({net for gate in gates for net in gate.nets}))


def merge(function: Callable[..., int], gates: Sequence[TreeGate]) -> TreeGate:
    """Returns `function` of the gates' values, as one table over the nets on which it depends."""
    nets = nets_of(gates)
    entries = []
    for address in range(1 << len(nets)):
        levels = {net: address >> place & 1 for place, net in enumerate(nets)}
        entries.append(function(*(gate.at(levels) for gate in gates)))
    for place in reversed(range(len(nets))):
        low, high = (
            [entry for n, entry in enumerate(entries) if n >> place & 1 == level] for level in (0, 1)
        )
        if low == high:
            nets, entries = nets[:place] + nets[place + 1 :], low
    return TreeGate(nets, tuple(entries))


class Netlist:
    """Each net is a comparator, as (feature, limit), or a gate over earlier nets. Equal ones are one net."""

    def __init__(self, lut_inputs: int) -> None:
        self.lut_inputs = lut_inputs
        self.drivers: list[TreeGate | tuple[int, int]] = []
        self._nets: dict[TreeGate | tuple[int, int], int] = {}

    def fits(self, gates: Iterable[TreeGate]) -> bool:
        return len(nets_of(gates)) <= self.lut_inputs

    def net(self, driver: TreeGate | tuple[int, int]) -> TreeGate:
        """Returns what a reader of `driver` sees: one net, or a constant."""
        if isinstance(driver, TreeGate) and len(driver.nets) < 2:
            return driver
        if driver not in self._nets:
            self._nets[driver] = len(self.drivers)
            self.drivers.append(driver)
        return TreeGate((self._nets[driver],), (0, 1))

    def behind(self, gates: Iterable[TreeGate]) -> set[int]:
        """Returns every net on which the gates depend."""
        found, waiting = set(), list(nets_of(gates))
        while waiting:
            if (net := waiting.pop()) not in found:
                found.add(net)
                waiting += driver.nets if isinstance(driver := self.drivers[net], TreeGate) else ()
        return found

    def leaf_bits(self, tree: Tree, leaves: Sequence[Sequence[int]]) -> list[TreeGate]:
        """Returns a gate for each of the bits that every one of the tree's `leaves` has."""

        def under(node: int) -> tuple[list[TreeGate], int]:
            """Returns the bits for the rows that reach `node`, and its height."""
            if node < 0:
                return [TreeGate((), (bit,)) for bit in leaves[~node]], 0
            split = tree.splits[node]
            (below, one), (above, other) = under(split.below), under(split.above)
            height, test = 1 + max(one, other), self._test(split)
            ways = [[self._select(test, *pair) for pair in zip(below, above, strict=True)]]
            if 2 < height <= self.lut_inputs:
                ways.append(self._by_path(tree.splits, node, height, leaves))
            return min(ways, key=self._cells), height

        return under(tree.root)[0]

    def _cells(self, gates: Sequence[TreeGate]) -> int:
        return len(self.behind(gates)) + len({gate for gate in gates if len(gate.nets) > 1})

    def _test(self, split: TreeSplit) -> TreeGate:
        return self.net((split.feature, int(split.limit)))

    def _fit(self, function: Callable[..., int], *operands: TreeGate) -> TreeGate:
        """Returns `function` of up to four gates. Those that fit move into its table; the widest get nets."""
        gates = list(operands)
        while not self.fits(gates):
            widest = max(range(len(gates)), key=lambda n: len(gates[n].nets))
            gates[widest] = self.net(gates[widest])
        return merge(function, gates)

    def _select(self, test: TreeGate, below: TreeGate, above: TreeGate) -> TreeGate:
        return below if below == above else self._fit(lambda s, a, b: b if s else a, test, below, above)

    def _by_path(
        self, splits: Sequence[TreeSplit], root: int, height: int, leaves: Sequence[Sequence[int]]
    ) -> list[TreeGate]:
        """Returns each bit as one table of the ways that a row turns, one at each level."""

        def turn(node: int, level: int) -> TreeGate | None:
            """Returns the test that a row meets `level` levels under `node`, or None past a leaf."""
            if node < 0 or not level:
                return None if node < 0 else self._test(splits[node])
            below, above = (turn(child, level - 1) for child in splits[node][2:])
            return self._select(self._test(splits[node]), below, above) if below and above else below or above

        def leaf(path: Sequence[int]) -> int:
            node = root
            for way in path:
                node = node if node < 0 else splits[node][2:][way]
            return ~node

        turns: list[TreeGate] = []
        grandchildren = [one for child in splits[root][2:] if child >= 0 for one in splits[child][2:]]
        for level in range(height):
            four = [gate for one in grandchildren if level > 1 and (gate := turn(one, level - 2))]
            gate = self._select_of_four(turns[0], turns[1], four) if len(four) == 4 else turn(root, level)
            assert gate
            turns.append(self.net(gate))
        return [merge(lambda *path, n=n: leaves[leaf(path)][n], turns) for n in range(len(leaves[0]))]

    def _select_of_four(self, upper: TreeGate, lower: TreeGate, gates: Sequence[TreeGate]) -> TreeGate:
        """Selects in two tables, not three: for the second pair, the first table passes `lower` on."""
        first = self._fit(lambda u, s, a, b: s if u else b if s else a, upper, lower, *gates[:2])
        return self._fit(lambda u, s, a, b: (b if s else a) if u else s, upper, first, *gates[2:])
