"""Aligning two grey planes by shift and by stretch along each axis.

A *pose* is a 3 x 3 matrix that takes one plane's unit square to the other's.

This is the matcher's method, robust Gauss-Newton, and its `weighted_gram`. It is not the matcher's
`gauss_newton`, which fits one example to places in one image's colour pyramid. Here one call aligns
thousands of unrelated pairs of 32 x 32 planes, some mirrored, which its poses cannot express, and
preparing a pyramid for a pair would take longer than aligning it. Nor may refitting the matcher
move the limits that say which files can be deleted.
"""

import numpy as np

from ..runtime.arrays import Array, Floats, Ints, Singles, aligned, plain
from ..runtime.compiling import kernel, step
from ..runtime.lanes import full, lanes, sum_lanes, where
from ..runtime.products import DOT_WIDTH, weighted_gram

# The terms of the fit: two shifts, two stretches, gain and offset. Then its target and weight.
_MOVES, _FIXED, _ONE, _MOVING, _WEIGHT = 4, 4, 5, 6, 7
# The flattened planes: the two images, and each sample's place from -1 to 1. NaN is no sample.
_OWN, _WARPED, _X, _Y = range(4)
_BATCH = 16 * DOT_WIDTH
_SETTLED = 0.02  # Samples.
_LONGEST_STEP = 1.5  # Samples: the gradient says nothing about what is farther.
_FAINT = 2.0**2  # The squared slope, in levels over two samples, that is only noise.
_FIRM = 8.0**2  # The same, from which an edge counts in full.
_AGREEING = 0.1  # The relative squared difference of two slopes that half agree.


def align(
    fixed: Array, moving: Array, pairs: Ints, poses: Floats, steps: int, hopeless: float = 0.0
) -> tuple[Floats, Floats]:
    """Improve the pose from `fixed[i]` to `moving[j]`, for each pair (i, j) of planes of 0 to 255.

    Also give the fraction of their edges that agree, from 0 to 1. A pair is given up if that is
    under `hopeless` after a step.
    """
    poses, agreement = np.array(poses, np.float64), np.empty(len(pairs))
    scratch = (
        _planes(*fixed.shape[1:]),
        np.empty(max(moving.shape[1:]), np.float32),
        aligned(_WEIGHT + 1, _BATCH, dtype=np.float32),
        np.empty((2, _WEIGHT, _WEIGHT)),
    )
    _align_each(fixed, moving, plain(pairs, np.int64), steps, hopeless, scratch, poses, agreement)
    return poses, agreement


def _planes(rows: int, columns: int) -> Singles:
    planes = np.full((_Y + 1, rows * columns + _BATCH), np.nan, np.float32)
    across, down = (plane[: rows * columns].reshape(rows, columns) for plane in planes[_X:])
    across[:, 1:-1] = (2 * np.arange(1, columns - 1) + 1) / columns - 1
    down[:] = (2 * np.arange(rows)[:, None] + 1) / rows - 1
    return planes


@step
def _warp(
    moving: Array, pose: Floats, rows: int, columns: int, line: Singles, out: Singles
) -> None:
    """By linear interpolation: first between two of its lines, then along the result."""
    swapped = int(pose[0, 0] == 0)
    count, length = moving.shape[swapped], moving.shape[1 - swapped]
    along, between = pose[swapped], pose[1 - swapped]
    stride = np.float32(length * along[0] / columns)
    start = np.float32(length * along[2] + 0.5 * (stride - 1))
    for row in range(rows):
        y = count * (between[1] * (row + 0.5) / rows + between[2]) - 0.5
        samples = out[row * columns : (row + 1) * columns]
        samples[:] = np.nan
        if not 0 <= y < count - 1:
            continue
        i, lower = np.uint32(y), np.float32(y % 1)
        for k in range(length):
            a = np.float32(moving[k, i] if swapped else moving[i, k])
            b = np.float32(moving[k, i + 1] if swapped else moving[i + 1, k])
            line[k] = a + lower * (b - a)
        for column in range(columns):
            x = start + stride * np.float32(column)
            if 0 <= x < np.float32(length - 1):
                j = np.uint32(x)
                samples[column] = line[j] + (x - np.float32(j)) * (line[j + 1] - line[j])


