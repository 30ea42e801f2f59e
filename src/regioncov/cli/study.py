"""`regioncov study`."""

import sys
from pathlib import Path
from typing import Any

import click

from .options import (
    NAMES,
    NUMBERS,
    PATH,
    given,
    json_option,
    overwrite_option,
    scheduler_option,
    seed_option,
    threads_option,
)
from .terminal import ERROR, Bar, Failures, say, show_json, show_table
lazy from ..studies.study import run
lazy from ..studies.study.result import Findings
lazy from .outputs import check_report

_TRANSFORMS = {
    "rotation": "Degrees",
    "blur": "Standard deviations in pixels",
    "noise": "Variances of Gaussian noise",
    "brightness": "Amounts from -1 to 1",
    "saturation": "Amounts from -1 to 1",
}


def _value_options(command: Any) -> Any:
    for name, unit in reversed(_TRANSFORMS.items()):
        option = click.option(f"--{name}", type=NUMBERS, help=f"{unit}.  [default: the paper's]")
        command = option(command)
    return command


@click.command(short_help="Find out which features and distance suit your images.")
@click.argument("images", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, help="The folder for the tables and the report.")
@click.option("--transforms", "--transform", type=NAMES, help="[default: all five]")
@_value_options
@click.option("--features", type=NAMES, help="Sets such as all,xy+rgb.  [default: the paper's 20]")
@click.option("--metrics", "--metric", type=NAMES, help="[default: euclid,logeuclid,riemann]")
@click.option("--estimator", help="[default: sample]")
@click.option("--singular", type=click.Choice(["repair", "drop"]), help="[default: repair]")
@click.option("--crop", type=int, help="Study the central square of this side, unresized.")
@click.option("--centre-on", "--center-on", type=PATH, help="Centre the square on this example.")
@click.option("--queries", type=int, help="Transform only this many of the images.")
@overwrite_option
@seed_option
@json_option
@scheduler_option
@threads_option
def study(
    images: tuple[Path, ...],
    out: Path,
    transforms: list[str] | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Rotate, blur, add noise to and recolour IMAGES, and see which descriptors retrieve them.

    After an interruption, run it again with the same --out.
    """
    check_report(Findings.KIND, Findings.files_in(out), overwrite=overwrite)
    values = given(**{name: options.pop(name) for name in _TRANSFORMS})
    chosen, failures = dict.fromkeys(transforms or _TRANSFORMS) | values, Failures()
    with Bar("Studying") as bar:
        result = run.study(
            images,
            transforms=chosen,
            out=out,
            on_error=failures,
            progress=bar,
            **given(**options),
        )
    if as_json:
        for row in result.among:
            show_json(row)
    else:
        columns = ("transform", "map", "map_low", "map_high", "default_map", "ties")
        show_table(
            [
                {name: row[name] for name in columns} | {"flags for index": row["flags"] or "none"}
                for row in result.recommendations
            ]
        )
    say(result.verdict)
    say(f"The report is {out / 'report.html'}")
    sys.exit(ERROR if failures.count else 0)
