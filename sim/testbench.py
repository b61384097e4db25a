"""core_tb.v and its vectors: inputs for each answer, worst cases and random inputs, with their outputs.

A bench is handed over with its core, so its vectors come from the model alone and never from the user's data.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from ..common.arrays import Ints
from ..hdl.core import Core
from ..hdl.export.templates import render_template
from ..hdl.ports.rates import longest_pause
from ..spec.chain import Chain, Reference, pack_transfers
from ..spec.front.bank.resonators import BankFront
from .check_search import check_samples
from .class_search import class_codes, class_samples
from .stalls import alternating, long_stall, result_kinds, stall_span
from .vectors import corner_codes, random_codes, random_samples, worst_samples

_CLOCKS = 100_000  # some ten seconds of Icarus Verilog
_LEAST_VECTORS, _MOST_VECTORS = 6, 2000
_MOST_BANK_CLOCKS = 2_400_000  # about a minute of it, for a filter bank: one window may take half a million


def bench_codes(reference: Reference, count: int, rng: np.random.Generator) -> np.ndarray:
    """Returns `count` inputs, or a few more where that is too few to try every answer."""
    third = count // 3
    sought = max(third, len(reference.classes))
    if isinstance(reference, Chain):
        worst = [*islice(worst_samples(reference, rng), third)]
        rest = random_samples(reference.front, count - third - len(worst), rng)
        answers = class_samples(reference, sought, rng)
        checked = [check_samples(reference, max(third, 2), rng)] if reference.check else []
        return np.concatenate([answers, *checked, *worst, rest])
    corners = corner_codes(reference, rng)[:third]
    rest = random_codes(reference, count - third - len(corners), rng)
    return np.concatenate([class_codes(reference, sought, rng), corners, rest])


def bench_texts(core: Core, name: str | None, files: Sequence[str], seed: int) -> tuple[str, str, str]:
    """Returns the bench, and then the inputs and outputs that it reads from `files`."""
    reference = core.reference
    count = min(max(_CLOCKS // core.interval_cycles, _LEAST_VECTORS), _MOST_VECTORS)
    codes = bench_codes(reference, count, np.random.default_rng(seed))
    if isinstance(reference.front, BankFront):
        codes = _affordable(core, codes)
    words = pack_transfers(reference, codes).reshape(-1, core.input_packing.size)
    marks = np.tile(reference.front.marks, len(codes))
    inputs = (f"{mark}{word[::-1].tobytes().hex()}\n" for mark, word in zip(marks, words, strict=True))
    results = reference.predict(codes)
    outputs = (f"{word[::-1].tobytes().hex()}\n" for word in core.output_packing.pack(results))
    stalled = _stalled(core, results)
    sizes = {"results": len(codes), "words": len(words), "stall": long_stall(core, len(codes) - 1 - stalled)}
    bench = render_template(
        "core_tb.v.j2", core, name, stalled=stalled, pause=longest_pause(reference), files=files, **sizes
    )
    return bench, "".join(inputs), "".join(outputs)


def _affordable(core: Core, codes: np.ndarray) -> np.ndarray:
    """Returns as many of the windows as there is time for, beside the stall. Their answers take turns."""
    count = max(_MOST_BANK_CLOCKS // core.interval_cycles, 1)
    while count > 1 and count * core.interval_cycles + long_stall(core, count - 1) > _MOST_BANK_CLOCKS:
        count -= 1
    if count >= len(codes):
        return codes
    return codes[alternating(result_kinds(core.reference.read(core.reference.predict(codes))), count)]


def _stalled(core: Core, results: Ints) -> int:
    """Returns the result to leave waiting: the last with enough inputs behind it that differs from the next.

    Were the two equal, a core that replaces the one by the other could go unseen.
    """
    if len(results) < _LEAST_VECTORS and core.reference.samples > 1:  # there is no room to choose
        return 0
    last = max(len(results) - stall_span(core), 1)  # never the first, which the bench follows with a gap
    return next((n for n in range(last, 0, -1) if (results[n] != results[n + 1]).any()), last)
