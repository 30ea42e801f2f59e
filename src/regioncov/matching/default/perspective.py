"""Aligning again with a stretch or a homography, for a flat thing that is seen at a slant.

A richer pose always fits a little better, so the similarity stands unless it is clearly beaten.
"""

import math
from dataclasses import replace

import numpy as np

from ...cells.candidates import Candidates
from ...runtime.arrays import Array, Floats
from . import settings
from .agreement import closeness, measure_agreement
from .alignment import Alignment, align
from .gauss_newton import AFFINE, HOMOGRAPHY, STRETCH, gauss_newton
from .pixels import PixelGrid
from .search import Search

_DIRECTIONS = np.exp(1j * np.linspace(0, math.tau, settings.SLANT_DIRECTIONS, endpoint=False))
_STARTS = np.outer([0, *(settings.START_STRETCH * _DIRECTIONS)], [1, -1j, 0, 0]).real
"""No slant, and a ring of stretches around it."""


def with_slants(
    search: Search, voted: Candidates, alignment: Alignment, is_tried: Array | bool
) -> Alignment:
    """Refine each rigid alignment, and start afresh for any other that `is_tried`."""
    if search.poses.scales is not None or search.poses.radians is not None:
        return alignment
    edges = np.nan_to_num(alignment.agreement.edges)
    large = search.side(voted) >= settings.MIN_SLANTED_SIDE
    rigid = np.flatnonzero(
        large & (edges > settings.RIGID_EDGES) & (edges < settings.PERFECT_EDGES)
    )
    loose = np.flatnonzero(large & is_tried & (edges <= settings.RIGID_EDGES))
    model, least = STRETCH if search.on_screen else HOMOGRAPHY, settings.MIN_SLANTED_EDGES
    rows, parts = np.concatenate([rigid, loose]), []
    if len(rigid):
        parts.append(
            align(search, alignment.candidates[rigid], least, model, alignment.defocus[rigid])
        )
    if len(loose):
        parts.append(align(search, _roughly_stretched(search, voted[loose]), least, model))
    if not parts:
        return alignment
    slanted = Alignment.joined(parts)
    amounts = slant_amounts(search, slanted.candidates)
    better = (
        (closeness(slanted.agreement.edges) > closeness(edges[rows]) + settings.SLANT_GAIN)
        & (amounts > settings.MIN_SLANT)
        & (amounts < settings.MAX_SLANT)
    )
    alignment[rows[better]] = slanted[better]
    return alignment


def slant_amounts(search: Search, poses: Candidates) -> Floats:
    """About how far each slant moves a corner, as a fraction of its distance from the centre."""
    stretch = np.hypot(poses.slant[:, 0], poses.slant[:, 1])
    amounts: Floats = np.maximum(stretch, np.abs(poses.slant[:, 2:]) @ search.appearance.size / 2)
    return amounts


def _roughly_stretched(search: Search, candidates: Candidates) -> Candidates:
    """The best of several starts for each, on a grid so coarse that a far start still converges."""
    slants = _STARTS[:1] if search.on_screen else _STARTS
    each = np.arange(len(candidates))
    starts = replace(candidates[each.repeat(len(slants))], slant=np.tile(slants, (len(each), 1)))
    grid = PixelGrid(search, settings.ROUGH_GRID, starts, np.zeros(len(starts)))
    model = STRETCH if search.on_screen else AFFINE
    poses = gauss_newton(grid, starts, settings.ROUGH_STEPS, model)[0]
    edges = measure_agreement(grid, poses).edges.reshape(len(each), -1)
    return poses[each * len(slants) + edges.argmax(axis=1)]
