"""The default descriptor of a whole image: its texture, and its layout. Saved models hold these.

Each is the logarithm of the second moments of some features and a constant, which is their
covariance with their means kept. Derivatives count by their square roots, so that a few strong
edges do not rule.
"""

import math

import numpy as np

from ..descriptors.feature_maps import FeatureSource
from ..estimators.columns import products
from ..media.blur import gaussian_blur
from ..media.pictures import Picture
from ..runtime.arrays import Floats, Singles, aligned, round_up
from ..runtime.compiling import kernel
from ..runtime.lanes import lanes, sqrt, where
from ..spd.distances import embed
from ..spd.stacks import triangle_size
from .regions import grid

_TEXTURE_D, _LAYOUT_D, _GRID = 33, 20, 4
TEXTURE_SIZE = triangle_size(_TEXTURE_D)
SIZE = TEXTURE_SIZE + _GRID**2 * triangle_size(_LAYOUT_D)

_SIDES = (32, 256)
_TEXTURE_BLURS, _TEXTURE_RIDGE = (0, 1, 2, 4, 8), 1e-4
_LAYOUT_SIDE, _LAYOUT_BLURS, _LAYOUT_RIDGE = 64, (0, 2), 1e-3
_WIDTH = 16
_BAND_PIXELS = 2048  # Then all the features of a band stay in cache.


def summary(picture: Picture) -> Singles:
    picture = picture.opaque()
    side = math.sqrt(picture.width * picture.height)
    if not _SIDES[0] <= side <= _SIDES[1]:
        factor = min(max(side, _SIDES[0]), _SIDES[1]) / side
        picture = picture.resized(
            *(max(2, round(factor * v)) for v in (picture.width, picture.height))
        )
    small = picture.resized(_LAYOUT_SIDE, _LAYOUT_SIDE)
    return np.concatenate([_texture(picture), _layout(small).ravel()], dtype=np.float32)


def _texture(picture: Picture) -> Floats:
    grey, whole = picture.in_grey(), (0, 0, picture.width, picture.height)
    sources = [FeatureSource(_blurred(grey, blur), "gray+d1+d2") for blur in _TEXTURE_BLURS]
    sources.append(FeatureSource(picture, "rgb"))
    gains = [np.power(1.0 + blur, [0, 1, 1, 2, 2, 2]) for blur in _TEXTURE_BLURS] + [np.ones(3)]
    moments, planes = np.zeros((_TEXTURE_D, _TEXTURE_D)), np.empty((0, 0, 0))
    for bands in zip(*(s.bands(*whole, s.d * _BAND_PIXELS) for s in sources), strict=True):
        if planes.shape[1:] != bands[0][1].shape[1:]:
            planes = aligned(_TEXTURE_D, *bands[0][1].shape[1:])
        for index, (_, band) in enumerate(bands):
            _take_roots(band, gains[index], planes[6 * index :])
        planes[-3] -= planes[-2]
        planes[-2] -= planes[-1]
        planes[-1], planes[:, :, picture.width :] = 1, 0
        moments += products(planes.reshape(1, _TEXTURE_D, -1))[0]
    return embed(moments / (picture.width * picture.height) + _TEXTURE_RIDGE * np.eye(_TEXTURE_D))


def _layout(picture: Picture) -> Floats:
    def features(source: Picture, names: str) -> Floats:
        return next(FeatureSource(source, names).bands(0, 0, _LAYOUT_SIDE, _LAYOUT_SIDE))[1]

    planes = aligned(_LAYOUT_D, _LAYOUT_SIDE, _LAYOUT_SIDE)
    planes[:5], planes[-1] = features(picture, "xy+rgb"), 1
    planes[:2] /= _LAYOUT_SIDE
    for index, blur in enumerate(_LAYOUT_BLURS):
        derivatives = features(_blurred(picture.in_grey(), blur), "signed+d1+d2")
        _take_roots(
            derivatives, np.power(1.0 + blur, [1, 1, 1, 1, 2, 2, 2]), planes[5 + 7 * index :]
        )
    side = 2 * _LAYOUT_SIDE // (_GRID + 1) + 1
    samples, moments = aligned(1, _LAYOUT_D, round_up(side**2, _WIDTH), zero=True), []
    for x, y in grid(_LAYOUT_SIDE, _LAYOUT_SIDE, _GRID, span=2)[:, :2].tolist():
        samples[0, :, : side**2].reshape(-1, side, side)[:] = planes[:, y : y + side, x : x + side]
        moments.append(products(samples)[0])
    return embed(np.divide(moments, side**2) + _LAYOUT_RIDGE * np.eye(_LAYOUT_D))


def _blurred(grey: Picture, deviation: int) -> Picture:
    """By a Gaussian cut at four standard deviations, with the edges mirrored."""
    if not deviation:
        return grey
    plane = grey.floats(np.float32)[..., 0]
    return grey.with_pixels(gaussian_blur(plane, deviation, 4 * deviation, "symmetric")[..., None])


@kernel
def _take_roots(planes: Floats, gains: Floats, out: Floats) -> None:
    values, result = lanes(planes, _WIDTH), lanes(out, _WIDTH)
    for i in range(len(planes)):
        for y in range(planes.shape[1]):
            for x in range(0, planes.shape[2], _WIDTH):
                root = sqrt(gains[i] * abs(values[i, y, x]))
                result[i, y, x] = where(values[i, y, x] < 0.0, -root, root)
