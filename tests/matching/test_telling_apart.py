"""With nothing set, `find` says no to look-alikes and yes to the thing itself."""

import pickle

import numpy as np
import pytest
import scipy.ndimage
from PIL import Image

import regioncov as rc
from regioncov.media.boxes import iou
from tests.helpers import crop, photo
from tests.matching.drawn import CJK, FONTS, Screen, backlit, calculator, part

known_miss = pytest.mark.xfail(reason="hinting at this zoom redraws too much")
each_font = pytest.mark.parametrize("font", FONTS)


def assert_matches(found, boxes, zoom=1.0):
    boxes = np.reshape(boxes, (-1, 4)) * zoom
    assert len(found) == len(boxes), (found.xyxy, found.score)
    for box in boxes:
        assert iou(found.xyxy, box).max() > 0.8


@each_font
@pytest.mark.parametrize("zoom", [1, 1.2, 1.25, 1.5, 1.6, 2])
def test_a_calculators_key(font, zoom):
    box = [10, 38, 60, 78]
    seven = rc.Finder(crop(calculator(font, 1), box))
    assert not seven.find(calculator(font, zoom, "C89/456*123-0.=+"))
    assert_matches(seven.find(calculator(font, zoom), limit=None), box, zoom)


def test_a_low_threshold_brings_the_look_alikes_back():
    picture = calculator("Aileron", 1)
    found = rc.find(crop(picture, [10, 38, 60, 78]), picture, limit=None, threshold=0.005)
    assert found.score[0] == 1
    assert len(found) > 12
    assert found.score[1] < 0.5


def listing(font, zoom, rows):
    screen = Screen(font, zoom, size=(260, 200))
    screen.title_bar()
    for index, row in enumerate(rows):
        screen.text((20, 46 + 28 * index), row, 16 if font == CJK else 14)
    return screen.pixels


@pytest.mark.parametrize("zoom", [1, 1.25, 1.35, 1.5])
@pytest.mark.parametrize(
    ("font", "rows"),
    [
        ("Aileron", ["Invoice 2041", "Invoice 2047", "Invoice 2341", "Invoice 2014"]),
        ("DejaVu Sans", ["Export as PDF", "Import as PDF", "Export as PNG", "Report as PDF"]),
        (
            "DejaVu Serif",
            ["Server 36 north", "Server 37 north", "Server 46 north", "Server 36 south"],
        ),
        (CJK, ["保存当前文件", "保存当前文本", "保留当前文件", "保存以前文件"]),
    ],
    ids=["numbers", "letters", "serif", "CJK"],
)
def test_a_row_that_differs_in_a_character_or_two(font, rows, zoom, request):
    finder = rc.Finder(crop(listing(font, 1, rows), [14, 35, 140, 58]))
    assert not finder.find(listing(font, zoom, rows[1:]))
    if font == "DejaVu Serif" and zoom > 1.25:
        request.applymarker(known_miss)
    shuffled = [*rows[1:3], rows[0], rows[3]]
    assert_matches(finder.find(listing(font, zoom, shuffled), limit=None), [14, 91, 140, 114], zoom)


def test_a_6_is_not_an_8_in_small_serif_type_at_another_zoom():
    example = crop(listing("DejaVu Serif", 1, ["Server 36 north"]), [14, 35, 140, 58])
    assert not rc.find(example, listing("DejaVu Serif", 1.25, ["Server 38 north"]))


