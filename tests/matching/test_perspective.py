"""Flat things that are stretched or seen at a slant."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.transform import ProjectiveTransform, warp

import regioncov as rc
from regioncov.cells.candidates import Candidates
from tests.helpers import crop, photo
from tests.matching.drawn import Screen

BOX = [150, 40, 310, 200]
CORNERS = np.array([[150, 40], [310, 40], [310, 200], [150, 200]], float)


def seen_from(degrees, roll=0.0, distance=600):
    """The astronaut as a poster that is turned about an upright line, and its homography."""
    slant, roll = np.radians([degrees, roll])
    turn = [[np.cos(slant), 0, 0], [0, 1, 0], [np.sin(slant) / distance, 0, 1]]
    place = [[np.cos(roll), np.sin(roll), 256], [-np.sin(roll), np.cos(roll), 220], [0, 0, 1]]
    forwards = ProjectiveTransform(np.array(place) @ turn @ [[1, 0, -230], [0, 1, -120], [0, 0, 1]])
    pixels = warp(photo(), lambda xy: forwards.inverse(xy + 0.5) - 0.5, order=3)
    return (255 * pixels + 0.5).astype(np.uint8), forwards


@pytest.mark.parametrize(("degrees", "roll"), [(10, 0), (30, 0), (-45, 25), (50, 140)])
def test_the_corners_scale_and_angle_at_a_slant(degrees, roll):
    picture, forwards = seen_from(degrees, roll)
    found = rc.find(crop(photo(), BOX), picture)
    np.testing.assert_allclose(found.corners, [forwards(CORNERS)], atol=0.7)
    np.testing.assert_allclose(found.center, [[256, 220]], atol=0.3)
    assert found.scale[0] == pytest.approx(np.sqrt(np.cos(np.radians(degrees))), abs=0.01)
    assert found.angle[0] == pytest.approx(roll, abs=0.3)


def test_a_masked_examples_corners_are_those_of_its_whole_picture():
    mask = np.zeros((160, 160))
    mask[10:120, 45:155] = 1
    picture, forwards = seen_from(35, 10)
    found = rc.find(crop(photo(), BOX), picture, mask=mask)
    np.testing.assert_allclose(found.corners, [forwards(CORNERS)], atol=1.5)


def test_every_slanted_copy_comes_back_once():
    picture = np.hstack([seen_from(40)[0][100:340], seen_from(-25, 90)[0][100:340]])
    found = rc.find(crop(photo(), BOX), picture, limit=None)
    np.testing.assert_allclose(np.sort(found.center[:, 0]), [256, 768], atol=0.5)


@pytest.mark.parametrize("size", [(680, 512), (512, 380)])
def test_a_stretched_photograph(size):
    found = rc.find(crop(photo(), BOX), Image.fromarray(photo()).resize(size))
    np.testing.assert_allclose(found.corners, [CORNERS * size / 512], atol=0.5)


def test_a_button_on_a_screen_of_another_shape():
    screen = Screen(oversampling=4, size=(320, 200))
    screen.title_bar()
    screen.button((40, 80, 140, 120), "Submit", 18)
    screen.button((170, 80, 270, 120), "Cancel", 18)
    wide = Image.fromarray(screen.pixels).resize((400, 200))
    found = rc.find(crop(screen.pixels, [36, 76, 144, 124]), wide, limit=None)
    np.testing.assert_allclose(found.xyxy, [[45, 76, 180, 124]], atol=1)


@pytest.mark.parametrize("options", [{}, {"scales": [1], "angles": [33]}])
def test_a_similarity_keeps_its_rectangle(options):
    corners = rc.find(crop(photo(), BOX), seen_from(0, 33)[0] // 2, **options).corners[0]
    across, down = corners[1] - corners[0], corners[3] - corners[0]
    np.testing.assert_allclose(corners[2], corners[0] + across + down, atol=1e-9)
    np.testing.assert_allclose(down, [-across[1], across[0]], atol=1e-9)


def some_pose(seed):
    random = np.random.default_rng(seed)
    x, y, scale, radians = random.uniform([200, 200, 0.7, -3], [300, 300, 1.3, 3])[:, None]
    slant = random.uniform(-1, 1, (1, 4)) * [0.3, 0.3, 0.004, 0.004]
    return Candidates(x, y, scale, radians, np.zeros(1, int), np.zeros(1), slant)


@given(st.integers(0, 999))
def test_composing_poses_multiplies_their_homographies(seed):
    pose, first = some_pose(seed), replace(some_pose(seed + 1), x=np.ones(1), y=-np.ones(1))
    product = pose.homographies() @ first.homographies()
    composed = pose.composed(first.homographies()).homographies()
    np.testing.assert_allclose(composed, product / product[0, 2, 2], atol=1e-9)


@given(st.integers(0, 999))
def test_a_slanted_patch_is_sampled_where_its_homography_says(seed):
    pose, ramps = some_pose(seed), np.dstack([*np.mgrid[:512, :512][::-1], np.zeros((512, 512))])
    pyramid = rc.Scene((ramps + 0.5) / 512).pyramid
    patch = pyramid.patches(pose.poses(2.0), 0.5, 9, 21, pyramid.colours((0, 1)))[0]
    grid = 2.0 * np.dstack(np.mgrid[-4:5, -10:11][::-1]).reshape(-1, 2)
    expected = ProjectiveTransform(pose.homographies()[0])(grid)
    np.testing.assert_allclose(512 * patch[:2].reshape(2, -1).T, expected, atol=0.1)
