"""The index's SQLite file. Its format is described in docs/formats.md."""

import contextlib
import dataclasses
import errno
import math
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array, Ints
from .recipes import Recipe
from .sketches import VIEW

APPLICATION_ID = int.from_bytes(b"RCOV")
VERSION = 2

_BLOCK_ROWS = 1024
_PATIENCE = 120
_PLACEHOLDER = b"S"  # What SQLite writes into a new file on FAT and exFAT under macOS.
_FIRST_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    "CREATE TABLE settings (features TEXT, estimator TEXT, metric TEXT)",
    "CREATE TABLE blocks (id INTEGER PRIMARY KEY, pictures BLOB, vectors BLOB)",
    "CREATE TABLE pictures "
    "(id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB UNIQUE, size, modified, block)",
)
_UPGRADE = (
    "CREATE TABLE sketches (id INTEGER PRIMARY KEY, views BLOB)",
    f"PRAGMA user_version = {VERSION}",
)

Stamp = tuple[int, int]
"""A file's size, and when it was last modified in nanoseconds."""


class Entry(NamedTuple):
    name: str
    stamp: Stamp
    row: Array
    sketch: Array


class Store:
    """Every change is one transaction. The file is made by the first write, never by a read."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._writes = 0

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection, self._writes = None, self._writes + 1

    @contextlib.contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained():
            if self._connection is None:
                self._connection = self._connect(write)
            with self._connection as database:
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                self._writes += write
                yield database

    def _connect(self, write: bool) -> sqlite3.Connection:
        if write:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        elif not self.path.exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self.path))
        # SQLite takes any file of one byte for an empty database.
        one_byte = self.path.is_file() and self.path.stat().st_size == 1
        if one_byte and self.path.read_bytes() != _PLACEHOLDER:
            raise self._not_an_index()
        # Not by a URI: that of a Windows share has a host, which SQLite refuses.
        return sqlite3.connect(
            self.path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False
        )

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise self._not_an_index() from None
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
                raise self._damaged(str(error)) from None
            full = code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
            advice = " Is the disk full? What was indexed before is safe." * full
            raise OSError(f"Cannot use the index {self.path}: {error}.{advice}") from None

    def _not_an_index(self) -> ValueError:
        return ValueError(f"{self.path} is not a regioncov index. It was left as it is.")

    def _damaged(self, sign: str) -> ValueError:
        return ValueError(f"The index {self.path} is damaged ({sign}). Delete it and index again.")

    def recipe(self) -> Recipe | None:
        """None while there is no file, or it is still empty."""
        if not self.path.exists():
            return None
        with self._transaction() as database:
            return self._recipe(database)

    def _recipe(self, database: sqlite3.Connection) -> Recipe | None:
        pragmas = ("application_id", "user_version", "schema_version")
        application, version, changes = (
            database.execute(f"PRAGMA {name}").fetchone()[0] for name in pragmas
        )
        if application == version == changes == 0 and self.path.stat().st_size <= 1:
            return None
        if application != APPLICATION_ID:
            raise self._not_an_index()
        if not 1 <= version <= VERSION:
            raise ValueError(
                f"{self.path} has format version {version}, not {VERSION}. Upgrade regioncov."
            )
        settings = database.execute("SELECT features, estimator, metric FROM settings").fetchone()
        if settings is None or not all(isinstance(value, str) for value in settings):
            raise self._damaged("it has no settings")
        return Recipe(*settings)

    def count(self) -> int:
        with self._transaction() as database:
            return int(database.execute("SELECT count(*) FROM pictures").fetchone()[0])

    def holds(self, name: str) -> bool:
        with self._transaction() as database:
            return bool(
                database.execute(
                    "SELECT 1 FROM pictures WHERE path = ?", (_encoded(name),)
                ).fetchone()
            )

    def stamps(self) -> dict[str, Stamp]:
        with self._transaction() as database:
            rows = database.execute("SELECT path, size, modified FROM pictures")
            return {_decoded(path): (size, modified) for path, size, modified in rows}

    def unsketched(self) -> set[str]:
        """The names that version 1 wrote, which have no sketch yet."""
        with self._transaction() as database:
            which = " WHERE id NOT IN (SELECT id FROM sketches)" * _has_sketches(database)
            return {
                _decoded(path) for (path,) in database.execute(f"SELECT path FROM pictures{which}")
            }

    def sketches(self, ids: Iterable[int]) -> dict[int, Array]:
        """Of those images that have one."""
        query = "SELECT id, views FROM sketches WHERE id = ?"
        with self._transaction() as database:
            if not _has_sketches(database):
                return {}
            found = (database.execute(query, (key,)).fetchone() for key in ids)
            return {row[0]: self._views(row[1]) for row in found if row}

    def _views(self, blob: object) -> Array:
        if not isinstance(blob, bytes) or not blob or len(blob) % VIEW.itemsize:
            raise self._damaged("a sketch has the wrong length")
        views = np.frombuffer(blob, VIEW)
        for (x0, y0, x1, y1), aspect in zip(
            views["box"].tolist(), views["aspect"].tolist(), strict=True
        ):
            if not (0 <= x0 < x1 <= 1 and 0 <= y0 < y1 <= 1 and 0 < aspect < math.inf):
                raise self._damaged("a sketch holds impossible numbers")
        return views

    def everything(self) -> list[tuple[int, str, int]]:
        """Every image's id, name and size."""
        with self._transaction() as database:
            rows = database.execute("SELECT id, path, size FROM pictures ORDER BY id")
            return [(key, _decoded(path), size) for key, path, size in rows]

    def listed(self, ids: Iterable[int]) -> dict[int, str]:
        """Names, less those that another process has just removed."""
        query = "SELECT id, path FROM pictures WHERE id = ?"
        with self._transaction() as database:
            found = (database.execute(query, (key,)).fetchone() for key in ids)
            return {row[0]: _decoded(row[1]) for row in found if row}

    def state(self) -> tuple[int, int]:
        """This changes whenever the contents may have."""
        with self._transaction() as database:
            return self._writes, database.execute("PRAGMA data_version").fetchone()[0]

    def contents(self, recipe: Recipe) -> tuple[Ints, Array]:
        """Every image's id and row."""
        with self._transaction() as database:
            count = database.execute("SELECT count(*) FROM pictures").fetchone()[0]
            ids, rows, done = np.empty(count, np.int64), np.empty(count, recipe.row_type), 0
            for blobs in database.execute("SELECT pictures, vectors FROM blocks ORDER BY id"):
                some, their_rows = self._arrays(blobs[0], blobs[1], recipe)
                start, done = done, done + len(some)
                if done <= count:
                    ids[start:done], rows[start:done] = some, their_rows
        if done != count:
            raise self._damaged(f"it lists {count} images but describes {done}")
        return ids, rows

    def _arrays(self, pictures: object, vectors: object, recipe: Recipe) -> tuple[Ints, Array]:
        if not isinstance(pictures, bytes) or not isinstance(vectors, bytes):
            raise self._damaged("a block is missing")
        if len(pictures) % 8 or len(vectors) != len(pictures) // 8 * recipe.row_type.itemsize:
            raise self._damaged("a block has the wrong length")
        rows: Array = np.frombuffer(vectors, recipe.row_type)
        limit = 0.01 * np.sqrt(
            np.finfo(f"f{rows.itemsize}").max
        )  # So that sums of squares stay finite.
        if not -limit < rows.min(initial=0) <= rows.max(initial=0) < limit:
            raise self._damaged("a block holds impossible numbers")
        return np.frombuffer(pictures, "<i8"), rows

    def write(self, recipe: Recipe, entries: Sequence[Entry], removed: Iterable[str] = ()) -> None:
        """Remove some images, and add others or replace their rows."""
        with self._transaction(write=True) as database:
            stored = self._recipe(database)
            if stored is None:
                for statement in _FIRST_SCHEMA:
                    database.execute(statement)
                database.execute(
                    "INSERT INTO settings VALUES (?, ?, ?)", dataclasses.astuple(recipe)
                )
            elif stored != recipe:
                raise ValueError(f"{self.path} was made with {stored}, not {recipe}.")
            if not _has_sketches(database):
                for statement in _UPGRADE:
                    database.execute(statement)
            self._remove(database, recipe, [*removed, *(entry.name for entry in entries)])
            for start in range(0, len(entries), _BLOCK_ROWS):
                self._append(database, recipe, entries[start : start + _BLOCK_ROWS])

    def _remove(self, database: sqlite3.Connection, recipe: Recipe, names: list[str]) -> None:
        gone: dict[int, list[int]] = {}
        for name in names:
            found = database.execute(
                "SELECT id, block FROM pictures WHERE path = ?", (_encoded(name),)
            )
            for picture, block in found.fetchall():
                database.execute("DELETE FROM pictures WHERE id = ?", (picture,))
                database.execute("DELETE FROM sketches WHERE id = ?", (picture,))
                gone.setdefault(block, []).append(picture)
        for block, pictures in gone.items():
            blobs = database.execute(
                "SELECT pictures, vectors FROM blocks WHERE id = ?", (block,)
            ).fetchone()
            ids, rows = self._arrays(blobs and blobs[0], blobs and blobs[1], recipe)
            kept = ~np.isin(ids, pictures)
            database.execute(
                "REPLACE INTO blocks VALUES (?, ?, ?)",
                (block, ids[kept].tobytes(), rows[kept].tobytes()),
            )

    def _append(
        self, database: sqlite3.Connection, recipe: Recipe, entries: Sequence[Entry]
    ) -> None:
        last = database.execute(
            "SELECT id, pictures, vectors FROM blocks ORDER BY id DESC LIMIT 1"
        ).fetchone()
        block, pictures, vectors = last or (1, b"", b"")
        if len(self._arrays(pictures, vectors, recipe)[0]) + len(entries) > _BLOCK_ROWS:
            block, pictures, vectors = block + 1, b"", b""
        insert = "INSERT INTO pictures VALUES (NULL, ?, ?, ?, ?)"
        ids = [
            database.execute(insert, (_encoded(e.name), *e.stamp, block)).lastrowid for e in entries
        ]
        sketches = zip(ids, (entry.sketch.tobytes() for entry in entries), strict=True)
        database.executemany("INSERT INTO sketches VALUES (?, ?)", sketches)
        pictures += np.array(ids, "<i8").tobytes()
        vectors += np.array([entry.row for entry in entries], recipe.row_type.base).tobytes()
        database.execute("REPLACE INTO blocks VALUES (?, ?, ?)", (block, pictures, vectors))


def _has_sketches(database: sqlite3.Connection) -> bool:
    return bool(database.execute("PRAGMA user_version").fetchone()[0] > 1)


def _encoded(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def _decoded(path: object) -> str:
    return path.decode(errors="surrogateescape") if isinstance(path, bytes) else str(path)
