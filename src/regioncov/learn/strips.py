"""The detector's second stage: what Porikli and Kocak give their perceptron, for many windows."""

import numpy as np

from ..cells.constants import STRIDE
from ..descriptors.covariances import box_covariances
from ..descriptors.feature_maps import FeatureSource
from ..media.pictures import LUMA
from ..runtime.arrays import Singles
from ..spd.stacks import lower_indices
from .sliding_windows import Layout, View, Windows

_D = 7
_FINER = 1.6  # Samples for each of the first stage's.
_RIM = 0.2  # Round the object, in its sides.
_FLOOR = 0.004
# In shares of the object: itself, three strips each way, and then a strip across each edge.
_REGIONS = np.array(
    [
        [0, 0, 1, 1],
        *([0, k / 3, 1, (k + 1) / 3] for k in range(3)),
        *([k / 3, 0, (k + 1) / 3, 1] for k in range(3)),
        *([0, k, 1, k] for k in range(2)),
        *([k, 0, k, 1] for k in range(2)),
    ]
)
SIZE = len(_REGIONS) * (_D * (_D + 1) // 2 - 3)


def strip_features(view: View, layout: Layout, windows: Windows) -> Singles:
    """(n, SIZE): each region's `rcm1` correlations, and its deviations beside the object's."""
    result = np.empty((len(windows.kinds), SIZE), np.float32)
    rows, columns = lower_indices(_D)
    for kind in np.unique(windows.kinds).tolist():
        chosen = np.flatnonzero(windows.kinds == kind)
        size = np.maximum(np.rint(layout.extent(kind) * STRIDE * _FINER), 6)
        rim = round(_RIM * np.sqrt(size.prod()))
        width, height = (size + 2 * rim + 2).astype(int).tolist()
        poses = windows.poses[chosen] / [1, 1, _FINER, 1]
        blur = np.maximum(0.5 * poses[:, 2], 0.5)
        grey = np.tile(np.array(LUMA, np.float32) @ view.colours, (3, 1))
        patches = view.pyramid.patches(poses, blur, height, width, grey)[:, 0]
        edges = np.tile(_REGIONS[:, :2] == _REGIONS[:, 2:], 2) * [-rim, -rim, rim, rim]
        boxes = np.rint(_REGIONS * np.tile(size, 2) + edges + rim + 1).astype(np.int64)
        # One above the other, the patches make one image.
        boxes = boxes + height * np.arange(len(chosen))[:, None, None] * [0, 1, 0, 1]
        column = view.pyramid.picture.with_pixels(patches.reshape(-1, width, 1))
        packed = box_covariances(FeatureSource(column, "rcm1"), boxes.reshape(-1, 4))
        packed = packed.reshape(len(chosen), len(_REGIONS), -1)
        deviations = np.sqrt(np.maximum(packed[:, :, rows == columns], 0)) + _FLOOR
        values = packed / (deviations[:, :, rows] * deviations[:, :, columns])
        relative = np.log(deviations / deviations[:, :1, 2:3])
        relative[:, 0, 2] = np.log(deviations[:, 0, 2])
        values[:, :, rows == columns] = relative
        result[chosen] = values[:, :, 3:].reshape(len(chosen), -1)
    return result
