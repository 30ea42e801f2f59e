"""Others of the same kind, on pictures of kinds that the fit did not see."""

import pickle

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw

import regioncov as rc
from regioncov.media.boxes import iou
from tests.helpers import crop, photo
from tests.matching.drawn import calculator

COINS = [[20, 30, 69, 76], [128, 99, 177, 148], [218, 239, 270, 289]]


@pytest.mark.parametrize("boxes", [COINS, COINS[0]])
def test_the_coins_are_counted(boxes):
    picture = skimage.data.coins()
    finder = pickle.loads(pickle.dumps(rc.Finder(picture, box=boxes, alike=True)))
    found = finder.find(picture, limit=None)
    assert len(found) == pytest.approx(24, rel=0.1)
    overlaps = iou(found.xyxy[:, None], found.xyxy)
    assert (overlaps - np.eye(len(found))).max() < 0.3
    assert (picture[*found.center.astype(int).T[::-1]] > 80).all()


@pytest.mark.parametrize(
    "threshold",
    [0.1, pytest.param(None, marks=pytest.mark.xfail(reason="two keys score under 0.5"))],
)
def test_every_key_of_a_keyboard(threshold):
    picture = calculator("Aileron", 1)
    example = crop(picture, [10, 38, 60, 78])
    found = rc.find(example, picture, alike=True, limit=None, threshold=threshold)
    keys = [[35 + 52 * column, 58 + 42 * row] for row in range(4) for column in range(4)]
    assert len(found) == 16
    assert np.abs(found.center[:, None] - keys).max(axis=2).min(axis=0).max() < 5


def sweets(count):
    """Green triangles and, at every third place, red rings: of many sizes, shades and angles."""
    random, image = np.random.default_rng(1), Image.new("RGB", (1280, 960), (215, 205, 190))
    pen, centers = ImageDraw.Draw(image), np.mgrid[80:1280:160, 80:960:160].reshape(2, -1).T
    centers = centers[:count] + random.integers(-14, 15, (count, 2))
    for index, (x, y) in enumerate(centers.tolist()):
        radius, shade = random.uniform(44, 58), int(random.integers(0, 50))
        if index % 3:
            pen.regular_polygon((x, y, radius), 3, random.uniform(0, 120), (40, 120 + shade, 60))
        else:
            pen.circle((x, y), 0.8 * radius, None, (170 + shade, 40, 40), 18)
    return np.array(image.reduce(2)), centers / 2


def test_named_kinds_share_out_the_picture():
    picture, centers = sweets(42)
    boxes = np.hstack([centers - 29, centers + 29])
    named = {"ring": boxes[[0, 3]], "triangle": boxes[[1, 2]]}
    found = rc.find(picture, picture, box=named, alike=True, limit=None)
    nearest = np.linalg.norm(found.center[:, None] - centers, axis=2).argmin(axis=1)
    assert sorted(nearest) == list(range(42))
    assert found.label.tolist() == ["triangle" if index % 3 else "ring" for index in nearest]
    assert not found[found.label == "ring"].angle.any()


@pytest.mark.parametrize("name", ["astronaut", "chelsea"])
def test_a_kind_that_is_absent(name):
    picture, centers = sweets(3)
    example = crop(picture, np.concatenate([centers[1] - 29, centers[1] + 29]).astype(int))
    assert not rc.find(example, photo(name), alike=True, limit=None)


def test_a_picture_too_small_or_flat_has_none():
    finder = rc.Finder(skimage.data.coins(), box=COINS, alike=True)
    assert not finder.find(photo()[:8, :8], limit=None)
    assert not finder.find(np.full((200, 200), 90, np.uint8), limit=None)


def test_what_alike_cannot_do_is_an_error():
    with pytest.raises(ValueError, match="cannot find others alike"):
        rc.Finder(photo(), method="classic", alike=True)
    with pytest.raises(ValueError, match="Leave out alike"):
        rc.Finder(photo(), alike=True).explain(photo())
