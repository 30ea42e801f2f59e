"""Aligning the example's pixels with each candidate.

Where the object is rigid this gives its pose to a fraction of a pixel. Where it is not, the pixels
go on disagreeing, and the cells' pose stands.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...cells.candidates import Candidates, Table
from ...descriptors.feature_kernels import sobel
from ...runtime.arrays import Floats, Ints, Singles, aligned
from ...runtime.compiling import kernel, step
from ...runtime.lanes import full, lanes, sum_lanes
from ...runtime.products import DOT_WIDTH, weighted_gram
from . import settings
from .agreement import Agreement, measure_agreement
from .pixels import PixelGrid, main_colour_axes
from .search import Search

# The planes of the fit: moves across, down, outwards and round come first.
_MOVES, _BLUR, _TEMPLATE, _ONE, _PATCH, _WEIGHT, _SEEN_X, _SEEN_Y = 4, 4, 5, 6, 7, 8, 9, 10
_REWEIGHTINGS = 2


@dataclass(frozen=True)
class Alignment(Table):
    """NaN for a candidate that does not align."""

    candidates: Candidates
    defocus: Floats
    """As `PixelGrid` takes it."""
    agreement: Agreement


def align(search: Search, candidates: Candidates) -> Alignment:
    """Coarsely, and then finely where enough of the edges are found."""
    result, rows = Alignment.blank(len(candidates)), np.arange(len(candidates))
    defocus = np.zeros(len(candidates))
    levels = (
        (settings.COARSE_GRID, settings.COARSE_STEPS),
        (settings.FINE_GRID, settings.FINE_STEPS),
    )
    for side, steps in levels:
        grid = PixelGrid(search, side, candidates, defocus)
        candidates, further = gauss_newton(grid, candidates, steps)
        defocus, before = _confirmed(grid, candidates, defocus, further), defocus
        defocus *= np.abs(defocus) > settings.MIN_DEFOCUS * grid.spacing**2
        if (defocus != before).any():
            grid = PixelGrid(search, side, candidates, defocus)
        agreement = measure_agreement(grid, candidates)
        kept = np.maximum(agreement.edges, agreement.own_edges) > settings.MIN_EDGES
        rows, candidates, defocus = rows[kept], candidates[kept], defocus[kept]
        if not len(rows):
            return result
    result[rows] = Alignment(candidates, defocus, agreement[kept])
    return result


def _confirmed(grid: PixelGrid, candidates: Candidates, defocus: Floats, further: Floats) -> Floats:
    """Misplaced strokes also fit a blurred example better, but their edges are no wider."""
    weights = grid.weights[:, 1:-1, 1:-1]
    own, seen = (
        _edge_variance(part, weights) for part in (grid.templates, grid.patches(candidates))
    )
    most = defocus + settings.DEFOCUS_ALLOWANCE * (seen - own) * grid.spacing**2
    return np.clip(defocus + further, np.minimum(most, 0), np.maximum(most, 0))


def _edge_variance(patches: Singles, weights: Singles) -> Floats:
    """That of the blur which gives a step these energies of gradient and Laplacian, in samples."""
    luma = patches.sum(axis=1)
    across, down = np.diff(luma[:, 1:-1], axis=2), np.diff(luma[:, :, 1:-1], axis=1)
    laplacian = np.diff(across, axis=2) + np.diff(down, axis=1)
    energies = np.square(across[:, :, 1:]) + np.square(down[:, 1:]), np.square(laplacian)
    first, second = (np.einsum("nyx,nyx->n", part, weights) + 1e-9 for part in energies)
    variance: Floats = 0.5 * first / second
    return variance


def gauss_newton(grid: PixelGrid, start: Candidates, steps: int) -> tuple[Candidates, Floats]:
    """Step in place, scale and angle, leaving gain and offset free. Also give the defocus left."""
    poses = grid.search.poses
    free = np.flatnonzero([1, 1, poses.scales is None, poses.radians is None, 1, 1, 1])
    radius = math.hypot(grid.rows, grid.columns) / 2
    y, x = np.divmod(np.arange(grid.length), grid.columns)
    places = np.array([x - (grid.columns - 3) / 2, y - (grid.rows - 3) / 2], np.float32) / radius
    templates, axes = grid.flat(grid.templates), main_colour_axes(grid.templates, grid.weights)
    example = (
        templates,
        grid.flat_weights(),
        axes,
        places,
        grid.columns,
        settings.OUTLIER_VARIANCE,
        settings.LOST_EDGE,
    )
    luma = aligned(2, templates.shape[2], dtype=np.float32, zero=True)
    planes = aligned(_SEEN_Y + 1, grid.length, dtype=np.float32)
    moved, active, defocus = start.copy(), np.arange(len(start)), np.zeros(len(start))
    for _ in range(steps):
        current, grams = moved[active], np.empty((len(active), _WEIGHT, _WEIGHT))
        patches = grid.flat(grid.patches(current, active))
        _normal_equations(*example, patches, active, luma, planes, grams)
        move, defocus[active] = _solve(grams, free)
        length = np.linalg.norm(move, axis=0)
        move *= np.minimum(1, settings.MAX_STEP / (length + 1e-12))
        current = current.moved(move[0] * grid.spacing, move[1] * grid.spacing)
        moved.x[active], moved.y[active] = current.x, current.y
        moved.scale[active] *= np.exp(move[2] / radius)
        moved.radians[active] += move[3] / radius
        resized = np.abs(np.log(moved.scale[active] / start.scale[active]))
        active = active[(length > settings.SETTLED_STEP) & (resized < settings.MAX_LOG_RESIZE)]
        if not len(active):
            break
    return moved, np.clip(defocus, -1, settings.MAX_DEFOCUS) * grid.spacing**2


def _solve(grams: Floats, free: Ints) -> tuple[Floats, Floats]:
    """(4, n) moves of the example's far corner, and the variance of the blur, in samples."""
    normal = grams[:, free[:, None], free]
    damping = 1e-3 * (normal[:, :1, :1] + normal[:, 1:2, 1:2]) * (free <= _BLUR) + 1e-12
    solution = np.zeros((_PATCH, len(grams)))
    damped = normal + damping * np.eye(len(free))
    solution[free] = np.linalg.solve(damped, grams[:, free, _PATCH:])[:, :, 0].T
    solution /= np.maximum(solution[_TEMPLATE], 0.05)
    return -solution[:_MOVES], 2 * solution[_BLUR]


