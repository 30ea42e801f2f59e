"""Maps of where the aligned pixels differ from the example's, at the finest size that both have."""

from typing import NamedTuple

import numpy as np

from ...cells.candidates import Candidates
from ...runtime.arrays import Array, Floats, Singles
from . import settings
from .neighbourhoods import dilated, eroded, smoothed
from .pixels import PixelGrid, main_colour_axes
from .search import Search
from .tile_fit import residuals
from .warping import ONCE, THOROUGHLY, warped


class Comparison(NamedTuple):
    """For n candidates. The maps are (n, rows, columns)."""

    grid: PixelGrid
    patches: Singles
    """(n, 3, rows, columns): the image's colours."""
    gain: Array
    """(n,): the image's contrast over the example's, on the edges that they share."""
    own: Singles
    """The example along its main colour axis, scaled so that its contrast is 1."""
    seen: Singles
    """The image likewise, with its gain and offset taken out."""
    own_edges: Singles
    """Gradient magnitudes of those two."""
    seen_edges: Singles
    edge_weights: Singles
    """1 on the example's edges, faint or strong, and 0 away from them."""
    difference: Singles
    """Relative to the local contrast, after each tile has been fitted."""
    plain_difference: Singles
    """The same before the tiles are fitted."""
    unmatched: Singles
    """From 0 to 1: how far either is from all of the other's values nearby."""


def finest_spacings(candidates: Candidates) -> Floats:
    """In half octaves: a pixel of the example or of the image, whichever is larger."""
    spacings: Floats = 2 ** (np.rint(-2 * np.log2(np.minimum(candidates.scale, 1))) / 2)
    return spacings


def compare(search: Search, candidates: Candidates, defocus: Floats) -> Comparison:
    finest = finest_spacings(candidates).max()
    grid = PixelGrid(
        search, settings.DETAIL_GRID, candidates, defocus, finest, settings.DETAIL_BLUR
    )
    patches, weights = grid.start_patches, np.zeros_like(grid.weights)
    weights[:, 1:-1, 1:-1] = grid.weights[:, 1:-1, 1:-1]  # The example's rim has no neighbours.
    shapes = grid.shapes(grid.templates), grid.shapes(patches)
    axes = main_colour_axes(shapes[0], weights)
    own, seen = (np.einsum("nk,nkyx->nyx", axes, part) for part in shapes)
    own_slopes, seen_slopes = _gradient(own), _gradient(seen)
    own_edges, seen_edges = np.abs(own_slopes) + 1e-5, np.abs(seen_slopes) + 1e-5

    cosines = np.maximum((own_slopes * seen_slopes.conj()).real / (own_edges * seen_edges), 0)
    shared = weights * np.square(np.square(cosines)) * own_edges * np.minimum(own_edges, seen_edges)
    gain = np.exp(np.clip(weighted_mean(np.log(seen_edges / own_edges), shared), -3, 3))
    # About the standard deviation of a tile that has one of the stronger edges in it.
    contrast = weighted_mean(own_edges, weights * own_edges**2) + np.float32(1 / 255)
    own_scale, seen_scale = 1 / contrast[:, None, None], 1 / (gain * contrast)[:, None, None]
    own, own_edges = own * own_scale, weights * own_edges * own_scale
    seen, seen_edges = seen * seen_scale, weights * seen_edges * seen_scale

    seen -= weighted_mean(seen - own, shared + 1e-9 * weights)[:, None, None]
    redrawn = warped(own, seen, weights, THOROUGHLY if search.on_screen else ONCE)
    squares = residuals(redrawn, seen, weights)
    fitted, plain = (np.sqrt(np.maximum(smoothed(part), 0)) for part in squares)
    edge_weights = np.square(np.minimum(2 * own_edges, 1))
    edges: tuple[Array, Array, Array] = own_edges, seen_edges, edge_weights
    if search.appearance.has_colour and search.hides_colour:
        patches = grid.patches(candidates, colour=True)
    unmatched = weights * _unmatched(redrawn, seen)
    return Comparison(grid, patches, gain, own, seen, *edges, fitted, plain, unmatched)


def weighted_mean(values: Array, weights: Array) -> Array:
    """Of each of (n, rows, columns) maps."""
    means: Array = np.einsum("nyx,nyx->n", values, weights) / (weights.sum(axis=(1, 2)) + 1e-12)
    return means


def _unmatched(own: Singles, seen: Singles) -> Singles:
    """Redrawing moves a stroke by a pixel, or doubles its weight, but never removes it."""
    pair = np.stack([own, seen])
    high, low = dilated(pair), eroded(pair)
    outside = np.maximum(np.maximum(pair - high[::-1], low[::-1] - pair), 0)
    shares: Singles = (outside / (high - low + settings.CONTRAST_FLOOR)).max(axis=0)
    return np.minimum(shares, 1)


def _gradient(planes: Singles) -> Array:
    """As complex numbers."""
    slopes = np.zeros(planes.shape, np.complex64)
    slopes.real[:, :, 1:-1] = planes[:, :, 2:] - planes[:, :, :-2]
    slopes.imag[:, 1:-1] = planes[:, 2:] - planes[:, :-2]
    return slopes * np.float32(0.5)
