"""Warps of images, against SciPy's interpolation."""

import numpy as np
import pytest
from gatemint.train.warping import Shape, warp
from scipy.ndimage import map_coordinates

SHAPES = [Shape(9, 5), Shape(4, 12), Shape(7, 1), Shape(1, 6)]


def places(shape):
    """Returns two images, whose pixels hold their own row and their own column."""
    return np.indices((shape.height, shape.width)).reshape(2, -1).T.astype(np.float32)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", [np.uint8, np.float32])
def test_a_strength_of_0_changes_nothing(shape, kind):
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (shape.width * shape.height, 3)).astype(kind)
    warped = warp(images, shape, 0, rng)
    assert warped.dtype == np.float32 and np.array_equal(warped, images)


@pytest.mark.parametrize("shape", SHAPES)
def test_all_images_of_a_call_are_sampled_bilinearly_at_the_same_places(shape):
    rng = np.random.default_rng(1)
    images = rng.random((shape.width * shape.height, 4), dtype=np.float32)
    warped = warp(np.hstack([places(shape), images]), shape, 3, rng)
    for image, result in zip(images.T, warped.T[2:], strict=True):
        grid = image.reshape(shape.height, shape.width)
        assert result == pytest.approx(map_coordinates(grid, warped.T[:2], order=1, mode="nearest"), abs=1e-5)
    assert not np.allclose(warped[:, 2:], images)


@pytest.mark.parametrize("strength", [0.5, 1])
def test_the_strength_scales_the_matrix_and_a_shift_that_is_a_share_of_each_side(strength):
    shape, rng = Shape(41, 21), np.random.default_rng(2)
    grids = np.array([warp(places(shape), shape, strength, rng).reshape(21, 41, 2) for _ in range(500)])
    middle = grids[:, 10, 20]
    matrices = np.stack([grids[:, 11, 20] - middle, grids[:, 10, 21] - middle], axis=1)
    assert matrices.mean(axis=0) == pytest.approx(np.eye(2), abs=0.01)
    assert matrices.std(axis=0) == pytest.approx(np.full((2, 2), 0.06 * strength), rel=0.1)
    assert np.abs(middle - (10, 20)).max(axis=0) / (21, 41) == pytest.approx([0.035 * strength] * 2, rel=0.03)


def test_images_in_rows_are_refused():
    with pytest.raises(ValueError, match="a row for each pixel"):
        warp(np.zeros((20, 6)), Shape(3, 2), 1, np.random.default_rng(0))
