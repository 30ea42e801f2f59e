"""The work on one frame that its targets share."""

import functools

import numpy as np

from ..cells.scene import Scene, as_scene
from ..media.pictures import Picture
from ..runtime.arrays import Floats
from .poses import Neighbourhood

_CELLS_ACROSS = 24  # Corners fall on a grid of a power of two, about this fraction of the reach.


class SharedFrame:
    def __init__(self, picture: Picture, tones: tuple[float, float]) -> None:
        self.picture, self._tones = picture, tones
        self.size = np.array([picture.width, picture.height])
        self._places: list[Neighbourhood] = []

    @functools.cached_property
    def scene(self) -> Scene:
        return as_scene(self.picture)

    def expect(self, reaches: Floats) -> None:
        """Prepare one neighbourhood for all these boxes, if that is less than one for each."""
        corners = np.clip(reaches.reshape(-1, 2, 2), 0, self.size)
        both = np.array([corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)])
        if np.diff(both, axis=0).prod() < np.diff(corners, axis=1).prod(axis=2).sum():
            self.around(both.ravel())

    def around(self, reach: Floats) -> Neighbourhood:
        """A neighbourhood that holds as much of this box as the frame does."""
        x0, y0, x1, y1 = np.clip(reach.reshape(2, 2), 0, self.size).ravel().astype(int).tolist()
        for place in self._places:
            left, top, right, bottom = place.bounds
            if left <= x0 and top <= y0 and x1 <= right and y1 <= bottom:
                return place
        # Corners on a coarse grid keep the pyramid's levels from shifting between frames.
        grid = 1 << (min(x1 - x0, y1 - y0) // _CELLS_ACROSS).bit_length()
        bounds = x0 // grid * grid, y0 // grid * grid, x1 + 1, y1 + 1
        self._places.append(Neighbourhood(self.picture, bounds, self._tones))
        return self._places[-1]
