"""The programs that fetch a front end's features: ROMs with a word for each clock.

Every setting stands in the word of the clock in which its stage needs it, so no register only delays one.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from amaranth import Module, Mux, Signal, Value

from ..rom import add_program
from .circuit import FrontCircuit

Columns = dict[str, tuple[int, Sequence[int]]]
"""For each field of a word, its stage and its value for each feature in turn."""


def fetch_clocks(front: FrontCircuit) -> int:
    """Returns the clocks from an address to the feature that `compress` gives for it."""
    return 2 + front.compress_clocks


def fetch_columns(front: FrontCircuit, numbers: Sequence[int]) -> Columns:
    """Returns the fields that fetch the features with these numbers, one a clock."""
    ready = fetch_clocks(front)
    return {
        "reading": (0, [1] * len(numbers)),
        "address": (0, [front.locations[n].address for n in numbers]),
        "lane": (1, [[*front.lanes].index(front.locations[n].lane) for n in numbers]),
        **{name: (ready, [values[n] for n in numbers]) for name, values in front.settings.items()},
    }


def program_words(columns: Columns, idle: Mapping[str, int], wait: int, count: int) -> list[dict[str, int]]:
    """Returns `count` words, which are `idle` but for the columns. Stage 0 begins at the word `wait`."""
    words = [dict(idle) for _ in range(count)]
    for name, (stage, values) in columns.items():
        for clock, value in enumerate(values, wait + stage):
            words[clock][name] = value
    return words


def run_program(
    m: Module, words: Sequence[Mapping[str, int]], begin: Value, cancel: Value
) -> tuple[Any, Signal]:
    """Returns the word on the ROM's output, and whether the program is running.

    Word `n` is there `n + 2` clocks after `begin`, up to the one after the field `end`. Word 0 is also there
    while the program waits.
    """
    port = add_program(m, "program", words, block_ram=True)
    word, running = port.data, Signal()
    m.d.sync += [
        running.eq((begin | running) & ~word.end & ~cancel),
        port.addr.eq(Mux(running & ~word.end & ~cancel, port.addr + 1, 0)),
    ]
    return word, running
