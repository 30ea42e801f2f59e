"""`Index`: a collection of pictures in one file, kept in step with their folders."""

import logging
import operator
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..media.boxes import pixel_box
from ..media.folders import list_pictures
from ..media.pictures import PictureLike, as_picture
from ..runtime.arrays import Array, Progress
from ..runtime.pool import imap
from .presence import distinct_files, gone_files, stamp_of
from .recipes import Recipe
from .searching import Contents
from .store import Entry, Stamp, Store

_COMMIT_SECONDS = 1.0

_logger = logging.getLogger("regioncov.retrieval")

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class Hit(NamedTuple):
    """A picture that `Index.search` found."""

    path: Path
    distance: float

    @property
    def missing(self) -> bool:
        """Whether the file is gone from `path`, or is on a drive that is not mounted."""
        return not os.path.exists(self.path)


class Changes(NamedTuple):
    """How many pictures `Index.add` did what with."""

    added: int
    refreshed: int
    dropped: int
    unchanged: int


class Index:
    """A searchable collection of picture files.

    Parameters
    ----------
    path : path
        The index's file. The first `add` makes it.
    features, estimator, metric : str, optional
        For a new index: keep this one descriptor, not the default ones, which find changed copies.
        An existing index knows its own.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder, Index(f"{folder}/photos.db") as index:
    ...     index.add("examples").added, index.search("examples/spoon.jpg")[0].path.name
    (2, 'spoon.jpg')
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        features: str | None = None,
        estimator: str | None = None,
        metric: str | None = None,
    ) -> None:
        self.path = Path(path)
        self._store = Store(self.path.resolve())
        self._folder = self._store.path.parent
        self._loaded: tuple[object, Contents] | None = None
        stored = self._store.recipe()
        self.recipe = Recipe.chosen(features, estimator, metric)
        if stored:
            given = {"features": features, "estimator": estimator, "metric": metric}
            differs = (
                value and getattr(self.recipe, k) != getattr(stored, k)
                for k, value in given.items()
            )
            if any(differs) or (stored.is_default and estimator):
                raise ValueError(
                    f"{self.path} was made with {stored}. For others, make a new index."
                )
            self.recipe = stored

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()
        self._loaded = None

    def __len__(self) -> int:
        return self._store.count() if self._store.recipe() else 0

    def __contains__(self, path: str | os.PathLike[str]) -> bool:
        return bool(self._store.recipe()) and self._store.holds(self._name(_resolved(Path(path))))

    def add(
        self,
        paths: Paths,
        *,
        executor: Executor | None = None,
        on_error: Callable[[Path, Exception], None] | None = None,
        progress: Progress | None = None,
    ) -> Changes:
        """Index files and folders: add what is new, refresh what changed, drop what was deleted.

        A folder that is missing or empty may only be unmounted, so it drops nothing, unless all its
        pictures have just turned up elsewhere. Work is committed every second. A picture or a
        subfolder that cannot be read is passed to `on_error` with its error; without that, the
        first such error is raised once the rest are done.
        """
        errors: list[Exception] = []
        fail = on_error or (lambda _, error: errors.append(error))
        roots = [_resolved(path) for path in _several(paths)]
        for root in roots:
            root.stat()  # A mistyped name stops everything, before the file is made.
        files = {self._name(path): path for path in list_pictures(roots)}
        known = self._store.stamps() if self._store.recipe() else {}
        stale = [
            name
            for name, path in files.items()
            if name not in known or known[name] != stamp_of(path)
        ]
        unlisted = {
            self._path(name): name for name in self._under(roots, known) if name not in files
        }
        gone = gone_files(
            {path: known[name] for path, name in unlisted.items()},
            files.values(),
            new=[files[name] for name in stale],
        )
        deleted = [unlisted[path] for path in gone]
        self._store.write(self.recipe, [], deleted)

        pending: list[Entry] = []
        described: list[str] = []
        committed = time.monotonic()
        outcomes = imap(partial(_describe, self.recipe), [files[name] for name in stale], executor)
        for done, (name, outcome) in enumerate(zip(stale, outcomes, strict=True), 1):
            if isinstance(outcome, Exception):
                fail(files[name], outcome)
            else:
                pending.append(Entry(name, *outcome))
                described.append(name)
            if done == len(stale) or time.monotonic() - committed > _COMMIT_SECONDS:
                self._store.write(self.recipe, pending)
                pending, committed = [], time.monotonic()
            if progress:
                progress(done, len(stale))
        if errors:
            raise errors[0]
        refreshed = sum(name in known for name in described)
        return Changes(len(described) - refreshed, refreshed, len(deleted), len(files) - len(stale))

    def remove(self, paths: Paths) -> int:
        """Forget these files and folders, whether or not they exist, and return how many."""
        known = self._store.stamps() if self._store.recipe() else {}
        # The pictures in a linked subfolder are known by the link's name.
        roots = [name(path) for path in _several(paths) for name in (_resolved, _absolute)]
        names = self._under(roots, known)
        if names:
            self._store.write(self.recipe, [], names)
        return len(names)

    def search(self, image: PictureLike, k: int = 10, *, box: ArrayLike | None = None) -> list[Hit]:
        """The `k` pictures nearest to a picture, or to a `box` of it, nearest first."""
        if operator.index(k) < 1:
            raise ValueError(f"k must be 1 or more, not {k}.")
        contents = self._contents()
        if box is None and isinstance(image, str | os.PathLike):
            picture = self.recipe.read(Path(image))
        else:
            picture = as_picture(image)
            picture = picture if box is None else picture.cropped(pixel_box(box, picture, "box"))
        if contents is None:
            return []
        distances, places = contents.nearest(picture, k)
        ids = contents.ids[places].tolist()
        listed = self._store.listed(ids)
        pairs = zip(ids, distances.tolist(), strict=True)
        hits = [
            Hit(self._path(listed[key][0]), distance) for key, distance in pairs if key in listed
        ]
        return sorted(hits, key=lambda hit: (hit.distance, hit.missing))

    def duplicates(
        self, threshold: float | None = None, *, progress: Progress | None = None
    ) -> list[list[Path]]:
        """Groups of near copies: pictures joined by distances of up to `threshold`.

        Each is a different file that is there now, so deleting all but one of a group loses no
        picture. Files that are missing, or whose size has changed since indexing, are left out.
        """
        if threshold is not None and not threshold >= 0:
            raise ValueError(f"threshold must be 0 or more, not {threshold}.")
        if (contents := self._contents()) is None:
            return []
        listed = self._store.listed(contents.ids.tolist())
        paths = {key: self._path(name) for key, (name, _) in listed.items()}
        usable, absent = distinct_files({paths[key]: size for key, (_, size) in listed.items()})
        if absent:
            _logger.info("Left out %d indexed files that are missing or have changed.", absent)
        places = np.flatnonzero([paths.get(key) in usable for key in contents.ids.tolist()])
        if not len(places):
            return []
        if len(places) < len(contents.ids):
            contents = contents.only(places)
        groups = (contents.ids[group].tolist() for group in contents.groups(threshold, progress))
        return sorted(sorted(paths[key] for key in group) for group in groups)

    def _contents(self) -> Contents | None:
        """Read again only when this or another process has written."""
        state = self._store.state()
        if self._loaded is None or self._loaded[0] != state:
            if (stored := self._store.recipe()) is None:
                return None
            self.recipe, self._loaded = stored, None
            self._loaded = state, Contents(stored, *self._store.contents(stored))
        return self._loaded[1] if len(self._loaded[1].ids) else None

    def _name(self, path: Path) -> str:
        """From the index's folder, so that the two can move together."""
        same_drive = path.anchor == self._folder.anchor
        return (os.path.relpath(path, self._folder) if same_drive else str(path)).replace(
            os.sep, "/"
        )

    def _path(self, name: str) -> Path:
        return Path(os.path.normpath(self._folder / name))

    def _under(self, roots: list[Path], names: Iterable[str]) -> list[str]:
        prefixes, folder = (
            tuple(f"{root}{os.sep}".replace(os.sep * 2, os.sep) for root in roots),
            str(self._folder),
        )
        return [
            name
            for name in names
            if (os.path.normpath(f"{folder}/{name}") + os.sep).startswith(prefixes)
        ]


def _several(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _resolved(path: Path) -> Path:
    """A linked file keeps its own name, as it does when it is met in a folder."""
    return path.resolve() if path.is_dir() else path.absolute().parent.resolve() / path.name


def _describe(recipe: Recipe, path: Path) -> tuple[Stamp, Array] | Exception:
    try:
        stamp = stamp_of(path) or (
            0,
            0,
        )  # Taken first, so that a change while reading is seen later.
        return stamp, recipe.row(recipe.read(path))
    except (OSError, ValueError) as error:
        return error
