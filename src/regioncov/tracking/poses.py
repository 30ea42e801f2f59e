"""Where a target is, and sampling a frame there."""

import math
from typing import NamedTuple

import numpy as np

from ..cells.homographies import POSE_SIZE
from ..cells.sampling import Pyramid
from ..media.pictures import Picture
from ..runtime.arrays import Floats, Ints, Singles
from ..runtime.compiling import kernel

_UNUSED_LEVELS = 6  # A window has too many samples to need a pyramid's smallest levels.


class Pose(NamedTuple):
    x: float
    y: float
    spacing: float
    """Pixels between samples, which sets the size."""
    radians: float = 0.0
    stretch: float = 1.0
    """Multiplies the spacing along the target's width, and divides it along its height."""

    def axes(self) -> Floats:
        """The matrix from a step of samples, right and down, to one of pixels."""
        return np.array(self.steps()).reshape(2, 2)

    def steps(self) -> tuple[float, float, float, float]:
        """The entries of `axes`, row by row."""
        cosine, sine = math.cos(self.radians), math.sin(self.radians)
        across, down = self.spacing * self.stretch, self.spacing / self.stretch
        return cosine * across, sine * down, -sine * across, cosine * down

    def moved(self, x: float, y: float) -> "Pose":
        return Pose(self.x + x, self.y + y, *self[2:])


class Neighbourhood(Pyramid):
    """A part of a frame. It samples rows of `Pose`, given in the frame's coordinates."""

    def __init__(
        self, frame: Picture, bounds: tuple[int, int, int, int], tones: tuple[float, float]
    ) -> None:
        super().__init__(frame.cropped(bounds).opaque(), tones)
        self._layout = self._layout[: max(len(self._layout) - _UNUSED_LEVELS, 2)]
        self.bounds, self.to_rgb = bounds, self.colours()

    def levels(self, blurs: Floats) -> Ints:
        """One level for all the poses, so that their responses can be compared."""
        return super().levels(blurs[:1]).repeat(len(blurs), axis=0)

    def frames(self, poses: Floats, blur: Floats | float, rows: int, columns: int) -> Floats:
        slanted = np.zeros((len(poses), POSE_SIZE))
        slanted[:, :4] = poses[:, :4] - (*self.bounds[:2], 0, 0)
        slanted[:, 4] = (poses[:, 4] - 1 / poses[:, 4]) / 2
        return super().frames(slanted, blur, rows, columns)


def warped(maps: Singles, center: Floats, axes: Floats, shape: tuple[int, int]) -> Singles:
    """Bilinear samples of (channels, rows, columns) maps, on the grid that the (2, 2) `axes` span.

    `center` is the grid's x and y from the middle of the maps, whose edges are repeated.
    """
    out = np.empty((len(maps), *shape), np.float32)
    _warp(maps, center[0], center[1], np.ascontiguousarray(axes), out)
    return out


@kernel
def _warp(maps: Singles, right: float, down: float, axes: Floats, out: Singles) -> None:
    channels, height, width = maps.shape
    _, rows, columns = out.shape
    for row in range(rows):
        for column in range(columns):
            u, v = column - (columns - 1) / 2, row - (rows - 1) / 2
            x = (width - 1) / 2 + right + axes[0, 0] * u + axes[0, 1] * v
            y = (height - 1) / 2 + down + axes[1, 0] * u + axes[1, 1] * v
            x, y = min(max(x, 0.0), width - 1.001), min(max(y, 0.0), height - 1.001)
            # Unsigned indices spare the test for negative ones.
            x0, y0, x1, y1 = np.uint32(x), np.uint32(y), np.uint32(x + 1), np.uint32(y + 1)
            a, b = np.float32(x - x0), np.float32(y - y0)
            for k in range(channels):
                upper = maps[k, y0, x0] + a * (maps[k, y0, x1] - maps[k, y0, x0])
                lower = maps[k, y1, x0] + a * (maps[k, y1, x1] - maps[k, y1, x0])
                out[k, row, column] = upper + b * (lower - upper)
