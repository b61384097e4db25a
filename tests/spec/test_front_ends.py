"""The front ends' references, against sums worked out by hand and one sample at a time."""

import msgspec
import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.spec.chain import Chain, Rescale
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.base import Region
from gatemint.spec.front.image import ImageFeature, ImageFront
from gatemint.spec.front.logarithm import log_code
from gatemint.spec.front.signal import SignalFeature, SignalFront
from gatemint.spec.model import FixedModel
from gatemint.spec.ops import Dense

CHANNELS = tuple(InputFormat(name, 6, True, 0.0, 0) for name in "xy")
SIGNAL = SignalFront(
    CHANNELS,
    7,
    (
        SignalFeature("detail", 0, 1),
        SignalFeature("detail", 0, 2),
        SignalFeature("swing", 0),
        SignalFeature("mean", 1),
    ),
)


def test_the_logarithm_is_exact_below_32_and_adds_16_for_each_doubling():
    assert log_code([0, 1, 31, 32, 33, 34, 63, 64, 1000, 1 << 32]).tolist() == [
        *(0, 1, 31, 32, 32, 33, 47, 48, 111, 464)
    ]
    assert set(np.diff(log_code(np.arange(1 << 14)))) == {0, 1}


def square(image, level, y, x):
    """The four bands of the square whose last pixel is at `y`, `x`."""
    half = 1 << level - 1
    a, b, c, d = (
        int(image[row, column]) if level == 1 else square(image, level - 1, row, column)["mean"]
        for row in (y - half, y)
        for column in (x - half, x)
    )
    details = {"across": a - b + c - d, "down": a + b - c - d, "diagonal": a - b - c + d}
    return {"mean": (a + b + c + d) // 4} | {band: abs(value) for band, value in details.items()}


def test_a_square_counts_in_the_zone_of_its_last_pixel():
    frame = np.random.default_rng(0).integers(0, 256, (25, 30), dtype=np.uint8)
    region, sums = frame[2:21, 3:26], {}
    for level in (1, 2, 3):
        for y in range((1 << level) - 1, 19, 1 << level):
            for x in range((1 << level) - 1, 23, 1 << level):
                for band, value in square(region, level, y, x).items():
                    feature = ImageFeature(band, level, y // 7, x // 9)
                    sums[feature] = sums.get(feature, 0) + value
    sums |= {ImageFeature("least"): region.min(), ImageFeature("greatest"): region.max()}
    front = ImageFront(30, 25, Region(3, 2, 23, 19), 9, 7, tuple(sums))
    assert front.totals(frame.reshape(1, -1, 1)).tolist() == [list(sums.values())]
    assert front.zones == (3, 3) and len(set(front.names)) == len(sums)
    with pytest.raises(InputError, match="no such feature"):
        msgspec.structs.replace(front, features=(ImageFeature("mean", 3, 0, 0),))


def test_stripes_reach_the_top_of_each_range():
    features = (ImageFeature("across", 2), ImageFeature("down", 1), ImageFeature("mean", 1))
    front = ImageFront(8, 8, Region(0, 0, 8, 8), 8, 8, features)
    y, x = np.indices((8, 8))
    frames = 255 * np.array([x >> 1 & 1, y & 1, x >= 0])
    assert np.diag(front.totals(frames)).tolist() == [span.high for span in front.total_ranges]
    assert np.diag(front.extract(frames)).tolist() == [span.high for span in front.ranges]


def test_a_window_by_hand():
    codes = np.array([[-3, 0, 9, 4, -32, 31, 20], [31] * 7]).T[None]
    assert SIGNAL.totals(codes).tolist() == [[3 + 5 + 63, 6 + 2, 63, 7 * 63]]
    assert SIGNAL.extract(codes).tolist() == [[49, 8, 47, 220]]
    assert [span.high for span in SIGNAL.total_ranges] == [189, 63, 63, 441]


def test_a_format_is_an_add_a_shift_and_a_clamp():
    values = np.arange(300)
    for frac in range(-4, 3):
        for offset in (0, 100, 77.5, 120.125, -3.3):
            field = InputFormat("x", 5, True, offset, frac)
            assert [Rescale.of(field).apply(x) for x in range(300)] == field.encode(values)[0].tolist()


def test_what_the_model_does_not_use_is_not_built():
    inputs = tuple(InputFormat(name, 4 * (name == "x_swing"), True, 30, -1) for name in SIGNAL.names)
    model = FixedModel(inputs, ("calm", "rough"), (Dense(((0, 0, 1, 0),), (0,)),))
    chain = Chain(SIGNAL, model)
    assert chain.built.names == ("x_swing",) and [one.bits for one in chain.inputs] == [6, 0]
    windows = np.zeros((2, 7, 2), dtype=np.int64)
    windows[:, 0, 0] = 28, 29
    assert chain.predict(windows).tolist() == [[0], [1]]
    longer = Chain(msgspec.structs.replace(SIGNAL, window=8), model)
    assert len({chain.fingerprint, longer.fingerprint, model.fingerprint}) == 3
    assert msgspec.json.decode(msgspec.json.encode(SIGNAL), type=ImageFront | SignalFront) == SIGNAL
