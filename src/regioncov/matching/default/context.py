"""What the image around an example's box says that the object is not."""

import functools
import math
from dataclasses import replace

import numpy as np

from ...cells.appearance import Appearance
from ...cells.candidates import Candidates, PoseRange
from ...cells.example import Example
from ...cells.proposals import Proposer
from ...cells.scene import Scene
from ...cells.settings import SAME_PLACE
from ...media.boxes import iou
from ...media.pictures import Picture
from ...runtime.arrays import Floats
from . import settings
from .search import Search
from .shortlist import ranked
from .voting import Voter


class Context:
    """The example's own frame, and its box in it."""

    def __init__(self, frame: Picture, box: tuple[int, int, int, int]) -> None:
        self.scene, self.box = Scene(frame), np.array(box, float)
        self.size = self.box[2:] - self.box[:2]

    def reverse_leads(self, search: Search, views: Candidates) -> Floats:
        """By how much each view, searched for in the frame, prefers the box to anywhere else.

        Only the best few places are searched for. Each view takes the result of the one that it is
        at, or else the worst. They are relative to the best, so a box never raises a score.
        """
        size = settings.CONTENDER_SPACING * search.appearance.size
        contenders = views[views.distinct(size, settings.CONTENDERS, math.inf, math.inf)]
        leads = np.array([self._lead(crop) for crop in self._crops(contenders, search.scene)])
        leads -= leads.max()
        apart = np.abs(views.centers[:, None] - contenders.centers) / size
        apart = apart.max(axis=2) / views.scale[:, None]
        nearest = leads[apart.argmin(axis=1)]
        result: Floats = np.where(apart.min(axis=1) < SAME_PLACE, nearest, leads.min())
        return result

    def steadied(self, search: Search, view: Candidates) -> Candidates:
        """Move a view halfway to where the example fits with a margin round its outline."""
        if search.appearance.mask is not None:
            return view
        voter = Voter(self._with_margin, 0, float(view.scale[0]), search.scene, search.tone)
        moved = voter.examine(view, settings.NEAR_MARGIN, mirrored=False)[0]
        return replace(view, x=(view.x + moved.x) / 2, y=(view.y + moved.y) / 2)

    @functools.cached_property
    def _with_margin(self) -> Appearance:
        limits = np.array([self.scene.width, self.scene.height])
        room = np.minimum(self.box[:2], limits - self.box[2:])
        margin = np.floor(np.minimum(settings.OUTLINE_MARGIN * self.size, room))
        x0, y0, x1, y1 = (self.box + np.concatenate([-margin, margin])).astype(int).tolist()
        return Appearance(Example(self.scene.cropped((x0, y0, x1, y1)), None))

    def _crops(self, views: Candidates, scene: Scene) -> list[Picture]:
        """The views' pixels, upright and at the example's size."""
        columns, rows = self.size.astype(int).tolist()
        colours = scene.pyramid.colours()
        patches = scene.pyramid.patches(views.poses(1.0), 0.3 * views.scale, rows, columns, colours)
        black, white = self.scene.pyramid.tones
        return [scene.with_pixels(black + (white - black) * p.transpose(1, 2, 0)) for p in patches]

    def _lead(self, crop: Picture) -> float:
        most = settings.MAX_REVERSE_LEAD
        if crop.is_flat:
            return -most
        appearance, poses = Appearance(Example(crop, None)), PoseRange.own_pose()
        proposals = Proposer(appearance, self.scene, poses).first_batch()
        found = ranked(Search.of(appearance, self.scene, poses), proposals).candidates
        boxes = np.hstack([found.centers - self.size / 2, found.centers + self.size / 2])
        home = iou(boxes, self.box) > settings.MAX_OVERLAP
        lead = found.score[home].max(initial=-99) - found.score[~home].max(initial=-99)
        return float(np.clip(lead, -most, most))
