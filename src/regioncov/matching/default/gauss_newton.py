"""Robust Gauss-Newton steps that fit a pose to the pixels, leaving gain, offset and blur free."""

import math
from dataclasses import replace

import numpy as np

from ...cells.candidates import Candidates
from ...cells.homographies import POSE_SIZE, homography, product, similarity, store
from ...cells.interpolation import FRAME_SIZE, place_frame, sample, sampling_scratch
from ...descriptors.feature_kernels import sobel
from ...runtime.arrays import Array, Floats, Ints, Singles, aligned
from ...runtime.compiling import kernel, step
from ...runtime.lanes import full, lanes, sum_lanes
from ...runtime.pool import for_slices
from ...runtime.products import DOT_WIDTH, weighted_gram
from . import settings
from .pixels import PixelGrid, main_colour_axes
from .settings import (
    EDGE_SLACK,
    MAX_LOG_RESIZE,
    MAX_STEP,
    OUTLIER_VARIANCE,
    SETTLED_STEP,
)

SIMILARITY, STRETCH, AFFINE, HOMOGRAPHY = 0, 1, 2, 4
"""Models of a pose, as how many of the columns of `Candidates.slant` are free."""

# The planes of the fit. The moves come first: four of slant, then across, down, outwards and round.
_SLANTS, _MOVES = 4, 8
_ACROSS, _DOWN, _OUTWARDS, _ROUND = range(_SLANTS, _MOVES)
_BLUR, _TEMPLATE, _ONE, _PATCH, _WEIGHT, _SEEN_X, _SEEN_Y = range(_MOVES, _MOVES + 7)
_REWEIGHTINGS = 2
# A tilt moves most samples little, so it is damped less.
_DAMPING = (1e-3, 1e-3, 2e-4, 2e-4, 1e-3, 1e-3, 1e-3, 1e-3, 1e-3, 0.0, 0.0)
_BATCH = 8


def gauss_newton(
    grid: PixelGrid, start: Candidates, steps: int, model: int = SIMILARITY
) -> tuple[Candidates, Floats]:
    """The poses after up to `steps` steps, and the defocus that is left."""
    search, pyramid = grid.search, grid.search.scene.pyramid
    turns = [1, 1, search.poses.scales is None, search.poses.radians is None]
    free = np.flatnonzero([*(np.arange(_SLANTS) < model), *turns, 1, 1, 1])
    radius = math.hypot(grid.rows, grid.columns) / 2
    y, x = np.divmod(np.arange(grid.length), grid.columns)
    places = np.array([x - (grid.columns - 3) / 2, y - (grid.rows - 3) / 2], np.float32) / radius
    templates, axes = grid.flat(grid.templates), main_colour_axes(grid.templates, grid.weights)
    poses, blurs = start.poses(grid.spacing), grid.picture_blur * start.scale
    levels, weights = pyramid.levels(blurs), grid.flat_weights
    changes, defocus = np.empty((len(start), 9)), np.empty(len(start))

    def work(part: slice) -> None:
        _align_each(
            (pyramid.buffer, grid.colours, levels[part], blurs[part], poses[part]),
            (templates[part], weights[part], axes[part], places, grid.rows, grid.columns),
            (settings.LOST_SCREEN_EDGE, settings.EDGE_LEVELLING)
            if search.on_screen
            else (settings.LOST_EDGE, 0.0),
            free,
            steps,
            _scratch(grid.length, templates.shape[2]),
            changes[part],
            defocus[part],
        )

    for_slices(work, len(start), _BATCH)
    in_pixels = np.array([grid.spacing, grid.spacing, 1])
    moved = _changed(start, changes.reshape(-1, 3, 3) * in_pixels[:, None] / in_pixels, model)
    return moved, np.clip(defocus, -1, settings.MAX_DEFOCUS) * grid.spacing**2


def _scratch(length: int, padded_length: int) -> tuple[Array, ...]:
    return (
        sampling_scratch(),
        aligned(3, padded_length, dtype=np.float32, zero=True),
        aligned(2, padded_length, dtype=np.float32, zero=True),
        aligned(_SEEN_Y + 1, length, dtype=np.float32),
        np.empty((_WEIGHT, _WEIGHT)),
        np.empty((3, FRAME_SIZE)),
    )


def _changed(poses: Candidates, changes: Floats, model: int) -> Candidates:
    if model != SIMILARITY:
        return poses.composed(changes)
    # Composing would leave rounding errors in a scale or an angle that was not free.
    cosine, sine = changes[:, 0, 0], changes[:, 0, 1]
    return replace(
        poses.moved(changes[:, 0, 2], changes[:, 1, 2]),
        scale=poses.scale * np.hypot(cosine, sine),
        radians=poses.radians + np.arctan2(sine, cosine),
    )


