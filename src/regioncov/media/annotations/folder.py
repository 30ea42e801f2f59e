"""The folder of a labelled set: its files, the image that a name stands for, and its splits."""

import contextlib
import functools
import os
import re
import unicodedata
from collections import defaultdict
from pathlib import Path, PurePosixPath

from ..folders import PICTURE_SUFFIXES, as_text, list_files
from ..tables import read_lines

LABEL_SUFFIXES = (".xml", ".json", ".txt", ".yaml", ".yml", ".names", ".csv")
# An image in several lists belongs to the first.
SPLITS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
    "trainval": "train",
}
_LABEL_FOLDERS = ("annotations", "labels")


class SetFolder:
    """A folder, or the one round a file, with the images that its labels can refer to."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self.root = source if source.is_dir() else source.parent
        if self.root.absolute().name.casefold() in _LABEL_FOLDERS:  # The images are beside it.
            self.root = Path(os.path.normpath(self.root / ".."))

    @functools.cached_property
    def _listed(self) -> list[Path]:
        return list_files(self.root, PICTURE_SUFFIXES | set(LABEL_SUFFIXES))

    @functools.cached_property
    def pictures(self) -> list[Path]:
        return [path for path in self._listed if path.suffix.lower() in PICTURE_SUFFIXES]

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        grouped = defaultdict(list)
        for path in self.pictures:
            grouped[_key(path.stem)].append(path)
        return grouped

    def files(self, *suffixes: str) -> list[Path]:
        """The source's files of labels: itself, or those in and below it."""
        if not self.source.is_dir():
            return [self.source] if self.source.suffix.lower() in suffixes else []
        listed = self._listed if self.root == self.source else list_files(self.source, suffixes)
        return [path for path in listed if path.suffix.lower() in suffixes]

    def picture(self, written: str, labels: Path) -> Path:
        """The image that the file `labels` calls `written`, which may be another machine's path.

        Raises
        ------
        LookupError
            If there is none, or several suit it equally.
        """
        name = PurePosixPath(written.replace("\\", "/"))
        if os.path.isfile(beside := labels.parent / name):
            return beside
        candidates = self._by_stem.get(_key(name.stem)) or self._by_stem.get(_key(name.name), [])
        context = {_key(part) for part in (*name.parts, *self._parts(labels))}

        def fit(path: Path) -> tuple[bool, bool, int]:
            folders = {_key(part) for part in self._parts(path)[:-1]}
            return (
                _key(path.name) == _key(name.name),
                self.split_of(path) == self.split_of(labels, by_name=True),
                len(folders & context) - len(folders - context - {"images", "jpegimages"}),
            )

        ranked = sorted(candidates, key=fit, reverse=True)
        if not ranked:
            raise LookupError(f"{labels}: there is no image {name.name} in {self.root}.")
        if len(ranked) > 1 and fit(ranked[0]) == fit(ranked[1]):
            raise LookupError(f"{labels}: {name} could be {ranked[0]} or {ranked[1]}.")
        return ranked[0]

    def split_of(self, path: Path, *, by_name: bool = False) -> str:
        """The split that a file's folders name, such as val2017, or its own name if `by_name`."""
        parts = self._parts(path)
        words = re.findall("[a-z]+", "/".join(parts if by_name else parts[:-1]).lower())
        return next((SPLITS[word] for word in reversed(words) if word in SPLITS), "")

    def listed_splits(self, lists: list[Path]) -> dict[Path, str]:
        """The split of each image in files like train.txt, which name one on each line."""
        splits: dict[Path, str] = {}
        for name, split in SPLITS.items():
            for path in (path for path in lists if path.stem.lower() == name):
                splits = dict.fromkeys(self.pictures_listed_in(path), split) | splits
        return splits

    def pictures_listed_in(self, path: Path) -> list[Path]:
        found = []
        for line in filter(None, map(str.strip, read_lines(path))):
            with contextlib.suppress(LookupError):  # Lists often outlive some of their images.
                found.append(self.picture(line, path))
        return found

    def _parts(self, path: Path) -> tuple[str, ...]:
        return path.relative_to(self.root).parts if path.is_relative_to(self.root) else (path.name,)


def start_of(path: Path) -> bytes:
    """Enough of a file to tell its kind, with the zeros of UTF-16 taken out."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(4096).replace(b"\0", b"")
    return b""


def _key(name: str) -> str:
    """The same for the spellings that another system may give a name."""
    return unicodedata.normalize("NFC", as_text(name)).casefold()
