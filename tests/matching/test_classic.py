import functools

import numpy as np
import pytest
from PIL import Image

import regioncov as rc
from regioncov.descriptors.scale_normalization import smoothness
from regioncov.matching.classic.search import SCALES, SHORTLIST, ClassicSearch
from regioncov.media.boxes import iou
from regioncov.media.pictures import Picture
from tests import reference
from tests.helpers import METRICS, crop, photo

find = functools.partial(rc.find, method="classic")
BOX = [85, 41, 133, 77]


def search_of(example, picture, scales, **options):
    matcher = rc.Finder(example, method="classic", **options).matcher
    return ClassicSearch(matcher, Picture(picture), np.array(scales), np.arange(4))


def tuzel_units(stretch, example):
    sx, sy = stretch
    shares = smoothness(Picture(example))
    d1, d2 = ([s ** (k if s < 1 else (1 + k) / 2) for s in stretch] for k in shares)
    return np.array([1 / sx, 1 / sy, 1, 1, 1, *d1, *np.square(d2)])


@pytest.mark.parametrize("metric", METRICS)
def test_the_pruned_shortlist_is_that_of_brute_force(metric):
    picture = np.tile(photo("coffee", 300)[60:130], (1, 3, 1))[:, :850] / 255  # Two tiles wide.
    picture += np.random.default_rng(0).normal(0, 0.01, picture.shape)
    example = picture[20:44, 100:130]
    search = search_of(example, picture, SCALES[::4], metric=metric)
    shapes, x, y = search.shapes.grid((range(70), range(850)), search.room)
    units = np.array([tuzel_units(stretch, example) for stretch in search.shapes.stretch])[shapes]
    matrices = rc.describe(picture, search.shapes.inner_boxes(shapes, x, y))
    matrices *= units[:, :, None] * units[:, None, :]
    expected = []
    for turn in range(4):
        turned = np.rot90(example, turn)
        target = rc.describe(turned, [1, 1, turned.shape[1] - 1, turned.shape[0] - 1])
        same_side = search.shapes.sideways[shapes] == turn % 2
        expected += rc.distance(target, matrices[same_side], metric=metric).tolist()
    np.testing.assert_allclose(search.shortlist()[0], sorted(expected)[:SHORTLIST], 1e-6, 1e-6)


def test_the_objective_is_five_distances_less_the_largest():
    picture = photo("coffee", 200)
    example = photo("coffee", 260)[50:92, 100:142]
    search = search_of(example, picture, [0.8])
    windows = search.shortlist()[1].take(np.arange(0, 1000, 100))
    feature_map = rc.feature_map(picture)

    def five(features, x, y, side):
        x, y, side, half = x + 1, y + 1, side - 2, (side - 2) // 2
        parts = [(0, 0, side, side), (0, 0, half, side), (half, 0, side, side)]
        parts += [(0, 0, side, half), (0, half, side, side)]
        return [reference.box_covariance(features, np.add(p, [x, y, x, y])) for p in parts]

    for x, y, turn, found in zip(*windows[1:], search.objective(windows), strict=True):
        targets = five(rc.feature_map(np.rot90(example, search.turns[turn])), 0, 0, 42)
        regions = five(feature_map * tuzel_units((32 / 40, 32 / 40), example), x, y, 34)
        distances = [
            reference.distance(*pair, "riemann") for pair in zip(targets, regions, strict=True)
        ]
        assert found == pytest.approx(sum(distances) - max(distances), rel=1e-7)


@pytest.mark.parametrize("box", [BOX, [0, 0, 41, 33], [210, 199, 256, 256], [101, 52, 117, 68]])
@pytest.mark.parametrize("turn", range(4))
def test_an_exact_copy_wins_to_the_pixel(box, turn):
    picture = photo("astronaut", 256)
    found = find(np.rot90(crop(picture, box), -turn), picture)
    assert found.xyxy.tolist() == [box]
    assert (found.angle[0] % 360, found.scale[0]) == (90 * turn, 1)
    assert found.score[0] > 0.999


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("features", ["all", "xy+rgb", "xy+channels", np.sqrt])
def test_any_features_and_metric(features, metric):
    picture = photo("astronaut", 256)
    found = find(picture, picture, box=BOX, features=features, metric=metric, threshold=0.9)
    assert found.xyxy.tolist() == [BOX]


