"""Whitening cells by an image's own, so that what is rare in it counts most."""

import functools
from dataclasses import dataclass

import numpy as np

from ..runtime.arrays import Floats, Ints, Singles, round_up
from ..runtime.compiling import kernel
from ..runtime.products import ROWS, weighted_gram
from . import settings
from .constants import CELL, SIZE
from .descriptor import (
    ALL_ENTRIES,
    GREY_ENTRIES,
    IS_SPREAD,
    QuantisedCells,
    cell_maps,
    project,
    quantised,
)
from .sampling import Pyramid, blur_at, spread_over, upright_poses


@dataclass(frozen=True)
class CellStatistics:
    """What cells are like in an image at one size."""

    sample: Singles
    """(SIZE + 1, n) raw cells from all over the image."""
    whitening: Singles
    """(components, SIZE + 1): to principal components, strongest first, partly equalised."""

    @classmethod
    def of(cls, pyramid: Pyramid, spacing: float, grey: bool) -> "CellStatistics":
        size = np.array([pyramid.picture.width, pyramid.picture.height])
        margin = np.minimum(CELL * spacing, size / 2)
        centers = margin + spread_over(settings.SAMPLE_PATCHES) * (size - 2 * margin)
        poses, colours = upright_poses(centers, spacing), pyramid.colours(grey=grey)
        maps = cell_maps(pyramid, poses, blur_at(spacing), settings.SAMPLE_SHAPE, colours)
        sample = np.ascontiguousarray(maps.transpose(1, 0, 2, 3)).reshape(SIZE + 1, -1)
        return cls(sample, whitening_of(sample, (GREY_ENTRIES if grey else ALL_ENTRIES)[:-1]))

    @functools.cached_property
    def whitened(self) -> QuantisedCells:
        return quantised(project(self.sample, self.whitening))


def whitening_of(sample: Singles, entries: Ints = ALL_ENTRIES[:-1]) -> Singles:
    """The whitening matrix for some entries of (SIZE + 1, n) raw cells; n is a multiple of 32."""
    count, centered = len(entries), sample[entries]
    mean, covariance = centered.mean(axis=1), np.empty((count, count))
    centered -= mean[:, None]
    _gram(centered, np.full(sample.shape[1], 1 / sample.shape[1], np.float32), covariance)
    deviations = np.sqrt(covariance.diagonal()) + settings.MIN_DEVIATION
    # The same as eigh here, which would set BLAS's threads spinning.
    vectors, values, _ = np.linalg.svd(covariance / np.outer(deviations, deviations))
    emphasis = np.where(IS_SPREAD[entries], settings.SPREAD_EMPHASIS, 1.0)
    matrix = (vectors / np.sqrt(values + settings.RIDGE)).T / deviations * emphasis
    whitening = np.zeros((round_up(count, ROWS), SIZE + 1), np.float32)
    whitening[:count, entries], whitening[:count, SIZE] = matrix, -matrix @ mean
    return whitening


@kernel
def _gram(planes: Singles, weights: Singles, gram: Floats) -> None:
    weighted_gram(planes, weights, gram)
