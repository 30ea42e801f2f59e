"""The sample covariance of one box, summed straight from its pixels."""

import numpy as np

from ..estimators.columns import products
from ..runtime.arrays import Floats, Ints
from ..runtime.blocks import TILE
from ..runtime.compiling import kernel
from ..runtime.lanes import full, lanes, sum_lanes
from ..spd.stacks import pack
from .feature_maps import FeatureSource

_CACHED_VALUES = 2**17


def single_box_covariance(source: FeatureSource, box: Ints) -> Floats:
    """Packed. With no neighbours to share it, an integral image would only cost time and digits."""
    x0, y0, x1, y1 = box.tolist()
    center: Floats
    sums, scatter = np.zeros(source.d), np.zeros((source.d, source.d))
    for top, planes in source.bands(x0, y0, x1, y1, _CACHED_VALUES):
        if top == y0:
            center = typical_values(planes, x1 - x0)
        _shift(planes, x1 - x0, center, sums)
        scatter += products(planes.reshape(1, source.d, -1))[0]
    count = (x1 - x0) * (y1 - y0)
    return pack((scatter - np.outer(sums, sums) / count) / (count - 1))


def typical_values(planes: Floats, width: int) -> Floats:
    """Sums of values near zero lose least. Counting from an actual value keeps flat parts exact."""
    return np.partition(planes[:, 0, :width], width // 2, axis=1)[:, width // 2].copy()


@kernel
def _shift(planes: Floats, width: int, center: Floats, sums: Floats) -> None:
    """Subtract the centre, zero the padding, and add to each feature's sum."""
    values = lanes(planes, TILE)
    for i in range(len(planes)):
        total = full(values, 0.0)
        for y in range(planes.shape[1]):
            for x in range(width, planes.shape[2]):
                planes[i, y, x] = center[i]
            for x in range(0, planes.shape[2], TILE):
                values[i, y, x] -= center[i]
                total += values[i, y, x]
        sums[i] += sum_lanes(total)
