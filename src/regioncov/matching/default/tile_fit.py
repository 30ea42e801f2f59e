"""What is left of the difference between two aligned patches, once each small tile has been fitted.

A copy changes a little from place to place: redrawn text is heavier here and sharper there, and
light falls unevenly. So each tile of 8 x 8 samples may shift by a fraction of a sample, sharpen,
and change its gain and offset. None of that turns a 6 into an 8.
"""

import numpy as np

from ...runtime.arrays import Floats, Singles, aligned, round_up
from ...runtime.compiling import inline, kernel, step
from ...runtime.lanes import View, full, lanes, sum_lanes
from ...runtime.products import weighted_gram
from . import settings
from .neighbourhoods import padded

TILE, TILE_STEP = 8, 4
_PAD = 1  # Room for a derivative.
_SWEEPS = 4
_LEAST_VARIANCE = 0.003

# A tile's planes: the terms of the fit, the template and its derivatives being the first five.
_TEMPLATE, _TERMS, _PATCH, _ONE, _WEIGHT = 0, 5, 5, 6, 7


def residuals(templates: Singles, patches: Singles, weights: Singles) -> tuple[Singles, Singles]:
    """Squared differences of (n, rows, columns) planes whose contrast is about 1.

    Both are relative to the local contrast. The first is after the fit, and of the tiles that
    overlap at a sample, those that fit best count most. The second allows only for an offset.
    """
    _, rows, columns = templates.shape
    down, across = (_PAD + max(round_up(side, TILE_STEP), TILE) - side for side in (rows, columns))
    around = (_PAD, _PAD), (down, across)
    planes = [padded(part, *around, edge=True) for part in (templates, patches)]
    weights = padded(weights, *around, edge=False)
    sums = np.zeros((len(weights), 4, *weights.shape[1:]), np.float32)
    gain, shift, blur = settings.GAIN_RIDGE, settings.SHIFT_RIDGE, settings.BLUR_RIDGE
    _fit_tiles(
        planes[0],
        planes[1],
        weights,
        settings.CONTRAST_FLOOR**2,
        np.array([gain, shift, shift, blur, blur]),
        aligned(_WEIGHT + 1, TILE * TILE, dtype=np.float32),
        np.empty((_WEIGHT + 1, _WEIGHT)),
        sums,
    )
    inner = sums[:, :, _PAD : _PAD + rows, _PAD : _PAD + columns]
    fitted, plain, count, trust = inner.swapaxes(0, 1)
    return fitted / np.maximum(trust, 1e-9), plain / np.maximum(count, 1)


@inline
def _gather_template(template: View, top: int, left: int, tile: View) -> None:
    for row in range(TILE):
        y, k = top + row, row * TILE
        here, before, after = template[y, left], template[y, left - 1], template[y, left + 1]
        above, below = template[y - 1, left], template[y + 1, left]
        tile[0, k], tile[1, k], tile[2, k] = here, 0.5 * (after - before), 0.5 * (below - above)
        tile[3, k], tile[4, k] = before + after - 2.0 * here, above + below - 2.0 * here


@inline
def _center(tile: View, plane: int) -> None:
    """Roughly, so that a faint tile's variance survives in float32."""
    level = sum_lanes(tile[plane, TILE * TILE // 2]) / TILE
    for k in range(0, TILE * TILE, TILE):
        tile[plane, k] -= level


@step
def _solve(gram: Floats, floor: float, ridges: Floats, factors: Floats) -> float:
    """Find the `factors` of the planes whose sum is the residual, and give its variance.

    `gram` becomes the covariance of the planes.
    """
    count = gram[_ONE, _ONE]
    for i in range(_ONE):
        for j in range(_ONE):
            gram[i, j] = (gram[i, j] - gram[i, _ONE] * gram[j, _ONE] / count) / count
    variance = abs(gram[_TEMPLATE, _TEMPLATE]) + 1e-3
    factors[:] = 0
    factors[_PATCH] = 1 / np.sqrt(gram[_PATCH, _PATCH] + floor)
    factors[_TEMPLATE] = expected = -1 / np.sqrt(variance + floor)
    for _ in range(_SWEEPS):  # Gauss-Seidel: the terms are nearly orthogonal.
        for i in range(_TERMS):
            slope = ridges[i] * variance * (factors[i] - (expected if i == _TEMPLATE else 0.0))
            for j in range(_ONE):
                slope += gram[i, j] * factors[j]
            factors[i] -= slope / (gram[i, i] + ridges[i] * variance)
    left_over = 0.0
    for i in range(_ONE):
        factors[_ONE] -= factors[i] * gram[i, _ONE] / count
        for j in range(_ONE):
            left_over += factors[i] * factors[j] * gram[i, j]
    return abs(left_over)


@kernel
def _fit_tiles(
    templates: Singles,
    patches: Singles,
    weights: Singles,
    floor: float,
    ridges: Floats,
    planes: Singles,
    scratch: Floats,
    sums: Singles,
) -> None:
    tile, gram, factors = lanes(planes, TILE), scratch[:_WEIGHT], scratch[_WEIGHT]
    planes[_ONE] = 1
    for index in range(len(templates)):
        template, patch = lanes(templates[index], TILE), lanes(patches[index], TILE)
        weight, out = lanes(weights[index], TILE), lanes(sums[index], TILE)
        for top in range(_PAD, templates.shape[1] - _PAD - TILE + 1, TILE_STEP):
            for left in range(_PAD, templates.shape[2] - _PAD - TILE + 1, TILE_STEP):
                _gather_template(template, top, left, tile)
                for row in range(TILE):
                    tile[_PATCH, row * TILE] = patch[top + row, left]
                    tile[_WEIGHT, row * TILE] = weight[top + row, left] + 1e-6
                _center(tile, _TEMPLATE)
                _center(tile, _PATCH)
                weighted_gram(planes[:_WEIGHT], planes[_WEIGHT], gram)
                trust = 1 / (_solve(gram, floor, ridges, factors) + _LEAST_VARIANCE)
                offset = (gram[_PATCH, _ONE] - gram[_TEMPLATE, _ONE]) / gram[_ONE, _ONE]
                contrast2 = max(gram[_TEMPLATE, _TEMPLATE], gram[_PATCH, _PATCH]) + floor
                for row in range(TILE):
                    y, residual = top + row, full(tile, 0.0)
                    for plane in range(_WEIGHT):
                        residual += factors[plane] * tile[plane, row * TILE]
                    plain = tile[_PATCH, row * TILE] - tile[_TEMPLATE, row * TILE] - offset
                    out[0, y, left] += trust * weight[y, left] * residual * residual
                    out[3, y, left] += trust
                    out[1, y, left] += weight[y, left] * plain * plain * (1 / contrast2)
                    out[2, y, left] += 1.0
