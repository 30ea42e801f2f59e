"""Messages, progress and results, with users' text kept as text."""

import csv
import io
import json
import re
import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

lazy from rich.console import Console
lazy from rich.progress import Progress

lazy from ..media.csv_writer import spreadsheet_cell
lazy from ..media.folders import as_text

NOTHING_FOUND, ERROR = 1, 2

_QUIET_SECONDS = 0.5
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Spell out the characters that would steer a terminal or break a line."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def explain(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return "There is not enough memory." if isinstance(error, MemoryError) else str(error)


def say(message: str) -> None:
    Bar.clear()
    print(printable(message), file=sys.stderr, flush=True)


def show(line: str) -> None:
    if sys.stdout.isatty():
        Bar.clear()
    print(line, flush=True)


def show_json(record: dict[str, Any]) -> None:
    show(json.dumps({k: as_text(v) if isinstance(v, str | Path) else v for k, v in record.items()}))


def show_table(rows: list[dict[str, Any]]) -> None:
    """Text to the left of its column, and numbers to the right."""
    columns = []
    for title in rows[0]:
        values = [row[title] for row in rows]
        text, places = isinstance(values[0], str), 0 if isinstance(values[0], int) else 3
        cells = [
            title,
            *(printable(v) if text else "" if v is None else f"{v:.{places}f}" for v in values),
        ]
        width = max(map(len, cells))
        columns.append([cell.ljust(width) if text else cell.rjust(width) for cell in cells])
    for line in zip(*columns, strict=True):
        show("  ".join(line).rstrip())


def show_csv(cells: Iterable[object]) -> None:
    if sys.stdout.isatty():
        Bar.clear()
        cells = map(printable, cells)
    # The writer quotes only the line endings that it uses itself, so it must use both.
    csv.writer(line := io.StringIO(), lineterminator="\r\n").writerow(cells)
    print(line.getvalue().removesuffix("\r\n"), flush=True)


class Rows:
    """Prints records as they come: as JSON Lines, or some `columns` of them as CSV or a table.

    Each column has its decimal places, or None for text. In a table text goes last, so that no
    width need be known.
    """

    def __init__(
        self, form: str, columns: Mapping[str, int | None], order: Iterable[str] = ()
    ) -> None:
        self._form, self._columns, self.count = form, columns, 0
        self._order = list(order) or sorted(columns, key=lambda name: columns[name] is None)
        if form == "csv":
            show_csv(columns)

    def add(self, record: dict[str, Any]) -> None:
        cells = record | dict(zip(("x0", "y0", "x1", "y1"), record.get("xyxy", ()), strict=False))
        if self._form == "json":
            show_json(record)
        elif self._form == "csv":
            values = (cells[name] for name in self._columns)
            show_csv(round(v, 3) if isinstance(v, float) else spreadsheet_cell(v) for v in values)
        else:
            if not self.count:
                show("  ".join(self._cell(name, name) for name in self._order))
            show("  ".join(self._cell(name, cells[name]) for name in self._order))
        self.count += 1

    def _cell(self, column: str, value: Any) -> str:
        if (places := self._columns[column]) is None:
            return printable(value)
        if isinstance(value, bool):
            value = "yes" if value else "no"
        text = value if isinstance(value, str) else f"{value:z.{places}f}"
        return text.rjust(max(len(column), 7 if column == "time" else 5))


class Bar:
    """A progress callback that draws on a terminal, once the work has proved to be long."""

    _drawn: Progress | None = None

    def __init__(self, title: str) -> None:
        self._title, self._started = title, time.monotonic()
        self._progress: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def __call__(self, done: int, total: int) -> None:
        if not sys.stderr.isatty() or time.monotonic() - self._started < _QUIET_SECONDS:
            return
        if self._progress is None:
            self._progress = Progress(
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._progress.add_task(self._title)
        self._progress.update(self._progress.task_ids[0], completed=done, total=total or None)
        self._progress.start()
        Bar._drawn = self._progress

    @staticmethod
    def clear() -> None:
        if Bar._drawn:
            Bar._drawn.stop()
            Bar._drawn = None


class Failures:
    """Reports each image that cannot be used, so that the rest are still done."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, image: object, error: Exception) -> None:
        message = explain(error)
        name = str(image if isinstance(image, Path) else getattr(image, "name", ""))
        say(f"Error: {message}" if name in message else f"Error: {name}: {message}")
        self.count += 1
