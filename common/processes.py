"""Child processes that do not outlive this one, even if it is killed and can clean up nothing."""

import os
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

_WATCH_SECONDS = 0.2


@contextmanager
def start_process(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Yields a running program whose output is text. It is killed, with its children, when the block ends."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
    with ExitStack() as stack:
        if os.name == "posix":  # the group's leader waits for the end of a pipe that only this process holds
            leader = subprocess.Popen(
                "read _; kill -s KILL 0", shell=True, stdin=subprocess.PIPE, process_group=0
            )
            options["process_group"] = stack.enter_context(leader).pid
        process = subprocess.Popen(command, encoding="utf-8", errors="backslashreplace", **options)
        stack.enter_context(process)
        try:
            yield process
        except BaseException:
            process.kill()
            raise


def run_process(
    command: Sequence[str], *, text: str = "", timeout: float | None = None, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Runs a program with `text` as its input, and returns its status and its two streams of output."""
    with start_process(command, **{"stdin": subprocess.PIPE, "stderr": subprocess.PIPE} | options) as process:
        stdout, stderr = process.communicate(text, timeout)
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def exit_with(parent: int) -> None:
    """Ends this process once `parent` is gone. A pool's worker needs this, since it outlasts any block."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
