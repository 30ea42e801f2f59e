"""Scale normalisation: bringing a larger or smaller window's features to the example's size."""

import numpy as np
from PIL import Image

from ..media.pictures import Picture
from ..media.resizing import resize
from ..runtime.arrays import Floats
from .covariances import describe
from .features import IX, IXX, IXY, IY, IYY, MAGNITUDE, SIGNED_IX, SIGNED_IY, X, Y

# Stretching a smooth image by (sx, sy) multiplies a feature by these powers of sx and sy.
_POWERS = {
    X: (1, 0),
    Y: (0, 1),
    IX: (-1, 0),
    IY: (0, -1),
    SIGNED_IX: (-1, 0),
    SIGNED_IY: (0, -1),
    IXX: (-2, 0),
    IYY: (0, -2),
    IXY: (-1, -1),
    MAGNITUDE: (-0.5, -0.5),
}
_MEASURABLE_SIDE = 12
_PROBE = 0.7
_TYPICAL = (0.4, 0.2)


def smoothness(picture: Picture) -> tuple[float, float]:
    """How first and second derivatives grow on shrinking, as fractions of their nominal powers.

    Shrinking steepens slopes but averages the finest away: 1 if blurred, near 0 if sharp.
    """
    if min(picture.height, picture.width) < _MEASURABLE_SIDE:
        return _TYPICAL
    colours = picture.with_pixels(picture.pixels[..., : 3 if picture.channels > 2 else 1])
    luma = colours.in_grey().floats(np.float32)[..., 0]
    size = round(_PROBE * picture.width), round(_PROBE * picture.height)
    before, after = (
        np.diag(describe(plane, [1, 1, plane.shape[1] - 1, len(plane) - 1], features="d1+ixx+iyy"))
        .reshape(2, 2)
        .sum(axis=1)
        for plane in (luma, resize(luma, size[0], size[1], Image.Resampling.BICUBIC))
    )
    if min(*before, *after) <= 0:
        return _TYPICAL
    first, second = np.clip(np.log(before / after) / (np.log(_PROBE) * np.array([2, 4])), 0, 1)
    return float(first), float(second)


def units(codes: list[int], stretch: Floats, smoothness: tuple[float, float]) -> Floats:
    """(n, d) factors that undo the effect on each feature of (n, 2) stretches in x and y."""
    powers = np.array([_POWERS.get(code, (0, 0)) for code in codes], float)
    order = -powers.sum(axis=1, keepdims=True)
    share = np.select([order == 1, order == 2], smoothness, 1.0)
    # An enlarged object may be a blown-up copy, which is smooth, or a closer view, which is not.
    share = np.where(stretch[:, None, :] < 1, share, (1 + share) / 2)
    factors: Floats = np.prod(stretch[:, None, :] ** (share * -powers), axis=2)
    return factors
