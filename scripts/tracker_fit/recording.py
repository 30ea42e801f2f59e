"""Running the tracker on cases, and noting each decision beside the right answer."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from benchmarks import videos
from regioncov.media.boxes import pixel_boxes
from regioncov.media.pictures import Picture
from regioncov.tracking.cell_tracker import CellTracker
from regioncov.tracking.outline import OUTWARDS
from regioncov.tracking.scoring import FOLLOWING, ORIGINAL, OUTLINE, RETURNING
from regioncov.tracking.target import Target

SCORE = "score"
RIGHT_IOU = 0.25  # Between this and `videos.OFF_TARGET`, a look counts neither way.


class Record(NamedTuple):
    kind: str
    rows: dict
    """For each question, pairs of what the tracker knew and the right answer."""
    rates: tuple
    """Those of `videos.rates`, over all the targets."""


class RecordingTarget(Target):
    truth = rows = None
    is_original = True

    def see(self, frame, observation, **others):
        self.is_original = bool(videos.overlaps(observation.box, self.truth) >= videos.OFF_TARGET)
        self.rows[ORIGINAL].append((observation.evidence, self.is_original))
        self.rows[SCORE].append((observation.score, self.is_original))
        super().see(frame, observation, **others)

    def miss(self, frame, observation, **others):
        if observation.score:  # A rule gives 0, whatever the weights.
            shared = videos.overlaps(observation.box, self.truth)
            self.rows[SCORE].append((observation.score, shared >= videos.OFF_TARGET))
        super().miss(frame, observation, **others)

    def _chance(self, question, evidence, box):
        shared = float(videos.overlaps(box, self.truth))
        # Once it has slid off the target, the truth does not say whether a step was right.
        is_known = question == RETURNING or (question == FOLLOWING and self.is_original)
        if is_known and not videos.OFF_TARGET <= shared < RIGHT_IOU:
            self.rows[question].append((evidence, shared >= RIGHT_IOU))
        if question in self._weights:
            return super()._chance(question, evidence, box)
        # Without weights it is told the right step, and takes itself to be on the original.
        return float(question == ORIGINAL or shared >= RIGHT_IOU)

    def _refine(self, observation):
        super()._refine(observation)
        box = self._box_at(self.pose)
        if videos.overlaps(box, self.truth) >= videos.OFF_TARGET:
            margins = OUTWARDS * (self.truth - box) / np.tile(box[2:] - box[:2], 2)
            self.rows[OUTLINE].append((self._outline.terms, margins))


class RecordingTracker(CellTracker):
    def _start(self, frame, box):
        return RecordingTarget(frame, box, self._weights)


def record(case, weights):
    first, rows = Picture(case.frames[0]), defaultdict(list)
    tracker = RecordingTracker(first, weights)
    tracker.place(first, dict(enumerate(pixel_boxes(case.truth[0], first, "truth", clip=True))))
    sightings = tracker.sightings
    for frame, boxes in zip(case.frames[1:], case.truth[1:], strict=True):
        for target, box in zip(tracker.targets, boxes, strict=True):
            target.truth, target.rows = box, rows
        sightings += tracker.update(Picture(frame))
    return Record(case.kind, dict(rows), videos.rates(sightings, case.truth.reshape(-1, 4)))


def record_group(cases, weights):
    # While it is told, a whole video has little to show that the short versions do not.
    return [record(case, weights) for case in cases() if FOLLOWING in weights or not case.is_whole]
