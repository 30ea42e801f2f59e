"""Reading YOLO: a text file for each image, in the layouts of Darknet and of Ultralytics."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from ..folders import PICTURE_SUFFIXES, list_files
from ..tables import Box, number, read_lines
from .checking import SHARE_LIMIT, Draft, Entry, Label, some_of
from .folder import SetFolder, start_of

_LABEL_LINE = re.compile(rb"\W*\d+(\.0*)?([ \t]+[-+.,\de]+){4,}\s*(\n|$)")
_PICTURE_FOLDERS = ("images", "JPEGImages")  # Each has a twin named labels.
_NAME_LISTS = ("classes.txt", "labels.txt", "*.names")
_LEVELS_UP = 2  # From images/val to the set's own folder.


def yolo_settings(folder: SetFolder) -> list[Path]:
    """The set's data.yaml, under any name."""
    files = [path for path in folder.files(".yaml", ".yml") if path.parent == folder.root]
    return [path for path in files if _has_names(path) or path == folder.source]


def yolo_labels(folder: SetFolder) -> list[Path]:
    """The images' label files, if any holds a box."""
    pictures = folder.pictures if folder.source.is_dir() else []
    files = list(filter(None, map(_label_file, pictures)))
    return files if any(_LABEL_LINE.match(start_of(path)) for path in files) else []


def read_yolo_by_settings(folder: SetFolder, files: list[Path]) -> Draft:
    if len(files) > 1:
        raise ValueError(f"{some_of(files, ' and ')} each describe a set. Name the one to use.")
    settings, draft = _settings(files[0]), Draft("YOLO", files, in_shares=True)
    splits: dict[Path, str] = {}
    for split in ("train", "val", "test"):
        places = settings.get(split) or (settings.get("valid") if split == "val" else None) or []
        for place in places if isinstance(places, list) else [places]:
            if not isinstance(place, str):
                raise ValueError(f"{files[0]}: {split} must be a path or a list of paths.")
            if found := _pictures_at(place, str(settings.get("path", "")), folder):
                splits |= {path: split for path in found if path not in splits}
            elif place not in ("null", "~"):
                draft.notes.append(f"{files[0]}: no images were found for {split}: {place}.")
    return _read(draft, splits or _splits_by_layout(folder), settings)


def read_yolo_by_layout(folder: SetFolder, _: list[Path]) -> Draft:
    """A set with no data.yaml, or one split of a set that has."""
    draft, settings = Draft("YOLO", [], in_shares=True), {}
    homes = [folder.root, *folder.root.absolute().parents[:_LEVELS_UP]]
    lists = [
        p for pattern in _NAME_LISTS for p in folder.files(".txt", ".names") if p.match(pattern)
    ]
    lists += [path for home in homes[1:] for name in _NAME_LISTS for path in home.glob(name)]
    described = [path for home in homes for path in home.glob("*.y*ml") if _has_names(path)]
    if lists:
        names = "".join(read_lines(lists[0])).rstrip().split("\n")
        draft.files, settings = lists[:1], {"names": names}
    elif described:
        draft.files, settings = described[:1], _settings(described[0])
    else:
        draft.notes.append("No data.yaml or classes.txt names the classes, so they are numbers.")
    return _read(draft, _splits_by_layout(folder), settings)


def _has_names(path: Path) -> bool:
    return any(re.match(r"names\s*:", line) for line in read_lines(path))