@pytest.mark.parametrize("scale", [0.66, 1.52])
def test_other_sizes(scale):
    found = find(photo(), photo("astronaut", round(512 * scale)), box=[160, 60, 290, 190])
    assert iou(found.xyxy[0], np.multiply([160, 60, 290, 190], scale)) > 0.8


def test_grey_meets_colour():
    colour = photo("astronaut", 256)
    grey = Image.fromarray(colour).convert("L")
    assert find(grey, colour, box=BOX).xyxy.tolist() == [BOX]
    assert find(colour, grey, box=BOX).xyxy.tolist() == [BOX]


def test_several_copies_and_none():
    example, picture = crop(photo("astronaut", 256), BOX), photo("chelsea").copy()
    assert not find(example, picture)
    boxes = [[x, y, x + 48, y + 36] for x, y in [(7, 9), (55, 9), (200, 101), (333, 240)]]
    for box in boxes:
        crop(picture, box)[:] = example
    assert sorted(find(example, picture, limit=None).xyxy.tolist()) == boxes


def test_what_it_cannot_do_is_an_error():
    with pytest.raises(ValueError, match="multiples of 90"):
        find(photo(), photo(), box=BOX, angles=[30])
    with pytest.raises(ValueError, match="whole rectangles"):
        find(photo(), photo(), box=BOX, mask=np.eye(36, 48))
    with pytest.raises(ValueError, match="one flat colour"):
        find(np.ones((9, 9)), photo())


@pytest.mark.parametrize("estimator", ["spearman", "kendall", "comedian", "ledoit-wolf"])
@pytest.mark.parametrize("exhaustive", [False, True])
def test_any_estimator_finds_an_exact_copy(estimator, exhaustive):
    picture, box = photo("astronaut", 100), [33, 15, 54, 33]
    found = find(picture, picture, box=box, estimator=estimator, exhaustive=exhaustive, scales=[1])
    assert found.xyxy.tolist() == [box]
    assert found.score[0] > 0.99


def test_the_exhaustive_shortlist_applies_the_estimator_to_every_window():
    picture, example = photo("coffee", 60), photo("coffee", 66)[10:26, 20:36]
    search = search_of(example, picture, [1.0], estimator="kendall", exhaustive=True)
    boxes = search.shapes.inner_boxes(*search.shapes.grid((range(40), range(60)), search.room))
    targets = [
        rc.describe(np.rot90(example, k), [1, 1, 15, 15], estimator="kendall") for k in range(4)
    ]
    expected = rc.pairwise_distances(targets, rc.describe(picture, boxes, estimator="kendall"))
    np.testing.assert_allclose(search.shortlist()[0], np.sort(expected, axis=None), 1e-7)


@pytest.mark.parametrize("estimator", ["comedian", "spearman-mad"])
def test_the_fast_search_is_not_misled_by_a_noisy_example(estimator):
    picture = photo("astronaut", 256)
    example = crop(picture, BOX)
    dice = np.random.default_rng(0).random(example.shape)
    noisy = np.select([dice < 0.05, dice > 0.95], [np.uint8(0), np.uint8(255)], example)
    assert (
        iou(
            find(noisy, picture, estimator=estimator, scales=[1], angles=[0], threshold=0).xyxy[0],
            BOX,
        )
        > 0.8
    )
    with pytest.raises(ValueError, match='only the metric "euclid"'):
        find(noisy, picture, estimator="comedian-raw")


@pytest.mark.parametrize(
    "options",
    [{"estimator": "kendall"}, {"metric": "logeuclid"}, {"features": "xy+rgb+d1+ixx+iyy"}],
)
def test_the_default_threshold_suits_other_estimators_and_metrics(options):
    example = crop(photo("astronaut", 256), BOX)
    assert not any(find(example, photo(name, 256), **options) for name in ("chelsea", "rocket"))
    assert find(example, photo("astronaut", 290), **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metric": "euclid"}, "With sample and euclid, none tells"),
        ({"features": "xy+rgb"}, "only for the default features"),
        ({"features": np.sqrt}, "only for the default features"),
    ],
)
def test_settings_with_no_calibrated_threshold_ask_for_one(options, cause):
    picture = photo("astronaut", 256)
    with pytest.raises(ValueError, match=f"Give the classic search a threshold.*{cause}"):
        find(picture, picture, box=BOX, **options)
    with pytest.raises(ValueError, match=cause):  # Before any picture, and not through on_error.
        rc.find_all(picture, ["unread.png"], box=BOX, method="classic", on_error=print, **options)
