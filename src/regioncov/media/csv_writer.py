"""Writing CSV that is safe from formula injection in a spreadsheet."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from .atomic_files import replacing


def spreadsheet_path(path: object) -> str:
    """Spell a path so that no spreadsheet takes it for a formula, and it still names the file."""
    text = str(path)
    return f"./{text}" if _like_formula(text) else text


def spreadsheet_cell(value: object) -> object:
    """Text that a spreadsheet would take for a formula gets a leading quote."""
    if isinstance(value, Path):
        return spreadsheet_path(value)
    return f"'{value}" if isinstance(value, str) and _like_formula(value) else value


def text_of_cell(cell: str) -> str:
    """Undo `spreadsheet_cell`."""
    return cell[1:] if cell[:1] == "'" and _like_formula(cell[1:]) else cell


def write_table(rows: Sequence[Mapping[str, object]], target: Path) -> None:
    """Save rows as CSV that is safe to open in a spreadsheet."""

    def cell(value: object) -> object:
        return f"{value:.6g}" if isinstance(value, float) else spreadsheet_cell(value)

    with (
        replacing(target) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(rows[0] if rows else [])
        writer.writerows([cell(value) for value in row.values()] for row in rows)


def _like_formula(text: str) -> bool:
    return text[:1] in ("=", "+", "-", "@") or text[:1].isspace()
