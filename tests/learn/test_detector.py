import functools
from pathlib import Path

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

import regioncov as rc
from regioncov.cells import settings as cell_settings
from regioncov.learn import Detector
from regioncov.learn.strips import strip_features
from regioncov.learn.windows import View, Windows
from regioncov.matching.default import settings as matcher_settings
from regioncov.media.boxes import iou
from tests.helpers import photo
from tests.learn.samples import signs


@functools.cache
def trained():
    return Detector().fit(
        *zip(*(signs(seed, count=seed % 6 > 0) for seed in range(12)), strict=True)
    )


def assert_found(found, boxes, least=0.7):
    assert len(found) == len(boxes)
    assert iou(found.xyxy[:, None], boxes).max(axis=0).min() > least


@pytest.mark.parametrize("seed", range(20, 24))
def test_every_object_is_found_once(seed):
    picture, boxes = signs(seed, count=3)
    assert_found(trained().find(picture), boxes)


def test_grey_deep_and_larger_objects_are_found():
    picture, boxes = signs(30)
    assert_found(trained().find(picture[..., 1]), boxes)
    assert_found(trained().find(picture.astype(np.uint16) * 4), boxes)
    large = trained().find(picture.repeat(4, axis=0).repeat(4, axis=1))
    assert_found(large, 4 * boxes)
    assert large.scale[0] == pytest.approx(4 * trained().find(picture).scale[0], rel=0.15)


def test_a_crowd_is_found_whole():
    picture, boxes = signs(31, count=3, sides=(30, 34))
    strip = np.hstack([picture[y0 - 2 : y0 + 38, x0 - 2 : x0 + 56] for x0, y0, _, _ in boxes])
    assert len(trained().find(np.tile(strip, (12, 3, 1)))) == 108


def test_nothing_is_found_where_there_is_nothing():
    for picture in (photo("camera", 300), np.zeros((200, 200)), np.zeros((3, 3))):
        found = trained().find(picture)
        assert (len(found), found.best_score < 0.5) == (0, True)


def test_region_limit_and_scales_narrow_the_search():
    picture, boxes = signs(21, count=3)
    assert_found(trained().find(picture, region=[205, 0, 320, 210]), boxes[2:])
    assert len(trained().find(picture, limit=2)) == 2
    assert not trained().find(picture, scales=[3])


def test_a_saved_detector_finds_exactly_the_same(tmp_path):
    trained().save(tmp_path / "signs")
    picture = signs(22, count=3)[0]
    with rc.threads(1):
        again = rc.load(tmp_path / "signs").find(picture, threshold=0)
    assert np.array_equal(again.corners, trained().find(picture, threshold=0).corners)


def test_a_version_1_detector_finds_what_it_did():
    folder = Path(__file__).parent / "version-1"
    found = rc.load(folder / "detector.model").find(signs(22, count=3)[0])
    np.testing.assert_allclose(
        np.column_stack([found.xyxy / 100, found.score]),
        np.loadtxt(folder / "detector.txt"),
        atol=0.01,
    )


def test_a_stored_detector_does_not_depend_on_the_matchers_settings(monkeypatch):
    detector, picture = rc.load(Path(__file__).parent / "version-1/detector.model"), signs(22)[0]
    expected = detector.find(picture, threshold=0)
    for settings in (cell_settings, matcher_settings):
        for name in filter(str.isupper, dir(settings)):
            monkeypatch.setattr(settings, name, 0)
    np.testing.assert_array_equal(detector.find(picture, threshold=0).corners, expected.corners)


def test_the_perceptron_sees_correlations_that_contrast_does_not_change():
    (picture, boxes), layout = signs(1), trained().cascade_.layout
    pyramid, windows = rc.Scene(picture).pyramid, layout.windows(boxes * 1.0)
    full, half = (
        strip_features(View(pyramid, pyramid.colours() * gain), layout, Windows(*windows))
        for gain in (1, 0.5)
    )
    assert full[0, 2] - half[0, 2] == pytest.approx(np.log(2), abs=0.03)
    assert np.median(abs(full - half)) < 0.02


def test_mistakes_are_explained():
    picture, boxes = signs(0)
    with pytest.raises(ValueError, match="1 pictures, but 2 arrays"):
        Detector().fit([picture], [boxes, boxes])
    with pytest.raises(ValueError, match="needs 1 to"):
        Detector().fit([picture], [[]])
    with pytest.raises(ValueError, match=r"images\[0\].*not x, y, w, h"):
        Detector().fit([picture], [[[100, 100, 40, 30]]])


def test_ctrl_c_in_the_perceptron_is_not_swallowed(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        Detector().fit(*zip(signs(0), strict=True))