@each_font
def test_every_6_in_a_grid_drawn_at_fractions_of_a_pixel(font):
    random, screen = np.random.default_rng(0), Screen(font, oversampling=4, size=(300, 200))
    digits, sixes = random.choice(list("6685903"), 60), []
    digits[0] = "6"
    for index, digit in enumerate(digits):
        center = np.array([20 + 28 * (index % 10), 20 + 30 * (index // 10)])
        screen.text(center + random.random(2) - 0.5, digit, 18, anchor="mm")
        if digit == "6":
            sixes.append(np.tile(center, 2) + np.array([-9, -11, 9, 11]))
    assert_matches(rc.find(crop(screen.pixels, sixes[0]), screen.pixels, limit=None), sixes)


@pytest.mark.parametrize("framed", [False, True])
@pytest.mark.parametrize("zoom", [1, 1.4])
def test_a_left_arrow_is_not_a_right_one(framed, zoom):
    def toolbar(direction, zoom):
        screen = Screen(zoom=zoom, oversampling=4)
        screen.title_bar()
        screen.button((120, 50, 200, 82), "Reload")
        if framed:
            screen.button((48, 50, 84, 82))
        arrow = np.array([(-11, -3), (1, -3), (1, -9), (11, 0), (1, 9), (1, 3), (-11, 3)])
        screen.polygon(arrow * (direction, 1) + (66, 66))
        return screen.pixels

    box = [46, 48, 86, 84]
    right, picture = crop(toolbar(1, 1), box), toolbar(-1, zoom)
    assert not rc.find(right, picture)
    assert "direction" in rc.Finder(right).explain(picture).reason
    assert_matches(rc.find(right, picture, angles=[0, 180]), box, zoom)


BUTTON = [148, 148, 242, 184]
LOOKS = {"grey": {}, "blue": {"face": (20, 110, 220), "border": (10, 80, 170), "ink": (255,) * 3}}


def dialog(font, look, ground=(243, 243, 243), zoom=1, **changes):
    screen = Screen(font, zoom, ground)
    screen.title_bar()
    screen.text((30, 80), "Keep the changes to this document?")
    screen.button((150, 150, 240, 182), "Submit", **LOOKS[look] | changes)
    screen.button((260, 150, 350, 182), "Cancel")
    return screen


@each_font
@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize("state", ["greyed out", "dimmed"])
def test_a_disabled_button_differs_only_in_contrast(font, look, state):
    picture = dialog(font, look).pixels
    finder = rc.Finder(crop(picture, BUTTON))
    if state == "dimmed":
        picture = (picture * 0.55).astype(np.uint8)
    else:
        crop(picture, BUTTON)[:] = 0.4 * crop(picture, BUTTON) + 0.6 * 243
    assert not finder.find(picture)
    assert finder.explain(picture).reason.startswith("Refused at (148, 148, 242, 184)")
    assert "only its contrast differs" in finder.explain(picture).reason


@each_font
@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize("change", ["ground", "face", "pointer"])
def test_a_button_that_is_still_the_same(font, look, change):
    face = tuple(np.add(LOOKS[look].get("face", (225, 228, 233)), (8, 12, 18)).tolist())
    changes = {"ground": {"ground": (228, 232, 238)}, "face": {"face": face}, "pointer": {}}
    screen = dialog(font, look, **changes[change])
    if change == "pointer":
        screen.pointer(200, 166)
    found = rc.find(crop(dialog(font, look).pixels, BUTTON), screen.pixels, limit=None)
    assert_matches(found, BUTTON)


@pytest.mark.parametrize("zoom", [1, 1.3])
def test_an_icon_with_a_badge_over_a_corner(zoom):
    def dock(zoom, badge):
        screen = Screen(zoom=zoom, oversampling=4)
        screen.title_bar()
        for index, shape in enumerate(
            ([(8, 12), (32, 12), (20, 30)], [(8, 28), (14, 9), (33, 24)])
        ):
            screen.button((60 + 60 * index, 80, 100 + 60 * index, 120), face=(40, 120, 215))
            screen.polygon(np.add(shape, (60 + 60 * index, 80)), "white")
        if badge:
            screen.disc((88, 74, 106, 92), (230, 45, 45))
            screen.text((97, 83), "3", 12, "white", "mm")
        return screen.pixels

    box = [58, 78, 102, 122]
    assert_matches(rc.find(crop(dock(1, False), box), dock(zoom, True), limit=None), box, zoom)


@pytest.mark.parametrize("name", ["clip", "bracket"])
def test_overlapping_parts_each_get_their_own_angle(name):
    poses = np.array(
        [(100, 100, 20), (145, 125, 160), (195, 95, -75), (320, 220, 90), (290, 240, -130)]
    )
    example = backlit(part(name), [(60, 60, 0)], (120, 120))
    found = rc.find(example, backlit(part(name), poses.tolist()), limit=None)
    order = np.argsort(found.center[:, 0])
    expected = poses[np.argsort(poses[:, 0])]
    np.testing.assert_allclose(
        np.column_stack([found.center, found.angle])[order], expected, atol=1
    )
    other = part("bracket" if name == "clip" else "clip")
    assert not rc.find(example, backlit(other, poses.tolist()))


@pytest.mark.parametrize("degrees", [3.3, 47.7, -128.4])
def test_a_rigid_parts_pose_is_right_to_a_twentieth(degrees):
    example = backlit(part("bracket", 160), [(80, 80, 0)], (160, 160))
    found = rc.find(example, backlit(part("bracket", 160), [(210, 150, degrees)]))
    np.testing.assert_allclose([*found.center[0], found.angle[0]], [210, 150, degrees], atol=0.05)


@pytest.mark.parametrize(
    "change",
    [
        lambda pixels: scipy.ndimage.gaussian_filter(pixels, (2.5, 2.5, 0)),
        lambda pixels: pixels // 2,
    ],
    ids=["blurred", "relit"],
)
def test_an_exact_copy_does_not_hide_a_changed_one(change):
    example, picture = photo()[70:170, 180:270], photo("coffee").copy()
    boxes = [[30, 40, 120, 140], [400, 200, 490, 300]]
    crop(picture, boxes[0])[:], crop(picture, boxes[1])[:] = example, change(example)
    assert_matches(rc.find(example, picture, limit=None), boxes)


@pytest.mark.parametrize("size", [(1000, 5), (4, 4)])
@pytest.mark.parametrize("seed", range(4))
def test_a_noisy_sliver_is_in_the_right_place_or_nowhere(size, seed):
    random, picture = np.random.default_rng(seed), np.hstack([photo("coffee"), photo()[:400]])[:160]
    x, y = random.integers(0, np.subtract(picture.shape[1::-1], size))
    box = [x, y, x + size[0], y + size[1]]
    noisy = crop(picture, box) + random.normal(0, 6, (*size[::-1], 3))
    found = rc.find(np.clip(noisy, 0, 255).astype(np.uint8), picture)
    assert (iou(found.xyxy, box) > 0.5).all()


def test_an_explanation_marks_the_character_that_differs():
    finder = rc.Finder(crop(listing("Aileron", 1, ["Invoice 2041"]), [14, 35, 140, 58]))
    explanation = finder.explain(listing("Aileron", 1, ["Invoice 2841"]))
    assert explanation.reason.startswith("Refused at (14, 35, 140, 58)")
    assert "only a detail differs" in explanation.reason
    red = np.argwhere(explanation[..., 0].astype(int) - explanation[..., 1] > 100)[:, 1]
    # The third panel starts at 562 and shows 126 px in 260; the digit is 65 px into the example.
    assert (np.median(red) - 562) * 126 / 260 == pytest.approx(67, abs=5)
    assert Image.fromarray(explanation).mode == "RGB"
    assert pickle.loads(pickle.dumps(explanation)).reason == explanation.reason
    assert isinstance(explanation.mean(), float)
    lenient = finder.explain(listing("Aileron", 1, ["Invoice 2841"]), threshold=0).reason
    assert lenient.startswith("Accepted by the threshold of 0, at (14, 35")
    assert "only a detail differs" in lenient


def test_an_explanation_of_a_match_and_of_no_candidate():
    finder = rc.Finder(photo()[70:170, 180:270])
    reason = finder.explain(photo(), region=[100, 50, 400, 300]).reason
    assert (
        reason == "Accepted at (180, 70, 270, 170) with score 1.000: it is a pixel-for-pixel copy."
    )
    assert "pixels agree" in finder.explain(photo() // 2).reason
    assert "not enough like" in finder.explain(photo("rocket")).reason
    assert finder.explain(photo()[:6, :6]).reason.startswith("No candidate")
