"""Whitening cells by an image's own, so that what is rare in it counts most."""

import functools
from dataclasses import dataclass

import numpy as np

from ..runtime.arrays import Floats, Singles
from ..runtime.compiling import kernel
from ..runtime.products import weighted_gram
from . import settings
from .descriptor import CELL, IS_SPREAD, SIZE, cell_maps, project
from .sampling import Pyramid, blur_at, spread_over, upright_poses


@dataclass(frozen=True)
class CellStatistics:
    """What cells are like in an image at one size."""

    sample: Singles
    """(SIZE + 1, n) raw cells from all over the image."""
    whitening: Singles
    """(SIZE, SIZE + 1): to principal components, strongest first, partly equalised."""

    @classmethod
    def of(cls, pyramid: Pyramid, spacing: float, grey: bool) -> "CellStatistics":
        size = np.array([pyramid.picture.width, pyramid.picture.height])
        margin = np.minimum(CELL * spacing, size / 2)
        centers = margin + spread_over(settings.SAMPLE_PATCHES) * (size - 2 * margin)
        poses, colours = upright_poses(centers, spacing), pyramid.colours(grey=grey)
        maps = cell_maps(pyramid, poses, blur_at(spacing), settings.SAMPLE_SHAPE, colours)
        sample = np.ascontiguousarray(maps.transpose(1, 0, 2, 3)).reshape(SIZE + 1, -1)
        return cls(sample, whitening_of(sample))

    @functools.cached_property
    def whitened(self) -> Singles:
        return project(self.sample, self.whitening)


def whitening_of(sample: Singles) -> Singles:
    """The whitening matrix for (SIZE + 1, n) raw cells, where n is a multiple of 32."""
    mean, covariance = sample[:SIZE].mean(axis=1), np.empty((SIZE, SIZE))
    shares = np.full(sample.shape[1], 1 / sample.shape[1], np.float32)
    _gram(np.ascontiguousarray(sample[:SIZE] - mean[:, None]), shares, covariance)
    deviations = np.sqrt(np.diag(covariance)) + settings.MIN_DEVIATION
    # The same as eigh here, which would set BLAS's threads spinning.
    vectors, values, _ = np.linalg.svd(covariance / np.outer(deviations, deviations))
    emphasis = np.where(IS_SPREAD, settings.SPREAD_EMPHASIS, 1.0)
    matrix = (vectors / np.sqrt(values + settings.RIDGE)).T / deviations * emphasis
    return np.column_stack([matrix, -matrix @ mean]).astype(np.float32, order="C")


@kernel
def _gram(planes: Singles, weights: Singles, gram: Floats) -> None:
    weighted_gram(planes, weights, gram)
