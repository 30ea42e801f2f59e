"""Success curves, bootstrap intervals, Pareto fronts and average precision."""

from collections.abc import Sequence

import numpy as np

from ..runtime.arrays import Array, Floats

OVERLAPS = np.arange(20) / 20
_RESAMPLES, _BATCH = 2000, 100
_FEWEST_GROUPS = 5  # With fewer, resampling gives intervals that are far too narrow.


def successes(overlaps: Sequence[float]) -> Array:
    """(cases, 20): whether each IoU is above 0, 0.05, ... 0.95. Their mean is the AUC."""
    passed: Array = np.asarray(overlaps)[:, None] > OVERLAPS
    return passed


def interval(values: Floats, groups: Sequence[object]) -> Floats:
    """The two ends of a 95% bootstrap interval for the mean along the first axis.

    Whole groups are resampled, since their cases are alike.
    """
    labels = np.unique(np.asarray(groups), return_inverse=True)[1]
    counts = np.bincount(labels)
    sums = np.zeros((len(counts), *values.shape[1:]))
    np.add.at(sums, labels, values)
    rng = np.random.default_rng(0)
    chances = np.full(len(counts), 1 / len(counts))
    # How often each group is drawn, for a batch of resamples at a time.
    batches = (rng.multinomial(len(counts), chances, _BATCH) for _ in range(_RESAMPLES // _BATCH))
    means = np.concatenate([(drawn / (drawn @ counts)[:, None]) @ sums for drawn in batches])
    ends: Floats = np.quantile(means, [0.025, 0.975], axis=0)
    return ends


def significant_lead(leads: Floats, groups: Sequence[object]) -> Array:
    """Whether one setting's mean lead over another, case by case, is significantly above 0."""
    clear: Array = (interval(leads, groups)[0] > 0) & (len(set(groups)) >= _FEWEST_GROUPS)
    return clear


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
