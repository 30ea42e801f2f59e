"""The decorators that compile hot loops, and their cache on disk.

Compiled code is serial, releases the GIL and allocates nothing: callers pass scratch arrays.
"""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

Function = TypeVar("Function", bound=Callable[..., Any])

_log = logging.getLogger("regioncov.compiling")

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},  # The other flags would break the tests for NaN.
    "no_cfunc_wrapper": True,
    "_nrt": False,  # Reference counts on array views would cost an atomic operation each.
}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Compiled code is kept on disk where possible."""
    dispatcher = _dispatcher(function)
    with contextlib.suppress(RuntimeError):  # Raised when no folder is writable.
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def step(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, _dispatcher(function, no_cpython_wrapper=True))


def inline(function: Function) -> Function:
    """Compile a `step` of a few lines, which is merged into its callers."""
    return cast(Function, _dispatcher(function, no_cpython_wrapper=True, forceinline=True))


def _dispatcher(function: Function, **options: bool) -> Any:
    """By itself, Numba would compile a function again for each constant that is passed to it."""
    dispatcher = numba.njit(**options, **_OPTIONS)(function)
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: template(
        tuple(map(numba.types.unliteral, kinds)), named
    )
    return dispatcher


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, which by itself misses a change to a step in another file."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _fingerprint(self._py_func)

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = super().load_overload(signature, context)
        if compiled is None:
            _log.info("Compiling %s", self._py_func.__name__)
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk only costs the next run its time.
            super().save_overload(signature, compiled)


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """A kernel's index and machine code, of which anything stale or damaged is compiled again.

    Numba writes the index first and reuses the names of its files. If the code is then not
    written, the index points at an older release's. So the code carries its own key.
    """

    def save(self, key: Any, code: Any) -> None:
        super().save(key, ((numba.__version__, key), code))

    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):  # Unpickling a damaged file can raise anything.
            label, code = super().load(key)
            if label == (numba.__version__, key):
                return code
        return None

    def _load_index(self) -> Any:
        with contextlib.suppress(Exception):
            return super()._load_index()
        return {}


@functools.cache
def _fingerprint(function: Any) -> str:
    """Digest the source, the constants and the steps that `function` is compiled from."""
    parts = [_digest(Path(function.__code__.co_filename)), str(numba.config.BOUNDSCHECK)]
    parts += [_digest(Path(__file__).with_name(name)) for name in ("compiling.py", "lanes.py")]
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if isinstance(value, numba.core.dispatcher.Dispatcher):
            parts.append(_fingerprint(value.py_func))
        elif isinstance(value, int | float | tuple):
            parts.append(repr(value))
    return hashlib.sha256("".join(parts).encode()).hexdigest()


@functools.cache
def _digest(source: Path) -> str:
    return hashlib.sha256(source.read_bytes()).hexdigest()
