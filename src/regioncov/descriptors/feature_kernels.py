"""The formula of each built-in feature. Stored descriptors depend on these: never change one.

`bands` is (channels, rows + 2, columns + 2), with a margin of one pixel all round.
"""

import math

from ..media.pictures import LUMA
from ..runtime.arrays import Floats, Ints
from ..runtime.compiling import inline, kernel
from ..runtime.elementary import first_quadrant_angle, inverse_root, maximum
from ..runtime.lanes import Lanes, View, lanes, sqrt, where
from .features import (
    BLUE,
    FIRST_BAND,
    GRAY,
    IX,
    IXX,
    IXY,
    IY,
    IYY,
    LAB_A,
    LAB_B,
    LAB_L,
    MAGNITUDE,
    ORIENTATION,
    RED,
    SIGNED_IX,
    SIGNED_IY,
    X,
    Y,
)

WIDTH = 16

_DEGREES = 180 / math.pi
_FLAT = 1e-13  # A gradient this small beside the luma is rounding error, and has no direction.

# Linear sRGB to XYZ, each row divided by that of the D65 white.
_TO_X = (0.412453 / 0.95047, 0.357580 / 0.95047, 0.180423 / 0.95047)
_TO_Y = (0.212671, 0.715160, 0.072169)
_TO_Z = (0.019334 / 1.08883, 0.119193 / 1.08883, 0.950227 / 1.08883)


@inline
def sobel(flat: View, top: int, stride: int) -> tuple[Lanes, Lanes]:
    """The gradient, per pixel, amid the 3 x 3 pixels whose first is `flat[top]`."""
    middle, bottom = top + stride, top + 2 * stride
    falling, rising = flat[bottom + 2] - flat[top], flat[top + 2] - flat[bottom]
    across, down = flat[middle + 2] - flat[middle], flat[bottom + 1] - flat[top + 1]
    return 0.125 * (falling + rising) + 0.25 * across, 0.125 * (falling - rising) + 0.25 * down


@inline
def _second_derivatives(luma: View, y: int, x: int) -> tuple[Lanes, Lanes, Lanes]:
    falling, rising = luma[y, x] + luma[y + 2, x + 2], luma[y, x + 2] + luma[y + 2, x]
    corners = 0.25 * (falling + rising) - luma[y + 1, x + 1]
    sides = 0.5 * ((luma[y + 1, x] + luma[y + 1, x + 2]) - (luma[y, x + 1] + luma[y + 2, x + 1]))
    return corners + sides, corners - sides, 0.25 * (falling - rising)


@inline
def _mix(weights: tuple[float, float, float], red: Lanes, green: Lanes, blue: Lanes) -> Lanes:
    return weights[0] * red + weights[1] * green + weights[2] * blue


@kernel
def fill_features(
    bands: Floats, luma: Floats, ramp: Floats, top: float, slots: Ints, planes: Floats
) -> None:
    """Write feature f to `planes[slots[f]]` unless that is -1. `ramp` holds each column's x."""
    source, grey, out = lanes(bands, WIDTH), lanes(luma, WIDTH), lanes(planes, WIDTH)
    stride = 1 if len(bands) >= 3 else 0  # A grey image repeats its channel.
    for y in range(len(luma)):
        for x in range(0, luma.shape[1], WIDTH):
            red, green, blue = source[0, y, x], source[stride, y, x], source[2 * stride, y, x]
            grey[y, x] = _mix(LUMA, red, green, blue) if stride else red
    for y in range(planes.shape[1]):
        for x in range(0, planes.shape[2], WIDTH):
            if slots[X] >= 0:
                out[slots[X], y, x] = lanes(ramp, WIDTH)[x]
            if slots[Y] >= 0:
                out[slots[Y], y, x] = top + y
            for code in range(RED, BLUE + 1):
                if slots[code] >= 0:
                    out[slots[code], y, x] = source[(code - RED) * stride, y + 1, x + 1]
            for code in range(FIRST_BAND, len(slots)):
                if slots[code] >= 0:
                    out[slots[code], y, x] = source[code - FIRST_BAND, y + 1, x + 1]
            _put_derivatives(luma, slots, out, y, x)


@inline
def _put(out: View, slot: int, y: int, x: int, value: Lanes) -> None:
    if slot >= 0:
        out[slot, y, x] = value


@inline
def _put_derivatives(luma: Floats, slots: Ints, out: View, y: int, x: int) -> None:
    grey, stride = lanes(luma, WIDTH), luma.shape[1]
    ix, iy = sobel(lanes(luma.reshape(-1), WIDTH), y * stride + x, stride)
    ixx, iyy, ixy = _second_derivatives(grey, y, x)
    _put(out, slots[GRAY], y, x, grey[y + 1, x + 1])
    _put(out, slots[SIGNED_IX], y, x, ix)
    _put(out, slots[SIGNED_IY], y, x, iy)
    _put(out, slots[IX], y, x, abs(ix))
    _put(out, slots[IY], y, x, abs(iy))
    _put(out, slots[IXX], y, x, abs(ixx))
    _put(out, slots[IYY], y, x, abs(iyy))
    _put(out, slots[IXY], y, x, abs(ixy))
    if slots[MAGNITUDE] >= 0:
        out[slots[MAGNITUDE], y, x] = sqrt(ix * ix + iy * iy)
    if slots[ORIENTATION] >= 0:
        size = abs(grey[y + 1, x + 1]) + abs(grey[y, x + 1]) + abs(grey[y + 1, x]) + abs(ixy)
        angle = _DEGREES * first_quadrant_angle(abs(iy), abs(ix))
        out[slots[ORIENTATION], y, x] = where(abs(ix) + abs(iy) > _FLAT * size, angle, 0.0)


@inline
def _linear_light(value: Lanes) -> Lanes:
    base = maximum(value * (1 / 1.055) + 0.055 / 1.055, 1e-3)
    product = base * inverse_root(base, 5)  # The power 0.8, whose cube is 2.4.
    return where(value > 0.04045, product * product * product, value * (1 / 12.92))


@inline
def _lightness(value: Lanes) -> Lanes:
    root = inverse_root(maximum(value, 1e-3), 3)
    return where(value > 0.008856, value * root * root, 7.787 * value + 16 / 116)


@kernel
def fill_lab(bands: Floats, slots: Ints, planes: Floats) -> None:
    """Write CIE L, a and b as `fill_features` does. Apart, so that few runs need compile it."""
    source, out = lanes(bands, WIDTH), lanes(planes, WIDTH)
    stride = 1 if len(bands) >= 3 else 0
    for y in range(planes.shape[1]):
        for x in range(0, planes.shape[2], WIDTH):
            red = _linear_light(source[0, y + 1, x + 1])
            green = _linear_light(source[stride, y + 1, x + 1])
            blue = _linear_light(source[2 * stride, y + 1, x + 1])
            fy = _lightness(_mix(_TO_Y, red, green, blue))
            fx, fz = (
                _lightness(_mix(_TO_X, red, green, blue)),
                _lightness(_mix(_TO_Z, red, green, blue)),
            )
            _put(out, slots[LAB_L], y, x, 116.0 * fy - 16.0)
            _put(out, slots[LAB_A], y, x, 500.0 * (fx - fy))
            _put(out, slots[LAB_B], y, x, 200.0 * (fy - fz))
