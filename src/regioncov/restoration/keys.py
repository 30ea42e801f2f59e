"""The patch descriptors that serve as retrieval keys. Saved dictionaries depend on these.

A patch's pixel (i, j) is `values[offsets[i, j] + k]`, for consecutive k in the lanes. Its outermost
pixels serve only the derivatives. The covariances are summed here, since every pixel starts a
patch, and an integral image could not weigh a patch's pixels.
"""

import numpy as np

from ..runtime.arrays import Floats, Ints, Singles, aligned
from ..runtime.compiling import kernel
from ..runtime.elementary import maximum
from ..runtime.lanes import full, lanes, sqrt

RETRIEVALS = ("descriptor", "pixels", "paper")
WIDTH = 16
FEATURES = 5
SIZE = 1 + 2 * FEATURES + FEATURES * (FEATURES + 1) // 2
CONTRAST = 1
"""The place of the standard deviation of luma, which follows its mean."""

_MIN_CONTRAST = 0.01


def check_retrieval(retrieval: str) -> None:
    if retrieval not in RETRIEVALS:
        raise ValueError(f"Unknown retrieval {retrieval!r}. Choose from {', '.join(RETRIEVALS)}.")


def covariance_keys(values: Singles, offsets: Ints, window: Floats, count: int) -> Singles:
    """(SIZE, count) region covariances of x, y, I, Ix, Iy, Ixx and Iyy, in the units of I.

    After the mean and the standard deviation s of I come the covariances with x and y, which
    have unit variance; and then the covariances among the features, over s. `window` weighs the
    rows and the columns. `count` is a multiple of WIDTH.
    """
    window = window / window.sum()
    places = np.arange(len(window)) - (len(window) - 1) / 2
    places /= np.sqrt(window @ places**2)
    keys = aligned(SIZE, count, dtype=np.float32)
    _fill(values, offsets, np.array([window, places], np.float32), keys)
    return keys


def paper_keys(keys: Singles, spread: float) -> Singles:
    """What varies in the covariance of x, y and I, as `embed` gives it for `euclid`."""
    variance = np.square(keys[CONTRAST]) - np.float32(_MIN_CONTRAST**2)
    return np.vstack([np.float32(np.sqrt(2) * spread) * keys[2:4], variance])


@kernel
def _fill(values: Singles, offsets: Ints, window: Singles, keys: Singles) -> None:
    source, out, side = lanes(values, WIDTH), lanes(keys, WIDTH), window.shape[1]
    for k in range(0, keys.shape[1], WIDTH):
        origin = source[offsets[side // 2, side // 2] + k]  # Keeps the squares small.
        zero = full(source, 0.0)
        m0 = m1 = m2 = m3 = m4 = x0 = x1 = x2 = x3 = x4 = y0 = y1 = y2 = y3 = y4 = zero
        p00 = p10 = p11 = p20 = p21 = p22 = p30 = p31 = p32 = p33 = zero
        p40 = p41 = p42 = p43 = p44 = zero
        for i in range(side):
            for j in range(side):
                here = source[offsets[i + 1, j + 1] + k]
                left, right = source[offsets[i + 1, j] + k], source[offsets[i + 1, j + 2] + k]
                up, down = source[offsets[i, j + 1] + k], source[offsets[i + 2, j + 1] + k]
                f0, f1, f2 = here - origin, 0.5 * (right - left), 0.5 * (down - up)
                f3, f4 = 0.5 * (right + left) - here, 0.5 * (down + up) - here
                w, x, y = window[0, i] * window[0, j], window[1, j], window[1, i]
                g0, g1, g2, g3, g4 = w * f0, w * f1, w * f2, w * f3, w * f4
                m0, m1, m2, m3, m4 = m0 + g0, m1 + g1, m2 + g2, m3 + g3, m4 + g4
                x0, x1, x2, x3, x4 = x0 + x * g0, x1 + x * g1, x2 + x * g2, x3 + x * g3, x4 + x * g4
                y0, y1, y2, y3, y4 = y0 + y * g0, y1 + y * g1, y2 + y * g2, y3 + y * g3, y4 + y * g4
                p00, p10, p11 = p00 + g0 * f0, p10 + g1 * f0, p11 + g1 * f1
                p20, p21, p22 = p20 + g2 * f0, p21 + g2 * f1, p22 + g2 * f2
                p30, p31, p32, p33 = p30 + g3 * f0, p31 + g3 * f1, p32 + g3 * f2, p33 + g3 * f3
                p40, p41, p42 = p40 + g4 * f0, p41 + g4 * f1, p42 + g4 * f2
                p43, p44 = p43 + g4 * f3, p44 + g4 * f4
        means, placed = (m0, m1, m2, m3, m4), (x0, y0, x1, y1, x2, y2, x3, y3, x4, y4)
        products = (p00, p10, p11, p20, p21, p22, p30, p31, p32, p33, p40, p41, p42, p43, p44)
        contrast = sqrt(maximum(p00 - m0 * m0, 0.0) + _MIN_CONTRAST**2)
        out[0, k], out[CONTRAST, k], inverse = m0 + origin, contrast, 1.0 / contrast
        for entry in range(2 * FEATURES):
            out[2 + entry, k] = placed[entry]
        for i in range(1, FEATURES):
            for j in range(i + 1):
                pair = i * (i + 1) // 2 + j
                out[1 + 2 * FEATURES + pair, k] = (products[pair] - means[i] * means[j]) * inverse
