"""Measures the jobs whose figures are missing, lists what is stored, and judges it by the targets."""

import os
import pickle
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec
from gatemint.common.errors import InputError
from gatemint.common.processes import run_process, start_process

from .benchmark import Benchmark, Job
from .conditions import Survey
from .store import Record, Store

_LOG_LINES = 20  # of a failed job's output, which is enough for the end of a traceback
_CASES_NAMED = 3  # in the message about a missing need, which must stay one line


class JobError(Exception):
    """A job gave no figures that can be stored."""


def select(benchmarks: Sequence[Benchmark], patterns: Sequence[str], seeds: Sequence[int] = ()) -> list[Job]:
    """Returns the jobs that match `patterns`, each `benchmark` or `benchmark/case` with wildcards, or all."""
    cases = {f"{one.name}/{case}": (one, case) for one in benchmarks for case in one.cases}
    chosen: dict[str, tuple[Benchmark, str]] = {}
    for pattern in patterns or ["*"]:
        matches = [name for name in cases if fnmatchcase(name, pattern if "/" in pattern else f"{pattern}/*")]
        if not matches:
            siblings = [name for name in cases if name.startswith(f"{pattern.partition('/')[0]}/")]
            choices = ", ".join(siblings or [one.name for one in benchmarks])
            raise InputError(f"no benchmark or case matches {pattern!r}: choose from {choices}")
        chosen |= {name: cases[name] for name in matches}
    return [job for one, case in chosen.values() for job in one.jobs(case, seeds)]


class Runner:
    """`packages` are the folders of the source code that is measured, and `clone` is where git is asked."""

    def __init__(self, store: Store, packages: Sequence[Path], clone: Path) -> None:
        self.store, self._packages, self._clone = store, packages, clone

    def stored(self, jobs: Iterable[Job]) -> dict[Job, Record[Any]]:
        """Returns the record of each job that has one which is not stale."""
        survey = Survey(self._packages)
        return {job: record for job in jobs if (record := self.store.find(job, survey.conditions(job)))}

    def run(self, jobs: Sequence[Job], *, force: bool = False) -> int:
        """Measures what is missing, or everything if `force`, and then prints the figures of all the jobs.

        Returns 1 if a job failed or a target is missed, else 2 if any job has no figures, and otherwise 0.
        """
        stored = {} if force else self.stored(jobs)
        wanted = [job for job in jobs if job not in stored]
        skipped = _report_missing_needs(wanted)
        runnable = [job for job in wanted if job not in skipped]
        if runnable:
            self.store.check_writable()
        print(f"{len(stored)} stored, {len(runnable)} to measure, {len(skipped)} skipped.", flush=True)
        failed = []
        for count, job in enumerate(runnable, 1):
            print(f"[{count}/{len(runnable)}] {job}: ", end="", flush=True)
            try:
                print(f"{self._measure_and_store(job):.0f} s", flush=True)
            except JobError as error:
                print(f"FAILED, {error}", flush=True)
                failed.append(job)

        ended = [job for job in jobs if job not in failed and job not in skipped]
        stored = self.stored(ended)
        missed = _report_figures(stored)
        outdated = [job for job in ended if job not in stored]
        for heading, lines in (("Missed:", missed), ("Failed:", failed)):
            if lines:
                print(heading, *lines, sep="\n  ")
        if skipped:
            print(f"Skipped: {_name_cases([job for job in jobs if job in skipped])}.")
        if outdated:
            print(f"Made stale by a change during this run: {_name_cases(outdated)}.")
        if not (missed or failed or skipped or outdated):
            print("Every target is met.")
        return 1 if missed or failed else 2 if skipped or outdated else 0

    def list_jobs(self, jobs: Sequence[Job]) -> None:
        """Prints whether each job is stored, stale or missing. It measures nothing."""
        survey, width = Survey(self._packages), max(len(str(job)) for job in jobs)
        for job in jobs:
            conditions, records = survey.conditions(job), self.store.records(job)
            state = "missing"
            if records:
                record = min(records, key=lambda record: len(record.differences(conditions)))
                changed = ", ".join(record.differences(conditions))
                state = (
                    f"{f'stale (other {changed})' if changed else 'stored'}: {record.seconds:.0f} s "
                    f"on {record.time[:10]}, at {record.commit}, on {record.conditions.get('processor')}"
                )
            print(f"{job!s:{width}}  {state}")

    def _measure_and_store(self, job: Job) -> float:
        """Returns the seconds that the job took."""
        conditions, commit = Survey(self._packages).conditions(job), _commit(self._clone)
        started = time.perf_counter()
        figures = _measure_in_new_process(job)
        ended = datetime.now(UTC).isoformat(timespec="microseconds")
        record = Record(figures, commit, ended, time.perf_counter() - started, conditions)
        # Modules are imported as they are needed, so the job may have run a mixture of old and new code.
        if changed := record.differences(Survey(self._packages).conditions(job)):
            raise JobError(f"since the {' and the '.join(changed)} changed while it ran")
        try:
            self.store.save(job, record)
        except (OSError, msgspec.MsgspecError) as error:
            raise JobError(f"since its figures cannot be stored ({error}): {figures}") from error
        return record.seconds


