import numpy as np
import pytest
import scipy.ndimage
import skimage.color
import skimage.transform

from regioncov.media.pictures import Picture
from regioncov.studies.study import transforms
from tests.helpers import crop, photo

BOX = (30, 20, 91, 81)
SUBJECT = transforms.Subject(Picture(photo("astronaut", 128)), BOX, [0])
SQUARE = crop(photo("astronaut", 128), BOX) / 255


def changed(series, value):
    return next(series(SUBJECT, [value])).pixels


def test_the_papers_values():
    assert [len(values) for _, values, _ in transforms.TRANSFORMS.values()] == [71, 50, 15, 21, 21]


@pytest.mark.parametrize("angle", [5, 90, 215])
def test_rotation_equals_scikit_images(angle):
    expected = skimage.transform.rotate(photo("astronaut", 128), angle, center=(60, 50), order=1)
    np.testing.assert_allclose(changed(transforms.rotation, angle), crop(expected, BOX), atol=1e-4)


@pytest.mark.parametrize("sigma", [2, 14, 100])
def test_blur_equals_scipys(sigma):
    expected = scipy.ndimage.gaussian_filter(
        SQUARE, sigma, radius=sigma // 2, mode="nearest", axes=(0, 1)
    )
    np.testing.assert_allclose(changed(transforms.blur, sigma), expected, atol=1e-5)


@pytest.mark.parametrize("amount", [-1, -0.4, 0, 0.3])
@pytest.mark.parametrize(
    ("series", "channel"), [(transforms.saturation, 1), (transforms.brightness, 2)]
)
def test_hsv_changes_equal_scikit_images(series, channel, amount):
    hsv = skimage.color.rgb2hsv(SQUARE)
    hsv[..., channel] = np.clip(hsv[..., channel] + amount, 0, 1)
    np.testing.assert_allclose(changed(series, amount), skimage.color.hsv2rgb(hsv), atol=1e-4)


def test_noise_has_its_mean_and_variance():
    added = (changed(transforms.noise, 0.004) - SQUARE)[(SQUARE > 0.2) & (SQUARE < 0.6)]
    assert (added.mean(), added.var()) == pytest.approx((0.1, 0.004), rel=0.07)