@kernel
def _align_each(
    picture: tuple[Array, Singles, Ints, Floats, Floats],
    example: tuple[Singles, Singles, Singles, Singles, int, int],
    edge_weighting: tuple[float, float],
    free: Ints,
    steps: int,
    scratch: tuple[Array, ...],
    changes: Floats,
    defocus: Floats,
) -> None:
    """Find the homography, in samples, to apply before each pose."""
    buffer, colours, levels, blurs, poses = picture
    templates, weights, axes, places, rows, columns = example
    sampling, patch, luma, planes, gram, vectors = scratch
    frame, solution, move = vectors[0], vectors[1], vectors[2, :POSE_SIZE]
    first, radius = min(free[0], _SLANTS), math.hypot(rows, columns) / 2
    for index in range(len(poses)):
        start, change = homography(poses[index]), similarity(0.0, 0.0, 1.0, 0.0)
        growth = along = diagonal = 0.0
        if poses.shape[1] == POSE_SIZE:
            along, diagonal = poses[index, 4], poses[index, 5]
        _along_axis(templates[index], axes[index], luma[0])
        _fill_moves(luma[0], places, columns, planes)
        for _ in range(steps):
            blur = blurs[index] * math.exp(growth)
            place_frame(levels[index], product(start, change), blur, rows, columns, frame)
            sample(buffer, frame, colours, (0, 0, rows, columns), sampling, patch)
            _along_axis(patch, axes[index], luma[1])
            _fill_values(luma, columns, planes)
            gain = _weigh_down_outliers(planes, weights[index], gram)
            _weigh_down_lost_edges(planes, columns, gain, edge_weighting[0], edge_weighting[1])
            weighted_gram(planes[first:_WEIGHT], planes[_WEIGHT], gram[first:, first:])
            _solve(gram, free, solution)
            length = _as_pose(solution, radius, move)
            change, defocus[index] = product(change, homography(move)), 2 * solution[_BLUR]
            growth += math.log(move[2])
            along, diagonal = along + move[4], diagonal + move[5]
            astray = max(abs(growth), abs(along) / 2, abs(diagonal) / 2)
            if not (length > SETTLED_STEP and astray < MAX_LOG_RESIZE):
                break
        store(change, changes[index])


@step
def _solve(gram: Floats, free: Ints, solution: Floats) -> None:
    """Explain the patch by the free planes, over the template's gain. Gauss elimination."""
    slopes = gram[_ACROSS, _ACROSS] + gram[_DOWN, _DOWN]
    for i in free:
        gram[i, i] += slopes * _DAMPING[i] + 1e-12
    for pivot in range(len(free)):
        k = free[pivot]
        for i in free[pivot + 1 :]:
            factor = gram[i, k] / gram[k, k]
            for j in free[pivot:]:
                gram[i, j] -= factor * gram[k, j]
            gram[i, _PATCH] -= factor * gram[k, _PATCH]
    solution[:] = 0
    for pivot in range(len(free) - 1, -1, -1):
        k = free[pivot]
        rest = gram[k, _PATCH]
        for j in free[pivot + 1 :]:
            rest -= gram[k, j] * solution[j]
        solution[k] = rest / gram[k, k] if gram[k, k] else 0.0
    gain = max(solution[_TEMPLATE], 0.05)
    for k in free:
        solution[k] /= gain


@step
def _as_pose(solution: Floats, radius: float, move: Floats) -> float:
    """Turn the moves of the example's far corner into a pose, and give their length in samples."""
    length = 0.0
    for k in range(_MOVES):
        length += solution[k] ** 2
    length = math.sqrt(length)
    back = -min(1, MAX_STEP / (length + 1e-12))
    move[0], move[1] = back * solution[_ACROSS], back * solution[_DOWN]
    move[2] = math.exp(back * solution[_OUTWARDS] / radius)
    move[3] = back * solution[_ROUND] / radius
    move[4], move[5] = back * solution[0] / radius, back * solution[1] / radius
    move[6], move[7] = back * solution[2] / radius**2, back * solution[3] / radius**2
    return length


@step
def _along_axis(colours: Singles, axis: Singles, luma: Singles) -> None:
    source, out = lanes(colours, DOT_WIDTH), lanes(luma, DOT_WIDTH)
    for k in range(0, len(luma) - DOT_WIDTH + 1, DOT_WIDTH):
        out[k] = axis[0] * source[0, k] + axis[1] * source[1, k] + axis[2] * source[2, k]


