import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from regioncov.cells.sampling import Pyramid
from regioncov.media.pictures import Picture
from regioncov.tracking.camera import Camera
from regioncov.tracking.motion import Motion
from regioncov.tracking.outline import TERMS, mask_edges
from regioncov.tracking.poses import Neighbourhood, Pose, warped
from regioncov.tracking.scoring import OUTLINE, shipped_weights
from scripts.tracker_fit.recording import Record
from scripts.tracker_fit.regression import FORM, fit
from tests.helpers import photo


def test_warping_is_bilinear_with_the_edges_repeated():
    maps = np.random.default_rng(0).random((3, 9, 12), np.float32)
    center, axes = np.array([1.3, -2.0]), Pose(0, 0, 1.7, 0.4, 1.2).axes()
    x, y = np.tensordot(axes, np.meshgrid(np.arange(8) - 3.5, np.arange(7) - 3.0), 1)
    places = [y + center[1] + 4, x + center[0] + 5.5]
    expected = [map_coordinates(plane, places, order=1, mode="nearest") for plane in maps]
    np.testing.assert_allclose(warped(maps, center, axes, (7, 8)), expected, atol=2e-3)


def test_a_neighbourhood_samples_as_the_whole_frame_does_and_can_stretch():
    picture = Picture(photo())
    whole, part = Pyramid(picture), Neighbourhood(picture, (64, 128, 400, 420), (0, 1))

    def sampled(pyramid, pose, rows, columns):
        return pyramid.patches(np.array([pose]), 1.2, rows, columns, pyramid.colours())[0]

    expected = sampled(whole, [230, 260, 2, 0.5], 17, 17)
    np.testing.assert_allclose(sampled(part, Pose(230, 260, 2, 0.5), 17, 17), expected, atol=1e-4)
    wide = sampled(part, Pose(230, 260, 2 * 2**0.5, 0.5, 2**0.5), 17, 9)
    np.testing.assert_allclose(wide, expected[..., ::2], atol=1e-4)


@pytest.mark.parametrize("shift", [(0, 0), (7, -3), (-45, 30)])
def test_the_cameras_shift_is_measured(shift):
    x, y = np.subtract(60, shift)
    camera = Camera(Picture(photo()[60:360, 60:460]), (0, 1))
    assert camera.shift(Picture(photo()[y : y + 300, x : x + 400])) == pytest.approx(shift, abs=1)


@pytest.mark.parametrize("heeds_camera", [True, False])
def test_motion_learns_whether_the_camera_carries_the_target(heeds_camera):
    motion = Motion(30)
    for camera in np.random.default_rng(0).normal(0, 20, (40, 2)):
        step, predicted = np.array([5, -2]) + heeds_camera * camera, motion.predict(camera)
        motion.observe(step, 30, 1)
    assert predicted == pytest.approx(step, abs=0.5)


def test_a_masks_edges_are_found_and_a_separate_blob_is_not_taken_in():
    masks = np.full((2, 48, 48), 0.05, np.float32)
    masks[0, 16:34, 10:34] = masks[0, 14:34, 42:] = 0.9  # The box is 14:34 each way.
    edges, clarity = mask_edges(masks)
    assert edges[0] == pytest.approx([0.2, -0.1, 0, 0], abs=0.05)  # A sample is 0.05.
    assert clarity[0, 0] > 0.5
    assert clarity[1, 0] == 0


def test_the_fit_recovers_known_weights_and_the_shipped_ones_have_its_form():
    rng, rows = np.random.default_rng(0), {}
    for question, names in FORM.items():
        values = rng.normal(1, 2, (3000, len(names)))
        answers = rng.logistic(size=3000) < 0.5 * values[:, 0] - 1
        evidence = (dict(zip(names, row, strict=True)) for row in values)
        rows[question] = list(zip(evidence, answers, strict=True))
    terms = rng.normal(size=(300, len(TERMS), 4))
    rows[OUTLINE] = [(one, 0.5 * one[0] + rng.normal(0, 0.1, 4)) for one in terms]
    weights = fit([Record("made", rows, ())])
    for question, names in (FORM | {OUTLINE: TERMS}).items():
        expected = dict.fromkeys(weights[question], 0) | {names[0]: 0.5}
        expected |= {} if question == OUTLINE else {"constant": -1}
        assert weights[question] == pytest.approx(expected, abs=0.2)
        assert shipped_weights()[question].keys() == weights[question].keys()
