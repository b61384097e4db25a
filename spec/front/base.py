"""What every front end provides, and the two media that one can read: images and recordings."""

from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import msgspec
import numpy as np

from ...common.arrays import Floats, Ints
from ...common.errors import InputError
from ...common.limits import MAX_IMAGE_SIDE, MAX_WINDOW
from ..formats import InputFormat, Range

Medium = Literal["image", "signal"]
PIXEL = InputFormat("pixel", 8, signed=False, offset=0.0, frac=0)
MAX_CHANNEL_BITS = 16


class FrontEnd(msgspec.Struct, frozen=True, dict=True, tag_field="kind", forbid_unknown_fields=True):
    """The specification of a circuit that turns `samples` transfers of raw codes into integer features.

    A subclass has a `tag`, its name in front.json, and a field `features` with an entry for each feature.
    """

    medium: ClassVar[Medium]
    """What it reads. Files, sensors and ports depend on this alone."""

    if TYPE_CHECKING:  # subclasses give these as fields or as properties

        @property
        def inputs(self) -> tuple[InputFormat, ...]:
            """What one transfer carries."""

        @property
        def samples(self) -> int:
            """Transfers for each result."""

        @property
        def features(self) -> tuple[Any, ...]: ...

        @property
        def names(self) -> tuple[str, ...]: ...

        @property
        def ranges(self) -> tuple[Range, ...]:
            """What each feature can be, for any codes."""

    def extract(self, codes: np.ndarray) -> Ints:
        """Returns a row of features for each result, from codes of shape (results, samples, inputs)."""
        raise NotImplementedError

    def keeping(self, indices: list[int]) -> Self:
        """Returns the front end that computes only the features with these indices."""
        return msgspec.structs.replace(self, features=tuple(self.features[index] for index in indices))


class Region(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class FrameFront(FrontEnd, frozen=True):
    """A front end that takes a frame's pixels in raster order, and measures those in `region`."""

    medium = "image"
    width: int
    height: int
    region: Region

    def __post_init__(self) -> None:
        x, y, width, height = self.region
        if not (0 <= x < x + width <= self.width and 0 <= y < y + height <= self.height):
            raise InputError(f"the region must lie within the frame of {self.width} x {self.height}")
        if max(self.width, self.height) > MAX_IMAGE_SIDE:
            raise InputError(f"a frame has at most {MAX_IMAGE_SIDE} pixels a side")

    @property
    def inputs(self) -> tuple[InputFormat, ...]:
        return (PIXEL,)

    @property
    def samples(self) -> int:
        return self.width * self.height


class WindowFront(FrontEnd, frozen=True):
    """A front end that takes `window` samples of a recording, with all of its channels in each transfer."""

    medium = "signal"
    inputs: tuple[InputFormat, ...]
    """The channels. Those in use are all signed, and of one width."""
    window: int

    def __post_init__(self) -> None:
        if not 2 <= self.window <= MAX_WINDOW:
            raise InputError(f"a window has from 2 to {MAX_WINDOW} samples, not {self.window}")
        if not 0 < self.bits <= MAX_CHANNEL_BITS or any(
            one.bits and (one.bits, one.signed) != (self.bits, True) for one in self.inputs
        ):
            raise InputError(f"the channels must be signed, and of one width up to {MAX_CHANNEL_BITS} bits")

    @property
    def bits(self) -> int:
        return max((one.bits for one in self.inputs), default=0)

    @property
    def samples(self) -> int:
        return self.window

    def encode(self, values: Floats) -> tuple[Ints, int]:
        """Returns the codes of values whose last axis is the channel, and how many values were clamped."""
        coded = [one.encode(values[..., channel]) for channel, one in enumerate(self.inputs)]
        return np.stack([codes for codes, _ in coded], axis=-1), sum(count for _, count in coded)
