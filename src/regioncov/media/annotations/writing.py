"""Writing boxes as a COCO file or a YOLO folder, for a labelling tool or a trainer to take up."""

import itertools
import json
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from ...runtime.arrays import Array, Floats
from ..atomic_files import replacing
from ..folders import as_text
from ..image_reader import image_size
from ..provenance import mark

UNNAMED = "object"  # Both formats need a name for each class.


class Detections(NamedTuple):
    """One image's boxes, as parallel arrays."""

    boxes: Floats
    labels: Array
    scores: Floats


def write_coco(found: Mapping[Path, Detections], classes: Sequence[str], target: Path) -> None:
    """Images are named from the file's folder, and each annotation has its score."""
    images: list[dict[str, object]] = []
    annotations: list[dict[str, object]] = []
    for image_id, (path, detections) in enumerate(found.items(), 1):
        width, height = image_size(path)
        name = as_text(Path(os.path.relpath(path.resolve(), target.resolve().parent)).as_posix())
        images.append({"id": image_id, "file_name": name, "width": width, "height": height})
        for box, label, score in zip(*_clipped(detections, width, height), strict=True):
            bbox = np.round([*box[:2], *(box[2:] - box[:2])], 2).tolist()
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": classes.index(label) + 1,
                    "bbox": bbox,
                    "area": round(bbox[2] * bbox[3], 2),
                    "segmentation": [],
                    "iscrowd": 0,
                    "score": round(float(score), 6),
                }
            )
    content = {
        "info": {"description": mark("labels")},
        "licenses": [],
        "categories": [{"id": k, "name": name or UNNAMED} for k, name in enumerate(classes, 1)],
        "images": images,
        "annotations": annotations,
    }
    _write_text(json.dumps(content), target)


def yolo_files(names: Mapping[Path, Path], folder: Path) -> list[Path]:
    """Every file that `write_yolo` may write."""
    pairs = [path for name in names.values() for path in _yolo_pair(name, folder)]
    return [folder / "data.yaml", folder / "classes.txt", folder / "train.txt", *pairs]


def write_yolo(
    found: Mapping[Path, Detections],
    classes: Sequence[str],
    names: Mapping[Path, Path],
    folder: Path,
) -> None:
    """YOLO pairs labels with images by their place, so each is copied in under one of `names`."""
    for path, detections in found.items():
        size, lines = image_size(path), []
        for box, label, _ in zip(*_clipped(detections, *size), strict=True):
            shares = np.append((box[:2] + box[2:]) / 2, box[2:] - box[:2]) / (size * 2)
            lines.append(f"{classes.index(label)} {' '.join(f'{v:.6f}' for v in shares)}\n")
        picture, labels = _yolo_pair(names[path], folder)
        with replacing(picture) as partial:
            shutil.copyfile(path, partial)
        _write_text("".join(lines), labels)
    titles = [" ".join(name.splitlines()) or UNNAMED for name in classes]
    settings = {"train": "train.txt", "val": "train.txt", "names": dict(enumerate(titles))}
    listed = (f"./images/{as_text(names[path].as_posix())}\n" for path in found)
    _write_text("".join(listed), folder / "train.txt")
    _write_text("".join(f"{title}\n" for title in titles), folder / "classes.txt")
    _write_text(yaml.safe_dump(settings, allow_unicode=True, sort_keys=False), folder / "data.yaml")


def yolo_names(pictures: Sequence[Path]) -> dict[Path, Path]:
    """Each image's own file name, with a number where two would share a label file."""
    names: dict[Path, Path] = {}
    taken: set[str] = set()
    for path in pictures:
        stems = (path.stem if k == 1 else f"{path.stem}-{k}" for k in itertools.count(1))
        stem = next(stem for stem in stems if stem.casefold() not in taken)
        names[path] = Path(stem + path.suffix)
        taken.add(stem.casefold())
    return names


def _yolo_pair(name: Path, folder: Path) -> tuple[Path, Path]:
    return folder / "images" / name, folder / "labels" / name.with_suffix(".txt")


def _clipped(detections: Detections, width: int, height: int) -> Detections:
    return detections._replace(boxes=np.clip(detections.boxes, 0, [width, height] * 2))


def _write_text(text: str, target: Path) -> None:
    with replacing(target) as partial:
        partial.write_text(text, "utf-8", "surrogateescape")
