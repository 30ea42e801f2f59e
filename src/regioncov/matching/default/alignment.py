"""Aligning the example's pixels with each candidate.

Where the object is rigid this gives its pose to a fraction of a pixel. Where it is not, the pixels
go on disagreeing, and the cells' pose stands.
"""

from dataclasses import dataclass

import numpy as np

from ...cells.candidates import Candidates, Table
from ...runtime.arrays import Floats, Singles, plain
from ...runtime.compiling import kernel
from . import settings
from .agreement import Agreement, measure_agreement
from .gauss_newton import SIMILARITY, gauss_newton
from .pixels import PixelGrid
from .search import Search


@dataclass(frozen=True)
class Alignment(Table):
    """NaN for a candidate that does not align."""

    candidates: Candidates
    defocus: Floats
    """As `PixelGrid` takes it."""
    agreement: Agreement


_LEVELS = (settings.COARSE_GRID, settings.COARSE_STEPS), (settings.FINE_GRID, settings.FINE_STEPS)


def align(
    search: Search,
    candidates: Candidates,
    least_edges: float,
    model: int = SIMILARITY,
    defocus: Floats | None = None,
) -> Alignment:
    """Coarsely, and then finely where the edges agree by more than `least_edges`.

    Candidates that come with a `defocus` have been aligned before, and skip the coarse grid.
    """
    result, rows = Alignment.blank(len(candidates)), np.arange(len(candidates))
    levels = _LEVELS if defocus is None else _LEVELS[1:]
    defocus = np.zeros(len(candidates)) if defocus is None else defocus
    for side, steps in levels:
        grid = PixelGrid(search, side, candidates, defocus)
        candidates, further = gauss_newton(grid, candidates, steps, model)
        patches = grid.patches(candidates)
        defocus, before = _confirmed(grid, patches, defocus, further), defocus
        defocus *= np.abs(defocus) > settings.MIN_DEFOCUS * grid.spacing**2
        if (defocus != before).any():
            grid = PixelGrid(search, side, candidates, defocus)
            patches = grid.start_patches
        agreement = measure_agreement(grid, candidates, patches)
        # Other things in the window are allowed for, unless the pose is free to bend towards them.
        own_edges = agreement.own_edges if model == SIMILARITY else 0
        kept = np.maximum(agreement.edges, own_edges) > least_edges
        rows, candidates, defocus = rows[kept], candidates[kept], defocus[kept]
        if not len(rows):
            return result
    result[rows] = Alignment(candidates, defocus, agreement[kept])
    return result


def _confirmed(grid: PixelGrid, patches: Singles, defocus: Floats, further: Floats) -> Floats:
    """Misplaced strokes also fit a blurred example better, but their edges are no wider."""
    own, seen = (_edge_variance(part, grid.weights) for part in (grid.templates, patches))
    most = defocus + settings.DEFOCUS_ALLOWANCE * (seen - own) * grid.spacing**2
    return np.clip(defocus + further, np.minimum(most, 0), np.maximum(most, 0))


def _edge_variance(patches: Singles, weights: Singles) -> Floats:
    """That of the blur which gives a step these energies of gradient and Laplacian, in samples."""
    variance = np.empty(len(patches))
    _fill_edge_variances(patches.sum(axis=1), plain(weights, np.float32), variance)
    return variance


@kernel
def _fill_edge_variances(luma: Singles, weights: Singles, variance: Floats) -> None:
    count, rows, columns = luma.shape
    for index in range(count):
        gradients = laplacians = 1e-9
        for y in range(1, rows - 1):
            above, row, below = luma[index, y - 1, 1:], luma[index, y], luma[index, y + 1, 1:]
            for x in range(columns - 2):
                here, weight = row[x + 1], weights[index, y, x + 1]
                across, down = row[x + 2] - here, below[x] - here
                gradients += weight * (across**2 + down**2)
                laplacians += weight * (across + down + (row[x] - here) + (above[x] - here)) ** 2
        variance[index] = 0.5 * gradients / laplacians
