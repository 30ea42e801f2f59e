"""Gaussian blur. Saved classifiers depend on its results.

`scipy.ndimage` would be several times slower, as the benchmark suite `descriptors` shows.
"""

from typing import Literal

import numpy as np

from ..runtime.arrays import Singles, aligned, plain, round_up
from ..runtime.compiling import kernel
from ..runtime.lanes import full, lanes

_WIDTH = 64


def gaussian_blur(
    plane: Singles, sigma: float, radius: int, border: Literal["symmetric", "edge"]
) -> Singles:
    """Blur an (H, W) plane by a kernel cut off at `radius`. `border` is a mode of `numpy.pad`."""
    if not radius:
        return plane
    rows, columns = plane.shape
    width = round_up(columns, _WIDTH)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    padded = np.pad(plane, ((radius, radius), (radius, radius + width - columns)), border)
    blurred = aligned(len(padded), width, dtype=np.float32)
    _convolve(plain(padded, np.float32), (taps / taps.sum()).astype(np.float32), blurred)
    return blurred[:rows, :columns]


@kernel
def _convolve(padded: Singles, taps: Singles, out: Singles) -> None:
    """Along the rows and then, in place, down the columns, a strip at a time."""
    source, result = lanes(padded, _WIDTH), lanes(out, _WIDTH)
    for x in range(0, out.shape[1], _WIDTH):
        for y in range(len(out)):
            total = full(result, 0.0)
            for t in range(len(taps)):
                total += taps[t] * source[y, x + t]
            result[y, x] = total
        for y in range(len(out) - len(taps) + 1):
            total = full(result, 0.0)
            for t in range(len(taps)):
                total += taps[t] * result[y + t, x]
            result[y, x] = total
