"""The images and boxes that a detector learns from, checked, and passes over them."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..cells.sampling import Pyramid
from ..cells.scene import as_scene
from ..media.boxes import pixel_boxes
from ..media.pictures import PictureLike, as_picture
from ..runtime.arrays import Array, Floats, Ints, real_array
from ..runtime.pool import imap

MAX_BOXES, MAX_CLASSES = 20_000, 100
LEAST_SIDE = 4  # Pixels. A smaller box shows nothing to learn.


class Labelled(NamedTuple):
    """One image, on one pass."""

    pyramid: Pyramid
    boxes: Floats
    codes: Ints
    """Each box's place among the classes."""
    optional: Floats
    """Boxes that are neither objects nor background."""
    random: np.random.Generator


class TrainingSet:
    """Images are read afresh on each pass, so that few are held at once."""

    def __init__(
        self,
        images: list[PictureLike],
        boxes: Iterable[ArrayLike],
        labels: Iterable[Sequence[Any] | Array] | None,
        optional: Iterable[ArrayLike] | None,
    ) -> None:
        self.images = images
        self._given = _box_arrays(boxes, len(images), "boxes")
        names = _label_arrays(labels, self._given)
        extra = _box_arrays(
            [[]] * len(images) if optional is None else optional, len(images), "optional"
        )
        # Backwards boxes and NaN stay, to be refused with their image's name.
        tiny = [(abs(b[:, 2:] - b[:, :2]) < LEAST_SIDE).any(axis=1) for b in self._given]
        self.boxes = [b[~small] for b, small in zip(self._given, tiny, strict=True)]
        self._optional = [
            np.vstack([more, b[small]])
            for more, b, small in zip(extra, self._given, tiny, strict=True)
        ]
        names = [part[~small] for part, small in zip(names, tiny, strict=True)]
        if not 0 < (count := sum(map(len, self.boxes))) <= MAX_BOXES:
            raise ValueError(
                f"A detector needs 1 to {MAX_BOXES:,} boxes of at least {LEAST_SIDE} pixels each "
                f"way, not {count:,}."
            )
        self.classes = np.unique(np.concatenate(names))
        if len(self.classes) > MAX_CLASSES:
            raise ValueError(
                f"A detector learns up to {MAX_CLASSES} classes, not {len(self.classes):,}."
            )
        self.codes = [np.searchsorted(self.classes, part) for part in names]
        if any(small.any() for small in tiny):
            warnings.warn(
                f"Boxes of under {LEAST_SIDE} pixels either way are not learnt.", stacklevel=3
            )

    def boxes_of(self, code: int) -> list[Floats]:
        return [boxes[codes == code] for boxes, codes in zip(self.boxes, self.codes, strict=True)]

    def visit[Result](
        self, work: Callable[[Labelled], Result], indices: Iterable[int], seed: Sequence[int]
    ) -> Iterable[Result]:
        """Call `work` on some of the images. Each has a generator of its own."""

        def one(index: int) -> Result:
            scene = as_scene(as_picture(self.images[index], f"images[{index}]"))
            pixel_boxes(self.boxes[index], scene, f"The boxes of {scene.name}", clip=True)
            labels = self.boxes[index], self.codes[index], self._optional[index]
            return work(Labelled(scene.pyramid, *labels, np.random.default_rng([*seed, index])))

        return imap(one, list(indices))


def _box_arrays(given: Iterable[ArrayLike], count: int, name: str) -> list[Floats]:
    arrays = [real_array(part, name).astype(np.float64) for part in given]
    if len(arrays) != count:
        raise ValueError(f"There are {count} images, but {len(arrays)} arrays of {name}.")
    for index, part in enumerate(arrays):
        if part.size and (part.ndim not in (1, 2) or part.shape[-1] != 4):
            raise ValueError(
                f"{name}[{index}] must be x0, y0, x1, y1 or rows of them, not {part.shape}."
            )
    return [part.reshape(-1, 4) for part in arrays]


def _label_arrays(
    labels: Iterable[Sequence[Any] | Array] | None, boxes: list[Floats]
) -> list[Array]:
    if labels is None:
        return [np.full(len(part), "") for part in boxes]
    labels = list(labels)
    if len(labels) != len(boxes):
        raise ValueError(f"There are {len(boxes)} images, but {len(labels)} sequences of labels.")
    for index, (names, part) in enumerate(zip(labels, boxes, strict=True)):
        if np.shape(names) != (len(part),):
            raise ValueError(
                f"labels[{index}] must be a sequence with a label for each of the image's "
                f"{len(part)} boxes."
            )
        if any(name is None or name != name for name in names):
            raise ValueError(f"A label in labels[{index}] is missing.")
    return [np.array(list(map(str, names)), str) for names in labels]
