"""A Dask cluster as an ordinary executor."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Executor

_PATIENCE = 15


@contextlib.contextmanager
def cluster_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ValueError(
            '--scheduler needs Dask. Install regioncov with the extra "cluster".'
        ) from None
    with Client(address, timeout=_PATIENCE, set_as_default=False) as client:
        try:
            client.wait_for_workers(1, _PATIENCE)
        except TimeoutError:
            raise OSError(
                f"The scheduler at {address} has no workers. Start one: dask worker {address}"
            ) from None
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise OSError(f"Workers keep dying, perhaps for lack of memory. {error}") from error
