"""The search that stands in for real rows finds classes that random inputs miss."""

import numpy as np
import pytest
from gatemint.sim.class_search import class_codes, class_samples
from gatemint.sim.vectors import random_samples, uniform_codes
from gatemint.spec.chain import Chain
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.base import Region
from gatemint.spec.front.image import ImageFeature, ImageFront
from gatemint.spec.front.signal import SignalFeature, SignalFront
from gatemint.spec.model import FixedModel
from gatemint.spec.ops import Dense

CHANNELS = tuple(InputFormat(name, 10, signed=True, offset=0.0, frac=0) for name in "xy")
ZONES = tuple(
    ImageFeature(band, 1, 0, column) for band, column in (("across", 0), ("across", 1), ("down", 0))
)
LEVELS = tuple(SignalFeature("detail", channel, level) for channel, level in ((0, 3), (0, 1), (0, 2)))
FRONTS = {
    "images": ImageFront(20, 8, Region(2, 0, 16, 8), 8, 8, ZONES),
    "recordings": SignalFront(CHANNELS, 32, LEVELS),
}


def linear(names, weights, bias):
    inputs = tuple(InputFormat(name, 8, signed=False, offset=0.0, frac=0) for name in names)
    return FixedModel(inputs, ("a", "b", "c"), (Dense.of(np.array(weights), np.array(bias)),))


def test_it_finds_both_sides_of_each_boundary_in_many_dimensions():
    signs = np.resize([1, -1], 40)
    model = linear([f"x{n}" for n in range(40)], [0 * signs, signs, -signs], [0, -3000, -3000])
    rng = np.random.default_rng(0)
    assert not model.predict(uniform_codes(model, 10_000, rng)).any()
    codes = class_codes(model, 30, rng)
    labels = model.predict(codes)[:, 0]
    assert len(codes) == 30 and labels[:3].tolist() == [0, 1, 2]
    assert (labels[:3] != labels[3:6]).all() and np.abs(codes[:3] - codes[3:6]).max() == 1


@pytest.mark.parametrize("kind", FRONTS)
def test_it_finds_classes_that_noise_seldom_shows(kind):
    front, rng = FRONTS[kind], np.random.default_rng(0)
    chain = Chain(front, linear(front.names, [[0, 0, 0], [1, -1, 0], [0, -1, 1]], [0, -16, -16]))
    assert np.mean(chain.predict(random_samples(front, 300, rng)) == 0) > 0.9
    assert chain.predict(chain.check_codes(class_samples(chain, 3, rng)))[:, 0].tolist() == [0, 1, 2]
