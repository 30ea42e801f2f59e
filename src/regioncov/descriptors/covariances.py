"""Region covariance descriptors of boxes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..estimators.covariance import check_estimator
from ..media.boxes import pixel_boxes
from ..media.pictures import PictureLike, as_picture
from ..runtime.arrays import Floats, Ints, Progress
from ..runtime.pool import imap
from ..spd.stacks import triangle_size, unpack
from .any_estimator import estimate_together
from .feature_maps import FeatureSource
from .features import Features
from .integral_image import FLATTENED, PRECISE, ROUGH, sweep
from .single_box import single_box_covariance

_SMALLEST_TILE = 128
_TILE_IN_BOXES = 4
_TILE_OVERHEAD = 20_000  # The cost of starting a sweep, in pixels.


def describe(
    image: PictureLike,
    boxes: ArrayLike | None = None,
    *,
    features: Features = "tuzel",
    estimator: str = "sample",
    progress: Progress | None = None,
) -> Floats:
    """Compute the covariance of the features in an image, or in each of its boxes.

    Parameters
    ----------
    image : path, Pillow image or array
    boxes : (4,) or (n, 4) array, optional
        x0, y0, x1, y1, rounded to whole pixels, with the end excluded.
    features : str, sequence of str or callable
        See `feature_map`.
    estimator : str
        See `covariance`.
    progress : callable, optional
        Called with the number of boxes done and their total.

    Returns
    -------
    (d, d) or (n, d, d) ndarray

    Examples
    --------
    >>> describe(np.zeros((8, 8)), [0, 0, 2, 2], features="xy").round(3)
    array([[0.333, 0.   ],
           [0.   , 0.333]])
    """
    check_estimator(estimator)
    picture = as_picture(image)
    whole = (0, 0, picture.width, picture.height)
    checked = pixel_boxes(whole if boxes is None else boxes, picture, "boxes")
    listed = checked.reshape(-1, 4)
    if (single := np.flatnonzero((listed[:, 2:] - listed[:, :2]).max(axis=1) == 1)).size:
        raise ValueError(
            f"The box {listed[single[0]].tolist()} has one pixel; a covariance needs two."
        )
    source = FeatureSource(picture, features)
    if estimator == "sample":
        triangles = box_covariances(source, listed, precise=True, progress=progress)
    else:
        triangles = estimated_covariances(source, listed, estimator, progress=progress)
    return unpack(triangles, source.d).reshape(*checked.shape[:-1], source.d, source.d)


def box_covariances(
    source: FeatureSource, boxes: Ints, *, precise: bool = False, progress: Progress | None = None
) -> Floats:
    """The packed sample covariances of valid boxes.

    With `precise`, a box whose variances are lost to cancellation is summed again alone.
    """
    triangles = np.empty((len(boxes), triangle_size(source.d)))
    units = np.ones((1, source.d))
    doubtful = ROUGH | (PRECISE if source.varies_in_steps else FLATTENED)

    def work(members: Ints) -> int:
        alone = members.tolist() if len(members) == 1 else []
        swept = () if alone else sweep(source, boxes[members], units, np.zeros_like(members))
        for indices, rows, quality in swept:
            triangles[members[indices]] = rows
            if precise:
                alone += members[indices[quality & doubtful > 0]].tolist()
        for index in alone:
            triangles[index] = single_box_covariance(source, boxes[index])
        return len(members)

    _for_neighbourhoods(work, boxes, progress)
    return triangles


def estimated_covariances(
    source: FeatureSource,
    boxes: Ints,
    estimator: str,
    units: Floats | None = None,
    *,
    most: int | None = None,
    progress: Progress | None = None,
) -> Floats:
    """The packed covariances of valid boxes by any estimator; see `estimate_together`."""
    triangles = np.empty((len(boxes), triangle_size(source.d)))
    factors = np.ones((len(boxes), source.d)) if units is None else units

    def work(members: Ints) -> int:
        triangles[members] = estimate_together(
            source, boxes[members], estimator, factors[members], most
        )
        return len(members)

    _for_neighbourhoods(work, boxes, progress)
    return triangles


def _for_neighbourhoods(
    work: Callable[[Ints], int], boxes: Ints, progress: Progress | None
) -> None:
    done = 0
    for count in imap(work, _neighbourhoods(boxes)):
        done += count
        if progress:
            progress(done, len(boxes))


def _neighbourhoods(boxes: Ints) -> list[Ints]:
    """Group boxes of like size that lie near each other, to share one integral image.

    A tile a few boxes wide keeps the sums small beside each box's own, and so precise.
    """
    if len(boxes) < 2:
        return [np.arange(1)] * len(boxes)
    x0, y0, x1, y1 = np.ascontiguousarray(boxes.T)
    sides = np.maximum(x1 - x0, y1 - y0) * (_TILE_IN_BOXES / _SMALLEST_TILE)
    level = np.ceil(np.log2(np.maximum(sides, 1)) / 2).astype(np.int64)
    tile = _SMALLEST_TILE << (2 * level)
    keys = (level << 56) | ((y0 // tile) << 28) | (x0 // tile)
    order = np.argsort(keys, kind="stable")
    groups = []
    for members in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        spanned = (x1[members].max() - x0[members].min()) * (y1[members].max() - y0[members].min())
        apart = ((x1[members] - x0[members]) * (y1[members] - y0[members]) + _TILE_OVERHEAD).sum()
        groups += [members] if spanned < apart else list(members[:, None])
    return groups
