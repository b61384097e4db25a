"""What a benchmark tells the runner, and the jobs that follow from it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from .needs import Need

Case = TypeVar("Case")
Figures = TypeVar("Figures")


@dataclass(frozen=True, eq=False)
class Benchmark(Generic[Case, Figures]):
    name: str
    cases: Mapping[str, Case]
    """Each case is sent to a new process, so it must be possible to pickle it."""
    figures: type[Figures]
    """The type that `measure` returns, which is stored as JSON."""
    measure: Callable[..., Figures]
    """Takes a case, and also a seed if the benchmark has `seeds`."""
    describe: Callable[[Case, list[Figures]], Iterable[str]]
    """Yields lines that sum up a case. The list has the figures of each seed, or has one entry."""
    targets: Callable[[Case, list[Figures]], Mapping[str, bool]]
    """Returns the name of each of a case's targets, and whether the figures meet it."""
    needs: Callable[[Case], Iterable[Need]] = lambda case: ()
    seeds: Sequence[int] = ()
    """The seeds that run by default, and that the manual's figures are taken over."""

    def jobs(self, case: str, seeds: Sequence[int] = ()) -> list["Job"]:
        """Returns a case's jobs. `seeds` replace the default ones, if the benchmark takes a seed at all."""
        if not self.seeds:
            return [Job(self, case, None)]
        return [Job(self, case, seed) for seed in dict.fromkeys(seeds or self.seeds)]


class Job(NamedTuple):
    """What is measured in one process and stored in one file: a case with one seed."""

    benchmark: Benchmark[Any, Any]
    case: str
    seed: int | None

    @property
    def name(self) -> str:
        return f"{self.benchmark.name}/{self.case}"

    @property
    def needs(self) -> list[Need]:
        return list(self.benchmark.needs(self.benchmark.cases[self.case]))

    def __str__(self) -> str:
        return self.name if self.seed is None else f"{self.name}, seed {self.seed}"
