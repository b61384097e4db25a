"""The largest tables and models that gatemint accepts. Past these it refuses before doing any work."""

from .errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 4096
MAX_CELLS = 400_000_000
MIN_CLASSES, MAX_CLASSES = 2, 256
MAX_WEIGHTS = 2_000_000
MAX_WATCHED = 1024
"""The features of an anomaly detector, which holds a matrix of their number squared."""
MAX_TEXT_BYTES = 8_000_000_000
MAX_WORKBOOK_BYTES = 200_000_000
MAX_MODEL_BYTES = 100_000_000
MAX_IMAGE_SIDE = 4096
MAX_WINDOW = 65_536
MAX_MAGNITUDE = 1e30
"""Far above any measurement, and below the 9.9e37 with which instruments mark an overload."""


def check_limit(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"too many {what}: {count:,}, and the limit is {limit:,}")


def check_shape(rows: int, columns: int) -> None:
    check_limit("columns", columns, MAX_COLUMNS)
    check_limit("rows", rows, MAX_ROWS)
    check_limit("cells", rows * columns, MAX_CELLS)


def check_weights(count: int) -> None:
    check_limit("weights", count, MAX_WEIGHTS)
