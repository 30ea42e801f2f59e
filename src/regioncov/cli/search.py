"""`regioncov search`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import BOX, PATH, format_options, given, overwrite_option, threads_option
from .terminal import NOTHING_FOUND, Bar, Rows, say

if TYPE_CHECKING:
    from ..retrieval.index import Hit

_SHEET = "contact sheet"
_PLACES = {"distance": 3, "group": 0, "path": None, "missing": 0}


@click.command(short_help="Search an index for a picture, or for duplicates.")
@click.argument("picture", type=PATH, required=False)
@click.option("--db", type=PATH, required=True, help="The index's file.")
@click.option("-k", "--k", "k", type=int, help="How many hits.  [default: 10]")
@click.option("--box", type=BOX, help="Search for this part of the picture.")
@click.option("--duplicates", is_flag=True, help="List groups of near copies instead.")
@click.option("--threshold", type=float, help="For --duplicates: the largest distance in a pair.")
@click.option("--out", type=PATH, help="Draw a contact sheet to this file.")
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
    """List the indexed pictures that are nearest to PICTURE: its originals, then those like it."""
    if bool(picture) == duplicates:
        raise click.UsageError("Give either a picture or --duplicates.")
    if (duplicates and (box or k is not None)) or (picture and threshold is not None):
        raise click.UsageError("--box and -k go with a picture, and --threshold with --duplicates.")

    from ..media.image_writer import write_image
    from ..media.marks import mark
    from ..media.metadata import Metadata
    from ..media.sheets import contact_sheet
    from ..retrieval.index import Index
    from .outputs import check_outputs, picture_targets

    with Index(db) as index, Bar("Comparing") as bar:
        if out:
            (out,) = picture_targets(
                out, [picture or Path("duplicates.png")], several=False
            ).values()
            inputs = [db, picture, out if out in index else None]
            check_outputs([(_SHEET, out)], inputs, overwrite=overwrite)
        if picture:
            rows = _rows_of(index.search(picture, **given(k=k, box=box)))
        else:
            groups = enumerate(index.duplicates(threshold, progress=bar), 1)
            rows = [{"group": number, "path": path} for number, group in groups for path in group]
    if not rows:
        say("The index is empty." if picture else "There are no duplicates.")
        sys.exit(NOTHING_FOUND)
    printed = Rows(form, {name: _PLACES[name] for name in rows[0]})
    for row in rows:
        printed.add(row)
    if out:
        tiles = [(row["path"], _caption(row)) for row in rows]
        sheet = contact_sheet([(picture, "Query"), *tiles] if picture else tiles)
        write_image(sheet, out, Metadata().made_by(mark(_SHEET)))


def _rows_of(hits: list["Hit"]) -> list[dict[str, Any]]:
    """With the column `missing` only if some file is."""
    rows = [{"distance": hit.distance, "path": hit.path} for hit in hits]
    missing = [hit.missing for hit in hits]
    if any(missing):
        return [row | {"missing": gone} for row, gone in zip(rows, missing, strict=True)]
    return rows


def _caption(row: dict[str, Any]) -> str:
    if "group" in row:
        return f"Group {row['group']}"
    return f"{row['distance']:.2f}" + (", missing" if row.get("missing") else "")
