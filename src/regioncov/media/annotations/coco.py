"""Reading COCO: a JSON file of images, annotations and categories for each split."""

import json
import math
from pathlib import Path
from typing import Any

from ..tables import Box, read_bytes
from .checking import Draft, Entry, Label
from .folder import SetFolder

_KEYS = ("images", "annotations", "categories")


def coco_files(folder: SetFolder) -> list[Path]:
    files = folder.files(".json")
    if not folder.source.is_dir():
        return files
    # COCO itself keeps captions and key points for the same images beside its instances.
    instances = [path for path in files if path.name.startswith("instances")]
    return instances or [path for path in files if _mentions_keys(path)]


def _mentions_keys(path: Path) -> bool:
    content = read_bytes(path).replace(b"\0", b"")
    return all(f'"{key}"'.encode() in content for key in _KEYS[:2])


def read_coco(folder: SetFolder, files: list[Path]) -> Draft:
    draft = Draft("COCO", files)
    for path in files:
        try:
            content = json.loads(read_bytes(path))
        except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
            raise ValueError(f"{path} is not valid JSON: {error}.") from None
        if not (isinstance(content, dict) and all(isinstance(content.get(k), list) for k in _KEYS)):
            raise ValueError(f"{path} is not a COCO set, which has lists of {', '.join(_KEYS)}.")
        try:
            _add(draft, content, folder, path)
        except KeyError as error:
            raise ValueError(f"{path} is not a whole COCO set: an entry has no {error}.") from None
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            raise ValueError(f"{path}: {str(error).rstrip('.')}.") from None
    return draft


def _add(draft: Draft, content: dict[str, Any], folder: SetFolder, path: Path) -> None:
    names = {str(category["id"]): str(category["name"]) for category in content["categories"]}
    labels: dict[str, list[Label]] = {str(image["id"]): [] for image in content["images"]}
    if len(labels) < len(content["images"]) or len(names) < len(content["categories"]):
        raise ValueError("two images or two categories have the same id")
    for index, annotation in enumerate(content["annotations"]):
        title = f"annotation {annotation.get('id', index)}"
        for key, known in (("image_id", labels), ("category_id", names)):
            if str(annotation[key]) not in known:
                raise ValueError(f"{title} has the {key} {annotation[key]}, which is not listed")
        name, crowd = names[str(annotation["category_id"])], bool(int(annotation.get("iscrowd", 0)))
        label = Label(_box(annotation["bbox"], title), name, crowd, f"{path}, {title}")
        labels[str(annotation["image_id"])].append(label)
    for image in content["images"]:
        size = round(float(image.get("width") or 0)), round(float(image.get("height") or 0))
        written = str(image["file_name"])
        try:
            found = folder.picture(written, path)
        except LookupError as error:
            draft.lost.append(str(error))
            continue
        split = folder.split_of(path, by_name=True) or folder.split_of(found)
        draft.entries.append(Entry(found, str(path), labels[str(image["id"])], split, size))


def _box(bbox: Any, title: str) -> Box:
    try:
        x, y, width, height = map(float, bbox)
        if math.isfinite(x + y + width + height):
            return x, y, x + width, y + height
    except TypeError, ValueError:
        pass
    raise ValueError(f"the bbox of {title} is not the four numbers x, y, width and height")
