"""Warping the example's rows and columns onto the image's, by dynamic programming.

A font's hinting snaps each stroke to the pixel grid, across and down separately. At another zoom
the strokes and the gaps between letters snap elsewhere, and this undoes that.
"""

from collections.abc import Sequence

import numpy as np

from ...runtime.arrays import Array, Ints, Singles, round_up
from ...runtime.compiling import kernel, step
from ...runtime.elementary import minimum
from ...runtime.lanes import full, lanes
from . import settings
from .neighbourhoods import padded

_WIDTH = 8
_STEPS = 4  # Shifts in each sample.


ACROSS, DOWN = 2, 1
ONCE = ((ACROSS, DOWN),)
THOROUGHLY = ((ACROSS, DOWN, ACROSS), (DOWN, ACROSS, DOWN))
"""Orders of the axes. Text that has moved along one axis misleads the warp along the other."""


def warped(
    templates: Singles, patches: Singles, weights: Singles, orders: Sequence[Sequence[int]] = ONCE
) -> Singles:
    """The best of the `orders`. All are (n, rows, columns), with a contrast of 1 and one mean."""
    results = np.array([_warped_in_turn(templates, patches, weights, order) for order in orders])
    costs = (np.minimum(np.square(results - patches), settings.WARP_OUTLIER) * weights).sum((2, 3))
    best: Singles = results[costs.argmin(axis=0), np.arange(len(patches))]
    return best


def _warped_in_turn(
    templates: Singles, patches: Singles, weights: Singles, axes: Sequence[int]
) -> Singles:
    """Each warp replaces the last one along its axis, so nothing is resampled more than twice."""
    both = along_the_other = templates
    for axis in axes:
        whole, start, *target = (
            part.swapaxes(axis, 2) for part in (templates, along_the_other, patches, weights)
        )
        shifts = _best_shifts(start, target[0], target[1])
        both, along_the_other = (
            _shifted(part, shifts).swapaxes(axis, 2) for part in (start, whole)
        )
    return both


def _widened(templates: Singles) -> Singles:
    columns, reach = templates.shape[2], settings.MAX_WARP
    spare = round_up(columns, _WIDTH) - columns
    return padded(templates, (0, reach + 1), (0, reach + 2 + spare), edge=True)


def _best_shifts(templates: Singles, patches: Singles, weights: Singles) -> Ints:
    """For each column, in steps from the farthest to the left."""
    count, _, columns = templates.shape
    spare = round_up(columns, _WIDTH) - columns
    patches, weights = (padded(part, (0, 0), (0, spare), edge=False) for part in (patches, weights))
    costs = np.empty((2 * settings.MAX_WARP * _STEPS + 1, columns + spare), np.float32)
    shifts, previous = np.empty((count, columns), np.int64), np.empty(costs.shape, np.int64)
    outlier, penalty = settings.WARP_OUTLIER, settings.WARP_PENALTY / _STEPS
    _warp(_widened(templates), patches, weights, _TAPS, outlier, penalty, costs, previous, shifts)
    return shifts


def _shifted(templates: Singles, shifts: Ints) -> Singles:
    result = np.empty(templates.shape, np.float32)
    _shift_columns(_widened(templates), shifts, _TAPS, result)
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
    shifts: Ints,
) -> None:
    count, columns = shifts.shape
    for index in range(count):
        _column_costs(templates[index], patches[index], weights[index], taps, outlier, costs)
        _accumulate(costs, columns, penalty, previous)
        shift = 0
        for other in range(len(costs)):
            if costs[other, columns - 1] < costs[shift, columns - 1]:
                shift = other
        for x in range(columns - 1, -1, -1):
            shifts[index, x], shift = shift, previous[shift, x]


@kernel
def _shift_columns(templates: Singles, shifts: Ints, taps: Singles, result: Singles) -> None:
    count, rows, columns = result.shape
    for index in range(count):
        for x in range(columns):
            tap, first = taps[shifts[index, x] % _STEPS], x + shifts[index, x] // _STEPS
            for y in range(rows):
                value = np.float32(0)
                for k in range(4):
                    value += tap[k] * templates[index, y, first + k]
                result[index, y, x] = value
