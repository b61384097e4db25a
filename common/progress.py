"""How long steps report progress without knowing who listens."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a task's name, the steps done and the steps in all (0 when that is unknown)."""


def silent(task: str, done: int, total: int) -> None:
    """Shows no progress."""
