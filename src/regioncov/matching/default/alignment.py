"""Aligning the example's pixels with each candidate.

Where the object is rigid this gives its pose to a fraction of a pixel. Where it is not, the pixels
go on disagreeing, and the cells' pose stands.
"""

from dataclasses import dataclass

import numpy as np

from ...cells.candidates import Candidates, Table
from ...runtime.arrays import Floats, Singles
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


def align(
    search: Search, candidates: Candidates, least_edges: float, model: int = SIMILARITY
) -> Alignment:
    """Coarsely, and then finely where the edges agree by more than `least_edges`."""
    result, rows = Alignment.blank(len(candidates)), np.arange(len(candidates))
    defocus = np.zeros(len(candidates))
    levels = (
        (settings.COARSE_GRID, settings.COARSE_STEPS),
        (settings.FINE_GRID, settings.FINE_STEPS),
    )
    for side, steps in levels:
        grid = PixelGrid(search, side, candidates, defocus)
        candidates, further = gauss_newton(grid, candidates, steps, model)
        defocus, before = _confirmed(grid, candidates, defocus, further), defocus
        defocus *= np.abs(defocus) > settings.MIN_DEFOCUS * grid.spacing**2
        if (defocus != before).any():
            grid = PixelGrid(search, side, candidates, defocus)
        agreement = measure_agreement(grid, candidates)
        # Other things in the window are allowed for, unless the pose is free to bend towards them.
        own_edges = agreement.own_edges if model == SIMILARITY else 0
        kept = np.maximum(agreement.edges, own_edges) > least_edges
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
