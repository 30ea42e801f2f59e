"""One target of the default tracker: looking for it, and what follows from seeing or missing it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..cells.constants import STRIDE
from ..media.boxes import iou
from ..runtime.arrays import Array, Floats, Singles
from . import settings
from .appearance_model import Follower, Peak, Window
from .evidence import History
from .motion import Motion
from .outline import Outline
from .poses import Pose
from .redetection import Search
from .scoring import FOLLOWING, ORIGINAL, OUTLINE, RETURNING, Evidence, Weights, chance
from .shared_frame import SharedFrame
from .sighting import Sighting

_AT_EDGE = 0.25  # Sides from the frame's edge within which a target may be leaving or entering.
_LEAST_SPREAD = 0.12  # Sides: the standard deviation of a well predicted place.
_VAGUER_AFTER = 4  # Unseen frames that double its variance.
_LEAST_PULL = 0.3  # Of the usual change of speed, that a doubtful look still makes.
_SURE = 0.95  # The score of a view that is kept for searching.


class Observation(NamedTuple):
    """The best place near a pose."""

    same: float
    """The chance that it is what the tracker has learnt."""
    score: float
    """The chance that it is that, and that that is the target."""
    box: Floats
    evidence: Evidence
    window: Window
    peak: Peak
    patch: Singles


class Target:
    def __init__(self, frame: SharedFrame, box: Floats, weights: Weights) -> None:
        self._weights, self._room = weights, frame.size
        self._follower = Follower(frame, box)
        self.pose = self._before = pose = self._follower.first
        """Where it is, or where it would be if it were seen."""
        self._half = (box[2:] - box[:2]) / (2 * pose.spacing)
        window = self._follower.window(frame.around(self.reach), pose)
        self._history = History(window, self._follower.locate(window), self._follower.target)
        self._outline, self._motion = Outline(window, box), Motion(self.side)
        self._search = Search(frame.picture, box, pose)
        self.sighting = Sighting(box, 1.0, True)
        self._step, self._spin = np.zeros(2), 0.0
        """Pixels and radians a frame."""
        self._camera, self._panned = np.zeros(2), np.zeros(2)
        """How the background moved into this frame, and since the first."""
        self.age = self.missed = self._unlearnt = self._last_found = 0
        self.searched = -settings.LATER_EVERY
        """Its age at the last search."""
        self._stranger: float | None = None
        """Since it left the frame: the filter's best response to what stayed behind."""

    @property
    def side(self) -> float:
        return STRIDE * settings.SIDE * self.pose.spacing

    @property
    def reach(self) -> Floats:
        return self._follower.reach(self.pose)

    @property
    def expected_box(self) -> Floats:
        return self._outline.around(self._box_at(self.pose))

    @property
    def has_left(self) -> bool:
        return self._stranger is not None

    @property
    def is_due_a_search(self) -> bool:
        if self._is_leaving() and self.sighting.found:  # What stays behind has yet to be noted.
            return False
        early = self.age - self._last_found < settings.PATIENCE
        return self.age - self.searched >= (
            settings.SEARCH_EVERY if early else settings.LATER_EVERY
        )

    def advance(self, camera: Floats) -> None:
        """Move to where it should be in a new frame, whose background has moved by `camera`."""
        self.age, self._before, self._camera = self.age + 1, self.pose, camera
        self._panned += camera
        self._step = self._motion.predict(camera)
        spun = self.pose._replace(radians=self.pose.radians + self._spin)
        self.pose = self._kept_in_frame(spun.moved(*self._step.tolist()))
        self._spin *= settings.SPIN_DRAG

    def claim(self, x: Array, y: Array) -> Array:
        """In proportion to the chance that its centre is at each place, by its motion alone."""
        least2 = (_LEAST_SPREAD * self.side) ** 2 * (1 + self.missed / _VAGUER_AFTER)
        variance = least2 + (2 * self._motion.error) ** 2
        distances2 = (x - self.pose.x) ** 2 + (y - self.pose.y) ** 2
        # Student's t with four degrees of freedom, since a target may swerve.
        density: Array = (1 + distances2 / (4 * variance)) ** -3 / variance
        return density

    def observe_near(self, frame: SharedFrame, others: Sequence["Target"] = ()) -> Observation:
        """Look where it should be, but hardly where one of the `others` is likelier."""
        prior: Array | float = 1.0
        if others:
            x, y = self._follower.places(self.pose)
            own = self.claim(x, y)
            prior = np.minimum(2 * own / (own + sum(other.claim(x, y) for other in others)), 1)
            if iou(self.expected_box, [o.expected_box for o in others]).max() > settings.TOUCHING:
                prior *= np.minimum(settings.LEEWAY * own / own.max(), 1)
        return self._observe(frame, self.pose, RETURNING if self.missed else FOLLOWING, prior)

    def observe_far(self, frame: SharedFrame, taken: Floats) -> Observation | None:
        """Let `find` propose places, for the follower to confirm. `taken` are others' boxes."""
        self.searched = self.age
        proposals = self._search.proposals(frame, self.pose, self.expected_box)
        free = [
            p for p in proposals if not (iou(self._box_at(p), taken) > settings.SAME_OBJECT).any()
        ]
        observations = [self._observe(frame, pose, RETURNING) for pose in free]
        if not observations or (best := max(observations, key=_same)).same < settings.HOPELESS:
            return None
        # On new ground, a proposal often covers only the inside of the target.
        sized = (best.peak.pose, best.peak.pose._replace(spacing=self.pose.spacing))
        poses = (self._follower.adjust(best.window.place, pose) for pose in sized)
        return max((self._observe(frame, pose, RETURNING) for pose in poses), key=_same)

    def strength(self, observation: Observation) -> float:
        """The filter's response, over its usual one."""
        return float(observation.peak.cues[0]) / max(float(self._history.usual[0]), 1e-3)

    def see(
        self, frame: SharedFrame, observation: Observation, *, behind: bool, crowd: int
    ) -> None:
        """Take a look for the target. It may be `behind` another of the `crowd` of targets."""
        pose, in_view = observation.peak.pose, observation.evidence["in view"]
        cut = behind or in_view < settings.WHOLE_IN_VIEW
        is_weak = observation.same < settings.CONVINCING or (
            cut and self.strength(observation) < settings.WEAK
        )
        trust = 0.0 if is_weak else observation.same**4 * observation.score
        if behind and not trust:  # What shows of it says less of its place than its course does.
            pose = self.pose.moved(*(_LEAST_PULL * np.subtract(pose[:2], self.pose[:2])).tolist())
        step = np.subtract(pose[:2], self._before[:2])
        if observation.evidence["jump"] >= 1 and not self.sighting.found:
            self._motion.stop()
        elif not self.missed:
            self._motion.observe(step, self.side, max(trust, _LEAST_PULL))
        speed = min(math.dist(step, self._camera) / self.side, 1)
        self._history.add_looks(observation.window, observation.peak, observation.patch, trust)
        self._history.add_step(speed, 1 - observation.same)
        pace = min(math.ceil(crowd / settings.MOST_REFINED), settings.RAREST_REFINING)
        self.pose = self._kept_in_frame(pose)
        if trust and self.age % pace == 0:
            self._refine(observation)
        self._report(observation.score, self.expected_box)
        self.missed, self._stranger = 0, None
        self._unlearnt += 1
        interval = min(max(crowd, settings.LEARN_EVERY), settings.RAREST_LESSONS)
        if trust and (self._unlearnt >= interval or self.age < settings.EARLY_FRAMES):
            self._learn(observation.window, trust * min(self._unlearnt, interval))
            if observation.score > _SURE and self.strength(observation) >= 1 and not cut:
                self._search.remember(frame.picture, self._box_at(self.pose), self.pose)

    def miss(self, frame: SharedFrame, observation: Observation, *, hidden: bool) -> None:
        if self._is_leaving():
            self._stranger = self._best_stranger(frame)
        self._report(observation.score, observation.box)
        self.missed += 1
        if not hidden:
            self._motion.coast()
        if observation.same > settings.HOPELESS and not hidden:
            self.pose = self._kept_in_frame(observation.peak.pose)

    def _report(self, score: float, box: Floats) -> None:
        found = score >= settings.THRESHOLD
        self.sighting = Sighting(box if found else self.sighting.xyxy, score, found)
        if found:
            self._last_found = self.age
            self._search.restart()

    def _observe(
        self, frame: SharedFrame, near: Pose, question: str, prior: Array | float = 1.0
    ) -> Observation:
        window = self._follower.window(frame.around(self._follower.reach(near)), near)
        early = self.age <= settings.GROUND_FRAMES
        response = self._follower.without_ground(window, self._panned) if early else None
        peak = self._follower.locate(window, prior, response)
        patch = self._history.patch(window, peak)
        box = self._outline.around(self._box_at(peak.pose))
        jump = math.dist(peak.pose[:2], self.pose[:2])
        evidence = self._history.evidence(window, peak, patch) | {
            "constant": 1.0,
            "jump": min(jump / self.side, 1),
            "distance": math.log1p(jump / self.side),
            "missed": math.log1p(self.missed),
            "in view": self._in_view(box),
        }
        possible = evidence["in view"] > settings.LEAST_IN_VIEW and not self._is_stranger(peak, box)
        possible = possible and not self._is_noise(peak)
        same = self._chance(question, evidence, box) if possible else 0.0
        score = same * self._chance(ORIGINAL, evidence, box)
        return Observation(same, score, box, evidence, window, peak, patch)

    def _chance(self, question: str, evidence: Evidence, box: Floats) -> float:
        return chance(evidence, self._weights[question])

    def _refine(self, observation: Observation) -> None:
        adjusted = self._follower.adjust(observation.window.place, self.pose)
        self._spin += settings.SPIN_GAIN * (adjusted.radians - self.pose.radians)
        self.pose = self._kept_in_frame(adjusted)
        usual = float(self._history.usual[0])
        self._outline.measure(
            observation.window, self.pose, self._box_at(self.pose), usual, self.age
        )
        self._outline.weigh(self._weights[OUTLINE])

    def _learn(self, window: Window, frames: float) -> None:
        pose, own = self.pose, self._box_at(self.pose)
        box = self._outline.to_learn(own)
        wider, taller = ((box[2:] - box[:2]) / (own[2:] - own[:2])).tolist()
        x, y = ((box[:2] + box[2:]) / 2).tolist()
        stretch = pose.stretch * (wider / taller) ** (math.cos(2 * pose.radians) / 2)
        nudged = Pose(x, y, pose.spacing * math.sqrt(wider * taller), pose.radians, stretch)
        self._follower.learn(window.place, nudged, frames)
        self._unlearnt = 0

    def _is_leaving(self) -> bool:
        outwards = self._edges_near(self.expected_box) & (np.append(-self._step, self._step) > 0)
        return not self.missed and bool(outwards.any())

    def _best_stranger(self, frame: SharedFrame) -> float:
        poses = self._search.everywhere(frame, self.pose)
        others = (pose for pose in poses if math.dist(pose[:2], self.pose[:2]) > self.side)
        return max(
            (float(self._observe(frame, p, RETURNING).peak.cues[0]) for p in others), default=0
        )

    def _is_noise(self, peak: Peak) -> bool:
        """A faint peak among equals, in other colours. To follow it would be to learn a cover."""
        response, _, colour, *_ = (peak.cues / np.maximum(self._history.usual, 1e-3)).tolist()
        is_faint = response < settings.FAINT and colour < settings.WEAK
        return bool(is_faint and peak.rival > settings.RIVALLED)

    def _is_stranger(self, peak: Peak, box: Floats) -> bool:
        """Whether this is no better than what stayed behind, unless it enters where it left."""
        if self._stranger is None or peak.cues[0] > settings.STRANGER_MARGIN * self._stranger:
            return False
        return (
            math.dist(peak.pose[:2], self.pose[:2]) > self.side or not self._edges_near(box).any()
        )

    def _edges_near(self, box: Floats) -> Array:
        return np.append(box[:2], self._room - box[2:]) < _AT_EDGE * self.side

    def _box_at(self, pose: Pose) -> Floats:
        """The filter's box. A turned target keeps its area: its corners are mostly background."""
        width, height = (pose.spacing * self._half).tolist()
        width, height = width * pose.stretch, height / pose.stretch
        swap = (height / width) ** (math.sin(pose.radians) ** 2)
        width, height = width * swap, height / swap
        return np.array([pose.x - width, pose.y - height, pose.x + width, pose.y + height])

    def _in_view(self, box: Floats) -> float:
        (x0, y0, x1, y1), (width, height) = box.tolist(), self._room.tolist()
        across = max(min(x1, width) - max(x0, 0), 0) / min(x1 - x0, width)
        return float(across * max(min(y1, height) - max(y0, 0), 0) / min(y1 - y0, height))

    def _kept_in_frame(self, pose: Pose) -> Pose:
        least = min(settings.SMALLEST_SIDE / (STRIDE * settings.SIDE), self._follower.first.spacing)
        most, (width, height) = float((self._room / self._half).min()), self._room.tolist()
        return Pose(
            min(max(pose.x, 0), width),
            min(max(pose.y, 0), height),
            min(max(pose.spacing, least), most),
            pose.radians,
            min(max(pose.stretch, 1 / settings.MOST_STRETCH), settings.MOST_STRETCH),
        )


def _same(observation: Observation) -> float:
    return observation.same