def _measure_in_new_process(job: Job) -> object:
    """Returns the job's figures. In a process of its own, neither a crash nor its memory affects another."""
    case = job.benchmark.cases[job.case]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        call, result, log = (Path(folder, name) for name in ("call", "result", "log"))
        call.write_bytes(
            pickle.dumps((job.benchmark.measure, [case] if job.seed is None else [case, job.seed]))
        )
        command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py")), str(call), str(result)]
        # The job's temporary files go in this folder, so that they are removed even if it is killed.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": folder}
        with log.open("w") as output, start_process(command, env=environment, stdout=output) as process:
            status = process.wait()
        if status or not result.exists():
            lines = log.read_text(errors="backslashreplace").splitlines()[-_LOG_LINES:]
            cause = f"killed by signal {-status}" if status < 0 else f"with status {status}"
            raise JobError("\n    ".join([cause, *lines]))
        return pickle.loads(result.read_bytes())


def _commit(clone: Path) -> str:
    with suppress(OSError):  # git is not installed
        done = run_process(["git", "describe", "--always", "--dirty", "--exclude=*"], cwd=clone)
        if not done.returncode:
            return done.stdout.strip()
    return "an unknown commit"


def _report_missing_needs(jobs: Sequence[Job]) -> set[Job]:
    """Prints a line for each thing that is missing, and returns the jobs that cannot run without them."""
    problem_of = cache(lambda need: need.problem())
    blocked: dict[str, list[Job]] = {}
    for job in jobs:
        for problem in filter(None, map(problem_of, job.needs)):
            blocked.setdefault(problem, []).append(job)
    for problem, waiting in blocked.items():
        print(f"Skipping {_name_cases(waiting)}: {problem}.")
    return {job for waiting in blocked.values() for job in waiting}


def _name_cases(jobs: Sequence[Job]) -> str:
    """Returns the names of a few cases, or else the number of cases and the names of their benchmarks."""
    cases = dict.fromkeys(job.name for job in jobs)
    if len(cases) <= _CASES_NAMED:
        return ", ".join(cases)
    return f"{len(cases)} cases of {', '.join(dict.fromkeys(job.benchmark.name for job in jobs))}"


def _report_figures(stored: dict[Job, Record[Any]]) -> list[str]:
    """Prints each case's figures over the seeds that it has, and returns the targets that they miss."""
    missed = []
    for name, group in groupby(stored, key=lambda job: job.name):
        jobs = list(group)
        benchmark, figures = jobs[0].benchmark, [stored[job].figures for job in jobs]
        case = benchmark.cases[jobs[0].case]
        if benchmark.seeds:
            name += f", seed{'s' * (len(jobs) > 1)} {' '.join(str(job.seed) for job in jobs)}"
        print(name, *benchmark.describe(case, figures), sep="\n  ")
        missed += [f"{name}: {target}" for target, met in benchmark.targets(case, figures).items() if not met]
    return missed
