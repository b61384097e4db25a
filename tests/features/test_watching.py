"""The features that are kept for the check for unknown input."""

import numpy as np
import pytest
from gatemint.common.progress import silent
from gatemint.datasets.folders.signals.recordings import Recording, Recordings
from gatemint.features.from_recordings import signal_examples
from gatemint.features.offers.haar import image_offers, signal_offers
from gatemint.features.training import train_examples
from gatemint.features.unread import with_unread, without_unread
from gatemint.features.watching import watched_features
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.base import Region
from gatemint.train.options import TrainOptions


def watched(front, *chosen):
    return {front.names[n] for n in watched_features(front, [*map(front.names.index, chosen)])}


def recordings(channels):
    return signal_offers(tuple(InputFormat(f"c{n}", 10, True, 0.0, 0) for n in range(channels)), 256)[0].front


def test_every_channel_is_watched_and_the_slope_of_the_one_that_is_read_most():
    assert watched(recordings(2), "c1_detail5") == {
        *("c0_detail1", "c0_mean"),
        *("c1_detail1", "c1_detail2", "c1_detail3", "c1_detail5", "c1_swing", "c1_mean"),
    }


def test_of_many_channels_those_that_are_read_come_first():
    channels = {name.split("_")[0] for name in watched(recordings(40), "c39_swing", "c20_mean")}
    assert len(channels) == 8
    assert {"c39", "c20"} < channels


def test_an_image_is_watched_in_the_band_that_is_read_most_at_two_levels():
    front = image_offers(32, 32, Region(0, 0, 32, 32))[0].front
    assert watched(front, "down1", "down3", "across4", "mean1") == {"down1", "down3"}
    assert watched(front, "least") == {"across1", "across2"}


@pytest.fixture(scope="module")
def examples():
    rng = np.random.default_rng(0)
    takes = tuple(Recording(str(n), rng.normal(size=(512, 2)) * (1 + 8 * (n // 4))) for n in range(8))
    given = Recordings("", ("x", "z"), True, takes, ("quiet", "loud"), np.arange(8) // 4)
    return signal_examples(given, 64, TrainOptions(), silent)


@pytest.mark.parametrize("options", [{"epochs": 5}, {"model": "rbf"}, {"model": "trees"}], ids=str)
def test_a_model_gives_the_same_scores_with_the_unread_features(examples, options):
    read = without_unread(examples)
    model = train_examples(read, TrainOptions(**options)).model
    wider = with_unread(model, examples.front.names)
    assert len(model.features) < len(wider.features)
    assert wider.scores(examples.table.values) == pytest.approx(model.scores(read.table.values))


def test_the_model_gives_no_weight_to_what_only_the_check_reads(examples):
    assert {"x_detail1", "z_detail1", "x_mean", "z_mean"} < {*examples.front.names}
    weights = train_examples(examples, TrainOptions(epochs=5)).model.layers[0].weights
    count = len(examples.front.names) - examples.unread
    assert weights.any(axis=0).tolist() == [True] * count + [False] * examples.unread
    assert np.ptp(examples.table.values[:, count:], axis=0).any()
