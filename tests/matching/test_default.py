"""What users rely on from `find` with nothing set."""

import io
import pickle
from threading import Thread

import numpy as np
import pytest
import scipy.ndimage
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

import regioncov as rc
from regioncov.cells import scene as scene_module
from regioncov.media.boxes import iou
from tests.helpers import crop, photo

CASES = [
    ("astronaut", [180, 70, 270, 170]),
    ("coffee", [320, 240, 400, 325]),
    ("chelsea", [135, 85, 205, 145]),
]
each_case = pytest.mark.parametrize(("name", "box"), CASES)
FACE = CASES[0][1]


def jpeg(picture, quality=85):
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, "JPEG", quality=quality)
    return np.asarray(Image.open(buffer))


def resized(picture, scale):
    return np.asarray(
        Image.fromarray(picture).resize([round(n * scale) for n in picture.shape[1::-1]])
    )


def planted(ground, *placements):
    picture = Image.fromarray(ground).convert("RGBA")
    for pixels, corner in placements:
        picture.alpha_composite(Image.fromarray(pixels).convert("RGBA"), corner)
    return np.asarray(picture.convert("RGB"))


def shape(colour, ground=(0, 0, 0, 0), size=40):
    """An anti-aliased house with a round window."""
    image = Image.new("RGBA", (160, 160), ground)
    pen = ImageDraw.Draw(image)
    pen.polygon([(80, 10), (150, 70), (130, 70), (130, 150), (30, 150), (30, 70), (10, 70)], colour)
    pen.ellipse((50, 80, 90, 120), ground)
    return np.asarray(image.resize((size, size)))


def assert_found(found, box, overlap=0.9):
    assert len(found) == 1
    assert iou(found.xyxy[0], box) > overlap


@given(
    x=st.sampled_from([0, 77, 301, 512]),
    y=st.sampled_from([0, 133, 400]),
    width=st.integers(16, 88),
    height=st.integers(16, 88),
)
def test_an_exact_crop_is_found_to_the_pixel(x, y, width, height):
    x, y = min(x, 600 - width), min(y, 400 - height)
    box = [x, y, x + width, y + height]
    found = rc.find(crop(photo("coffee"), box), photo("coffee"))
    assert (found.xyxy.tolist(), found.score[0]) == ([box], 1)


@pytest.mark.parametrize("box", [[0, 0, 40, 30], [560, 352, 600, 400], [341, 283, 357, 299]])
def test_so_is_a_crop_that_differs_by_rounding(box):
    found = rc.find(crop(photo("coffee"), box) / 255, photo("coffee"))
    assert found.xyxy.tolist() == [box]
    assert found.score[0] > 0.95


@each_case
@pytest.mark.parametrize("scale", [0.3, 0.5, 0.77, 2, 3])
def test_other_sizes(name, box, scale):
    found = rc.find(crop(photo(name), box), resized(photo(name), scale))
    assert_found(found, np.multiply(box, scale))
    assert found.scale[0] == pytest.approx(scale, rel=0.03)


def test_a_close_up_larger_than_the_picture():
    found = rc.find(resized(crop(photo(), FACE), 3), photo("astronaut", 256))
    assert_found(found, np.divide(FACE, 2))


@each_case
@pytest.mark.parametrize("angle", [30, 90, 180, -101])
def test_any_angle(name, box, angle):
    center = np.reshape(box, (2, 2)).mean(axis=0)
    turned = Image.fromarray(photo(name)).rotate(
        angle, Image.Resampling.BICUBIC, center=tuple(center)
    )
    found = rc.find(crop(photo(name), box), turned)
    assert (found.angle[0] - angle + 180) % 360 == pytest.approx(180, abs=1)
    assert found.center[0] == pytest.approx(center, abs=0.5)


