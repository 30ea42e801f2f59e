"""`regioncov search`."""

import sys
from pathlib import Path
from typing import Any

import click

from .options import BOX, PATH, format_options, given, overwrite_option, threads_option
from .terminal import NOTHING_FOUND, Bar, Rows, say, show_table
lazy from ..media.contact_sheets import contact_sheet
lazy from ..media.image_writer import write_image
lazy from ..media.metadata import Metadata
lazy from ..media.provenance import mark
lazy from ..retrieval.duplicates.grouping import Copy
lazy from ..retrieval.duplicates.review import KIND, write_review
lazy from ..retrieval.index import Hit, Index
lazy from .outputs import check_outputs, picture_targets

_SHEET = "contact sheet"
_PLACES = {"distance": 3, "path": None, "differs": None}
_TABLE = ("group", "keep", "width", "height", "bytes", "differs", "path")


@click.command(short_help="Search an index for an image, or for duplicates.")
@click.argument("picture", type=PATH, required=False)
@click.option("--db", type=PATH, required=True, help="The index's file.")
@click.option("-k", "--k", "k", type=int, help="How many hits.  [default: 10]")
@click.option("--box", type=BOX, help="Search for this part of the image.")
@click.option("--duplicates", is_flag=True, help="List groups of copies, and which to keep.")
@click.option("--threshold", type=float, help="For --duplicates: also limit a copy's distance.")
@click.option("--out", type=PATH, help="Draw a contact sheet, or for --duplicates an .html page.")
@overwrite_option
@format_options
@threads_option
def search(
    picture: Path | None,
    db: Path,
    k: int | None,
    box: list[float] | None,
    duplicates: bool,
    threshold: float | None,
    out: Path | None,
    overwrite: bool,
    form: str,
) -> None:
    """List the indexed images that are nearest to PICTURE: its originals, then those like it."""
    if bool(picture) == duplicates:
        raise click.UsageError("Give either an image or --duplicates.")
    if (duplicates and (box or k is not None)) or (picture and threshold is not None):
        raise click.UsageError("--box and -k go with an image, and --threshold with --duplicates.")
    page = out if duplicates and out and out.suffix.lower() in (".html", ".htm") else None

    with Index(db) as index, Bar("Comparing") as bar:
        if page:
            check_outputs([(KIND, page)], [db], overwrite=overwrite)
        elif out:
            (out,) = picture_targets(
                out, [picture or Path("duplicates.png")], several=False
            ).values()
            inputs = [db, picture, out if out in index else None]
            check_outputs([(_SHEET, out)], inputs, overwrite=overwrite)
        if picture:
            rows = _rows_of(index.search(picture, **given(k=k, box=box)))
        else:
            groups = index.copies(threshold, progress=bar)
            rows = _rows_of_copies(groups)
    if page:  # Even of nothing, lest an earlier page go on offering files to delete.
        write_review(groups, page)
    if not rows:
        say("The index is empty." if picture else "There are no duplicates.")
        sys.exit(NOTHING_FOUND)
    _show(rows, form)
    if out and not page:
        tiles = [(row["path"], _caption(row)) for row in rows]
        sheet = contact_sheet([(picture, "Query"), *tiles] if picture else tiles)
        write_image(sheet, out, Metadata().made_by(mark(_SHEET)))


def _rows_of(hits: list[Hit]) -> list[dict[str, Any]]:
    """With the column `missing` only if some file is."""
    rows = [{"distance": hit.distance, "path": hit.path} for hit in hits]
    missing = [hit.missing for hit in hits]
    if any(missing):
        return [row | {"missing": gone} for row, gone in zip(rows, missing, strict=True)]
    return rows


def _rows_of_copies(groups: list[list[Copy]]) -> list[dict[str, Any]]:
    return [
        {"group": number, **copy._asdict(), "differs": ", ".join(copy.differs)}
        for number, group in enumerate(groups, 1)
        for copy in group
    ]


def _show(rows: list[dict[str, Any]], form: str) -> None:
    if form == "table" and "group" in rows[0]:
        rows = [row | {"keep": "keep" * row["keep"], "path": str(row["path"])} for row in rows]
        show_table([{name: row[name] for name in _TABLE} for row in rows])
        return
    printed = Rows(form, {name: _PLACES.get(name, 0) for name in rows[0]})
    for row in rows:
        printed.add(row)


def _caption(row: dict[str, Any]) -> str:
    if "group" in row:
        return f"Group {row['group']}: {row['differs'] or 'keep'}"
    return f"{row['distance']:.2f}" + (", missing" if row.get("missing") else "")
