"""The default descriptor of a whole picture: its texture, and its layout. Saved models hold these.

Each is the logarithm of the second moments of some features and a constant, which is their
covariance with their means kept. Derivatives count by their square roots, so that a few strong
edges do not rule.
"""

import math

import numpy as np
from scipy.ndimage import gaussian_filter

from ..descriptors.maps import FeatureSource
from ..estimators.columns import empty_columns, products
from ..media.pictures import Picture
from ..runtime.arrays import Floats, Singles
from ..spd.distances import embed
from .regions import grid

TEXTURE_SIZE, SIZE = 33 * 34 // 2, 33 * 34 // 2 + 16 * (20 * 21 // 2)

_SIDES = (32, 256)
_TEXTURE_BLURS, _TEXTURE_RIDGE = (0, 1, 2, 4, 8), 1e-4
_LAYOUT_SIDE, _LAYOUT_BLURS, _LAYOUT_RIDGE = 64, (0, 2), 1e-3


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
    red, green, blue = np.sqrt(np.maximum(_planes(picture, "rgb"), 0))
    parts = [_rooted(picture, blur, "gray+d1+d2", [0, 1, 1, 2, 2, 2]) for blur in _TEXTURE_BLURS]
    planes = np.concatenate([*parts, [red - green, green - blue, np.ones_like(red)]])
    return _embedded(planes.reshape(1, len(planes), -1), _TEXTURE_RIDGE)[0]  # type: ignore[no-any-return]


def _layout(picture: Picture) -> Floats:
    plain = _planes(picture, "xy+rgb")
    plain[:2] /= _LAYOUT_SIDE
    parts = [
        _rooted(picture, blur, "signed+d1+d2", [1, 1, 1, 1, 2, 2, 2]) for blur in _LAYOUT_BLURS
    ]
    planes = np.concatenate([plain, *parts, np.ones_like(plain[:1])])
    corners = grid(_LAYOUT_SIDE, _LAYOUT_SIDE, 4, span=2)[:, :2].tolist()
    side = 2 * _LAYOUT_SIDE // 5 + 1
    boxes = np.stack([planes[:, y : y + side, x : x + side] for x, y in corners])
    return _embedded(boxes.reshape(*boxes.shape[:2], -1), _LAYOUT_RIDGE)


def _rooted(picture: Picture, blur: float, features: str, orders: list[int]) -> Floats:
    grey = picture.in_grey()
    planes = _planes(
        grey.with_pixels(gaussian_filter(grey.floats(np.float32), (blur, blur, 0))), features
    )
    planes *= np.power(1.0 + blur, orders)[:, None, None]
    return np.copysign(np.sqrt(np.abs(planes)), planes, out=planes)


def _planes(picture: Picture, features: str) -> Floats:
    bands = FeatureSource(picture, features).bands(0, 0, picture.width, picture.height, 2**40)
    return next(bands)[1][:, :, : picture.width]


def _embedded(samples: Floats, ridge: float) -> Floats:
    count, d, length = samples.shape
    padded = empty_columns(count, d, length)
    padded[:, :, :length] = samples
    return embed(products(padded) / length + ridge * np.eye(d))
