# amaranth: UnusedElaboratable=no
"""Nothing of a front end is proved, so the default vectors of `compare` must find a sum that overflows.

The classifiers here hide as much as a trained one may: each input is clamped to what quiet files give, and
only a label comes out.
"""

from functools import partial

import numpy as np
import pytest
from gatemint.hdl.front.core import ChainCore
from gatemint.hdl.parallel import ParallelCore
from gatemint.sim.compare import compare
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.spec.chain import Chain, extract
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.base import Region
from gatemint.spec.front.image import DETAILS, ImageFeature, ImageFront
from gatemint.spec.front.signal import SignalFeature, SignalFront
from gatemint.spec.model import FixedModel
from gatemint.spec.ops import Dense
from support.cases import seeds, slow_but
from support.chains import image_front, revealing_chain, signal_front
from support.narrow_sums import mask_sums, narrow_lane, narrow_register
from support.raw_samples import raw_samples_of

BANDS = (*DETAILS, "mean")
CHANNELS = tuple(InputFormat(name, 10, True, 0.0, 0) for name in "xy")
DETAILS_OF_X = tuple(SignalFeature("detail", 0, level) for level in (1, 2))
FRONTS = {
    "images": ImageFront(
        9, 8, Region(1, 0, 8, 8), 8, 8, tuple(ImageFeature(band, level) for band in BANDS for level in (1, 2))
    ),
    "recordings": SignalFront(CHANNELS, 8, (*DETAILS_OF_X, SignalFeature("swing", 1))),
    # A mean has the widest sum, and 9 samples pass its top bit only near full scale.
    "recordings with a mean": SignalFront(CHANNELS, 9, (*DETAILS_OF_X, SignalFeature("mean", 1))),
}
REGISTERS = {
    "images": ["row_sum", "row_difference", "square_sum", "total"]
    + [f"square_{band}" for band in DETAILS]
    + [f"{band}_term" for band in BANDS],
    "recordings": ["difference", "channel_term", "total"],
    "recordings with a mean": ["channel_term", "total"],
}
LANES = {"images": BANDS, "recordings": ["channel"], "recordings with a mean": ["channel"]}
FAULTS = {
    kind: {
        "masked": mask_sums,
        **{f"{lane} sums": partial(narrow_lane, lane=lane) for lane in LANES[kind]},
        **{name: partial(narrow_register, wanted=name) for name in REGISTERS[kind]},
    }
    for kind in FRONTS
}
QUICK = [
    ("images", "across sums"),
    ("images", "down_term"),
    *(("recordings", one) for one in FAULTS["recordings"]),
]


def mismatches(kind):
    front, rng = FRONTS[kind], np.random.default_rng(0)
    middle = sum(front.inputs[0].range) // 2 - 20
    files = middle + rng.integers(-6, 7, (4, front.samples, len(front.inputs)))
    usual = np.median(extract(front, files), axis=0).tolist()
    inputs = tuple(InputFormat(name, 4, True, one, 0) for name, one in zip(front.names, usual, strict=True))
    weights = rng.integers(1, 4, (1, len(inputs))) * (-1) ** np.arange(len(inputs))
    chain = Chain(front, FixedModel(inputs, ("no", "yes"), (Dense.of(weights, np.zeros(1)),)))
    core = ChainCore(chain, ParallelCore(chain.model, stages=1))
    return compare(AmaranthEngine(core), core, raw_samples_of(chain, files)).mismatches


@pytest.mark.parametrize("kind", slow_but(["recordings"], FRONTS))
def test_the_sound_generator_passes(kind):
    assert mismatches(kind) == 0


@pytest.mark.parametrize(
    ("kind", "fault"), slow_but(QUICK, [(kind, fault) for kind in FAULTS for fault in FAULTS[kind]])
)
def test_a_masked_or_narrow_sum_is_a_mismatch(kind, fault, monkeypatch):
    FAULTS[kind][fault](monkeypatch)
    assert mismatches(kind) > 0


@pytest.mark.parametrize("seed", seeds(6, 40))
def test_any_front_end_gets_inputs_that_pass_the_top_bit_of_its_widest_sum(seed):
    rng = np.random.default_rng(seed)
    if seed % 2:
        front = signal_front(1 + seed % 3, int(rng.integers(1, 17)), int(rng.integers(2, 300)), 1 + seed, rng)
    else:
        size = [int(one) for one in rng.integers(2, 40, 2)]
        zone = [int(rng.integers(1, side + 1)) for side in size]
        front = image_front(size[0] + 3, size[1] + 1, (3, 1, *size), zone, 5, 1 + seed, rng)
    chain = revealing_chain(front, rng, exact=True)
    found = chain.built.overflow_samples(lambda rows: chain.model.predict(chain.encode_features(rows)), rng)
    codes = chain.check_codes(np.concatenate([*found]))
    assert int(front.totals(codes).max()).bit_length() == max(span.bits for span in front.total_ranges)
