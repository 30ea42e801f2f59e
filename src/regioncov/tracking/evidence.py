"""What speaks for and against a place being the target."""

import math

import numpy as np

from ..runtime.arrays import Floats, Singles
from . import settings
from .appearance_model import CUES, Peak, Window
from .poses import warped
from .scoring import Evidence

_FLOOR = 0.05  # Added to a cue before its logarithm, since near 0 it is noise.
_FIRST_RESPONSE = 0.6  # Of the filter's response to its own lesson, that the next frame gets.
_FIRST_LIKENESS = 0.8  # Of one frame to the next, until it has been measured.
_FAST, _SLOW = 0.2, 0.02  # Rates of the running means.
_WORST_FADES = 0.005  # A frame.
_OLDEST = 500  # Frames. No fitted video is longer, and age must not come to outweigh all else.
_LEAST_RISK = 0.01
_CRAWL = 0.02  # Sides a frame. Slower movement cannot be told from none.
_GROUND, _HOLE = 12, slice(3, 9)  # Samples across the surroundings, and those on the target.
_UPRIGHT = np.eye(2)


class History:
    """How the target has looked and moved: at first, usually and lately."""

    def __init__(self, window: Window, peak: Peak, target: Floats) -> None:
        rows, columns = np.rint(target).astype(int).tolist()
        self._shape = rows, columns
        self._ground_axes = np.diag(target[::-1] + settings.SIDE) / _GROUND
        self._first = self._last = self.patch(window, peak)
        self._first_moments, self._ground = _moments(self._first), self._ground_at(window, peak)
        self.usual = peak.cues.copy()
        self.usual[0] *= _FIRST_RESPONSE
        self._lasting, self._first_spacing = float(self.usual[0]), peak.pose.spacing
        self._speed = self._usual_speed = self._stillness = self._risk = self._worst = 0.0
        self._usual_like_first = self._usual_like_last = _FIRST_LIKENESS
        self._frames = 0

    def patch(self, window: Window, peak: Peak) -> Singles:
        """The cells in the box at a peak."""
        return warped(window.cells, peak.offset, _UPRIGHT, self._shape)

    def evidence(self, window: Window, peak: Peak, patch: Singles) -> Evidence:
        like_first, like_last = _cosine(patch, self._first), _cosine(patch, self._last)
        cues = dict(zip(CUES, peak.cues.tolist(), strict=True)) | {
            "usual filter": float(self.usual[0]),
            "lasting filter": self._lasting,
            "usual texture": float(self.usual[1]),
            "texture all around": float(window.masks[0].mean()),
        }
        return {name: math.log(max(cue, 0) + _FLOOR) for name, cue in cues.items()} | {
            "rival": peak.rival,
            "like the first": like_first,
            "less like the first": self._usual_like_first - like_first,
            "like the last": like_last,
            # What is nothing to a runner is a different object where there was a parked car.
            "unusual change": math.log(_change(like_last) / _change(self._usual_like_last)),
            # A covariance outlasts a new pose, in which no cell is where it was.
            "covariance like the first": _cosine(_moments(patch), self._first_moments),
            "growth": max(math.log(peak.pose.spacing / self._first_spacing), 0),
            "halted": max(math.log((self._usual_speed + _CRAWL) / (self._speed + _CRAWL)), 0),
            "fixed to the ground": self._stillness,
            "recent doubt": math.log(self._risk + _LEAST_RISK),
            "worst doubt": math.log(self._worst + _LEAST_RISK),
            "age": math.log1p(min(self._frames, _OLDEST)),
        }

    def add_looks(self, window: Window, peak: Peak, patch: Singles, trust: float) -> None:
        self._frames += 1
        slow, ground = max(_SLOW, 1 / (self._frames + 1)), self._ground_at(window, peak)
        self.usual += trust * max(settings.USUAL_RATE, slow) * (peak.cues - self.usual)
        self._lasting += trust * slow * (float(peak.cues[0]) - self._lasting)
        stillness = _cosine(ground, self._ground)
        self._stillness += max(_FAST, 1 / self._frames) * (stillness - self._stillness)
        self._ground += _FAST * (ground - self._ground)
        pace = trust * max(settings.USUAL_RATE, 1 / self._frames)
        self._usual_like_first += pace * (_cosine(patch, self._first) - self._usual_like_first)
        self._usual_like_last += pace * (_cosine(patch, self._last) - self._usual_like_last)
        if trust:
            self._last = patch

    def add_step(self, speed: float, doubt: float) -> None:
        """`speed` is in sides against the background; `doubt` is the chance that it went astray."""
        slow = max(_SLOW, 1 / (self._frames + 1))
        self._speed += max(_FAST, slow) * (speed - self._speed)
        self._usual_speed += slow * (speed - self._usual_speed)
        self._risk = (1 - _SLOW) * self._risk + doubt
        self._worst = max((1 - _WORST_FADES) * self._worst, doubt)

    def _ground_at(self, window: Window, peak: Peak) -> Singles:
        """The cells around the box. They stay the same if it moves exactly with the background."""
        strongest = window.cells[: settings.CHANNELS // 2]
        cells = warped(strongest, peak.offset, self._ground_axes, (_GROUND, _GROUND))
        cells[:, _HOLE, _HOLE] = 0
        return cells


def _change(likeness: float) -> float:
    return 1 + _FLOOR - likeness


def _moments(patch: Singles) -> Singles:
    vectors = patch.reshape(len(patch), -1)
    return vectors @ vectors.T


def _cosine(a: Singles, b: Singles) -> float:
    return float(np.vdot(a, b)) / (math.sqrt(float(np.vdot(a, a)) * float(np.vdot(b, b))) + 1e-9)
