"""Several examples of one thing, and named examples that compete."""

import pickle

import numpy as np
import pytest
from PIL import Image

import regioncov as rc
from regioncov.media.boxes import iou
from tests.helpers import crop, photo
from tests.matching.drawn import Screen, backlit, part

FACE, FLAG = [180, 70, 270, 170], [20, 200, 100, 300]


def shrunk(pixels, scale=0.8):
    size = [round(side * scale) for side in pixels.shape[1::-1]]
    return np.array(Image.fromarray(pixels).resize(size))


def row_of(text, zoom=1):
    screen = Screen(zoom=zoom, oversampling=4, size=(330, 110))
    screen.title_bar()
    for index, digit in enumerate(text):
        screen.text((30 + 28 * index, 60), digit, 24, anchor="mm")
    return screen.pixels


DIGITS = {str(digit): [18 + 28 * digit, 45, 42 + 28 * digit, 75] for digit in range(10)}


def test_an_object_comes_back_once_from_the_example_that_suits_it():
    wider = np.add(FACE, [-8, -8, 8, 8])
    examples = [crop(photo(), FACE), np.fliplr(crop(photo(), wider)), crop(photo(), FLAG)]
    found = rc.find(examples, shrunk(photo()), limit=None)
    found = found[np.argsort(found.center[:, 1])]
    np.testing.assert_allclose(found.xyxy, 0.8 * np.array([FACE, FLAG]), atol=0.7)
    assert found.label.tolist() == ["", ""]


def test_several_boxes_are_the_same_as_their_crops():
    picture = shrunk(photo())
    boxed = rc.find(photo(), picture, box=[FACE, FLAG], limit=None)
    cropped = rc.find([crop(photo(), FACE), crop(photo(), FLAG)], picture, limit=None)
    assert len(boxed) == 2
    np.testing.assert_array_equal(boxed.corners, cropped.corners)


@pytest.mark.parametrize("zoom", [1, 1.3])
def test_names_read_a_row_of_digits(zoom):
    finder = pickle.loads(pickle.dumps(rc.Finder(row_of("0123456789"), box=DIGITS)))
    found = finder.find(row_of("3869801", zoom), limit=None)
    assert "".join(found.label[np.argsort(found.center[:, 0])]) == "3869801"
    assert finder.labels == list("0123456789")


def test_a_place_goes_to_the_name_that_fits_best_though_both_would_match():
    face = crop(photo(), FACE)
    masked = face.copy()
    masked[70:, :30] = crop(photo(), FLAG)[:30, :30]
    assert rc.find(masked, shrunk(photo()))
    for names in ({"masked": masked, "face": face}, {"face": [face], "masked": masked}):
        assert rc.find(names, shrunk(photo()), limit=None).label.tolist() == ["face"]


def test_the_longer_of_two_exact_captions_wins_and_a_small_part_stands():
    screen = Screen(size=(300, 120))
    screen.title_bar()
    screen.text((20, 50), "Save as", 16)
    screen.text((20, 90), "Save", 16)
    boxes = {"save": [16, 78, 57, 102], "save as": [16, 38, 80, 62]}
    found = rc.find(screen.pixels, screen.pixels, box=boxes, limit=None)
    assert dict(zip(found.label, found.xyxy.tolist(), strict=True)) == boxes
    assert len(found) == 2
    found = rc.find(photo(), photo(), box={"face": FACE, "eye": [190, 90, 216, 112]}, limit=2)
    assert sorted(found.label) == ["eye", "face"]


def test_parts_of_two_names_may_cross():
    examples = {
        name: backlit(part(name), [(60, 60, 0)], (120, 120)) for name in ("clip", "bracket")
    }
    picture = np.minimum(
        backlit(part("clip"), [(100, 100, 20), (300, 200, 140)]),
        backlit(part("bracket"), [(160, 130, -75)]),
    )
    found = rc.find(examples, picture, limit=None)
    assert found.label[np.argsort(found.center[:, 0])].tolist() == ["clip", "bracket", "clip"]


@pytest.mark.parametrize("method", ["cells", "classic"])
def test_limit_counts_all_names_together(method):
    finder = rc.Finder(photo(), box={"face": FACE, "flag": FLAG}, method=method, scales=[1])
    assert len(finder.find(photo())) == 1
    found = finder.find(photo(), limit=2)
    assert iou(found[found.label == "face"].xyxy, FACE) > 0.9
    assert iou(found[found.label == "flag"].xyxy, FLAG) > 0.9


def test_find_all_takes_a_dict_as_one_search():
    names = {"face": crop(photo(), FACE), "flag": crop(photo(), FLAG)}
    ((_, _, found),) = rc.find_all(names, [photo()], limit=2)
    assert sorted(found.label) == ["face", "flag"]


@pytest.mark.parametrize(
    ("example", "box", "message"),
    [
        ([], None, "empty list"),
        ({}, None, "at least one name"),
        ({"a": []}, None, "'a' is an empty list"),
        ({1: photo()}, None, "must be text"),
        ({"a": photo()}, {"b": FACE}, "box for 'b'"),
        ([photo()] * 2, [FACE] * 3, "3 boxes for 2 images"),
        (photo(), [FACE, [0, 0, 9, 999]], r"box\[1\] .* goes outside"),
        ([photo(), np.zeros((9, 9))], None, r"at \[1\] is one flat colour"),
        ([photo()[:9, :9]] * 2001, None, "the most is 2,000"),
    ],
)
def test_bad_examples_are_named(example, box, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rc.Finder(example, box=box)


def test_a_label_stays_text_in_a_notebook():
    found = rc.find({"<b>": crop(photo(), FACE)}, photo())
    assert "<td>&lt;b&gt;</td>" in found._repr_html_()


def test_a_drawing_leaves_hundreds_of_small_objects_in_view():
    centers = np.mgrid[10:400:20, 10:300:20].reshape(2, -1).T.astype(float)
    ones, picture = np.ones(len(centers)), np.full((300, 400, 3), 128, np.uint8)
    drawn = rc.Matches.placed(centers, 16 * np.c_[ones, ones], ones, ones, 0 * ones).draw(picture)
    cells = drawn.reshape(15, 20, 20, 20, 3)
    assert (cells[:, 5:15, :, 5:15] == 128).all()
    assert (cells[:, 2, :, 10] != 128).any(axis=-1).all()
