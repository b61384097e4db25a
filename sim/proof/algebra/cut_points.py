"""Matches a graph of truth tables node by node, where one decision diagram of the whole would be too large.

Each of the reference's nodes is a *cut point*: to the tables that read it, it is a new variable. A node is
thus a small diagram over the variables of its inputs, and a table in the hardware that computes the same
diagram is that node, whatever constants, inverters and duplicates were folded away.

A *comparison*, which here is any function of one word that meets a threshold, is a diagram over that word's
bits. So it does not matter how the hardware splits comparators or shares their parts.
"""

from collections import defaultdict
from collections.abc import Sequence

from ..rtl.logic import FALSE, TRUE
from .bdd import Bdd
from .evaluate import look_up

_LUT_INPUTS = 4
"""A node of more inputs is *wide*: hardware may split it into several tables."""
_MAX_SUPPORT = 12
"""No node has so many inputs. A table of more is cut, so that a faulty core's diagrams stay small."""


class CutPoints:
    """Every function that goes in or comes out is exact; a cut only hides how one was made."""

    def __init__(self, bdd: Bdd) -> None:
        self._bdd = bdd
        self._literals: dict[int, int] = {}  # of each cut function
        self._functions: dict[int, int] = {}  # that each such literal stands for
        self._words: dict[int, int] = {}  # of each variable that is a compared word's bit, or a comparison
        self._wide: dict[int, int] = {}  # each wide node, by its diagram with the comparisons opened
        self._readers: dict[int, set[int]] = defaultdict(set)  # the wide nodes that read each variable

    def stands_for(self, literal: int, function: int) -> None:
        """Makes `literal` a new name for `function`, which tables go on reading as before."""
        if literal > TRUE and literal not in self._functions:
            self._functions |= {literal: function, literal ^ 1: function ^ 1}

    def at_least(self, bits: Sequence[int], limit: int) -> int:
        """Returns whether the number `bits`, in two's complement wide enough for `limit`, reaches `limit`."""
        bits = [self._as_input(bit) for bit in bits]
        variables = frozenset().union(*map(self._bdd.support, bits))
        for variable in variables:
            self._words.setdefault(variable, min(variables))
        result = TRUE
        for position, bit in enumerate(bits):
            is_sign = int(position == len(bits) - 1)
            if (limit >> position & 1) ^ is_sign:
                result = self._bdd.gate(bit ^ is_sign, result, FALSE)
            else:
                result = self._bdd.gate(bit ^ is_sign, TRUE, result)
        return self._cut(self._normal(result))

    def node(self, column: int, address: Sequence[int]) -> int:
        """Returns bit `address` of `column`, as a node of the reference."""
        function = self._table(column, address)
        support = self._bdd.support(function)
        if len(support) > _LUT_INPUTS and self._word_of(function) is None:
            opened = self._open(function, support)
            self._wide.setdefault(opened ^ 1, function ^ 1)
            function = self._wide.setdefault(opened, function)
            for variable in support:
                self._readers[variable].add(function)
        return self._cut(function)

    def lut(self, column: int, address: Sequence[int]) -> int:
        """Returns bit `address` of `column` in the hardware: a cut point, if it is seen to be one."""
        function = self._table(column, address)
        if function in self._literals or self._word_of(function) is not None:
            return function
        others = [n for n in self._bdd.support(function) if n not in self._words]
        if len(others) + len({self._words.get(n) for n in self._bdd.support(function)}) > _MAX_SUPPORT:
            return self._cut(function)
        return self._as_wide_node(function) if self._wide else function

    def _as_wide_node(self, function: int) -> int:
        """Returns the wide node that `function` is, if any, even where a part of it is another node."""
        support = self._bdd.support(function)
        readers = sorted({node for n in support for node in self._readers[n]})
        frontiers = [
            inputs for inputs in map(self._bdd.support, readers) if self._comes_from(function, inputs)
        ]
        for inputs in [support, *frontiers]:
            if (opened := self._open(function, inputs)) in self._wide:
                return self._wide[opened]
        return function

    def _table(self, column: int, address: Sequence[int]) -> int:
        return self._normal(look_up(self._bdd, column, [self._as_input(bit) for bit in address]))

    def _as_input(self, function: int) -> int:
        function = self._functions.get(function, function)
        return self._literals.get(function, function)

    def _normal(self, function: int) -> int:
        """Returns a cut point as the function that it stands for, and a comparison over its word's bits."""
        if function not in self._functions and self._word_of(function) is not None:
            function = self._open(function, self._bdd.support(function))
        return self._functions.get(function, function)

    def _cut(self, function: int) -> int:
        if function not in self._literals and len(self._bdd.support(function)) > 1:
            literal = self._bdd.variable(("cut", function))
            self._literals |= {function: literal, function ^ 1: literal ^ 1}
            self.stands_for(literal, function)
            if (word := self._word_of(function)) is not None:
                self._words[literal] = word
        return function

    def _word_of(self, function: int) -> int | None:
        """Returns the word of which `function` is a comparison."""
        words = {self._words.get(variable) for variable in self._bdd.support(function)}
        return words.pop() if len(words) == 1 else None

    def _comes_from(self, function: int, inputs: frozenset[int]) -> bool:
        others = [n for n in self._bdd.support(function) - inputs if n not in self._words]
        return all(n in self._functions and self._comes_from(self._functions[n], inputs) for n in others)

    def _open(self, function: int, inputs: frozenset[int]) -> int:
        """Returns `function` over `inputs` and the compared words' bits, with other cut points replaced."""

        def replacement(n: int) -> int:
            inner = self._functions.get(n)
            if inner is None or (self._word_of(inner) is None and (n in inputs or n in self._words)):
                return n
            return self._open(inner, inputs)

        return self._bdd.substitute(function, replacement)