@step
def _normal_equations(
    planes: Singles, rows: int, columns: int, terms: Singles, grams: Floats
) -> float:
    """Sum the Gram matrix of the terms into `grams[0]`, and return the agreement.

    Edges that the two do not share, such as those of added text, count for little.
    """
    plane, out = lanes(planes, DOT_WIDTH), lanes(terms, DOT_WIDTH)
    agreeing = edges = full(out, 0.0)
    grams[0] = 0
    for start in range(columns, (rows - 1) * columns, _BATCH):
        for at in range(0, _BATCH, DOT_WIDTH):
            k = start + at
            ax = plane[_OWN, k + 1] - plane[_OWN, k - 1]
            ay = plane[_OWN, k + columns] - plane[_OWN, k - columns]
            bx = plane[_WARPED, k + 1] - plane[_WARPED, k - 1]
            by = plane[_WARPED, k + columns] - plane[_WARPED, k - columns]
            x, y = plane[_X, k], plane[_Y, k]
            energy = ax * ax + ay * ay + bx * bx + by * by
            used = (energy > _FAINT) & (x < 1.0)  # Neither holds for NaN.
            unlike = (ax - bx) * (ax - bx) + (ay - by) * (ay - by)
            weight = where(used, _AGREEING * energy / (_AGREEING * energy + unlike), 0.0)
            edge = where(used, where(energy < _FIRM, energy * (1 / _FIRM), 1.0), 0.0)
            agreeing, edges = agreeing + edge * weight, edges + edge
            across, down = 0.25 * (ax + bx), 0.25 * (ay + by)
            own, seen = plane[_OWN, k] - 128.0, plane[_WARPED, k] - 128.0
            for term, value in enumerate((across, down, across * x, down * y, own)):
                out[term, at] = where(used, value, 0.0)
            out[_ONE, at], out[_MOVING, at] = full(out, 1.0), where(used, seen, 0.0)
            out[_WEIGHT, at] = weight * weight
        weighted_gram(terms[:_WEIGHT], terms[_WEIGHT], grams[1])
        for i in range(_WEIGHT):
            for j in range(_WEIGHT):
                grams[0, i, j] += grams[1, i, j]
    return float(sum_lanes(agreeing) / (sum_lanes(edges) + 1e-9))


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
    scratch: tuple[Singles, Singles, Singles, Floats],
    poses: Floats,
    agreement: Floats,
) -> None:
    (planes, line, terms, grams), (_, rows, columns) = scratch, fixed.shape
    for index in range(len(pairs)):
        pose, move, own = poses[index], grams[0, :, _MOVING], fixed[pairs[index, 0]]
        for y in range(rows):
            for x in range(columns):
                planes[_OWN, np.uint32(y * columns + x)] = own[y, x]
        for taken in range(steps):
            _warp(moving[pairs[index, 1]], pose, rows, columns, line, planes[_WARPED])
            agreement[index] = _normal_equations(planes, rows, columns, terms, grams)
            if taken and agreement[index] < hopeless:
                break
            _solve(grams[0])
            length = max(abs(move[0]) + abs(move[2]), abs(move[1]) + abs(move[3]))
            if not length < 1e6:
                break
            for axis in range(2):
                scale = -min(1.0, _LONGEST_STEP / (length + 1e-9)) / fixed.shape[2 - axis]
                shift, stretch = scale * move[axis], scale * move[2 + axis]
                for row in range(2):
                    pose[row, 2] += pose[row, axis] * (shift - stretch)
                    pose[row, axis] *= 1 + 2 * stretch
            if length < _SETTLED:
                break
