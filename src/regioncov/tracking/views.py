"""Remembered looks of a target, and the places in a frame that resemble them."""

import functools
import math

import numpy as np

from ..cells.appearance import Appearance
from ..cells.candidates import PoseRange
from ..cells.example import MIN_SIDE, Example
from ..cells.proposals import Proposer
from ..cells.scene import Scene
from ..media.pictures import Picture
from ..runtime.arrays import Floats
from .following import Pose

_PER_OCTAVE = 3
_SMALLEST_SIDE = 14
_PROPOSALS = 8


class View:
    """A copy of the target's pixels, which is prepared for searching only if the target is lost."""

    def __init__(self, frame: Picture, box: Floats, pose: Pose) -> None:
        x0, y0, x1, y1 = np.maximum(np.rint(box), 0).astype(int).tolist()
        self._crop, self._pose = frame.with_pixels(frame.pixels[y0:y1, x0:x1].copy()), pose

    @functools.cached_property
    def _appearance(self) -> Appearance | None:
        crop = self._crop.opaque()
        usable = min(crop.width, crop.height) >= MIN_SIDE and not crop.is_flat
        return Appearance(Example(crop, None)) if usable else None

    def proposals(self, scene: Scene, spacing: float) -> list[Pose]:
        """By the first stage of `find`, from half to twice the size that `spacing` stands for."""
        if self._appearance is None:
            return []
        rung = round(_PER_OCTAVE * math.log2(spacing / self._pose.spacing))
        steps = np.arange(-_PER_OCTAVE, _PER_OCTAVE + 1)
        scales = 2.0 ** ((rung + steps) / _PER_OCTAVE)
        scales = scales[(scales * self._appearance.side >= _SMALLEST_SIDE) | (steps >= 0)]
        upright = PoseRange.of(scales, np.zeros(1))
        found = Proposer(self._appearance, scene, upright).first_batch()
        found = found[found.distinct(self._appearance.size, _PROPOSALS, 0.5, math.inf)]
        poses = found.poses(self._pose.spacing).tolist()
        return [Pose(x, y, step, self._pose.radians) for x, y, step, _ in poses]
