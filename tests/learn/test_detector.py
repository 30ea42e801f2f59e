import functools
from pathlib import Path

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

import regioncov as rc
from regioncov.cells import settings as cell_settings
from regioncov.learn import Detector
from regioncov.learn.refiner import SIZE, Refiner, box_offsets, pooled_cells
from regioncov.learn.sliding_windows import View, Windows, scan
from regioncov.learn.strips import strip_features
from regioncov.matching.default import settings as matcher_settings
from regioncov.media.boxes import iou
from tests.helpers import photo
from tests.learn.samples import signs, signs_and_discs


@functools.cache
def trained():
    return Detector().fit(
        *zip(*(signs(seed, count=seed % 6 > 0) for seed in range(12)), strict=True)
    )


@functools.cache
def two_classes():
    return rc.load(Path(__file__).parent / "version-2/detector.model")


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


def test_a_version_1_detector_is_saved_as_it_was(tmp_path):
    old, picture = rc.load(Path(__file__).parent / "version-1/detector.model"), signs(22)[0]
    old.save(tmp_path / "again")
    found = rc.load(tmp_path / "again").find(picture)
    assert (found.label.tolist(), found.score.tolist()) == ([""], old.find(picture).score.tolist())


def test_a_version_2_detector_finds_what_it_did():
    picture, boxes, _ = signs_and_discs(22)
    found = two_classes().find(picture)
    expected = np.loadtxt(Path(__file__).parent / "version-2/detector.txt")
    np.testing.assert_allclose(
        np.column_stack([found.xyxy / 100, found.score]), expected, atol=0.01
    )
    assert_found(found[found.label == "sign"], boxes[:2])
    assert_found(found[found.label == "disc"], boxes[2:])


def test_classes_that_share_a_scan_get_the_peaks_of_their_own():
    scene = rc.Scene(signs_and_discs(23)[0])
    view = View(scene.pyramid, scene.pyramid.colours())
    searches = [cascade.search(scene, None) for cascade in two_classes().cascades_]
    assert set(searches[1].spacings) <= set(searches[0].spacings)
    for search, (windows, _) in zip(searches, scan(view, searches, 1), strict=True):
        [(alone, _)] = scan(view, [search], 1)
        assert iou(search.layout.boxes(windows), search.layout.boxes(alone)) > 0.8


def test_one_place_gets_one_class():
    twins = Detector()
    twins.classes_, twins.cascades_ = np.array(["a", "b"]), two_classes().cascades_[1:] * 2
    picture, boxes = signs(21, count=3)
    assert_found(twins.find(picture), boxes)


def test_optional_and_tiny_boxes_are_not_learnt_as_background():
    pictures, boxes = zip(*(signs(seed, count=3) for seed in range(3)), strict=True)
    first = [np.vstack([part[0], [0, 0, 3, 3]]) for part in boxes]
    with pytest.warns(UserWarning, match="under 4 pixels"):
        detector = Detector().fit(pictures, first, optional=[part[1:] for part in boxes])
    found = detector.find(pictures[0])
    assert_found(found, boxes[0])
    assert found.score.min() > 0.8


def test_pooling_averages_cells_and_regression_undoes_its_offsets():
    cells = np.random.default_rng(0).random((2, 16, 9, 14), np.float32)
    fine = cells.repeat(6, axis=2).repeat(6, axis=3).reshape(2, 16, 6, 9, 6, 14)
    pooled = pooled_cells([cells], np.zeros(2, int))
    np.testing.assert_allclose(pooled, fine.mean(axis=(3, 5)).reshape(2, -1), atol=1e-5)
    box, target = np.array([[10.0, 20, 50, 40]]), np.array([[14.0, 18, 48, 44]])
    regression = np.vstack([np.zeros((SIZE, 4)), box_offsets(box, target)])
    refiner = Refiner(two_classes().cascades_[0].refiner.perceptron, regression, 1, 1)
    np.testing.assert_allclose(refiner.refine(pooled[:1], box)[0], target)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_detector_does_not_depend_on_the_matchers_settings(monkeypatch, version):
    detector = rc.load(Path(__file__).parent / f"version-{version}/detector.model")
    picture = signs(22)[0]
    expected = detector.find(picture, threshold=0)
    for settings in (cell_settings, matcher_settings):
        for name in filter(str.isupper, dir(settings)):
            monkeypatch.setattr(settings, name, 0)
    np.testing.assert_array_equal(detector.find(picture, threshold=0).corners, expected.corners)


def test_the_perceptron_sees_correlations_that_contrast_does_not_change():
    (picture, boxes), layout = signs(1), trained().cascades_[0].layout
    pyramid, windows = rc.Scene(picture).pyramid, layout.windows(boxes * 1.0)
    full, half = (
        strip_features(View(pyramid, pyramid.colours() * gain), layout, Windows(*windows))
        for gain in (1, 0.5)
    )
    assert full[0, 2] - half[0, 2] == pytest.approx(np.log(2), abs=0.03)
    assert np.median(abs(full - half)) < 0.02


def test_mistakes_are_explained():
    picture, boxes = signs(0)
    with pytest.raises(ValueError, match="1 images, but 2 arrays"):
        Detector().fit([picture], [boxes, boxes])
    with pytest.raises(ValueError, match=r"labels\[0\] must be a sequence"):
        Detector().fit([picture], [boxes], ["sign"])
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
