"""A job for a Dask cluster whose workers are threads of this process. It is sent to them by name."""

import threading

STARTED, RELEASED = threading.Event(), threading.Event()


def square_when_released(number):
    STARTED.set()
    RELEASED.wait(60)
    return number**2
