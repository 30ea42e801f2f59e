"""Several targets: whether look-alikes keep their identities, and what ten cost."""

import time

import cv2
import motmetrics
import numpy as np

import regioncov as rc
from regioncov.media.boxes import iou

from . import videos
from .tracking import Rival

NEEDS_DATA = True
CLIPS = 7  # One of each count from two to eight.
VISIBLE = 0.5  # A target with less in view need not be reported, but may be.


class Separate:
    def __init__(self, make, frame, boxes):
        self.trackers = [make(frame, box) for box in boxes]

    def update(self, frame):
        return [tracker.update(frame) for tracker in self.trackers]


class Csrt(Rival):
    def __init__(self, frame, box):
        super().__init__(cv2.TrackerCSRT_create, cv2.cvtColor(frame, cv2.COLOR_RGB2BGR), box)

    def update(self, frame):
        return super().update(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))


MAKERS = {
    "`MultiTracker`": rc.MultiTracker,
    "A `Tracker` each": lambda *start: Separate(rc.Tracker, *start),
    "A CSRT each": lambda *start: Separate(Csrt, *start),
}


def identity_events(make, clip):
    """As MOTChallenge scores: a box on a target that is mostly hidden counts neither way."""
    tracker, events = make(*clip[0][:2]), motmetrics.MOTAccumulator(auto_id=True)
    for frame, truth, shares in clip[1:]:
        sightings, visible = tracker.update(frame), shares >= VISIBLE
        shared = iou(truth[:, None], np.array([seen.xyxy for seen in sightings]))
        on = shared >= videos.ON_TARGET
        counted = np.array([seen.found for seen in sightings])
        counted &= on[visible].any(axis=0) | ~on[~visible].any(axis=0)
        distances = np.where(on, 1 - shared, np.nan)[visible][:, counted]
        events.update(np.flatnonzero(visible), np.flatnonzero(counted), distances)
    return events


def idf1(events):
    """For each clip, and then over all."""
    metrics = motmetrics.metrics.create()
    return metrics.compute_many(events, metrics=["idf1"], generate_overall=True)["idf1"].to_numpy()


def identities(data):
    events = {name: [] for name in MAKERS}
    for seed in range(CLIPS):
        clip = videos.look_alikes(data, seed)
        for name, make in MAKERS.items():
            events[name].append(identity_events(make, clip))
    print("| Tracker | IDF1 | On the worst clip |")
    for name, parts in events.items():
        *each, overall = idf1(parts)
        print(f"| {name} | {overall:.3f} | {min(each):.2f} |", flush=True)


def costs():
    """Ten cut-out faces of 60 px drift over 1280 x 720, each its own way."""
    ground, face = (
        videos.grounds((1280, 720))[1],
        videos.grounds((200, 200))[0].crop((60, 15, 120, 75)),
    )
    starts = np.array([(150 + 230 * (k % 5), 200 + 300 * (k // 5)) for k in range(10)])
    steps = np.random.default_rng(0).uniform(-1, 1, (10, 2))
    frames, boxes = [], np.hstack([starts, starts + 60])
    for index in range(60):
        frame = ground.copy()
        for corner in np.rint(starts + index * steps).astype(int).tolist():
            frame.paste(face, corner)
        frames.append(np.array(frame))
    seconds = np.zeros((11, 2))
    trackers = [
        *(rc.MultiTracker(frames[0], [box]) for box in boxes),
        rc.MultiTracker(frames[0], boxes),
    ]
    for index, frame in enumerate(frames[1:]):
        for row, tracker in zip(seconds, trackers, strict=True):
            started = time.process_time()
            tracker.update(frame)
            row += (index >= 10) * np.array([time.process_time() - started, 1])
    each = 1000 * seconds[:, 0] / seconds[:, 1]
    one, ten = each[:-1].mean(), each[-1]
    print(f"| One target, ten targets | {one:.1f} ms | {ten:.1f} ms | {ten / one:.1f} times |")


def run(data):
    costs()
    identities(data)
