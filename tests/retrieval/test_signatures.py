"""The signature that indexes store, beside a slow version that shares no code or constant."""

import numpy as np
import pytest

from regioncov.media.pictures import Picture
from regioncov.retrieval.signatures import signature
from tests import reference
from tests.helpers import photo


def halved(rgb):
    rgb = np.pad(rgb, ((0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)), "edge")
    return (rgb[::2, ::2] + rgb[1::2, ::2] + rgb[::2, 1::2] + rgb[1::2, 1::2]) / 4


def taps(place, variance, length):
    """Each pixel's weight: linear interpolation, then three taps that make up the variance."""
    left, share = divmod(np.clip(place, 0, length - 1), 1)
    side = np.clip((variance - share * (1 - share)) / 2, 0, 1 / 3)
    weights = np.convolve([1 - share, share], [side, 1 - 2 * side, side])
    return np.bincount(np.clip(int(left) + np.arange(-1, 3), 0, length - 1), weights, length)


def samples(rgb, points, blur):
    """The colours at (x, y) points, each averaged over a footprint of the deviation `blur`."""
    while blur >= 1:
        rgb, points, blur = halved(rgb), np.divide(points, 2), blur / 2
    variance = blur**2 - 1 / 12  # A pixel's own square gives the rest.
    height, width, _ = rgb.shape
    return np.array(
        [
            taps(x - 0.5, variance, width) @ np.tensordot(taps(y - 0.5, variance, height), rgb, 1)
            for x, y in points
        ]
    )


def log_vector(matrix):
    log = reference.matrix_function(matrix, np.log)
    return [log[i, j] * (1 if i == j else 2**0.5) for i in range(len(log)) for j in range(i + 1)]


def disc(rgb, radius):
    angles, rings = np.arange(32) * 2 * np.pi / 32, radius * np.linspace(0.15, 0.95, 6)
    x, y = rgb.shape[1] / 2, rgb.shape[0] / 2
    points = [(x + r * np.cos(angle), y - r * np.sin(angle)) for angle in angles for r in rings]
    colours = samples(rgb, points, 0.06 * radius)
    rays = colours.mean(axis=1).reshape(32, 6)

    def covariance(first, last):
        """Of the rings, keeping the waves that go round them `first` to `last` times."""
        turns = np.arange(first, last + 1)[:, None, None]
        band = 2 / 32 * np.cos(turns * (angles[:, None] - angles)).sum(axis=0) @ rays
        return np.cov(band.T, bias=True)

    profile = rays.mean(axis=0) - rays.mean()
    energy = np.mean(np.diag(covariance(1, 12)) + profile**2) + 1e-5
    return [
        *log_vector(covariance(1, 2) / energy / 0.04 + np.eye(6)),
        *log_vector(covariance(3, 6) / energy / 0.04 + np.eye(6)),
        *(3.5 * profile / energy**0.5),
        *(3 * colours.mean(axis=0)),
        0.6 * np.log(energy),
    ]


def look(rgb):
    spacing = min(rgb.shape[:2]) / 96
    offsets = (np.arange(96) - 47.5) * spacing
    points = [(rgb.shape[1] / 2 + x, rgb.shape[0] / 2 + y) for y in offsets for x in offsets]
    square = samples(rgb, points, spacing / 2).reshape(96, 96, 3)
    features = reference.features(square)
    columns = [features[name].ravel() for name in ("r", "g", "b", "ix", "iy", "ixx", "iyy")]
    vector = [*log_vector(np.cov(columns) + 1e-5 * np.eye(7)), *(4 * square.mean(axis=(0, 1)))]
    return 0.02**0.5 * np.array(vector)


@pytest.mark.parametrize(
    ("name", "width"), [("coffee", 61), ("chelsea", 301), ("camera", 128), ("astronaut", 200)]
)
def test_the_signature_is_as_the_format_defines_it(name, width):
    pixels = photo(name, width)
    rgb = np.broadcast_to(np.atleast_3d(pixels) / 255, (*pixels.shape[:2], 3))
    side = min(rgb.shape[:2])
    expected = [*disc(rgb, 0.5 * side), *disc(rgb, 0.27 * side), *look(rgb)]
    # The pyramid rounds each level to a sixteenth of an 8-bit step.
    np.testing.assert_allclose(signature(Picture(pixels)), expected, atol=3e-3)
