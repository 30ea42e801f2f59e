import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import regioncov as rc
from tests import reference
from tests.helpers import assert_covariances_equal, photo, random_boxes


def assert_equals_numpy(picture, boxes, features):
    feature_map = rc.feature_map(picture, features=features)
    found = rc.describe(picture, boxes, features=features)
    assert_covariances_equal(
        found, np.array([reference.box_covariance(feature_map, b) for b in boxes])
    )
    np.testing.assert_array_equal(found, found.transpose(0, 2, 1))


@pytest.mark.parametrize("features", ["tuzel", "all", "gray", "rgb+lab"])
def test_equals_numpy_on_a_photograph(features):
    small, large = random_boxes(600, 512, 512), random_boxes(20, 512, 512, (2, 600))
    assert_equals_numpy(photo(), np.vstack([small, large]), features)


@given(height=st.integers(2, 70), width=st.integers(2, 70), d=st.integers(1, 43))
def test_equals_numpy_on_any_bands_offset_by_1000(height, width, d):
    bands = 1000 + np.random.default_rng(d).random((height, width, d))
    assert_equals_numpy(bands, random_boxes(12, width, height), "channels")


def test_a_small_window_in_the_far_corner_of_12_megapixels():
    picture = np.tile(photo(), (6, 8, 1))[:3000, :4000]
    boxes = [[3990, 2990, 3998, 2998], [0, 0, 8, 8], [0, 0, 4000, 3000]]
    corner = rc.feature_map(picture[2980:, 3980:])
    expected = reference.box_covariance(corner, [10, 10, 18, 18])
    assert_covariances_equal(rc.describe(picture, boxes)[0], expected)


def test_one_huge_value_does_not_spoil_its_neighbours():
    picture = np.random.default_rng(0).random((60, 60))
    picture[2, 2] = 1e9
    assert_equals_numpy(picture, random_boxes(80, 60, 60), "xy+gray")


def test_flat_patches_have_exactly_zero_variance():
    picture = photo().copy()
    picture[200:300, 200:300] = (250, 13, 77)
    boxes = np.vstack([random_boxes(50, 96, 96) + 202, random_boxes(3000, 512, 512)])
    assert not rc.describe(picture, boxes)[:50, 2:].any()


def test_shapes_of_results():
    picture = photo()[:40, :50]
    np.testing.assert_array_equal(rc.describe(picture), rc.describe(picture, [0, 0, 49.8, 40.2]))
    assert rc.describe(picture, [[0, 0, 9, 9]]).shape == (1, 9, 9)
    assert rc.describe(picture, []).shape == (0, 9, 9)


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ([30, 30, 10, 10], r"boxes\[1\].*not x, y, w, h"),
        ([-1, 0, 10, 10], "outside the image, which is 512 x 512"),
        ([0, 0, np.nan, 10], "not finite"),
        ([3, 3, 4, 4], "one pixel"),
    ],
)
def test_bad_boxes_are_named(box, message):
    with pytest.raises(ValueError, match=message):
        rc.describe(photo(), [[0, 0, 5, 5], box])
