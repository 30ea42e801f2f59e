"""Medians by counting, and the comedian estimators that are built on them."""

import math

import numpy as np

from ..runtime.arrays import Floats, aligned
from ..runtime.blocks import LANES
from ..runtime.compiling import inline, kernel, step
from ..runtime.elementary import maximum, minimum
from ..runtime.lanes import full, lanes, max_lane, sum_lanes, where
from ..runtime.pool import for_slices
from ..runtime.products import ROWS, row_products

_NEGLIGIBLE = 1e-9
_VALUES_PER_TASK = 2**22


def deviations_from_medians(columns: Floats, n: int) -> Floats:
    """Subtract each column's median in place; return the median absolute deviations (MADs)."""
    mads = np.empty(columns.shape[:2])
    _center_on_medians(columns.reshape(mads.size, -1), n, aligned(columns.shape[2]), mads.ravel())
    return mads


def robust_scales(columns: Floats, n: int) -> Floats:
    """As `deviations_from_medians`; where most values are equal, the mean absolute deviation."""
    mads = deviations_from_medians(columns, n)
    means = np.abs(columns).sum(axis=2) / n
    return np.where(mads > _NEGLIGIBLE * means, mads, means)


def comedian_raw(columns: Floats, n: int) -> Floats:
    deviations_from_medians(columns, n)
    return _median_products(columns, n)


def comedian(columns: Floats, n: int) -> Floats:
    """Keep the raw comedian's axes and measure the spread along them, which cannot be negative."""
    scales = robust_scales(columns, n)
    columns /= np.where(scales > 0, scales, 1)[:, :, None]
    axes = np.linalg.eigh(_median_products(columns, n))[1]
    items, d, _ = columns.shape
    rows = np.zeros((items, d + -d % ROWS, d))
    rows[:, :d] = axes.transpose(0, 2, 1)
    turned = np.zeros_like(columns)
    _turn(rows, columns, turned)
    factor = scales[:, :, None] * axes * deviations_from_medians(turned, n)[:, None, :]
    matrices = factor @ factor.transpose(0, 2, 1)
    symmetric: Floats = 0.5 * (matrices + matrices.transpose(0, 2, 1))
    return symmetric


def _median_products(deviations: Floats, n: int) -> Floats:
    items, d, length = deviations.shape
    matrices = np.empty((items, d, d))

    def work(rows: slice) -> None:
        _fill_rows(deviations, n, rows.start, rows.stop, aligned(length), matrices)

    for_slices(work, d, max(1, _VALUES_PER_TASK // (items * d * n)))
    return matrices


@inline
def _split(values: Floats, n: int, pivot: float) -> tuple[float, float, float]:
    """How many values are at most `pivot`, the largest of those, and the least of the others."""
    view = lanes(values, LANES)
    count, below, above = full(view, 0.0), full(view, -np.inf), full(view, np.inf)
    for k in range(0, n, LANES):
        value = view[k]
        low = value <= pivot
        count = where(low, count + 1.0, count)
        below, above = (
            where(low, maximum(value, below), below),
            where(low, above, minimum(value, above)),
        )
    return sum_lanes(count), max_lane(below), -max_lane(-above)


@step
def _median(values: Floats, n: int) -> float:
    """Close in on the middle by counting, which vectorises where partitioning does not.

    Each pivot is where the counts so far say that the middle should be. The padding is overwritten.
    """
    view = lanes(values, LANES)
    for k in range(n, n + -n % LANES):
        values[k] = values[0]
    least = most = view[0]
    for k in range(LANES, n, LANES):
        least, most = minimum(view[k], least), maximum(view[k], most)
    values[n:] = np.inf
    low: float = -max_lane(-least)
    high, under, within = max_lane(most), 0.0, float(n)
    wanted, before, count_before = (n + 1) // 2, np.nan, 0.0
    a, b, c = values[n // 4], values[n // 2], values[3 * n // 4]
    pivot = 0.0 if low < 0 < high else max(min(a, b), min(max(a, b), c))
    for attempt in range(3 * n + 9):
        if not low < high:
            break
        pivot = pivot if low <= pivot < high else low
        count, below, above = _split(values, n, pivot)
        if count == wanted:
            return below if n % 2 else 0.5 * (below + above)
        if count < wanted:
            low, under = above, count
        else:
            high, within = below, count
        secant = pivot + (wanted - count) * (pivot - before) / (count - count_before)
        before, count_before = pivot, count
        if attempt > 8 and attempt % 2:  # Slow going: halve the range, or its orders of magnitude.
            one_sign = low > 0 or high < 0
            pivot = (
                math.copysign(math.sqrt(abs(low)) * math.sqrt(abs(high)), low)
                if one_sign
                else 0.5 * (low + high)
            )
        elif low <= secant < high:
            pivot = secant
        else:
            pivot = low + (high - low) * (wanted - under) / (within - under)
    return low


@kernel
def _center_on_medians(columns: Floats, n: int, work: Floats, mads: Floats) -> None:
    for index in range(len(columns)):
        column = columns[index]
        for k in range(n):
            work[k] = column[k]
        middle = _median(work, n)
        for k in range(n):
            column[k] -= middle
            work[k] = abs(column[k])
        mads[index] = _median(work, n)


@kernel
def _fill_rows(
    deviations: Floats, n: int, first: int, end: int, work: Floats, matrices: Floats
) -> None:
    product = lanes(work, LANES)
    for item in range(len(deviations)):
        columns = lanes(deviations[item], LANES)
        for j in range(end):
            for i in range(max(j, first), end):
                for k in range(0, n, LANES):
                    product[k] = columns[i, k] * columns[j, k]
                matrices[item, i, j] = matrices[item, j, i] = _median(work, n)


@kernel
def _turn(rows: Floats, columns: Floats, turned: Floats) -> None:
    _, d, length = columns.shape
    for item in range(len(columns)):
        for k in range(0, length - LANES + 1, LANES):
            for first in range(0, d, ROWS):
                values = row_products(rows[item], first, lanes(columns[item], LANES), k)
                for row in range(min(ROWS, d - first)):
                    lanes(turned[item], LANES)[first + row, k] = values[row]
