"""Measuring a band of rows in which two aligned patches differ, to tell added text from the rest.

Text is long, low, made of strokes and of one ink, and it only covers. Someone who walks into a
scene has another shape, and other words in the same place also uncover what the first ones hid.
"""

from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array, Singles

Both = tuple[float, float]
"""A value for each of the two patches."""

_CHANGED = 0.15  # Of the squared difference at the core of a stroke.
_TAILS = 0.05, 0.95  # Of the difference: what lies between is its extent.
_FAINT_ROW = 0.02  # Of the fullest row's difference.
_MOST_SAMPLES = 500  # That an ink is fitted to.
_INK_RANKS = np.linspace(0.5, 1, 6)  # Samples that differ this much offer their colour as the ink.
_BLACK_AND_WHITE = np.array([[0, 128, 128], [255, 128, 128]], np.float32)
_MOST_OPAQUE = 1.1  # Resampling overshoots.


class Band(NamedTuple):
    """Neighbouring rows in which the two differ distinctly."""

    gap: float
    """The longest stretch of columns with no difference, as a share of its length."""
    lightness: float
    """The share of the difference that is not in colour."""
    strokes: float
    """How often the difference comes and goes along a row."""
    thinness: float
    """The same in the length of one sample."""
    letters: float
    """How often the sums of its columns do, which fall between letters."""
    squareness: float
    """How evenly it fills its rows. Few letters reach the highest and the lowest."""
    baseline: float
    """The greatest step from one row's sum to the next, over the greatest sum."""
    uninked: Both
    """The share of the difference that no one ink explains, if laid over this patch."""
    variety: Both
    """The variance of this patch's colour where the two differ, over the squared difference."""
    own_strokes: Both
    """The share of the difference's upright edges that come from this patch."""
    own_edges: Both
    """Its share of the edges there that only one of them has."""
    own_text: Both
    """The same, leaving out those that are faint or part of the scene."""


def measure_band(
    first: Singles, second: Singles, distinct: Array, own_edges: Both, own_text: Both
) -> Band:
    """Of its (rows, columns, 3) samples in each patch, and which of its tiles differ distinctly."""
    difference = second - first
    energy = _dot(difference, difference)
    tile = (len(energy) - 2) // len(distinct)
    core = np.quantile(energy[1:-1, 1:-1][distinct.repeat(tile, 0).repeat(tile, 1)], 0.9)
    changed = energy >= _CHANGED * core
    amounts = np.sqrt(energy) * changed + 1e-6
    columns, rows = amounts.sum(axis=0), amounts.sum(axis=1)
    across = _extent(columns)
    profile = np.sqrt(energy[_extent(rows), across]).mean(axis=0) + 1e-6
    gaps = np.diff(np.flatnonzero(changed[:, across].any(axis=0)))
    height = np.ptp(np.flatnonzero(rows > _FAINT_ROW * rows.max())) + 1

    y, x = np.nonzero(changed[:, 1:] | changed[:, :-1])
    own, other = (patch[y, x + 1] - patch[y, x] for patch in (first, second))
    steps = _dot(other - own, other - own)
    share = float(np.clip(_dot(own, own - other).sum() / (steps.sum() + 1e-6), 0, 1))

    some = slice(None, None, 1 + int(np.count_nonzero(changed)) // _MOST_SAMPLES)
    a, b = first[changed][some], second[changed][some]
    return Band(
        gap=float(gaps.max(initial=1) / len(profile)),
        lightness=float(np.square(b - a)[:, 0].sum() / (np.square(b - a).sum() + 1e-6)),
        strokes=float(np.sqrt(steps).sum() * columns.sum() / (columns @ columns)),
        thinness=float(np.sqrt(steps).sum() / columns.sum()),
        letters=float(np.abs(np.diff(profile)).sum() / profile.mean()),
        squareness=float(rows.sum() ** 2 / (rows @ rows) / height),
        baseline=float(np.abs(np.diff(rows)).max() / rows.max()),
        uninked=(_uninked(a, b), _uninked(b, a)),
        variety=(_variety(a, b), _variety(b, a)),
        own_strokes=(share, 1 - share),
        own_edges=own_edges,
        own_text=own_text,
    )


def _dot(first: Singles, second: Singles) -> Singles:
    products: Singles = np.einsum("...c,...c->...", first, second)
    return products


def _extent(amounts: Singles) -> slice:
    start, stop = np.searchsorted(np.cumsum(amounts), np.multiply(_TAILS, amounts.sum()))
    return slice(start, stop + 1)


def _variety(own: Singles, other: Singles) -> float:
    energy = _dot(other - own, other - own) + 1e-6
    centred: Array = own - np.average(own, 0, energy)
    return float(np.average(_dot(centred, centred), 0, energy) / energy.mean())


def _uninked(under: Singles, over: Singles) -> float:
    """What is left of `over - under` by the best ink, at any opacity in each sample."""
    change = over - under
    energy = _dot(change, change)
    cores = np.argsort(energy)[(_INK_RANKS * (len(energy) - 1)).astype(np.int64)]
    towards = np.vstack([over[cores], _BLACK_AND_WHITE])[:, None] - under
    opacity = (_dot(towards, change) / (_dot(towards, towards) + 1)).clip(0, _MOST_OPAQUE)
    left = change - opacity[..., None] * towards
    return float(_dot(left, left).sum(axis=1).min() / (energy.sum() + 1e-6))
