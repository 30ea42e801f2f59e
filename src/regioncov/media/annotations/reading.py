"""`read_boxes`: telling which form a labelled set is in, and reading it."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path

from . import coco, table, voc, yolo
from .box_set import BoxSet
from .checking import Draft, checked
from .folder import SetFolder

# How to find each form's files, and how to read them. In a folder with several, the first counts.
_FORMS: list[tuple[Callable[[SetFolder], list[Path]], Callable[[SetFolder, list[Path]], Draft]]] = [
    (yolo.yolo_settings, yolo.read_yolo_by_settings),
    (voc.voc_files, voc.read_voc),
    (coco.coco_files, coco.read_coco),
    (yolo.yolo_labels, yolo.read_yolo_by_layout),
    (table.table_files, table.read_tables),
]


def read_boxes(path: str | os.PathLike[str]) -> BoxSet:
    """Read a table of boxes, or a Pascal VOC, YOLO or COCO set: its folder, or its main file.

    Whatever is converted or left out, such as an empty box, draws a warning and is kept in `notes`.

    Raises
    ------
    OSError
        If a file of labels cannot be opened.
    ValueError
        If it is damaged or ambiguous. The message names the place and the cause.
    """
    data = required_boxes(Path(path))
    for note in data.notes:
        warnings.warn(note, stacklevel=2)
    return data


def required_boxes(path: Path) -> BoxSet:
    """As `read_boxes`, for a caller that reports the notes itself."""
    if (data := boxes_if_any(path)) is None:
        raise ValueError(
            f"{path} holds no boxes in Pascal VOC, YOLO or COCO form. For a table, name its file."
        )
    return data


def boxes_if_any(path: Path) -> BoxSet | None:
    path.stat()  # A missing file gets the system's own error.
    folder = SetFolder(path)
    for find, read in _FORMS:
        if files := find(folder):
            return checked(read(folder, files), path)
    return None
