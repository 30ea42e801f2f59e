"""The default tracker: follow the target while it convinces, and otherwise search the frame."""

import math
from typing import NamedTuple

import numpy as np

from ..cells.scene import as_scene
from ..media.pictures import Picture
from ..runtime.arrays import Floats, Ints, Singles
from .following import Follower, Neighbourhood, Pose
from .sighting import Sighting
from .views import View

# Log-odds that the target is there, from the three cues, their usual values, the jump in sides of
# the target, and 1. These are logistic fits to covered and uncovered targets, eased for a target
# that is never seen well. The second row trusts the filter alone, since new light fools the rest.
_ODDS = np.array([[32, 11.5, 16, -37, -2.5, -6, -3.5, 2.7], [44, 0, 0, -37, 0, 0, -2.5, 5.5]])
_SPREAD = 4.0
_CREDIT, _DOUBT = 10.0, -3.0  # How far the belief can rise, and where a loss leaves it.
_HOPELESS = -6.0
_LEAP = 7.0  # The odds needed far away, where look-alikes have many more chances.
_HABIT, _LEAST_USUAL = 0.15, 0.3
_LEAST_IN_VIEW, _ENOUGH_IN_VIEW = 0.25, 0.85
_SEARCH_EVERY = 2
_INSIDE = 0.7
_SMALLEST_SIDE = 6


class Look(NamedTuple):
    """The best place near a pose."""

    odds: float
    pose: Pose
    cues: Singles
    place: Neighbourhood


class CellTracker:
    def __init__(self, frame: Picture, box: Ints) -> None:
        self._box = box.astype(np.float64)
        self._follower = Follower(as_scene(frame), self._box)
        self._pose = self._follower.first
        self._half = (box[2:] - box[:2]) / (2 * self._pose.spacing)
        self._side = 2 * math.sqrt(self._half.prod())
        self._room = np.array([frame.width, frame.height])
        self._belief, self._missed = _CREDIT, 0
        self._usual = np.empty(0, np.float32)
        inside = self._box_at(self._pose._replace(spacing=_INSIDE * self._pose.spacing))
        self._views = [View(frame, part, self._pose) for part in (self._box, inside)]
        """The target as it last looked beyond doubt; and its inside, the same on any ground."""

    def update(self, frame: Picture) -> Sighting:
        look = self._look(self._follower.around(frame, self._pose), self._pose)
        self._belief = min(max(self._belief + look.odds, -_CREDIT), _CREDIT)
        if self._belief < 0 and self._missed % _SEARCH_EVERY == 0 and (far := self._search(frame)):
            look, self._belief = far, _CREDIT
        if self._belief < 0:
            self._belief, self._missed = min(self._belief, _DOUBT), self._missed + 1
        if self._belief < 0 or look.odds < _HOPELESS:
            if look.odds > _HOPELESS:
                self._pose = self._kept_in_frame(look.pose)
            return Sighting(self._box.copy(), min(_score(look.odds), 0.499), False)
        pose = self._follower.adjust(look.place, look.pose) if look.odds > 0 else look.pose
        self._pose, self._missed = self._kept_in_frame(pose), 0
        self._box = self._box_at(self._pose)
        self._learn(frame, look)
        return Sighting(self._box.copy(), _score(max(look.odds, 0.0)), True)

    def _learn(self, frame: Picture, look: Look) -> None:
        trust, in_view = _score(4 * look.odds), self._in_view(self._pose)
        if trust < 0.05 or (in_view < _ENOUGH_IN_VIEW and look.cues[0] < 0.8 * self._usual[0]):
            return
        self._follower.learn(look.place, self._pose, trust)
        if in_view >= _ENOUGH_IN_VIEW:
            self._usual += _HABIT * trust * (look.cues - self._usual)
        if look.odds > _CREDIT and look.cues[0] >= self._usual[0] and in_view > 0.99:
            self._views[0] = View(frame, self._box, self._pose)

    def _look(self, place: Neighbourhood, near: Pose) -> Look:
        pose, cues = self._follower.locate(place, near)
        if not len(self._usual):
            self._usual = np.maximum(cues, _LEAST_USUAL)
        jump = min(math.dist(pose[:2], near[:2]) / (self._side * near.spacing), 1)
        odds = float((_ODDS @ [*cues, *self._usual, jump, 1]).max())
        return Look(
            odds if self._in_view(pose) > _LEAST_IN_VIEW else -2 * _CREDIT, pose, cues, place
        )

    def _search(self, frame: Picture) -> Look | None:
        """Let `find` propose places anywhere in the frame, for the follower to confirm."""
        view, scene = self._views[self._missed // _SEARCH_EVERY % 2], as_scene(frame)
        place = self._follower.everywhere(scene)

        def best_of(poses: list[Pose]) -> Look:
            return max((self._look(place, pose) for pose in poses), key=lambda look: look.odds)

        proposals = view.proposals(scene, self._pose.spacing)
        if not proposals or (best := best_of(proposals)).odds < _HOPELESS:
            return None
        # On new ground, a proposal often covers only the inside of the target.
        sizes = (best.pose.spacing, self._pose.spacing)
        best = best_of([self._follower.adjust(place, best.pose._replace(spacing=s)) for s in sizes])
        return best if best.odds > _LEAP else None

    def _box_at(self, pose: Pose) -> Floats:
        """A turned target keeps its area: its corners are mostly background."""
        sideways = math.sin(pose.radians) ** 2
        half = pose.spacing * self._half ** (1 - sideways) * self._half[::-1] ** sideways
        return np.concatenate([pose[:2] - half, pose[:2] + half])

    def _in_view(self, pose: Pose) -> float:
        corners = self._box_at(pose).reshape(2, 2)
        seen = np.diff(np.clip(corners, 0, self._room), axis=0)
        return float(np.prod(seen / np.minimum(np.diff(corners, axis=0), self._room)))

    def _kept_in_frame(self, pose: Pose) -> Pose:
        least = min(_SMALLEST_SIDE / self._side, self._follower.first.spacing)
        most = float((self._room / self._half).min())
        x, y = np.clip(pose[:2], 0, self._room).tolist()
        return Pose(x, y, min(max(pose.spacing, least), most), pose.radians)


def _score(odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(odds / (2 * _SPREAD))
