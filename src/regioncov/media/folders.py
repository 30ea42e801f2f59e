"""Listing the pictures that paths on a command line stand for."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in (
        *("apng", "avif", "bmp", "gif", "heic", "heif", "hif", "j2k", "jfif", "jp2", "jpe", "jpeg"),
        *("jpg", "mpo", "pbm", "pfm", "pgm", "png", "pnm", "ppm", "tga", "tif", "tiff", "webp"),
    )
)


def list_pictures(
    paths: Iterable[Path], *, skip: Iterable[Path] = (), below: bool = True
) -> list[Path]:
    """Files as they are named, and the pictures in and `below` folders, in numeric order.

    Hidden files and folders, other kinds of file and the subfolders in `skip` are passed over.
    """
    skipped = {path.resolve() for path in skip}
    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
        elif inside := sorted(_walk(path, skipped, below), key=_numeric_order):
            found += inside
        else:
            raise ValueError(f"The folder {path} holds no pictures.")
    return list(dict.fromkeys(found))


def list_classes(folder: Path) -> tuple[dict[str, list[Path]], list[Path]]:
    """The pictures in and below each subfolder that has any, by its name; and those in none."""
    subfolders = [path for path in folder.iterdir() if path.is_dir() and path.name[0] != "."]
    found = {
        as_text(p.name): sorted(_walk(p, set()), key=_numeric_order) for p in sorted(subfolders)
    }
    classes = {name: members for name, members in found.items() if members}
    if len(classes) < 2:
        raise ValueError(
            f"{folder} needs a subfolder of pictures for each of two classes or more, but it has "
            f"{len(classes)}."
        )
    return classes, sorted(_walk(folder, set(), below=False))


def as_text(name: str | Path) -> str:
    """A file's name with the UTF-8 in it decoded, which an ASCII locale leaves escaped."""
    return str(name).encode(errors="surrogateescape").decode(errors="surrogateescape")


def _walk(folder: Path, skipped: set[Path], below: bool = True) -> Iterator[Path]:
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".")]
    for entry in visible:
        path = folder / entry.name
        if entry.is_dir(follow_symlinks=False):
            if below and path.resolve() not in skipped:
                yield from _walk(path, skipped)
        elif path.suffix.lower() in _SUFFIXES and (entry.is_file() or not path.exists()):
            yield path


def _numeric_order(path: Path) -> tuple[list[list[int | str]], str]:
    parts = [
        [int(run) if index % 2 else run for index, run in enumerate(re.split(r"(\d+)", part))]
        for part in map(str.casefold, path.parts)
    ]
    return parts, str(path)
