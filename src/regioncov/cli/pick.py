"""`regioncov pick`."""

import sys
from pathlib import Path
from typing import Any

import click

from .options import PATH, format_options
from .terminal import NOTHING_FOUND, Rows, say, show
lazy from ..media.folders import as_text, is_picture_name
lazy from ..media.picking import pick_boxes
lazy from ..media.pictures import Picture
lazy from ..media.video import open_video

_CORNERS = {"x0": 0, "y0": 0, "x1": 0, "y1": 0}


@click.command(short_help="Drag boxes on an image or a frame, and print them.")
@click.argument("file", type=PATH)
@click.option("--frame", type=click.IntRange(0), help="The video's frame to show.  [default: 0]")
@format_options
def pick(file: Path, frame: int | None, form: str) -> None:
    """Show FILE, an image or a video, in a window. Drag boxes on it, and press Enter.

    They are printed as --box options. With --csv they are a table: for `track --boxes` from a
    video, and for `train` from an image. Give --frame to take an animation or a stack as a video.
    """
    is_picture = frame is None and is_picture_name(file) and not file.is_dir()
    if is_picture:
        picture = Picture(file)
    else:
        with open_video(file) as video:
            picture = Picture(next(video.frames(frame or 0)).pixels)
    if not (boxes := pick_boxes(picture, as_text(file.name))):
        say("No box was picked.")
        sys.exit(NOTHING_FOUND)
    if form == "table":
        start = [f"--start {frame}"] if frame else []
        show(" ".join(start + [f"--box {x0},{y0},{x1},{y1}" for x0, y0, x1, y1 in boxes]))
        return
    columns: dict[str, Any] = {"image": None} if is_picture else {"frame": 0, "id": 0}
    rows = Rows(form, columns | _CORNERS)
    for number, box in enumerate(boxes, 1):
        place = {"image": file} if is_picture else {"frame": frame or 0, "id": number}
        rows.add({**place, "xyxy": box})
