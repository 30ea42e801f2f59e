"""The regions in which a candidate differs, and what tells another thing from something in front.

A changed letter or emblem replaces the example's own strokes, deep inside it and in its own
colours. A badge or a pointer comes in from the rim, strays from those strokes, and brings others.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...cells.candidates import Table
from ...runtime.arrays import Array, Floats, Ints, Singles, plain
from ...runtime.compiling import inline, kernel
from . import settings
from .comparison import Comparison
from .neighbourhoods import dilated

_WITHIN_A_MAP = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))
_PALETTE_SAMPLES = 2000


@dataclass(frozen=True)
class Regions(Table):
    """(n, MAX_REGIONS) arrays, strongest region first, and NaN where there are fewer."""

    ROW_SHAPE = (settings.MAX_REGIONS,)

    peak: Floats
    """The largest difference in it."""
    plain_peak: Floats
    """The same before the tiles are fitted."""
    unmatched: Floats
    """The largest in it."""
    area: Floats
    height: Floats
    """In samples. A pointer is taller than a letter."""
    edge_share: Floats
    """Of the example's edges that lie in it."""
    contact: Floats
    """Its difference at the example's rim, as a fraction of its peak."""
    depth: Floats
    """From 0 at the rim to 1 in the middle."""
    stray: Floats
    """The fraction of it that is away from the example's edges."""
    foreign: Floats
    """How far its colours are from any of the example's, as a fraction of their range."""
    most_foreign: Floats


def measure_regions(maps: Comparison, usual: Singles) -> Regions:
    """`usual` is each candidate's usual difference. Each has a region, however faint."""
    least = np.maximum(settings.USUAL_DIFFERENCES * usual, settings.MIN_DIFFERENCE)
    least = np.minimum(least, settings.FAINT_PEAK_SHARE * maps.difference.max(axis=(1, 2)))
    labels, count = ndimage.label(maps.difference >= least[:, None, None], _WITHIN_A_MAP)
    owners, regions = _described(maps, labels, count)
    order = np.lexsort((-regions.peak, owners))
    place = np.arange(count) - np.searchsorted(owners[order], owners[order])
    order, place = order[place < settings.MAX_REGIONS], place[place < settings.MAX_REGIONS]
    result = Regions.blank(len(labels))
    result[owners[order], place] = regions[order]
    return result


def _described(maps: Comparison, labels: Ints, count: int) -> tuple[Ints, Regions]:
    """A row for each label, and the candidate that it belongs to."""
    at = owner, y, x = np.nonzero(labels)
    region, strength, (_, rows, columns) = labels[at] - 1, maps.difference[at] + 1e-6, labels.shape

    def mean(values: Array) -> Floats:
        mass = np.square(strength)
        return np.bincount(region, mass * values, count) / np.bincount(region, mass, count)

    def most(values: Array) -> Array:
        result = np.zeros(count, values.dtype)
        np.maximum.at(result, region, values)
        return result

    inset = np.minimum(np.minimum(y, rows - 1 - y), np.minimum(x, columns - 1 - x))
    radius = np.hypot(2 * y / (rows - 1) - 1, 2 * x / (columns - 1) - 1)
    edges, foreign = maps.edge_weights + 1e-9, _foreignness(maps, owner, y, x)
    shares = np.bincount(region, edges[at] / edges.sum(axis=(1, 2))[owner], count)
    return most(owner), Regions(
        peak=most(strength),
        plain_peak=most(maps.plain_difference[at]),
        unmatched=most(maps.unmatched[at]),
        area=np.bincount(region, minlength=count).astype(np.float64),
        height=most(y) + most(rows - y) - rows + 1,
        edge_share=shares.astype(np.float64),
        contact=most(np.where(inset <= settings.RIM, strength, 0)) / most(strength),
        depth=1 - mean(np.minimum(radius, 1.2)),
        stray=1 - mean(np.sqrt(dilated(dilated(edges))[at])),
        foreign=mean(foreign),
        most_foreign=most(foreign),
    )


def _foreignness(maps: Comparison, owner: Ints, y: Ints, x: Ints) -> Floats:
    """For some samples, whose owners are in order."""
    count = len(maps.patches)
    stride = 1 + int(np.sqrt(maps.difference[0].size / _PALETTE_SAMPLES))
    colours = plain(maps.grid.templates[:, :, ::stride, ::stride], np.float32).reshape(count, 3, -1)
    counted = maps.grid.weights[:, ::stride, ::stride].reshape(count, -1) > 0.5
    gaps = np.where(counted, np.float32(np.inf), np.float32(0))
    seen, starts = (
        plain(maps.patches[owner, :, y, x].T, np.float32),
        owner.searchsorted(range(count + 1)),
    )
    distances = np.full(len(owner), np.inf, np.float32)
    _distances_from_palettes(colours, gaps, settings.PALETTE_SIZE, seen, starts, distances)
    return distances.astype(np.float64)


@inline
def _bring_nearer(colours: Singles, first: int, chosen: Singles, squares: Singles) -> None:
    red, green, blue = colours[0, first:], colours[1, first:], colours[2, first:]
    r, g, b = chosen[0], chosen[1], chosen[2]
    for k in range(len(squares)):
        squares[k] = min(squares[k], (red[k] - r) ** 2 + (green[k] - g) ** 2 + (blue[k] - b) ** 2)


@kernel
def _distances_from_palettes(
    colours: Singles, gaps: Singles, size: int, seen: Singles, starts: Ints, distances: Singles
) -> None:
    """A palette grows by the example's colour that is farthest from it."""
    for index in range(len(colours)):
        own, widest = distances[starts[index] : starts[index + 1]], 0.0
        for entry in range(size):
            farthest, gap = 0, gaps[index, 0]
            for k in range(gaps.shape[1]):
                if gaps[index, k] > gap:
                    farthest, gap = k, gaps[index, k]
            widest = gap if entry == 1 else widest
            _bring_nearer(colours[index], 0, colours[index, :, farthest], gaps[index])
            _bring_nearer(seen, starts[index], colours[index, :, farthest], own)
        for k in range(len(own)):
            own[k] = np.sqrt(own[k]) / (np.sqrt(widest) + 0.1)
