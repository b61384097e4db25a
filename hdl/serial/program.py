"""The serial core's program: its jobs laid out clock by clock in two ROMs, and the width of each register.

A job takes one row of the row ROM and at least `Program.write_step + 1` clocks, called steps. Its sum is
complete only some steps into the next job, so each row also says how to finish the job before it. That
overlaps the jobs without any register that only delays.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ...quantize.circuit.target import Target
from ...spec.formats import Range, union
from ...spec.model import FixedModel
from ...spec.ops import Lookup
from ..values import shape_of
from .schedule import Job, schedule

MULTIPLY_STEP = 2  # a term's address is made in its own step, read in the next, then multiplied
BITS_A_STAGE = 2  # of a weight, in a staged multiplier: two adders in a row suit a slow chip at 48 MHz
_TABLE_STEPS = 2  # subtract the table's first argument; clamp and read


class Row(NamedTuple):
    last_step: int
    start: int = 0
    """The first term's address."""
    bias: int = 0
    square: int = 0
    load: int = 0
    """Whether each step copies a feature into the value memory."""
    end: int = 0
    # The rest finishes the job before.
    shift: int = 0
    """An index into `Program.shifts`."""
    relu: int = 0
    table: int = 0
    """One more than an index into `Program.tables`; 0 for none."""
    store: int = 0
    score: int = 0
    emit: int = 0
    slot: int = 0
    """The class that is scored, or the output that is emitted."""


class TermWord(NamedTuple):
    weight: int
    skip: int
    """The addresses passed over since the term before, which is how zero weights cost no clock."""


class Program:
    def __init__(self, model: FixedModel, target: Target, *, staged: bool = False) -> None:
        """The ROMs suit the block RAMs of `target`. `staged` spreads a multiplication over several clocks."""
        jobs = schedule(model, least_inputs=0).jobs
        weight_bits = shape_of(Range(weight, weight) for job in jobs for _, weight in job.terms).width
        staged = staged and not any(job.square for job in jobs)
        self.product_stages = (weight_bits - 1) // BITS_A_STAGE if staged else 0
        self.bias_step = MULTIPLY_STEP + self.product_stages + 1
        """The step in which the first product meets the bias, and the last sum leaves the accumulator."""
        has_table = any(isinstance(op, Lookup) for op, _ in model.steps)
        self.write_step = self.bias_step + 1 + _TABLE_STEPS * has_table
        least = self.write_step + 1
        self.schedule = schedule(model, least_inputs=least)
        jobs = self.schedule.jobs
        self.finished = [job for job in jobs if job.address is not None or job.output is not None]
        self.shifts = sorted({job.shift for job in self.finished})
        self.tables = list(dict.fromkeys(job.table for job in self.finished if job.table))
        self.address_bits = (len(self.schedule.stored) - 1).bit_length()

        def cost(skip_bits: int) -> tuple[int, int]:
            clocks = sum(max(len(_walk(job, skip_bits)), least) for job in jobs)
            return target.block_rams(clocks, weight_bits + skip_bits), clocks

        self.rows, self.terms = self._lay_out(min(range(self.address_bits + 1), key=cost))
        self.clocks = len(self.terms)

        stored = self.schedule.stored
        self.value_shape = shape_of(stored)
        self.root_shape = shape_of(stored[job.terms[0][0]] for job in jobs if job.square)  # what is squared
        self.product_shape = shape_of(span for job in jobs for span in self.schedule.products(job))
        self.sum_shape = shape_of(span for job in jobs for span in self.schedule.partial_sums(job))
        self.score_shape = shape_of(job.total for job in jobs if job.score is not None)
        self.shifted_shape = shape_of(job.shifted for job in self.finished)

    def argument_range(self, table: Lookup) -> Range:
        """Returns the range of the table's argument, counted from its first entry."""
        asked = (job.rectified for job in self.finished if job.table == table)
        return union(Range(low - table.first, high - table.first) for low, high in asked)

    def _lay_out(self, skip_bits: int) -> tuple[list[dict[str, int]], list[dict[str, int]]]:
        least = self.write_step + 1
        rows = [Row(last_step=max(len(self.schedule.features), least) - 1, load=1)]
        steps = [TermWord(0, 0)] * (rows[0].last_step + 1)
        before: Job | None = None

        def add_row(walk: Sequence[TermWord], **settings: int) -> None:
            length = max(len(walk), least)
            rows.append(Row(last_step=length - 1, **settings, **self._finish(before)))
            steps.extend([*walk, *[TermWord(0, 0)] * (length - len(walk))])

        for job in self.schedule.jobs:
            walk = _walk(job, skip_bits)
            if before and len(walk) <= self.write_step and before.address in dict(job.terms):
                add_row([])  # the value that it reads last is not yet written
                before = None
            add_row(walk, start=job.terms[0][0] if job.terms else 0, bias=job.bias, square=job.square)
            before = job
        add_row([], end=1)

        # Word n is on the ROM's output in clock n + 1, when a skip is due at once and a weight is not.
        skips = [term.skip for term in steps[1:]] + [0]
        weights = [0] * (MULTIPLY_STEP - 1) + [term.weight for term in steps]
        terms = map(TermWord, weights, skips)
        return [row._asdict() for row in rows], [term._asdict() for term in terms]

    def _finish(self, job: Job | None) -> dict[str, int]:
        if job is None:
            return {}
        settings = {"score": int(job.score is not None), "slot": job.score or job.output or 0}
        if job.address is not None or job.output is not None:
            settings |= {
                "shift": self.shifts.index(job.shift),
                "relu": job.relu,
                "table": self.tables.index(job.table) + 1 if job.table else 0,
                "store": job.address is not None,
                "emit": job.output is not None,
            }
        return settings


def _walk(job: Job, skip_bits: int) -> list[TermWord]:
    """Returns a job's terms step by step, with zero weights to bridge the gaps that one skip cannot."""
    steps = []
    at = job.terms[0][0] - 1 if job.terms else 0
    for address, weight in job.terms:
        bridges, skip = divmod(address - at - 1, 1 << skip_bits)
        steps += [TermWord(0, (1 << skip_bits) - 1)] * bridges + [TermWord(weight, skip)]
        at = address
    return steps
