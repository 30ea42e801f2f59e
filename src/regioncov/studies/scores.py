"""The figures that experiments are judged by."""

from collections.abc import Sequence

import numpy as np

from ..runtime.arrays import Array, Floats

OVERLAPS = np.arange(20) / 20
_RESAMPLES = 2000


def successes(overlaps: Sequence[float]) -> Array:
    """(cases, 20): whether each IoU is above 0, 0.05, ... 0.95. Their mean is the AUC."""
    passed: Array = np.asarray(overlaps)[:, None] > OVERLAPS
    return passed


def interval(values: Floats, groups: Sequence[str]) -> tuple[float, float]:
    """A 95% interval for the mean. Whole groups are resampled, since their cases are alike."""
    labels = np.unique(groups, return_inverse=True)[1]
    sums, counts = np.bincount(labels, values), np.bincount(labels)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(sums), size=len(sums)) for _ in range(_RESAMPLES))
    low, high = np.quantile(
        [sums[draw].sum() / counts[draw].sum() for draw in draws], [0.025, 0.975]
    )
    return float(low), float(high)


def pareto_front(points: Floats) -> Array:
    """Mark the (n, 2) points that no other is as low as in both ways and lower than in one."""
    distinct, which = np.unique(points, axis=0, return_inverse=True)
    lowest_before = np.minimum.accumulate(np.append(np.inf, distinct[:-1, 1]))
    marks: Array = (distinct[:, 1] < lowest_before)[which]
    return marks


def average_precisions(wanted: Floats, others: Floats) -> Floats:
    """(2, queries): the usual average precision among the first K, and the one over the hits there.

    Rows hold each query's distances to its K wanted items, and to others. Those win a tie.
    """
    count = wanted.shape[1]
    hits = np.arange(1, count + 1)
    ahead = (
        np.searchsorted(np.sort(rest), np.sort(own), "right")
        for own, rest in zip(wanted, others, strict=True)
    )
    ranks = hits + np.array(list(ahead))
    total = np.where(ranks <= count, hits / ranks, 0).sum(axis=1)
    return np.array([total / count, total / np.maximum((ranks <= count).sum(axis=1), 1)])
