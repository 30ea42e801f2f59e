"""Tracking by a script, which says at which frames targets start or are corrected."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from numpy.typing import ArrayLike

from ..media.boxes import pixel_box
from ..media.frames import Frame
from ..media.pictures import Picture
from .sighting import Sighting
from .tracker import MultiTracker, Tracker, check_count

type Script = Mapping[int, Mapping[int, ArrayLike]]
"""For each frame's number, the box of each id."""
type Sightings = dict[int, Sighting]
"""By id."""


def follow(
    frames: Iterator[Frame], script: Script, options: dict[str, Any]
) -> Iterator[tuple[Frame, Sightings]]:
    """`frames` start at the script's first, and `options` are those of `Tracker`."""
    given = [(number, box) for boxes in script.values() for number, box in boxes.items()]
    check_count(len(dict(given)))
    if not given or options in ({}, {"method": "cells"}):
        return _follow_several(frames, script)
    if len(given) > 1:
        raise ValueError(
            "Only the default method takes more than one box, and it has no features or seed."
        )
    return _follow_one(frames, *given[0], options)


def _follow_one(
    frames: Iterator[Frame], number: int, box: ArrayLike, options: dict[str, Any]
) -> Iterator[tuple[Frame, Sightings]]:
    first = next(frames)
    tracker = Tracker(first.pixels, box, **options)
    yield first, {number: tracker.first}
    for frame in frames:
        yield frame, {number: tracker.update(frame.pixels)}


def _follow_several(frames: Iterator[Frame], script: Script) -> Iterator[tuple[Frame, Sightings]]:
    tracker: MultiTracker | None = None
    indices: dict[int, int] = {}
    waiting = dict(script)
    for frame in frames:
        picture = Picture(frame.pixels, "The frame")
        if tracker is None:
            _check_boxes(script, picture)
            tracker = MultiTracker(picture)
        else:
            tracker.update(picture)
        for number, box in waiting.pop(frame.number, {}).items():
            with _naming(script, frame.number, number):
                if number in indices:
                    tracker.correct(indices[number], picture, box)
                else:
                    indices[number] = tracker.add(picture, box)
        sightings = tracker.sightings
        yield frame, {number: sightings[indices[number]] for number in sorted(indices)}
    if waiting:
        raise ValueError(f"A box is given for frame {min(waiting)}, which the video does not have.")


def _check_boxes(script: Script, picture: Picture) -> None:
    """Refuse at once a box that would be refused an hour into the video."""
    for frame, boxes in script.items():
        for number, box in boxes.items():
            with _naming(script, frame, number):
                pixel_box(box, picture, "box", clip=True)


@contextlib.contextmanager
def _naming(script: Script, frame: int, number: int) -> Iterator[None]:
    """Say which box an error is about, if there are several."""
    try:
        yield
    except ValueError as error:
        if len(script) == len(script[frame]) == 1:
            raise
        raise ValueError(f"Target {number} in frame {frame}: {error}") from None
