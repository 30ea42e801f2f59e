"""`denoise`, `deblur` and `upscale`, and the validation of their arguments."""

from numbers import Real

import numpy as np

from ..media.pictures import Picture, PictureLike
from ..media.sample_types import MAX_PIXELS
from ..runtime.arrays import Array, Floats, Progress, real_array
from . import denoising, upscaling
from .deblurring import deblurred
from .dictionary import FACTORS, PatchDictionary
from .keys import check_retrieval
from .pipeline import Pipeline

MAX_PSF = 255
_LEAST_NOISE = 0.3 / 255  # That of rounding to 8 bits. It also allows for an inexact kernel.


def denoise(
    image: PictureLike,
    *,
    sigma: float | None = None,
    retrieval: str = "descriptor",
    progress: Progress | None = None,
) -> Array:
    """Remove noise. The result has the image's shape and type, and its alpha.

    Parameters
    ----------
    image : path, Pillow image or array
    sigma : float, optional
        The noise's standard deviation in each channel, where white is 1. The default estimates it.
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
    pipeline = Pipeline(image)
    sigmas = pipeline.noise(sigma)
    if not sigmas.any():
        return pipeline.run(lambda planes: planes, 0, progress)
    return pipeline.run(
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
    """Undo a known blur. The result has the image's shape and type, and its alpha.

    Parameters
    ----------
    image : path, Pillow image or array
    psf : (h, w) array or image
        The point spread function, with its origin at (h // 2, w // 2). It is scaled to sum to 1.
    sigma, retrieval, progress
        As in `denoise`. `sigma` is the noise, not the blur.
    """
    check_retrieval(retrieval)
    kernel, pipeline = _checked_psf(psf), Pipeline(image)
    sigmas, margin = (
        np.maximum(pipeline.noise(sigma, kernel), _LEAST_NOISE),
        denoising.REACH + max(kernel.shape),
    )
    return pipeline.run(
        lambda planes: deblurred(planes, kernel, sigmas, retrieval), margin, progress
    )


def upscale(
    image: PictureLike,
    factor: int = 2,
    *,
    dictionary: PatchDictionary | None = None,
    progress: Progress | None = None,
) -> Array:
    """Enlarge an image, and its alpha, 2, 3 or 4 times. The result has the image's type.

    Examples
    --------
    >>> upscale(np.zeros((4, 5, 3), np.uint8), 3).shape
    (12, 15, 3)
    """
    if not isinstance(factor, Real) or factor not in FACTORS:
        raise ValueError(f"factor must be 2, 3 or 4, not {factor!r}.")
    if not isinstance(dictionary, PatchDictionary | None):
        raise TypeError("dictionary must be a PatchDictionary. rc.load opens a saved one.")
    known, pipeline = dictionary or PatchDictionary(), Pipeline(image)
    atoms = known.atoms(int(factor))
    if pipeline.picture.width * pipeline.picture.height * factor**2 > 4 * MAX_PIXELS:
        raise ValueError(
            f"The result would be over the limit of {4 * MAX_PIXELS // 10**6} megapixels."
        )
    return pipeline.run(
        lambda planes: upscaling.upscaled(planes, atoms, known.retrieval),
        upscaling.REACH,
        progress,
        atoms.factor,
    )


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
