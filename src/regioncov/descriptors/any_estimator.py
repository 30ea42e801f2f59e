"""Descriptors by any estimator, from the features of each box's pixels."""

import math

import numpy as np

from ..estimators.columns import empty_columns
from ..estimators.covariance import ESTIMATORS, VALUES_PER_TASK
from ..runtime.arrays import Floats, Ints
from ..runtime.compiling import kernel
from ..runtime.pool import for_slices
from ..spd.stacks import pack, triangle_size
from .feature_maps import FeatureSource

MAX_VALUES = 2**28
"""Pixels times features in one box."""


def estimate_together(
    source: FeatureSource,
    boxes: Ints,
    estimator: str,
    units: Floats,
    max_samples: int | None = None,
) -> Floats:
    """The packed covariances of boxes that lie near each other, their features times `units`.

    With `max_samples`, about that many evenly spread pixels stand for a larger box.
    """
    sizes, which = np.unique(boxes[:, 2:] - boxes[:, :2], axis=0, return_inverse=True)
    if max_samples is None and sizes.prod(axis=1).max() * source.d > MAX_VALUES:
        raise ValueError(
            f'"{estimator}" takes boxes of up to {MAX_VALUES // source.d:,} pixels with these '
            "features. Reduce the image first."
        )
    (x0, y0), (x1, y1) = boxes[:, :2].min(axis=0).tolist(), boxes[:, 2:].max(axis=0).tolist()
    planes = np.empty((source.d, y1 - y0, x1 - x0))
    for top, band in source.bands(x0, y0, x1, y1):
        planes[:, top - y0 : top - y0 + band.shape[1]] = band[:, :, : x1 - x0]
    corners = (boxes[:, 1] - y0) * (x1 - x0) + boxes[:, 0] - x0
    triangles = np.empty((len(boxes), triangle_size(source.d)))
    for kind, (width, height) in enumerate(sizes.tolist()):
        fraction = 1 if max_samples is None else min(1, math.sqrt(max_samples / (width * height)))
        rows, columns = (_spread(side, fraction) for side in (height, width))
        offsets, members = (
            (rows[:, None] * (x1 - x0) + columns).ravel(),
            np.flatnonzero(which == kind),
        )

        def work(part: slice, offsets: Ints = offsets, members: Ints = members) -> None:
            chosen = members[part]
            batch = empty_columns(len(chosen), source.d, len(offsets))
            _gather(planes.reshape(source.d, -1), corners[chosen], offsets, units[chosen], batch)
            triangles[chosen] = pack(ESTIMATORS[estimator](batch, len(offsets)))

        for_slices(work, len(members), max(1, VALUES_PER_TASK // (source.d * len(offsets))))
    return triangles


def _spread(side: int, fraction: float) -> Ints:
    count = min(side, max(2, round(side * fraction)))
    return np.arange(1, 2 * count, 2, dtype=np.int64) * side // (2 * count)


@kernel
def _gather(planes: Floats, corners: Ints, offsets: Ints, units: Floats, batch: Floats) -> None:
    for item in range(len(corners)):
        for i in range(len(planes)):
            plane, column = planes[i, corners[item] :], batch[item, i]
            for k in range(len(offsets)):
                column[k] = plane[np.uint64(offsets[k])] * units[item, i]
