"""`regioncov train`."""

import re
import sys
import warnings
from pathlib import Path
from typing import Any

import click
lazy import numpy as np

from ..runtime.plurals import counted
from .accuracy import say_notes, show_accuracy
from .options import METRIC, PATH, given, json_option, overwrite_option, seed_option, threads_option
from .terminal import ERROR, Bar, Failures, say, show, show_json, show_table
lazy from ..learn.classifier import ImageClassifier
lazy from ..learn.detector import Detector
lazy from ..learn.validation import cross_validated
lazy from ..media.annotations.box_set import HELD_OUT, BoxSet, own_test_split, random_holdout
lazy from ..media.annotations.folder import SPLITS
lazy from ..media.annotations.reading import boxes_if_any
lazy from ..media.folders import list_classes
lazy from ..studies.detection.result import DetectorEvaluation
lazy from ..studies.detection.run import evaluate_detector
lazy from .outputs import check_outputs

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
    """Learn from SOURCE, and measure how well that went.

    A folder with a subfolder of images for each class makes a classifier.

    A Pascal VOC, YOLO or COCO set makes a detector, and so does a table with the columns image,
    x0, y0, x1, y1 and optionally class. A row with no box is an image of background.
    """
    options = given(**options)
    classifier_flags = [f"--{name}" for name in options if name != "seed"]
    if classifier_flags and not source.is_dir():
        raise click.UsageError(f"A detector does not take {' or '.join(classifier_flags)}.")
    data = None if classifier_flags else boxes_if_any(source)
    if data is None:
        failures = Failures()
        with Bar("Learning") as bar:
            summary = _train_classifier(source, out, overwrite, options, failures, bar)
        (show_json if as_json else _show_classifier)(summary)
        sys.exit(ERROR if failures.count else 0)
    _train_detector(data, out, overwrite, options.get("seed", 0), as_json)
    sys.exit(ERROR if data.unreadable else 0)


def _show_classifier(summary: dict[str, Any]) -> None:
    show(f"Learnt {len(summary['classes'])} classes from {summary['pictures']} images.")
    if summary["tested"]:
        show(f"Cross-validated accuracy: {summary['accuracy']:.1%} of {summary['tested']}.")
    if summary["confusions"]:
        show_table(summary["confusions"][:_CONFUSIONS])


def _train_classifier(
    folder: Path, out: Path, overwrite: bool, options: dict[str, Any], failures: Failures, bar: Bar
) -> dict[str, Any]:
    classes, loose = list_classes(folder)
    if all(re.sub(r"\d+$", "", name.lower()) in SPLITS for name in classes):
        raise ValueError(
            f"The subfolders of {folder} ({', '.join(classes)}) are splits, not classes. For a "
            "classifier, name the one to learn from. A detector needs labels in Pascal VOC, YOLO "
            "or COCO form, and takes no --method."
        )
    paths = [path for members in classes.values() for path in members]
    check_outputs([("model", out)], [*paths, *loose], overwrite=overwrite)
    if loose:
        say(f"Left out {counted(len(loose), 'image')} in no class's folder, such as {loose[0]}.")
    model = ImageClassifier(**options)
    descriptors, kept = model.first_descriptors(paths, bar, failures)
    labels = np.repeat(list(classes), [len(members) for members in classes.values()])[kept]
    model.fit_descriptors(descriptors, labels).save(out)
    for name in model.classes_[np.unique(labels, return_counts=True)[1] == 1]:
        say(f"{name} has one image, so it is learnt but cannot be tested.")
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


def _train_detector(data: BoxSet, out: Path, overwrite: bool, seed: int, as_json: bool) -> None:
    check_outputs([("model", out)], [*data.files, *data.images], overwrite=overwrite)
    say_notes(data)
    split = own_test_split(data)
    learnt = data.take(k for k, name in enumerate(data.splits) if not split or name not in HELD_OUT)
    with warnings.catch_warnings(record=True, action="once", category=UserWarning) as remarks:
        detector = _fitted(learnt, seed, "Learning")
    for remark in remarks:
        say(str(remark.message))
    detector.save(out)
    boxes = sum(map(len, learnt.boxes))
    if not as_json:
        amounts = counted(boxes, "box", "boxes"), counted(len(learnt), "image")
        show("Learnt a detector from {} in {}.".format(*amounts))
    result, method = _measured(detector, data, split, seed)
    if as_json:
        summary = {"pictures": len(learnt), "boxes": boxes, "classes": detector.classes_.tolist()}
        summary |= {"split": split, "tested": len(result.data) if result else 0}
        summary |= {"mean_ap": result and result.mean_ap}
        show_json(summary | {"summary": result.summary if result else []})
    else:
        show(method)
        if result:
            show_accuracy(result)


def _measured(
    detector: Detector, data: BoxSet, split: str | None, seed: int
) -> tuple[DetectorEvaluation | None, str]:
    """The accuracy on images that were not learnt from, and how it was measured."""
    if split:
        tested, method = data.split(split), f"On the set's {split} split, which it did not see:"
    else:
        held = random_holdout(data, seed)
        tested, rest = data.take(held.nonzero()[0]), data.take((~held).nonzero()[0])
        if not tested.classes:
            return None, "Its accuracy is unknown: measuring needs five images of a class."
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Said already.
            detector = _fitted(rest, seed, "Learning again, to measure")
        method = f"Learnt again from {len(rest)} of them, and tried on the other {len(tested)}:"
    with Bar("Measuring") as bar:
        return evaluate_detector(detector, tested, progress=bar), method


def _fitted(data: BoxSet, seed: int, title: str) -> Detector:
    with Bar(title) as bar:
        return Detector(seed=seed).fit(
            data.images, data.boxes, data.labels, optional=data.optional, progress=bar
        )
