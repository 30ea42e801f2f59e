"""The last stage: align the example's pixels with each candidate.

Where the object is rigid this gives its pose to a fraction of a pixel. Where it is not, the pixels
go on disagreeing, and the cells' pose stands.
"""

import math

import numpy as np

from ...cells.candidates import Candidates, Freedom
from ...descriptors.stencils import sobel
from ...runtime.arrays import Floats, Ints, Singles, aligned
from ...runtime.compiling import kernel
from ...runtime.lanes import lanes
from ...runtime.products import DOT_WIDTH, weighted_gram
from .agreement import PixelGrid

_LARGEST_STEP, _SETTLED = 2.5, 0.02  # In samples.
_MOST_RESIZED = 0.4
_OUTLIER = 2.0


def align(grid: PixelGrid, candidates: Candidates, steps: int, freedom: Freedom) -> Candidates:
    """Gauss-Newton steps on place, scale and angle, with light's gain and offset left free."""
    free = np.flatnonzero([1, 1, freedom.scales is None, freedom.radians is None, 1, 1])
    radius = math.hypot(grid.rows, grid.columns) / 2
    y, x = np.divmod(np.arange(grid.length), grid.columns)
    places = np.array([x - (grid.columns - 3) / 2, y - (grid.rows - 3) / 2], np.float32) / radius
    templates = grid.flat(grid.templates)
    example = (templates, grid.flat_weights(), _main_colour_axes(grid), places, grid.columns)
    luma = aligned(templates.shape[2], dtype=np.float32, zero=True)
    planes = aligned(8, grid.length, dtype=np.float32)
    moved, active = candidates[np.arange(len(candidates))], np.arange(len(candidates))
    for _ in range(steps):
        current, grams = moved[active], np.empty((len(active), 7, 7))
        patches = grid.flat(grid.patches(current, active))
        _normal_equations(*example, patches, active, luma, planes, grams)
        move = _solve(grams, free)
        length = np.linalg.norm(move, axis=0)
        move *= np.minimum(1, _LARGEST_STEP / (length + 1e-12))
        current = current.moved(move[0] * grid.spacing, move[1] * grid.spacing)
        moved.x[active], moved.y[active] = current.x, current.y
        moved.scale[active] *= np.exp(move[2] / radius)
        moved.radians[active] += move[3] / radius
        astray = np.abs(np.log(moved.scale[active] / candidates.scale[active])) > _MOST_RESIZED
        active = active[(length > _SETTLED) & ~astray]
        if not len(active):
            break
    return moved


def _main_colour_axes(grid: PixelGrid) -> Singles:
    """Aligning one mix of the channels costs a third, and this one keeps the most contrast."""
    colours, weights = grid.templates[:, :, ::2, ::2], grid.weights[:, None, ::2, ::2] + 1e-9
    means = (colours * weights).sum(axis=(2, 3), keepdims=True) / weights.sum(
        axis=(2, 3), keepdims=True
    )
    scatter = np.einsum("niyx,njyx->nij", (colours - means) * weights, colours - means)
    return np.ascontiguousarray(np.linalg.eigh(scatter)[1][:, :, -1], np.float32)


def _solve(grams: Floats, free: Ints) -> Floats:
    """(4, n) moves of the example's far corner: across, down, outwards and round."""
    normal = grams[:, free[:, None], free]
    damping = 1e-3 * (normal[:, :1, :1] + normal[:, 1:2, 1:2]) * (free < 4) + 1e-12
    solution = np.zeros((6, len(grams)))
    solution[free] = np.linalg.solve(normal + damping * np.eye(len(free)), grams[:, free, 6:])[
        :, :, 0
    ].T
    moves: Floats = -solution[:4] / np.maximum(solution[4], 0.05)
    return moves


@kernel
def _normal_equations(
    templates: Singles,
    weights: Singles,
    axes: Singles,
    grid: Singles,
    columns: int,
    patches: Singles,
    which: Ints,
    luma: Singles,
    planes: Singles,
    grams: Floats,
) -> None:
    """The Gram matrix of the template's four motions, the template, 1, and the patch."""
    out, flat, place = lanes(planes, DOT_WIDTH), lanes(luma, DOT_WIDTH), lanes(grid, DOT_WIDTH)
    for slot in range(len(which)):
        index, gram = which[slot], grams[slot]
        template, patch = lanes(templates[index], DOT_WIDTH), lanes(patches[slot], DOT_WIDTH)
        red, green, blue = axes[index, 0], axes[index, 1], axes[index, 2]
        for k in range(0, len(luma) - DOT_WIDTH + 1, DOT_WIDTH):
            flat[k] = red * template[0, k] + green * template[1, k] + blue * template[2, k]
        for k in range(0, planes.shape[1], DOT_WIDTH):
            (ix, iy), at = sobel(flat, k, columns), k + columns + 1
            out[0, k], out[1, k] = ix, iy
            out[2, k], out[3, k] = (
                place[0, k] * ix + place[1, k] * iy,
                place[1, k] * ix - place[0, k] * iy,
            )
            out[4, k], out[5, k] = flat[at], 1.0
            out[6, k] = red * patch[0, at] + green * patch[1, at] + blue * patch[2, at]
        # Weigh down what the best gain and offset leave unexplained, such as a hidden part.
        weighted_gram(planes[4:7], weights[index], gram)
        mean, patch_mean = gram[0, 1] / gram[1, 1], gram[1, 2] / gram[1, 1]
        shared = gram[0, 2] - mean * gram[1, 2]
        gain = max(shared, 0.0) / (abs(gram[0, 0] - mean * gram[0, 1]) + 1e-9)
        noise = abs(gram[2, 2] - patch_mean * gram[1, 2] - gain * shared) / gram[1, 1] + 1e-5
        for k in range(0, planes.shape[1], DOT_WIDTH):
            out[4, k] -= mean
            out[6, k] -= patch_mean
            residual = out[6, k] - gain * out[4, k]
            out[7, k] = lanes(weights, DOT_WIDTH)[index, k] / (
                1.0 + residual * residual * (1 / (_OUTLIER * noise))
            )
        weighted_gram(planes[:7], planes[7], gram)
