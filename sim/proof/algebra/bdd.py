"""Binary decision diagrams, in which equal Boolean functions are equal ints."""

from collections.abc import Callable, Hashable
from functools import cache

from ..rtl.logic import FALSE, TRUE, NotProved

_MAX_STEPS = 2_000_000  # a sound core needs thousands; this ends the work on a tangled one


class Bdd:
    """A function is twice its node's number, plus 1 for the complement. Later variables are tested first."""

    true = TRUE

    def __init__(self) -> None:
        self._nodes = [(-1, FALSE, FALSE)]  # the variable, the function where it is 1, and where it is 0
        self._functions: dict[tuple[int, int, int], int] = {}
        self._variables: dict[Hashable, int] = {}
        self._gates: dict[tuple[int, int, int], int] = {}
        self._supports: dict[int, frozenset[int]] = {0: frozenset()}

    def variable(self, name: Hashable) -> int:
        return self._node(self._variables.setdefault(name, len(self._variables)), TRUE, FALSE)

    def gate(self, select: int, high: int, low: int) -> int:
        """Returns `high` where `select` is 1, else `low`."""
        if select <= TRUE:
            return high if select else low
        if high == low:
            return high
        if high + low == 1:
            return select ^ low
        key = (select, high, low)
        if (result := self._gates.get(key)) is None:
            if len(self._gates) > _MAX_STEPS:
                raise NotProved("the logic between the adders is too tangled to follow")
            top = max(self._nodes[function >> 1][0] for function in key)
            ones, zeros = zip(*[self._branches(function, top) for function in key], strict=True)
            result = self._gates[key] = self._node(top, self.gate(*ones), self.gate(*zeros))
        return result

    def support(self, function: int) -> frozenset[int]:
        """Returns the variables that `function` depends on."""
        if (node := function >> 1) not in self._supports:
            variable, high, low = self._nodes[node]
            self._supports[node] = (
                self.support(high) | self.support(low) | {self._node(variable, TRUE, FALSE)}
            )
        return self._supports[node]

    def substitute(self, function: int, replacement: Callable[[int], int]) -> int:
        """Returns `function` with the `replacement` of each variable in its place."""

        @cache
        def rebuild(part: int) -> int:
            if part <= TRUE:
                return part
            top = self._nodes[part >> 1][0]
            return self.gate(
                replacement(self._node(top, TRUE, FALSE)), *map(rebuild, self._branches(part, top))
            )

        return rebuild(function)

    def example(self, function: int) -> set[Hashable]:
        """Returns variables that make `function` true when they are 1 and all others are 0."""
        names, ones = list(self._variables), set()
        while function > TRUE:
            top = self._nodes[function >> 1][0]
            high, function = self._branches(function, top)
            if function == FALSE:
                ones.add(names[top])
                function = high
        return ones

    def _branches(self, function: int, variable: int) -> tuple[int, int]:
        tested, high, low = self._nodes[function >> 1]
        if tested != variable:
            return function, function
        return high ^ (function & 1), low ^ (function & 1)

    def _node(self, variable: int, high: int, low: int) -> int:
        if high == low:
            return high
        inverted = low & 1
        node = (variable, high ^ inverted, low ^ inverted)
        if node not in self._functions:
            self._functions[node] = 2 * len(self._nodes)
            self._nodes.append(node)
        return self._functions[node] ^ inverted
