"""Where two aligned patches differ, beyond what resampling and compression do.

Values are levels of 0 to 255. Maps have an entry for each tile of 4 x 4 samples.
"""

from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array, Floats, Ints, Singles
from ...runtime.compiling import inline, kernel
from ...runtime.elementary import maximum, minimum
from ...runtime.lanes import (
    Lanes,
    View,
    full,
    lane_bits,
    lanes,
    max_lane,
    sqrt,
    sum_lanes,
    trailing_zeros,
)
from .bands import Band, Both, measure_band

TILE = 4

_FLOOR = 30.0  # Levels: added to the local contrast, since compression is noisy without any.
_QUIET = 0.03  # The usual relative difference that even a lossless copy is allowed.
_COLOURLESS = 1.5  # Levels of Cb and Cr: rounding.
_COLOUR_NOISE, _BLEEDING = 3.0, 0.15  # JPEG stores colour coarsely, and it crosses its own edges.
_ALL_OVER = 0.25  # Of the edges.
_FAINT_EDGE = 25.0  # Levels over two samples.
_DISTINCT = 4.0  # Usual differences: a tile that differs by more belongs to a band.
_MOST_BANDED = 0.3  # Of the tiles. More is no text, and would be slow to measure.

_FITTED_SAMPLES, _REWEIGHTINGS = 1500, 3
_RIDGES = np.diag([300.0, 1e-3, *[300.0] * 6])  # Each term but the offset is expected to be 0.
_GREY_WEIGHTS = np.array([1.2, 0.8])  # Twice the Cb and Cr by which recipes for grey differ.

# The maps of one patch: the means of Cb and Cr, and the steepest slope and its place in the tile.
_CB, _CR, _SLOPE, _PLACE = range(4)
# The maps of their difference: its peak and mean, and each one's own edges.
_PEAK, _MEAN, _OWN_EDGES = range(3)


class Differences(NamedTuple):
    usual: float
    """The usual difference on edges outside the bands, relative to the contrast there."""
    coarse: float
    """The same for the difference blurred over 3 x 3 tiles, and in percent.

    Resampling and compression keep local means, and motion or other light does not.
    """
    tone: float
    """The root mean square of the change in brightness and contrast."""
    tint: float
    """The usual difference in colour, or 0 if one is greyed."""
    greyed: int | None
    """Which of the two, 0 or 1, is grey while the other has colour all over."""
    peak: float
    """The largest difference, in usual differences."""
    stray_peak: float
    """The same outside the bands."""
    bands: list[Band]
    area: float
    """The fraction of the tiles that differ distinctly."""