@kernel
def _normal_equations(
    templates: Singles,
    weights: Singles,
    axes: Singles,
    grid: Singles,
    columns: int,
    outlier_variance: float,
    lost_edge: float,
    patches: Singles,
    which: Ints,
    luma: Singles,
    planes: Singles,
    grams: Floats,
) -> None:
    """The Gram matrix of the template's four moves, its Laplacian, itself, 1, and the patch."""
    out, place = lanes(planes, DOT_WIDTH), lanes(grid, DOT_WIDTH)
    flat, seen = lanes(luma[0], DOT_WIDTH), lanes(luma[1], DOT_WIDTH)
    for slot in range(len(which)):
        index, gram = which[slot], grams[slot]
        template, patch = lanes(templates[index], DOT_WIDTH), lanes(patches[slot], DOT_WIDTH)
        red, green, blue = axes[index, 0], axes[index, 1], axes[index, 2]
        for k in range(0, luma.shape[1] - DOT_WIDTH + 1, DOT_WIDTH):
            flat[k] = red * template[0, k] + green * template[1, k] + blue * template[2, k]
            seen[k] = red * patch[0, k] + green * patch[1, k] + blue * patch[2, k]
        for k in range(0, planes.shape[1], DOT_WIDTH):
            (ix, iy), at = sobel(flat, k, columns), k + columns + 1
            out[0, k], out[1, k] = ix, iy
            out[2, k] = place[0, k] * ix + place[1, k] * iy
            out[3, k] = place[1, k] * ix - place[0, k] * iy
            neighbours = flat[at - 1] + flat[at + 1] + flat[at - columns] + flat[at + columns]
            out[_BLUR, k] = neighbours - 4.0 * flat[at]
            out[_TEMPLATE, k], out[_ONE, k] = flat[at], 1.0
            out[_PATCH, k] = seen[at]
            out[_SEEN_X, k], out[_SEEN_Y, k] = sobel(seen, k, columns)
        gain = _weigh_down_outliers(planes, weights[index], outlier_variance, gram)
        _weigh_down_lost_edges(planes, columns, gain, lost_edge)
        weighted_gram(planes[:_WEIGHT], planes[_WEIGHT], gram)


@step
def _weigh_down_outliers(
    planes: Singles, weights: Singles, outlier_variance: float, gram: Floats
) -> float:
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
            oddness = residual * residual * (1 / (outlier_variance * noise))
            out[_WEIGHT, k] = lanes(weights, DOT_WIDTH)[k] / (1.0 + oddness)
    return float(gain)


@step
def _weigh_down_lost_edges(planes: Singles, columns: int, gain: float, lost_edge: float) -> None:
    """Where another part lies across an edge, what is left of it would pull the pose aside."""
    out = lanes(planes, DOT_WIDTH)
    energy = full(out, 1e-9)
    for k in range(0, planes.shape[1], DOT_WIDTH):
        energy += out[0, k] * out[0, k] + out[1, k] * out[1, k]
    floor = 0.3 * gain * gain * sum_lanes(energy) / planes.shape[1] + 1e-9
    for k in range(0, planes.shape[1], DOT_WIDTH):
        ax, ay, bx, by = gain * out[0, k], gain * out[1, k], out[_SEEN_X, k], out[_SEEN_Y, k]
        unlike = ((ax - bx) * (ax - bx) + (ay - by) * (ay - by)) / (
            ax * ax + ay * ay + bx * bx + by * by + floor
        )
        out[_WEIGHT, k] /= 1.0 + unlike * unlike * (1 / lost_edge**2)
