import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import regioncov as rc
from benchmarks.clips import growing, leaving, rendered
from regioncov.media.boxes import iou
from tests.helpers import photo

METHODS = ["cells", "porikli", "ictl"]
PAIRS = [("coffee", "astronaut"), ("chelsea", "astronaut"), ("rocket", "chelsea")]


def actors(ground="coffee", target="astronaut"):
    boxes = {"astronaut": (160, 50, 290, 200), "chelsea": (130, 70, 290, 190)}
    return Image.fromarray(photo(ground, 360)), Image.fromarray(photo(target)).crop(
        boxes[target]
    ).reduce(3)


def follow(clip, **options):
    tracker = rc.Tracker(*clip[0][:2], **options)
    return [tracker.first, *(tracker.update(frame) for frame, *_ in clip[1:])]


@pytest.mark.parametrize("method", METHODS)
def test_a_moving_target_is_followed(method):
    clip = list(growing(*actors(), factor=1, frames=30))
    seen = follow(clip, method=method)
    assert all(one.found and 0.5 <= one.score <= 1 for one in seen)
    assert iou([one.xyxy for one in seen], [box for _, box in clip]).min() > 0.65


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize("sliding", [False, True])
def test_a_target_that_leaves_is_lost_and_then_picked_up_elsewhere(pair, sliding):
    clip = list(leaving(*actors(*pair), sliding=sliding))
    seen = follow(clip)
    absent = [one for one, (*_, share) in zip(seen, clip, strict=True) if share == 0]
    assert np.mean([not one.found and one.score < 0.5 for one in absent]) >= 0.9
    assert np.array_equal(absent[-1].xyxy, [one for one in seen[:-15] if one.found][-1].xyxy)
    for one, (_, box, _) in zip(seen[-11:], clip[-11:], strict=True):
        assert one.found
        assert iou(one.xyxy, box) > 0.7


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize("factor", [2, 0.5])
def test_the_box_follows_a_change_of_size(pair, factor):
    clip = list(growing(*actors(*pair), factor, frames=30))
    assert iou(follow(clip)[-1].xyxy, clip[-1][1]) > 0.75


def test_a_target_that_turns_over_is_kept():
    clip = list(growing(*actors(), factor=1, frames=40, turn=180))
    assert iou(follow(clip)[-1].xyxy, clip[-1][1]) > 0.7


def test_nothing_is_learnt_while_the_target_is_hidden():
    frame, box = next(growing(*actors()))
    covered = frame.copy()
    covered[80:170, 80:170] = photo("chelsea")[100:190, 100:190]
    seen = follow([(frame, box)] * 5 + [(covered, box)] * 60 + [(frame, box)])
    assert not any(one.found for one in seen[5:-1])
    assert seen[-1].score > 0.9
    assert iou(seen[-1].xyxy, box) > 0.9


@pytest.mark.parametrize("method", ["porikli", "ictl"])
def test_an_infrared_band_tells_apart_what_looks_the_same(method):
    rng, clip = np.random.default_rng(0), []
    for step in range(10):
        frame = 0.1 * rng.random((80, 120, 4))
        frame[20:44, 30 + 2 * step : 54 + 2 * step, 3] += np.linspace(0.2, 0.9, 24)
        clip.append((frame, [28 + 2 * step, 18, 56 + 2 * step, 46]))
    assert iou(follow(clip, method=method, features="xy+channels")[-1].xyxy, clip[-1][1]) > 0.7


@pytest.mark.parametrize("method", METHODS)
def test_the_result_depends_on_neither_the_threads_nor_a_reused_array(method):
    clip = list(growing(*actors(), frames=6, factor=1.1))
    with rc.threads(3):
        expected = follow(clip, method=method)[-1]
    with rc.threads(1):
        frame = clip[0][0].copy()
        tracker = rc.Tracker(frame, clip[0][1], method=method)
        for frame[:], _ in clip[1:]:
            seen = tracker.update(frame)
    assert np.array_equal(seen.xyxy, expected.xyxy)


@pytest.mark.parametrize(
    "convert",
    [lambda f: f[..., 1], lambda f: f.astype(np.uint16) * 3, lambda f: f / 255, lambda f: f * 1.0],
)
def test_grey_deep_and_float_frames_are_followed(convert):
    clip = [(convert(frame), box) for frame, box in growing(*actors(), 1.2, frames=20)]
    assert iou(follow(clip)[-1].xyxy, clip[-1][1]) > 0.8


