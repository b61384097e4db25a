"""The view of each medium that a model can read, and of each front end that the report knows."""

from ....spec.front.bank.resonators import ResonatorFront
from ....spec.front.base import FrontEnd
from ....spec.front.image import ImageFront
from ....spec.front.pixels import PixelFront
from ....spec.front.signal import SignalFront
from ....spec.front.sound import SoundFront
from ...store.contents import Run
from ..try_it import table_settings
from .banks import BANK
from .images import HAAR_IMAGE, IMAGES, PIXELS
from .recordings import HAAR_SIGNAL, RECORDINGS
from .sounds import SOUNDS
from .views import FrontView, MediumView

_TABLES = MediumView(
    row_noun="row",
    data_noun="rows",
    transfer="sample",
    order="Results keep the order of their samples.",
    form="row-form",
    readers=("numbers", "cells", "row"),
    settings=table_settings,
)
_MEDIA = {"table": _TABLES, "image": IMAGES, "signal": RECORDINGS}
_VIEWS: dict[type, FrontView] = {
    ImageFront: HAAR_IMAGE,
    PixelFront: PIXELS,
    SignalFront: HAAR_SIGNAL,
    ResonatorFront: BANK,
    SoundFront: BANK,
}


def medium_view(run: Run) -> MediumView:
    """Returns the view of what the run's model takes. That of sound depends on its trigger."""
    return SOUNDS[run.front.trigger] if isinstance(run.front, SoundFront) else _MEDIA[run.medium]


def front_view(front: FrontEnd | None) -> FrontView:
    """Returns the view of exactly this class, since a subclass may compute other features."""
    return _VIEWS.get(type(front), FrontView())
