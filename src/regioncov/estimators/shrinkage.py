"""Ledoit and Wolf's estimators: the sample covariance, shrunk towards a simpler matrix."""

import numpy as np

from ..runtime.arrays import Array, Floats
from ..runtime.blocks import TILE
from ..runtime.compiling import kernel
from ..runtime.lanes import full, lanes, sum_lanes
from .columns import center, products, variances


def towards_constant_correlation(columns: Floats, n: int) -> Floats:
    """The strength is found on standardised columns, since on raw ones it depends on units."""
    center(columns, n)
    deviations = np.sqrt(variances(columns, n))
    varies, d = deviations > 0, columns.shape[1]
    columns *= 1 / np.where(varies, deviations, 1)[:, :, None]
    correlation, fourth = products(columns) / (n - 1), np.empty((2, len(columns), 1, 1))
    _fourth_moments(columns, fourth.reshape(2, -1))
    pairs = varies[:, :, None] & varies[:, None, :] & ~np.eye(d, dtype=bool)
    correlation_sum = _total(correlation * pairs)
    mean = correlation_sum / np.maximum(_total(pairs), 1)
    noise = fourth[0] / (n - 1) - _total(np.square(correlation * pairs))
    drift = fourth[1] / (n - 1) - correlation_sum
    gap = (mean - correlation) * pairs
    distance2 = (n - 1) * _total(gap**2)
    gap *= np.clip((noise - mean * drift) / np.where(distance2 > 0, distance2, np.inf), 0, 1)
    gap += correlation
    shrunk: Floats = gap * (deviations[:, :, None] * deviations[:, None, :])
    return shrunk


def towards_identity(columns: Floats, n: int) -> Floats:
    center(columns, n)
    scatter, d = products(columns) / n, columns.shape[1]
    gap = np.eye(d) * (np.einsum("idd->i", scatter) / d)[:, None, None] - scatter
    lengths2 = np.einsum("idn,idn->in", columns, columns)
    noise = (np.square(lengths2).sum(axis=1)[:, None, None] / n - _total(scatter**2)) / n
    distance2 = _total(gap**2)
    strength = np.clip(noise / np.where(distance2 > 0, distance2, np.inf), 0, 1)
    shrunk: Floats = (scatter + strength * gap) * (n / (n - 1))
    return shrunk


def _total(matrices: Array) -> Floats:
    totals: Floats = matrices.sum(axis=(1, 2), keepdims=True)
    return totals


@kernel
def _fourth_moments(columns: Floats, sums: Floats) -> None:
    """Over samples and all i != j, the sums of y_i^2 y_j^2 and y_i^3 y_j, from sums of powers."""
    for item in range(len(columns)):
        values = lanes(columns[item], TILE)
        squares = cubes = full(values, 0.0)
        for k in range(0, columns.shape[2], TILE):
            s1 = s2 = s3 = s4 = full(values, 0.0)
            for i in range(columns.shape[1]):
                y = values[i, k]
                s1, s2, s3, s4 = s1 + y, s2 + y * y, s3 + y * y * y, s4 + (y * y) * (y * y)
            squares, cubes = squares + (s2 * s2 - s4), cubes + (s3 * s1 - s4)
        sums[0, item], sums[1, item] = sum_lanes(squares), sum_lanes(cubes)
