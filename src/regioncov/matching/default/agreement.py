"""How well the example's pixels agree with the image's under each candidate."""

from dataclasses import dataclass

import numpy as np

from ...cells.candidates import Candidates, Table
from ...cells.descriptor import log_light
from ...media.pictures import LUMA
from ...runtime.arrays import Floats, Singles
from ...runtime.compiling import inline, kernel, step
from ...runtime.lanes import Lanes, View, full, lanes, sqrt, sum_lanes
from ...runtime.products import DOT_WIDTH
from . import settings
from .pixels import PixelGrid, mean_colours

_SHARE = settings.COLOUR_SHARE
_PALER = (_SHARE * np.eye(3) + (1 - _SHARE) * np.array([LUMA])).astype(np.float32)


@dataclass(frozen=True)
class Agreement(Table):
    edges: Floats
    """The correlation of the gradients, long ones cut short so that no part outweighs the rest."""
    own_edges: Floats
    """The same on the example's edges only, so that other things in the window do not count."""
    tint: Floats
    """How far the mean colours differ, brightness aside."""
    isotropy: Floats
    """0 when the example has edges every way; negative when they run one way, and match easily."""


def measure_agreement(
    grid: PixelGrid, candidates: Candidates, patches: Singles | None = None
) -> Agreement:
    """`patches` are the grid's under the candidates, if they have been sampled already."""
    patches = grid.patches(candidates) if patches is None else patches
    own, seen = (grid.flat(grid.shapes(part)) for part in (grid.templates, patches))
    sums = np.empty((5, len(candidates)))
    _compare(own, seen, grid.flat_weights, grid.columns, _PALER, sums)
    xx, xy, yy, edges, own_edges = sums
    energy = xx + yy + 1e-12
    if grid.search.hides_colour:
        # They are compared in grey, but of two like shapes the grey one is the better match.
        patches = grid.patches(candidates, colour=True)
    means = [log_light(mean_colours(part, grid.inside)) for part in (grid.templates, patches)]
    return Agreement(
        edges=edges,
        own_edges=own_edges,
        tint=(means[1] - means[0]).std(axis=(1, 2, 3), dtype=np.float64),
        isotropy=np.log(4 * np.maximum(xx * yy - xy**2, 0) / energy**2 + 0.02),
    )


def closeness(correlation: Floats) -> Floats:
    """Each halving of what is left to agree counts alike."""
    return -np.log(1.01 - np.clip(correlation, 0, 1))


@inline
def _slope(plane: View, k: int, columns: int) -> tuple[Lanes, Lanes]:
    return plane[k + columns + 2] - plane[k + columns], plane[k + 2 * columns + 1] - plane[k + 1]


@step
def _mix_channels(planes: Singles, mix: Singles) -> None:
    values = lanes(planes, DOT_WIDTH)
    for k in range(0, planes.shape[1], DOT_WIDTH):
        red, green, blue = values[0, k], values[1, k], values[2, k]
        for plane in range(3):
            values[plane, k] = mix[plane, 0] * red + mix[plane, 1] * green + mix[plane, 2] * blue


@kernel
def _compare(
    templates: Singles, patches: Singles, weights: Singles, columns: int, mix: Singles, sums: Floats
) -> None:
    """Fill each column of `sums` as `measure_agreement` unpacks it."""
    for index in range(len(templates)):
        _mix_channels(templates[index], mix)
        _mix_channels(patches[index], mix)
        weight = lanes(weights[index], DOT_WIDTH)
        total = xx = xy = yy = theirs = edges = both = found = own = full(weight, 0.0)
        for k in range(0, weights.shape[1], DOT_WIDTH):
            total += weight[k]
        count = sum_lanes(total)
        for channel in range(3):
            template = lanes(templates[index, channel], DOT_WIDTH)
            patch = lanes(patches[index, channel], DOT_WIDTH)
            for k in range(0, weights.shape[1], DOT_WIDTH):
                w = weight[k]
                (ax, ay), (bx, by) = _slope(template, k, columns), _slope(patch, k, columns)
                xx, xy, yy = xx + w * ax * ax, xy + w * ax * ay, yy + w * ay * ay
                theirs += w * (bx * bx + by * by)
        knee = sum_lanes(xx + yy) / (3 * count) + 1e-7
        patch_knee = sum_lanes(theirs) / (3 * count) + 1e-7
        for channel in range(3):
            template = lanes(templates[index, channel], DOT_WIDTH)
            patch = lanes(patches[index, channel], DOT_WIDTH)
            for k in range(0, weights.shape[1], DOT_WIDTH):
                (ax, ay), (bx, by) = _slope(template, k, columns), _slope(patch, k, columns)
                a2, b2 = ax * ax + ay * ay, bx * bx + by * by
                a, b = 1.0 / (a2 + knee), 1.0 / (b2 + patch_knee)
                product = weight[k] * (ax * bx + ay * by) * sqrt(a * b)
                edges, found = edges + product, found + product * (a * a2)
                own += weight[k] * (a * a2) * (a * a2)
                both += weight[k] * 0.5 * (a * a2 + b * b2)
        out = sums[:, index]
        out[0], out[1], out[2] = sum_lanes(xx), sum_lanes(xy), sum_lanes(yy)
        out[3] = sum_lanes(edges) / (sum_lanes(both) + 1e-9)
        out[4] = sum_lanes(found) / (sum_lanes(own) + 1e-9)
