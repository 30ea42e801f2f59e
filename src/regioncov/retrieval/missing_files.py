"""What has become of the files that an index lists."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..media.atomic_files import file_identity
from .store import Stamp


def stamp_of(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def gone_files(
    unlisted: Mapping[Path, Stamp], listed: Iterable[Path], *, new: Iterable[Path]
) -> list[Path]:
    """Which of the indexed files that a folder no longer lists were deleted, moved or renamed.

    `listed` is what it lists now, and `new` those of them that the index has yet to describe.
    """
    gone: list[Path] = []
    reachable: list[Path] = []
    by_vacant_folder: dict[Path, list[Path]] = defaultdict(list)
    for path in unlisted:
        try:
            path.lstat()
            reachable.append(path)
        except FileNotFoundError, NotADirectoryError:
            folder = next(parent for parent in path.parents if os.path.lexists(parent))
            (by_vacant_folder[folder] if _is_vacant(folder) else gone).append(path)
        except OSError:
            continue  # It is in a folder that we may not enter.
    if reachable:
        # An old name still opens the file after a change of capitals on macOS or Windows.
        current = {file_identity(path) for path in listed if os.path.exists(path)}
        gone += [
            path for path in reachable if os.path.exists(path) and file_identity(path) in current
        ]
    if by_vacant_folder:
        # Moving keeps a file's size and time. A drive of which only some was copied stays whole.
        arrived = set(map(stamp_of, new))
        for paths in by_vacant_folder.values():
            if all(unlisted[path] in arrived for path in paths):
                gone += paths
    return gone


def _is_vacant(folder: Path) -> bool:
    """An unmounted drive leaves an empty folder or a broken link where its files were."""
    try:
        with os.scandir(folder) as entries:
            return next(entries, None) is None
    except OSError:
        return True


def distinct_files(sizes: Mapping[Path, int]) -> tuple[set[Path], int]:
    """One name for each file that is there at its size, and the number of names with no such file.

    A file's real name is preferred to a link, which is worthless once that is deleted.
    """
    names: dict[object, list[Path]] = defaultdict(list)
    for path, size in sizes.items():
        with contextlib.suppress(OSError):
            if (status := path.stat()).st_size == size:
                names[file_identity(path, status)].append(path)
    chosen = {
        min(paths, key=lambda path: (path.resolve() != path, path)) if len(paths) > 1 else paths[0]
        for paths in names.values()
    }
    return chosen, len(sizes) - sum(map(len, names.values()))
