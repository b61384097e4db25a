"""What the report shows of sound: events that a trigger finds, or windows that follow each other."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ....common.arrays import Ints
from ....spec.front.bank.filtering import band_totals
from ....spec.front.bank.resonators import DEPTH
from ....spec.front.logarithm import MANTISSA_BITS, log_code
from ....spec.front.onset import BLOCK
from ....spec.front.sound import SoundFront, Trigger
from ...store.contents import Run
from ..plots.style import BAD, SOFT, WARM, add_box, new_figure, shades
from ..try_it import sound_settings
from .banks import band_label
from .plots import LETTERS_AN_INCH, VERDICT_SIZE, Verdict
from .views import MediumView, RawView

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DECIBELS = 20 * np.log10(2) / (1 << MANTISSA_BITS)  # for each step of a level
_LINE_INCHES = 4.0  # that the windows of one line share
_SHORT_NAME = 10  # letters, which fit above a quarter of a line
_HERTZ_TICKS = 4


def block_levels(front: SoundFront, takes: np.ndarray) -> Ints:
    """Returns the bands' levels in each block of each take's window, with the lowest band first."""
    bands, blocks = sorted(front.bands, key=lambda band: band.centre), max(front.window // BLOCK, 1)
    return log_code(band_totals(takes[:, front.lead :], bands, blocks, front.span, front.guard_bits))


def _draw_takes(front: SoundFront, takes: np.ndarray, verdicts: list[Verdict]) -> "Figure":
    """Draws the takes end to end, as one stream over a few lines."""
    from matplotlib.colors import ListedColormap

    levels = block_levels(front, takes)
    decibels = _DECIBELS * (levels - levels.max(axis=(1, 2) if front.relative else None, keepdims=True))
    longest = max(len(name) for one in verdicts for name in (one.number + one.truth, one.answer))
    most = 2 if len(takes) <= 4 else 3 if len(takes) <= 9 or longest > _SHORT_NAME else 4
    lines = -(-len(takes) // most)
    columns, seconds = -(-len(takes) // lines), front.samples / front.sample_rate
    figure = new_figure(height=0.9 + 1.35 * lines)
    panels = figure.subplots(lines, squeeze=False)[:, 0]
    scale = {"cmap": ListedColormap(shades(DEPTH + 1)), "vmin": -DEPTH * _DECIBELS, "vmax": 0}
    texts = _verdict_texts(verdicts, int(LETTERS_AN_INCH * _LINE_INCHES / columns) - 2)
    for place, (verdict, text) in enumerate(zip(verdicts, texts, strict=True)):
        axes, end = panels[place // columns], (place + 1) * seconds
        start = end - front.window / front.sample_rate
        extent = (start, end, 0, len(front.bands))
        image = axes.imshow(decibels[place], origin="lower", aspect="auto", extent=extent, **scale)
        _mark_window(axes, front, (start, end), verdict, text)
    for line, axes in enumerate(panels):
        axes.set(xlim=(line * columns * seconds, (line + 1) * columns * seconds), ylabel="Hz")
        _tick_bands(axes, front)
    panels[-1].set_xlabel("time (s)")
    loudest = "its window's loudest" if front.relative else "the loudest"
    key = figure.colorbar(image, ax=panels, location="bottom", aspect=45, fraction=0.05, pad=0.02, shrink=0.8)
    key.set_label(f"level, against {loudest} (dB)")
    return figure


def _verdict_texts(verdicts: list[Verdict], letters: int) -> list[str]:
    """Returns each verdict after its true answer: on one line if all of them fit, and otherwise on two."""
    texts = [verdict.text(letters, with_truth=True) for verdict in verdicts]
    return [text.replace("\n", " ") for text in texts] if max(map(len, texts)) <= letters else texts


def _mark_window(
    axes: "Axes", front: SoundFront, span: tuple[float, float], verdict: Verdict, text: str
) -> None:
    (start, end), top = span, len(front.bands)
    axes.vlines(np.linspace(start, end, front.stretches + 1)[1:-1], 0, top, SOFT, ":", linewidth=0.5)
    edge = BAD if verdict.is_wrong else WARM
    add_box(axes, (start, 0), end - start, top, fill=False, edgecolor=edge, clip_on=False, zorder=3)
    place: dict[str, Any] = {"xytext": (0, 3), "textcoords": "offset points", "ha": "center", "va": "bottom"}
    axes.annotate(text, ((start + end) / 2, top), color=verdict.colour, fontsize=VERDICT_SIZE, **place)


def _tick_bands(axes: "Axes", front: SoundFront) -> None:
    bands = sorted(front.bands, key=lambda band: band.centre)
    rows = np.unique(np.linspace(0, len(bands) - 1, _HERTZ_TICKS).round().astype(int))
    axes.set_yticks(rows + 0.5, [band_label(bands[row], front.sample_rate) for row in rows])
    axes.tick_params(labelsize=VERDICT_SIZE)
    axes.set_frame_on(False)


def _describe_window(_: Run, front: SoundFront) -> str:
    length = (
        f"{front.window / front.sample_rate:.2f} s ({front.window:,} samples at {front.sample_rate:,} Hz)"
    )
    return f"the {length} after each onset" if front.triggered else f"each window of {length}"


def _describe_file(_: Run, front: SoundFront) -> str:
    each = "event" if front.triggered else f"window of {front.window / front.sample_rate:.2f} s"
    return (
        f"WAV, FLAC, OGG or MP3. Each {each} gets an answer. A 16-bit WAV at {front.sample_rate:,} Hz gets "
        "exactly those of gatemint predict; at other rates and in other formats they may differ slightly."
    )


def _caption(front: SoundFront) -> str:
    window = "event's window" if front.triggered else "window"
    stretches = ", and its stretches are dotted" * (front.stretches > 1)
    return (
        f"The bands' levels every {1000 * BLOCK / front.sample_rate:.0f} ms, for sounds from several clips "
        f"joined end to end. Each {window} is outlined{stretches}"
    )


_FEED = (
    "Feed it one sample for each transfer, recorded at {front.sample_rate:,} Hz, with full scale at 32,768. "
    "It takes none while it works, so give a source that cannot wait a small queue. "
)
_WINDOWS = MediumView(
    row_noun="window",
    data_noun="sounds",
    transfer="sample of sound",
    order=_FEED + "Each {front.window:,} transfers, counted from reset, give one result.",
    form="file-form",
    readers=("sound-formats", "resample", "sound-file", "onset", "sound", "spectrogram"),
    settings=sound_settings,
    windowed=True,
    raw=RawView(
        _describe_window,
        _describe_file,
        "a sound file",
        _draw_takes,
        _caption,
        "Above it are the true answer and then the verdict.",
    ),
    changes_title="Quieter, shifted in time, and in noise",
    caveat="No real microphone has been connected: gatemint's reader is checked only in simulation.",
)
_EVENTS = _WINDOWS._replace(
    row_noun="event",
    order=_FEED + "Keep feeding it between events too, since its trigger follows the noise. It gives one "
    "result for each event, {front.window:,} samples after the onset, and none for silence or steady noise.",
    triggered=True,
)
SOUNDS: dict[Trigger, MediumView] = {"onset": _EVENTS, "none": _WINDOWS}
