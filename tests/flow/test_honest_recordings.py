"""Recordings whose labels mean nothing must score near chance, and a later file is read as in training."""

from itertools import product

import numpy as np
import pytest
from gatemint import flow
from gatemint.common.errors import InputError
from gatemint.common.progress import silent
from gatemint.features.training import train_examples
from gatemint.flow.sources.media import training_data
from gatemint.train.options import TrainOptions
from support.flow_tools import gatemint
from support.motions import motion, write_table

STATES = ("healthy", "worn")


def test_an_unnamed_clock_in_a_long_table_is_no_channel(tmp_path):
    rng, lines = np.random.default_rng(0), []
    for person, (worn, state) in product(range(1, 9), enumerate(STATES)):
        start = (2 + 5 * worn) * 10**12 + person * 10**10
        samples = enumerate(motion(rng, samples=256))
        lines += [f"{person},{state},{start + n * 5 * 10**7},{x},{y},{z}" for n, (x, y, z) in samples]
    (tmp_path / "clock.csv").write_text("\n".join(lines))
    examples, record, _ = read_to_train(tmp_path / "clock.csv", window=32, label=2, group=1)
    assert [one.name for one in examples.front.inputs] == ["x4", "x5", "x6"] and record.sample_rate == 20
    assert train_examples(examples, TrainOptions()).metrics["test"].accuracy < 0.75


def test_near_copies_stay_on_one_side_unless_shuffled(tmp_path):
    rng = np.random.default_rng(0)
    for state, take in product(STATES, range(5)):
        values = motion(rng, rng.uniform(20, 200), 128, rng.uniform(0.1, 1))
        for copy in range(3):
            write_table(tmp_path / state / f"{copy}{take}.csv", values + rng.normal(0, 0.002, values.shape))
    assert not takes_on_both_sides(read_to_train(tmp_path).examples)
    assert takes_on_both_sides(read_to_train(tmp_path, shuffle=True).examples)


def read_to_train(path, **reading):
    return training_data(path, None, flow.TableOptions(**reading), TrainOptions(), silent)


def takes_on_both_sides(examples):
    tested, fitted = (
        {(name[0], name[-5]) for name in examples.origins.sources(rows)}
        for rows in (examples.split.test, examples.split.fitting)
    )
    return tested & fitted


def test_predict_reads_a_file_by_the_columns_of_training(tmp_path):
    rng = np.random.default_rng(0)
    for worn, state in enumerate(STATES):
        for n in range(4):
            seconds = 60 * n + np.arange(256) // 100  # in one file alone, too few steps to show a clock
            write_table(tmp_path / f"in/{state}/{n}.csv", np.c_[seconds, motion(rng, (30, 110)[worn], 256)])
    gatemint("train", tmp_path / "in", "-o", tmp_path / "out", "--window", 64)
    np.save(tmp_path / "new.npy", motion(rng, 110, 256))
    for path in (tmp_path / "in/worn/1.csv", tmp_path / "new.npy"):
        assert gatemint("predict", tmp_path / "out", path, "--engine", "float").out.count("worn,") == 4


def test_one_motion_at_two_rates_is_refused(tmp_path):
    rng = np.random.default_rng(0)
    for state, rate in zip(STATES, (100, 400), strict=True):
        write_table(tmp_path / state / "0.csv", np.c_[np.arange(64) / rate, motion(rng)], "time,x,y,z")
    with pytest.raises(InputError, match=r"has 100 samples a second and .* has 400"):
        read_to_train(tmp_path)
