"""Atomic file writes: an interruption leaves either the old file or the whole new one."""

import contextlib
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path beside `target`, which is renamed to it if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        yield partial
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from error
    finally:
        partial.unlink(missing_ok=True)


def protect_inputs(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse to write over an input, under any of its names, or twice to one place."""
    sources = {file_identity(path): path for path in inputs if os.path.exists(path)}
    seen = set()
    for target in targets:
        if target.exists() and (source := sources.get(file_identity(target))):
            raise ValueError(f"Writing {target} would replace the input {source}. Write elsewhere.")
        if target.resolve() in seen:
            raise ValueError(f"Two outputs would both be written to {target}.")
        seen.add(target.resolve())


def file_identity(path: Path, status: os.stat_result | None = None) -> object:
    """The same for all names of one file: links, and other capitals where those do not count."""
    status = status or path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
