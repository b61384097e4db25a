"""The two decorators that compile the inner loops, and the cache of their machine code.

Compiled functions never allocate: they work in arrays that Python made, so they need no reference counts.
"""

import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from platformdirs import user_cache_path

log = logging.getLogger("gatemint")

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# Numba notices a change in a function's own file, but not in the files of those that it calls.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = hashlib.sha256(_SOURCES).hexdigest()[:16]


def entry(function: _Function) -> _Function:
    """Compiles a function that Python calls. It is cached on disk, and other threads run beside it."""
    chosen = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(Path(chosen or user_cache_path("gatemint") / "numba") / _VERSION)
    try:
        return cast(_Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = chosen


def inner(function: _Function) -> _Function:
    """Compiles a function that only compiled functions call."""
    return cast(_Function, numba.extending.register_jitable(**_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    """Compiles a function into its callers, so that its vectors stay in registers."""
    return cast(_Function, numba.extending.register_jitable(forceinline=True, **_OPTIONS)(function))


class _Announcer(event.Listener):
    announced = False

    def on_start(self, _: event.Event) -> None:
        if not self.announced:
            self.announced = True
            log.info("Compiling the logic search for this processor. That happens only once.")

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Tells the user if the block has to compile, since it then takes longer than it usually does."""
    with event.install_listener("numba:compile", _Announcer()):
        yield
