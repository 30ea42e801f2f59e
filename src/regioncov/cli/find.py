"""`regioncov find`."""

import functools
import itertools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import (
    BOX,
    METRIC,
    NUMBERS,
    PATH,
    given,
    json_option,
    scheduler_option,
    threads_option,
)
from .terminal import ERROR, NOTHING_FOUND, Bar, Failures, printable, say, show, show_csv, show_json

if TYPE_CHECKING:
    from ..matching.finder import Finder
    from ..matching.matches import Matches

_FIELDS = ("xyxy", "corners", "center", "score", "scale", "angle")
_COLUMNS = {"x0": 0, "y0": 0, "x1": 0, "y1": 0, "score": 3, "scale": 2, "angle": 0}


@click.command(short_help="Find an example in pictures.")
@click.argument("example", type=PATH)
@click.argument("pictures", type=PATH, nargs=-1, required=True)
@click.option("--box", type=BOX, help="Cut the example out of its picture.")
@click.option("--mask", type=PATH, help="A picture that is white where the example counts.")
@click.option("--region", type=BOX, help="Look only here.")
@click.option("--scales", type=NUMBERS, help="Try only these sizes; the example's own is 1.")
@click.option("--angles", type=NUMBERS, help="Try only these angles, in degrees anticlockwise.")
@click.option(
    "--limit", type=click.IntRange(1), help="The most matches in a picture.  [default: 1]"
)
@click.option("--all", "every", is_flag=True, help="Give every match.")
@click.option("--threshold", type=float, help="The least score; 0 always gives the best candidate.")
@click.option("--method", type=click.Choice(["cells", "classic"]), help="[default: cells]")
@click.option("--features", help="For classic: such as xy+rgb+d1.  [default: tuzel]")
@click.option("--metric", type=METRIC, help="For classic.  [default: riemann]")
@click.option("--estimator", help="For classic: such as kendall or comedian.  [default: sample]")
@click.option(
    "--exhaustive", is_flag=True, help="For classic: apply the estimator to every window."
)
@click.option("--out", type=PATH, help="Draw the matches to this file; a folder for several.")
@click.option("--heatmap", type=PATH, help="Draw the score map to this file; a folder for several.")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@scheduler_option
@threads_option
def find(
    example: Path,
    pictures: tuple[Path, ...],
    region: list[float] | None,
    limit: int | None,
    every: bool,
    threshold: float | None,
    out: Path | None,
    heatmap: Path | None,
    as_json: bool,
    as_csv: bool,
    executor: Any,
    **options: Any,
) -> None:
    """Find EXAMPLE in PICTURES. Either may be files or folders."""
    if every and limit:
        raise click.UsageError("Give either --all or --limit.")
    if heatmap and options["method"] == "classic":
        raise click.UsageError("Only --method cells has a heatmap.")
    if as_json and as_csv:
        raise click.UsageError("Give either --json or --csv.")

    from ..matching.batch import find_all
    from ..matching.finder import Finder
    from ..media.folders import list_pictures
    from ..media.pictures import Picture
    from ..media.writing import protect_inputs
    from .outputs import plan_outputs

    examples, images = (
        list_pictures([example]),
        list_pictures(pictures, skip=filter(None, [out, heatmap])),
    )
    several = len(pictures) > 1 or pictures[0].is_dir()
    targets, maps = (plan_outputs(place, images, several=several) for place in (out, heatmap))
    protect_inputs(
        [*targets.values(), *maps.values()], [*examples, *images, *filter(None, [options["mask"]])]
    )
    names = {Finder(path, **given(**options)): path for path in examples}
    selection: dict[str, Any] = {
        "region": region,
        "limit": None if every else limit or 1,
        "threshold": threshold,
    }
    printer = _Printer(as_json=as_json, as_csv=as_csv, name_examples=example.is_dir())
    failures = Failures()
    with Bar("Searching") as bar:
        scene = None if several else Picture(images[0])
        if scene and len(names) == 1:  # One long search reports its own progress.
            results: Any = [
                (one, scene, one.find(scene, **selection, progress=bar)) for one in names
            ]
        else:
            results = find_all(
                names,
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
                _draw(found, image, targets[path])
            if heatmap:
                _draw_heatmap(list(names), image, maps[path])
            printer.add(path, found)
    sys.exit(ERROR if failures.count else 0 if printer.rows else NOTHING_FOUND)


def _draw(found: dict[Path, "Matches"], image: Any, target: Path) -> None:
    from ..media.drawing import displayable, draw_outlines
    from ..media.pictures import as_picture
    from ..media.writing import write_image

    corners, labels = [], []
    for example, matches in found.items():
        prefix = f"{printable(example.stem)} " if len(found) > 1 else ""
        corners += list(matches.corners)
        labels += [f"{prefix}{score:.3f}" for score in matches.score]
    write_image(draw_outlines(displayable(as_picture(image)), corners, labels), target)


def _draw_heatmap(finders: list["Finder"], image: Any, target: Path) -> None:
    import numpy as np

    from ..matching.scene import Scene
    from ..media.drawing import displayable, overlay_heat
    from ..media.writing import write_image

    scene = Scene(image)
    heat = functools.reduce(np.maximum, (finder.heatmap(scene) for finder in finders))
    write_image(overlay_heat(displayable(scene), heat), target)


class _Printer:
    """Prints each match as it comes. Names go last in the table, so no width need be known."""

    def __init__(self, *, as_json: bool, as_csv: bool, name_examples: bool) -> None:
        self._as_json, self._as_csv, self._name_examples = as_json, as_csv, name_examples
        self.rows = 0
        if as_csv:
            show_csv(["image", *_COLUMNS, *["example"] * name_examples])

    def add(self, image: Path, found: dict[Path, "Matches"]) -> None:
        if not any(found.values()):
            best = max(matches.best_score for matches in found.values())
            say(f"No match in {image}. The best score was {best:.2f}; --threshold 0 shows where.")
        for example, matches in found.items():
            for match in matches:
                self._row(example, image, {name: getattr(match, name)[0] for name in _FIELDS})
                self.rows += 1

    def _row(self, example: Path, image: Path, match: dict[str, Any]) -> None:
        from ..media.writing import spreadsheet_path

        paths = [image, *[example] * self._name_examples]
        numbers = [*match["xyxy"], match["score"], match["scale"], match["angle"]]
        if self._as_json:
            values = {name: value.tolist() for name, value in match.items()}
            show_json({"example": str(example), "image": str(image), **values})
        elif self._as_csv:
            first, *rest = map(spreadsheet_path, paths)
            show_csv([first, *(round(float(value), 3) for value in numbers), *rest])
        else:
            if not self.rows:
                titles = ["image", *["example"] * self._name_examples]
                show("  ".join([*(f"{title:>5}" for title in _COLUMNS), *titles]))
            cells = [
                f"{v:z5.{places}f}" for v, places in zip(numbers, _COLUMNS.values(), strict=True)
            ]
            show("  ".join([*cells, *map(printable, paths)]))
