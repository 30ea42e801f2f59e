"""`find` and `Finder`: checking what the caller asks for, and handing it to a matcher."""

import dataclasses
import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..cells.scene import as_scene
from ..descriptors.features import Features
from ..media.boxes import pixel_box
from ..media.pictures import Picture, PictureLike, as_picture, check_ranges
from ..runtime.arrays import Floats, Progress, Singles
from .classic.search import ClassicMatcher, quarter_turns
from .competition import Matcher, Separately
from .default.explanation import Explanation
from .default.pipeline import DefaultMatcher
from .examples import Boxes, Examples, gather_examples
from .matches import Matches
from .options import check_selection, checked_numbers, checked_scales
lazy from .alike.pipeline import AlikeMatcher
lazy from .semantic.pipeline import SemanticMatcher, refuse_poses

METHODS = ("cells", "classic", "semantic")


class Finder:
    """Examples, prepared once for searching many images. The options are those of `find`.

    Attributes
    ----------
    labels : list of str
        The examples' names, each once; `[""]` if they have none.
    """

    def __init__(
        self,
        example: Examples,
        *,
        box: Boxes | None = None,
        mask: ArrayLike | None = None,
        method: str = "cells",
        alike: bool = False,
        scales: ArrayLike | None = None,
        angles: ArrayLike | None = None,
        features: Features | None = None,
        metric: str | None = None,
        estimator: str | None = None,
        exhaustive: bool = False,
        network: str | os.PathLike[str] | None = None,
    ) -> None:
        if method not in METHODS:
            raise ValueError(f"Unknown method {method!r}. Choose from {', '.join(METHODS)}.")
        options: dict[str, Any] = {
            "features": features,
            "metric": metric,
            "estimator": estimator,
            "exhaustive": exhaustive or None,
        }
        options = {name: value for name, value in options.items() if value is not None}
        if options and method != "classic":
            raise ValueError(f'Only method="classic" takes {" and ".join(options)}.')
        if network is not None and method != "semantic":
            raise ValueError('Only method="semantic" takes a network.')
        if alike and method == "classic":
            raise ValueError('method="classic" cannot find others alike. Leave the method out.')
        self._scales, self._angles = checked_scales(scales), checked_numbers(angles, "angles")
        self._examples = gather_examples(example, box, mask)
        self.labels = list(dict.fromkeys(example.label for example in self._examples))
        self.matcher: Matcher
        if method == "semantic":
            self.matcher = self._semantic(alike, network)
        else:
            self.matcher = self._classic(options) if method == "classic" else self._cells(alike)

    def _cells(self, alike: bool) -> Matcher:
        if not alike:
            return DefaultMatcher(self._examples)
        return AlikeMatcher(self._examples)

    def _semantic(self, alike: bool, network: str | os.PathLike[str] | None) -> Matcher:
        refuse_poses(self._scales, self._angles)
        return SemanticMatcher(self._examples, alike=alike, model=network)

    def _classic(self, options: dict[str, Any]) -> Matcher:
        matchers = [ClassicMatcher(example, **options) for example in self._examples]
        quarter_turns(self._angles)
        labels = [example.label for example in self._examples]
        return matchers[0] if labels == [""] else Separately(matchers, labels)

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
        """Search an image. `scales` and `angles` replace the finder's own for this call."""
        check_selection(limit, threshold)
        picture, origin = self._searched_part(image, region)
        least = self.matcher.threshold if threshold is None else threshold
        found = self.matcher.search(
            picture,
            self._scales if scales is None else checked_scales(scales),
            self._angles if angles is None else checked_numbers(angles, "angles"),
            limit,
            least,
            progress,
        )
        return dataclasses.replace(found, corners=found.corners + origin)

    def heatmap(self, image: PictureLike) -> Singles:
        """Map how well a window centred on each pixel correlates with the example, from 0 to 1.

        This is the (H, W) map from which the search draws its candidates: the best over the
        finder's angles and scales, or half to twice the size. Only `method="cells"` has one.
        """
        picture = self._searched_part(image, None)[0]
        return self._default("a heatmap").heatmap(picture, self._scales, self._angles)

    def explain(
        self, image: PictureLike, *, region: ArrayLike | None = None, threshold: float | None = None
    ) -> Explanation:
        """Draw the best candidate, accepted or not, beside the example, and mark what differs.

        The result is an 8-bit RGB array. Its caption says why the candidate was accepted or
        refused, and is also its attribute `reason`. Only `method="cells"` can explain.
        """
        check_selection(1, threshold)
        matcher, (picture, origin) = (
            self._default("an explanation"),
            self._searched_part(image, region),
        )
        least = matcher.threshold if threshold is None else threshold
        return matcher.explain(picture, self._scales, self._angles, least, origin)

    def _default(self, wanted: str) -> DefaultMatcher:
        if not isinstance(self.matcher, DefaultMatcher):
            raise ValueError(f'Only method="cells" has {wanted}.')
        return self.matcher

    def _searched_part(
        self, image: PictureLike, region: ArrayLike | None
    ) -> tuple[Picture, Floats]:
        """The region of the image, and where its corner lies."""
        picture = as_picture(image)
        for example in self._examples:
            check_ranges(example.picture, picture)
        if region is None:
            return picture, np.zeros(2)
        bounds = pixel_box(region, picture, "region", clip=True)
        return as_scene(picture).part(bounds), np.array(bounds[:2], float)


def find(
    example: Examples,
    image: PictureLike,
    *,
    box: Boxes | None = None,
    mask: ArrayLike | None = None,
    method: str = "cells",
    alike: bool = False,
    scales: ArrayLike | None = None,
    angles: ArrayLike | None = None,
    region: ArrayLike | None = None,
    limit: int | None = 1,
    threshold: float | None = None,
    features: Features | None = None,
    metric: str | None = None,
    estimator: str | None = None,
    exhaustive: bool = False,
    network: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Matches:
    """Find an example in an image.

    Parameters
    ----------
    example : image, list or dict
        A list holds several examples of one thing. A dict gives an image or a list for each name;
        each place goes to the name that fits it best, which is then in `Matches.label`.
    image : path, Pillow image or array
    box : (4,) array, (n, 4) array or dict, optional
        Cuts the example out of a larger image, whose remainder shows what the object is not.
        Several boxes cut several examples from one image, and a dict of them names those.
    mask : (H, W) array, optional
        Which pixels of the example count. The example's alpha does the same.
    method : {"cells", "classic", "semantic"}
        The last finds an object from another side, or in another place and light. It needs the
        extra `semantic`, and takes no `scales` or `angles`.
    alike : bool
        Find others of the same kind, such as cells, coins or keys, and not only the thing itself.
    scales, angles : sequence of float, optional
        The sizes, relative to the example, and the angles, in degrees anticlockwise, to try.
        By default any angle, and half to twice the size; failing that, an eighth to four times.
    region : (4,) array, optional
        Look only inside this box.
    limit : int or None
        The most matches to return, of all names together; None for all.
    threshold : float, optional
        The least score of a match. The default is calibrated; 0 gives the best candidate, if any.
    features, metric, estimator
        For `method="classic"`, as in `describe` and `distance`.
    exhaustive : bool
        For `method="classic"`: apply the estimator to every pixel of every window, which is slow,
        and not only to the best windows.
    network : path, optional
        For `method="semantic"`: a folder with its weights, in place of the Hugging Face hub.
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
        alike=alike,
        scales=scales,
        angles=angles,
        features=features,
        metric=metric,
        estimator=estimator,
        exhaustive=exhaustive,
        network=network,
    )
    return finder.find(image, region=region, limit=limit, threshold=threshold, progress=progress)
