"""Searching an index's rows once they are in memory."""

from collections.abc import Callable

import numpy as np

from ..media.pictures import Picture
from ..runtime.arrays import Array, Floats, Ints, Progress
from ..runtime.pool import for_slices, imap
from ..spd.distances import distance, pairwise_distances
from ..spd.euclidean import VectorBlocks
from ..spd.neighbors import Neighbors, smallest
from ..spd.stacks import LOGDET, metric_code, unpack
from .recipes import Recipe
from .signatures import LOOK, OUTER, Probe

_NEAR_SIGNATURES = 0.7
_NEAR_PER_FEATURE = 0.1
_ROWS_AT_ONCE, _COLUMNS_AT_ONCE = 256, 4096


class Contents:
    """The ids and rows of an index at one moment."""

    def __init__(self, recipe: Recipe, ids: Ints, rows: Array) -> None:
        self.recipe, self.ids, self._rows = recipe, ids, rows
        self._neighbors: Neighbors | None = None
        self._searches = 0

    def only(self, places: Ints) -> "Contents":
        return Contents(self.recipe, self.ids[places], self._rows[places])

    def nearest(self, picture: Picture, k: int) -> tuple[Floats, Ints]:
        """The distances and places of the `k` nearest rows, exactly."""
        if self.recipe.is_default:
            return self._scan(Probe(picture).distances, k, 2 * _ROWS_AT_ONCE)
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

    def groups(self, threshold: float | None, progress: Progress | None) -> list[Ints]:
        """The places of pictures that a chain of near pairs joins."""
        from scipy.sparse import coo_array, csgraph

        count, limit = len(self.ids), self._near() if threshold is None else threshold
        if self.recipe.is_default:
            vectors = np.hstack([self._rows[:, OUTER], self._rows[:, LOOK]])
            vectors -= vectors.mean(axis=0)
            blocks = VectorBlocks(vectors, np.float32)

        def near(rows: slice, columns: slice) -> Array:
            if self.recipe.is_default:
                return (
                    blocks.squared_distances(vectors[rows], columns, 1e-5)[
                        :, : columns.stop - columns.start
                    ]
                    <= limit**2
                )
            first, second = (unpack(self._rows[part], self.recipe.d) for part in (rows, columns))
            return pairwise_distances(first, second, metric=self.recipe.metric) <= limit

        def links(top: int) -> Ints:
            """Enough pairs to join what is near: a thousand copies need no million links."""
            pairs = []
            for left in range(top, count, _COLUMNS_AT_ONCE):
                table = near(
                    slice(top, top + _ROWS_AT_ONCE),
                    slice(left, min(left + _COLUMNS_AT_ONCE, count)),
                )
                if table.any():
                    row, column = np.nonzero(table)
                    graph = coo_array(
                        (np.ones(len(row)), (row, column + len(table))), (sum(table.shape),) * 2
                    )
                    labels = csgraph.connected_components(graph, directed=False)[1]
                    places = np.concatenate(
                        [top + np.arange(len(table)), left + np.arange(table.shape[1])]
                    )
                    leaders = places[np.unique(labels, return_index=True)[1]][labels]
                    pairs.append(np.array([places, leaders])[:, places != leaders])
            return np.hstack([np.empty((2, 0), np.int64), *pairs])

        found, tops = [], range(0, count, _ROWS_AT_ONCE)
        for done, pairs in enumerate(imap(links, tops), 1):
            found.append(pairs)
            if progress:
                progress(done, len(tops))
        first, second = np.hstack(found)
        labels = csgraph.connected_components(
            coo_array((np.ones(len(first)), (first, second)), (count, count)), directed=False
        )[1]
        grouped = np.flatnonzero(np.bincount(labels)[labels] > 1)
        grouped = grouped[np.argsort(labels[grouped], kind="stable")]
        return (
            np.split(grouped, np.flatnonzero(np.diff(labels[grouped])) + 1) if len(grouped) else []
        )

    def _near(self) -> float:
        if self.recipe.is_default:
            return _NEAR_SIGNATURES
        if self.recipe.metric == "euclid":
            raise ValueError('"euclid" has no natural unit, so duplicates need a threshold.')
        stein = metric_code(self.recipe.metric) == LOGDET
        return float(_NEAR_PER_FEATURE * (self.recipe.d / (8 if stein else 1)) ** 0.5)
