"""`covariance`, and the table of estimators."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.arrays import Floats, plain, real_array
from ..runtime.pool import for_slices
from .columns import center, products, sample_covariances, to_columns
from .medians import comedian, comedian_raw
from .ranks import kendall, scaled, spearman
from .shrinkage import towards_constant_correlation, towards_identity

MAX_FEATURES = 20_000
VALUES_PER_TASK = 2**17


def _sample(columns: Floats, n: int) -> Floats:
    center(columns, n)
    return products(columns) / (n - 1)


ESTIMATORS: dict[str, Callable[[Floats, int], Floats]] = {
    "sample": _sample,
    "spearman": partial(scaled, spearman, robust=False),
    "spearman-mad": partial(scaled, spearman, robust=True),
    "kendall": partial(scaled, kendall, robust=False),
    "kendall-mad": partial(scaled, kendall, robust=True),
    "comedian": comedian,
    "comedian-raw": comedian_raw,
    "ledoit-wolf": towards_constant_correlation,
    "ledoit-wolf-identity": towards_identity,
}
"""Each takes a batch of columns, which it overwrites, and the number of samples."""


def check_estimator(estimator: str, metric: str | None = None) -> None:
    if estimator not in ESTIMATORS:
        raise ValueError(f"Unknown estimator {estimator!r}. Choose from {', '.join(ESTIMATORS)}.")
    if metric is not None and not suits(estimator, metric):
        raise ValueError(
            f'"{estimator}" gives indefinite matrices, which only the metric "euclid" can compare. '
            'Use that, or the estimator "comedian".'
        )


def suits(estimator: str, metric: str) -> bool:
    return estimator != "comedian-raw" or metric == "euclid"


def covariance(samples: ArrayLike, *, estimator: str = "sample") -> Floats:
    """Estimate the covariance of each set of samples.

    Parameters
    ----------
    samples : (..., n, d) array
        Rows are samples and columns are features.
    estimator : str
        `sample` divides by n - 1. `spearman` and `kendall` are the rank correlation times both
        standard deviations, or with `-mad` both scaled median absolute deviations. `comedian`
        uses medians throughout; `comedian-raw` is its unrepaired form, which may be indefinite.
        `ledoit-wolf` shrinks towards constant correlation, and `ledoit-wolf-identity` towards a
        multiple of the identity.

    Returns
    -------
    (..., d, d) ndarray

    Examples
    --------
    >>> covariance([[1, 1], [2, 2], [3, 3], [4, 4], [5, 900]], estimator="comedian-raw")
    array([[1., 1.],
           [1., 1.]])
    """
    check_estimator(estimator)
    array = real_array(samples, "samples")
    if array.ndim < 2 or array.shape[-2] < 2 or array.shape[-1] < 1:
        raise ValueError(f"samples must be (..., n, d) with two rows or more, not {array.shape}.")
    *leading, n, d = array.shape
    if d > MAX_FEATURES:
        raise ValueError(f"There are {d} columns; the limit is {MAX_FEATURES:,}. Rows are samples.")
    flat = array.reshape(-1, n, d)
    matrices = np.empty((len(flat), d, d))

    def work(part: slice) -> None:
        batch = plain(flat[part])
        if estimator == "sample":  # What is not finite shows in the result, at no cost.
            matrices[part] = sample_covariances(batch)
        finite = np.isfinite(matrices[part] if estimator == "sample" else batch).all()
        if not finite and len(faults := np.argwhere(~np.isfinite(array))):
            raise ValueError(
                f"samples{faults[0].tolist()} is NaN or infinite. Drop or fill in such rows."
            )
        if estimator != "sample":
            matrices[part] = ESTIMATORS[estimator](to_columns(batch), n)

    values = VALUES_PER_TASK * (16 if estimator == "sample" else 1)
    for_slices(work, len(flat), max(1, values // (d * max(n, d))))
    if not np.isfinite(matrices).all():
        raise ValueError("The samples are so large that their products overflow. Rescale them.")
    return matrices.reshape(*leading, d, d)
