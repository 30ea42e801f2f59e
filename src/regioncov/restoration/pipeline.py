"""The steps around every restoration: alpha, tonal range, noise level and output type."""

import logging
import math
from collections.abc import Callable
from numbers import Real

import numpy as np
from scipy.ndimage import distance_transform_edt

from ..cells.sampling import tonal_range
from ..media.pictures import PictureLike, as_picture
from ..runtime.arrays import Array, Floats, Progress, Singles
from .noise_estimation import noise_levels
from .planes import by_tiles

_log = logging.getLogger("regioncov.restoration")


class Pipeline:
    """An image's colours, as planes in which the first spans about 0 to 1."""

    def __init__(self, image: PictureLike) -> None:
        self.picture = picture = as_picture(image)
        given = image if isinstance(image, np.ndarray) else np.empty(())
        self._two_axes = picture.channels == 1 and given.ndim != 3
        picture.check_channels()
        pixels = picture.pixels[..., : 1 if picture.is_grey else 3]
        self._dtype = np.dtype(np.float16) if given.dtype.char == "e" else pixels.dtype
        self._alpha = picture.alpha if picture.alpha is not None and picture.alpha.any() else None
        if self._alpha is not None and not self._alpha.all():
            # What is stored under transparent pixels must not bleed into those that show.
            nearest = distance_transform_edt(
                self._alpha == 0, return_distances=False, return_indices=True
            )
            pixels = pixels[tuple(nearest)]
        self._colours = picture.with_pixels(pixels)
        black, white = tonal_range(self._colours)
        self._unit = np.float32((white - black) * math.sqrt(self._colours.channels))

    def noise(self, sigma: float | None, psf: Floats | None = None) -> Floats:
        if sigma is None:
            levels = noise_levels(self._colours, self._alpha, psf)
            _log.info("The noise is estimated at sigma %.2g.", np.sqrt(np.mean(levels**2)))
            return levels / self._unit
        most = max(1.0, self.picture.peak)
        if not isinstance(sigma, Real) or not 0 <= float(sigma) <= most:
            raise ValueError(
                f"sigma must be from 0 to 1, where 1 is white, not {sigma!r}. "
                "For 25 levels of 255, give 0.098."
            )
        if self.picture.peak > 16 and 0 < float(sigma) < 1:
            raise ValueError(
                f"{self.picture.name} holds floats up to {self.picture.peak:g}, but sigma suits a "
                "range of 0 to 1. Divide the image by its white level, such as 255."
            )
        return np.full(self._colours.channels, float(sigma) / float(self._unit))

    def run(
        self,
        restore: Callable[[Singles], Singles],
        margin: int,
        progress: Progress | None,
        factor: int = 1,
    ) -> Array:
        picture, unit = self.picture, self._unit
        shape = (factor * picture.height, factor * picture.width, picture.channels)
        out = np.empty(shape, self._dtype)
        by_tiles(
            lambda planes: restore(planes / unit) * unit,
            self._colours,
            out[..., :3],
            margin,
            progress,
        )
        if picture.channels == 4:
            alpha = picture.with_pixels(picture.pixels[..., 3:])
            if factor == 1 or alpha.is_flat:
                out[..., 3:] = alpha.pixels if factor == 1 else alpha.pixels[0, 0]
            else:
                by_tiles(restore, alpha, out[..., 3:], margin)
        return out[..., 0] if self._two_axes else out
