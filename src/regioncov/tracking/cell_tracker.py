"""The default tracker: follow each target while it convinces, and otherwise search the frame."""

import numpy as np

from ..cells.sampling import tonal_range
from ..media.boxes import iou
from ..media.pictures import Picture
from ..runtime.arrays import Floats, Ints
from . import settings
from .camera import Camera
from .scoring import Weights, shipped_weights
from .shared_frame import SharedFrame
from .sighting import Sighting
from .target import Observation, Target


class CellTracker:
    """Any number of targets, of which no two are ever found on one object."""

    def __init__(self, frame: Picture, weights: Weights | None = None) -> None:
        self._weights = weights or shipped_weights()
        self._tones = tonal_range(frame.opaque())
        self._camera = Camera(frame, self._tones)
        self.targets: list[Target] = []

    def place(self, picture: Picture, boxes: dict[int, Ints]) -> None:
        """Start the target of each index afresh. The index after the last adds one."""
        frame = SharedFrame(picture, self._tones)
        for index, box in boxes.items():
            self.targets[index : index + 1] = [self._start(frame, box.astype(np.float64))]

    def update(self, picture: Picture) -> list[Sighting]:
        frame, camera = SharedFrame(picture, self._tones), self._camera.shift(picture)
        for target in self.targets:
            target.advance(camera)
        if len(self.targets) > 1:
            frame.expect(np.array([target.reach for target in self.targets]))
        seen = [
            t.observe_near(frame, near)
            for t, near in zip(self.targets, self._neighbours(), strict=True)
        ]
        followed = self._apart(seen)
        self._search(frame, seen, followed)
        behind = self._behind(seen, followed)
        for index, (target, observation) in enumerate(zip(self.targets, seen, strict=True)):
            if index in followed:
                target.see(frame, observation, behind=index in behind, crowd=len(followed))
            else:
                hidden = _overlap(target.expected_box, _boxes(seen, followed)) > settings.TOUCHING
                target.miss(frame, observation, hidden=hidden)
        return self.sightings

    @property
    def sightings(self) -> list[Sighting]:
        return [t.sighting._replace(xyxy=t.sighting.xyxy.copy()) for t in self.targets]

    def _start(self, frame: SharedFrame, box: Floats) -> Target:
        return Target(frame, box, self._weights)

    def _neighbours(self) -> list[list[Target]]:
        """For each target, the others that could be taken for it in its window."""
        if len(self.targets) < 2:
            return [[] for _ in self.targets]
        centers = np.array([target.pose[:2] for target in self.targets])
        sides = np.array([target.side for target in self.targets])
        near = np.hypot(*(centers[:, None] - centers).T) < 2 * sides[:, None]
        near &= abs(np.log2(sides[:, None] / sides)) < 1
        near &= [not t.has_left and t.missed < settings.PATIENCE for t in self.targets]
        np.fill_diagonal(near, False)
        return [[self.targets[k] for k in np.flatnonzero(row)] for row in near]

    def _apart(self, seen: list[Observation]) -> list[int]:
        """The targets that are followed. Where two take one object, the weaker scores 0."""
        followed: list[int] = []
        for index in sorted(range(len(seen)), key=lambda k: -self._right(k, seen[k])):
            if _overlap(seen[index].box, _boxes(seen, followed)) >= settings.SAME_OBJECT:
                seen[index] = seen[index]._replace(same=0.0, score=0.0)
            elif seen[index].same >= settings.THRESHOLD:
                followed.append(index)
        return followed

    def _right(self, index: int, observation: Observation) -> float:
        return observation.score * self.targets[index].strength(observation)

    def _behind(self, seen: list[Observation], followed: list[int]) -> set[int]:
        """Of two that overlap, the one that looks less like itself is behind."""
        return {
            index
            for rank, index in enumerate(followed)
            if _overlap(seen[index].box, _boxes(seen, followed[:rank])) > settings.TOUCHING
        }

    def _search(self, frame: SharedFrame, seen: list[Observation], followed: list[int]) -> None:
        """Search for one lost target, the one that has waited longest; not for one that another
        is hiding. A better look replaces its own."""
        for index in sorted(range(len(seen)), key=lambda k: self.targets[k].searched):
            target = self.targets[index]
            if seen[index].score >= settings.THRESHOLD or not target.is_due_a_search:
                continue
            taken = _boxes(seen, [other for other in followed if other != index])
            if _overlap(target.expected_box, taken) >= settings.TOUCHING:
                continue
            far = target.observe_far(frame, taken)
            better = far and far.same >= settings.CONVINCING and far.score > seen[index].score
            if far and better and _overlap(far.box, taken) < settings.TOUCHING:
                seen[index] = far
                followed += [index] * (index not in followed)
            return


def _boxes(seen: list[Observation], chosen: list[int]) -> Floats:
    return np.array([seen[index].box for index in chosen]).reshape(-1, 4)


def _overlap(box: Floats, others: Floats) -> float:
    return float(iou(box, others).max()) if len(others) else 0.0
