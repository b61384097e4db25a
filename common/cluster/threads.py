"""Runs compiled jobs side by side. They release the GIL, so here they share one process and its memory."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from functools import partial
from threading import Event
from typing import TypeVar

from ..progress import Progress

Report = Callable[[float], None]
"""Takes the share of a job that is done. A job calls it often, since it raises if the job is to stop."""

_Result = TypeVar("_Result")
_STEPS, _POLL_SECONDS = 100, 0.25


def run_jobs(jobs: Sequence[Callable[[Report], _Result]], task: str, progress: Progress) -> list[_Result]:
    """Returns the jobs' results in order. They run in threads, unless joblib has been given a cluster."""
    from joblib.parallel import LokyBackend, Parallel, delayed, effective_n_jobs, get_active_backend

    if not isinstance(get_active_backend()[0], LokyBackend):
        results = []
        for result in Parallel(n_jobs=-1, return_as="generator")(delayed(job)(_ignore) for job in jobs):
            results.append(result)
            progress(task, len(results), len(jobs))
        return results

    shares, stopped = [0.0] * len(jobs), Event()

    def report(job: int, share: float) -> None:
        if stopped.is_set():
            raise CancelledError
        shares[job] = share

    with ThreadPoolExecutor(effective_n_jobs(-1)) as pool:
        try:
            futures = [pool.submit(job, partial(report, n)) for n, job in enumerate(jobs)]
            while True:
                done, running = wait(futures, _POLL_SECONDS, FIRST_EXCEPTION)
                results = [one.result() for one in futures if one in done]
                progress(
                    task,
                    min(int(_STEPS * sum(shares) / len(jobs)), _STEPS - 1) if running else _STEPS,
                    _STEPS,
                )
                if not running:
                    return results
        finally:
            stopped.set()


def _ignore(share: float) -> None:
    """Stands in for a report, which cannot come back from a cluster."""
