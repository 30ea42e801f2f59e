"""`Tracker` and `MultiTracker`: checking the caller's input, and handing frames to a method."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..cells.example import Example
from ..descriptors.features import Features, uses_bands
from ..media.boxes import pixel_box, pixel_boxes
from ..media.pictures import Picture, PictureLike, as_picture, check_ranges
from ..runtime.arrays import Ints
from .cell_tracker import CellTracker
from .ictl import IctlTracker
from .porikli import PorikliTracker
from .sighting import Sighting

MAX_TARGETS = 200  # Each takes some megabytes, and a millisecond or two a frame.


class _LoneTracker:
    def __init__(self, frame: Picture, box: Ints) -> None:
        self._tracker = CellTracker(frame)
        self._tracker.place(frame, {0: box})

    def update(self, frame: Picture) -> Sighting:
        return self._tracker.update(frame)[0]


_METHODS: dict[str, tuple[Callable[..., Any], set[str]]] = {
    "cells": (_LoneTracker, set()),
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
        bounds, self._target = _checked_target(picture, box, "box", "The target")
        self._size = picture.width, picture.height
        self._uses_bands = features is not None and uses_bands(features, picture.channels)
        self.first = Sighting(bounds.astype(np.float64), 1.0, True)
        """The box as it was taken."""
        self._method = make(picture, bounds, **options)

    def update(self, frame: PictureLike) -> Sighting:
        """Find the target in the next frame. The result has `xyxy`, `score` and `found`."""
        picture = _checked_frame(frame, self._size, self._target)
        if self._uses_bands and picture.channels != self._target.channels:
            raise ValueError(
                f"{picture.name} has {picture.channels} channels, but the first frame had "
                f"{self._target.channels}."
            )
        sighting: Sighting = self._method.update(picture)
        return sighting


class MultiTracker:
    """Follow several objects through the same frames, by `Tracker`'s default method.

    The targets share the work on each frame. They keep their identity when they cross, and no
    two are found on one object.

    Parameters
    ----------
    frame : path, Pillow image or array
    boxes : (n, 4) array
        x0, y0, x1, y1 of each target. There may be none yet, and at most 200.

    Examples
    --------
    >>> frame = np.random.default_rng(0).random((90, 160, 3))
    >>> tracker = MultiTracker(frame, [[20, 30, 50, 60], [90, 30, 120, 60]])
    >>> [round(seen.xyxy[0]) for seen in tracker.update(np.roll(frame, 5, axis=1))]
    [25, 95]
    """

    def __init__(self, frame: PictureLike, boxes: ArrayLike = ()) -> None:
        picture = as_picture(frame, "The frame")
        self._size = picture.width, picture.height
        self._sample: Picture | None = None
        self._method = CellTracker(picture)
        rows = pixel_boxes(boxes, picture, "boxes", clip=True).reshape(-1, 4)
        self._place(picture, dict(enumerate(rows)))

    def __len__(self) -> int:
        return len(self._method.targets)

    @property
    def sightings(self) -> list[Sighting]:
        """Each target in the latest frame. One that was just given has its box, and scores 1."""
        return self._method.sightings

    def update(self, frame: PictureLike) -> list[Sighting]:
        """Find the targets in the next frame. The result has a `Sighting` for each, in order."""
        return self._method.update(_checked_frame(frame, self._size, self._sample))

    def add(self, frame: PictureLike, box: ArrayLike) -> int:
        """Start a target at its box in the latest frame, and return its index."""
        self._place(_checked_frame(frame, self._size, self._sample), {len(self): box})
        return len(self) - 1

    def correct(self, index: int, frame: PictureLike, box: ArrayLike) -> None:
        """Start a target afresh at its true box in the latest frame, forgetting what was learnt."""
        if not 0 <= index < len(self):
            raise IndexError(f"There is no target {index}. There are {len(self)}, counted from 0.")
        self._place(_checked_frame(frame, self._size, self._sample), {index: box})

    def _place(self, picture: Picture, boxes: dict[int, Any]) -> None:
        check_count(max(boxes, default=0) + 1)
        checked = {}
        for index, box in boxes.items():
            name = f"The target in boxes[{index}]" if len(boxes) > 1 else "The target"
            checked[index], self._sample = _checked_target(picture, box, "box", name)
        self._method.place(picture, checked)


def check_count(targets: int) -> None:
    if targets > MAX_TARGETS:
        raise ValueError(f"There are {targets} targets, but the limit is {MAX_TARGETS}.")


def _checked_target(
    frame: Picture, box: ArrayLike, argument: str, name: str
) -> tuple[Ints, Picture]:
    """The box in whole pixels within the frame, and what it holds."""
    bounds = pixel_box(box, frame, argument, clip=True)
    crop = frame.cropped(bounds)
    crop.name = name
    target = Example.cut(crop, None, None).picture
    if target.is_flat:
        raise Example(target, None).flat_error()
    return np.array(bounds), target


def _checked_frame(frame: PictureLike, size: tuple[int, int], sample: Picture | None) -> Picture:
    """`sample` is a part of an earlier frame."""
    picture = as_picture(frame, "The frame")
    if (picture.width, picture.height) != size:
        raise ValueError(
            f"{picture.name} is {picture.width} x {picture.height}, but the first frame was "
            f"{size[0]} x {size[1]}."
        )
    if sample is not None and picture.white != sample.white:
        check_ranges(sample, picture)
    return picture
