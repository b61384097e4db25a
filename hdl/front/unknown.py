"""The check for unknown input: one accumulator works through the limits, a term every clock."""

from itertools import accumulate
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...spec.chain import Chain
from ...spec.formats import Range, interval_sum
from ..rom import word_layout
from ..values import register, shape_of
from .circuit import FrontCircuit
from .program import Columns, fetch_clocks, fetch_columns, program_words, run_program


class RegionCheck(wiring.Component):
    """Fetches features through the readout, once that has served the classifier, and holds them to limits.

    The accumulator starts at a limit and loses the weighted features, so its sign says whether the limit is
    broken. A weight of 3 fetches its feature three times. The regions come first, and then the limits that
    all input must keep.

    `word` has the fields of `fetch_columns`, which are 0 while the check is idle, and `feature` takes each
    feature a clock after `compress` gives it. `done` rises `latency` clocks after `begin`, and stays up until
    `cancel`. `fires` is valid while it is up.
    """

    begin: In(1)
    cancel: In(1)
    done: Out(1)
    fires: Out(1)

    def __init__(self, chain: Chain, front: FrontCircuit) -> None:
        check, ranges = chain.check, chain.front.ranges
        assert check is not None
        numbers, subtract, starts, fresh, last, rooms = [], [], [], [], [], [Range(-1, 0)]
        for limit in [*(one for region in check.regions for one in region), *check.limits]:
            weighted = [*zip(limit.features, limit.weights, strict=True)]
            terms = [(index, weight > 0) for index, weight in weighted for _ in range(abs(weight))]
            numbers += [chain.measured.index(index) for index, _ in terms]
            subtract += [int(is_positive) for _, is_positive in terms]
            # To subtract is to add the complement and 1, and the start takes all of those ones.
            others = [0] * (len(terms) - 1)
            starts += [limit.most + sum(is_positive for _, is_positive in terms), *others]
            fresh += [1, *others]
            last += [*others, 1]
            rooms.append(interval_sum(((-weight, ranges[index]) for index, weight in weighted), limit.most))
        ends = {*accumulate(sum(limit.terms for limit in region) for region in check.regions)}
        ready = fetch_clocks(front)
        end = len(numbers) - 1 + ready + 4
        columns: Columns = {
            **fetch_columns(front, numbers),
            "subtract": (ready + 1, subtract),
            "fresh": (ready + 2, fresh),
            "start": (ready + 2, starts),
            "ends_limit": (ready + 3, last),
            "ends_region": (ready + 4, [int(n + 1 in ends) for n in range(len(numbers))]),
            "end": (end, [1]),
        }
        self._words = program_words(columns, dict.fromkeys(columns, 0), 1, 1 + end + 2)
        self._has_regions = bool(check.regions)
        self._room_shape = shape_of(rooms)  # a partial sum may wrap, as only the last one is read
        self.latency = 2 + 1 + end + 1
        self.word: Any = Signal(word_layout(self._words))
        self.feature = Signal(max(ranges[index].bits for index in check.features))
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        word, running = run_program(m, self._words, self.begin, self.cancel)
        subtract = word.subtract.any()
        term = register(m, "term", Cat(self.feature ^ subtract.replicate(len(self.feature)), subtract))
        room = Signal(self._room_shape, reset_less=True)
        broken, inside = Signal(reset_less=True), Signal(reset_less=True)
        ends_region = word.ends_region.any()
        m.d.sync += [
            room.eq(Mux(word.fresh, word.start, room) + term.as_signed()),
            broken.eq(~self.begin & (broken & ~ends_region | word.ends_limit & room[-1])),
            inside.eq(~self.begin & (inside | ends_region & ~broken)),
            self.done.eq(~self.cancel & (self.done | running & word.end)),
        ]
        m.d.comb += [self.word.eq(word), self.fires.eq(broken | ~inside if self._has_regions else broken)]
        return m
