"""Estimating the level of noise."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ..estimators.covariance import covariance
from ..media.pictures import Picture
from ..runtime.arrays import Array, Floats, Singles
from .planes import to_planes

_PATCHES, _SAMPLES_PER_PIXEL = 40_000, 30
_SIDE = 8
_FLAT_FRACTION, _LEAST_COLOUR = 0.3, 0.9
_MOST_CLIPPED, _MOST_REPEATED = 0.1, 0.4
_SAMPLE, _BLOCK, _COMPRESSED = 768, 8, 1.1
_STOPBAND_GAIN = 0.04  # The blur's frequency response below which little but noise is left.
_STOPBAND_FRACTION = 0.03  # As a fraction of all frequencies.


def noise_levels(picture: Picture, alpha: Array | None, psf: Floats | None = None) -> Floats:
    """Each plane's noise sigma, where white is 1; with `psf`, the one to deblur with."""
    white = _white_noise(picture, alpha)
    # Compression smears the noise of the colours, so that it reads low, but does not remove it.
    levels: Floats = np.maximum(white, _LEAST_COLOUR * white[0])
    if psf is None:
        return levels
    left, top = (max(side - _SAMPLE, 0) // 2 for side in (picture.width, picture.height))
    middle = to_planes(picture.cropped((left, top, left + _SAMPLE, top + _SAMPLE)))
    blockiness = min(_blockiness(middle[0]), _blockiness(middle[0].T))
    # Too little here turns the result to noise, while too much only leaves it softer.
    blocks = np.interp(blockiness, [_COMPRESSED, 3], [2.7, 8.5], left=0) / 255
    levels = np.maximum(levels, _amplified_noise(middle, psf))
    return levels.clip(float(blocks) * picture.peak)


def _blockiness(plane: Singles) -> float:
    """How much rougher the roughest of every eight columns is than the rest, as after JPEG."""
    if min(plane.shape) < 6 * _BLOCK:
        return 1.0
    roughness = np.square(np.diff(plane, 3), dtype=np.float64)
    columns = np.minimum(roughness, np.quantile(roughness[::4], 0.9)).mean(axis=0) + 1e-30
    phases = [columns[phase::_BLOCK].mean() for phase in range(_BLOCK)]
    return float(max(phases) / np.median(phases))


def _white_noise(picture: Picture, alpha: Array | None) -> Floats:
    """Flat patches span few directions, and in the rest only noise varies (Chen, Zhu and Heng).

    The black squares of a chessboard choose the flattest and the white ones are measured, so the
    choice does not bias the level.
    """
    patches = _noisy_patches(picture, alpha)
    count, _, rows, columns = patches.shape
    if min(rows, columns) < 3 or count < 2 * rows * columns:
        return np.zeros(picture.channels)
    planes = to_planes(
        picture.with_pixels(patches.reshape(count, -1, rows * columns).swapaxes(1, 2))
    )
    black = np.indices((rows, columns)).sum(axis=0).ravel() % 2 == 0
    order = np.argsort(planes[0][:, black].var(axis=1), kind="stable")
    plain = order[: max(round(_FLAT_FRACTION * count), 2 * rows * columns)]
    return np.array([_level(plane[plain][:, ~black]) for plane in planes])


def _noisy_patches(picture: Picture, alpha: Array | None) -> Array:
    """(n, channels, rows, columns) patches that noise could have reached; none in a drawing."""
    area = picture.width * picture.height
    side = min(max(round(math.sqrt(area * _FLAT_FRACTION / _SAMPLES_PER_PIXEL)), 1), _SIDE)
    shape = min(side, picture.height), min(side, picture.width)
    every = max(1, round(math.sqrt(area / _PATCHES)))
    patches = sliding_window_view(picture.pixels, shape, (0, 1))[::every, ::every]
    patches = patches.reshape(-1, picture.channels, *shape)
    if side < 3 or min(shape) < 3:
        return patches
    repeated = (patches[..., 1:] == patches[..., :-1]).all(axis=1).mean(axis=(1, 2))
    live = repeated < 1  # Borders and burnt-out parts have lost their noise.
    if alpha is not None:
        live &= sliding_window_view(alpha, shape)[::every, ::every].all(axis=(2, 3)).ravel()
    if not live.any() or np.median(repeated[live]) > _MOST_REPEATED:
        return patches[:0]
    patches = patches[live & (repeated <= _MOST_REPEATED)]
    clipped = ((patches == patches.min()) | (patches == patches.max())).mean(axis=(1, 2, 3))
    whole: Array = patches[clipped <= max(_MOST_CLIPPED, np.quantile(clipped, 0.15))]
    return whole


def _level(patches: Array) -> float:
    """The mean of as many of the smallest eigenvalues as scatter evenly about it."""
    values = np.maximum(np.linalg.eigvalsh(covariance(patches)), 0)
    for count in range(len(values), 0, -1):
        if (mean := values[:count].mean()) <= np.median(values[:count]):
            break
    return math.sqrt(mean)


def _amplified_noise(planes: Singles, psf: Floats) -> Floats:
    """Each plane's noise level at the lowest frequencies of the blur's stopband.

    Deblurring amplifies those most, and compression leaves far more error there than at the top.
    """
    shape = planes.shape[1:]
    if min(shape) < 2 * _SIDE or any(np.greater(psf.shape, shape)):
        return np.zeros(len(planes))
    taper = np.outer(*map(np.hanning, shape)).astype(np.float32)
    level = planes - planes.mean(axis=(1, 2), keepdims=True)
    power = np.abs(fft.rfft2(level * taper)) ** 2 / np.square(taper).sum()
    radii = np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1]))
    gains = np.abs(fft.rfft2(psf, shape))
    stopped = (
        gains < _STOPBAND_GAIN * np.minimum(radii / 0.25, 1) ** 1.5
    )  # Low frequencies start higher.
    if np.count_nonzero(stopped) < _SIDE**2:
        return np.zeros(len(planes))
    lowest = np.argsort(radii[stopped], kind="stable")[
        : max(round(_STOPBAND_FRACTION * radii.size), _SIDE**2)
    ]
    levels: Floats = np.sqrt(power[:, stopped][:, lowest].mean(axis=1, dtype=np.float64))
    return levels
