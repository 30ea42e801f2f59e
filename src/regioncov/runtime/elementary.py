"""Elementary functions on lanes. The C library's are scalar, and would stall every kernel."""

import math

from .compiling import inline
from .lanes import Lanes, floor, full, power_of_two, split_exponent, sqrt, where

LN2 = math.log(2)
_SQRT2 = math.sqrt(2)

# Taylor coefficients, highest first, enough for float64 on the reduced ranges below.
_ATANH = tuple(1 / (2 * k + 1) for k in range(9, -1, -1))
_ATAN = tuple((-1) ** k / (2 * k + 1) for k in range(10, -1, -1))
_EXP = tuple(1 / math.factorial(k) for k in range(12, -1, -1))


@inline
def maximum(a: Lanes, b: Lanes) -> Lanes:
    """The larger value in each lane; `b` where `a` is NaN."""
    return where(a > b, a, b)


@inline
def minimum(a: Lanes, b: Lanes) -> Lanes:
    """The smaller value in each lane; `b` where `a` is NaN."""
    return where(a < b, a, b)


@inline
def polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    result = full(x, coefficients[0])
    for index in range(1, len(coefficients)):
        result = result * x + coefficients[index]
    return result


@inline
def log(x: Lanes) -> Lanes:
    """The natural logarithm of positive, finite, normal numbers."""
    mantissa, exponent = split_exponent(x)
    large = mantissa > _SQRT2
    mantissa = where(large, 0.5 * mantissa, mantissa)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    return where(large, exponent + 1.0, exponent) * LN2 + 2.0 * z * polynomial(z * z, _ATANH)


@inline
def exp(x: Lanes) -> Lanes:
    """The exponential, where the result is a normal number."""
    exponent = floor(x * (1 / LN2) + 0.5)
    return power_of_two(exponent) * polynomial(x - exponent * LN2, _EXP)


@inline
def first_quadrant_angle(y: Lanes, x: Lanes) -> Lanes:
    """atan(y / x) for x, y >= 0 that are not both 0."""
    # Adding a vector's length to its x halves its angle; three halvings suit the series.
    for _ in range(3):
        x = x + sqrt(x * x + y * y)
    z = y / x
    return 8.0 * z * polynomial(z * z, _ATAN)
