"""The table of labelled cases, read as one `Case` for each search."""

import os
from pathlib import Path
from typing import NamedTuple

from ...media.tables import Box, Column, Row, read_boxes

_COLUMNS = (
    Column("example", ("ex0", "ey0", "ex1", "ey1"), box_required=False),
    Column(may_be_blank=True),
)


class Case(NamedTuple):
    """One example and one image. With no `truths`, the example is absent from the image."""

    line: int
    example: Path
    example_box: Box | None
    image: Path
    truths: tuple[Box, ...]
    optional: tuple[Box, ...]
    group: str


def read_cases(table: str | os.PathLike[str]) -> list[Case]:
    """Rows with the same example and image make one case, wherever they stand."""
    searches: dict[tuple[Path, Box | None, Path], list[Row]] = {}
    for row in read_boxes(table, _COLUMNS, flags=["optional"]):
        example, image = (path.resolve() for path in row.pictures)
        searches.setdefault((example, row.boxes[0], image), []).append(row)
    return [_case(rows, table) for rows in searches.values()]


def _case(rows: list[Row], table: str | os.PathLike[str]) -> Case:
    required: dict[Box, int] = {}  # Keyed by box, since one listed twice is still one object.
    optional: dict[Box, int] = {}
    absent = None
    for row in rows:
        if row.boxes[1]:
            (optional if "optional" in row.flags else required)[row.boxes[1]] = row.line
        elif "optional" in row.flags:
            raise ValueError(f"{table}, line {row.line}: it is marked optional, but has no box.")
        else:
            absent = row.line
    if absent and required:
        raise ValueError(
            f"{table}, line {absent}: a row with no box says that the example is absent, but "
            f"line {min(required.values())} has a box for it in the same image."
        )
    first = rows[0]
    example, image = (path.absolute() for path in first.pictures)
    groups = (row.cells.get("group") for row in rows)
    group = next(filter(None, groups), f"line {first.line}")
    return Case(first.line, example, first.boxes[0], image, (*required,), (*optional,), group)
