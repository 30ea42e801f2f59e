import numpy as np
import scipy.ndimage
from hypothesis import given
from hypothesis import strategies as st

from regioncov.cells.descriptor import SIZE, cell_maps, mirror, project
from regioncov.cells.sampling import Pyramid
from regioncov.media.pictures import Picture
from tests import reference
from tests.helpers import photo

PYRAMID = Pyramid(Picture(photo("chelsea")))
COLOURS = PYRAMID.colours()


@given(
    x=st.floats(-9, 470), y=st.floats(-9, 320), spacing=st.floats(0.2, 3), angle=st.floats(-4, 4)
)
def test_sharp_patches_equal_scipys_interpolation(x, y, spacing, angle):
    patch = PYRAMID.patches(np.array([[x, y, spacing, angle]]), 0.1, 7, 19, COLOURS)[0]
    v, u = spacing * np.mgrid[-3:4, -9:10]
    places = [
        y + np.cos(angle) * v - np.sin(angle) * u - 0.5,
        x + np.cos(angle) * u + np.sin(angle) * v - 0.5,
    ]
    for channel, found in zip(photo("chelsea").T, patch, strict=True):
        expected = scipy.ndimage.map_coordinates(channel.T / 255, places, order=1, mode="nearest")
        np.testing.assert_allclose(found, expected, atol=1e-4)


@given(blur=st.floats(0.6, 12))
def test_blurred_patches_are_near_a_gaussian_blur_and_not_shifted(blur):
    patch = PYRAMID.patches(np.array([[200, 150, 1.0, 0]]), blur, 100, 120, COLOURS)[0, 1]
    expected = scipy.ndimage.gaussian_filter(photo("chelsea")[..., 1] / 255, blur)[100:200, 140:260]
    assert np.abs(patch - expected).mean() < 0.015
    ramp = Pyramid(Picture(np.tile(np.arange(256, dtype=np.uint8), (64, 1))))
    along = ramp.patches(np.array([[128, 32, 1.0, 0]]), blur, 1, 40, ramp.colours())[0, 0, 0]
    np.testing.assert_allclose(255 * along, np.arange(108, 148), atol=0.01)


@given(rows=st.integers(1, 45), columns=st.sampled_from([1, 7, 33, 70]))
def test_cell_maps_equal_the_reference(rows, columns):
    poses = np.array([[200, 150, 1.3, 0.4]])
    samples = PYRAMID.patches(poses, 0.7, 2 * rows + 6, 2 * columns + 6, COLOURS)[0]
    found = cell_maps(PYRAMID, poses, 0.7, (rows, columns), COLOURS)[0, :SIZE]
    np.testing.assert_allclose(found, reference.cell_map(samples), atol=5e-3)


def test_mirroring_a_map_is_mapping_the_mirror_image():
    flipped = Pyramid(Picture(photo("chelsea")[:, ::-1]))
    own = cell_maps(PYRAMID, np.array([[200, 150, 1.0, 0]]), 0.5, (9, 12), COLOURS)[0]
    other = cell_maps(flipped, np.array([[251, 150, 1.0, 0]]), 0.5, (9, 12), COLOURS)[0]
    np.testing.assert_allclose(mirror(own), other, atol=5e-3)


def test_projection():
    poses, matrix = (
        np.array([[200, 150, 1.0, 0]]),
        np.random.default_rng(0).random((8, SIZE + 1), np.float32),
    )
    raw = cell_maps(PYRAMID, poses, 0.5, (5, 9), COLOURS)[0].reshape(SIZE + 1, -1)
    expected = matrix @ raw / np.linalg.norm(matrix @ raw, axis=0) ** 0.4
    expected = np.vstack([expected, np.square(expected).sum(axis=0)])
    np.testing.assert_allclose(project(raw, matrix), expected, rtol=1e-3)
    np.testing.assert_allclose(
        cell_maps(PYRAMID, poses, 0.5, (5, 9), COLOURS, matrix).reshape(9, -1), expected, rtol=1e-3
    )
