"""The forms in which a caller may give examples: one, a list, boxes in an image, or names."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ..cells.example import Example
from ..media.boxes import pixel_boxes
from ..media.pictures import Picture, PictureLike, as_picture

MAX_EXAMPLES = 2000

Examples = PictureLike | Sequence[PictureLike] | Mapping[str, PictureLike | Sequence[PictureLike]]
Boxes = ArrayLike | Mapping[str, ArrayLike]


def gather_examples(given: Examples, box: Boxes | None, mask: ArrayLike | None) -> list[Example]:
    """Read and cut them. `box` may be a dict too, which names the parts of one image."""
    if isinstance(given, Mapping):
        pictures = {name: _pictures(item, f"Example {name!r}") for name, item in given.items()}
    else:
        shared = _pictures(given, "The example")
        pictures = dict.fromkeys(box if isinstance(box, Mapping) else [""], shared)
    if not pictures:
        raise ValueError("The dict of examples or boxes is empty. Give at least one name.")
    if odd := [name for name in pictures if not isinstance(name, str)]:
        raise TypeError(f"The names of examples must be text, but one is {odd[0]!r}.")
    boxes = box if isinstance(box, Mapping) else dict.fromkeys(pictures, box)
    if unknown := [name for name in boxes if name not in pictures]:
        raise ValueError(f"There is a box for {unknown[0]!r}, but no example of that name.")
    cuts = [(name, *cut) for name, own in pictures.items() for cut in _cuts(own, boxes.get(name))]
    if len(cuts) > MAX_EXAMPLES:
        raise ValueError(f"There are {len(cuts):,} examples, and the most is {MAX_EXAMPLES:,}.")
    # An image with several boxes shows the thing elsewhere too, so it is no guide to what is not.
    framed = len(cuts) == 1
    return [
        replace(Example.cut(picture, bounds, mask, framed=framed), label=name)
        for name, picture, bounds in cuts
    ]


def _pictures(given: Any, name: str) -> list[Picture]:
    if not _is_several(given):
        return [as_picture(given, name)]
    if not len(given):
        raise ValueError(f"{name} is an empty list. Give at least one image.")
    return [as_picture(item, f"{name} at [{index}]") for index, item in enumerate(given)]


def _is_several(given: Any) -> bool:
    """A list of lists of numbers is one image."""
    if isinstance(given, np.ndarray):
        return given.ndim == 4
    if not isinstance(given, list | tuple):
        return False
    first = given[0] if given else ""
    return isinstance(first, str | os.PathLike | Image.Image | Picture) or (
        isinstance(first, np.ndarray) and first.ndim > 1
    )


def _cuts(pictures: list[Picture], box: Any) -> list[tuple[Picture, Any]]:
    """One box suits every image, and one image every box. Otherwise they go in pairs."""
    if box is None or np.ndim(box) != 2:
        return [(picture, box) for picture in pictures]
    if not len(box):
        raise ValueError("box is an empty list. Give at least one box, or None.")
    if len(pictures) == 1:
        return [(pictures[0], bounds) for bounds in pixel_boxes(box, pictures[0], "box")]
    if len(box) == 1:
        return [(picture, box[0]) for picture in pictures]
    if len(box) != len(pictures):
        raise ValueError(
            f"There are {len(box)} boxes for {len(pictures)} images. Give one box for each."
        )
    return list(zip(pictures, box, strict=True))