def _settings(path: Path) -> dict[str, Any]:
    try:
        # This loader builds only text, lists and mappings, so a class named "no" stays one.
        settings = yaml.load("".join(read_lines(path)), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from None
    names = settings.get("names") if isinstance(settings, dict) else None
    values = list(names.values()) if isinstance(names, dict) else names
    if not (isinstance(values, list) and all(isinstance(name, str) for name in values)):
        raise ValueError(f"{path} is not a YOLO set, which lists its classes under `names`.")
    return dict(settings)


def _pictures_at(place: str, base: str, folder: SetFolder) -> list[Path]:
    """Exports keep paths from where they were made, so ever shorter tails of one are tried."""
    parts = (PurePosixPath(base.replace("\\", "/")) / place.replace("\\", "/")).parts
    tails = [parts[start:] for start in range(len(parts))] or [()]
    # Roboflow writes ../train for a folder inside the set, so the tails inside come first.
    for tail in sorted(tails, key=lambda tail: tail[:1] in [("..",), ("/",)]):
        path = folder.root.joinpath(*tail)
        if os.path.isdir(path):
            return list_files(path, PICTURE_SUFFIXES)
        if os.path.isfile(path):
            return folder.pictures_listed_in(path)
    return []


def _splits_by_layout(folder: SetFolder) -> dict[Path, str]:
    listed = folder.listed_splits(folder.files(".txt"))
    return {path: listed.get(path) or folder.split_of(path) for path in folder.pictures}


def _label_file(picture: Path) -> Path | None:
    candidates = [picture.with_suffix(".txt")]
    for path in (picture, picture.absolute()):
        twins = [k for k, part in enumerate(path.parts[:-1]) if part in _PICTURE_FOLDERS]
        if twins:
            twin = Path(*path.parts[: twins[-1]], "labels", *path.parts[twins[-1] + 1 :])
            candidates.insert(0, twin.with_suffix(".txt"))
            break
    candidates.append(picture.parent / "labels" / f"{picture.stem}.txt")
    return next(filter(os.path.isfile, candidates), None)


def _read(draft: Draft, splits: dict[Path, str], settings: dict[str, Any]) -> Draft:
    names = settings.get("names", {})
    names = names if isinstance(names, dict) else {str(k): name for k, name in enumerate(names)}
    files = {picture: _label_file(picture) for picture in splits}
    labelled_folders = {picture.parent for picture, path in files.items() if path}
    background, unlabelled = [], []
    for picture, path in files.items():
        if path:
            labels = _labels(path, names, has_key_points="kpt_shape" in settings)
            draft.entries.append(Entry(picture, str(path), labels, splits[picture]))
            draft.files.append(path)
        elif picture.parent in labelled_folders:
            draft.entries.append(Entry(picture, str(picture), [], splits[picture]))
            background.append(picture)
        else:
            unlabelled.append(picture)
    if background:
        draft.notes.append(f"Images with no label file are background: {some_of(background)}.")
    if unlabelled:
        draft.notes.append(f"Folders with no labels are left out: {some_of(unlabelled)}.")
    homes = {path.parent for path in files.values() if path}
    spare = {path for home in homes for path in home.glob("[!.]*.txt")} - set(draft.files)
    if unused := sorted(path for path in spare if _LABEL_LINE.match(start_of(path))):
        draft.notes.append(f"These label files match none of the images: {some_of(unused)}.")
    return draft


def _labels(path: Path, names: dict[str, str], *, has_key_points: bool) -> list[Label]:
    labels = []
    for line, text in enumerate(read_lines(path), 1):
        if words := text.split():
            where = f"{path}, line {line}"
            try:
                values = [number(word, "a value", ".,") for word in words]
                box = _box(values[1:5] if has_key_points else values[1:])
                labels.append(Label(box, _name(values[0], names), False, where))
            except ValueError as error:
                raise ValueError(f"{where}: {error}") from None
    return labels


def _name(code: float, names: dict[str, str]) -> str:
    if code < 0 or not code.is_integer() or (names and f"{code:.0f}" not in names):
        raise ValueError(f"{code:g} is not the number of a class. There are {len(names)} names.")
    return names.get(f"{code:.0f}", f"{code:.0f}")


def _box(values: list[float]) -> Box:
    """From a centre and sides, perhaps with a score; or round the corners of an outline."""
    is_outline = len(values) >= 6 and len(values) % 2 == 0
    if not is_outline and len(values) not in (4, 5):
        raise ValueError("a line must be a class and x, y, width and height, or an outline.")
    if max(values if is_outline else values[:4]) >= SHARE_LIMIT:
        raise ValueError("YOLO's coordinates run from 0 to 1, but these look like pixels.")
    if is_outline:
        return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    x, y, width, height = values[:4]
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2
