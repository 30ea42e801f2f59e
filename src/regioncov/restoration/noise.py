"""Estimating the level of white noise, after Chen, Zhu and Heng."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..estimators.estimating import covariance
from ..media.pictures import Picture
from ..runtime.arrays import Array, Floats
from .planes import to_planes

_PATCHES, _SAMPLES_PER_PIXEL = 40_000, 30
_SIDE = 8
_PLAINEST = 0.3
_MOST_CLIPPED = 0.1


def noise_levels(picture: Picture) -> Floats:
    """The noise's deviation in each of a picture's planes, where white is 1.

    Plain patches span few directions, and in the others only noise varies. The black squares of a
    chessboard choose the plainest and the white ones are measured, so the choice does not bias it.
    """
    area = picture.width * picture.height
    side = min(round(math.sqrt(area * _PLAINEST / _SAMPLES_PER_PIXEL)), _SIDE)
    if min(picture.width, picture.height, side) < 3:
        return np.zeros(picture.channels)
    shape = min(side, picture.height), min(side, picture.width)
    every = max(1, round(math.sqrt(area / _PATCHES)))
    windows = sliding_window_view(picture.pixels, shape, (0, 1))[::every, ::every]
    patches = windows.reshape(-1, picture.channels, math.prod(shape))
    # Borders and burnt-out parts have lost their noise.
    ends = (patches == patches.min()) | (patches == patches.max())
    live = (ends.mean(axis=(1, 2)) < _MOST_CLIPPED) & (np.ptp(patches, axis=2).max(axis=1) > 0)
    patches = patches[live] if live.mean() > 0.3 else patches
    planes = to_planes(picture.with_pixels(patches.transpose(0, 2, 1)))
    black = np.indices(shape).sum(axis=0).ravel() % 2 == 0
    order = np.argsort(planes[0][:, black].var(axis=1), kind="stable")
    plain = order[: max(round(_PLAINEST * len(order)), 2 * math.prod(shape))]
    return np.array([_level(plane[plain][:, ~black]) for plane in planes])


def _level(patches: Array) -> float:
    """The mean of as many of the smallest eigenvalues as scatter evenly about it."""
    values = np.maximum(np.linalg.eigvalsh(covariance(patches)), 0)
    for count in range(len(values), 0, -1):
        if (mean := values[:count].mean()) <= np.median(values[:count]):
            break
    return math.sqrt(mean)
