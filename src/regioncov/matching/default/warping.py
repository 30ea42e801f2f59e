"""Warping the example's rows and columns onto the image's, by dynamic programming.

A font's hinting snaps each stroke to the pixel grid, across and down separately. At another zoom
the strokes and the gaps between letters snap elsewhere, and this undoes that.
"""

import numpy as np

from ...runtime.arrays import Array, Singles, round_up
from ...runtime.compiling import kernel, step
from ...runtime.elementary import minimum
from ...runtime.lanes import full, lanes
from . import settings
from .neighbourhoods import padded

_WIDTH = 8
_STEPS = 4  # Shifts in each sample.


def warped(templates: Singles, patches: Singles, weights: Singles) -> Singles:
    """All are (n, rows, columns), with a contrast of about 1 and the same mean."""
    across = _warp_columns(templates, patches, weights)
    return _warp_columns(*(part.swapaxes(1, 2) for part in (across, patches, weights))).swapaxes(
        1, 2
    )


def _warp_columns(templates: Singles, patches: Singles, weights: Singles) -> Singles:
    columns, reach = templates.shape[2], settings.MAX_WARP
    spare = round_up(columns, _WIDTH) - columns
    wider = padded(templates, (0, reach + 1), (0, reach + 2 + spare), edge=True)
    patches, weights = (padded(part, (0, 0), (0, spare), edge=False) for part in (patches, weights))
    costs = np.empty((2 * reach * _STEPS + 1, columns + spare), np.float32)
    result = np.empty(templates.shape, np.float32)
    previous = np.empty(costs.shape, np.int64)
    outlier, penalty = settings.WARP_OUTLIER, settings.WARP_PENALTY / _STEPS
    _warp(wider, patches, weights, _TAPS, outlier, penalty, costs, previous, result)
    return result


def _catmull_rom(fractions: Array) -> Singles:
    """The four taps for each fraction. Linear interpolation would blur, and so favour halves."""
    basis = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
    return np.asarray(np.vander(fractions, 4, increasing=True) @ basis, np.float32)


_TAPS = _catmull_rom(np.arange(_STEPS) / _STEPS)


@step
def _column_costs(
    template: Singles,
    patch: Singles,
    weights: Singles,
    taps: Singles,
    outlier: float,
    costs: Singles,
) -> None:
    """The squared difference down each column, for each shift of the template."""
    own, seen, weight = lanes(template, _WIDTH), lanes(patch, _WIDTH), lanes(weights, _WIDTH)
    for shift in range(len(costs)):
        whole, tap = shift // _STEPS, taps[shift % _STEPS]
        for x in range(0, costs.shape[1], _WIDTH):
            total = full(own, 0.01 * abs(shift - len(costs) // 2))  # Flat parts stay in place.
            for y in range(len(patch)):
                difference = seen[y, x]
                for k in range(4):
                    difference -= tap[k] * own[y, x + whole + k]
                total += weight[y, x] * minimum(difference * difference, outlier)
            lanes(costs, _WIDTH)[shift, x] = total


@step
def _accumulate(costs: Singles, columns: int, penalty: float, previous: Array) -> None:
    """Viterbi's forward pass. Neighbouring columns' shifts differ by under a sample."""
    for x in range(1, columns):
        for shift in range(len(costs)):
            least = np.inf
            for earlier in range(max(shift - _STEPS + 1, 0), min(shift + _STEPS, len(costs))):
                cost = costs[earlier, x - 1] + penalty * abs(shift - earlier)
                if cost < least:
                    least, previous[shift, x] = cost, earlier
            costs[shift, x] += least


@kernel
def _warp(
    templates: Singles,
    patches: Singles,
    weights: Singles,
    taps: Singles,
    outlier: float,
    penalty: float,
    costs: Singles,
    previous: Array,
    result: Singles,
) -> None:
    _, rows, columns = result.shape
    for index in range(len(result)):
        _column_costs(templates[index], patches[index], weights[index], taps, outlier, costs)
        _accumulate(costs, columns, penalty, previous)
        shift = 0
        for other in range(len(costs)):
            if costs[other, columns - 1] < costs[shift, columns - 1]:
                shift = other
        for x in range(columns - 1, -1, -1):
            tap, first = taps[shift % _STEPS], x + shift // _STEPS
            for y in range(rows):
                value = np.float32(0)
                for k in range(4):
                    value += tap[k] * templates[index, y, first + k]
                result[index, y, x] = value
            shift = previous[shift, x]
