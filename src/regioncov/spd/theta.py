"""The sum of ln^2 of a tridiagonal matrix's eigenvalues, without finding them.

For q = exp(-h), Jacobi's triple product for the theta function gives

    ln^2 x = 2 h ln(F(x) / F(1)),   F(x) = product over s = q^(k + 1/2) of (1 + s x) (1 + s / x),

to within exp(-2 pi^2 / h). Over all eigenvalues x, the factors for one s are two values of the
characteristic polynomial. That takes a fifth of the operations of QR sweeps, and no division.
"""

import math

from ..runtime.compiling import inline, step
from ..runtime.elementary import LN2, exp, log
from ..runtime.lanes import Lanes, View, any_lane, full, split_exponent, where

_H = 0.6  # The identity then holds to 1e-14.
_Q = math.exp(-_H)
_LOG_F_OF_1 = 2 * math.fsum(math.log1p(_Q ** (k + 0.5)) for k in range(80))
_TAIL = 3e-5  # Where s x is below this, two terms of the series of ln(1 + s x) suffice.
_LEAST_SUM = 1e-3  # The sum errs by about 1e-14 however small it is.


@step
def theta_squared_logs(
    diagonal: View, squares: View, factor: View, terms: View, work: View, d: int
) -> Lanes:
    """Sum ln^2 of the eigenvalues, for d >= 2; -1 in lanes where that is not reliable.

    `squares` holds the squared off-diagonal entries, and `factor` is the Cholesky factor of a
    matrix with the same eigenvalues. `terms` and `work` are scratch, of d + 1 entries each.
    """
    # Dividing the eigenvalues by their geometric mean makes the product short.
    mean_log = _log_det(factor, d) * (1 / d)
    _characteristic_polynomial(diagonal, squares, exp(-mean_log), terms, work, d)
    # The last term is now 1, unless rounding has spoilt the smallest eigenvalues.
    reliable = (abs(terms[d] - 1.0) < 1e-8) & (abs(mean_log) < 20.0)
    reliable &= terms[1] * terms[d - 1] < 1e14
    for k in range(1, d):
        reliable &= (terms[k] > 0.0) & (terms[k] < 1e140)  # Or the product would overflow.
    spread = 2 * _H * (_log_triple_product(terms, reliable, d) - d * _LOG_F_OF_1)
    total = spread + d * mean_log * mean_log
    return where(reliable & (total > _LEAST_SUM), total, -1.0)


@inline
def _log_det(factor: View, d: int) -> Lanes:
    mantissa, exponent = full(factor, 1.0), full(factor, 0.0)
    for i in range(d):
        mantissa, gained = split_exponent(mantissa * factor[i, i])
        exponent += gained
    return 2.0 * (log(mantissa) + LN2 * exponent)


@inline
def _characteristic_polynomial(
    diagonal: View, squares: View, scale: Lanes, terms: View, previous: View, d: int
) -> None:
    """Set `terms[k]` to the coefficient of s^k in det(I + s scale T), a row of T at a time."""
    terms[0] = previous[0] = 1.0
    terms[1] = diagonal[0] * scale
    for i in range(1, d):
        entry, square = diagonal[i] * scale, squares[i - 1] * scale * scale
        terms[i + 1] = 0.0
        for k in range(i + 1, 1, -1):
            previous[k] = terms[k]
            terms[k] += entry * terms[k - 1] - square * previous[k - 2]
        previous[1] = terms[1]
        terms[1] += entry


@inline
def _log_triple_product(terms: View, wanted: Lanes, d: int) -> Lanes:
    """Sum ln F over the eigenvalues. Each lane stops by itself, so none depends on another."""
    unit = 1.0 / terms[d]
    # The sums of x + 1 / x and of x^2 + 1 / x^2, by Newton's identities.
    trace, inverse_trace = terms[1], terms[d - 1] * unit
    first = trace + inverse_trace
    second = trace * trace + inverse_trace * inverse_trace - 2.0 * (terms[2] + terms[d - 2] * unit)
    s, mantissa, exponent = full(terms, math.sqrt(_Q)), full(terms, 1.0), full(terms, 0.0)
    active = wanted
    while any_lane(active):
        forward, backward = terms[d], terms[0]
        for k in range(1, d + 1):
            forward, backward = forward * s + terms[d - k], backward * s + terms[k]
        factors = where(active, forward * backward * unit, 1.0)
        mantissa, gained = split_exponent(mantissa * factors)
        exponent += gained
        s = where(active, s * _Q, s)
        active &= s * first > _TAIL
    tail = s * (first * (1 / (1 - _Q)) - s * second * (0.5 / (1 - _Q * _Q)))
    return log(mantissa) + LN2 * exponent + tail
