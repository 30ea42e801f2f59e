"""Accuracy on the Best-Buddies pairs, as the area under the success curve."""

import csv

import numpy as np

import regioncov as rc
from regioncov.media.boxes import iou

from .rivals import match_template

NEEDS_DATA = True


def run(data):
    folder, overlaps = data / "pairs", {"classic": [], "OpenCV": []}
    with (folder / "cases.csv").open() as table:
        for row in csv.DictReader(table):
            x0, y0, x1, y1 = (max(0, round(float(row[k]))) for k in ("ex0", "ey0", "ex1", "ey1"))
            example = rc.read_image(folder / row["example"])[y0:y1, x0:x1]
            picture = rc.read_image(folder / row["image"])
            truth = [float(row[k]) for k in ("x0", "y0", "x1", "y1")]
            found = rc.find(example, picture, method="classic", scales=[1], angles=[0], threshold=0)
            overlaps["classic"].append(iou(found.xyxy[0], truth))
            overlaps["OpenCV"].append(iou(match_template(example, picture, [1]), truth))
    for name, values in overlaps.items():
        print(f"| {name} | {(np.array(values)[:, None] > np.arange(20) / 20).mean():.3f} |")
