"""Accuracy on the Best-Buddies pairs: the area under the success curve, and absent objects."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

import regioncov as rc
from regioncov.media.boxes import iou
from regioncov.media.csv_writer import write_table
from regioncov.media.tables import Column, read_boxes
from regioncov.studies.statistics import successes

from .rivals import match_template

NEEDS_DATA = True
FIXED = {"scales": [1], "angles": [0]}
CORNERS = ("ex0", "ey0", "ex1", "ey1", "x0", "y0", "x1", "y1")


def report(case, table, method="cells", **options):
    result = rc.evaluate(table, methods=method, metrics="riemann", noise=0, **options)
    row = result.summary[0]
    print(
        f"| {case} | {row['auc']:.3f} | {row['auc_low']:.2f} to {row['auc_high']:.2f} |", flush=True
    )
    return result.runs


def table_of(folder, cases):
    """Write cases of (example, its box, picture, true box, group) as a table.

    A true box of None says that the example is absent.
    """
    blank = [None] * 4
    rows = [
        {"example": Path(example).absolute(), "image": Path(image).absolute(), "group": group}
        | dict(zip(CORNERS, [*(box or blank), *(blank if truth is None else truth)], strict=True))
        for example, box, image, truth, group in cases
    ]
    write_table(rows, Path(folder, "cases.csv"))
    return Path(folder, "cases.csv")


def rescaled(rows, folder):
    for index, (row, power) in enumerate(
        zip(rows, np.random.default_rng(0).uniform(-1, 1, len(rows)), strict=True)
    ):
        method = cv2.INTER_AREA if power < 0 else cv2.INTER_CUBIC
        picture = cv2.resize(
            cv2.imread(str(row.pictures[1])), None, fx=2**power, fy=2**power, interpolation=method
        )
        cv2.imwrite(path := f"{folder}/{index}.bmp", picture)
        yield (
            row.pictures[0],
            row.boxes[0],
            path,
            np.multiply(row.boxes[1], 2**power),
            row.cells["group"],
        )


def from_sequences(data):
    for table in sorted(data.glob("sequences/*.csv")):
        rows = read_boxes(table)
        for start in np.linspace(3, len(rows) - 24, 15).astype(int):
            first, second = rows[start], rows[start + 20]
            yield *first.pictures, *first.boxes, *second.pictures, *second.boxes, table.stem


def strangers(rows):
    """Each example with pictures of other videos."""
    for shift in (29, 47, 73):
        for row, other in zip(rows, rows[shift:] + rows[:shift], strict=True):
            # Videos that share a scene, such as Singer1 and Singer2, start with the same letters.
            if row.cells["group"][:4].lower() != other.cells["group"][:4].lower():
                yield row.pictures[0], row.boxes[0], other.pictures[1], None, row.cells["group"]


def example_of(row):
    x0, y0, x1, y1 = np.maximum(np.rint(row.boxes[0]), 0).astype(int)
    return rc.read_image(row.pictures[0])[y0:y1, x0:x1]


def run(data):
    table = data / "pairs/cases.csv"
    rows = read_boxes(table, (Column("example", CORNERS[:4]), Column()))
    overlaps = [
        iou(match_template(example_of(r), rc.read_image(r.pictures[1]), [1]), r.boxes[1])
        for r in rows
    ]
    print(f"| `matchTemplate`, own size | {successes(overlaps).mean():.3f} | |")
    with rc.threads(2), tempfile.TemporaryDirectory() as folder:
        report("`classic`, own size and upright", table, "classic", **FIXED)
        report("`cells`, own size and upright", table, **FIXED)
        report("The same with `box`", table, context=True, **FIXED)
        runs = report("`cells`, any size and angle", table)
        report("The same, pictures rescaled by 0.5 to 2", table_of(folder, rescaled(rows, folder)))
        report(
            "90 pairs cut from six sequences, own size and upright",
            table_of(folder, from_sequences(data)),
            **FIXED,
        )
        absent = rc.evaluate(table_of(folder, strangers(rows)), methods="cells", noise=0)
    kept = np.mean([run["right"] for run in runs if run["iou"] > 0.5])
    alarms = 1 - absent.summary[0]["refused"]
    print(f"| Right matches that pass the default threshold | {kept:.1%} | |")
    print(f"| Matches in {len(absent.cases)} searches for an absent object | {alarms:.1%} | |")
