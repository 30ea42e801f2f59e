"""How the aligned pixels differ from the example's: all over, in colour, and region by region."""

from dataclasses import dataclass

import numpy as np

from ...cells.candidates import Candidates, Table
from ...media.pictures import LUMA
from ...runtime.arrays import Array, Floats, Ints
from ...runtime.pool import imap
from . import settings
from .comparison import Comparison, compare, finest_spacings, weighted_mean
from .difference_regions import Regions, measure_regions
from .neighbourhoods import smoothed
from .search import Search

_SAMPLES_PER_BATCH = 2**16
_TO_OPPONENTS = np.array([LUMA, [0.7, -0.7, 0], [0.4, 0.4, -0.8]], np.float32)


@dataclass(frozen=True)
class Differences(Table):
    usual: Floats
    """The usual difference on the example's edges, relative to the contrast there."""
    usual_plain: Floats
    """The same before the tiles are fitted."""
    see_through: Floats
    """The fraction of the object at which the image shows the example's background instead.

    Whatever lies across a part can hide its edges, but cannot do that.
    """
    gain: Floats
    """The image's contrast over the example's."""
    fading: Floats
    """The usual log of the factor by which an edge has lost contrast, if it has."""
    lightness: Floats
    """The usual difference in lightness, where white is 1."""
    chroma: Floats
    """The usual difference in colour, likewise."""
    regions: Regions


def measure_differences(search: Search, candidates: Candidates, defocus: Floats) -> Differences:
    """A candidate that is NaN, because it did not align, stays so."""
    rows, copies = np.unique(_first_alike(search, candidates), return_inverse=True)
    candidates, defocus = candidates[rows], defocus[rows]
    result = _measured(search, candidates, defocus)
    # Text that has moved within its button can pass for a blurred copy, until it is warped back.
    blurred = np.flatnonzero(np.abs(defocus) > 0)
    if len(blurred):
        sharp = _measured(search, candidates[blurred], np.zeros(len(blurred)))
        better = sharp.usual < settings.DEFOCUS_MARGIN * result.usual[blurred]
        result[blurred[better]] = sharp[better]
    return result[copies]


def _first_alike(search: Search, candidates: Candidates) -> Ints:
    """Many candidates align to one pose, which need only be measured for the first of them."""
    corners = candidates.corners(search.appearance.size).reshape(-1, 8)
    is_alike = np.abs(corners[:, None] - corners).max(axis=2) < settings.SAME_POSE_PIXELS
    first: Ints = (is_alike | np.eye(len(corners), dtype=bool)).argmax(axis=1)
    return first


def _measured(search: Search, candidates: Candidates, defocus: Floats) -> Differences:
    result, spacings = Differences.blank(len(candidates)), finest_spacings(candidates)
    size = max(1, int(_SAMPLES_PER_BATCH / min(search.appearance.side, settings.DETAIL_GRID) ** 2))
    groups = (np.flatnonzero(spacings == spacing) for spacing in np.unique(spacings[spacings > 0]))
    batches = [group[k : k + size] for group in groups for k in range(0, len(group), size)]
    parts = imap(lambda rows: _summary(compare(search, candidates[rows], defocus[rows])), batches)
    for rows, part in zip(batches, parts, strict=True):
        result[rows] = part
    return result


def _summary(maps: Comparison) -> Differences:
    edges = maps.edge_weights
    usual, usual_plain = (
        np.exp(weighted_mean(np.log(part + 0.02), edges))
        for part in (maps.difference, maps.plain_difference)
    )
    differing, differing_plain = _differing(maps.difference), _differing(maps.plain_difference)
    lightness, chroma = _colour_changes(maps, (0.1 + edges) * (1.05 - differing))
    return Differences(
        usual=usual,
        usual_plain=usual_plain,
        see_through=_see_through(maps, edges * (1.01 - differing_plain)),
        gain=maps.gain,
        fading=_fading(maps, edges * (1.05 - differing)),
        lightness=lightness,
        chroma=chroma,
        regions=measure_regions(maps, usual),
    )


def _differing(difference: Array) -> Array:
    """From 0 to 1, with a soft step."""
    powers = np.square(np.square(difference / np.float32(settings.LOST_DIFFERENCE)))
    shares: Array = powers / (1 + powers)
    return shares


def _see_through(maps: Comparison, agreeing: Array) -> Array:
    rim = np.hstack([maps.own[:, 0], maps.own[:, -1], maps.own[:, :, 0], maps.own[:, :, -1]])
    ground = np.median(rim, axis=1)[:, None, None]
    own = maps.own - ground
    seen = maps.seen - ground - weighted_mean(maps.seen - maps.own, agreeing)[:, None, None]
    inside = np.minimum(np.square(own), 4) * maps.grid.weights
    showing = np.clip(1.5 - 3 * np.abs(seen) / (np.abs(own) + 1e-3), 0, 1)
    return weighted_mean(showing, inside)


def _fading(maps: Comparison, weights: Array) -> Array:
    """Greying out a label leaves the border of its button, and so much of the gain, as it was."""
    own, seen = (smoothed(smoothed(part)) for part in (maps.own_edges, maps.seen_edges))
    logs = np.log((np.abs(own) + 0.02) / (maps.gain[:, None, None] * np.abs(seen) + 0.02))
    fading: Array = np.sqrt(weighted_mean(np.square(np.clip(logs, 0, 1.5)), weights))
    return fading


def _colour_changes(maps: Comparison, agreeing: Array) -> tuple[Array, Array]:
    """Measured on and near the edges that agree, so that neither cover nor background counts."""
    own, seen = (
        np.einsum("ij,njyx->niyx", _TO_OPPONENTS, smoothed(part)[:, :, 1::2, 1::2])
        for part in (maps.grid.templates, maps.patches)
    )
    weights = (maps.grid.inside * agreeing)[:, 1::2, 1::2]
    change = seen - own
    lightness = weighted_mean(np.sqrt(np.abs(change[:, 0])), weights) ** 2
    chroma = weighted_mean(np.hypot(change[:, 1], change[:, 2]), weights)
    return lightness, chroma
