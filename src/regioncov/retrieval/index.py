"""`Index`: a collection of images in one file, kept in step with their folders."""

import logging
import operator
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from numpy.typing import ArrayLike

from ..media.boxes import pixel_box
from ..media.folders import list_pictures
from ..media.pictures import PictureLike, as_picture
from ..runtime.arrays import Array, Progress
from ..runtime.pool import imap
from .missing_files import distinct_files, gone_files, stamp_of
from .parts import NEAR_COPY, SHORTLIST, distances_as_part
from .ranking import Contents
from .recipes import Recipe
from .sketches import sketch
from .store import Entry, Stamp, Store
lazy from .duplicates.grouping import Copy, find_copies

_COMMIT_SECONDS = 1.0

_logger = logging.getLogger("regioncov.retrieval")

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class Hit(NamedTuple):
    """An image that `Index.search` found."""

    path: Path
    distance: float

    @property
    def missing(self) -> bool:
        """Whether the file is gone from `path`, or is on a drive that is not mounted."""
        return not os.path.exists(self.path)


class Changes(NamedTuple):
    """How many images `Index.add` did what with."""

    added: int
    refreshed: int
    dropped: int
    unchanged: int


class Index:
    """A searchable collection of image files.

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
    (3, 'spoon.jpg')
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
        images have just turned up elsewhere. Work is committed every second. An image or a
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
        outdated = self._store.unsketched() if known else set()
        stale = [
            name
            for name, path in files.items()
            if name not in known or name in outdated or known[name] != stamp_of(path)
        ]
        unlisted = {
            self._path(name): name for name in self._under(roots, known) if name not in files
        }
        gone = gone_files(
            {path: known[name] for path, name in unlisted.items()},
            files.values(),
            new=[files[name] for name in stale if name not in outdated],
        )
        deleted = [unlisted[path] for path in gone]
        self._store.write(self.recipe, [], deleted)
        unchanged = len(files) - len(stale)
        for name in sorted(outdated.difference(files, deleted)):  # In folders that were not named.
            if stamp_of(path := self._path(name)) == known[name]:
                files[name] = path
                stale.append(name)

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
        return Changes(len(described) - refreshed, refreshed, len(deleted), unchanged)

    def remove(self, paths: Paths) -> int:
        """Forget these files and folders, whether or not they exist, and return how many."""
        known = self._store.stamps() if self._store.recipe() else {}
        # The images in a linked subfolder are known by the link's name.
        roots = [name(path) for path in _several(paths) for name in (_resolved, _absolute)]
        names = self._under(roots, known)
        if names:
            self._store.write(self.recipe, [], names)
        return len(names)

    def search(self, image: PictureLike, k: int = 10, *, box: ArrayLike | None = None) -> list[Hit]:
        """The `k` images nearest to an image, or to a `box` of it, nearest first."""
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
        distances, places = contents.nearest(picture, max(k, SHORTLIST * self.recipe.is_default))
        found = dict(zip(contents.ids[places].tolist(), distances.tolist(), strict=True))
        if self.recipe.is_default and distances[0] > NEAR_COPY:
            sketches = self._store.sketches(list(found)[:SHORTLIST])
            for key, distance in distances_as_part(picture, sketches).items():
                found[key] = min(found[key], distance)
        listed = self._store.listed(sorted(found, key=found.__getitem__)[:k])
        hits = [Hit(self._path(name), found[key]) for key, name in listed.items()]
        return sorted(hits, key=lambda hit: (hit.distance, hit.missing))

    def copies(
        self, threshold: float | None = None, *, progress: Progress | None = None
    ) -> list[list[Copy]]:
        """Groups of duplicates, each with the file to keep first, and how the others differ.

        Every other file of a group has been compared with the first as both are now, and shows
        nothing more, unless it is "marked" with text. Files that are missing, or whose size has
        changed since indexing, are left out. With `threshold`, so are copies whose descriptors are
        farther than that from the first's.
        """
        if threshold is not None and not threshold >= 0:
            raise ValueError(f"threshold must be 0 or more, not {threshold}.")
        self._store.state()  # A missing file is an error.
        paths = self._present() if self._store.recipe() else {}
        contents = None if threshold is None else self._contents()
        sketches = self._sketches(paths)
        ids = list(sketches)

        def allowed(first: int, second: int) -> bool:
            return not contents or contents.apart(ids[first], ids[second]) <= (threshold or 0)

        return find_copies([paths[key] for key in ids], list(sketches.values()), allowed, progress)

    def duplicates(
        self, threshold: float | None = None, *, progress: Progress | None = None
    ) -> list[list[Path]]:
        """The paths alone of the groups that `copies` gives, the file to keep first."""
        groups = self.copies(threshold, progress=progress)
        return [[copy.path for copy in group] for group in groups]

    def _present(self) -> dict[int, Path]:
        """By id, one name for each file that is there."""
        listed = [(key, self._path(name), size) for key, name, size in self._store.everything()]
        usable, absent = distinct_files({path: size for _, path, size in listed})
        if absent:
            _logger.info("Left out %d indexed files that are missing or have changed.", absent)
        return {key: path for key, path, _ in listed if path in usable}

    def _sketches(self, paths: dict[int, Path]) -> dict[int, Array]:
        """Those that an older index lacks are made from the files, and not kept."""
        sketches = self._store.sketches(paths)
        if lacking := [key for key in paths if key not in sketches]:
            _logger.info("Reading %d images. Index them again to spare this.", len(lacking))
        outcomes = imap(partial(_describe, self.recipe), [paths[key] for key in lacking])
        for key, outcome in zip(lacking, outcomes, strict=True):
            if isinstance(outcome, Exception):
                _logger.info("Left out an image. %s", outcome)
            else:
                sketches[key] = outcome[2]
        return sketches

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
        return Path(os.path.normpath(os.path.join(self._folder, name)))  # noqa: PTH118 - Twice as fast.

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


def _describe(recipe: Recipe, path: Path) -> tuple[Stamp, Array, Array] | Exception:
    try:
        stamp = stamp_of(path) or (0, 0)  # First, so that a change while reading is seen later.
        picture = recipe.read(path)
        return stamp, recipe.row(picture), sketch(picture)
    except (OSError, ValueError) as error:
        return error