@given(st.sampled_from(METHODS), st.integers(4, 70), st.integers(4, 70), st.data())
@settings(max_examples=40)
def test_any_box_in_any_frame_gives_finite_answers(method, width, height, data):
    x0, y0 = data.draw(st.integers(-3, width - 4)), data.draw(st.integers(-3, height - 4))
    box = [
        x0,
        y0,
        data.draw(st.integers(max(x0, 0) + 4, 90)),
        data.draw(st.integers(max(y0, 0) + 4, 90)),
    ]
    noise = np.random.default_rng(0).random((2, height, width, 3))
    tracker = rc.Tracker(noise[0], box, method=method)
    for frame in (noise[0], 0 * noise[0], 0 * noise[0] + 1, noise[1], noise[0]):
        seen = tracker.update(frame)
        assert 0 <= seen.score <= 1
        assert (seen.xyxy[2:] > seen.xyxy[:2]).all()


@pytest.mark.parametrize(
    ("box", "options", "cause"),
    [
        ([50, 50, 20, 20], {}, "not x, y, w, h"),
        ([900, 0, 950, 50], {}, "outside the image"),
        ([10, 10, 12, 50], {}, "too small"),
        ([10, 10, 50, 50], {"features": "xy+rgb"}, "does not take features"),
        ([10, 10, 50, 50], {"method": "kcf"}, "Unknown method"),
    ],
)
def test_bad_arguments_are_explained(box, options, cause):
    with pytest.raises(ValueError, match=cause):
        rc.Tracker(photo(), box, **options)


def test_a_blank_first_frame_and_a_frame_of_another_size_are_refused():
    with pytest.raises(ValueError, match="flat"):
        rc.Tracker(np.zeros((90, 90)), [10, 10, 50, 50])
    with pytest.raises(ValueError, match="256 x 256, but the first frame was 512 x 512"):
        rc.Tracker(photo(), [10, 10, 50, 50]).update(photo("astronaut", 256))


def test_a_grey_frame_among_colour_is_refused_only_by_features_that_read_bands():
    frame, box = photo("astronaut", 128), [40, 15, 75, 50]
    tracker = rc.Tracker(frame, box, method="porikli", features="xy+gray+d1")
    assert iou(tracker.update(frame[..., 1]).xyxy, box) > 0.9
    with pytest.raises(ValueError, match="1 channels, but the first frame had 3"):
        rc.Tracker(frame, box, method="porikli", features="xy+channels").update(frame[..., 1])


def test_the_box_changes_shape_with_the_target():
    ground, target = actors("rocket")
    shapes = np.linspace((43, 50), (70, 36), 50).astype(int).tolist()
    clip = [
        rendered(ground, target.resize(shape), (100 + k, 120)) for k, shape in enumerate(shapes)
    ]
    assert iou(follow(clip)[-1].xyxy, clip[-1][1]) > 0.8


def test_a_small_target_is_kept_when_the_camera_jerks_by_several_times_its_size():
    _, target = actors()
    ground = Image.fromarray(photo("coffee", 600))
    corners = np.random.default_rng(0).integers(0, 70, (12, 2))
    clip = []
    for k, (x, y) in enumerate(corners):
        frame, box = rendered(ground, target, np.array([150 + 2 * k, 200]), 0.35)
        clip.append((frame[y : y + 300, x : x + 480], box - [x, y, x, y]))
    seen = follow(clip)
    assert all(one.found for one in seen)
    assert iou([one.xyxy for one in seen], [box for _, box in clip]).min() > 0.5


def test_a_thin_target_is_not_lost_to_the_ground_that_shows_through_it():
    ground, target = actors("astronaut", "chelsea")
    cross = np.zeros((50, 50), np.uint8)
    cross[19:31] = cross[:, 19:31] = 255
    target = target.resize((50, 50))
    target.putalpha(Image.fromarray(cross))
    clip = [rendered(ground, target, np.array([110 + 4 * k, 240])) for k in range(20)]
    assert iou(follow(clip)[-1].xyxy, clip[-1][1]) > 0.6


def test_a_target_that_returns_on_its_side_is_picked_up():
    ground, target = actors("rocket")
    before = [rendered(ground, target, np.array([80 + k, 70])) for k in range(5)]
    after = [rendered(ground, target, np.array([260, 150 + k]), angle=90) for k in range(8)]
    seen = follow(before + after)[-1]
    assert seen.found
    assert iou(seen.xyxy, after[-1][1]) > 0.6


def test_a_target_that_spins_faster_than_one_step_of_the_search_is_kept():
    ground, target = actors("rocket")
    angles = np.minimum(2 * np.arange(30), 18).cumsum()
    clip = [rendered(ground, target, np.array([120, 110]), angle=angle) for angle in angles]
    assert min(one.score for one in follow(clip)) > 0.9
