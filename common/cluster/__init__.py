"""Where joblib's work runs: on a Dask cluster, or here in workers that end with this process."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..errors import InputError, MissingToolError
from ..processes import exit_with

TIMEOUT_SECONDS = 10


@contextmanager
def use_scheduler(address: str | None) -> Iterator[None]:
    """Runs the block's folds and restarts on the cluster at `address`, or here if that is None."""
    from joblib.parallel import LokyBackend, get_active_backend, parallel_config

    if address is None:
        tied = {"backend": "loky", "initializer": exit_with, "initargs": (os.getpid(),)}
        is_local = isinstance(get_active_backend()[0], LokyBackend)  # a caller's other choice stands
        with parallel_config(**tied if is_local else {}):
            yield
        return
    try:
        from distributed import Client

        from .backend import DaskBackend
    except ImportError as error:
        raise MissingToolError('--scheduler needs Dask: pip install "dask[distributed]"') from error
    if not address.strip():
        raise InputError("--scheduler needs an address, such as tcp://127.0.0.1:8786")
    with _without_dask_s_log():
        try:
            client = Client(address, timeout=TIMEOUT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        try:
            _check_workers(client, address)
            with DaskBackend(client, address, TIMEOUT_SECONDS) as backend, parallel_config(backend=backend):
                yield
        finally:
            with suppress(OSError):  # a scheduler that is lost does not answer
                client.close(timeout=TIMEOUT_SECONDS)


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=TIMEOUT_SECONDS)
        client.run(_ping)
    except TimeoutError as error:
        raise InputError(
            f"the Dask scheduler at {address} has no workers: start `dask worker {address}`"
        ) from error
    except ImportError as error:
        raise InputError(f"the Dask workers need this version of gatemint installed: {error}") from error
    except OSError as error:
        raise InputError(f"cannot reach the Dask cluster at {address}: {error}") from error


@contextmanager
def _without_dask_s_log() -> Iterator[None]:
    """Silences Dask's log, which has a traceback for each connection that breaks."""
    log = logging.getLogger("distributed")
    loggers = {each: each.level for each in (log, log.getChild("client"))}
    for each in loggers:
        each.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for each, level in loggers.items():
            each.setLevel(level)


def _ping() -> None:
    """Does nothing. It is sent by name, so a worker must import gatemint to run it."""
