"""The k nearest of a stream of matrices, pruned by a bound from the Stein divergence."""

import math

import numpy as np

from ..runtime.arrays import Floats, Ints
from .distance_kernel import measure_pairs, measure_table
from .neighbors import smallest
from .prepared_rows import prepare_packed, scratch_for
from .stacks import LOGDET, RIEMANN


class Shortlist:
    """Keeps the `size` nearest (matrix, target) pairs offered. Pruning never changes which."""

    def __init__(self, targets: Floats, d: int, metric: int, size: int) -> None:
        self._d, self._metric, self._size = d, metric, size
        self._scratch = scratch_for(d)
        self._targets = prepare_packed(targets, metric, self._scratch)
        self._stein_targets = prepare_packed(targets, LOGDET, self._scratch)
        self.radius = math.inf
        self._kept = [(np.empty(0), np.empty(0, np.int64))]
        self._count = 0

    def offer(self, triangles: Floats, labels: Ints, targets: slice) -> None:
        """Compare packed matrices with some targets. A pair's label adds the target's index."""
        first = targets.start
        if self._metric == RIEMANN and self.radius < math.inf:
            rows = prepare_packed(triangles, LOGDET, self._scratch)
            stein = measure_table(self._stein_targets[targets], rows, LOGDET, self._scratch)
            which, index = np.divmod(np.flatnonzero(stein <= self._stein_limit()), len(rows))
            which += first
            rows = prepare_packed(triangles[index], RIEMANN, self._scratch)
            each = np.arange(len(rows))
            found = measure_pairs(self._targets, which, rows, each, RIEMANN, self._scratch)
            self.add(found, labels[index] + which)
        else:
            rows = prepare_packed(triangles, self._metric, self._scratch)
            table = measure_table(self._targets[targets], rows, self._metric, self._scratch)
            which = first + np.arange(len(table))
            self.add(table.ravel(), (labels + which[:, None]).ravel())

    def _stein_limit(self) -> float:
        """Invert riemann >= 2 sqrt(d) arccosh(exp(S / d)), with a margin for rounding."""
        half = self.radius / (2 * math.sqrt(self._d))
        stein = self._d * (half + math.log1p(math.exp(-2 * half)) - math.log(2))
        return math.sqrt(stein * (1 + 1e-6) + 1e-5)

    def add(self, distances: Floats, labels: Ints) -> None:
        close = distances <= self.radius
        self._kept.append((distances[close], labels[close]))
        self._count += len(self._kept[-1][0])
        if self._count >= 1.5 * self._size:
            self.best()

    def best(self) -> tuple[Floats, Ints]:
        """The distances and labels so far, nearest first; of equal distances, the lowest label."""
        distances, labels = (np.concatenate(part) for part in zip(*self._kept, strict=True))
        by_label = np.argsort(labels)
        order = by_label[smallest(distances[by_label], self._size)]
        self._kept, self._count = [(distances[order], labels[order])], len(order)
        if len(order) == self._size:
            self.radius = float(distances[order[-1]])
        return self._kept[0]
