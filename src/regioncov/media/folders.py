"""Listing the images that paths on a command line stand for."""

import os
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from .atomic_files import file_identity

PICTURE_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in (
        *("apng", "avif", "bmp", "gif", "heic", "heif", "hif", "j2k", "jfif", "jp2", "jpe", "jpeg"),
        *("jpg", "mpo", "pbm", "pfm", "pgm", "png", "pnm", "ppm", "tga", "tif", "tiff", "webp"),
    )
)


def list_pictures(
    paths: Iterable[Path], *, skip: Iterable[Path] = (), below: bool = True
) -> list[Path]:
    """Files as they are named, and the images in and `below` folders, in numeric order.

    Hidden files and folders, other kinds of file and the subfolders in `skip` are passed over.
    Linked folders are followed, each once. A subfolder that cannot be listed, or a broken link
    with an image's name, is returned like an image: opening it fails, and is reported with the
    other bad files.
    """
    skipped = {file_identity(path) for path in skip if path.is_dir()}
    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
        elif inside := sorted(_walk(path, skipped, below), key=_numeric_order):
            found += inside
        else:
            raise ValueError(f"The folder {path} holds no images.")
    return list(dict.fromkeys(found))


def list_classes(folder: Path) -> tuple[dict[str, list[Path]], list[Path]]:
    """The images in and below each subfolder that has any, by its name; and those in none."""
    subfolders = [path for path in folder.iterdir() if os.path.isdir(path) and path.name[0] != "."]
    found = {
        as_text(p.name): sorted(_walk(p, set()), key=_numeric_order) for p in sorted(subfolders)
    }
    classes = {name: members for name, members in found.items() if members}
    if len(classes) < 2:
        raise ValueError(
            f"{folder} needs a subfolder of images for each of two classes or more, but it has "
            f"{len(classes)}."
        )
    return classes, sorted(_walk(folder, set(), below=False))


def list_named(folder: Path) -> dict[str, list[Path]]:
    """A folder's images by name: that of the subfolder that each is in, or else its own stem."""
    named: dict[str, list[Path]] = {}
    for path in list_pictures([folder]):
        parts = path.relative_to(folder).parts
        named.setdefault(as_text(parts[0] if len(parts) > 1 else path.stem), []).append(path)
    return named


def list_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files with these suffixes in and below a folder, found as `list_pictures` finds them."""
    found = _walk(folder, set(), suffixes=suffixes)
    return sorted((path for path in found if path.suffix.lower() in suffixes), key=_numeric_order)


def is_picture_name(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def as_text(name: str | Path) -> str:
    """A file's name with the UTF-8 in it decoded, which an ASCII locale leaves escaped."""
    return str(name).encode(errors="surrogateescape").decode(errors="surrogateescape")


def _walk(
    root: Path,
    skipped: set[object],
    below: bool = True,
    suffixes: Collection[str] = PICTURE_SUFFIXES,
) -> Iterator[Path]:
    # A link to a folder above the root would bring in everything beside it.
    above = set(map(file_identity, filter(os.path.exists, root.resolve().parents)))
    seen = (skipped | above) - {file_identity(root)}
    waiting = deque([root])
    while waiting:
        folder = waiting.popleft()
        try:
            if (identity := file_identity(folder)) in seen:
                continue
            seen.add(identity)
            with os.scandir(folder) as entries:
                visible = [entry for entry in entries if not entry.name.startswith(".")]
        except OSError:
            yield folder
            continue
        for entry in sorted(visible, key=lambda entry: entry.name):
            path = folder / entry.name
            if entry.is_dir(follow_symlinks=False):
                waiting.extendleft([path] if below else [])
            elif entry.is_symlink() and os.path.isdir(path):
                waiting.extend([path] if below else [])  # Last, so that real names come first.
            elif path.suffix.lower() in suffixes and _is_file_or_broken(entry):
                yield path


def _is_file_or_broken(entry: os.DirEntry[str]) -> bool:
    """Not a pipe or a device, on which reading could wait for ever."""
    return (
        entry.is_file(follow_symlinks=False) or os.path.isfile(entry) or not os.path.exists(entry)
    )


def _numeric_order(path: Path) -> tuple[list[list[int | str]], str]:
    parts = [
        [int(run) if index % 2 else run for index, run in enumerate(re.split(r"(\d+)", part))]
        for part in map(str.casefold, path.parts)
    ]
    return parts, str(path)
