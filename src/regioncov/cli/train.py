"""`regioncov train`."""

import sys
from pathlib import Path
from typing import Any

import click

from .options import METRIC, PATH, given, json_option, overwrite_option, seed_option, threads_option
from .terminal import ERROR, Bar, Failures, say, show, show_json, show_table

_CONFUSIONS = 5


@click.command(short_help="Learn classes from folders, or a detector from boxes.")
@click.argument("source", type=PATH)
@click.option("--out", type=PATH, required=True, help="The model's file.")
@click.option(
    "--method", type=click.Choice(["svm", "coding", "texture", "gabor"]), help="[default: svm]"
)
@click.option("--features", help="For texture and gabor: such as xy+rgb+d1.")
@click.option("--metric", type=METRIC, help="For texture and gabor.")
@overwrite_option
@seed_option
@json_option
@threads_option
def train(source: Path, out: Path, overwrite: bool, as_json: bool, **options: Any) -> None:
    """Learn from SOURCE: a folder with a subfolder of pictures for each class, or a table of boxes.

    The table has the columns image, x0, y0, x1, y1. A row with no box is a picture of background.
    """
    failures = Failures()
    with Bar("Learning") as bar:
        if source.is_dir():
            summary = _train_classifier(source, out, overwrite, given(**options), failures, bar)
        else:
            summary = _train_detector(source, out, overwrite, given(**options), bar)
    if as_json:
        show_json(summary)
    elif "boxes" in summary:
        show(f"Learnt a detector from {summary['boxes']} boxes in {summary['pictures']} pictures.")
    else:
        show(f"Learnt {len(summary['classes'])} classes from {summary['pictures']} pictures.")
        if summary["tested"]:
            show(f"Cross-validated accuracy: {summary['accuracy']:.1%} of {summary['tested']}.")
        if summary["confusions"]:
            show_table(summary["confusions"][:_CONFUSIONS])
    sys.exit(ERROR if failures.count else 0)


def _train_classifier(
    folder: Path, out: Path, overwrite: bool, options: dict[str, Any], failures: Failures, bar: Bar
) -> dict[str, Any]:
    import numpy as np

    from ..learn.classifier import ImageClassifier
    from ..learn.validation import cross_validated
    from ..media.folders import list_classes
    from .outputs import check_outputs

    classes, loose = list_classes(folder)
    paths = [path for members in classes.values() for path in members]
    check_outputs([("model", out)], [*paths, *loose], overwrite=overwrite)
    if loose:
        say(f"{len(loose)} pictures such as {loose[0]} are in no class's folder, and are left out.")
    model = ImageClassifier(**options)
    descriptors, kept = model.first_descriptors(paths, bar, failures)
    labels = np.repeat(list(classes), [len(members) for members in classes.values()])[kept]
    model.fit_descriptors(descriptors, labels).save(out)
    for name in model.classes_[np.unique(labels, return_counts=True)[1] == 1]:
        say(f"{name} has one picture, so it is learnt but cannot be tested.")
    checked = cross_validated(model, descriptors, labels)
    return {
        "classes": model.classes_.tolist(),
        "pictures": len(labels),
        "tested": checked.tested,
        "accuracy": checked.accuracy,
        "confusions": [
            {"count": n, "label": a, "predicted": b} for (a, b), n in checked.confusions
        ],
    }


def _train_detector(
    table: Path, out: Path, overwrite: bool, options: dict[str, Any], bar: Bar
) -> dict[str, Any]:
    if unusable := [f"--{name}" for name in options if name != "seed"]:
        raise click.UsageError(f"A detector does not take {' or '.join(unusable)}.")

    from ..learn.detector import Detector
    from ..media.tables import boxes_by_picture
    from .outputs import check_outputs

    boxes = boxes_by_picture(table)
    check_outputs([("model", out)], [table, *boxes], overwrite=overwrite)
    Detector(**options).fit(boxes.keys(), boxes.values(), progress=bar).save(out)
    return {"pictures": len(boxes), "boxes": sum(map(len, boxes.values()))}
