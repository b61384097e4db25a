"""The filter bank as an offer for recordings, beside the Haar octaves."""

import numpy as np
import pytest
from gatemint.common.progress import silent
from gatemint.datasets.folders.signals.recordings import Recording, Recordings
from gatemint.features import choice
from gatemint.features.from_recordings import signal_examples
from gatemint.features.offers.resonators import resonator_offers
from gatemint.features.training import train_examples
from gatemint.features.watching import watched_features
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.bank.resonators import ResonatorFront
from gatemint.spec.front.signal import SignalFront
from gatemint.train import TrainOptions
from gatemint.train.tasks import Classification
from joblib import parallel_config
from support.motions import chord

WINDOW = 128


def offers(channels, window):
    return resonator_offers(tuple(InputFormat(f"c{n}", 10, True, 0.0, 0) for n in range(channels)), window)


def examples_of(make):
    """`make` gives a recording of the class 0 or 1."""
    rng, labels = np.random.default_rng(0), np.arange(40) % 2
    takes = tuple(Recording(str(n), make(rng, label)) for n, label in enumerate(labels))
    given = Recordings("", ("x", "y", "z"), True, takes, ("a", "b"), labels)
    return signal_examples(given, WINDOW, TrainOptions(), silent)


def test_the_bank_is_chosen_where_classes_differ_within_an_octave(monkeypatch):
    def chosen():
        examples = examples_of(lambda rng, label: chord(rng, label, 2 * WINDOW))
        return type(examples.front), train_examples(examples, TrainOptions(epochs=30)).metrics[
            "test"
        ].accuracy

    assert chosen() == (ResonatorFront, 1)
    monkeypatch.setattr("gatemint.features.from_recordings.resonator_offers", lambda *_: [])
    assert chosen()[1] < 0.9


def test_where_haar_is_enough_the_bank_is_not_tried_and_changes_nothing(monkeypatch):
    def loudness(rng, label):
        return rng.normal(size=(2 * WINDOW, 3)) * (1 + 8 * label)

    tried, choices = [], choice._choices
    monkeypatch.setattr(choice, "_choices", lambda *given: tried.append(given[0]) or choices(*given))
    offered = examples_of(loudness)
    assert isinstance(offered.front, SignalFront) and tried == [0]
    monkeypatch.setattr("gatemint.features.from_recordings.resonator_offers", lambda *_: [])
    alone = examples_of(loudness)
    assert offered.front == alone.front
    assert np.array_equal(offered.copies.values, alone.copies.values)
    assert np.array_equal(offered.kept_rows, alone.kept_rows)


@pytest.mark.parametrize(("helped", "taken"), [(1, False), (8, True)])
def test_a_reserve_offer_must_gain_on_more_than_a_lucky_validation_recording(helped, taken):
    """The second offer has the label itself. The first has it too, but for a blank in `helped` recordings."""
    rng, files = np.random.default_rng(0), np.arange(1000) // 50
    labels, front = rng.integers(2, size=1000), offers(1, 16)[0].front.keeping([0])
    values = [np.where(files % 10 < helped, 0.5, labels)[:, None], labels[:, None]]

    def chosen(reserve):
        both = [choice.Offer(front, lambda _: 0), choice.Offer(front, lambda _: 400, reserve=reserve)]
        given = (Classification(2), labels, np.ones(1000), np.flatnonzero(files >= 10), 0, silent, files)
        with parallel_config("sequential"):
            return choice.choose_features(both, values, *given)[0]

    assert (chosen(reserve=False), chosen(reserve=True)) == (1, taken)


@pytest.mark.parametrize(
    ("channels", "window", "bands"),
    [(1, 1024, 26), (1, 33, 13), (1, 16, 9), (1, 12, 0), (1, 2, 0), (3, 256, 48), (6, 150, 48), (7, 256, 0)],
)
def test_short_windows_and_many_channels_get_fewer_bands_or_no_offer(channels, window, bands):
    assert sum(len(offer.front.features) for offer in offers(channels, window)) == bands


def test_every_channel_is_watched_and_the_spectrum_of_the_one_that_is_read_most():
    front = offers(3, 256)[0].front
    chosen = [n for n, band in enumerate(front.bands) if band.channel == 1][4:5]
    watched = watched_features(front, chosen)
    centres = [[front.bands[n].centre for n in watched if front.bands[n].channel == one] for one in range(3)]
    assert {*chosen} < {*watched} and [*map(len, centres)] == [1, 7, 1]
    assert min(centres[1]) < 0.009 and min(map(max, centres)) > 0.4
