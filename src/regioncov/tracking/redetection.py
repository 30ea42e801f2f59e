"""Proposing places for a lost target, from remembered views of it."""

import functools
import itertools
import math

import numpy as np

from ..cells.appearance import Appearance
from ..cells.candidates import PoseRange
from ..cells.example import MIN_SIDE, Example
from ..cells.proposals import Proposer
from ..cells.scene import Scene
from ..media.pictures import Picture
from ..runtime.arrays import Floats, Ints
from . import settings
from .poses import Pose
from .shared_frame import SharedFrame

_PER_OCTAVE = 3
_SMALLEST_SIDE = 14  # Pixels. Smaller proposals are mostly chance.
_TURNS = 12  # The filter bridges half of the 30 degrees between them.
_NEAR_FIRST = 3  # Searches for a target that has only jumped, so is near and of the same size.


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

    def proposals(self, scene: Scene, spacing: float, rungs: int, turns: int = 1) -> list[Pose]:
        """By the first stage of `find`: at sizes up to `rungs` from that of `spacing`, and at so
        many angles around the circle."""
        if self._appearance is None:
            return []
        rung = round(_PER_OCTAVE * math.log2(spacing / self._pose.spacing))
        steps = np.arange(-rungs, rungs + 1)
        scales = 2.0 ** ((rung + steps) / _PER_OCTAVE)
        scales = scales[(scales * self._appearance.side >= _SMALLEST_SIDE) | (steps >= 0)]
        tried = PoseRange.of(scales, math.tau * (np.arange(turns) - turns // 2) / turns)
        found = Proposer(self._appearance, scene, tried).first_batch()
        found = found[found.distinct(self._appearance.size, settings.PROPOSALS, 0.5, math.inf)]
        poses = found.poses(self._pose.spacing).tolist()
        return [
            Pose(x, y, step, self._pose.radians + turn, self._pose.stretch)
            for x, y, step, turn in poses
        ]


class Search:
    """Each search covers one region: by turns the one where the target was lost, and the others."""

    def __init__(self, frame: Picture, box: Floats, pose: Pose) -> None:
        inside = box + (1 - settings.INSIDE) / 2 * (box[[2, 3, 0, 1]] - box)
        self._first = self._latest = View(frame, box, pose)
        self._inside = View(frame, inside, pose)
        self._count = 0

    def remember(self, frame: Picture, box: Floats, pose: Pose) -> None:
        """Keep the target as it looks when it is beyond doubt."""
        self._latest = View(frame, box, pose)

    def restart(self) -> None:
        self._count = 0

    def proposals(self, frame: SharedFrame, pose: Pose, box: Floats) -> list[Pose]:
        """For a target that would have this pose and box, if it were seen."""
        near, *others = _regions(frame.size, box)
        count, self._count = self._count, self._count + 1
        if len(others) == 1 or count < _NEAR_FIRST:
            region, turn = near, count
        elif count % 2:
            region, turn = near, count // 2
        else:
            turn, index = divmod(count // 2, len(others))
            region = others[index]
        rungs = 1 if count < _NEAR_FIRST else _PER_OCTAVE
        ways = (self._latest, rungs, 1), (self._inside, rungs, 1), (self._first, 0, _TURNS)
        view, rungs, turns = ways[turn % len(ways)]
        found = view.proposals(frame.scene.part(region), pose.spacing, rungs, turns)
        return [proposal.moved(*region[:2]) for proposal in found]

    def everywhere(self, frame: SharedFrame, pose: Pose) -> list[Pose]:
        return self._latest.proposals(frame.scene, pose.spacing, 1)


def _regions(room: Ints, box: Floats) -> list[tuple[int, int, int, int]]:
    """The region around a box, and then regions that cover the frame and overlap by the box."""
    size = box[2:] - box[:2]
    extent = np.minimum(settings.SEARCH_SIDES * math.sqrt(size.prod()) + size, room).astype(int)
    spare = room - extent
    counts = 1 + np.ceil(spare / np.maximum(extent - size, 1)).astype(int)
    near = np.clip((box[:2] + box[2:] - extent) / 2, 0, spare)
    corners = np.array(
        [near, *itertools.product(*map(np.linspace, (0, 0), spare, counts, strict=True))], int
    )
    width, height = extent.tolist()
    return [(x, y, x + width, y + height) for x, y in corners.tolist()]
