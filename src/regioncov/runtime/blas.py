"""Limiting the threads of BLAS, which NumPy and SciPy call. The limit is the whole process's."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

lazy from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits: list[int] = []  # One for each open block, of any thread.
_unlimited: list[int] = []  # Each library's threads before the first of those opened.

if hasattr(os, "register_at_fork"):  # A child must not inherit a lock that another thread holds.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@contextlib.contextmanager
def limit_blas(count: int) -> Iterator[None]:
    """Blocks may overlap in any order: the least limit holds, and the last to end lifts it."""
    with _lock:
        libraries = _libraries()
        if not _limits:
            _unlimited[:] = [library.num_threads or count for library in libraries]
        _limits.append(count)
        _apply(libraries)
    try:
        yield
    finally:
        with _lock:
            _limits.remove(count)
            _apply(libraries)


def _apply(libraries: list[Any]) -> None:
    for library, unlimited in zip(libraries, _unlimited, strict=True):
        library.set_num_threads(min([unlimited, *_limits]))


@functools.cache
def _libraries() -> list[Any]:
    """Found once, since that takes milliseconds."""
    # Only a library that is loaded can be limited. Our first kernel would load these anyway.
    import scipy.linalg  # noqa: F401

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
