"""`denoise`, `deblur` and `upscale`: checking what the caller asks for, and keeping its form."""

import logging
import math
from collections.abc import Callable
from numbers import Real

import numpy as np
from scipy.ndimage import distance_transform_edt

from ..descriptors.pyramid import tonal_range
from ..media.pictures import Picture, PictureLike, as_picture
from ..media.reading import MAX_PIXELS
from ..runtime.arrays import Array, Floats, Progress, Singles, real_array
from . import denoising, upscaling
from .deblurring import deblurred
from .dictionary import FACTORS, PatchDictionary
from .keys import check_retrieval
from .noise import noise_levels
from .planes import by_tiles

_log = logging.getLogger("regioncov.restoration")

MAX_PSF = 255
_LEAST_NOISE = 0.3 / 255  # That of rounding to 8 bits. It also allows for an inexact kernel.


def denoise(
    image: PictureLike,
    *,
    sigma: float | None = None,
    retrieval: str = "descriptor",
    progress: Progress | None = None,
) -> Array:
    """Remove noise. The result has the picture's shape and type, and its alpha.

    Parameters
    ----------
    image : path, Pillow image or array
    sigma : float, optional
        The deviation of the noise in each channel, where white is 1. By default it is estimated.
    retrieval : {"descriptor", "pixels", "paper"}
        What shortlists similar patches. The last two are for comparison.
    progress : callable, optional
        Called with the number of tiles done and their total.

    Examples
    --------
    >>> noisy = 0.5 + np.random.default_rng(0).normal(0, 0.1, (64, 64))
    >>> bool(denoise(noisy).std() < 0.02)
    True
    """
    check_retrieval(retrieval)
    job = _Job(image)
    sigmas = job.noise(sigma)
    if not sigmas.any():
        return job.run(lambda planes: planes, 0, progress)
    return job.run(
        lambda planes: denoising.denoised(planes, sigmas, retrieval), denoising.REACH, progress
    )


def deblur(
    image: PictureLike,
    psf: PictureLike,
    *,
    sigma: float | None = None,
    retrieval: str = "descriptor",
    progress: Progress | None = None,
) -> Array:
    """Undo a known blur. The result has the picture's shape and type, and its alpha.

    Parameters
    ----------
    image : path, Pillow image or array
    psf : (h, w) array or picture
        What a point of light became, with its origin at (h // 2, w // 2). It is scaled to sum to 1.
    sigma, retrieval, progress
        As in `denoise`. `sigma` is the noise, not the blur.
    """
    check_retrieval(retrieval)
    kernel, job = _checked_psf(psf), _Job(image)
    sigmas, margin = (
        np.maximum(job.noise(sigma, kernel), _LEAST_NOISE),
        denoising.REACH + max(kernel.shape),
    )
    return job.run(lambda planes: deblurred(planes, kernel, sigmas, retrieval), margin, progress)


def upscale(
    image: PictureLike,
    factor: int = 2,
    *,
    dictionary: PatchDictionary | None = None,
    progress: Progress | None = None,
) -> Array:
    """Enlarge a picture, and its alpha, 2, 3 or 4 times. The result has the picture's type.

    Examples
    --------
    >>> upscale(np.zeros((4, 5, 3), np.uint8), 3).shape
    (12, 15, 3)
    """
    if not isinstance(factor, Real) or factor not in FACTORS:
        raise ValueError(f"factor must be 2, 3 or 4, not {factor!r}.")
    if not isinstance(dictionary, PatchDictionary | None):
        raise TypeError("dictionary must be a PatchDictionary. rc.load opens a saved one.")
    known, job = dictionary or PatchDictionary(), _Job(image)
    atoms = known.atoms(int(factor))
    if job.picture.width * job.picture.height * factor**2 > 4 * MAX_PIXELS:
        raise ValueError(
            f"The result would be over the limit of {4 * MAX_PIXELS // 10**6} megapixels."
        )
    return job.run(
        lambda planes: upscaling.upscaled(planes, atoms, known.retrieval),
        upscaling.REACH,
        progress,
        atoms.factor,
    )


class _Job:
    """A picture's colours, as planes in which the first spans about 0 to 1."""

    def __init__(self, image: PictureLike) -> None:
        self.picture = picture = as_picture(image)
        self._flat = picture.channels == 1 and not (
            isinstance(image, np.ndarray) and image.ndim == 3
        )
        picture.check_channels()
        pixels = picture.pixels[..., : 1 if picture.is_grey else 3]
        half = isinstance(image, np.ndarray) and image.dtype.char == "e"
        self._dtype = np.dtype(np.float16) if half else pixels.dtype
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
                "white of 1. Divide the picture by its white, such as 255."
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
        out = np.empty(
            (factor * picture.height, factor * picture.width, picture.channels),
            self._dtype,
        )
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
        return out[..., 0] if self._flat else out


def _checked_psf(psf: PictureLike) -> Floats:
    if isinstance(psf, np.ndarray | list | tuple | Real):
        kernel = real_array(psf, "psf").astype(np.float64)
    else:
        picture = Picture(psf)
        kernel = picture.floats()[..., :3].mean(axis=2) * (
            1 if picture.alpha is None else picture.alpha
        )
    if kernel.ndim != 2 or not 0 < min(kernel.shape) <= max(kernel.shape) <= MAX_PSF:
        raise ValueError(
            f"psf must be an (h, w) array of up to {MAX_PSF} a side, not {kernel.shape}."
        )
    if not np.isfinite(kernel).all() or kernel.sum() <= 0.01 * np.abs(kernel).sum():
        raise ValueError("psf must be finite, and add up to more than 0.")
    return kernel / float(kernel.sum())
