"""`regioncov predict`."""

import itertools
import sys
from pathlib import Path
from typing import Any

import click
lazy import numpy as np

from .export import LabelOutputs, label_options
from .matches import MatchPrinter, count_option, draw_matches
from .options import BOX, NUMBERS, PATH, format_options, given, overwrite_option, threads_option
from .terminal import ERROR, NOTHING_FOUND, Bar, Failures, Rows
lazy from ..learn import Detector, ImageClassifier
lazy from ..loading import load
lazy from ..media.folders import list_pictures
lazy from ..media.pictures import Picture, attempts
lazy from .outputs import PictureOutputs

_AT_ONCE = 128


@click.command(short_help="Classify images, or detect objects in them, with a trained model.")
@click.argument("model", type=PATH)
@click.argument("pictures", type=PATH, nargs=-1, required=True)
@click.option("--region", type=BOX, help="For a detector: look only here.")
@click.option("--scales", type=NUMBERS, help="For a detector: sizes, where 1 is usual in training.")
@click.option("--limit", type=click.IntRange(1), help="For a detector: the most in an image.")
@click.option("--threshold", type=click.FloatRange(0, 1), help="For a detector: the least score.")
@click.option("--out", type=PATH, help="Draw the detections to this file; a folder for several.")
@count_option
@label_options
@overwrite_option
@format_options
@threads_option
def predict(
    model: Path,
    pictures: tuple[Path, ...],
    out: Path | None,
    count: bool,
    coco: Path | None,
    yolo: Path | None,
    overwrite: bool,
    form: str,
    **options: Any,
) -> None:
    """Apply MODEL, from `regioncov train`, to PICTURES, which are files or folders."""
    learnt, paths = load(model), list_pictures(pictures, skip=filter(None, [out, yolo]))
    failures, options = Failures(), given(**options)
    flags = {"out": out, "count": count or None, "coco": coco, "yolo": yolo}
    with Bar("Predicting") as bar:
        if isinstance(learnt, Detector):
            several = len(pictures) > 1 or pictures[0].is_dir()
            outputs = PictureOutputs(
                {"drawing": out}, paths, several=several, inputs=[model], overwrite=overwrite
            )
            labelling = LabelOutputs(coco, yolo, paths, inputs=[model], overwrite=overwrite)

            def detect(picture: Picture) -> Any:
                outputs.check_size(Path(picture.name), picture.width, picture.height)
                found = {model: learnt.find(picture, **options)}
                if out:
                    outputs.write("drawing", Path(picture.name), draw_matches(found, picture))
                return found

            printer = MatchPrinter(form, learnt.classes_.tolist(), "model", count=count)
            for index, found in attempts(detect, paths, bar, failures):
                printer(paths[index], found)
                labelling.add(paths[index], [("", found[model])])
            labelling.write(learnt.classes_.tolist())
            total = printer.total
        elif not isinstance(learnt, ImageClassifier):
            raise ValueError(f"{model} is a patch dictionary, which is for `regioncov restore`.")
        elif unusable := [f"--{name}" for name in given(**options, **flags)]:
            raise click.UsageError(f"Only a detector takes {' and '.join(unusable)}.")
        else:
            rows = Rows(
                form, {"image": None, "label": None, "score": 3}, order=("score", "label", "image")
            )
            _classify(learnt, paths, attempts(learnt.describe, paths, bar, failures), rows)
            total = rows.count
    sys.exit(ERROR if failures.count else 0 if total else NOTHING_FOUND)


def _classify(model: Any, paths: list[Path], described: Any, rows: Rows) -> None:
    while batch := list(itertools.islice(described, _AT_ONCE)):
        indices, descriptors = zip(*batch, strict=True)
        shares = model.proba_of_descriptors(np.stack(descriptors))
        labels, scores = model.likeliest(shares).tolist(), shares.max(axis=1).tolist()
        for index, label, score in zip(indices, labels, scores, strict=True):
            rows.add({"image": paths[index], "label": label, "score": score})
