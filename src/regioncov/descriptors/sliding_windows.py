"""The classic search's sliding windows: their sizes, their grid and their five regions."""

import itertools
from dataclasses import dataclass

import numpy as np

from ..runtime.arrays import Floats, Ints
from ..runtime.tiling import even_size, tiles

SMALLEST_STEP = 3
_TILE = 768
_HELD_BYTES = 2**26  # For the sums of the windows that a sweep has opened and not yet finished.


@dataclass(frozen=True)
class Shapes:
    """Parallel arrays, one row for each size of window, upright or rotated by 90 degrees."""

    size: Ints
    inset: Ints
    step: Ints
    scale: Floats
    sideways: Ints
    stretch: Floats
    """The inner box's width and height over the example's."""

    @classmethod
    def fitting(
        cls,
        example: tuple[int, int],
        inset: int,
        scales: Floats,
        quarter_turns: Ints,
        image_size: tuple[int, int],
    ) -> Shapes:
        """The shapes that fit in `image_size`. A square example needs no windows on their sides."""
        sides = {0} if example[0] == example[1] else set((quarter_turns % 2).tolist())
        scale, sideways = np.array(list(itertools.product(scales, sorted(sides)))).T
        unscaled = np.where(sideways[:, None] > 0, example[::-1], example)
        size = np.rint(np.minimum(unscaled * scale[:, None], 2**31)).astype(np.int64)
        insets = inset * np.clip(np.rint(scale), 1, 2**30).astype(np.int64)
        inner = size - 2 * insets[:, None]
        fits = np.flatnonzero((size <= image_size).all(axis=1) & (inner >= 2).all(axis=1))
        step = np.rint(SMALLEST_STEP * scale[fits] / scale[fits].min(initial=np.inf))
        stretch = inner / (unscaled - 2 * inset)
        return cls(
            size[fits],
            insets[fits],
            step.astype(np.int64),
            scale[fits],
            sideways[fits].astype(np.int64),
            stretch[fits],
        )

    def tiles(self, image_size: tuple[int, int], d: int) -> list[tuple[range, range]]:
        """Divide the windows' top-left corners, in tiles narrow enough to bound the memory."""
        held_per_column = 4 * (d + 5) ** 2 * float((self.size[:, 1] / self.step**2).sum())
        sides = (
            int(np.clip(_HELD_BYTES / held_per_column, 32, _TILE)),
            _TILE + int(self.size[:, 1].max()),
        )
        columns, rows = (np.subtract(image_size, self.size.min(axis=0)) + 1).tolist()
        return tiles((rows, columns), (even_size(rows, sides[1]), even_size(columns, sides[0])))

    def grid(
        self, tile: tuple[range, range], image_size: tuple[int, int]
    ) -> tuple[Ints, Ints, Ints]:
        """The shape, x and y of each window that starts in a tile of rows and columns.

        The last window touches the edge.
        """
        parts = []
        for shape, (size, step) in enumerate(zip(self.size, self.step, strict=True)):
            starts = []
            for axis in (0, 1):
                last = image_size[axis] - size[axis]
                every = np.append(np.arange(0, last, step), last)
                starts.append(
                    every[(every >= tile[1 - axis].start) & (every < tile[1 - axis].stop)]
                )
            xs, ys = starts
            parts.append(
                (np.full(len(xs) * len(ys), shape), np.tile(xs, len(ys)), ys.repeat(len(xs)))
            )
        shapes, x, y = (np.concatenate(part) for part in zip(*parts, strict=True))
        return shapes, x, y

    def inner_boxes(self, shapes: Ints, x: Ints, y: Ints) -> Ints:
        """Windows without their border, where a cropped example has no derivatives."""
        margins = np.column_stack([self.inset, self.inset, self.size - self.inset[:, None]])
        boxes: Ints = margins.take(shapes, axis=0)
        for column, start in enumerate((x, y, x, y)):
            boxes[:, column] += start
        return boxes


def five_regions(boxes: Ints) -> Ints:
    """(n, 5, 4): each box whole, then its left, right, top and bottom halves."""
    regions = np.repeat(boxes[:, None, :], 5, axis=1)
    half_width, half_height = ((boxes[:, 2:] - boxes[:, :2]) // 2).T
    regions[:, 1, 2], regions[:, 2, 0] = boxes[:, 0] + half_width, boxes[:, 2] - half_width
    regions[:, 3, 3], regions[:, 4, 1] = boxes[:, 1] + half_height, boxes[:, 3] - half_height
    return regions
