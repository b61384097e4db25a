"""The one interface that every simulator and the real board sit behind."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np

from ...common.arrays import Ints
from ...common.errors import CheckError
from ...common.progress import Progress, silent
from ...features.examples import RawSamples, in_batches
from ...spec.chain import Reference
from ...spec.packing import Packing


class Engine(Protocol):
    """Turns input codes into output codes, with the shapes of its reference's `predict`."""

    name: str

    def run(self, codes: Ints, progress: Progress = silent) -> Ints: ...

    def close(self) -> None:
        """Releases any process or device that the engine holds."""
        return


class StoppedError(CheckError):
    """A simulated core gave fewer results than it was given vectors. `outputs` are those that it gave."""

    def __init__(self, outputs: Ints, vectors: int) -> None:
        super().__init__(f"the simulated core stopped answering after {len(outputs)} of {vectors} samples")
        self.outputs = outputs


@runtime_checkable
class Sensed(Protocol):
    """An engine whose samples pass through a sensor, which may not be able to give every code."""

    def deliverable(self, codes: np.ndarray) -> np.ndarray: ...


@dataclass
class FixedEngine(Engine):
    model: Reference
    name: str = "fixed"

    def run(self, codes: Ints, progress: Progress = silent) -> Ints:
        return self.model.predict(codes)


def output_codes(model: Reference, words: np.ndarray) -> Ints:
    """Returns the codes in a simulated core's output words, each a row of bytes."""
    packing = Packing(model.outputs)
    padding = packing.width - sum(field.bits for field in model.outputs)
    if padding and (words[:, -1] >> 8 - padding).any():
        raise CheckError("the simulated core set a padding bit of its output word")
    return packing.unpack(words)


def run_samples(engine: Engine, raw: RawSamples, rows: Ints, progress: Progress) -> Ints:
    """Returns the output codes for some frames or windows."""
    return np.concatenate([engine.run(*batch) for batch in read_samples(raw, rows, progress)])


def read_samples(raw: RawSamples, rows: Ints, progress: Progress) -> Iterator[tuple[np.ndarray, Progress]]:
    """Yields a few frames or windows at a time, each time with a reporter of their share of the progress."""
    done = 0
    for some in in_batches(rows, raw.front):
        yield raw.read(some), partial(_of_whole, progress, done, len(rows))
        done += len(some)


def _of_whole(progress: Progress, before: int, whole: int, task: str, done: int, total: int) -> None:
    progress(task, before + done, whole)
