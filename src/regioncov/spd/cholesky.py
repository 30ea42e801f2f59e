"""Cholesky factors in SIMD lanes, and the repair of singular matrices.

Every matrix argument is a `triangle` view: one lower triangle in each lane.
"""

from ..runtime.compiling import step
from ..runtime.elementary import LN2, log, maximum
from ..runtime.lanes import Lanes, View, any_lane, full, split_exponent, sqrt, where

SINGULAR = 1e-9
"""A feature is dependent when the others leave less than this fraction of its variance."""

ZERO_VARIANCE = 1e-12
"""What a variance of zero becomes, as a fraction of the matrix's largest."""

_RIDGE_GROWTH = 100.0
_ATTEMPTS = 4  # The last ridge, 1e-5, covers matrices that were rounded to float32.


@step
def cholesky(matrix: View, ridge: Lanes, factor: View, d: int) -> Lanes:
    """Factor `matrix` with its diagonal times 1 + ridge; return the lanes that are singular."""
    least_fraction = where(ridge > 0.0, 0.5 * ridge, SINGULAR)
    singular = ridge < 0.0
    for j in range(d):
        variance = matrix[j, j]
        pivot = variance + variance * ridge
        for k in range(j):
            pivot -= factor[j, k] * factor[j, k]
        positive = pivot > least_fraction * variance
        singular |= ~positive
        root = sqrt(where(positive, pivot, variance))
        factor[j, j] = root
        inverse = where(singular, 0.0, 1.0 / root)
        for i in range(j + 1, d):
            value = matrix[i, j]
            for k in range(j):
                value -= factor[i, k] * factor[j, k]
            factor[i, j] = value * inverse
    return singular


@step
def fill_zero_variances(matrix: View, d: int) -> Lanes:
    """Give constant features a tiny variance; return the lanes with a clearly negative one."""
    largest = full(matrix, 0.0)
    for j in range(d):
        largest = maximum(matrix[j, j], largest)
    least = ZERO_VARIANCE * largest
    filler = where(largest > 0.0, least, ZERO_VARIANCE)
    negative = largest < 0.0
    for j in range(d):
        negative |= matrix[j, j] < -least
        matrix[j, j] = where(matrix[j, j] > 0.0, matrix[j, j], filler)
    return negative


@step
def repair_and_factor(matrix: View, factor: View, d: int) -> Lanes:
    """Make `matrix` positive definite and factor it; return the lanes that are indefinite.

    The ridge is a fraction of each variance, so that the repair does not depend on units.
    """
    negative = fill_zero_variances(matrix, d)
    ridge = full(matrix, 0.0)
    singular = negative
    for _ in range(_ATTEMPTS):
        singular = cholesky(matrix, ridge, factor, d)
        if not any_lane(singular):
            break
        ridge = where(singular, maximum(ridge * _RIDGE_GROWTH, SINGULAR), ridge)
    for j in range(d):
        matrix[j, j] += matrix[j, j] * ridge
    return singular | negative


@step
def log_det_of_midpoint(a: View, b: View, work: View, d: int) -> Lanes:
    """ln det((A + B) / 2), by elimination without square roots."""
    mantissa, exponent = full(a, 1.0), full(a, 0.0)
    for i in range(d):
        # Row i holds L D while it is solved for, then L. The diagonal holds 1 / D.
        for j in range(i):
            value = a[i, j] + b[i, j]
            for k in range(j):
                value -= work[i, k] * work[j, k]
            work[i, j] = value
        pivot = a[i, i] + b[i, i]
        for j in range(i):
            multiplier = work[i, j] * work[j, j]
            pivot -= multiplier * work[i, j]
            work[i, j] = multiplier
        work[i, i] = 1.0 / pivot
        # One logarithm of a product, whose exponent is set aside so that it cannot overflow.
        mantissa, gained = split_exponent(mantissa * abs(pivot))
        exponent += gained - 1.0
    return log(mantissa) + LN2 * exponent


@step
def whiten(a: View, b: View, result: View, d: int) -> None:
    """Solve A X = B for lower-triangular factors. Equal factors give exactly the identity."""
    for i in range(d):
        inverse = 1.0 / a[i, i]
        for j in range(i):
            value = b[i, j]
            for k in range(j, i):
                value -= a[i, k] * result[k, j]
            result[i, j] = value * inverse
        result[i, i] = where(a[i, i] == b[i, i], 1.0, b[i, i] * inverse)


@step
def times_transpose(factor: View, result: View, d: int) -> None:
    """X X' for a lower-triangular X."""
    for i in range(d):
        for j in range(i + 1):
            value = factor[i, 0] * factor[j, 0]
            for k in range(1, j + 1):
                value += factor[i, k] * factor[j, k]
            result[i, j] = value
