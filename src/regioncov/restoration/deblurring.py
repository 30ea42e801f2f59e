"""Non-blind deconvolution by half-quadratic splitting, with the denoiser as its prior."""

import numpy as np
from scipy import fft

from ..runtime.arrays import Array, Floats, Singles
from ..runtime.conjugate_gradient import conjugate_gradient_steps
from ..runtime.pool import thread_count
from .denoising import denoised

_ROUNDS = 6
_FIRST_LEVEL, _LAST_LEVEL = 0.17, 0.01  # The denoiser's. The last is raised by twice the noise.
_PRIOR_WEIGHT = 0.25
_BORDER_STEPS = 6


class _Blur:
    """Convolution on a grid wider than the image, whose border is unknown. Nothing wraps."""

    def __init__(self, psf: Floats, shape: tuple[int, int]) -> None:
        sizes = (
            fft.next_fast_len(n + 2 * k + 8, True) for n, k in zip(shape, psf.shape, strict=True)
        )
        self.shape, self._inner = tuple(sizes), shape
        placed = np.zeros(self.shape, np.float32)
        placed[: len(psf), : psf.shape[1]] = psf
        self._transfer = self._forward(np.roll(placed, -np.floor_divide(psf.shape, 2), (0, 1)))

    def extended(self, planes: Singles) -> Singles:
        """Each far edge runs straight on to the near one."""
        for axis, length in enumerate(self.shape, 1):
            gap = length - planes.shape[axis]
            ramp = np.linspace(0, 1, gap, dtype=np.float32).reshape(-1, *[1] * (2 - axis))
            last, first = planes.take([-1], axis), planes.take([0], axis)
            planes = np.concatenate([planes, last + ramp * (first - last)], axis)
        return planes

    def fitted(self, blurred: Singles, prior: Singles, weight: Singles) -> Singles:
        """Minimise |blur(x) - blurred|^2 inside the image, plus `weight` |x - prior|^2.

        The solution is a filter of the residual `misfit`, whose values on the border are unknown.
        Conjugate gradients solve for those.
        """
        rows, columns = self._inner
        misfit = -self._filter(prior, self._transfer)
        misfit[:, :rows, :columns] += blurred
        misfit[:, rows:] = misfit[:, :, columns:] = 0
        inverse = 1 / (np.abs(self._transfer) ** 2 + weight)

        def on_border(values: Singles) -> Singles:
            result = self._filter(values, weight * inverse)
            result[:, :rows, :columns] = 0
            return result

        steps = conjugate_gradient_steps(on_border, -on_border(misfit), _BORDER_STEPS, dot=_dot)
        for length, direction in steps:
            misfit += length * direction
        return prior + self._filter(misfit, self._transfer.conj() * inverse)

    def _forward(self, planes: Singles) -> Array:
        spectrum: Array = fft.rfft2(planes, workers=thread_count())
        return spectrum

    def _filter(self, planes: Singles, gains: Array) -> Singles:
        result: Singles = fft.irfft2(
            self._forward(planes) * gains, self.shape, workers=thread_count()
        )
        return result


def _dot(a: Singles, b: Singles) -> Singles:
    products: Singles = np.einsum("cyx,cyx->c", a, b)[:, None, None] + np.float32(1e-30)
    return products


def deblurred(planes: Singles, psf: Floats, sigmas: Floats, retrieval: str) -> Singles:
    """(channels, H, W) planes whose values span about 0 to 1. `psf` adds up to 1."""
    _, rows, columns = planes.shape
    blur, top, left = _Blur(psf, (rows, columns)), len(psf) // 2, psf.shape[1] // 2
    estimate, last = blur.extended(planes), _LAST_LEVEL + 2 * sigmas[0]
    for level in np.geomspace(max(_FIRST_LEVEL, 1.5 * last), last, _ROUNDS):
        weight = (_PRIOR_WEIGHT * (sigmas / level) ** 2).astype(np.float32)[:, None, None]
        # The border is denoised too, or it would cause ringing inside the image.
        estimate = np.roll(blur.fitted(planes, estimate, weight), (top, left), (1, 2))
        seen = estimate[:, : rows + 2 * top, : columns + 2 * left]
        seen[:] = denoised(seen, np.full(len(planes), level), retrieval)
        estimate = np.roll(estimate, (-top, -left), (1, 2))
    return estimate[:, :rows, :columns]
