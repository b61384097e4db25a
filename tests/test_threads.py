"""Jobs that run side by side in threads."""

import threading
import time

import pytest
from gatemint.common.cluster.threads import run_jobs
from joblib import parallel_config


def endless(report):
    while True:
        report(0.5)
        time.sleep(0.01)


@pytest.mark.parametrize("backend", ["loky", "sequential"])
def test_results_come_in_order_and_progress_comes_from_the_caller_s_thread(backend):
    def job(n):
        return lambda report: report(1.0) or time.sleep(0.1 / n) or n

    heard = []
    with parallel_config(backend=backend):
        results = run_jobs(
            [job(1), job(2), job(3)], "task", lambda *steps: heard.append((*steps, threading.get_ident()))
        )
    assert results == [1, 2, 3]
    assert heard[-1][1] == heard[-1][2]
    assert {(task, thread) for task, _, _, thread in heard} == {("task", threading.get_ident())}


def test_an_interruption_stops_every_job():
    def interrupt(task, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_jobs([endless] * 5, "task", interrupt)


def test_a_job_s_error_stops_the_others_and_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_jobs([lambda report: 1 / 0, endless, endless], "task", lambda *steps: None)
