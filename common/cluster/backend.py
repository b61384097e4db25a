"""A backend for joblib that runs jobs on a Dask cluster, and fails them if the cluster is lost.

joblib's own waits for ever for a job whose workers died, and loses the arguments that a dead worker held.
Here each job carries its arguments, so the work goes on for as long as one worker is left.
"""

import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from functools import partial
from typing import Any, Self

from distributed import KilledWorker
from joblib.parallel import ParallelBackendBase

from ..errors import InputError

_WATCH_SECONDS = 0.5
_SCHEDULER_GONE = "its scheduler no longer answers"


class DaskBackend(ParallelBackendBase):
    """Within `with`, a thread watches the cluster, which may be away for `patience` seconds at a time."""

    supports_retrieve_callback = True
    default_n_jobs = -1

    def __init__(self, client: Any, address: str, patience: float) -> None:
        super().__init__(nesting_level=0)
        self._client, self._address, self._patience = client, address, patience
        self._executor = client.get_executor(pure=False)
        self._threads = 0
        self._pending: set[Future] = set()
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        self._trouble()
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._ended.set()

    def effective_n_jobs(self, n_jobs: int) -> int:
        return 1 if n_jobs == 1 else max(2, self._threads)  # given 1, joblib keeps the work here

    def submit(self, func: Callable[[], Any], callback: Callable[[Future], None]) -> Future:
        outcome: Future = Future()  # which either the job or the watcher settles
        self._pending.add(outcome)
        outcome.add_done_callback(self._pending.discard)
        outcome.add_done_callback(callback)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._executor.submit(func).add_done_callback(partial(_settle, outcome))
        except Exception as error:  # Dask's releases raise different ones
            _settle(outcome, error if self._client.status == "running" else self._lost(_SCHEDULER_GONE))
        return outcome

    def retrieve_result_callback(self, outcome: Future) -> Any:
        if isinstance(job := outcome.result(), Exception):
            raise job
        try:
            return job.result()
        except KilledWorker as error:
            raise self._lost("each worker that took a job died, perhaps for lack of memory") from error
        except CancelledError as error:
            raise self._lost("its scheduler stopped or restarted") from error

    def _lost(self, cause: str) -> InputError:
        return InputError(
            f"the Dask cluster at {self._address} was lost in mid-work: {cause}. Start it again and repeat "
            "the command, or leave out --scheduler to work on this machine"
        )

    def _trouble(self) -> str | None:
        """Returns why the cluster can do no work now, or None if it can."""
        try:
            self._threads = sum(self._client.nthreads(callback_timeout=self._patience).values())
        except Exception:  # a closed client, a broken connection or a timeout
            return _SCHEDULER_GONE
        return None if self._threads else "it has no workers left"

    def _watch(self) -> None:
        well = time.monotonic()
        while not self._ended.wait(_WATCH_SECONDS):
            asked = time.monotonic()
            if not self._pending or (cause := self._trouble()) is None:
                well = time.monotonic()
            elif asked - well > self._patience:
                for outcome in self._pending.copy():
                    _settle(outcome, self._lost(cause))


def _settle(outcome: Future, ending: Future | Exception) -> None:
    with suppress(InvalidStateError):  # the other came first
        outcome.set_result(ending)
