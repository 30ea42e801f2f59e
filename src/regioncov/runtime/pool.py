"""The thread pool. Work is cut by its size alone, so results do not depend on the thread count."""

import contextlib
import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

from .blas import limit_blas

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 1024
_REMOTE_AHEAD = 200  # An executor does not say how many workers it has.

_per_thread = threading.local()
_requested: ContextVar[int | None] = ContextVar("threads", default=None)


@contextlib.contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Use `count` threads for the calls that this thread makes inside the block.

    Without it, or with None, `REGIONCOV_THREADS` decides, and then the CPUs that the process may
    use. BLAS gets no more threads either, and that holds for the whole process.

    Examples
    --------
    >>> import regioncov as rc
    >>> with rc.threads(1):
    ...     float(rc.distance([[1.0]], [[1.0]]))
    0.0
    """
    count = _from_environment() if count is None else _checked(count, "threads")
    token = _requested.set(count)
    try:
        with limit_blas(count) if count else contextlib.nullcontext():
            yield
    finally:
        _requested.reset(token)


def thread_count() -> int:
    if requested := _requested.get() or _from_environment():
        return requested
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def limit_openmp() -> Any:
    """A block in which scikit-learn's k-means keeps to `thread_count`."""
    from threadpoolctl import ThreadpoolController

    openmp = ThreadpoolController().select(user_api="openmp")
    allowed = (library.num_threads for library in openmp.lib_controllers)
    return openmp.limit(limits=min([thread_count(), *allowed]))


def _from_environment() -> int | None:
    setting = os.environ.get("REGIONCOV_THREADS", "").strip()
    return _checked(setting, "REGIONCOV_THREADS") if setting else None


def _checked(count: int | str, name: str) -> int:
    if not str(count).isdecimal() or not 1 <= int(count) <= MAX_THREADS:
        raise ValueError(f"{name} must be a whole number from 1 to {MAX_THREADS}, not {count!r}.")
    return int(count)


@functools.cache
def _pool(count: int) -> ThreadPoolExecutor:
    # Work that a worker starts runs in that worker: waiting on the pool could deadlock.
    return ThreadPoolExecutor(count, "regioncov", initializer=_requested.set, initargs=(1,))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # Threads do not survive a fork.


def thread_scratch(make: Callable[[], Result]) -> Result:
    """Working memory of a fixed size, made once for each thread."""
    kept: dict[Callable[[], Result], Result] = vars(_per_thread)  # type: ignore[assignment]
    if make not in kept:
        kept[make] = make()
    return kept[make]


def imap(
    function: Callable[[Item], Result], items: Iterable[Item], executor: Executor | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order, working only a few items ahead of the reader."""
    count = thread_count()
    if executor is None and (count == 1 or (isinstance(items, list | range) and len(items) < 2)):
        yield from map(function, items)
        return
    workers, ahead = (_pool(count), 4 * count) if executor is None else (executor, _REMOTE_AHEAD)
    if executor is not None:
        function = functools.partial(_on_one_thread, function)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(workers.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _on_one_thread(function: Callable[[Item], Result], item: Item) -> Result:
    """An executor keeps its own CPUs busy, so our threads would only crowd them."""
    with threads(1):
        return function(item)


def run_with_helpers(function: Callable[[Item], object], items: Sequence[Item]) -> None:
    """The caller does what no worker has begun, so it may hold a lock that workers wait for."""
    count = thread_count()
    if count == 1 or len(items) < 2:
        deque(map(function, items), maxlen=0)
        return
    futures = [_pool(count - 1).submit(function, item) for item in items]
    for item, future in zip(items[::-1], futures[::-1], strict=True):
        if future.cancel():
            function(item)
        else:
            future.result()


def for_slices(function: Callable[[slice], object], length: int, size: int) -> None:
    """Call `function` on consecutive slices of `size` items that cover `length`."""
    if 0 < length <= size:
        function(slice(0, length))
        return
    slices = [slice(start, min(start + size, length)) for start in range(0, length, size)]
    deque(imap(function, slices), maxlen=0)
