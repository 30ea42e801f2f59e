"""`regioncov index`."""

import sys
from pathlib import Path
from typing import Any

import click

from .options import METRIC, PATH, json_option, scheduler_option, threads_option
from .terminal import ERROR, Bar, Failures, show, show_json
lazy from ..retrieval.index import Index


@click.command(short_help="Index folders of images, or bring their index up to date.")
@click.argument("folders", type=PATH, nargs=-1, required=True)
@click.option("--db", type=PATH, required=True, help="The index's file.")
@click.option("--features", help="Keep this one descriptor, not the default ones.")
@click.option("--metric", type=METRIC, help="For one descriptor.  [default: riemann]")
@click.option("--estimator", help="For one descriptor.  [default: sample]")
@click.option("--remove", is_flag=True, help="Forget FOLDERS instead. No image is deleted.")
@json_option
@scheduler_option
@threads_option
def index(
    folders: tuple[Path, ...], db: Path, remove: bool, as_json: bool, executor: Any, **recipe: Any
) -> None:
    """Add the new images in FOLDERS to an index, refresh the changed and drop the deleted."""
    failures = Failures()
    with Index(db, **recipe) as opened, Bar("Indexing") as bar:
        if remove:
            db.stat()  # A mistyped name is an error, not an empty index.
            counts = {"dropped": opened.remove(folders)}
        else:
            counts = opened.add(
                folders, executor=executor, on_error=failures, progress=bar
            )._asdict()
        counts["total"] = len(opened)
    if as_json:
        show_json(counts)
    else:
        show(", ".join(f"{count} {name}" for name, count in counts.items()))
    sys.exit(ERROR if failures.count else 0)
