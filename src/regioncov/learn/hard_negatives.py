"""Gathering one class's training windows: round its objects, at random, and by hard mining."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..media.boxes import area, intersection, iou
from ..runtime.arrays import Array, Floats, Singles
from .cascade import Sizes, strip_inputs
from .refiner import box_offsets, pooled_cells
from .sliding_windows import Layout, Search, View, Windows, scan
from .training_set import Labelled

OBJECT_IOU, BACKGROUND_IOU = 0.55, 0.35  # Windows between them teach only the box regression.

# About how many windows a pass gathers.
_CENTRED, _ASKEW, _RIVALS, _BACKGROUND, _FOUND = 2400, 1200, 600, 3000, 1500
_MOST_COPIES = 200  # Of one object.
# Standard deviations in samples, samples, ln(size) and radians.
_JITTER = np.array([0.6, 0.6, 0.05, math.radians(3)])
_WIDE_JITTER = np.array([1.8, 1.8, 0.18, math.radians(3)])
_PEAKS_AN_OBJECT = 40  # At neighbouring sizes and shapes.
_MOST_PEAKS = 8000  # Each is compared with every object in the image.
_UNMINED_SIZES = 2  # The finest are below any in training, and would be half of the work.
_GAINS, _GREY_SHARE, _LIGHTS = (0.4, 1.3), 0.2, 6


class Batch(NamedTuple):
    """Windows as each stage sees them, and the truth about them, as parallel arrays."""

    cells: list[Singles]
    """For each aspect, the flat cells of its windows, if they are to train the filters."""
    pooled: Singles
    strips: Singles
    overlaps: Floats
    """The IoU with the nearest object of the class."""
    offsets: Floats
    """From the window to that object."""


@dataclass(frozen=True)
class Miner:
    code: int
    objects: int
    """How many of the class there are in all the images."""
    layout: Layout
    sizes: Sizes
    size_spread: float

    def first(self, labelled: Labelled, pictures: int) -> tuple[Batch, Batch, Batch]:
        """Windows that are centred on objects, askew on them, and on other things."""
        random, picture = labelled.random, labelled.pyramid.picture
        own, rivals = (labelled.boxes[(labelled.codes == self.code) == same] for same in (1, 0))
        views = [_as_lit(labelled), *(_relit(labelled) for _ in range(_LIGHTS - 1))]
        centred = self._round(own, max(_CENTRED / self.objects, 1), _JITTER, random)
        askew = self._round(own, _ASKEW / self.objects, _WIDE_JITTER, random)
        others = self._round(rivals, _RIVALS / pictures / max(len(rivals), 1), _JITTER, random)

        count, spacings = max(_BACKGROUND // pictures, 2), self.sizes.spacings(self.layout, picture)
        spacings = spacings if len(spacings) else self.sizes.spacings_at(np.ones(1))
        places = random.random((count, 2)) * [picture.width, picture.height]
        sizes = random.choice(spacings, count, p=spacings**-1 / (spacings**-1).sum())
        anywhere = Windows(
            np.vstack([np.column_stack([places, sizes, 0 * sizes]), others.poses]),
            np.append(random.integers(0, len(self.layout.aspects), count), others.kinds),
        )
        background = anywhere.take(np.flatnonzero(self._is_background(labelled, anywhere)))
        return (
            self._batch(labelled, views, centred, for_filters=True),
            self._batch(labelled, views[:2], askew, for_filters=False),
            self._batch(labelled, views[:2], background, for_filters=True),
        )

    def hard(
        self, labelled: Labelled, pictures: int, filters: list[Singles]
    ) -> tuple[Batch, Batch]:
        """The filters' peaks on objects, and their highest false alarms."""
        view = _relit(labelled) if labelled.random.random() < 0.5 else _as_lit(labelled)
        spacings = self.sizes.spacings(self.layout, labelled.pyramid.picture)[_UNMINED_SIZES:]
        priors = self.sizes.priors(spacings, self.size_spread)
        count = max(_BACKGROUND // pictures, 2)
        objects = int(np.count_nonzero(labelled.codes == self.code))
        wanted = count + min(_PEAKS_AN_OBJECT * objects, _MOST_PEAKS)
        [(peaks, _)] = scan(view, [Search(self.layout, filters, spacings, priors)], wanted)
        alarms = np.flatnonzero(self._is_background(labelled, peaks))[:count]
        found = np.flatnonzero(self._nearest(labelled, peaks)[0] >= BACKGROUND_IOU)
        found = labelled.random.permutation(found)[: max(_FOUND // pictures, 2)]
        return (
            self._batch(labelled, [view], peaks.take(found), for_filters=False),
            self._batch(labelled, [view], peaks.take(alarms), for_filters=True),
        )

    def _round(
        self, boxes: Floats, copies: float, jitter: Floats, random: np.random.Generator
    ) -> Windows:
        """Jittered windows, `copies` for each box on average."""
        counts = (min(copies, _MOST_COPIES) + random.random(len(boxes))).astype(np.int64)
        poses, kinds = self.layout.windows(boxes.repeat(counts, axis=0))
        moves = jitter * random.standard_normal(poses.shape)
        poses[:, :2] += moves[:, :2] * poses[:, 2:3]
        poses[:, 2], poses[:, 3] = poses[:, 2] * np.exp(moves[:, 2]), moves[:, 3]
        order = random.permutation(len(kinds))  # So that each object is seen in any light.
        return Windows(poses, kinds).take(order)

    def _nearest(self, labelled: Labelled, windows: Windows) -> tuple[Floats, Floats]:
        """Each window's highest IoU with an object of the class, and its offsets to that."""
        boxes, own = self.layout.boxes(windows), labelled.boxes[labelled.codes == self.code]
        if not len(own):
            return np.zeros(len(boxes)), np.zeros_like(boxes)
        overlaps = iou(boxes[:, None], own)
        return overlaps.max(axis=1), box_offsets(boxes, own[overlaps.argmax(axis=1)])

    def _is_background(self, labelled: Labelled, windows: Windows) -> Array:
        boxes = self.layout.boxes(windows)
        excused = intersection(boxes[:, None], labelled.optional).max(axis=1, initial=0)
        clear = self._nearest(labelled, windows)[0] < BACKGROUND_IOU
        background: Array = clear & (excused < BACKGROUND_IOU * area(boxes))
        return background

    def _batch(
        self, labelled: Labelled, views: list[View], windows: Windows, *, for_filters: bool
    ) -> Batch:
        """The windows are shared out among the views."""
        parts = []
        for index, view in enumerate(views[: max(len(windows.kinds), 1)]):
            some = windows.take(slice(index, None, len(views)))
            cells = self.layout.cells_by_kind(view, some)
            flat = [maps.reshape(len(maps), math.prod(maps.shape[1:])) for maps in cells]
            inputs = pooled_cells(cells, some.kinds), strip_inputs(view, self.layout, some)
            truth = self._nearest(labelled, some)
            parts.append(Batch(flat if for_filters else [], *inputs, *truth))
        return joined(parts)


def joined(batches: list[Batch]) -> Batch:
    cells, *others = zip(*batches, strict=True)
    by_kind = zip(*filter(None, cells), strict=True)
    return Batch(list(map(np.concatenate, by_kind)), *map(np.concatenate, others))


def _as_lit(labelled: Labelled) -> View:
    return View(labelled.pyramid, labelled.pyramid.colours())


def _relit(labelled: Labelled) -> View:
    colours = labelled.pyramid.colours(grey=labelled.random.random() < _GREY_SHARE)
    gain = np.float32(np.exp(labelled.random.uniform(*np.log(_GAINS))))
    return View(labelled.pyramid, colours * gain)
