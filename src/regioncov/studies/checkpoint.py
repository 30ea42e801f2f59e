"""Checkpointing jobs, so that an interrupted experiment resumes where it stopped."""

import contextlib
import functools
import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from ..runtime.arrays import Progress
from ..runtime.pool import imap

FILE_NAME = "progress.sqlite"


def key_of(*parts: object) -> str:
    """Name a job by everything that shapes its result, this package's own code included."""
    return hashlib.sha256(
        repr((_code_digest(), *parts)).encode(errors="backslashreplace")
    ).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def _code_digest() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def run_jobs[Job](
    work: Callable[[Job], Any],
    jobs: Sequence[tuple[str, Job]],
    folder: Path | None,
    executor: Executor | None,
    progress: Progress | None,
) -> Iterator[Any]:
    """Yield each job's result, bytes or what JSON can hold, from the checkpoint if it is there."""
    with _opened(folder) as checkpoint:
        known = {key for (key,) in checkpoint.execute("SELECT key FROM results")}
        missing = {key: job for key, job in jobs if key not in known}
        fresh = imap(work, list(missing.values()), executor)
        done, total = len(jobs) - len(missing), len(jobs)
        for key, _ in jobs:
            if missing.pop(key, None) is not None:
                checkpoint.execute(
                    "INSERT OR REPLACE INTO results VALUES (?, ?)", (key, _stored(next(fresh)))
                )
                done += 1
                if progress:
                    progress(done, total)
            (value,) = checkpoint.execute(
                "SELECT value FROM results WHERE key = ?", (key,)
            ).fetchone()
            yield value if isinstance(value, bytes) else json.loads(value)


def _stored(result: Any) -> bytes | str:
    return result if isinstance(result, bytes) else json.dumps(result)


@contextlib.contextmanager
def _opened(folder: Path | None) -> Iterator[sqlite3.Connection]:
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    place = folder / FILE_NAME if folder else ""  # SQLite's own temporary file.
    try:
        with contextlib.closing(
            sqlite3.connect(place, timeout=60, isolation_level=None, check_same_thread=False)
        ) as checkpoint:
            checkpoint.execute(
                "PRAGMA synchronous = OFF"
            )  # It only saves time, so speed comes first.
            checkpoint.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value)")
            yield checkpoint
    except sqlite3.Error as error:
        raise OSError(
            f"Cannot keep progress in {place}: {error}. If it is damaged, delete it."
        ) from error
