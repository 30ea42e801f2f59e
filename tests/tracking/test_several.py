import numpy as np
import pytest
from PIL import Image

import regioncov as rc
from benchmarks.clips import crowd, noisy
from regioncov.media.boxes import iou
from tests.helpers import photo

SIZE = np.array([43, 50])


def face():
    return Image.fromarray(photo()).crop((160, 50, 290, 200)).resize(SIZE.tolist())


def twins(*paths):
    """Frames of one face at each path's corners, the later in front; and their boxes."""
    rng, frames = np.random.default_rng(0), []
    corners = np.rint(np.stack(paths, axis=1)).astype(int)
    for places in corners.tolist():
        frame = Image.fromarray(photo("rocket", 360))
        for place in places:
            frame.paste(face(), place)
        frames.append(noisy(np.array(frame), rng))
    return frames, np.concatenate([corners, corners + SIZE], axis=2)


def overlaps(sightings, boxes):
    return iou([seen.xyxy for seen in sightings], boxes)


@pytest.mark.parametrize("apart", [0, 20], ids=["wholly", "partly"])
def test_twins_that_hide_each_other_keep_their_identities_and_never_share_a_box(apart):
    frames, boxes = twins(
        np.linspace((60, 90), (240, 90), 40), np.linspace((240, 90 + apart), (60, 90 + apart), 40)
    )
    tracker = rc.MultiTracker(frames[0], boxes[0])
    for frame in frames[1:]:
        one, other = tracker.update(frame)
        assert not (one.found and other.found and iou(one.xyxy, other.xyxy) > 0.7)
    assert [one.found, other.found] == [True, True]
    assert overlaps([one, other], boxes[-1]).min() > 0.7


def test_five_twins_come_out_of_a_crowd_as_they_went_in():
    clip = list(crowd(Image.fromarray(photo("rocket", 520)), [face()] * 5, frames=60, seed=1))[:45]
    tracker = rc.MultiTracker(*clip[0][:2])
    for frame, *_ in clip[1:]:
        tracker.update(frame)
    _, boxes, shares = clip[-1]
    assert min(shares.min() for *_, shares in clip) < 0.4
    assert overlaps(tracker.sightings, boxes)[shares > 0.9].min() > 0.6


def test_a_target_that_left_is_not_swapped_for_a_twin_that_stayed_but_may_come_back():
    out = np.linspace((270, 60), (390, 60), 16)
    path = np.vstack([out, np.tile(out[-1], (10, 1)), out[::-1]])
    frames, boxes = twins(path, np.linspace((60, 140), (140, 150), len(path)))
    tracker = rc.Tracker(frames[0], boxes[0, 0])
    seen = [tracker.first, *map(tracker.update, frames[1:])]
    assert not any(one.found for one, x in zip(seen, path[:, 0], strict=True) if x >= 360)
    assert seen[-1].found
    assert iou(seen[-1].xyxy, boxes[-1, 0]) > 0.7


def test_a_target_that_vanishes_does_not_take_the_object_of_another():
    frames, boxes = twins([(80, 90)] * 4 + [(900, 0)] * 8, [(150, 90)] * 12)
    tracker = rc.MultiTracker(frames[0], boxes[0])
    found = [[seen.found for seen in tracker.update(frame)] for frame in frames[1:]]
    assert found == [[True, True]] * 3 + [[False, True]] * 8


def test_targets_are_added_and_corrected_on_the_way():
    frames, boxes = twins(*(np.linspace((60, y), (90, y), 9) for y in (20, 95, 170)))
    tracker = rc.MultiTracker(frames[0])
    assert tracker.update(frames[1]) == []
    assert [tracker.add(frames[1], box) for box in boxes[1, :2]] == [0, 1]
    tracker.update(frames[2])
    tracker.correct(0, frames[2], boxes[2, 2])
    assert tracker.sightings[0].xyxy.tolist() == boxes[2, 2].tolist()
    for frame in frames[3:]:
        seen = tracker.update(frame)
    assert len(tracker) == 2
    assert overlaps(seen, boxes[-1, [2, 1]]).min() > 0.8


def test_one_target_is_followed_as_by_a_tracker_whatever_is_done_to_the_results():
    frames, boxes = twins(np.linspace((60, 90), (90, 100), 6))
    one, several = rc.Tracker(frames[0], boxes[0, 0]), rc.MultiTracker(frames[0], boxes[0])
    for frame in [*frames[1:], 0 * frames[0]]:
        (seen,) = several.update(frame)
        assert seen.xyxy.tolist() == one.update(frame).xyxy.tolist()
        seen.xyxy[:] = 0


def test_mistakes_are_explained_and_change_nothing():
    frame, box = photo().copy(), [160, 50, 290, 200]
    frame[:40, :40] = 0
    with pytest.raises(ValueError, match=r"boxes\[1\] \(50, 50, 20, 20\) is empty"):
        rc.MultiTracker(frame, [box, [50, 50, 20, 20]])
    with pytest.raises(ValueError, match=r"boxes\[1\] is one flat colour"):
        rc.MultiTracker(frame, [box, [0, 0, 30, 30]])
    with pytest.raises(ValueError, match="201 targets, but the limit is 200"):
        rc.MultiTracker(frame, [box] * 201)
    tracker = rc.MultiTracker(frame, [box])
    with pytest.raises(ValueError, match="the first frame was 512 x 512"):
        tracker.add(frame[:300], box)
    with pytest.raises(IndexError, match="no target 1"):
        tracker.correct(1, frame, box)
    with pytest.raises(ValueError, match="flat"):
        tracker.correct(0, frame, [0, 0, 30, 30])
    assert overlaps(tracker.update(frame), [box]).round(1).tolist() == [1]
