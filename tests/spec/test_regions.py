"""The chip's check for unknown input, on values that are worked out by hand."""

import msgspec
import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.spec.chain import Chain
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.signal import SignalFeature, SignalFront
from gatemint.spec.model import FixedModel
from gatemint.spec.ops import Dense
from gatemint.spec.unknown import MAX_TERMS, Limits, Regions, SumLimit
from support.checks import with_check

CHANNELS = tuple(InputFormat(name, 8, True, 0.0, 0) for name in "xy")
FRONT = SignalFront(CHANNELS, 2, (SignalFeature("swing", 0), SignalFeature("swing", 1)))
INPUTS = (InputFormat("x_swing", 0, False, 0.0, 0), InputFormat("y_swing", 3, True, 10.0, 0))
PLAIN = Chain(FRONT, FixedModel(INPUTS, ("calm", "rough"), (Dense.of(np.array([[0, 1]]), np.zeros(1)),)))
X_MOVES = SumLimit((0,), (-1,), -1)
CHECK = Regions(
    (X_MOVES,), ((SumLimit((0, 1), (2, -1), 0),), (SumLimit((0,), (-1,), -20), SumLimit((1,), (1,), 5)))
)


def windows(*swings):
    return np.array([[[0, 0], pair] for pair in swings])


def test_input_must_keep_every_common_limit_and_all_of_one_region():
    rows = np.array([[3, 6], [3, 5], [0, 9], [20, 5], [19, 5], [20, 6], [25, 1]])
    assert CHECK.strangeness(rows).tolist() == [0, 1, 1, 0, 1, 1, -4]
    assert CHECK.fires(rows).tolist() == [False, True, True, False, True, True, False]


def test_the_bit_comes_last_and_leaves_the_label_as_it_was():
    chain, codes = with_check(PLAIN, CHECK), windows([3, 6], [0, 12], [4, 12], [3, 5])
    assert [(field.name, field.bits) for field in chain.outputs] == [("label", 1), ("unknown", 1)]
    assert chain.predict(codes).tolist() == [[0, 0], [1, 1], [1, 0], [0, 1]]
    assert chain.read(chain.predict(codes)).verdicts.tolist() == [0, -1, 1, -1]
    assert chain.model.run(FRONT.extract(codes)).unknown.tolist() == [False, True, False, True]


def test_the_check_reads_values_that_the_model_clamps():
    chain = with_check(PLAIN, Regions((SumLimit((1,), (1,), 20),)))
    assert chain.predict(windows([0, 20], [0, 21])).tolist() == [[1, 0], [1, 1]]


def test_an_alarm_overrules_the_check():
    chain = with_check(PLAIN, Regions((X_MOVES,), unless_alarm=True))
    assert chain.predict(windows([0, 6], [0, 12])).tolist() == [[0, 1], [1, 0]]


def test_a_feature_that_only_the_check_reads_is_built_last_with_its_channel():
    chain = with_check(PLAIN, CHECK)
    assert (chain.used, chain.built.names) == ([1], ("y_swing", "x_swing"))
    assert [[field.bits for field in one.inputs] for one in (PLAIN, chain)] == [[0, 8], [8, 8]]
    assert chain.strangeness(np.array([[1, 25], [9, 0]])).tolist() == [-4, 1]


def test_the_fingerprint_of_the_chain_covers_the_check_and_that_of_the_model_does_not():
    chains = [PLAIN, *(with_check(PLAIN, Regions((SumLimit((1,), (1,), most),))) for most in (20, 21))]
    assert len({one.fingerprint for one in chains}) == 3
    assert len({one.model.fingerprint for one in chains}) == 1


def test_a_model_with_a_check_is_read_back_equal():
    check = msgspec.json.decode(msgspec.json.encode(CHECK), type=Limits | Regions)
    assert check == CHECK


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SumLimit((), (), 0), "at least one feature"),
        (lambda: SumLimit((0,), (0,), 0), "other than 0"),
        (lambda: SumLimit((0, 1), (1,), 0), "for each"),
        (lambda: SumLimit((0,), (1,), 1 << 63), "out of range"),
        (lambda: Regions(()), "from 1 to"),
        (lambda: Regions((X_MOVES,), ((),)), "a limit in each region"),
        (lambda: Regions((SumLimit((0,), (MAX_TERMS + 1,), 0),)), "from 1 to"),
        (lambda: with_check(PLAIN, Regions((SumLimit((2,), (1,), 0),))), "not among the 2"),
        (lambda: with_check(PLAIN, Regions((SumLimit((-1,), (1,), 0),))), "not among the 2"),
        (lambda: with_check(PLAIN, Limits((None, None), (1.0, 1.0))), "cannot stand behind a front end"),
    ],
)
def test_a_malformed_check_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
