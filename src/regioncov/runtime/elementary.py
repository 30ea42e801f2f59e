"""Elementary functions on lanes. The C library's are scalar, and would stall every kernel."""

import math

from .compiling import inline
from .lanes import Lanes, floor, full, is_single, power_of_two, split_exponent, sqrt, where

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
    """A Taylor series. The lower half of its terms is enough for float32."""
    first = len(coefficients) // 2 if is_single(x) else 0
    result = full(x, coefficients[first])
    for index in range(first + 1, len(coefficients)):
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


@inline
def inverse_root(x: Lanes, n: int) -> Lanes:
    """x^(-1/n) for positive x, where n is the constant 3 or 5. Twice as quick as exp and log."""
    # A float's exponent and mantissa, added, are nearly its logarithm; that gives 4%.
    mantissa, exponent = split_exponent(x)
    guess = (exponent + mantissa) * (-1 / n) + (0.957 / n - 0.043)
    root = power_of_two(floor(guess)) * (guess - floor(guess) + 1.0)
    # Then twice the series of (1 - e)^(-1/n), where e is what x root^n lacks of 1.
    c1 = 1 / n
    c2 = c1 * (c1 + 1) / 2
    c3 = c2 * (c1 + 2) / 3
    for _ in range(2):
        square = root * root
        e = 1.0 - (x * root) * (square if n == 3 else square * square)
        root += (root * e) * ((c1 + c2 * e) + (e * e) * (c3 + c3 * (c1 + 3) / 4 * e))
    return root
