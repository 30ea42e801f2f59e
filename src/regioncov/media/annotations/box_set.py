"""`BoxSet`: images with their labelled boxes, whatever form they were read from."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np

from ...runtime.arrays import Array, Floats

HELD_OUT = ("val", "test")
_FOLDS = 5  # One image in this many is held out, where a set has no split of its own.
_COLUMNS = ("images", "boxes", "labels", "optional", "optional_labels", "splits")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class BoxSet:
    """Labelled images, as parallel lists with an entry for each image.

    Attributes
    ----------
    images : list of Path
    boxes : list of (n, 4) arrays
        x0, y0, x1, y1 in pixels.
    labels : list of (n,) str arrays
        Each box's class, or "" in a set with no classes.
    optional, optional_labels
        The same for boxes that count neither as objects nor as background: COCO's crowds, VOC's
        difficult objects and a table's optional rows.
    splits : list of str
        "train", "val" or "test", or "" where the set does not say.
    source : Path
    format : {"table", "Pascal VOC", "YOLO", "COCO"}
    files : list of Path
        The files of labels that were read.
    notes : list of str
        What was converted or left out, and why.
    unreadable : int
        How many labelled images were left out because they are missing or damaged.
    """

    images: list[Path]
    boxes: list[Floats]
    labels: list[Array]
    optional: list[Floats]
    optional_labels: list[Array]
    splits: list[str]
    source: Path
    format: str
    files: list[Path]
    notes: list[str]
    unreadable: int

    @property
    def classes(self) -> list[str]:
        """The labels that some box has, sorted."""
        return sorted({label for part in self.labels for label in part.tolist()})

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        count = sum(map(len, self.boxes))
        return f"<BoxSet: {count} boxes in {len(self)} images, classes {self.classes}>"

    def take(self, indices: Iterable[int]) -> Self:
        """The set of these images alone."""
        chosen = list(indices)
        columns = {name: [getattr(self, name)[k] for k in chosen] for name in _COLUMNS}
        return dataclasses.replace(self, **columns)  # type: ignore[arg-type]

    def split(self, name: str) -> Self:
        """The images of one split."""
        if name not in self.splits:
            known = ", ".join(sorted(filter(None, set(self.splits)))) or "none"
            raise ValueError(f"{self.source} has no split named {name}. It has {known}.")
        return self.take(k for k, split in enumerate(self.splits) if split == name)


def own_test_split(data: BoxSet) -> str | None:
    """The split that the set keeps for measuring, if it has images to learn from as well."""
    if set(data.splits) <= set(HELD_OUT):
        return None
    boxed = {split for split, boxes in zip(data.splits, data.boxes, strict=True) if len(boxes)}
    return next((name for name in HELD_OUT if name in boxed), None)


def random_holdout(data: BoxSet, seed: int) -> Array:
    """Mark about a fifth of the images of each class. Of fewer than five, none is marked."""
    holders = [[name in labels for labels in data.labels] for name in data.classes]
    holders.sort(key=sum)  # An image goes with its rarest class, and the last row is background.
    strata = np.argmax([*holders, [True] * len(data)], axis=0)
    held, random = np.zeros(len(data), bool), np.random.default_rng(seed)
    for stratum in np.unique(strata):
        held[random.permutation(np.flatnonzero(strata == stratum))[_FOLDS - 1 :: _FOLDS]] = True
    return held
