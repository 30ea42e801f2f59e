"""The detector's first stage: linear filters on cell maps, at every place and size."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from ..cells.descriptor import STRIDE, cell_maps
from ..cells.sampling import Pyramid
from ..cells.scene import blur_at, upright_poses
from ..runtime.arrays import Floats, Ints, Singles, aligned
from ..runtime.compiling import kernel
from ..runtime.lanes import full, lanes
from ..runtime.pool import imap

SIDE = 10
"""Cells along the side of a square object."""
CHANNELS = 16

_MARGIN = 1
_WIDTH = 64
_TILE = 192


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
        blur = blur_at(poses[:, 2])
        return cell_maps(view.pyramid, poses, blur, shape, view.colours, self.whitening)[:, :-1]


def scan(
    view: View, layout: Layout, filters: list[Singles], spacings: Floats, count: int
) -> tuple[Windows, Floats]:
    """The `count` highest peaks and their responses. A filter is flat, and ends with its bias."""
    shapes = [layout.shape(kind) for kind in range(len(filters))]
    tall, wide = np.max(shapes, axis=0).tolist()
    room = np.array([view.pyramid.picture.width, view.pyramid.picture.height])

    def peaks(tile: tuple[float, int, int]) -> Floats:
        spacing, left, top = tile
        pitch = STRIDE * spacing
        columns, rows = np.minimum(np.ceil(room / pitch).astype(int) - [left, top], _TILE).tolist()
        shape = (rows + tall - 1, columns + wide - 1)
        center = pitch * np.array([[left + columns / 2, top + rows / 2]])
        planes = aligned(CHANNELS, (shape[0] + 1) * shape[1] + _WIDTH, dtype=np.float32, zero=True)
        cells = layout.cells(view, upright_poses(center, spacing), shape)
        planes[:, : shape[0] * shape[1]] = cells.reshape(CHANNELS, -1)
        found = []
        for kind, (weights, (height, width)) in enumerate(zip(filters, shapes, strict=True)):
            out = aligned(rows * shape[1] + _WIDTH, dtype=np.float32)
            start = (tall - height) // 2 * shape[1] + (wide - width) // 2
            _correlate(planes, start, shape[1], weights[:-1].reshape(-1, height, width), out)
            scores = out[:-_WIDTH].reshape(rows, -1)[:, :columns]
            y, x = np.nonzero(scores == maximum_filter(scores, 3))
            best = np.argsort(-scores[y, x], kind="stable")[:count]
            offset = 0.5 - np.array([wide - width, tall - height]) % 2 / 2
            centers = pitch * (np.column_stack([x[best] + left, y[best] + top]) + offset)
            response = scores[y[best], x[best]] + weights[-1]
            rows_of = np.column_stack(
                [upright_poses(centers, spacing), 0 * response + kind, response]
            )
            half = 0.35 * pitch * layout.extent(kind)
            found.append(rows_of[((centers >= half) & (centers <= room - half)).all(axis=1)])
        return np.concatenate(found)

    tiles = [
        (spacing, left, top)
        for spacing in spacings.tolist()
        for top in range(0, math.ceil(room[1] / (STRIDE * spacing)), _TILE)
        for left in range(0, math.ceil(room[0] / (STRIDE * spacing)), _TILE)
    ]
    table = np.concatenate([np.empty((0, 6)), *imap(peaks, tiles)])
    table = table[np.argsort(-table[:, 5], kind="stable")[:count]]
    return Windows(table[:, :4].copy(), table[:, 4].astype(np.int64)), table[:, 5]


@kernel
def _correlate(planes: Singles, start: int, stride: int, taps: Singles, out: Singles) -> None:
    values, result = lanes(planes, _WIDTH), lanes(out, _WIDTH)
    for k in range(0, len(out) - _WIDTH, _WIDTH):
        total = full(values, 0.0)
        for channel in range(len(taps)):
            for y in range(taps.shape[1]):
                first = start + k + y * stride
                for x in range(taps.shape[2]):
                    total += taps[channel, y, x] * values[channel, first + x]
        result[k] = total
