"""The detector's first stage: linear filters on cell maps, at every place and size."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..cells.correlation import CHANNELS, correlate, local_maxima, padded_cells
from ..cells.descriptor import STRIDE, cell_maps
from ..cells.sampling import WIDTH, Pyramid, upright_poses
from ..runtime.arrays import Floats, Ints, Singles
from ..runtime.pool import imap
from ..runtime.tiling import tiles

# Stored detectors depend on these, so they are constants of the format.
SIDE = 10  # Cells along the side of a square object.
MAX_OVERLAP = 0.3  # Of the smaller window. With more, two are the same object.
_MARGIN = 1  # Cells around the object.
_BLUR, _FINEST_BLUR = 0.55, 0.5  # In samples, and in pixels.
_TILE = 192  # Cells. Each tile's edge has peaks of its own.


def window_blur(poses: Floats) -> Floats:
    return np.maximum(_BLUR * poses[:, 2], _FINEST_BLUR)


class View(NamedTuple):
    """A picture, and the light in which it is seen."""

    pyramid: Pyramid
    colours: Singles


class Windows(NamedTuple):
    """Parallel arrays: poses as `Pyramid` takes them, and indices of aspects."""

    poses: Floats
    kinds: Ints

    def take(self, indices: Ints | slice) -> "Windows":
        return Windows(self.poses[indices], self.kinds[indices])


@dataclass(frozen=True)
class Layout:
    """The shapes of window, and how their cells are reduced."""

    aspects: Floats
    whitening: Singles

    def extent(self, kind: Ints | int) -> Floats:
        """The object's width and height, in cells."""
        sizes: Floats = SIDE * np.power.outer(self.aspects[kind], [0.5, -0.5])
        return sizes

    def shape(self, kind: int) -> tuple[int, int]:
        columns, rows = (round(side) + 2 * _MARGIN for side in self.extent(kind).tolist())
        return rows, columns

    def boxes(self, windows: Windows) -> Floats:
        half = self.extent(windows.kinds) * windows.poses[:, 2:3] * (STRIDE / 2)
        return np.hstack([windows.poses[:, :2] - half, windows.poses[:, :2] + half])

    def windows(self, boxes: Floats) -> Windows:
        """The nearest to each box."""
        sizes = boxes[:, 2:] - boxes[:, :2]
        kinds = abs(np.log(np.outer(sizes[:, 0] / sizes[:, 1], 1 / self.aspects))).argmin(axis=1)
        spacing = np.sqrt(sizes.prod(axis=1)) / (STRIDE * SIDE)
        return Windows(np.column_stack([boxes[:, :2] + sizes / 2, spacing, 0 * spacing]), kinds)

    def cells(self, view: View, poses: Floats, shape: tuple[int, int]) -> Singles:
        blur = window_blur(poses)
        return cell_maps(view.pyramid, poses, blur, shape, view.colours, self.whitening)[:, :-1]


def scan(
    view: View, layout: Layout, filters: list[Singles], spacings: Floats, count: int
) -> tuple[Windows, Floats]:
    """The `count` highest peaks and their responses. A filter is flat, and ends with its bias."""
    shapes = [layout.shape(kind) for kind in range(len(filters))]
    tall, wide = np.max(shapes, axis=0).tolist()
    room = np.array([view.pyramid.picture.width, view.pyramid.picture.height])

    def peaks(tile: tuple[float, range, range]) -> Floats:
        spacing, rows, columns = tile
        pitch, corner = STRIDE * spacing, np.array([columns.start, rows.start])
        shape = (len(rows) + tall - 1, len(columns) + wide - 1)
        center = pitch * (corner + np.array([[len(columns), len(rows)]]) / 2)
        cells = padded_cells(*shape)
        cells[:CHANNELS, : shape[0]] = layout.cells(view, upright_poses(center, spacing), shape)[0]
        found = []
        for kind, (weights, (height, width)) in enumerate(zip(filters, shapes, strict=True)):
            taps, inset = weights[:-1].reshape(-1, height, width), (tall - height, wide - width)
            top, left = np.floor_divide(inset, 2).tolist()
            scores = correlate(cells, taps, (top + len(rows), left + len(columns)))[top:, left:]
            y, x = _highest_peaks(scores, count)
            centers = pitch * (np.column_stack([x, y]) + corner + 0.5 - np.mod(inset[::-1], 2) / 2)
            half = 0.35 * pitch * layout.extent(kind)
            inside = ((centers >= half) & (centers <= room - half)).all(axis=1)
            table = [upright_poses(centers, spacing), 0 * y + kind, scores[y, x] + weights[-1]]
            found.append(np.column_stack(table)[inside])
        return np.concatenate(found)

    work = []
    for spacing in spacings.tolist():
        columns, rows = np.ceil(room / (STRIDE * spacing)).astype(int).tolist()
        work += [(spacing, *tile) for tile in tiles((rows, columns), (_TILE, _TILE))]
    table = np.concatenate([np.empty((0, 6)), *imap(peaks, work)])
    table = table[np.argsort(-table[:, 5], kind="stable")[:count]]
    return Windows(table[:, :4].copy(), table[:, 4].astype(np.int64)), table[:, 5]


def _highest_peaks(scores: Singles, count: int) -> tuple[Ints, Ints]:
    rimmed = np.pad(scores, ((1, 1), (1, 1 + WIDTH)), constant_values=-np.inf)
    y, x = local_maxima(rimmed, scores.shape[1], -math.inf)
    best = np.argsort(-rimmed[y, x], kind="stable")[:count]
    return y[best] - 1, x[best] - 1
