"""`regioncov evaluate`."""

from pathlib import Path
from typing import Any

import click

from .options import (
    NAMES,
    NUMBERS,
    PATH,
    given,
    json_option,
    scheduler_option,
    seed_option,
    threads_option,
)
from .terminal import Bar, say, show_json, show_table


@click.command(short_help="Compare methods, estimators and metrics on labelled cases.")
@click.argument("cases", type=PATH)
@click.option("--out", type=PATH, required=True, help="The folder for the tables and the report.")
@click.option("--methods", "--method", type=NAMES, help="[default: cells,classic]")
@click.option("--estimators", "--estimator", type=NAMES, help="For classic.  [default: sample]")
@click.option("--metrics", "--metric", type=NAMES, help="For classic.  [default: riemann,euclid]")
@click.option(
    "--noise", type=NUMBERS, help="Shares of impulse noise on the example.  [default: 0,0.1]"
)
@click.option("--max-side", type=int, help="First reduce each picture to this many pixels.")
@click.option("--scales", type=NUMBERS, help="Try only these sizes.")
@click.option("--angles", type=NUMBERS, help="Try only these angles.")
@click.option("--features", help="For classic.  [default: tuzel]")
@click.option(
    "--exhaustive", is_flag=True, help="For classic: apply the estimator to every window."
)
@click.option("--context", is_flag=True, help="Show the search what surrounds the example's box.")
@seed_option
@json_option
@scheduler_option
@threads_option
def evaluate(cases: Path, out: Path, as_json: bool, **options: Any) -> None:
    """Search for each example in the table CASES, and report which setting finds them best.

    CASES has the columns example, image, x0, y0, x1, y1, and optionally group and the example's
    box (ex0, ey0, ex1, ey1). After an interruption, run it again with the same --out.
    """
    from ..studies import evaluating

    with Bar("Evaluating") as bar:
        result = evaluating.evaluate(cases, out=out, progress=bar, **given(**options))
    if as_json:
        for row in result.summary:
            show_json(row)
    else:
        show_table(result.summary)
    say(result.verdict)
    if failed := [run for run in result.runs if run["note"]]:
        say(
            f"{len(failed)} searches failed and count as misses. "
            f"The first is on line {failed[0]['line']}: {failed[0]['note']}"
        )
    say(f"The report is {out / 'report.html'}")
