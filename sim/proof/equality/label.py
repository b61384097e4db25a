"""Proves the label: an index, a sign, or the first largest score, however the comparisons are arranged."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

from ....spec.decision import Argmax, Index, Sign, Value
from ..algebra.bits import LinearWord
from ..algebra.words import Words
from ..rtl.logic import FALSE, TRUE, Bits, Logic, Mux, NotProved, constant, fanin


class LabelCheck:
    """Shows that the label is the model's one last value. The other decisions have subclasses."""

    def __init__(self, words: Words, values: Sequence[LinearWord]) -> None:
        self._words, self._values = words, values

    def notice(self, function: int) -> None:
        """Notes that the hardware computes `function`, which may be one of the decision's comparisons."""

    def check(self, logic: Logic, label: Bits, function_of: Callable[[int], int]) -> None:
        if [*map(function_of, label)] != [*map(self._words.function, self._values[0].bits(len(label)))]:
            raise NotProved("the label is not shown to equal the reference's")


class _CaseCheck(LabelCheck):
    """Shows that `_wins[n]`, functions that are true whenever class `n` wins, force the label to be `n`."""

    _wins: list[set[int]]

    def check(self, logic: Logic, label: Bits, function_of: Callable[[int], int]) -> None:
        for winner, truths in enumerate(one | {TRUE} for one in self._wins):
            if any(function ^ 1 in truths for function in truths):
                continue  # this class never wins
            if _force(logic, label, function_of, truths) != constant(winner, len(label)):
                raise NotProved(f"the label is not shown to be {winner} whenever class {winner} wins")


class _SignCheck(_CaseCheck):
    def __init__(self, words: Words, scores: Sequence[LinearWord]) -> None:
        negative = words.is_negative(*scores)
        self._wins = [{negative}, {negative ^ 1}]


class _Best(NamedTuple):
    """The largest score of some neighbouring classes."""

    classes: range
    word: LinearWord


class _Tournament(_CaseCheck):
    """Compares neighbouring groups of classes, and merges those that the hardware compares too.

    Where three groups hold all the classes, the hardware may also compare the first with the last.
    """

    def __init__(self, words: Words, scores: Sequence[LinearWord]) -> None:
        self._words = words
        self._groups: dict[object, _Best] = {}
        self._waiting: dict[int, list[tuple[_Best, _Best]]] = defaultdict(list)
        self._wins = [set() for _ in scores]
        self._enter([_Best(range(n, n + 1), score) for n, score in enumerate(scores)])

    def notice(self, function: int) -> None:
        while pairs := self._waiting.pop(function & ~1, None):
            self._enter([self._merge(a, b) for a, b in pairs])

    def _merge(self, a: _Best, b: _Best) -> _Best:
        return _Best(range(a.classes.start, b.classes.stop), self._words.maximum(a.word, b.word))

    def _enter(self, pending: list[_Best]) -> None:
        for group in pending:
            key = group.classes, frozenset(group.word.form.items())
            if key in self._groups:
                continue
            pairs = [(a, group) for a in self._groups.values() if a.classes.stop == group.classes.start]
            pairs += [(group, b) for b in self._groups.values() if group.classes.stop == b.classes.start]
            self._groups[key] = group
            for a, b in pairs:
                if (keeps := self._compare(a, b)) in (FALSE, TRUE):
                    pending.append(self._merge(a, b))
                else:
                    self._waiting[keeps & ~1].append((a, b))
            for first, last in self._outer_pairs(group):
                self._compare(first, last)

    def _outer_pairs(self, group: _Best) -> list[tuple[_Best, _Best]]:
        """Returns the first and last of each three groups, `group` among them, that hold all the classes."""
        groups = self._groups.values()
        firsts = [one for one in groups if not one.classes.start]
        lasts = [one for one in groups if one.classes.stop == len(self._wins)]
        spans = {(one.classes.start, one.classes.stop) for one in groups}
        return [
            (first, last)
            for first, last in product(firsts, lasts)
            if (between := (first.classes.stop, last.classes.start)) in spans
            and (group is first or group is last or between == (group.classes.start, group.classes.stop))
        ]

    def _compare(self, a: _Best, b: _Best) -> int:
        """Returns the function `a >= b` of an earlier group and a later, and notes what a win says of it."""
        keeps = self._words.at_least(a.word, b.word)  # a tie goes to the earlier class
        for side, outcome in ((a, keeps), (b, keeps ^ 1)):
            for label in side.classes:
                self._wins[label].add(outcome)
        return keeps


class _NoLabel(LabelCheck):
    """A regressor decides nothing. Its value is proved as every readout is."""

    def check(self, logic: Logic, label: Bits, function_of: Callable[[int], int]) -> None:
        assert not label


LABEL_CHECKS = {Index: LabelCheck, Sign: _SignCheck, Argmax: _Tournament, Value: _NoLabel}


def _force(logic: Logic, bits: Bits, function_of: Callable[[int], int], truths: set[int]) -> Bits:
    """Returns each of `bits` as the constant that `truths` force it to be, or else as it is."""
    forced = {FALSE: FALSE, TRUE: TRUE}

    def is_leaf(net: int) -> bool:
        for bit in (2 * net, 2 * net + 1):
            if function_of(bit) in truths:
                forced[bit], forced[bit ^ 1] = TRUE, FALSE
        return 2 * net in forced or not isinstance(logic.nodes.get(net), Mux)

    for net in logic.cone(bits, is_leaf):
        select, high, low = (forced.get(bit, bit) for bit in fanin(logic.nodes[net], 1))
        result = high if select == TRUE or high == low else low if select == FALSE else 2 * net
        forced[2 * net], forced[2 * net + 1] = result, result ^ 1
    return tuple(forced.get(bit, bit) for bit in bits)
