"""Grids of learnt features over parts of an image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ...media.resizing import resize
from ...runtime.arrays import Array, Floats, Singles
from . import settings
from .network import PATCH, Network


@dataclass(frozen=True, eq=False)
class Tokens:
    """What the network makes of a window."""

    grid: Singles
    """(rows, columns, WIDTH), a unit vector for each patch."""
    colours: Singles
    """(rows, columns, 3): each patch's mean RGB, from 0 to 1."""
    window: Floats
    """The box that the grid covers in its image."""

    @classmethod
    def of(cls, network: Network, image: Image.Image, window: Floats, count: float) -> Tokens:
        """Resample a window to about `count` square patches, and run the network on it."""
        return cls.on_grid(network, image, window, *grid_size(window[2:] - window[:2], count))

    @classmethod
    def on_grid(
        cls, network: Network, image: Image.Image, window: Floats, columns: int, rows: int
    ) -> Tokens:
        x0, y0, x1, y1 = np.clip(window, 0, image.size * 2).tolist()  # Rounding may overshoot.
        size, method = (PATCH * columns, PATCH * rows), Image.Resampling.BICUBIC
        shown = image.resize(size, method, (x0, y0, x1, y1), reducing_gap=3)
        tokens, axes = network(np.asarray(shown)), network.position_axes
        patches = unit(tokens - tokens @ axes.T @ axes).reshape(rows, columns, -1)
        colours = np.asarray(shown.reduce(PATCH), np.float32) / np.float32(255)
        return cls(patches, colours, window)

    @property
    def vectors(self) -> Singles:
        return self.grid.reshape(-1, self.grid.shape[2])

    @property
    def shape(self) -> tuple[int, int]:
        return self.grid.shape[0], self.grid.shape[1]

    @property
    def pitch(self) -> Floats:
        """The image's pixels from one token to the next, across and down."""
        pitch: Floats = (self.window[2:] - self.window[:2]) / self.shape[::-1]
        return pitch

    def in_pixels(self, boxes: Floats) -> Floats:
        pixels: Floats = boxes * np.tile(self.pitch, 2) + np.tile(self.window[:2], 2)
        return pixels

    def in_tokens(self, boxes: Floats) -> Floats:
        tokens: Floats = (boxes - np.tile(self.window[:2], 2)) / np.tile(self.pitch, 2)
        return tokens

    def coverage(self, box: Floats) -> Floats:
        """(rows, columns): how much of each patch lies in a box of pixels."""
        x0, y0, x1, y1 = self.in_tokens(box)
        return np.outer(covered(y0, y1, self.shape[0]), covered(x0, x1, self.shape[1]))


def covered(starts: ArrayLike, stops: ArrayLike, count: int) -> Floats:
    """(..., count): how much of each unit step along an axis lies in each interval."""
    before, after = (np.subtract.outer(ends, np.arange(count)) for ends in (starts, stops))
    shares: Floats = np.clip(after, 0, 1) - np.clip(before, 0, 1)
    return shares


def part_weights(starts: Floats, length: float, count: int) -> Floats:
    """(PARTS, ..., count) weights that average over each equal part of each interval."""
    step = length / settings.PARTS
    edges = np.add.outer(step * np.arange(settings.PARTS), starts)
    return covered(edges, edges + step, count) / step


def mostly(shares: Floats) -> Array:
    """The patches with at least half the largest share, so that there is always one."""
    chosen: Array = shares >= shares.max() / 2
    return chosen


def grid_size(size: Floats, count: float) -> tuple[int, int]:
    """Columns and rows. A sliver is stretched, so that it has a middle and keeps to the count."""
    least = 3
    sides = np.clip(np.rint(size * np.sqrt(count / size.prod())), least, max(count // least, least))
    return int(sides[0]), int(sides[1])


def whole(image: Image.Image) -> Floats:
    return np.array([0, 0, *image.size], np.float64)


def unit(vectors: Array) -> Singles:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    scaled: Singles = (vectors / np.maximum(lengths, 1e-9)).astype(np.float32)
    return scaled


def rescaled(values: Array, shape: Sequence[int]) -> Floats:
    """A map at another size: averaged where it shrinks, and interpolated where it grows."""
    method = Image.Resampling.BOX if values.size > np.prod(shape) else Image.Resampling.BILINEAR
    return resize(values, shape[1], shape[0], method).astype(np.float64)
