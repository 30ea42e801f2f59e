import numpy as np
import pytest
import scipy.ndimage
from hypothesis import given
from hypothesis import strategies as st

from regioncov.cells.cell_kernels import CELL_UNIT
from regioncov.cells.constants import SIZE
from regioncov.cells.descriptor import cell_maps, mirror, project, quantised_cells
from regioncov.cells.sampling import Pyramid
from regioncov.media.pictures import Picture
from tests import reference
from tests.helpers import photo

PYRAMID = Pyramid(Picture(photo("chelsea")))
COLOURS = PYRAMID.colours()


GREY = Pyramid(Picture(photo("chelsea")[..., 1]))
angles = st.one_of(st.just(0.0), st.floats(-4, 4))


@given(
    place=st.tuples(st.floats(-9, 470), st.floats(-9, 320)),
    spacing=st.floats(0.2, 3),
    angle=angles,
    columns=st.sampled_from([1, 19, 150]),
    pyramid=st.sampled_from([PYRAMID, GREY]),
)
def test_sharp_patches_equal_scipys_interpolation(place, spacing, angle, columns, pyramid):
    patch = pyramid.patches(np.array([[*place, spacing, angle]]), 0.1, 7, columns, COLOURS)[0]
    v, u = spacing * (np.indices((7, columns)) - [[[3]], [[(columns - 1) / 2]]])
    places = [
        place[1] + np.cos(angle) * v - np.sin(angle) * u - 0.5,
        place[0] + np.cos(angle) * u + np.sin(angle) * v - 0.5,
    ]
    for channel, found in zip(pyramid.picture.pixels.T, patch, strict=False):
        expected = scipy.ndimage.map_coordinates(channel.T / 255, places, order=1, mode="nearest")
        np.testing.assert_allclose(found, expected, atol=1e-4)


@given(seed=st.integers(0, 99), size=st.tuples(*[st.integers(1, 40)] * 2), first=st.integers(0, 1))
def test_each_level_is_the_means_of_the_one_before_whichever_is_built_first(seed, size, first):
    for channels in (1, 3):
        level = np.random.default_rng(seed).integers(0, 256, (*size, channels), np.uint8)
        pyramid = Pyramid(Picture(level))
        pyramid.levels(np.array([0.5 + first]))
        for spacing in (1, 2, 4):
            rows, columns = level.shape[:2]
            pose = np.array([[columns * spacing / 2, rows * spacing / 2, spacing, 0]])
            frames = pyramid.frames(pose, spacing / 2, rows, columns)[0]
            start, stride = frames[:2].astype(int)
            stored = pyramid.buffer[start:][: stride * (rows + 3)].reshape(
                rows + 3, columns + 3, -1
            )
            expected = 16.0 * np.pad(level, ((1, 2), (1, 2), (0, 0)), "edge")
            np.testing.assert_allclose(stored[..., :channels], expected, atol=1)
            level = np.pad(level, ((0, rows % 2), (0, columns % 2), (0, 0)), "edge")
            level = level.reshape(len(level) // 2, 2, -1, 2, channels).mean(axis=(1, 3))


@given(blur=st.floats(0.6, 12))
def test_blurred_patches_are_near_a_gaussian_blur_and_not_shifted(blur):
    patch = PYRAMID.patches(np.array([[200, 150, 1.0, 0]]), blur, 100, 120, COLOURS)[0, 1]
    expected = scipy.ndimage.gaussian_filter(photo("chelsea")[..., 1] / 255, blur)[100:200, 140:260]
    assert np.abs(patch - expected).mean() < 0.015
    ramp = Pyramid(Picture(np.tile(np.arange(256, dtype=np.uint8), (64, 1))))
    along = ramp.patches(np.array([[128, 32, 1.0, 0]]), blur, 1, 40, ramp.colours())[0, 0, 0]
    np.testing.assert_allclose(255 * along, np.arange(108, 148), atol=0.01)


@pytest.mark.parametrize(
    ("pyramid", "colours"),
    [(PYRAMID, COLOURS), (PYRAMID, PYRAMID.colours(grey=True)), (GREY, COLOURS)],
    ids=["colour", "seen in grey", "grey"],
)
@given(rows=st.integers(1, 45), columns=st.sampled_from([1, 7, 33, 70]), angle=angles)
def test_cell_maps_equal_the_reference(pyramid, colours, rows, columns, angle):
    poses = np.array([[200, 150, 1.3, angle]])
    samples = pyramid.patches(poses, 0.7, 2 * rows + 6, 2 * columns + 6, colours)[0]
    found = cell_maps(pyramid, poses, 0.7, (rows, columns), colours)[0, :SIZE]
    np.testing.assert_allclose(found, reference.cell_map(samples), atol=5e-3)


def test_flat_tiles_and_their_neighbours_equal_the_reference():
    screen = np.full((200, 300, 3), 240, np.uint8)
    screen[:, 40:43], screen[150, 250] = (10, 90, 200), 0
    pyramid, poses = Pyramid(Picture(screen)), np.array([[150, 100, 1.0, 0]])
    found = cell_maps(pyramid, poses, 0.55, (90, 140), COLOURS)[0, :SIZE]
    expected = reference.cell_map(pyramid.patches(poses, 0.55, 186, 286, COLOURS)[0])
    np.testing.assert_allclose(found, expected, atol=5e-3)


def test_mirroring_a_map_is_mapping_the_mirror_image():
    flipped = Pyramid(Picture(photo("chelsea")[:, ::-1]))
    own = cell_maps(PYRAMID, np.array([[200, 150, 1.0, 0]]), 0.5, (9, 12), COLOURS)[0]
    other = cell_maps(flipped, np.array([[251, 150, 1.0, 0]]), 0.5, (9, 12), COLOURS)[0]
    np.testing.assert_allclose(mirror(own), other, atol=5e-3)


@pytest.mark.parametrize("pyramid", [PYRAMID, GREY], ids=["colour", "grey"])
def test_projection_and_quantisation(pyramid):
    where = pyramid, np.array([[200, 150, 1.0, 0]]), 0.5, (5, 9), COLOURS
    matrix = np.random.default_rng(0).random((8, SIZE + 1), np.float32)
    raw = cell_maps(*where)[0].reshape(SIZE + 1, -1)
    expected = matrix @ raw / np.linalg.norm(matrix @ raw, axis=0) ** 0.4
    expected = np.vstack([expected, np.square(expected).sum(axis=0)])
    np.testing.assert_allclose(project(raw, matrix), expected, rtol=1e-3)
    np.testing.assert_allclose(cell_maps(*where, matrix).reshape(9, -1), expected, rtol=1e-3)

    for gain in (1, 100):  # The second makes them too long.
        cells = cell_maps(*where, gain * matrix)[0]
        pairs, lengths2 = quantised_cells(*where, gain * matrix).unflattened()
        shortening = np.minimum(127 / CELL_UNIT / np.sqrt(cells[-1]), 1)
        found = pairs[0].transpose(1, 2, 0).copy().view(np.uint8).transpose(2, 0, 1) - 128.0
        np.testing.assert_allclose(found, CELL_UNIT * shortening * cells[:-1], atol=0.501)
        np.testing.assert_allclose(lengths2[0], shortening**2 * cells[-1], rtol=1e-5)
