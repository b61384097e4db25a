"""A Dask cluster, started here on the loopback address, that is lost in mid-work."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from dask import config
from distributed import LocalCluster
from gatemint.common import cluster
from gatemint.common.errors import InputError
from joblib import Parallel, delayed
from support.jobs import RELEASED, STARTED, square_when_released


@contextmanager
def at_work():
    """A cluster of two workers, and the future result of the jobs that they have begun."""
    STARTED.clear()
    RELEASED.clear()

    def work():
        with cluster.use_scheduler(dask.scheduler_address):
            return Parallel(n_jobs=-1)(map(delayed(square_when_released), range(6)))

    where = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        config.set({"distributed.comm.timeouts.connect": "3s"}),  # for which closing a stopped cluster waits
        LocalCluster(
            n_workers=2, threads_per_worker=1, processes=False, scheduler_kwargs=quiet, **where
        ) as dask,
        ThreadPoolExecutor(1) as pool,
    ):
        try:
            result = pool.submit(work)
            assert STARTED.wait(60)
            yield dask, result
        finally:
            RELEASED.set()


def stop(dask, workers):
    for worker in workers:
        dask.sync(worker.close, executor_wait=False)


def test_losing_the_scheduler_is_an_error():
    with at_work() as (dask, result):
        dask.sync(dask.scheduler.close)
        with pytest.raises(InputError, match=r"was lost in mid-work: its scheduler.*leave out --scheduler"):
            result.result(60)


def test_losing_every_worker_is_an_error(monkeypatch):
    monkeypatch.setattr(cluster, "TIMEOUT_SECONDS", 3)
    with at_work() as (dask, result):
        stop(dask, list(dask.workers.values()))
        with pytest.raises(InputError, match="was lost in mid-work: it has no workers left"):
            result.result(60)


def test_the_work_goes_on_while_one_worker_is_left():
    with at_work() as (dask, result):
        stop(dask, list(dask.workers.values())[:1])
        RELEASED.set()
        assert result.result(60) == [0, 1, 4, 9, 16, 25]