def measure_differences(first: Array, second: Array) -> Differences:
    """Of two (rows, columns, 3) patches of YCbCr bytes, with a rim of a sample around the tiles."""
    shape = [(side - 2) // TILE for side in first.shape[:2]]
    maps = np.empty((2, _PLACE + 1, *shape), np.float32)
    changes = np.empty((_OWN_EDGES + 2, *shape), np.float32)
    planes = np.empty((2, 3, *first.shape[:2]), np.float32)
    for k, patch in enumerate((first, second)):
        planes[k] = patch.transpose(2, 0, 1)
        _describe_tiles(planes[k], maps[k])
    on_edges = np.minimum(maps[:, _SLOPE].min(axis=0), _FLOOR) ** 2 + 1e-6
    on_edges /= on_edges.sum()
    colours = maps[:, :_SLOPE]
    greyed = _greyed(colours, on_edges)
    factors, tone = _fit(planes, maps, greyed is not None)
    _compare_tiles(planes[0], planes[1], factors, changes)

    contrast = _FLOOR + _widened(maps[:, _SLOPE]).min(axis=0)
    relative = changes[_PEAK] / contrast
    excess = relative / (_geometric_mean(relative, on_edges, 0.01) + _QUIET)
    change = np.sqrt(np.square(colours[0] - colours[1]).sum(axis=0)) * (greyed is None)
    if greyed is None:
        tint = _tint(change, on_edges)
        ranges = (_widened(colours) + _widened(-colours)).sum(axis=1)
        least = ranges.min(axis=0)
        excess = np.maximum(excess, change / (_COLOUR_NOISE + tint + _BLEEDING * least))
        changes[_OWN_EDGES:] += np.square(TILE * (ranges - least))

    distinct, peaks = excess > _DISTINCT, excess.max(axis=1)
    in_band = np.convolve(peaks > _DISTINCT, [1, 1, 1])[1:-1] > 0
    spans = np.flatnonzero(np.diff(in_band, prepend=False, append=False)).reshape(-1, 2)
    unbanded = on_edges * (~in_band[:, None] + 1e-6)
    blurred = np.abs(_blurred(changes[_MEAN]))
    area = float(distinct.mean())

    def band(top: int, bottom: int) -> Band:
        a, b = (p[TILE * top : TILE * bottom + 2].astype(np.float32) for p in (first, second))
        a[..., 0] += factors[0] * (a[..., 0] - 128) + factors[1]
        if greyed is not None:
            a[..., 1:] = b[..., 1:] = 128
        owners = _edge_owners(distinct, changes[_OWN_EDGES:], maps[:, _SLOPE], top, bottom)
        return measure_band(a, b, distinct[top:bottom], *owners)

    return Differences(
        usual=_geometric_mean(relative, unbanded, 0.01),
        coarse=_geometric_mean(100 * blurred / contrast, unbanded, 0.2),
        tone=tone,
        tint=_tint(change, unbanded),
        greyed=greyed,
        peak=float(peaks.max()),
        stray_peak=float(peaks[~in_band].max(initial=0)),
        bands=[band(*span) for span in spans] if area <= _MOST_BANDED else [],
        area=area,
    )


def _geometric_mean(values: Singles, weights: Singles, floor: float) -> float:
    return float(np.exp((np.log(values + floor) * weights).sum() / weights.sum())) - floor


def _tint(change: Singles, weights: Singles) -> float:
    return float((np.sqrt(change) * weights).sum() / weights.sum()) ** 2


def _greyed(colours: Singles, weights: Singles) -> int | None:
    """Coloured text on a grey photograph does not make that its grey copy."""
    coloured: Array = np.any(np.abs(colours - 128) > _COLOURLESS, axis=1)
    for one in (0, 1):
        if not coloured[one].any() and weights[coloured[1 - one]].sum() > _ALL_OVER:
            return one
    return None


def _edge_owners(
    distinct: Array, own_edges: Singles, slopes: Singles, top: int, bottom: int
) -> tuple[Both, Both]:
    """A band's `own_edges` and `own_text`."""
    inside = distinct[top:bottom]
    own = (own_edges[:, top:bottom][:, inside].sum(axis=1) + 1e-3).tolist()
    count, columns = np.count_nonzero(inside), inside.any(axis=0)
    edges = sum(own) + count * (TILE * _FAINT_EDGE) ** 2
    # Text stands out from what is above and below it, and the part of a scene under text does not.
    beside = np.hstack([slopes[:, max(top - 2, 0) : top + 1], slopes[:, bottom - 1 : bottom + 2]])
    around = np.square(beside[:, :, columns]).mean(axis=(1, 2))
    within = np.square(slopes[:, top:bottom][:, inside]).mean(axis=1) + 1e-3
    first, second = (np.maximum(1 - around / within, 0) * own / edges).tolist()
    return (own[0] / sum(own), own[1] / sum(own)), (first, second)


def _blurred(plane: Array) -> Array:
    """By weights of 1, 2 and 1 each way, with nothing beyond the rim."""
    for _ in range(2):
        total = 2 * plane
        total[1:] += plane[:-1]
        total[:-1] += plane[1:]
        plane = total.T / 4
    return plane


def _widened(maps: Array) -> Array:
    """The greatest value among each tile and its eight neighbours."""
    for _ in range(2):
        wide = maps.copy(order="K")
        np.maximum(wide[..., 1:], maps[..., :-1], out=wide[..., 1:])
        np.maximum(wide[..., :-1], maps[..., 1:], out=wide[..., :-1])
        maps = wide.swapaxes(-1, -2)
    return maps


def _fit(planes: Singles, maps: Singles, greyed: bool) -> tuple[Singles, float]:
    """The factors of the terms that explain the difference, and the change of tone among them.

    The terms are gain, offset, and sharpness and shift along each axis. A grey copy may have
    weighed the colours in any way, so then they are terms too.
    """
    slopes, places = maps[:, _SLOPE].min(axis=0).ravel(), maps[0, _PLACE].ravel().astype(np.int64)
    # The steepest sample of tiles from all over, and more often of those with an edge.
    odds = np.cumsum(np.minimum(slopes, _FLOOR) + 1)
    tiles = np.searchsorted(odds, np.linspace(0, odds[-1], min(_FITTED_SAMPLES, 2 * len(odds))))
    within = (places[tiles] + np.arange(len(tiles)) % 3) % TILE**2
    terms, change = np.empty((len(_RIDGES), len(tiles))), np.empty(len(tiles))
    _gather_terms(planes[0], planes[1], tiles, within, terms, change)
    terms[-2:] *= greyed
    residuals, noise = change, 1 + slopes[tiles] / _FLOOR
    for _ in range(_REWEIGHTINGS):
        oddness = np.abs(residuals) / noise
        weighted = terms / (noise * (1 + np.square(oddness / (0.5 + 2 * oddness.mean()))))
        factors = np.linalg.solve(weighted @ terms.T + _RIDGES, weighted @ change)
        factors[-2:] = factors[-2:].clip(-_GREY_WEIGHTS, _GREY_WEIGHTS)
        residuals = change - factors @ terms
    tone = float(np.sqrt(np.mean(np.square(factors[:2] @ terms[:2]))))
    return factors.astype(np.float32), tone


@inline
def _around(planes: View, y: int, x: int) -> tuple[Lanes, ...]:
    """The lightness here, to the left, to the right, above and below."""
    here, left, right = planes[0, y, x], planes[0, y, x - 1], planes[0, y, x + 1]
    return here, left, right, planes[0, y - 1, x], planes[0, y + 1, x]


@inline
def _slope(planes: View, y: int, x: int) -> Lanes:
    _, left, right, above, below = _around(planes, y, x)
    return sqrt((right - left) * (right - left) + (below - above) * (below - above))


@inline
def _terms(first: View, second: View, y: int, x: int) -> tuple[Lanes, ...]:
    """What a difference here is explained by, from the mean of the two."""
    a, b = _around(first, y, x), _around(second, y, x)
    here, left, right = 0.5 * (a[0] + b[0]), 0.5 * (a[1] + b[1]), 0.5 * (a[2] + b[2])
    above, below = 0.5 * (a[3] + b[3]), 0.5 * (a[4] + b[4])
    return (
        here - 128.0,
        full(first, 1.0),
        left + right - here - here,
        above + below - here - here,
        right - left,
        below - above,
        0.5 * (first[1, y, x] + second[1, y, x]) - 128.0,
        0.5 * (first[2, y, x] + second[2, y, x]) - 128.0,
    )


@kernel
def _gather_terms(
    first: Singles, second: Singles, tiles: Ints, within: Ints, terms: Floats, change: Floats
) -> None:
    for k in range(len(tiles)):
        row, column = divmod(tiles[k], (first.shape[2] - 2) // TILE)
        y, x = 1 + TILE * row + within[k] // TILE, 1 + TILE * column + within[k] % TILE
        for term, value in enumerate(_terms(lanes(first, 1), lanes(second, 1), y, x)):
            terms[term, k] = sum_lanes(value)
        change[k] = second[0, y, x] - first[0, y, x]


@kernel
def _describe_tiles(planes: Singles, maps: Singles) -> None:
    """The lanes, here and below, are one row of a tile."""
    patch = lanes(planes, TILE)
    for row in range(maps.shape[1]):
        for column in range(maps.shape[2]):
            top, x, out = 1 + TILE * row, 1 + TILE * column, maps[:, row, column]
            blue = red = steepest = full(patch, 0.0)
            for y in range(top, top + TILE):
                blue, red = blue + patch[1, y, x], red + patch[2, y, x]
                steepest = maximum(steepest, _slope(patch, y, x))
            slope, places = max_lane(steepest), 0
            for k in range(TILE):
                places |= lane_bits(_slope(patch, top + k, x) >= slope) << (TILE * k)
            out[_CB], out[_CR] = sum_lanes(blue) / TILE**2, sum_lanes(red) / TILE**2
            out[_SLOPE], out[_PLACE] = slope, trailing_zeros(places)


@kernel
def _compare_tiles(first: Singles, second: Singles, factors: Singles, changes: Singles) -> None:
    a, b = lanes(first, TILE), lanes(second, TILE)
    for row in range(changes.shape[1]):
        for column in range(changes.shape[2]):
            top, x, out = 1 + TILE * row, 1 + TILE * column, changes[:, row, column]
            peak = total = lost = gained = full(a, 0.0)
            for y in range(top, top + TILE):
                residual, terms = b[0, y, x] - a[0, y, x], _terms(a, b, y, x)
                for term in range(len(terms)):
                    residual -= factors[term] * terms[term]
                peak, total = maximum(peak, abs(residual)), total + residual
                steeper = _slope(b, y, x) - _slope(a, y, x)
                lost += minimum(steeper, 0.0) * steeper
                gained += maximum(steeper, 0.0) * steeper
            out[_PEAK], out[_MEAN] = max_lane(peak), sum_lanes(total) / TILE**2
            out[_OWN_EDGES], out[_OWN_EDGES + 1] = sum_lanes(lost), sum_lanes(gained)
