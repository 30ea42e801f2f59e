"""The detector's first stage: linear filters on cell maps, at every place and size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..cells.constants import STRIDE
from ..cells.correlation import CHANNELS, correlate, local_maxima, padded_cells
from ..cells.descriptor import cell_maps
from ..cells.sampling import WIDTH, Pyramid, upright_poses
from ..runtime.arrays import Floats, Ints, Singles
from ..runtime.pool import imap
from ..runtime.tiling import tiles

# Stored detectors depend on these, so they are constants of the format.
SIDE = 10  # Cells along the side of a square object.
_MARGIN = 1  # Cells around the object.
_BLUR, _FINEST_BLUR = 0.55, 0.5  # In samples, and in pixels.
_TILE = 192  # Cells. Each tile's edge has peaks of its own.


def window_blur(poses: Floats) -> Floats:
    return np.maximum(_BLUR * poses[:, 2], _FINEST_BLUR)


class View(NamedTuple):
    """An image, and the light in which it is seen."""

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

    def cells_by_kind(self, view: View, windows: Windows) -> list[Singles]:
        """For each aspect, the (n, CHANNELS, rows, columns) cells of its windows."""
        return [
            self.cells(view, windows.poses[windows.kinds == kind], self.shape(kind))
            for kind in range(len(self.aspects))
        ]


class Search(NamedTuple):
    """What to scan for, for one class."""

    layout: Layout
    filters: list[Singles]
    """One for each aspect. Each is flat, and ends with its bias."""
    spacings: Floats
    priors: Floats
    """Log-odds to add at each spacing."""


def scan(view: View, searches: Sequence[Search], count: int) -> list[tuple[Windows, Floats]]:
    """Each search's `count` highest peaks and their responses.

    The searches have one whitening, so those that try the same spacing share its cells.
    """
    room = np.array([view.pyramid.picture.width, view.pyramid.picture.height])
    levels: dict[float, list[_Filter]] = {}
    for index, (layout, filters, spacings, priors) in enumerate(searches):
        for spacing, prior in zip(spacings.tolist(), priors.tolist(), strict=True):
            for kind, weights in enumerate(filters):
                taps = weights[:-1].reshape(-1, *layout.shape(kind))
                member = _Filter(index, kind, taps, weights[-1] + prior, layout.extent(kind))
                levels.setdefault(spacing, []).append(member)

    def peaks(tile: tuple[float, range, range]) -> Floats:
        spacing, rows, columns = tile
        tall, wide = np.max([one.taps.shape[1:] for one in levels[spacing]], axis=0).tolist()
        pitch, corner = STRIDE * spacing, np.array([columns.start, rows.start])
        shape = (len(rows) + tall - 1, len(columns) + wide - 1)
        center = pitch * (corner + np.array([[len(columns), len(rows)]]) / 2)
        cells, pose = padded_cells(*shape), upright_poses(center, spacing)
        cells[:CHANNELS, : shape[0]] = searches[0].layout.cells(view, pose, shape)[0]
        found = []
        for index, kind, taps, bias, extent in levels[spacing]:
            inset = (tall - taps.shape[1], wide - taps.shape[2])
            top, left = np.floor_divide(inset, 2).tolist()
            scores = correlate(cells, taps, (top + len(rows), left + len(columns)))[top:, left:]
            y, x = _highest_peaks(scores, count)
            centers = pitch * (np.column_stack([x, y]) + corner + 0.5 - np.mod(inset[::-1], 2) / 2)
            half = 0.35 * pitch * extent
            inside = ((centers >= half) & (centers <= room - half)).all(axis=1)
            poses = upright_poses(centers, spacing)
            table = np.column_stack([poses, 0 * y + kind, scores[y, x] + bias, 0 * y + index])
            found.append(table[inside])
        return np.concatenate(found)

    work = []
    for spacing in levels:
        columns, rows = np.ceil(room / (STRIDE * spacing)).astype(int).tolist()
        work += [(spacing, *tile) for tile in tiles((rows, columns), (_TILE, _TILE))]
    table = np.concatenate([np.empty((0, 7)), *imap(peaks, work)])
    table = table[np.argsort(-table[:, 5], kind="stable")]
    parts = (table[table[:, 6] == index][:count] for index in range(len(searches)))
    return [(Windows(p[:, :4].copy(), p[:, 4].astype(np.int64)), p[:, 5]) for p in parts]


class _Filter(NamedTuple):
    search: int
    kind: int
    taps: Singles
    bias: float
    extent: Floats


def _highest_peaks(scores: Singles, count: int) -> tuple[Ints, Ints]:
    rows, columns = scores.shape
    rimmed = np.full((rows + 2, columns + 2 + WIDTH), -np.inf, np.float32)  # np.pad is slower.
    rimmed[1:-1, 1 : columns + 1] = scores
    y, x = local_maxima(rimmed, columns, -math.inf)
    best = np.argsort(-rimmed[y, x], kind="stable")[:count]
    return y[best] - 1, x[best] - 1
