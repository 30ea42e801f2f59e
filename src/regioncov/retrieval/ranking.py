"""Searching an index's rows once they are in memory."""

import functools
from collections.abc import Callable

import numpy as np

from ..media.pictures import Picture
from ..runtime.arrays import Array, Floats, Ints
from ..runtime.pool import for_slices
from ..spd.distances import distance
from ..spd.neighbors import Neighbors, smallest
from ..spd.stacks import unpack
from .recipes import Recipe
from .signatures import LOOK, OUTER, QueryDescriptors

_ROWS_AT_ONCE = 512


class Contents:
    """The ids and rows of an index at one moment."""

    def __init__(self, recipe: Recipe, ids: Ints, rows: Array) -> None:
        self.recipe, self.ids, self._rows = recipe, ids, rows
        self._neighbors: Neighbors | None = None
        self._searches = 0

    def nearest(self, picture: Picture, k: int) -> tuple[Floats, Ints]:
        """The distances and places of the `k` nearest rows, exactly."""
        if self.recipe.is_default:
            return self._scan(QueryDescriptors(picture).distances, k, _ROWS_AT_ONCE)
        return self.nearest_to(unpack(self.recipe.row(picture), self.recipe.d), k)

    def nearest_to(self, matrix: Floats, k: int) -> tuple[Floats, Ints]:
        self._searches += 1
        metric, d = self.recipe.metric, self.recipe.d
        if self._searches == 1:  # Bounds take longer to prepare than one search takes without.
            return self._scan(
                lambda rows: distance(matrix, unpack(rows, d), metric=metric), k, 4096
            )
        self._neighbors = self._neighbors or Neighbors(unpack(self._rows, d), metric=metric)
        distances, places = self._neighbors.query(matrix, min(k, len(self.ids)))
        return distances[0], places[0]

    def _scan(self, measure: Callable[[Array], Floats], k: int, size: int) -> tuple[Floats, Ints]:
        distances = np.empty(len(self._rows))

        def work(part: slice) -> None:
            distances[part] = measure(self._rows[part])

        for_slices(work, len(distances), size)
        places = smallest(distances, k)
        return distances[places], places

    def apart(self, first: int, second: int) -> float:
        """The distance between two whole images, by their ids."""
        a, b = self._rows[[self._places[first], self._places[second]]]
        if self.recipe.is_default:
            return float(np.linalg.norm(np.concatenate([(a - b)[OUTER], (a - b)[LOOK]])))
        d = self.recipe.d
        return float(distance(unpack(a, d), unpack(b, d), metric=self.recipe.metric))

    @functools.cached_property
    def _places(self) -> dict[int, int]:
        return {key: place for place, key in enumerate(self.ids.tolist())}
