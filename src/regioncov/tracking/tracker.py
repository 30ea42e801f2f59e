"""`Tracker`: checking what the caller asks for, and handing frames to a method."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..cells.example import Example
from ..descriptors.features import Features, uses_bands
from ..media.boxes import pixel_box
from ..media.pictures import PictureLike, as_picture, check_ranges
from .cells import CellTracker
from .ictl import IctlTracker
from .porikli import PorikliTracker
from .sighting import Sighting

_METHODS: dict[str, tuple[Callable[..., Any], set[str]]] = {
    "cells": (CellTracker, set()),
    "porikli": (PorikliTracker, {"features"}),
    "ictl": (IctlTracker, {"features", "seed"}),
}


class Tracker:
    """Follow an object from its box in one frame through the frames after it.

    Parameters
    ----------
    frame : path, Pillow image or array
    box : (4,) array
        x0, y0, x1, y1. Any part outside the frame is cut off.
    method : {"cells", "porikli", "ictl"}
    features : str, sequence of str or callable, optional
        For `porikli` and `ictl`, as in `describe`.
    seed : int, optional
        For the particles of `ictl`; 0 by default.

    Examples
    --------
    >>> frame = np.random.default_rng(0).random((90, 120, 3))
    >>> tracker = Tracker(frame, [40, 30, 70, 60])
    >>> tracker.update(np.roll(frame, 5, axis=1)).xyxy.round()
    array([45., 30., 75., 60.])
    """

    def __init__(
        self,
        frame: PictureLike,
        box: ArrayLike,
        *,
        method: str = "cells",
        features: Features | None = None,
        seed: int | None = None,
    ) -> None:
        if method not in _METHODS:
            raise ValueError(f"Unknown method {method!r}. Choose from {', '.join(_METHODS)}.")
        make, accepted = _METHODS[method]
        options = {"features": features, "seed": seed}
        options = {name: value for name, value in options.items() if value is not None}
        if unusable := sorted(options.keys() - accepted):
            raise ValueError(f'method="{method}" does not take {" or ".join(unusable)}.')
        picture = as_picture(frame, "The frame")
        bounds = pixel_box(box, picture, "box", clip=True)
        target = picture.cropped(bounds)
        target.name = "The target"
        self._target = Example.cut(target, None, None).picture
        if self._target.is_flat:
            raise Example(self._target, None).flat_error()
        self._size = picture.width, picture.height
        self._uses_bands = features is not None and uses_bands(features, picture.channels)
        self.first = Sighting(np.array(bounds, np.float64), 1.0, True)
        """The box as it was taken."""
        self._method = make(picture, np.array(bounds), **options)

    def update(self, frame: PictureLike) -> Sighting:
        """Find the target in the next frame. The result has `xyxy`, `score` and `found`."""
        picture = as_picture(frame, "The frame")
        if (picture.width, picture.height) != self._size:
            raise ValueError(
                f"{picture.name} is {picture.width} x {picture.height}, but the first frame was "
                f"{self._size[0]} x {self._size[1]}."
            )
        if self._uses_bands and picture.channels != self._target.channels:
            raise ValueError(
                f"{picture.name} has {picture.channels} channels, but the first frame had "
                f"{self._target.channels}."
            )
        if picture.white != self._target.white:
            check_ranges(self._target, picture)
        sighting: Sighting = self._method.update(picture)
        return sighting
