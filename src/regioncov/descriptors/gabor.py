"""Gabor magnitudes of luma at five scales and eight directions. Saved models depend on them.

The filter (k^2 / s^2) exp(-k^2 |z|^2 / 2 s^2) exp(i k.z), with s = 2 pi, is a product of one along
the rows and one down the columns. A direction and its mirror image share both passes.
"""

import functools
import math

import numpy as np

from ..runtime.arrays import Floats, Ints, aligned
from ..runtime.compiling import kernel
from ..runtime.lanes import full, lanes, sqrt, where
from .feature_kernels import WIDTH

SCALES, DIRECTIONS = 5, 8
REACH = 64
"""Four standard deviations of the widest envelope."""

_ROUNDING = 1e-13


@functools.cache
def _taps(scale: int, direction: int) -> Floats:
    """The even and the odd taps along x, then along y, from the centre outwards."""
    k, angle = math.pi / 2 / math.sqrt(2) ** scale, direction * math.pi / DIRECTIONS
    deviation = 2 * math.pi / k
    offsets = np.arange(round(4 * deviation) + 1)
    envelope = np.exp(-0.5 * (offsets / deviation) ** 2) / deviation
    envelope[0] /= 2  # The centre is counted from both sides.
    taps = []
    for frequency in (k * math.cos(angle), k * math.sin(angle)):
        even = envelope * np.cos(frequency * offsets)
        if frequency > 0.7 * k:  # As the formula's last term does, make a flat image give 0.
            even -= envelope * (even.sum() / envelope.sum())
        taps += [even, envelope * np.sin(frequency * offsets)]
    return np.array(taps)


def fill_gabor(luma: Floats, slots: Ints, planes: Floats) -> None:
    """Write magnitude f to `planes[slots[f]]` unless that is -1. `luma` has a margin of REACH."""
    passed = aligned(2, len(luma), WIDTH)
    least = _ROUNDING * max(luma.max(), -luma.min())
    for scale, chosen in enumerate(slots.reshape(SCALES, DIRECTIONS).tolist()):
        for direction in range(DIRECTIONS // 2 + 1):
            own, mirrored = chosen[direction], chosen[-direction]
            if max(own, mirrored) >= 0:
                _filter(luma, _taps(scale, direction), least, own, mirrored, passed, planes)


@kernel
def _filter(
    luma: Floats,
    taps: Floats,
    least: float,
    own: int,
    mirrored: int,
    passed: Floats,
    planes: Floats,
) -> None:
    source, across, out = lanes(luma, WIDTH), lanes(passed, WIDTH), lanes(planes, WIDTH)
    reach = taps.shape[1] - 1
    for x in range(0, planes.shape[2], WIDTH):
        for y in range(REACH - reach, REACH + planes.shape[1] + reach):
            even = odd = full(out, 0.0)
            for t in range(reach + 1):
                right, left = source[y, x + REACH + t], source[y, x + REACH - t]
                even, odd = even + taps[0, t] * (right + left), odd + taps[1, t] * (right - left)
            across[0, y], across[1, y] = even, odd
        for y in range(planes.shape[1]):
            cc = cs = sc = ss = full(out, 0.0)
            for t in range(reach + 1):
                below, above = across[0, y + REACH + t], across[0, y + REACH - t]
                cc, cs = cc + taps[2, t] * (below + above), cs + taps[3, t] * (below - above)
                below, above = across[1, y + REACH + t], across[1, y + REACH - t]
                sc, ss = sc + taps[2, t] * (below + above), ss + taps[3, t] * (below - above)
            for slot, sign in ((mirrored, -1.0), (own, 1.0)):
                if slot >= 0:
                    real, imaginary = cc - sign * ss, cs + sign * sc
                    size = sqrt(real * real + imaginary * imaginary)
                    out[slot, y, x] = where(size > least, size, 0.0)
