from dataclasses import replace

import numpy as np
import pytest
from gatemint.datasets.relations.groups import repeat_groups
from gatemint.datasets.split import assign_stratified, split_rows
from gatemint.datasets.table import Table, with_positive
from hypothesis import given
from hypothesis import strategies as st


def table_of(values, labels):
    values = np.asarray(values, dtype=float).reshape(len(values), -1)
    features = tuple(f"x{n}" for n in range(values.shape[1]))
    if labels is None:
        return Table(features, values)
    return Table(features, values, tuple(map(str, range(max(labels) + 1))), np.asarray(labels))


def parts(split):
    return [split.train.tolist(), split.validation.tolist(), split.test.tolist()]


def test_each_class_is_divided_60_20_20():
    labels = np.repeat([0, 1, 2], [500, 100, 10])
    split = split_rows(table_of(np.arange(610), labels), 3)
    assert [np.bincount(labels[rows]).tolist() for rows in parts(split)] == [
        [300, 60, 6],
        [100, 20, 2],
        [100, 20, 2],
    ]


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3), st.integers(0, 2)), min_size=1),
    st.integers(0, 99),
)
def test_every_row_is_in_one_part_with_its_repeats(rows, seed):
    table = table_of([row[:2] for row in rows], [row[2] for row in rows])
    split = parts(split_rows(table, seed))
    assert sorted(row for part in split for row in part) == list(range(len(rows)))
    train, validation, test = ({rows[n][:2] for n in part} for part in split)
    assert train
    assert not train & validation and not train & test and not validation & test


def test_the_seed_alone_changes_the_split():
    rng = np.random.default_rng(0)
    values, labels = rng.normal(size=(100, 3)), np.arange(100) % 2
    table = table_of(values, labels)
    expected = parts(split_rows(table, 1))
    assert parts(split_rows(table_of(values * 7 + 1000, labels), 1)) == expected
    assert parts(split_rows(with_positive(table, "0"), 1)) == expected
    assert parts(split_rows(table, 2)) != expected


@pytest.mark.parametrize(
    ("size", "expected"), [(1, [1, 0, 0]), (2, [2, 0, 0]), (3, [1, 1, 1]), (4, [2, 1, 1])]
)
def test_a_tiny_class_always_reaches_training(size, expected):
    labels = np.repeat([0, 1], [50, size])
    split = split_rows(table_of(np.arange(len(labels)), labels))
    assert [int(labels[rows].sum()) for rows in parts(split)] == expected


def test_a_row_that_makes_up_half_of_a_class_is_trained_on():
    table = table_of([0] * 50 + list(range(1, 51)), [0] * 100)
    for seed in range(10):
        split = split_rows(table, seed)
        assert set(range(50)) <= set(split.train)
        assert list(map(len, parts(split))) == [60, 20, 20]


def test_an_unlabelled_table_is_split():
    assert list(map(len, parts(split_rows(table_of(np.arange(50), None))))) == [30, 10, 10]


def test_groups_are_exactly_the_equal_rows():
    assert repeat_groups(np.array([[1, 2], [2, 1], [0.0, 1], [1, 2], [-0.0, 1]])).tolist() == [0, 1, 2, 0, 2]
    # Whole numbers differ in few bits, which a weak hash would confuse.
    lattice = np.stack(np.meshgrid(*[np.arange(-8.0, 8.0)] * 4), axis=-1).reshape(-1, 4)
    assert repeat_groups(lattice).tolist() == list(range(len(lattice)))


def test_a_class_smaller_than_the_number_of_folds_is_scattered():
    labels = np.repeat([0, 1], [50, 3])
    folds = assign_stratified(
        np.arange(53.0)[:, None], labels, [0.2] * 5, np.random.default_rng(0), scatter_small=True
    )
    assert np.bincount(folds[:50]).tolist() == [10] * 5
    assert len(set(folds[50:])) == 3


@pytest.mark.parametrize("pure", [True, False])
def test_groups_stay_in_one_part_and_the_seed_moves_them(pure):
    groups = np.repeat(np.arange(10), np.arange(20, 30))
    labels = groups % 2 if pure else np.arange(len(groups)) % 2
    table = replace(table_of(np.arange(len(groups)) % 7, labels), groups=groups)
    tested = set()
    for seed in range(5):
        members = [set(groups[rows]) for rows in parts(split_rows(table, seed))]
        assert [len(part) for part in members] == [6, 2, 2]
        assert all(set(labels[rows]) == {0, 1} for rows in parts(split_rows(table, seed)))
        tested.add(frozenset(members[2]))
    assert len(tested) > 3


def test_a_few_groups_fill_every_part():
    groups = np.arange(40) // 10
    table = replace(table_of(np.arange(40), groups % 2), groups=groups)
    assert [len(rows) for rows in parts(split_rows(table))] == [20, 10, 10]
