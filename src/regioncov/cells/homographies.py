"""Poses as homographies, for kernels: a 3 x 3 matrix is a tuple of nine, row after row."""

import math

import numpy as np

from ..runtime.arrays import Floats, plain
from ..runtime.compiling import inline, kernel

type Homography = tuple[float, ...]

POSE_SIZE = 8
"""A pose is x, y, scale and radians, and then the four columns of `Candidates.slant`."""


def homographies(poses: Floats) -> Floats:
    """(n, 3, 3) matrices of (n, 8) poses."""
    matrices = np.empty((len(poses), 9))
    _fill(plain(poses), matrices)
    return matrices.reshape(-1, 3, 3)


@inline
def similarity(x: float, y: float, scale: float, radians: float) -> Homography:
    cosine, sine = scale * math.cos(radians), scale * math.sin(radians)
    return cosine, sine, x, -sine, cosine, y, 0.0, 0.0, 1.0


@inline
def homography(pose: Floats) -> Homography:
    """Of a pose, with or without its slant. The stretch is symmetric, and keeps areas."""
    placing = similarity(pose[0], pose[1], pose[2], pose[3])
    if len(pose) < POSE_SIZE:
        return placing
    along, diagonal = pose[4], pose[5]
    mean = math.sqrt(1 + along * along + diagonal * diagonal)
    slant = mean + along, diagonal, 0.0, diagonal, mean - along, 0.0, pose[6], pose[7], 1.0
    return product(placing, slant)


@inline
def product(a: Homography, b: Homography) -> Homography:
    return _row_times(a[:3], b) + _row_times(a[3:6], b) + _row_times(a[6:], b)


@inline
def _row_times(row: tuple[float, ...], b: Homography) -> tuple[float, ...]:
    return (
        row[0] * b[0] + row[1] * b[3] + row[2] * b[6],
        row[0] * b[1] + row[1] * b[4] + row[2] * b[7],
        row[0] * b[2] + row[1] * b[5] + row[2] * b[8],
    )


@inline
def store(matrix: Homography, row: Floats) -> None:
    for k in range(9):
        row[k] = matrix[k]


@kernel
def _fill(poses: Floats, matrices: Floats) -> None:
    for index in range(len(poses)):
        store(homography(poses[index]), matrices[index])
