from dataclasses import replace

import numpy as np
import pytest
from gatemint.datasets.outliers import clamp_outliers, feature_bounds
from gatemint.train import InputError, load_banknote, load_sample, read_table, split_rows, table_from_arrays
from sklearn import datasets

NORMAL = np.random.default_rng(0).normal(size=600)
HALVES = np.arange(600) % 2


def bounds(column, labels=None):
    low, high = feature_bounds(np.asarray(column, dtype=float)[:, None], labels)
    return low[0], high[0]


def with_cells(column, cells):
    return np.concatenate([cells, column[len(cells) :]])


def check_untouched(table):
    for seed in range(3):
        clamped = clamp_outliers(table, split_rows(table, seed).fitting)
        assert (clamped.bounds, clamped.notices) == ((), ())
        assert clamped.table.values is table.values


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_scikit_learns_tables_have_no_outliers(name):
    check_untouched(table_from_arrays(*getattr(datasets, f"load_{name}")(return_X_y=True)))


def test_the_sample_has_no_outliers():
    check_untouched(load_sample())


def test_real_tables_have_no_outliers(data_dir):
    check_untouched(load_banknote())
    for name in ("ionosphere.csv", "phoneme.csv", "occupancy_datatest.txt", "winequality-red.csv"):
        check_untouched(read_table(data_dir / "tables" / name))


@pytest.mark.parametrize(
    "cells",
    [
        [9999],
        [-1e300],
        [40],
        [-9999, 9999],
        [500, 1e9],
        [-999] * 150,
        1000 * (2 + np.abs(NORMAL[:100])),
    ],
    ids=["sentinel", "huge", "slip", "both sides", "two scales", "a quarter missing", "many slips"],
)
def test_values_past_a_gap_set_no_bound(cells):
    rest = NORMAL[len(cells) :]
    assert bounds(with_cells(NORMAL, cells), HALVES) == (rest.min(), rest.max())


@pytest.mark.parametrize(
    "column",
    [
        np.zeros(600),
        with_cells(np.zeros(600), [1]),
        with_cells(np.zeros(600), 5000 * np.abs(NORMAL[:30])),
        with_cells(np.zeros(600), [1, 1, 16]),
        with_cells(np.full(600, 0.3), [0.1 + 0.2, 1, 1]),
        with_cells(NORMAL / 1000, np.full(250, 5.0)),
        with_cells(NORMAL, 1000 + NORMAL[:250]),
    ],
    ids=["constant", "binary", "sparse", "few levels", "rounding noise", "often saturated", "two clusters"],
)
def test_columns_of_few_or_clustered_values_are_kept_whole(column):
    assert bounds(column, HALVES) == (column.min(), column.max())


@pytest.mark.parametrize("column", [HALVES, with_cells(np.zeros(600), np.linspace(0.5, 1, 30))])
def test_a_sentinel_in_a_binary_or_sparse_column_is_an_outlier(column):
    assert bounds(np.append(column, 9999)) == bounds(np.append(column, -999)) == (0, 1)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("share", [1, 0.25])
def test_a_rare_class_that_lives_far_out_is_kept_but_a_sentinel_past_it_is_not(sign, share):
    labels, far = (np.arange(600) < 20).astype(int), int(20 * share)
    column = sign * with_cells(NORMAL, 500 + NORMAL[:far])
    assert bounds(column, labels) == (column.min(), column.max())
    assert bounds(np.append(column, sign * 1e9), np.append(labels, 0)) == (column.min(), column.max())
    assert np.abs(bounds(column, HALVES)).max() < 5


def test_a_sentinel_is_an_outlier_though_only_one_class_has_it():
    labels = (np.arange(600) < 300).astype(int)
    assert bounds(with_cells(NORMAL, [9999] * 60), labels)[1] < 5


@pytest.mark.parametrize("sign", [1, -1])
def test_a_heavy_tail_is_clamped_near_the_bulk_but_not_into_a_class_of_its_own(sign):
    sizes = np.exp(3 * NORMAL)
    near, far = sorted(np.abs(bounds(sign * sizes, HALVES)))
    assert near == sizes.min()
    assert np.quantile(sizes, 0.75) < far < np.quantile(sizes, 0.9)
    assert bounds(sign * sizes.clip(0, far), HALVES) == bounds(sign * sizes, HALVES)
    rare = sizes > np.quantile(sizes, 0.97)
    assert np.abs(bounds(sign * sizes, rare.astype(int))).max() > sizes[~rare].max()


