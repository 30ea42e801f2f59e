"""Searching many images for many examples."""

import functools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ..cells.scene import Scene
from ..media.pictures import Picture, PictureLike, as_picture
from ..runtime.arrays import Progress
from ..runtime.pool import imap
from .examples import Examples
from .finder import Finder
from .matches import Matches
from .options import check_selection


def find_all(
    examples: Examples | Finder | Iterable[Examples | Finder],
    images: PictureLike | Iterable[PictureLike],
    *,
    region: ArrayLike | None = None,
    limit: int | None = 1,
    threshold: float | None = None,
    executor: Executor | None = None,
    on_error: Callable[[Any, Exception], None] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Iterator[tuple[Any, Any, Matches]]:
    """Search every image for every example, preparing each of them once.

    Parameters
    ----------
    examples : images or Finders
        Each is searched for on its own, and may be a list or a dict, as in `find`.
    images : images
        Read a few at a time, so a generator may yield any number.
    executor : concurrent.futures.Executor, optional
        Where to search each image. The default is the library's own threads.
    on_error : callable, optional
        Called with an image that cannot be searched and its error, which is otherwise raised.
    progress : callable, optional
        Called with the number of images done and their total, which is 0 when unknown.
    region, limit, threshold, **options
        As in `find`.

    Yields
    ------
    example, image, Matches
        The first two as they were given: every example for the first image, then the next.
    """
    check_selection(limit, threshold)
    examples, images = list(_several(examples)), _several(images)
    finders = [item if isinstance(item, Finder) else Finder(item, **options) for item in examples]
    if options and any(isinstance(item, Finder) for item in examples):
        raise ValueError(f"Give {', '.join(options)} to each Finder when you make it.")
    total = len(images) if isinstance(images, Sized) else 0
    if threshold is None:
        for finder in finders:
            _ = finder.matcher.threshold  # If there is no default, say so once, and now.
    selection = {"region": region, "limit": limit, "threshold": threshold}
    search = functools.partial(_search_picture, finders, selection)

    def results() -> Iterator[tuple[Any, Any, Matches]]:
        for done, (image, outcome) in enumerate(_paired(search, images, executor), 1):
            if not isinstance(outcome, Exception):
                yield from (
                    (item, image, found) for item, found in zip(examples, outcome, strict=True)
                )
            elif on_error:
                on_error(image, outcome)
            else:
                raise outcome
            if progress:
                progress(done, total)

    return results()


def _several(items: Any) -> Iterable[Any]:
    """A path or an array is iterable, but is one image."""
    single = isinstance(items, str | os.PathLike | Image.Image | Picture | Finder | Mapping)
    return [items] if single or (isinstance(items, np.ndarray) and items.ndim < 4) else items


def _paired(
    search: Callable[[Any], Any], images: Iterable[Any], executor: Executor | None
) -> Iterator[tuple[Any, Any]]:
    waiting: deque[Any] = deque()

    def remembered() -> Iterator[Any]:
        for image in images:
            waiting.append(image)
            if executor and isinstance(image, str | os.PathLike):
                yield Path(image).absolute()  # A worker may have started in another folder.
            else:  # A camera may refill the same array while it waits for its turn.
                yield image.copy() if isinstance(image, np.ndarray) and not listed else image

    listed = isinstance(images, list | tuple | np.ndarray)
    for outcome in imap(search, list(remembered()) if listed else remembered(), executor):
        yield waiting.popleft(), outcome


def _search_picture(
    finders: list[Finder], selection: dict[str, Any], image: PictureLike
) -> list[Matches] | Exception:
    try:
        scene = as_picture(image)
        if len(finders) > 1 and not isinstance(scene, Scene):
            scene = Scene(scene)
        return list(imap(lambda finder: finder.find(scene, **selection), finders))
    except (OSError, ValueError) as error:
        return error
