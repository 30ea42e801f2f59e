"""`regioncov evaluate`."""

import sys
from pathlib import Path
from typing import Any

import click

from ..runtime.plurals import counted
from .accuracy import say_notes, show_accuracy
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
from .terminal import ERROR, Bar, say, show_json, show_table
lazy from ..media.annotations.box_set import own_test_split
lazy from ..media.annotations.reading import required_boxes
lazy from ..studies.detection.result import DetectorEvaluation
lazy from ..studies.detection.run import evaluate_detector
lazy from ..studies.evaluation import run
lazy from ..studies.evaluation.result import Evaluation
lazy from .outputs import check_report


@click.command(short_help="Compare methods on labelled cases, or measure a detector.")
@click.argument("cases", type=PATH)
@click.option("--out", type=PATH, help="The folder for the tables and the report.")
@click.option("--model", type=PATH, help="Measure this detector, from `regioncov train`.")
@click.option(
    "--split",
    help="With --model: train, val, test or all.  [default: the held-out one, or else all]",
)
@click.option("--methods", "--method", type=NAMES, help="Also semantic.  [default: cells,classic]")
@click.option("--estimators", "--estimator", type=NAMES, help="For classic.  [default: sample]")
@click.option("--metrics", "--metric", type=NAMES, help="For classic.  [default: riemann,euclid]")
@click.option(
    "--noise", type=NUMBERS, help="Fractions of impulse noise on the example.  [default: 0,0.1]"
)
@click.option("--max-side", type=int, help="First downscale each image's longer side to this.")
@click.option("--scales", type=NUMBERS, help="Try only these scales.")
@click.option("--angles", type=NUMBERS, help="Try only these angles.")
@click.option("--features", help="For classic.  [default: tuzel]")
@click.option(
    "--exhaustive", is_flag=True, help="For classic: apply the estimator to every window."
)
@click.option("--network", type=PATH, help="For semantic: a folder with the network's files.")
@click.option("--context", is_flag=True, help="Show the search what surrounds the example's box.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    help="The most matches in an image.  [default: all if a search has several boxes, or else 1]",
)
@click.option("--all", "every", is_flag=True, help="Judge every match.")
@overwrite_option
@seed_option
@json_option
@scheduler_option
@threads_option
def evaluate(
    cases: Path,
    out: Path | None,
    model: Path | None,
    split: str | None,
    overwrite: bool,
    as_json: bool,
    limit: int | None,
    every: bool,
    **options: Any,
) -> None:
    """Search for each example in the table CASES, and report which setting finds them best.

    CASES has the columns example, image, x0, y0, x1, y1, and optionally group and the example's
    box (ex0, ey0, ex1, ey1). Give each object in an image a row, and leave the box blank where
    the example is absent. A match on a box with 1 in the column optional counts neither way.

    After an interruption, run it again with the same --out.

    With --model, CASES is a set that `regioncov train` reads, and --out is optional.
    """
    if model:
        others = given(**options, limit=limit, all=every)
        if unusable := [name for name, value in others.items() if value is not False]:
            flag = "scheduler" if unusable[0] == "executor" else unusable[0].replace("_", "-")
            raise click.UsageError(f"--model does not go with --{flag}.")
        _evaluate_detector(model, cases, split, out, overwrite, as_json)
        return
    if split:
        raise click.UsageError("--split needs --model.")
    if out is None:
        raise click.UsageError("Missing option '--out'.")
    if every and limit:
        raise click.UsageError("Give either --all or --limit.")
    check_report(Evaluation.KIND, Evaluation.files_in(out), overwrite=overwrite)
    options = given(**options) | {"limit": None if every else limit or "auto"}
    with Bar("Evaluating") as bar:
        result = run.evaluate(cases, out=out, progress=bar, **options)
    if as_json:
        for row in result.summary:
            show_json(row)
    else:
        show_table(result.summary)
    say(result.verdict)
    if failed := [row for row in result.runs if row["note"]]:
        say(
            f"{counted(len(failed), 'search', 'searches')} failed, and each counts as a miss. "
            f"The first is on line {failed[0]['line']}: {failed[0]['note']}"
        )
    say(f"The report is {out / 'report.html'}")


def _evaluate_detector(
    model: Path, source: Path, split: str | None, out: Path | None, overwrite: bool, as_json: bool
) -> None:
    if out:
        check_report(DetectorEvaluation.KIND, DetectorEvaluation.files_in(out), overwrite=overwrite)
    data = required_boxes(source)
    say_notes(data)
    if split is None and (split := own_test_split(data)):
        say(f"Measuring on the {split} split; --split chooses another, or all.")
    data = data if split in (None, "all") else data.split(str(split))
    with Bar("Evaluating") as bar:
        result = evaluate_detector(model, data, out=out, progress=bar)
    if as_json:
        for row in result.summary:
            show_json(row)
        say(result.verdict)
    else:
        show_accuracy(result)
    say(f"The report is {out / 'report.html'}" if out else "--out FOLDER writes a report.")
    sys.exit(ERROR if data.unreadable else 0)