@pytest.mark.parametrize("part", ["train", "validation", "test"])
def test_a_cell_is_named_and_clamped_in_any_part_and_only_fitted_rows_give_bounds(part):
    clean = table_from_arrays(np.column_stack([NORMAL[::-1], NORMAL]), HALVES, features=["a", "b c"])
    split = split_rows(clean)
    row, values = getattr(split, part)[3], clean.values.copy()
    values[row, 1] = 9999
    table, found, (notice,) = clamp_outliers(replace(clean, values=values), split.fitting)
    assert f"row {row + 1} (9999)" in notice.text and "'b c' has 1 outlier" in notice.text
    assert f"--range 'b c={NORMAL.min()}:9999.0'" in notice.text
    assert np.count_nonzero(table.values != values) == 1
    assert table.values[row, 1] == NORMAL[split.fitting].max()
    assert [bound.feature for bound in found] == ([] if part == "test" else [1])
    assert values[row, 1] == 9999


def test_a_range_keeps_the_values_within_it():
    table, rows = table_from_arrays(with_cells(NORMAL, [80, 1e9])[:, None], HALVES), np.arange(600)
    kept = clamp_outliers(table, rows, {"X1": (0, 100)})
    assert kept.table.values[:, 0].tolist() == [80, 100, *NORMAL[2:]]
    assert "1 outlier" in kept.notices[0].text
    assert clamp_outliers(table, rows, {"x1": (0, 1e9)}).notices == ()
    with pytest.raises(InputError, match="--range names 'y'"):
        clamp_outliers(table, rows, {"y": (0, 1)})


def pixels(background, ink):
    """Returns 40 columns that span a whole scale, and one that is dimly lit but for one row."""
    rng = np.random.default_rng(1)
    lit = rng.integers(0, 256, (600, 40)) * (rng.random((600, 40)) < 0.4)
    rare = with_cells(np.zeros(600), [250, *range(1, 20)])
    return background + np.column_stack([lit, rare]) * (ink - background) / 255


SCALES = pytest.mark.parametrize(("background", "ink"), [(0, 255), (255, 0), (-0.4, 2.8)])


@SCALES
@pytest.mark.parametrize("fitted", [slice(None), slice(1, None)], ids=["fitted", "tested"])
def test_a_rare_bright_pixel_is_no_outlier(background, ink, fitted):
    values = pixels(background, ink)
    clamped = clamp_outliers(table_from_arrays(values, HALVES), np.arange(600)[fitted])
    assert (clamped.bounds, clamped.notices) == ((), ())
    assert np.array_equal(feature_bounds(values, HALVES), [values.min(axis=0), values.max(axis=0)])
    assert np.ptp(bounds(values[:, -1])) < abs(ink - background) / 10  # as it would be among unlike columns


@SCALES
@pytest.mark.parametrize("column", [0, 40])
@pytest.mark.parametrize("sentinel", [9999, -9999])
def test_a_sentinel_among_pixels_is_an_outlier(background, ink, column, sentinel):
    clean = pixels(background, ink)
    values = clean.copy()
    values[300, column] = sentinel
    _, found, (notice,) = clamp_outliers(table_from_arrays(values, HALVES), np.arange(600))
    assert [bound.feature for bound in found] == [column] and "has 1 outlier" in notice.text
    assert np.array_equal(feature_bounds(values, HALVES), [clean.min(axis=0), clean.max(axis=0)])


def test_a_column_is_judged_alone_among_unlike_ones_or_in_the_middle_of_their_scale():
    unlike = pixels(0, 255) * np.append(1.3 ** np.arange(40), 1)
    assert feature_bounds(unlike, HALVES)[1][-1] == 19
    middling = np.column_stack([pixels(0, 255), with_cells(100 + NORMAL, [250])])
    assert feature_bounds(middling, HALVES)[1][-1] < 105
