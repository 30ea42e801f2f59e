"""`--coco` and `--yolo`: saving the matches of `find` and `predict` as a labelled set."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import click
lazy import numpy as np

from .options import PATH
lazy from ..matching.matches import Matches
lazy from ..media.annotations import writing
lazy from ..media.annotations.writing import Detections
lazy from .outputs import check_outputs


def label_options(command: Callable[..., None]) -> Callable[..., None]:
    coco = click.option("--coco", type=PATH, help="Write the matches to this COCO file.")
    yolo = click.option(
        "--yolo", type=PATH, help="Write a YOLO set to this folder, with copies of the images."
    )
    return coco(yolo(command))


class LabelOutputs:
    """Checks where the labels go, gathers each image's matches, and writes them at the end.

    `inputs` are the other files that the command reads.
    """

    def __init__(
        self,
        coco: Path | None,
        yolo: Path | None,
        pictures: list[Path],
        *,
        inputs: Iterable[Path | None],
        overwrite: bool,
    ) -> None:
        self._coco, self._yolo = coco, yolo
        self._names = writing.yolo_names(pictures) if yolo else {}
        self._found: dict[Path, writing.Detections] = {}
        targets = ([coco] if coco else []) + (writing.yolo_files(self._names, yolo) if yolo else [])
        if targets:
            check_outputs([("labels", t) for t in targets], [*pictures, *inputs], overwrite=True)
        # Unlike our other outputs, these are there to be corrected by hand.
        taken = next((t for t in targets if os.path.exists(t) and t.stat().st_size), None)
        if taken and not overwrite:
            raise ValueError(
                f"{taken} exists, and may hold corrected labels. "
                "Write elsewhere, or give --overwrite to replace it."
            )

    def add(self, picture: Path, found: Iterable[tuple[str, Matches]]) -> None:
        """Each search comes with the class for its matches that have no label."""
        if self._coco or self._yolo:
            parts = [(m.xyxy, np.where(m.label == "", n, m.label), m.score) for n, m in found]
            self._found[picture] = Detections(*map(np.concatenate, zip(*parts, strict=True)))

    def write(self, classes: Sequence[str]) -> None:
        classes = list(dict.fromkeys(classes))
        if self._coco and self._found:
            writing.write_coco(self._found, classes, self._coco)
        if self._yolo and self._found:
            writing.write_yolo(self._found, classes, self._names, self._yolo)
