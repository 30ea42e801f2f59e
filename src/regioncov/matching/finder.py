"""`find` and `Finder`: checking what the caller asks for, and handing it to a matcher."""

import dataclasses
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..cells.example import Example
from ..cells.scene import as_scene
from ..cells.suppression import distinct
from ..descriptors.features import Features
from ..media.boxes import pixel_box
from ..media.pictures import PictureLike, as_picture, check_ranges
from ..runtime.arrays import Floats, Progress, Singles, real_array
from .classic.search import ClassicMatcher, quarter_turns
from .default.pipeline import CellMatcher
from .matches import Matches

METHODS = {"cells": CellMatcher, "classic": ClassicMatcher}
MAX_POSES = 1000
_FAR_BEHIND = 0.3  # Beside a much better match, a weak one is most likely a look-alike.


class Finder:
    """An example, prepared once for searching many pictures. The options are those of `find`."""

    def __init__(
        self,
        example: PictureLike,
        *,
        box: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        method: str = "cells",
        scales: ArrayLike | None = None,
        angles: ArrayLike | None = None,
        features: Features | None = None,
        metric: str | None = None,
        estimator: str | None = None,
        exhaustive: bool = False,
    ) -> None:
        if method not in METHODS:
            raise ValueError(f'Unknown method {method!r}. Choose "cells" or "classic".')
        options: dict[str, Any] = {
            "features": features,
            "metric": metric,
            "estimator": estimator,
            "exhaustive": exhaustive or None,
        }
        options = {name: value for name, value in options.items() if value is not None}
        if options and method != "classic":
            raise ValueError(f'Only method="classic" takes {" and ".join(options)}.')
        self._scales, self._angles = checked_scales(scales), _numbers(angles, "angles")
        self._example = Example.cut(as_picture(example, "The example"), box, mask)
        self.matcher: CellMatcher | ClassicMatcher = METHODS[method](self._example, **options)
        if method == "classic":
            quarter_turns(self._angles)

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
        check_ranges(self._example.picture, picture)
        origin = (0, 0)
        if region is not None:
            bounds = pixel_box(region, picture, "region", clip=True)
            picture, origin = as_scene(picture).part(bounds), bounds[:2]
        least = self.matcher.threshold if threshold is None else threshold
        found = self.matcher.search(
            picture,
            self._scales if scales is None else checked_scales(scales),
            self._angles if angles is None else _numbers(angles, "angles"),
            limit,
            least,
            progress,
        )
        if threshold is None:
            least = max(least, found.best_score - _FAR_BEHIND)
        found = found[found.score >= least]
        found = found[distinct(found.corners, limit)]
        return dataclasses.replace(found, corners=found.corners + origin)

    def heatmap(self, image: PictureLike) -> Singles:
        """Map how well a window centred on each pixel correlates with the example, from 0 to 1.

        This is the (H, W) map from which the search draws its candidates: the best over the
        finder's angles and scales, or half to twice the size. Only `method="cells"` has one.
        """
        if not isinstance(self.matcher, CellMatcher):
            raise ValueError('Only method="cells" has a heatmap.')
        picture = as_picture(image)
        check_ranges(self._example.picture, picture)
        return self.matcher.heatmap(picture, self._scales, self._angles)


def find(
    example: PictureLike,
    image: PictureLike,
    *,
    box: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    method: str = "cells",
    scales: ArrayLike | None = None,
    angles: ArrayLike | None = None,
    region: ArrayLike | None = None,
    limit: int | None = 1,
    threshold: float | None = None,
    features: Features | None = None,
    metric: str | None = None,
    estimator: str | None = None,
    exhaustive: bool = False,
    progress: Progress | None = None,
) -> Matches:
    """Find an example in a picture.

    Parameters
    ----------
    example, image : path, Pillow image or array
    box : (4,) array, optional
        Cuts the example out of a larger picture, whose remainder shows what the object is not.
    mask : (H, W) array, optional
        Which pixels of the example count. The example's alpha does the same.
    method : {"cells", "classic"}
    scales, angles : sequence of float, optional
        The sizes, relative to the example, and the angles, in degrees anticlockwise, to try.
        By default any angle, and half to twice the size; failing that, an eighth to four times.
    region : (4,) array, optional
        Look only inside this box.
    limit : int or None
        The most matches to return; None for all.
    threshold : float, optional
        The least score of a match. The default is calibrated; 0 gives the best candidate, if any.
    features, metric, estimator
        For `method="classic"`, as in `describe` and `distance`.
    exhaustive : bool
        For `method="classic"`: apply the estimator to every pixel of every window, which is slow,
        and not only to the best windows.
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
        estimator=estimator,
        exhaustive=exhaustive,
    )
    return finder.find(image, region=region, limit=limit, threshold=threshold, progress=progress)


def check_selection(limit: int | None, threshold: float | None) -> None:
    if limit is not None and not (isinstance(limit, int | np.integer) and limit >= 1):
        raise ValueError(f"limit must be a whole number from 1, or None for all, not {limit!r}.")
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise ValueError(f"threshold must be a number from 0 to 1, not {threshold!r}.")


def _numbers(values: ArrayLike | None, name: str) -> Floats | None:
    if values is None:
        return None
    numbers = np.unique(real_array(values, name).astype(np.float64))
    if not 0 < len(numbers) <= MAX_POSES or not np.isfinite(numbers).all():
        raise ValueError(f"{name} must hold from 1 to {MAX_POSES} finite numbers.")
    return numbers


def checked_scales(values: ArrayLike | None) -> Floats | None:
    scales = _numbers(values, "scales")
    if scales is not None and scales[0] <= 0:
        raise ValueError(f"scales must be above 0, not {scales[0]:g}. The example's own size is 1.")
    return scales
