"""What the picture around an example's box says that the object is not."""

import functools
import math
from dataclasses import replace

import numpy as np

from ...cells.appearance import Appearance, Tone
from ...cells.candidates import Candidates, Freedom
from ...cells.descriptor import CELL, SIZE, cell_maps
from ...cells.example import Example
from ...cells.proposals import Scanner
from ...cells.scene import Scene, spread_over, upright_poses
from ...media.boxes import iou
from ...media.pictures import Picture
from ...runtime.arrays import Floats, Singles
from ...runtime.products import ROWS
from .judging import Judge
from .voting import Voter, nearest_cells

_RIVALS = 600
_RING, _MARGIN = 0.4, 0.25
_RESEMBLANCE, _RETURN = 20.0, 0.7
_LARGEST_LEAD = 4.0
_CONTENDERS = 4


class Context:
    """The example's own frame, and its box in it."""

    def __init__(self, frame: Picture, box: tuple[int, int, int, int]) -> None:
        self.scene, self.box = Scene(frame), np.array(box, float)
        self.size = self.box[2:] - self.box[:2]

    def reranked(self, candidates: Candidates, voter: Voter, tone: Tone) -> Candidates:
        """Reorder the few best of candidates that are sorted. The best odds stay what they were."""
        contenders = candidates[:_CONTENDERS]
        if len(contenders) < 2:
            return candidates
        leads = [self._lead(crop) for crop in self._crops(contenders, voter.scene)]
        adjusted = (
            contenders.score
            + _RETURN * np.array(leads)
            - _RESEMBLANCE * self._resemblance(contenders, voter, tone)
        )
        adjusted += contenders.score[0] - adjusted.max()
        rest = candidates[_CONTENDERS:]
        return Candidates.joined(
            [
                replace(contenders, score=adjusted),
                replace(rest, score=np.minimum(rest.score, candidates.score[0] - 1e-3)),
            ]
        )

    def steadied(self, candidates: Candidates, scene: Scene, tone: Tone) -> Candidates:
        """Move the best halfway to where the example fits with a margin round its outline."""
        best, rest = candidates.best()[:1], candidates.best()[1:]
        voter = Voter(self._with_margin, 0, float(best.scale[0]), scene, tone)
        moved = voter.examine(best, 4, mirrored=False)[0]
        return Candidates.joined(
            [replace(best, x=(best.x + moved.x) / 2, y=(best.y + moved.y) / 2), rest]
        )

    @functools.cached_property
    def _with_margin(self) -> Appearance:
        room = np.minimum(
            self.box[:2], np.array([self.scene.width, self.scene.height]) - self.box[2:]
        )
        margin = np.floor(np.minimum(_MARGIN * self.size, room))
        x0, y0, x1, y1 = (self.box + np.concatenate([-margin, margin])).astype(int).tolist()
        return Appearance(Example(self.scene.cropped((x0, y0, x1, y1)), None))

    def _resemblance(self, candidates: Candidates, voter: Voter, tone: Tone) -> Floats:
        """How like the cells outside the box each candidate's cells are."""
        ring = _RING * math.sqrt(self.size.prod())
        near = self.box[:2] - ring + spread_over(_RIVALS) * (self.size + 2 * ring)
        limits = np.array([self.scene.width, self.scene.height])
        places = np.vstack([near, spread_over(_RIVALS) * limits])
        clear = (CELL / 2 + 1) * voter.spacing
        outside = ((places < self.box[:2] - clear) | (places > self.box[2:] + clear)).any(axis=1)
        places = places[outside & ((places > 0) & (places < limits)).all(axis=1)]
        if not len(places):
            return np.zeros(len(candidates))
        pyramid = self.scene.pyramid
        colours, poses = (
            pyramid.colours(tone.range, grey=tone.grey),
            upright_poses(places, voter.spacing),
        )
        rivals = cell_maps(
            pyramid, poses, voter.blur, (1, ROWS), colours, voter.statistics.whitening
        )
        rivals = rivals.transpose(0, 2, 3, 1).reshape(-1, SIZE + 1)
        units: Singles = np.ascontiguousarray(rivals[:, :SIZE] / np.sqrt(rivals[:, SIZE:]))
        planes = voter.patches(candidates).transpose(1, 0, 2, 3).reshape(SIZE + 1, -1)
        cosines = nearest_cells(planes, units, np.ones(len(units), np.float32))[1]
        return np.average(
            cosines.reshape(len(candidates), -1), axis=1, weights=voter.weights.ravel()
        ).astype(np.float64)

    def _crops(self, candidates: Candidates, scene: Scene) -> list[Picture]:
        """The candidates' pixels, upright and at the example's size."""
        columns, rows = self.size.astype(int).tolist()
        pyramid = scene.pyramid
        patches = pyramid.patches(
            candidates.poses(1.0), 0.3 * candidates.scale, rows, columns, pyramid.colours()
        )
        black, white = self.scene.pyramid.tones
        return [
            scene.with_pixels(black + (white - black) * patch.transpose(1, 2, 0))
            for patch in patches
        ]

    def _lead(self, crop: Picture) -> float:
        """By how much a candidate, searched for in the frame, prefers the box to anywhere else."""
        if crop.is_flat:
            return -_LARGEST_LEAD
        appearance, freedom = Appearance(Example(crop, None)), Freedom.none()
        batch = Scanner(appearance, {}, self.scene, freedom).first_batch()
        seen = Judge(appearance, self.scene, freedom).sieve(batch)
        centers = np.column_stack([seen.x, seen.y])
        home = iou(np.hstack([centers - self.size / 2, centers + self.size / 2]), self.box) > 0.3
        lead = seen.score[home].max(initial=-99) - seen.score[~home].max(initial=-99)
        return float(np.clip(lead, -_LARGEST_LEAD, _LARGEST_LEAD))
