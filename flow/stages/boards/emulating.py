"""The stage that runs a virtual board."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ....common.errors import InputError
from ....common.progress import Progress, silent
from ....datasets.folders.conversion import common_sampling
from ....datasets.folders.images import read_image
from ....datasets.folders.listing import list_files
from ....datasets.folders.recordings import Recordings, read_recordings
from ....datasets.sampling import AXES, PER_G, UNIT_FLAG, Sampling
from ....fpga.build_info import IOConfig
from ...sources.gathered import refuse_flags
from ...sources.images import frame_reader
from ...sources.recordings import model_recordings
from ...sources.tables import TableOptions, refuse_sampling
from ...store.contents import Run
from ...store.folder import StrPath
from ..engines import link_baud
from ..exporting import DEFAULT_BOARD
from .sensing import suit_sensor

if TYPE_CHECKING:
    from ....hdl.sensors.feeds import Feed
    from ....sim.board.emulator import Emulator
    from ....sim.board.sensors.scenes import Motion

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
    """Within `with`, a virtual board answers on the serial device whose path is given.

    It has the link or the sensor that was built, unless one is named. A sensor is shown the files in `play`.
    With no `folder`, the board has no model, and only captures. `sample_rate` and `unit` describe the
    played recordings, and `bit_depth` the played images. They are by default the run's.
    """
    sensing: dict[str, Any] = {"play": play, "view": view, "sample_rate": sample_rate, "unit": unit}
    sensing["bit_depth"] = bit_depth
    with open_emulator(folder, baud=baud, link=link, sensor=sensor, progress=progress, **sensing) as emulator:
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
    play: StrPath | None = None,
    view: str | None = None,
    sample_rate: float | None = None,
    unit: str | None = None,
    bit_depth: int | None = None,
    progress: Progress = silent,
) -> "Emulator":
    from ....fpga.boards import BOARDS
    from ....fpga.io_config import feed_for
    from ....sim.board.emulator import Emulator
    from ....sim.board.virtual import LinkBoard, SensorBoard

    run = None if folder is None else Run.open(folder)
    built = run and run.build
    if run and play is not None and run.front:
        sensor = sensor or ("hm01b0" if run.front.medium == "image" else "adxl345")
    elif built and link is None:
        sensor, link = sensor or built.sensor, None if sensor else built.link
    if (sensor is None) != (play is None) or not (run or sensor):
        raise InputError(
            "emulate takes a run folder, or --sensor NAME; and a sensor needs --play FOLDER, with the images "
            "or recordings to show it. --link uart runs a folder without its sensor"
        )
    reading = TableOptions(sample_rate=sample_rate, unit=unit, bit_depth=bit_depth)
    if sensor is None or sensor.lower() != "hm01b0":
        refuse_flags("a board with no camera", bit_depth=bit_depth)
    if sensor is None or sensor.lower() == "hm01b0":
        refuse_sampling("a board with no accelerometer", reading)
    if run and sensor is None:
        io_config = IOConfig(baud=link_baud(run, baud), link=link or "uart", view=view)
        clock_hz = built.clock_hz if built else BOARDS[DEFAULT_BOARD].clock_hz
        return Emulator(LinkBoard(run.core(), io_config, clock_hz=clock_hz, progress=progress))
    assert play is not None and sensor is not None
    io_config, path = IOConfig(link=link or "uart", sensor=sensor.lower(), view=view), Path(play)
    core = feed = None
    if run:
        # Recordings that gave no rate or unit are taken to be like those that the user describes now.
        io_config, core = suit_sensor(run, io_config, run.sampling.otherwise(reading.sampling)), run.core()
        feed = feed_for(core, io_config)
    if not path.exists():
        raise InputError(f"{play}: there is no such file or folder")
    scenes = (
        _images(run, path, bit_depth, feed)
        if io_config.sensor == "hm01b0"
        else _motions(run, path, reading, feed, progress)
    )
    return Emulator(SensorBoard(core, io_config, scenes, progress))


def _images(run: Run | None, path: Path, bit_depth: int | None, feed: "Feed | None") -> Iterator[np.ndarray]:
    from ....hdl.sensors.feeds import CameraFeed
    from ....sim.board.sensors.scenes import filling_view

    reader = frame_reader(run, bit_depth) if run and run.front else None
    # Without --resize an image of any size is a scene, of which the camera sees a part.
    depth = reader.depth if reader else bit_depth
    read = reader.read if reader and reader.resize else partial(read_image, depth=depth)
    listing = list_files(path, "image")
    for name in listing.files:  # a bad one must not stop the board later
        read(listing.root / name)
    images = (read(listing.root / name) for name in cycle(listing.files))
    return (filling_view(image, feed) for image in images) if isinstance(feed, CameraFeed) else images


def _motions(
    run: Run | None, path: Path, reading: TableOptions, feed: "Feed | None", progress: Progress
) -> Iterator["Motion"]:
    """The recordings as physical motion.

    For a model, each is cut to whole windows, as it is for `predict`. Shorter ones run into each other.
    """
    from ....hdl.sensors.feeds.axes import AxisFeed, find_axes
    from ....sim.board.sensors.scenes import Motion

    if run and isinstance(feed, AxisFeed):
        given, samplings = model_recordings(run, path, reading, progress)
        samplings = [one.otherwise(feed.sampling) for one in samplings]
    else:
        given = read_recordings(list_files(path, "signal"), reading, 1, progress)
        samplings = [_sampling_without_a_model(given, reading.sampling)] * len(given.recordings)
    axes, motions = list(find_axes(given.channels)), []
    for one, sampling in zip(given.recordings, samplings, strict=True):
        assert sampling.rate and sampling.unit
        g, rate = np.zeros((len(one.values), len(AXES))), sampling.rate
        g[:, axes] = one.values / np.take(PER_G[sampling.unit], axes)
        seconds = len(g) / rate
        if isinstance(feed, AxisFeed):
            assert feed.sampling.rate
            windows = round(seconds * feed.sampling.rate) // feed.window
            # The board's rate is a little off the model's. Playing as far off keeps the windows aligned.
            rate *= feed.window / feed.window_seconds / feed.sampling.rate
            seconds = windows * feed.window_seconds or seconds
        motions.append(Motion(g, rate, seconds))
    return cycle(motions)


def _sampling_without_a_model(given: Recordings, told: Sampling) -> Sampling:
    """Where files say nothing else, they are taken as the sensor's own."""
    from ....hdl.sensors.adxl345 import USUAL_HZ

    sampling = common_sampling(given, told)[0].otherwise(
        Sampling(USUAL_HZ, "counts" if given.whole else None)
    )
    if sampling.unit is None:
        raise InputError(f"the size of gravity does not show the unit of {given.source}: give {UNIT_FLAG}")
    log.info("Playing %s in %s at %g Hz.", given.source, sampling.unit, sampling.rate)
    return sampling
