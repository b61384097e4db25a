"""What the report shows of a filter bank, for sound and for vibration alike."""

from enum import IntEnum

import numpy as np

from ....common.text import counted
from ....spec.chain import Chain
from ....spec.front.bank.bands import Band
from ....spec.front.bank.resonators import LOUDEST, BankFront
from ...store.contents import Run
from ..plots.style import INK, SOFT, Plot, finish, new_axes, short
from ..try_it import bank_settings
from .plots import FEATURES_TITLE, LETTERS_AN_INCH
from .views import FrontView

_MOST_NUMBERED = 16  # columns that leave room for a number in each cell
_MOST_TIMES = 5  # ticks along one window
_MOST_UPRIGHT = 6  # channels whose names fit side by side
_GRID_INCHES = 4


class _Use(IntEnum):
    """What reads a feature."""

    NOTHING = 0
    CHECK = 1
    MODEL = 2


_COLOURS = ("#f1f3f5", "#f3d9a4", "#7fc4b8")  # of each `_Use`


def band_label(band: Band, rate: float | None) -> str:
    """Returns a band's centre in Hz or, where the rate is unknown, in cycles a sample."""
    centre = band.centre * (rate or 1)
    return f"{centre:,.0f}" if centre >= 100 else f"{centre:.3g}"


def _describe_bank(run: Run, front: BankFront) -> str:
    rate, bands = run.sampling.rate, sorted(front.bands, key=lambda band: band.centre)
    lowest, highest = band_label(bands[0], rate), band_label(bands[-1], rate)
    reach = f"at {lowest}" if lowest == highest else f"from {lowest} to {highest}"
    text = f": the levels of {counted(len(bands), 'band')} {reach} {'Hz' if rate else 'cycles a sample'}"
    text += f", in {front.stretches} stretches of time" * (front.stretches > 1)
    return text + ", with the gain taken off" * front.relative


def _uses(run: Run, count: int) -> list[tuple[_Use, int]]:
    """Returns what reads each of the `count` features, and how many bits of it a circuit's model takes."""
    if not run.quantization:
        return [(_Use.MODEL if n < count - run.examples.unread else _Use.NOTHING, 0) for n in range(count)]
    chain = run.reference
    assert isinstance(chain, Chain)
    return [
        (_Use.MODEL if field.bits else _Use.CHECK if n in chain.measured else _Use.NOTHING, field.bits)
        for n, field in enumerate(chain.model.inputs)
    ]


def _draw_bank_features(run: Run, _: BankFront) -> Plot:
    """Draws the whole bank, built or not: a row for each centre, and a column for each channel's stretch."""
    from matplotlib.colors import ListedColormap

    front = run.front
    assert isinstance(front, BankFront)
    rate, stretches = run.sampling.rate, front.stretches
    labels = [band_label(band, rate) for band in front.bands]
    rows = [
        *dict.fromkeys(band_label(band, rate) for band in sorted(front.bands, key=lambda one: one.centre))
    ]
    channels = sorted({band.channel for band in front.bands})
    uses = dict(zip(front.features, _uses(run, len(front.features)), strict=True))
    grid = np.zeros((len(rows), len(channels) * stretches))
    figure, axes = new_axes(height=1 + 0.22 * len(rows))
    for feature, (use, bits) in uses.items():
        if feature.band is not None:
            row = rows.index(labels[feature.band])
            column = channels.index(front.bands[feature.band].channel) * stretches + feature.stretch
            grid[row, column] = use
            if bits and grid.shape[1] <= _MOST_NUMBERED:
                axes.text(column + 0.5, row + 0.45, str(bits), ha="center", va="center", fontsize=8)
    axes.pcolormesh(grid, cmap=ListedColormap(_COLOURS), vmin=0, vmax=max(_Use), edgecolors="white", lw=1)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.set(ylabel=f"band's centre ({'Hz' if rate else 'cycles a sample'})", frame_on=False)
    axes.tick_params(length=0, labelcolor=INK)
    if len(channels) == 1:
        ends = np.arange(0, stretches + 1, -(-stretches // (_MOST_TIMES - 1)))
        times = ends * front.stretch_samples
        axes.set_xticks(ends, [f"{time / rate:.3g}" if rate else f"{time:,}" for time in times])
        axes.set_xlabel(f"time in the window ({'s' if rate else 'samples'})")
    else:
        letters = _GRID_INCHES * LETTERS_AN_INCH // min(len(channels), _MOST_UPRIGHT) - 2
        names = [short(front.inputs[channel].name, letters) for channel in channels]
        turn = 90 * (len(channels) > _MOST_UPRIGHT)
        axes.set_xticks((np.arange(len(channels)) + 0.5) * stretches, names, rotation=turn)
        axes.set_xlabel("channel" + f", each in {stretches} stretches of time" * (stretches > 1))
        axes.vlines(np.arange(1, len(channels)) * stretches, 0, len(rows), SOFT, linewidth=0.8)
    caption = (
        f"A cell is a band's level in a stretch of time. The {'circuit' if run.quantization else 'model'} "
    )
    caption += "reads the green ones" + ", each in the number of bits shown" * bool(axes.texts) + "."
    caption += " Only the check for unknown input reads the yellow ones." * bool((grid == _Use.CHECK).any())
    caption += " The window's loudest level is read too." * bool(LOUDEST in uses and uses[LOUDEST][0])
    return finish(figure, FEATURES_TITLE, caption)


BANK = FrontView(("logarithm", "bank"), _draw_bank_features, _describe_bank, settings=bank_settings)
