"""The stage that runs a virtual board."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from ....common.errors import InputError
from ....common.progress import Progress, silent
from ....datasets.folders.conversion import common_sampling
from ....datasets.folders.images import read_image
from ....datasets.folders.listing import list_files
from ....datasets.folders.recordings import Recordings, read_recordings
from ....datasets.sampling import UNIT_FLAG, Sampling
from ....fpga.build_info import IOConfig
from ....fpga.sensors import find_sensor, sensors_for
from ...sources.images import frame_reader
from ...sources.media import refuse_other_media
from ...sources.recordings import model_recordings
from ...sources.tables import TableOptions
from ...store.contents import Run
from ...store.folder import StrPath
from ..engines import link_baud
from ..exporting import DEFAULT_BOARD
from .building import suit_sensor

if TYPE_CHECKING:
    from ....hdl.sensors.signals import SignalSensor, WindowFeed
    from ....hdl.sensors.view import ViewFeed
    from ....sim.board.emulator import Emulator

log = logging.getLogger("gatemint")


@contextmanager
def emulate(
    folder: StrPath | None = None,
    *,
    baud: int | None = None,
    link: str | None = None,
    sensor: str | None = None,
    play: StrPath | None = None,
    view: str | None = None,
    sample_rate: float | None = None,
    unit: str | None = None,
    bit_depth: int | None = None,
    progress: Progress = silent,
) -> Iterator[str]:
    """Yields the path of a serial device, on which a virtual board answers until the `with` block ends.

    It has the link or the sensor that was built, unless one is named. A sensor is shown the files in `play`.
    With no `folder`, the board has no model, and only captures. `sample_rate` and `unit` describe the
    played recordings, and `bit_depth` the played images. They are by default the run's.
    """
    flags: dict[str, Any] = {"baud": baud, "link": link, "sensor": sensor, "view": view, "play": play}
    flags |= {"sample_rate": sample_rate, "unit": unit, "bit_depth": bit_depth}
    with open_emulator(folder, progress=progress, **flags) as emulator:
        thread = threading.Thread(target=emulator.serve, daemon=True)
        thread.start()
        try:
            yield emulator.port
        finally:
            emulator.stop()
            thread.join()


def open_emulator(
    folder: StrPath | None = None,
    *,
    baud: int | None = None,
    link: str | None = None,
    sensor: str | None = None,
    view: str | None = None,
    play: StrPath | None = None,
    progress: Progress = silent,
    **played: Any,
) -> "Emulator":
    """Returns the board that `emulate` describes, before it runs. `played` are fields of TableOptions."""
    from ....fpga.boards import BOARDS
    from ....fpga.io_config import sensor_feed
    from ....sim.board.emulator import Emulator
    from ....sim.board.virtual import LinkBoard, SensorBoard

    run = None if folder is None else Run.open(folder)
    built = run and run.build
    if run and play is not None and run.front:
        sensor = sensor or (built and built.sensor) or sensors_for(run.front.medium)[0]
    elif built and link is None:
        sensor, link = sensor or built.sensor, None if sensor else built.link
    if (sensor is None) != (play is None) or not (run or sensor):
        raise InputError(
            "emulate takes a run folder, or --sensor NAME; and a sensor needs --play FOLDER, with the images "
            "or recordings to show it. --link uart runs a folder without its sensor"
        )
    io_config = IOConfig(link=link or "uart", sensor=sensor and sensor.lower(), view=view)
    medium = find_sensor(io_config.sensor).medium if io_config.sensor else None
    reading = TableOptions(**played)
    refuse_other_media(f"a board with {f'the {sensor}' if sensor else 'no sensor'}", reading, medium)
    if run and not medium:
        io_config = msgspec.structs.replace(io_config, baud=link_baud(run, baud))
        clock_hz = built.clock_hz if built else BOARDS[DEFAULT_BOARD].clock_hz
        return Emulator(LinkBoard(run.core(), io_config, clock_hz=clock_hz, progress=progress))
    assert play is not None and medium
    core = None
    if run:
        # Recordings that gave no rate or unit are taken to be like those that the user describes now.
        io_config, core = suit_sensor(run, io_config, run.sampling.otherwise(reading.sampling)), run.core()
    if not Path(play).exists():
        raise InputError(f"{play}: there is no such file or folder")
    items = _PLAYERS[medium](run, Path(play), reading, *sensor_feed(core, io_config), progress)
    return Emulator(SensorBoard(core, io_config, items, progress))


def _images(
    run: Run | None, path: Path, told: TableOptions, sensor: Any, feed: "ViewFeed | None", progress: Progress
) -> Iterator[np.ndarray]:
    reader = frame_reader(run, told.bit_depth) if run else None
    # Without --resize an image may have any size, and the camera sees a part of it.
    depth = reader.depth if reader else told.bit_depth
    read = reader.read if reader and reader.resize else partial(read_image, depth=depth)
    listing = list_files(path, "image")
    for name in listing.files:  # a bad one must not stop the board later
        read(listing.root / name)
    images = (read(listing.root / name) for name in cycle(listing.files))
    return map(feed.filling, images) if feed else images


def _waveforms(
    run: Run | None,
    path: Path,
    told: TableOptions,
    sensor: "SignalSensor",
    feed: "WindowFeed | None",
    progress: Progress,
) -> Iterator[Any]:
    from ....hdl.sensors.stimulus import Waveform

    if run and feed:
        given, samplings = model_recordings(run, path, told, progress)
        samplings = [one.otherwise(feed.sampling) for one in samplings]
    else:
        given = read_recordings(list_files(path, "signal"), told, 1, progress)
        samplings = [_sampling_without_a_model(given, told.sampling, sensor.usual_hz)] * len(given.recordings)
    played = []
    for one, sampling in zip(given.recordings, samplings, strict=True):
        assert sampling.rate
        values = sensor.physical(one.values, given.channels, sampling.unit)
        played.append(Waveform(values, sampling.rate, len(values) / sampling.rate))
    return cycle(map(feed.aligned, played) if feed else played)


def _sampling_without_a_model(given: Recordings, told: Sampling, usual_hz: float) -> Sampling:
    """Returns the recordings' rate and unit, or the sensor's own where neither they nor the user say."""
    own = Sampling(usual_hz, "counts" if given.whole else None)
    sampling = common_sampling(given, told)[0].otherwise(own)
    if sampling.unit is None:
        raise InputError(f"the size of gravity does not show the unit of {given.source}: give {UNIT_FLAG}")
    log.info("Playing %s in %s at %g Hz.", given.source, sampling.unit, sampling.rate)
    return sampling


_PLAYERS: dict[str, Callable[..., Iterator[Any]]] = {"image": _images, "signal": _waveforms}
"""For each medium, the function that turns the files to play into an endless stimulus."""
