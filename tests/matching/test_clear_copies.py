"""Sure copies are taken without votes, and the answer is that of the whole search."""

import numpy as np
import pytest
from PIL import Image

import regioncov as rc
from regioncov.matching.default import settings, verifier
from tests.helpers import crop, photo

FACE = crop(photo("astronaut"), [160, 60, 300, 200])


def face(side):
    return np.array(Image.fromarray(FACE).resize((side, side)))


def noisy(pixels):
    noise = np.random.default_rng(0).integers(-4, 5, pixels.shape)
    return np.clip(pixels + noise, 0, 255).astype(np.uint8)


def sheet(rows, columns):
    cell = np.pad(face(24), ((0, 8), (0, 8), (0, 0)), constant_values=128)
    return noisy(np.tile(cell, (rows, columns, 1)))


def with_faces(*places):
    picture = photo("coffee").copy()
    for x, y, side in places:
        picture[y : y + side, x : x + side] = face(side)
    return noisy(picture)


@pytest.mark.parametrize("side", [30, 48, 80])
def test_a_plain_copy_needs_no_votes_and_keeps_its_pose(side, monkeypatch):
    picture = with_faces((300, 200, side))
    with monkeypatch.context() as patch:
        patch.setattr(settings, "MIN_CLEAR_PEAK", np.inf)
        voted = rc.find(face(48), picture)
    monkeypatch.setattr(verifier, "ranked", lambda *_: pytest.fail("It voted."))
    found = rc.find(face(48), picture)
    np.testing.assert_allclose(found.xyxy, [[300, 200, 300 + side, 200 + side]], atol=0.3)
    np.testing.assert_allclose(found.corners, voted.corners, atol=0.1)


def test_clear_copies_do_not_hide_the_others():
    picture = with_faces((20, 20, 48), (300, 200, 48), (450, 40, 20), (100, 250, 140))
    picture[200:248, 300:316] = 90
    found = rc.find(face(48), picture, limit=None)
    np.testing.assert_allclose(np.sort(found.xyxy[:, 0]), [20, 100, 300, 450], atol=1)


def test_hundreds_of_inexact_copies_come_back_with_even_progress():
    steps = []
    found = rc.find(face(24), sheet(15, 20), limit=None, progress=lambda *step: steps.append(step))
    assert len(np.unique(np.rint(found.xyxy / 8), axis=0)) == len(found) == 300
    shares = np.divide(*np.transpose(steps))
    assert shares[-1] == 1
    assert (shares[:-1] < 1).all()
    assert 0 <= np.diff(shares).min() <= np.diff(shares).max() < 0.25


def test_more_inexact_copies_than_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(settings, "MAX_MATCHES", 50)
    assert len(rc.find(face(24), sheet(5, 10), limit=None)) == 50
    assert len(rc.find(face(24), sheet(6, 10), limit=55)) == 55
    with pytest.raises(ValueError, match="more than 50 copies"):
        rc.find(face(24), sheet(6, 10), limit=None)
