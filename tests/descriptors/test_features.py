import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import regioncov as rc
from regioncov.descriptors.features import BUILT_IN
from tests import reference


@given(
    height=st.integers(1, 150),
    width=st.integers(1, 40),
    names=st.lists(st.sampled_from(BUILT_IN), min_size=1, unique=True),
)
def test_any_combination_equals_scipy_and_scikit_image(height, width, names):
    rgb = np.random.default_rng(height).random((height, width, 3)) ** 3
    if height * width == 1:
        names = [name for name in names if name != "orientation"] or ["x"]
    expected = reference.features(rgb)
    found = rc.feature_map(rgb, features="+".join(names))
    np.testing.assert_allclose(found, np.dstack([expected[name] for name in names]), 1e-9, 1e-9)


def test_selections():
    assert rc.feature_names() == ["x", "y", "r", "g", "b", "ix", "iy", "ixx", "iyy"]
    assert len(rc.feature_names("all")) == 15
    assert rc.feature_names("no-rgb+lab") == rc.feature_names("xy+d1+d2+edge")
    assert rc.feature_names(["gray", "channels"], channels=2) == ["gray", "channel0", "channel1"]
    with pytest.raises(ValueError, match="Unknown feature 'hue'"):
        rc.feature_names("xy+hue")


def test_types_and_layouts_give_the_same_features():
    grey = np.random.default_rng(0).integers(0, 256, (20, 30), np.uint8)
    expected = rc.feature_map(grey)
    rgb = np.dstack([grey] * 3)
    rgba = np.dstack([rgb, np.full_like(grey, 255)])
    deep = (grey * np.uint16(257)).astype(">u2")
    for picture in (grey / 255, deep, rgb, rgba, np.asfortranarray(rgb), grey[..., None]):
        np.testing.assert_allclose(rc.feature_map(picture), expected, atol=1e-14)


def test_the_angle_is_zero_where_the_picture_is_flat():
    stripes = np.tile([[0.1, 0.7], [0.7, 0.1]], (4, 4))  # No gradient, but sums that round.
    assert not rc.feature_map(stripes, features="orientation")[1:-1, 1:-1].any()


def test_own_bands_and_callables():
    bands = np.random.default_rng(0).random((12, 9, 4))
    np.testing.assert_array_equal(rc.feature_map(bands, features="xy+channels")[..., 2:], bands)
    np.testing.assert_array_equal(rc.feature_map(bands, features=np.square), bands**2)
    with pytest.raises(ValueError, match=r"must return \(12, 9, d\)"):
        rc.feature_map(bands, features=np.ravel)
