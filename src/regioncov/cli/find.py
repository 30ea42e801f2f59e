"""`regioncov find`."""

import functools
import itertools
import sys
from pathlib import Path
from typing import Any

import click
lazy import numpy as np

from .export import LabelOutputs, label_options
from .matches import MatchPrinter, count_option, draw_matches
from .options import (
    BOX,
    METRIC,
    NUMBERS,
    PATH,
    format_options,
    given,
    overwrite_option,
    scheduler_option,
    threads_option,
)
from .terminal import ERROR, NOTHING_FOUND, Bar, Failures, say
lazy from ..cells.graphics import graphic_share
lazy from ..cells.scene import Scene
lazy from ..matching.batch import find_all
lazy from ..matching.finder import Finder
lazy from ..media.drawing import displayable, overlay_heat
lazy from ..media.folders import as_text, list_named, list_pictures
lazy from ..media.pictures import Picture, as_picture
lazy from ..runtime.arrays import Array
lazy from .outputs import PictureOutputs


@click.command(short_help="Find an example in images.")
@click.argument("example", type=PATH)
@click.argument("pictures", type=PATH, nargs=-1, required=True)
@click.option(
    "--box", type=BOX, multiple=True, help="Cut the example out of its image; repeat for several."
)
@click.option(
    "--labels",
    is_flag=True,
    help="Each image or subfolder in the folder EXAMPLE is a name; they compete for places.",
)
@click.option(
    "--alike", is_flag=True, help="Find others of the same kind. A folder holds examples of one."
)
@click.option("--mask", type=PATH, help="An image that is white where the example counts.")
@click.option("--region", type=BOX, help="Look only here.")
@click.option("--scales", type=NUMBERS, help="Try only these sizes; the example's own is 1.")
@click.option("--angles", type=NUMBERS, help="Try only these angles, in degrees anticlockwise.")
@click.option("--limit", type=click.IntRange(1), help="The most matches in an image.  [default: 1]")
@click.option("--all", "every", is_flag=True, help="Give every match.")
@count_option
@click.option("--threshold", type=float, help="The least score; 0 gives the best candidate.")
@click.option(
    "--method", type=click.Choice(["cells", "classic", "semantic"]), help="[default: cells]"
)
@click.option("--network", type=PATH, help="For semantic: a folder with the network's files.")
@click.option("--features", help="For classic: such as xy+rgb+d1.  [default: tuzel]")
@click.option("--metric", type=METRIC, help="For classic.  [default: riemann]")
@click.option("--estimator", help="For classic: such as kendall or comedian.  [default: sample]")
@click.option(
    "--exhaustive", is_flag=True, help="For classic: apply the estimator to every window."
)
@click.option("--out", type=PATH, help="Draw the matches to this file; a folder for several.")
@click.option("--heatmap", type=PATH, help="Draw the score map to this file; a folder for several.")
@click.option(
    "--explain",
    type=PATH,
    help="Draw the best candidate, and why it was accepted or refused; a folder for several.",
)
@label_options
@overwrite_option
@format_options
@scheduler_option
@threads_option
def find(
    example: Path,
    pictures: tuple[Path, ...],
    box: tuple[list[float], ...],
    labels: bool,
    region: list[float] | None,
    limit: int | None,
    every: bool,
    count: bool,
    threshold: float | None,
    out: Path | None,
    heatmap: Path | None,
    explain: Path | None,
    coco: Path | None,
    yolo: Path | None,
    overwrite: bool,
    form: str,
    executor: Any,
    **options: Any,
) -> None:
    """Find EXAMPLE in PICTURES. Either may be files or folders."""
    if every and limit:
        raise click.UsageError("Give either --all or --limit.")
    if labels and not example.is_dir():
        raise click.UsageError(f"--labels needs a folder of examples, and {example} is not one.")
    if explain and options["alike"]:
        raise click.UsageError("--explain compares one thing with its example. Leave out --alike.")
    if (heatmap or explain) and options["method"] not in (None, "cells"):
        raise click.UsageError("Only --method cells has a heatmap or an explanation.")

    places = {"drawing": out, "heatmap": heatmap, "explanation": explain}
    examples = list_pictures([example])
    images = list_pictures(pictures, skip=filter(None, [*places.values(), yolo]))
    several = len(pictures) > 1 or pictures[0].is_dir()
    inputs = [*examples, options["mask"]]
    outputs = PictureOutputs(places, images, several=several, inputs=inputs, overwrite=overwrite)
    labelling = LabelOutputs(coco, yolo, images, inputs=inputs, overwrite=overwrite)
    options = given(**options, box=(box[0] if len(box) == 1 else box) or None)
    searches: dict[Path, Any] = {path: path for path in examples}
    if labels or (options["alike"] and example.is_dir()):
        searches = {example: list_named(example) if labels else examples}
    names = {Finder(wanted, **options): path for path, wanted in searches.items()}
    selection: dict[str, Any] = {
        "region": region,
        "limit": limit or (None if every or count or coco or yolo else 1),
        "threshold": threshold,
    }
    printer = MatchPrinter(
        form, next(iter(names)).labels, "example", count=count, several=example not in searches
    )
    failures, missed = Failures(), None
    with Bar("Searching") as bar:
        scene = None if several else Picture(images[0])
        if scene:  # Of several, each keeps a format that holds its size already.
            outputs.check_size(images[0], scene.width, scene.height)
        if scene and len(names) == 1:  # One long search reports its own progress.
            results: Any = [
                (one, scene, one.find(scene, **selection, progress=bar)) for one in names
            ]
        else:
            results = find_all(
                list(names),
                scene or images,
                **selection,
                executor=executor,
                on_error=failures,
                progress=bar,
            )
        for image, group in itertools.groupby(results, key=lambda result: result[1]):
            path = images[0] if scene else image
            found = {names[finder]: matches for finder, _, matches in group}
            if out:
                outputs.write("drawing", path, draw_matches(found, image))
            if heatmap:
                outputs.write("heatmap", path, _draw_heatmap(list(names), image))
            if explain:
                best = max(names, key=lambda finder: found[names[finder]].best_score)
                explanation = best.explain(image, region=region, threshold=threshold)
                outputs.write("explanation", path, explanation)
                say(f"{path}: {explanation.reason}")
            printer(path, found)
            labelling.add(path, ((as_text(p.stem), matches) for p, matches in found.items()))
            missed = missed or (None if any(found.values()) else image)
    labelling.write([name or as_text(p.stem) for one, p in names.items() for name in one.labels])
    if missed and options.get("method", "cells") == "cells" and _is_photograph(missed):
        say("If the object is seen from another side or in another light, try --method semantic.")
    sys.exit(ERROR if failures.count else 0 if printer.total else NOTHING_FOUND)


def _is_photograph(image: Any) -> bool:
    return graphic_share(as_picture(image).pixels, None) < 0.5


def _draw_heatmap(finders: list[Finder], image: Any) -> Array:
    scene = Scene(image)
    heat = functools.reduce(np.maximum, (finder.heatmap(scene) for finder in finders))
    return overlay_heat(displayable(scene), heat)
