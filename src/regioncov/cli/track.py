"""`regioncov track`."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any
lazy from itertools import chain

import click

from .options import BOX, PATH, format_options, given, overwrite_option, seed_option, threads_option
from .terminal import ERROR, NOTHING_FOUND, Bar, Failures, Rows, say, show
lazy from ..matching.finder import Finder
lazy from ..media.atomic_files import replacing
lazy from ..media.frames import Frame, Source
lazy from ..media.provenance import mark
lazy from ..media.targets import read_targets
lazy from ..media.video import open_video
lazy from ..media.video_writer import recording
lazy from ..tracking.script import Script, Sightings, follow
lazy from ..tracking.trails import Trails
lazy from .outputs import check_outputs

type Output = Callable[[Frame, Sightings], None]

_VIDEO, _MOT = "tracked video", "MOTChallenge table"
_PRINTED = Path("-")
_COLUMNS = {"frame": 0, "time": 3, "x0": 0, "y0": 0, "x1": 0, "y1": 0}
_COLUMNS |= {"score": 3, "found": 0, "id": 0}


@click.command(short_help="Follow objects through a video.")
@click.argument("video", type=PATH)
@click.option(
    "--box", type=BOX, multiple=True, help="Where an object is in the first frame. May be repeated."
)
@click.option(
    "--boxes",
    type=PATH,
    metavar="TABLE",
    help="Rows of frame, id, x0, y0, x1, y1, each of which starts a target or corrects it.",
)
@click.option("--example", type=PATH, help="An image of the object. Start where it is first found.")
@click.option("--all", "every", is_flag=True, help="Follow every match of the example there.")
@click.option("--start", type=click.IntRange(0), help="The first frame.  [default: 0]")
@click.option("--method", type=click.Choice(["cells", "porikli", "ictl"]), help="[default: cells]")
@click.option("--features", help="For porikli and ictl: such as xy+rgb+d1.  [default: tuzel]")
@seed_option
@click.option("--fps", type=click.FloatRange(0.001, 1e5), help="For images.  [default: 25]")
@click.option("--out", type=PATH, help="Write the video, with the boxes drawn, to this .mp4 file.")
@click.option(
    "--mot",
    type=PATH,
    is_flag=False,
    flag_value="-",
    metavar="[FILE]",
    help="Print the MOTChallenge format, or write it to FILE.",
)
@overwrite_option
@format_options
@threads_option
def track(
    video: Path,
    box: tuple[list[float], ...],
    boxes: Path | None,
    example: Path | None,
    every: bool,
    start: int | None,
    fps: float | None,
    out: Path | None,
    mot: Path | None,
    overwrite: bool,
    form: str,
    **options: Any,
) -> None:
    """Follow objects through VIDEO, a file or a folder of frames. Print a row for each in a frame.

    To get boxes by dragging them, see `regioncov pick`.
    """
    if sum(map(bool, (box, boxes, example))) != 1:
        raise click.UsageError("Give either --box or --example, or else a table as --boxes.")
    if every and not example:
        raise click.UsageError("--all needs --example.")
    if boxes and start is not None:
        raise click.UsageError("The table of --boxes says where to start, so leave out --start.")
    if mot == _PRINTED and form != "table":
        raise click.UsageError(f"Give either --mot or --{form}, or name a file for --mot.")
    if out and (out.suffix.lower() != ".mp4" or out.is_dir()):
        raise click.UsageError(f"--out must name a file that ends in .mp4, not {out.name!r}.")

    script: Script = read_targets(boxes) if boxes else {start or 0: dict(enumerate(box, 1))}
    rate = Fraction(fps).limit_denominator(1001) if fps else None
    failures, tracked = Failures(), False
    with open_video(video, rate) as source, Bar("Tracking") as bar, contextlib.ExitStack() as stack:
        files = [(_VIDEO, out), (_MOT, None if mot == _PRINTED else mot)]
        written = [(kind, path) for kind, path in files if path]
        check_outputs(written, [*source.files, example, boxes], overwrite=overwrite)
        frames = _reported(source.frames(min(script)), source.count, bar)
        if example:
            frames, script = _from_first_match(frames, example, every)
        outputs = [_mot_lines(show) if mot == _PRINTED else _printed_rows(form)]
        for frame, seen in _until_failure(follow(frames, script, given(**options)), failures):
            if not tracked:  # No file is made unless there is something to put in it.
                outputs += [_drawn_video(stack, out, source, frame)] if out else []
                outputs += [_mot_file(stack, mot)] if mot and mot != _PRINTED else []
            for output in outputs:
                output(frame, seen)
            tracked = True
    sys.exit(ERROR if failures.count else 0 if tracked else NOTHING_FOUND)


def _reported(frames: Iterator[Frame], count: int, bar: Bar) -> Iterator[Frame]:
    for frame in frames:
        bar(frame.number, count)
        yield frame


def _from_first_match(
    frames: Iterator[Frame], example: Path, every: bool
) -> tuple[Iterator[Frame], Script]:
    finder, best = Finder(example), 0.0
    for frame in frames:
        if found := finder.find(frame.pixels, limit=None if every else 1):
            return chain([frame], frames), {frame.number: dict(enumerate(found.xyxy, 1))}
        best = max(best, found.best_score)
    say(f"No frame has a match for {example}. The best score was {best:.2f}.")
    return frames, {}


def _until_failure(
    steps: Iterator[tuple[Frame, Sightings]], failures: Failures
) -> Iterator[tuple[Frame, Sightings]]:
    try:
        yield from steps
    except (OSError, ValueError) as error:  # What came before is still worth having.
        failures(None, error)


def _printed_rows(form: str) -> Output:
    rows = Rows(form, _COLUMNS)

    def add(frame: Frame, sightings: Sightings) -> None:
        for number, seen in sightings.items():
            record = {"frame": frame.number, "time": float(frame.time), "xyxy": seen.xyxy.tolist()}
            rows.add(record | {"score": seen.score, "found": seen.found, "id": number})

    return add


def _mot_lines(write: Callable[[str], object]) -> Output:
    """That format counts frames and pixels from 1, and has no row for a lost target."""

    def add(frame: Frame, sightings: Sightings) -> None:
        for number, seen in sightings.items():
            if seen.found:
                x0, y0, x1, y1 = seen.xyxy.tolist()
                box = ",".join(f"{value:z.2f}" for value in (x0 + 1, y0 + 1, x1 - x0, y1 - y0))
                write(f"{frame.number + 1},{number},{box},{seen.score:.3f},-1,-1,-1")

    return add


def _mot_file(stack: contextlib.ExitStack, path: Path) -> Output:
    file = stack.enter_context(stack.enter_context(replacing(path)).open("w", encoding="ascii"))
    return _mot_lines(lambda line: print(line, file=file))


def _drawn_video(stack: contextlib.ExitStack, path: Path, source: Source, first: Frame) -> Output:
    size, trails = (first.pixels.shape[1], first.pixels.shape[0]), Trails()
    add = stack.enter_context(recording(path, size, source.rate, source.colours, mark(_VIDEO)))
    return lambda frame, seen: add(trails.draw(frame.pixels, seen), frame.time - first.time)
