"""Eigenvalues in SIMD lanes: reduction to tridiagonal form, then root-free QR sweeps."""

from ..runtime.compiling import inline, step
from ..runtime.elementary import log, maximum, minimum
from ..runtime.lanes import Lanes, View, any_lane, full, sqrt, where

_TINY = 1e-50
_MAX_SWEEPS = 30
_TOLERANCE = 1e-13

_SAFE_SPREAD = 1e7
"""Eigenvalues err by a fraction of the largest, so past this ratio the smallest may be rough."""


@step
def tridiagonalize(a: View, diagonal: View, squares: View, d: int) -> None:
    """Reduce `a` by reflections, last row first. `squares[i]` is the square of entry (i + 1, i)."""
    p = diagonal  # Its leading entries are free until their turn comes.
    for i in range(d - 1, 1, -1):
        norm2 = full(a, 0.0)
        for k in range(i):
            norm2 += a[i, k] * a[i, k]
        last = a[i, i - 1]
        norm = where(last < 0.0, -sqrt(norm2), sqrt(norm2))
        a[i, i - 1] = last + norm  # Row i is now the reflection's vector, u.
        scale = where(norm2 > _TINY * _TINY, 1.0 / (norm2 + last * norm), 0.0)
        for j in range(i):
            u, value = a[i, j], a[j, j] * a[i, j]
            for k in range(j):
                value += a[j, k] * a[i, k]
                p[k] += a[j, k] * u
            p[j] = value
        along = full(a, 0.0)
        for j in range(i):
            along += p[j] * a[i, j]
        along *= 0.5 * scale
        for j in range(i):
            u = a[i, j]
            q = (p[j] - along * u) * scale
            p[j] = q
            for k in range(j + 1):
                a[j, k] = a[j, k] - u * p[k] - q * a[i, k]
        diagonal[i], squares[i - 1] = a[i, i], norm2
    diagonal[0] = a[0, 0]
    if d > 1:
        diagonal[1], squares[0] = a[1, 1], a[1, 0] * a[1, 0]


@inline
def _nearer_eigenvalue(first: Lanes, last: Lanes, square: Lanes) -> Lanes:
    """Wilkinson's shift: the eigenvalue of a 2 x 2 matrix that is nearer to its last entry."""
    half = 0.5 * (first - last)
    root = sqrt(half * half + square) + _TINY
    return last - square / (half + where(half < 0.0, -root, root))


@inline
def _sweep(diagonal: View, squares: View, last: int, active: Lanes) -> None:
    """One shifted QR step of Pal, Walker and Kahan on rows 0 to `last` of the active lanes.

    Lanes that have converged stay as they are, so no result depends on its neighbours.
    """
    shift = _nearer_eigenvalue(diagonal[last - 1], diagonal[last], squares[last - 1])
    gamma = diagonal[0] - shift
    gamma = where(abs(gamma) > _TINY, gamma, _TINY)
    p, sine2 = gamma * gamma, full(gamma, 0.0)
    for i in range(last):
        square, following = squares[i], diagonal[i + 1]
        r = p + square
        if i > 0:
            squares[i - 1] = where(active, sine2 * r, squares[i - 1])
        inverse = 1.0 / (p * r)  # One division serves for p / r, square / r and r / p.
        sine2, previous = square * p * inverse, gamma
        gamma = (p * (following - shift) - square * previous) * p * inverse
        gamma = where(abs(gamma) > _TINY, gamma, _TINY)
        diagonal[i] = where(active, previous + (following - gamma), diagonal[i])
        p = (gamma * gamma) * (r * r * inverse)
    squares[last - 1] = where(active, sine2 * p, squares[last - 1])
    diagonal[last] = where(active, shift + gamma, diagonal[last])


@step
def sum_squared_logs(diagonal: View, squares: View, factor: View, d: int) -> Lanes:
    """Sum ln^2 of a tridiagonal matrix's eigenvalues; -1 in lanes where that is not reliable.

    `factor` is the Cholesky factor of a matrix with the same eigenvalues.
    """
    # Dropping an off-diagonal entry changes the sum only to second order, so its square is
    # judged against the sum's own size, which is about |T - I|^2 when it is small.
    size = full(diagonal, 1e-20)
    for i in range(d):
        size += (diagonal[i] - 1.0) * (diagonal[i] - 1.0)
        if i > 0:
            size += squares[i - 1]
    tolerance = _TOLERANCE * minimum(size, 1.0)
    failed = size < 0.0
    for last in range(d - 1, 1, -1):
        for sweep in range(_MAX_SWEEPS + 1):
            active = squares[last - 1] > tolerance * abs(diagonal[last] * diagonal[last - 1])
            if not any_lane(active):
                break
            if sweep == _MAX_SWEEPS:
                failed |= active
            _sweep(diagonal, squares, last, active)
    if d > 1:
        nearer = _nearer_eigenvalue(diagonal[0], diagonal[1], squares[0])
        diagonal[0] += diagonal[1] - nearer
        diagonal[1] = nearer
    total = largest = log_det = full(size, 0.0)
    for i in range(d):
        largest = maximum(diagonal[i], largest)
        logarithm = log(diagonal[i])
        total += logarithm * logarithm
        log_det += logarithm
    failed |= (largest > 1e20) | (largest < 1e-20)  # The guards above assume a moderate scale.
    doubtful = failed
    for i in range(d):
        failed |= ~(diagonal[i] > 1e-14 * largest)
        doubtful |= diagonal[i] * _SAFE_SPREAD < largest
    if any_lane(doubtful):  # Often they are accurate all the same, which the determinant shows.
        for i in range(d):
            log_det -= 2.0 * log(factor[i, i])
        failed |= doubtful & (abs(log_det) > 1e-8)
    return where(failed, -1.0, total)
