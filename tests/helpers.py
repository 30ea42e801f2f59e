"""Inputs and assertions that several test files share."""

import functools

import numpy as np
import skimage.data
from PIL import Image

METRICS = ["euclid", "logeuclid", "riemann", "logdet"]


def random_spd(count, d, seed=0):
    samples = np.random.default_rng(seed).normal(size=(count, d, 2 * d + 2))
    return samples @ samples.transpose(0, 2, 1)


def random_boxes(count, width, height, sides=(2, 40), seed=0):
    rng = np.random.default_rng(seed)
    size = np.minimum(rng.integers(*sides, (count, 2)), [width, height])
    start = rng.integers(0, [width, height] - size + 1)
    return np.hstack([start, start + size])


@functools.cache
def photo(name="astronaut", width=None):
    """One of scikit-image's photographs, read-only, so that a test notices any write to it."""
    image = Image.fromarray(getattr(skimage.data, name)())
    if width:
        image = image.resize((width, round(image.height * width / image.width)))
    return np.asarray(image)


def crop(picture, box):
    return picture[box[1] : box[3], box[0] : box[2]]


def assert_covariances_equal(actual, expected, tolerance=1e-8):
    """Each entry is judged against the deviations of its two features."""
    deviations = np.sqrt(np.einsum("...ii->...i", expected)) + 1e-7
    scale = deviations[..., :, None] * deviations[..., None, :]
    np.testing.assert_allclose(actual / scale, expected / scale, rtol=0, atol=tolerance)
