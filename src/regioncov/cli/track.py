"""`regioncov track`."""

import contextlib
import sys
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import BOX, PATH, format_options, given, overwrite_option, seed_option, threads_option
from .terminal import ERROR, NOTHING_FOUND, Bar, Failures, Rows, say

if TYPE_CHECKING:
    from ..media.frames import Frame
    from ..runtime.arrays import Array
    from ..tracking.sighting import Sighting

_VIDEO = "tracked video"
_COLUMNS = {"frame": 0, "time": 3, "x0": 0, "y0": 0, "x1": 0, "y1": 0, "score": 3, "found": 0}


@click.command(short_help="Follow an object through a video.")
@click.argument("video", type=PATH)
@click.option("--box", type=BOX, help="Where the object is in the first frame.")
@click.option(
    "--example", type=PATH, help="A picture of the object. Start where it is first found."
)
@click.option("--start", type=click.IntRange(0), default=0, help="The first frame.  [default: 0]")
@click.option("--method", type=click.Choice(["cells", "porikli", "ictl"]), help="[default: cells]")
@click.option("--features", help="For porikli and ictl: such as xy+rgb+d1.  [default: tuzel]")
@seed_option
@click.option("--fps", type=click.FloatRange(0.001, 1e5), help="For pictures.  [default: 25]")
@click.option("--out", type=PATH, help="Write the video, with the box drawn, to this .mp4 file.")
@overwrite_option
@format_options
@threads_option
def track(
    video: Path,
    box: list[float] | None,
    example: Path | None,
    start: int,
    fps: float | None,
    out: Path | None,
    overwrite: bool,
    form: str,
    **options: Any,
) -> None:
    """Follow an object through VIDEO, a file or a folder of frames, and print a row a frame."""
    if (box is None) == (example is None):
        raise click.UsageError("Give either --box or --example.")
    if out and (out.suffix.lower() != ".mp4" or out.is_dir()):
        raise click.UsageError(f"--out must name a file that ends in .mp4, not {out.name!r}.")

    from ..media.marks import mark
    from ..media.video import open_video
    from .outputs import check_outputs

    rows, failures = Rows(form, _COLUMNS), Failures()
    rate = Fraction(fps).limit_denominator(1001) if fps else None
    with open_video(video, rate) as source, Bar("Tracking") as bar, contextlib.ExitStack() as stack:
        if out:
            check_outputs([(_VIDEO, out)], [*source.files, example], overwrite=overwrite)
        frames = _reported(source.frames(start), source.count, bar)
        for frame, seen in _sightings(frames, box, example, given(**options), failures):
            if out:
                from ..media.recording import recording

                if not rows.count:
                    size, began = (frame.pixels.shape[1], frame.pixels.shape[0]), frame.time
                    add = stack.enter_context(
                        recording(out, size, source.rate, source.colours, mark(_VIDEO))
                    )
                add(_drawn(frame.pixels, seen), frame.time - began)
            record = {"frame": frame.number, "time": float(frame.time)}
            record |= {"xyxy": seen.xyxy.tolist(), "score": seen.score, "found": seen.found}
            rows.add(record)
    sys.exit(ERROR if failures.count else 0 if rows.count else NOTHING_FOUND)


def _reported(frames: Iterator["Frame"], count: int, bar: Bar) -> Iterator["Frame"]:
    for frame in frames:
        bar(frame.number, count)
        yield frame


def _sightings(
    frames: Iterator["Frame"],
    box: Any,
    example: Path | None,
    options: dict[str, Any],
    failures: Failures,
) -> Iterator[tuple["Frame", "Sighting"]]:
    from ..matching.finder import Finder
    from ..tracking.tracker import Tracker

    finder, best = example and Finder(example), 0.0
    for frame in frames:
        if finder:
            found = finder.find(frame.pixels)
            box, best = found.xyxy[0] if found else None, max(best, found.best_score)
        if box is not None:
            break
    else:
        say(f"No frame has a match for {example}. The best score was {best:.2f}.")
        return
    tracker = Tracker(frame.pixels, box, **options)
    yield frame, tracker.first
    try:
        for frame in frames:
            yield frame, tracker.update(frame.pixels)
    except (OSError, ValueError) as error:  # What came before is still worth having.
        failures(None, error)


def _drawn(pixels: "Array", seen: "Sighting") -> "Array":
    from ..media.drawing import GREEN, RED, displayable, draw_outlines
    from ..media.pictures import Picture

    corners = seen.xyxy[[[0, 1], [2, 1], [2, 3], [0, 3]]]
    label, colour = (f"{seen.score:.3f}", GREEN) if seen.found else ("lost", RED)
    return draw_outlines(displayable(Picture(pixels)), [corners], [label], colour)