@step
def _fill_moves(template: Singles, places: Singles, columns: int, planes: Singles) -> None:
    """How the template changes with each move, and with blur."""
    own, place, out = lanes(template, DOT_WIDTH), lanes(places, DOT_WIDTH), lanes(planes, DOT_WIDTH)
    for k in range(0, planes.shape[1], DOT_WIDTH):
        (ix, iy), at = sobel(own, k, columns), k + columns + 1
        x, y = place[0, k], place[1, k]
        outwards = x * ix + y * iy
        out[0, k], out[1, k] = x * ix - y * iy, y * ix + x * iy
        out[2, k], out[3, k] = -x * outwards, -y * outwards
        out[_ACROSS, k], out[_DOWN, k] = ix, iy
        out[_OUTWARDS, k], out[_ROUND, k] = outwards, y * ix - x * iy
        neighbours = own[at - 1] + own[at + 1] + own[at - columns] + own[at + columns]
        out[_BLUR, k], out[_ONE, k] = neighbours - 4.0 * own[at], 1.0


@step
def _fill_values(luma: Singles, columns: int, planes: Singles) -> None:
    own, seen, out = lanes(luma[0], DOT_WIDTH), lanes(luma[1], DOT_WIDTH), lanes(planes, DOT_WIDTH)
    for k in range(0, planes.shape[1], DOT_WIDTH):
        out[_TEMPLATE, k], out[_PATCH, k] = own[k + columns + 1], seen[k + columns + 1]
        out[_SEEN_X, k], out[_SEEN_Y, k] = sobel(seen, k, columns)


@step
def _weigh_down_outliers(planes: Singles, weights: Singles, gram: Floats) -> float:
    """Centre both, and weigh down what gain and offset leave unexplained, such as a hidden part."""
    out = lanes(planes, DOT_WIDTH)
    for attempt in range(_REWEIGHTINGS):
        weighted_gram(planes[_TEMPLATE:_WEIGHT], planes[_WEIGHT] if attempt else weights, gram)
        mean, patch_mean = gram[0, 1] / gram[1, 1], gram[1, 2] / gram[1, 1]
        shared = gram[0, 2] - mean * gram[1, 2]
        gain = max(shared, 0.0) / (abs(gram[0, 0] - mean * gram[0, 1]) + 1e-9)
        noise = abs(gram[2, 2] - patch_mean * gram[1, 2] - gain * shared) / gram[1, 1] + 1e-5
        for k in range(0, planes.shape[1], DOT_WIDTH):
            out[_TEMPLATE, k] -= mean
            out[_PATCH, k] -= patch_mean
            residual = out[_PATCH, k] - gain * out[_TEMPLATE, k]
            # An edge that is a little out of place is no outlier, however well the rest fits.
            ix, iy = out[_ACROSS, k], out[_DOWN, k]
            misplaced = (EDGE_SLACK * gain) ** 2 * (ix * ix + iy * iy)
            oddness = residual * residual / (OUTLIER_VARIANCE * noise + misplaced)
            out[_WEIGHT, k] = lanes(weights, DOT_WIDTH)[k] / (1.0 + oddness)
    return float(gain)


@step
def _weigh_down_lost_edges(
    planes: Singles, columns: int, gain: float, lost_edge: float, levelling: float
) -> None:
    """Where another part lies across an edge, what is left of it would pull the pose aside.

    With `levelling` strong edges count less too, so that a glyph cannot outvote its key's border.
    """
    out = lanes(planes, DOT_WIDTH)
    energy = full(out, 1e-9)
    for k in range(0, planes.shape[1], DOT_WIDTH):
        energy += out[_ACROSS, k] * out[_ACROSS, k] + out[_DOWN, k] * out[_DOWN, k]
    floor = 0.3 * gain * gain * sum_lanes(energy) / planes.shape[1] + 1e-9
    for k in range(0, planes.shape[1], DOT_WIDTH):
        ax, ay = gain * out[_ACROSS, k], gain * out[_DOWN, k]
        bx, by = out[_SEEN_X, k], out[_SEEN_Y, k]
        unlike = ((ax - bx) * (ax - bx) + (ay - by) * (ay - by)) / (
            ax * ax + ay * ay + bx * bx + by * by + floor
        )
        strength = (ax * ax + ay * ay) * (levelling / floor)
        out[_WEIGHT, k] /= (1.0 + unlike * unlike * (1 / lost_edge**2)) * (1.0 + strength)
