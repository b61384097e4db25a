"""The entry point of the `gatemint` command, which turns every expected failure into an exit status."""

import io
import signal
import sys
from collections.abc import Sequence

from ...common.errors import CheckError, GatemintError
from .commands import app
from .console import complain, notices


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 0 when done, 1 when a check failed, and 2 for bad input or usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the locale's may lack a letter of a label
    # Unwind as for Ctrl-C, so that tools are stopped and temporary files removed.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with notices():
            app(arguments, prog_name="gatemint")
    except (GatemintError, OSError) as error:
        complain("error: ", str(error), "bold red")
        sys.exit(1 if isinstance(error, CheckError) else 2)
    finally:
        signal.signal(signal.SIGTERM, previous)
