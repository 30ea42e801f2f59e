"""`find` and `Finder`: checking what the caller asks for, and handing it to a matcher."""

import dataclasses
import operator

import numpy as np
from numpy.typing import ArrayLike

from ..descriptors.features import Features
from ..media.boxes import pixel_box
from ..media.pictures import Picture, PictureLike, as_picture
from ..runtime.arrays import Floats, Progress, real_array
from .classic import ClassicMatcher
from .example import Example
from .matches import Matches
from .overlap import distinct

MAX_POSES = 1000


class Finder:
    """An example, prepared once for searching many pictures. The options are those of `find`."""

    def __init__(
        self,
        example: PictureLike,
        *,
        box: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        method: str = "classic",
        scales: ArrayLike | None = None,
        angles: ArrayLike | None = None,
        features: Features = "tuzel",
        metric: str = "riemann",
    ) -> None:
        if method != "classic":
            raise ValueError(f'Unknown method {method!r}. Choose "classic".')
        self._scales, self._angles = _scales(scales), _numbers(angles, "angles")
        self._example = Example.cut(as_picture(example, "The example"), box, mask)
        self._matcher = ClassicMatcher(self._example, features=features, metric=metric)

    def find(
        self,
        image: PictureLike,
        *,
        scales: ArrayLike | None = None,
        angles: ArrayLike | None = None,
        region: ArrayLike | None = None,
        limit: int | None = 1,
        threshold: float | None = None,
        progress: Progress | None = None,
    ) -> Matches:
        """Search a picture. `scales` and `angles` replace the finder's own for this call."""
        check_selection(limit, threshold)
        picture = as_picture(image)
        _check_ranges(self._example.picture, picture)
        origin = (0, 0)
        if region is not None:
            bounds = pixel_box(region, picture, "region", clip=True)
            picture, origin = picture.cropped(bounds), bounds[:2]
        found = self._matcher.search(
            picture,
            self._scales if scales is None else _scales(scales),
            self._angles if angles is None else _numbers(angles, "angles"),
            limit,
            progress,
        )
        found = found[found.score >= (self._matcher.threshold if threshold is None else threshold)]
        found = found[distinct(found.corners, limit)]
        return dataclasses.replace(found, corners=found.corners + origin)


def find(
    example: PictureLike,
    image: PictureLike,
    *,
    box: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    method: str = "classic",
    scales: ArrayLike | None = None,
    angles: ArrayLike | None = None,
    region: ArrayLike | None = None,
    limit: int | None = 1,
    threshold: float | None = None,
    features: Features = "tuzel",
    metric: str = "riemann",
    progress: Progress | None = None,
) -> Matches:
    """Find an example in a picture.

    Parameters
    ----------
    example, image : path, Pillow image or array
    box : (4,) array, optional
        Cuts the example out of a larger picture: x0, y0, x1, y1.
    mask : (H, W) array, optional
        Which pixels of the example count. The example's alpha does the same.
    method : {"classic"}
    scales, angles : sequence of float, optional
        The sizes, relative to the example, and the angles, in degrees anticlockwise, to try.
    region : (4,) array, optional
        Look only inside this box.
    limit : int or None
        The most matches to return; None for all.
    threshold : float, optional
        The least score of a match. The default is calibrated; 0 always gives the best candidate.
    features, metric
        As in `describe` and `distance`.
    progress : callable, optional
        Called with the work done and its total.

    Returns
    -------
    Matches
        Best first; empty when the object is absent.

    Examples
    --------
    >>> picture = np.random.default_rng(0).random((90, 120, 3)).cumsum(axis=0) % 1
    >>> find(picture[20:52, 41:81], picture).xyxy.round()
    array([[41., 20., 81., 52.]])
    """
    finder = Finder(
        example,
        box=box,
        mask=mask,
        method=method,
        scales=scales,
        angles=angles,
        features=features,
        metric=metric,
    )
    return finder.find(image, region=region, limit=limit, threshold=threshold, progress=progress)


def check_selection(limit: int | None, threshold: float | None) -> None:
    if limit is not None and operator.index(limit) < 1:
        raise ValueError(f"limit must be 1 or more, or None for every match, not {limit}.")
    if threshold is not None and not 0 <= threshold <= 1:
        raise ValueError(f"threshold must be from 0 to 1, not {threshold}.")


def _numbers(values: ArrayLike | None, name: str) -> Floats | None:
    if values is None:
        return None
    numbers = np.unique(real_array(values, name).astype(np.float64))
    if not 0 < len(numbers) <= MAX_POSES or not np.isfinite(numbers).all():
        raise ValueError(f"{name} must hold from 1 to {MAX_POSES} finite numbers.")
    return numbers


def _scales(values: ArrayLike | None) -> Floats | None:
    scales = _numbers(values, "scales")
    if scales is not None and scales[0] <= 0:
        raise ValueError(f"scales must be above 0, not {scales[0]:g}. The example's own size is 1.")
    return scales


def _check_ranges(example: Picture, picture: Picture) -> None:
    """Floats of 0 to 255 beside a picture whose white is 1 would be compared wrongly."""
    for floats, other in ((example, picture), (picture, example)):
        if floats.white == 1 and floats.peak > 16 and (other.white > 1 or other.peak <= 1):
            raise ValueError(
                f"{floats.name} holds floats up to {floats.peak:g}, but the range of floats is "
                "0 to 1. Divide it by its white, such as 255, or convert it with astype(np.uint8)."
            )
