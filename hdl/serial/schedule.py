"""A fixed-point model as a list of jobs for one multiply-accumulate unit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...common.errors import InputError
from ...spec.decision import Argmax, Index, Sign, Value
from ...spec.dispatch import rule_for
from ...spec.formats import Range, interval_sum
from ...spec.model import FixedModel
from ...spec.ops import Dense, Lookup, Op, Relu, Requantize, Square


@dataclass(frozen=True)
class Job:
    """One value: a sum over the value memory, then a shift, a ReLU and a table, each optional."""

    terms: tuple[tuple[int, int], ...]
    """Addresses in rising order, each with its weight."""
    total: Range
    """The range of the sum, for any input codes."""
    bias: int = 0
    square: bool = False
    """Whether the lone term's weight is its own value."""
    shift: int = 0
    relu: bool = False
    table: Lookup | None = None
    score: int | None = None
    """The class for which the sum itself is the score."""
    output: int | None = None
    """Which of the outputs beside any label the result is."""
    address: int | None = None
    """Where the result is stored."""

    @property
    def shifted(self) -> Range:
        return Range(self.total.low >> self.shift, self.total.high >> self.shift)

    @property
    def rectified(self) -> Range:
        return Relu().ranges([self.shifted])[0] if self.relu else self.shifted

    @property
    def result(self) -> Range:
        return self.table.ranges([self.rectified])[0] if self.table else self.rectified


@dataclass(frozen=True)
class Schedule:
    features: tuple[int, ...]
    """The features that are copied into the value memory, from address 0 up."""
    jobs: tuple[Job, ...]
    stored: tuple[Range, ...]
    """What each address of the value memory can hold."""

    def products(self, job: Job) -> list[Range]:
        if job.square:
            return [job.total]
        return [interval_sum([(weight, self.stored[address])]) for address, weight in job.terms]

    def partial_sums(self, job: Job) -> list[Range]:
        """Returns what the accumulator can hold after each term."""
        sums = [Range(job.bias, job.bias)]
        for product in self.products(job):
            sums.append(interval_sum([(1, sums[-1]), (1, product)]))
        return sums


class _Scheduler:
    """Values stay pending jobs, which take up later operations, until something must read them."""

    def __init__(self, stored: list[Range]) -> None:
        self.stored = stored
        self.jobs: list[Job] = []

    def read(self, address: int) -> Job:
        return Job(((address, 1),), self.stored[address])

    def store(self, job: Job) -> int:
        if job.terms and job == self.read(job.terms[0][0]):
            return job.terms[0][0]
        self.jobs.append(replace(job, address=len(self.stored)))
        self.stored.append(job.result)
        return len(self.stored) - 1

    def apply(self, ops: Sequence[Op], values: list[Job]) -> list[Job]:
        for op in ops:
            values = rule_for(op, _RULES, "the serial core")(self, op, values)
        return values

    def _past_tables(self, values: Sequence[Job]) -> list[Job]:
        """Returns jobs that can take another operation: a table ends a job, so another job reads it."""
        return [self.read(self.store(job)) if job.table else job for job in values]

    def relu(self, op: Relu, values: Sequence[Job]) -> list[Job]:
        return [replace(job, relu=True) for job in self._past_tables(values)]

    def requantize(self, op: Requantize, values: Sequence[Job]) -> list[Job]:
        # A shift commutes with ReLU, and past the sum's width it changes nothing more.
        pairs = zip(self._past_tables(values), op.shifts, strict=True)
        return [replace(job, shift=min(job.shift + shift, job.total.bits)) for job, shift in pairs]

    def lookup(self, op: Lookup, values: Sequence[Job]) -> list[Job]:
        return [replace(job, table=op) for job in self._past_tables(values)]

    def square(self, op: Square, values: Sequence[Job]) -> list[Job]:
        copies = [self.read(self.store(job)) for job in values]
        return copies + [Job(job.terms, op.ranges([job.total])[1], square=True) for job in copies]

    def dense(self, op: Dense, values: Sequence[Job]) -> list[Job]:
        ranges = [job.result for job in values]
        addresses = {}
        for column, (job, span) in enumerate(zip(values, ranges, strict=True)):
            if job.score is not None or (span.low < span.high and any(row[column] for row in op.weights)):
                addresses[column] = self.store(job)
        jobs = []
        for row, bias, total in zip(op.weights, op.bias, op.ranges(ranges), strict=True):
            terms = sorted((address, row[column]) for column, address in addresses.items() if row[column])
            constants = (weight * ranges[n].low for n, weight in enumerate(row) if n not in addresses)
            jobs.append(Job(tuple(terms), total, bias + sum(constants)))
        return jobs

    def score(self, values: Sequence[Job]) -> list[Job]:
        """Returns the jobs as scores. Those are read from the accumulator, so each becomes a plain sum."""
        sums = [self.read(self.store(job)) if job.shift or job.relu or job.table else job for job in values]
        return [replace(job, score=n) for n, job in enumerate(sums)]


_RULES: dict[type, Callable[[_Scheduler, Any, Sequence[Job]], list[Job]]] = {
    Dense: _Scheduler.dense,
    Relu: _Scheduler.relu,
    Requantize: _Scheduler.requantize,
    Square: _Scheduler.square,
    Lookup: _Scheduler.lookup,
}
_DECISIONS: dict[type, Callable[[_Scheduler, list[Job]], list[Job]]] = {
    Sign: _Scheduler.score,
    Argmax: _Scheduler.score,
    Value: lambda scheduler, values: values,
}


def can_schedule(model: FixedModel) -> bool:
    return type(model.decision_op) in _DECISIONS and all(type(op) in _RULES for op, _ in model.steps)


def schedule(model: FixedModel, least_inputs: int) -> Schedule:
    """Returns the model's jobs. At least `least_inputs` addresses are set aside for the features."""
    # Widest first, so that no stage of the shift register that holds them is much wider than its own feature.
    used = [n for n, field in enumerate(model.inputs) if field.bits]
    features = sorted(used, key=lambda n: -model.inputs[n].bits)
    spare = [Range(0, 0)] * (least_inputs - len(features))
    scheduler = _Scheduler([model.inputs[n].range for n in features] + spare)

    values = [Job((), Range(0, 0))] * len(model.inputs)
    for address, feature in enumerate(features):
        values[feature] = scheduler.read(address)
    values = scheduler.apply(model.ops, values)
    if model.decision_op == Index():
        raise InputError("the serial core does not support a model that ends in an index, with no scores")
    values = rule_for(model.decision_op, _DECISIONS, "the serial core")(scheduler, values)
    if model.readout:
        values = [replace(job, output=n) for n, job in enumerate(scheduler.apply(model.readout.ops, values))]
    return Schedule(tuple(features), (*scheduler.jobs, *values), tuple(scheduler.stored))
