"""Aligning two grey planes by shift and by stretch along each axis.

A *pose* is a 3 x 3 matrix that takes one plane's unit square to the other's.
"""

import numpy as np

from ..runtime.arrays import Array, Floats, Ints, Singles, aligned, plain
from ..runtime.compiling import kernel, step
from ..runtime.products import DOT_WIDTH, weighted_gram

# The terms of the fit: two shifts, two stretches, gain and offset. Then its target and weight.
_MOVES, _FIXED, _ONE, _MOVING, _WEIGHT = 4, 4, 5, 6, 7
_BATCH = 8 * DOT_WIDTH
_SETTLED = 0.02  # Samples.
_LONGEST_STEP = 1.5  # Samples: the gradient says nothing about what is farther.
_FAINT = 2.0**2  # The squared slope, in levels over two samples, that is only noise.
_AGREEING = 0.1  # The relative squared difference of two slopes that half agree.


def align(
    fixed: Array, moving: Array, pairs: Ints, poses: Floats, steps: int, hopeless: float = 0.0
) -> tuple[Floats, Floats]:
    """Improve the pose from `fixed[i]` to `moving[j]`, for each pair (i, j) of planes of 0 to 255.

    Also give the fraction of their edges that agree, from 0 to 1. A pair is given up if that is
    under `hopeless` after a step.
    """
    poses, agreement = np.array(poses, np.float64), np.empty(len(pairs))
    warped = np.empty(fixed.shape[1:], np.float32)
    terms = aligned(_WEIGHT + 1, _BATCH, dtype=np.float32, zero=True)
    grams = np.empty((2, _WEIGHT, _WEIGHT))
    _align_each(
        fixed,
        moving,
        plain(pairs, np.int64),
        steps,
        hopeless,
        warped,
        terms,
        grams,
        poses,
        agreement,
    )
    return poses, agreement


@step
def _warp(moving: Array, pose: Floats, out: Singles) -> None:
    """By linear interpolation, with NaN outside."""
    (rows, columns), (height, width) = out.shape, moving.shape
    step_x, step_y = width * pose[0, 0] / columns, height * pose[1, 0] / columns
    for row in range(rows):
        v = (row + 0.5) / rows
        x = width * (pose[0, 1] * v + pose[0, 2]) - 0.5 * (1 + step_x)
        y = height * (pose[1, 1] * v + pose[1, 2]) - 0.5 * (1 + step_y)
        for column in range(columns):
            x, y = x + step_x, y + step_y
            if 0 <= x < width - 1 and 0 <= y < height - 1:
                j, i = np.uint32(x), np.uint32(y)
                right, lower = np.float32(x - j), np.float32(y - i)
                a, b = np.float32(moving[i, j]), np.float32(moving[i, j + 1])
                c, d = np.float32(moving[i + 1, j]), np.float32(moving[i + 1, j + 1])
                top = a + right * (b - a)
                out[row, column] = top + lower * (c + right * (d - c) - top)
            else:
                out[row, column] = np.nan


@step
def _normal_equations(fixed: Array, warped: Singles, terms: Singles, grams: Floats) -> float:
    """Sum the Gram matrix of the terms into `grams[0]`, and return the agreement.

    Edges that the two do not share, such as those of added text, count for little.
    """
    rows, columns = fixed.shape
    count, agreeing, edges = 0, 0.0, 1e-9
    grams[0] = 0
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            ax = np.float32(fixed[y, x + 1]) - np.float32(fixed[y, x - 1])
            ay = np.float32(fixed[y + 1, x]) - np.float32(fixed[y - 1, x])
            bx, by = warped[y, x + 1] - warped[y, x - 1], warped[y + 1, x] - warped[y - 1, x]
            energy = ax * ax + ay * ay + bx * bx + by * by
            if energy > _FAINT:  # Not if it is NaN.
                unlike = (ax - bx) * (ax - bx) + (ay - by) * (ay - by)
                weight = _AGREEING * energy / (_AGREEING * energy + unlike)
                edge = min(energy * (1 / (16 * _FAINT)), 1.0)
                agreeing, edges = agreeing + edge * weight, edges + edge
                across, down = 0.25 * (ax + bx), 0.25 * (ay + by)
                terms[0, count], terms[2, count] = across, across * ((2 * x + 1) / columns - 1)
                terms[1, count], terms[3, count] = down, down * ((2 * y + 1) / rows - 1)
                terms[_FIXED, count], terms[_ONE, count] = np.float32(fixed[y, x]) - 128, 1
                terms[_MOVING, count], terms[_WEIGHT, count] = warped[y, x] - 128, weight * weight
                count += 1
            if count == _BATCH or (y == rows - 2 and x == columns - 2):
                terms[_WEIGHT, count:], count = 0, 0
                weighted_gram(terms[:_WEIGHT], terms[_WEIGHT], grams[1])
                for i in range(_WEIGHT):
                    for j in range(_WEIGHT):
                        grams[0, i, j] += grams[1, i, j]
    return agreeing / edges


@step
def _solve(gram: Floats) -> None:
    """Gauss-Jordan elimination, which leaves the solution in the last column."""
    damping = 1e-3 * (gram[0, 0] + gram[1, 1])  # Stripes do not fix a shift along them.
    for i in range(_MOVING):
        gram[i, i] += 1e-6 + damping * (i < _MOVES)
    for i in range(_MOVING):
        scale = 1 / gram[i, i]
        for k in range(_WEIGHT):
            gram[i, k] *= scale
        for j in range(_MOVING):
            factor = gram[j, i] * (j != i)
            for k in range(_WEIGHT):
                gram[j, k] -= factor * gram[i, k]


@kernel
def _align_each(
    fixed: Array,
    moving: Array,
    pairs: Ints,
    steps: int,
    hopeless: float,
    warped: Singles,
    terms: Singles,
    grams: Floats,
    poses: Floats,
    agreement: Floats,
) -> None:
    for index in range(len(pairs)):
        pose, move = poses[index], grams[0, :, _MOVING]
        for taken in range(steps):
            _warp(moving[pairs[index, 1]], pose, warped)
            agreement[index] = _normal_equations(fixed[pairs[index, 0]], warped, terms, grams)
            if taken and agreement[index] < hopeless:
                break
            _solve(grams[0])
            length = max(abs(move[0]) + abs(move[2]), abs(move[1]) + abs(move[3]))
            if not length < 1e6:
                break
            for axis in range(2):
                scale = -min(1.0, _LONGEST_STEP / (length + 1e-9)) / warped.shape[1 - axis]
                shift, stretch = scale * move[axis], scale * move[2 + axis]
                for row in range(2):
                    pose[row, 2] += pose[row, axis] * (shift - stretch)
                    pose[row, axis] *= 1 + 2 * stretch
            if length < _SETTLED:
                break
