"""The HTML report of a detector's accuracy."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from ...learn.detector import THRESHOLD
from ...media.boxes import corners_of, iou
from ...media.drawing import GREEN, RED, displayable, draw_outlines
from ...media.folders import as_text
from ...media.pictures import Picture
from ...media.tables import CORNERS
from ...runtime.arrays import Array, Floats
from ..base_result import Rows
from ..report_parts import COLOURS, DASHES, Section, Table, chart, legend, new_chart, page, picture
from .precision import MIN_IOU, precision_recall
from .tables import DetectionTables

_GALLERY = 18
_CARD = 160  # Pixels each way.
_CONTEXT = 2.2  # A card's side, in the longer sides of its box.
_NEAR = 0.1  # The least IoU at which a wrong detection is put down to an object.
_YELLOW = (255, 214, 0)


def report(result: DetectionTables) -> str:
    about = (
        "A detection is right if it has the class of a labelled box that no better one took, and "
        "an IoU of 0.5 or more with it. The figures hold only for images that the detector did "
        "not learn from. Every detection is in detections.csv, and every labelled box in "
        "objects.csv. "
    )
    return page(
        result.KIND,
        f"Detector accuracy on {as_text(result.data.source.resolve().name)}",
        about + " ".join(result.data.notes),
        result.verdict,
        [_classes(result), _misses(result), _false_alarms(result)],
    )


def _classes(result: DetectionTables) -> Section:
    rows = [
        (
            row["label"] or "objects",
            f"{row['objects']:,}",
            f"{row['found']:,}",
            "" if row["ap"] is None else f"{row['ap']:.3f}",
            *("" if row[name] is None else f"{row[name]:.1%}" for name in ("precision", "recall")),
        )
        for row in result.summary
    ]
    titles = ("Class", "Objects", "Found", "Average precision", "Precision", "Recall")
    return Section(
        "Classes",
        "Precision is the fraction of detections that are right, and recall that of objects that "
        f"are found. Found, precision, recall and the dots are at the default threshold of "
        f"{THRESHOLD}. Average precision covers every threshold.",
        [Table(titles, rows), _curves(result)],
    )


def _curves(result: DetectionTables) -> list[Any]:
    views = (("recall", "precision"), ("threshold", "precision"), ("threshold", "recall"))
    charts = [new_chart("", x.title(), y.title(), (3.5, 3)) for x, y in views]
    styles = itertools.cycle(itertools.product(DASHES, COLOURS))
    for row, (dashes, colour) in zip(result.summary, styles, strict=False):
        if row["objects"]:
            scores, right = result.ranked(row["label"])
            precision, recall = precision_recall(right, row["objects"])
            curve = {"threshold": scores, "precision": precision, "recall": recall}
            default = row | {"threshold": THRESHOLD}
            for axes, (x, y) in zip(charts, views, strict=True):
                name = row["label"] or "objects"
                axes.plot(curve[x], curve[y], color=colour, linestyle=dashes, label=f" {name}")
                axes.scatter(default[x], default[y], color=colour)
                axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
    return [*map(chart, charts), legend(charts[0])]


def _misses(result: DetectionTables) -> Section:
    missed = [row for row in result.objects if (row["score"] or 0) < THRESHOLD]
    missed.sort(key=lambda row: row["score"] or 0)

    def caption(row: dict[str, Any]) -> str:
        return "never found" if row["score"] is None else f"scores only {row['score']:.2f}"

    return Section(
        "The worst misses",
        f"Objects missed at the default threshold: {len(missed):,}. Each is yellow, and the "
        "detections round it are green if right and red if wrong.",
        [_gallery(result, missed, caption)],
    )


def _false_alarms(result: DetectionTables) -> Section:
    wrong = [r for r in result.detections if r["outcome"] == "wrong" and r["score"] >= THRESHOLD]

    def caption(row: dict[str, Any]) -> str:
        truths = [other for other in result.objects if other["image"] == row["image"]]
        overlaps = iou(_boxes([row]), _boxes(truths))
        if overlaps.max(initial=0) < _NEAR:
            return f"{row['score']:.2f}, on nothing labelled"
        nearest, overlap = truths[overlaps.argmax()]["label"], overlaps.max()
        if overlap < MIN_IOU:
            return f"{row['score']:.2f}, IoU only {overlap:.2f}"
        return f"{row['score']:.2f}, " + (
            "a repeat" if nearest == row["label"] else f"is {nearest}"
        )

    return Section(
        "The worst false alarms",
        f"Wrong detections at the default threshold: {len(wrong):,}. Each is red, and the labelled "
        "boxes round it are yellow. One that shows a real object is a gap in the labels.",
        [_gallery(result, wrong, caption)],
    )


def _gallery(
    result: DetectionTables, rows: Rows, caption: Callable[[dict[str, Any]], str]
) -> list[Any]:
    """The first of each class in turn, so that a common class does not crowd out the others."""
    by_class = defaultdict(list)
    for row in rows:
        by_class[row["label"]].append(row)
    turns = filter(None, itertools.chain(*itertools.zip_longest(*by_class.values())))
    cards = []
    for row in sorted(itertools.islice(turns, _GALLERY), key=lambda row: row["label"]):
        text = f"{row['label']}: {caption(row)}".removeprefix(": ")
        cards.append(picture(_card(result, row), f"{text}. {as_text(row['image'].name)}"))
    return cards


def _card(result: DetectionTables, row: dict[str, Any]) -> Array:
    """A miss among the detections near it, or a false alarm among the labelled boxes."""
    if "outcome" in row:
        others, colour = result.objects, RED
    else:
        others, colour = [r for r in result.detections if r["score"] >= THRESHOLD], _YELLOW
    box = _boxes([row])[0]
    others = [other for other in others if other["image"] == row["image"]]
    others = list(itertools.compress(others, iou(box, _boxes(others)) >= _NEAR))
    colours = [{"wrong": RED, None: _YELLOW}.get(other.get("outcome"), GREEN) for other in others]

    side = round(_CONTEXT * (box[2:] - box[:2]).max())
    left, top = np.rint((box[:2] + box[2:] - side) / 2).astype(int).tolist()
    whole = Image.fromarray(displayable(Picture(row["image"])))
    crop = whole.transform(
        (side, side), Image.Transform.AFFINE, (1, 0, left, 0, 1, top), fillcolor="#eee"
    )
    corners = (corners_of(_boxes([row, *others])) - [left, top]) * (_CARD / side)
    return draw_outlines(np.array(crop.resize((_CARD, _CARD))), corners, (), [colour, *colours])


def _boxes(rows: Rows) -> Floats:
    return np.array([[row[name] for name in CORNERS] for row in rows], float).reshape(-1, 4)