def hidden(picture, box):
    picture = picture.copy()
    part = crop(picture, box)
    part[: len(part) // 2, : part.shape[1] // 2] = (40, 90, 60)
    return picture


@each_case
@pytest.mark.parametrize(
    "change",
    [
        lambda picture, _: picture // 3,
        lambda picture, _: scipy.ndimage.gaussian_filter(picture, (3, 3, 0)),
        lambda picture, _: jpeg(picture, 10),
        hidden,
    ],
    ids=["darker", "blurred", "recompressed", "hidden"],
)
def test_a_changed_picture(name, box, change):
    assert_found(rc.find(crop(photo(name), box), change(photo(name), box)), box, 0.8)


@each_case
def test_impulse_noise_on_the_example(name, box):
    example = crop(photo(name), box)
    dice = np.random.default_rng(0).random(example.shape)
    noisy = np.select([dice < 0.05, dice > 0.95], [np.uint8(0), np.uint8(255)], example)
    assert_found(rc.find(noisy, photo(name)), box)


@pytest.mark.parametrize("ground", ["coffee", "rocket", "immunohistochemistry"])
@pytest.mark.parametrize("textured", [True, False])
def test_transparent_pixels_count_for_nothing(ground, textured):
    sprite = shape((200, 30, 160), size=64).copy()
    if textured:
        sprite[..., :3] = photo()[80:144, 190:254]
    picture = jpeg(planted(photo(ground), (resized(sprite, 1.25), (400, 210))))
    results = []
    for value in (0, 255):
        sprite[sprite[..., 3] == 0, :3] = value
        results.append(rc.find(sprite, picture))
        assert_found(results[-1], [400, 210, 480, 290])
    results.append(rc.find(sprite[..., :3], picture, mask=sprite[..., 3]))
    for other in results[1:]:
        np.testing.assert_allclose(other.corners, results[0].corners, atol=1e-3)
    assert not rc.find(sprite, photo(ground))


@pytest.mark.parametrize("wanted", [0, 1])
def test_of_a_grey_and_a_blue_icon_the_matching_one_comes_first(wanted):
    icons = [shape(colour, (255, 255, 255, 255)) for colour in [(104, 104, 104), (40, 110, 240)]]
    picture = planted(
        np.full((200, 300, 3), 255, np.uint8), (icons[0], (30, 50)), (icons[1], (200, 90))
    )
    found = rc.find(icons[wanted], resized(picture, 1.5))
    assert found.center[0] == pytest.approx(np.multiply([(50, 70), (220, 110)][wanted], 1.5), abs=1)


@pytest.mark.parametrize("quality", [None, 80])
@pytest.mark.parametrize("count", [5, 70])
def test_every_copy_gets_one_box(quality, count):
    example = crop(photo("astronaut", 200), [70, 27, 106, 67])
    corners = [(7 + 57 * (k % 10), 5 + 55 * (k // 10)) for k in range(0, 70, 70 // count)]
    picture = planted(photo("coffee"), *((example, corner) for corner in corners))
    found = rc.find(example, jpeg(picture, quality) if quality else picture, limit=None)
    assert sorted(map(tuple, found.xyxy[:, :2].round())) == sorted(corners)


@pytest.mark.parametrize(("scale", "turns"), [(1, 1), (1.8, 2), (0.6, 0)])
def test_a_look_alike_does_not_end_the_search(scale, turns):
    example = crop(photo(), FACE)
    alike = example.copy()
    alike[45:80] = alike[45:80, ::-1]
    real = np.rot90(resized(example, scale), turns)
    found = rc.find(example, jpeg(planted(photo("coffee"), (alike, (20, 30)), (real, (330, 150)))))
    assert_found(found, [330, 150, 330 + real.shape[1], 150 + real.shape[0]])


def test_one_word_among_many_like_it():
    def page(zoom):
        image = Image.new("RGB", (640 * zoom, 400 * zoom), "white")
        for k in range(160):
            place = (zoom * (8 + 79 * (k % 8)), zoom * (6 + 19 * (k // 8)))
            ImageDraw.Draw(image).text(
                place, f"Item {k * 37 % 1000:03}", "black", ImageFont.load_default(14 * zoom)
            )
        return np.asarray(image)

    box = [243, 214, 311, 233]
    assert_found(rc.find(crop(page(1), box), jpeg(page(1))), box)


@each_case
def test_an_absent_object_gives_no_match(name, box):
    for other in {"astronaut", "coffee", "chelsea", "rocket"} - {name}:
        found = rc.find(crop(photo(name), box), photo(other))
        assert len(found) == 0
        assert 0 < found.best_score < 0.5
    best = rc.find(crop(photo(name), box), photo(other), threshold=0)
    assert best.score[0] == best.best_score == pytest.approx(found.best_score, abs=0.05)


def test_a_flat_or_transparent_example_is_an_error():
    with pytest.raises(ValueError, match="one flat colour"):
        rc.find(np.full((20, 20, 3), 0.3), photo())
    with pytest.raises(ValueError, match="fully transparent"):
        rc.find(np.dstack([photo()[:20, :20], np.zeros((20, 20), np.uint8)]), photo())


@pytest.mark.parametrize("level", [0, 255])
def test_a_mostly_flat_picture(level):
    example, blank = crop(photo(), FACE), np.full((900, 1200, 3), level, np.uint8)
    assert_found(
        rc.find(example, jpeg(planted(blank, (example, (1001, 77))))), [1001, 77, 1091, 177]
    )
    assert 0 <= rc.find(example, blank).best_score < 0.5


@each_case
def test_grey_meets_colour(name, box):
    grey = np.asarray(Image.fromarray(photo(name)).convert("L"))
    assert_found(rc.find(crop(grey, box), photo(name)), box, 0.99)
    assert_found(rc.find(crop(photo(name), box), grey), box, 0.99)


@pytest.mark.parametrize(
    ("example_gain", "gain", "offset"), [(None, 257, 0), (3, 3, 0), (None, 16, 0), (8, 8, 30000)]
)
def test_16_bits_give_the_same_box(example_gain, gain, offset):
    example = crop(photo(), FACE)
    if example_gain:
        example = example * np.uint16(example_gain) + np.uint16(offset)
    picture = jpeg(photo()) * np.uint16(gain) + np.uint16(offset)
    assert rc.find(example, picture).xyxy.tolist() == [FACE]


def test_nan_pixels_are_an_error_that_names_them():
    picture = photo() / 255
    picture[5, 7] = np.nan
    with pytest.raises(ValueError, match=r"NaN.*x=7, y=5"):
        rc.find(crop(photo(), FACE), picture)


@pytest.mark.parametrize("blank", [np.zeros((300, 400, 3), np.uint8), np.full((300, 400), 0.5)])
def test_a_blank_picture_has_a_best_candidate_and_the_right_reason(blank):
    finder = rc.Finder(crop(photo(), FACE))
    assert not finder.find(blank)
    assert len(finder.find(blank, threshold=0)) == 1
    assert finder.explain(blank).reason.endswith("it is not enough like the example.")


def test_a_scene_does_the_shared_work_once(monkeypatch):
    calls, original = [], scene_module.quantised_cells
    monkeypatch.setattr(scene_module, "quantised_cells", lambda *a: calls.append(1) or original(*a))
    picture = jpeg(photo())
    scene, examples = rc.Scene(picture), [photo()[y : y + 80, 180:260] for y in (70, 300)]
    expected = rc.find(examples[1], picture)
    rc.find(examples[0], scene)
    calls.clear()
    np.testing.assert_array_equal(rc.find(examples[1], scene).corners, expected.corners)
    assert not calls


def test_given_scales_and_angles_are_kept_to():
    example, picture = crop(photo(), FACE), resized(photo(), 1.5)
    found = rc.find(example, picture, scales=[1, 1.45], angles=[-3, 40], limit=5, threshold=0)
    assert (found.scale[0], found.angle[0]) == (1.45, -3)
    assert set(found.scale) <= {1, 1.45}
    assert set(found.angle) <= {-3, 40}


def test_the_examples_own_frame_explains_away_a_look_alike():
    left, right = photo("astronaut", 256), np.ascontiguousarray(photo("astronaut", 256)[:, ::-1])
    frame, box = np.hstack([left, right]), [90, 35, 135, 85]
    later = scipy.ndimage.affine_transform(
        frame, [[1.05, 0.1, 0], [0, 0.95, 0], [0, 0, 1]], order=1, mode="nearest"
    )
    found = rc.find(frame, later, box=box, limit=2, threshold=0)
    assert found.center[0] == pytest.approx([118, 46], abs=4)


@given(
    size=st.tuples(st.integers(4, 90), st.integers(4, 90)),
    room=st.tuples(st.integers(1, 120), st.integers(1, 120)),
    masked=st.booleans(),
    limit=st.sampled_from([1, 3, None]),
)
def test_any_shapes_give_sound_results(size, room, masked, limit):
    example, picture = (
        photo()[90:, 200:][: size[0], : size[1]],
        photo("coffee")[200:, 300:][: room[0], : room[1]],
    )
    mask = np.random.default_rng(size).random(size) < 0.5 if masked else None
    found = rc.find(example, picture, mask=mask, threshold=0, limit=limit)
    assert np.isfinite(found.corners).all()
    assert ((found.score >= 0) & (found.score <= 1)).all()
    assert (np.diff(found.score) <= 0).all()
    assert len(found) or size[0] > room[0] or size[1] > room[1]


def test_finders_and_scenes_can_go_to_other_processes():
    finder, scene = rc.Finder(photo(), box=FACE), rc.Scene(jpeg(photo()))
    expected = finder.find(scene)
    finder, scene = pickle.loads(pickle.dumps((finder, scene)))
    np.testing.assert_array_equal(finder.find(scene).corners, expected.corners)


def test_threads_can_share_a_scene_that_is_not_yet_prepared():
    picture = jpeg(np.tile(photo("coffee"), (2, 2, 1)))
    finders = [rc.Finder(picture[150:, 300:][:side, :side] / 255) for side in (60, 90, 150, 220)]

    def search(finder, scene):
        with rc.threads(2):
            counts.append(len(finder.find(scene, scales=[1], angles=[0])))

    counts = []
    for scene in (rc.Scene(picture) for _ in range(3)):
        threads = [Thread(target=search, args=(f, scene), daemon=True) for f in finders]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(300)
    assert counts == [1] * 12


def test_every_instance_includes_those_beyond_the_usual_sizes():
    example = crop(photo(), FACE)
    picture = planted(photo("coffee"), (example, (20, 30)), (resized(example, 0.3), (400, 60)))
    assert rc.find(example, picture, limit=None).scale == pytest.approx([1, 0.3], rel=0.02)


Y, X = np.mgrid[-24:25, -24:25]


@pytest.mark.parametrize(
    "mask",
    [np.exp(-(X**2 + Y**2) / 800), np.maximum(abs(X), abs(Y)) > 20, 254 + (X + Y == -48)],
    ids=["soft", "ring", "nearly opaque"],
)
def test_soft_and_thin_masks(mask):
    example = photo("camera")[100:149, 200:249]
    assert rc.find(example, photo("camera"), mask=mask).xyxy.tolist() == [[200, 100, 249, 149]]
    assert not rc.find(example, photo("coins"), mask=mask)
    if mask.dtype != bool:
        assert_found(rc.find(example, jpeg(photo("camera")), mask=mask), [200, 100, 249, 149])


def test_an_absent_icon_does_not_match_another():
    def icon(letter):
        image = Image.new("RGB", (24, 24), (245, 245, 245))
        ImageDraw.Draw(image).text((12, 12), letter, (40, 40, 40), ImageFont.load_default(24), "mm")
        return np.asarray(image)

    others = [(icon(letter), (10 + 40 * k, 30)) for k, letter in enumerate("@%#W?8G")]
    assert not rc.find(icon("&"), planted(np.full((90, 300, 3), 245, np.uint8), *others))


def test_more_exact_copies_than_the_limit_are_refused_and_fewer_hide_no_changed_one():
    tile = np.pad(photo()[90:98, 200:208], ((1, 1), (1, 1), (0, 0)))
    with pytest.raises(ValueError, match="more than 10,000 copies"):
        rc.find(tile, np.tile(tile, (101, 100, 1)), limit=None)
    tile = np.pad(photo()[80:120, 190:230], ((4, 4), (4, 4), (0, 0)))
    picture = np.tile(tile, (6, 10, 1))
    picture[-48:, -48:] //= 2
    found = rc.find(tile, picture, limit=None)
    assert (len(found), found.xyxy[-1].tolist()) == (60, [432, 240, 480, 288])
