"""Reading an inventory: all of a screenshot's icons as named examples, in one search."""

import time
from collections import defaultdict

import numpy as np

import regioncov as rc
from regioncov.media.boxes import iou
from scripts.matcher_cases.labelled import box_of, read_rows

from .measuring import duration

NEEDS_DATA = True
NAMES, SINGLE_STRIDE = 20, 4


def inventories(folder):
    """For each screenshot, each icon's boxes."""
    found = defaultdict(lambda: defaultdict(list))
    for row in read_rows(folder / "cases.csv"):
        if row["group"] == "game":
            found[row["image"]][row["example"]] += [box_of(row)] if row["x0"] else []
    return found


def timed(example, picture):
    started = time.process_time()
    rc.find(example, picture, limit=None)
    return time.process_time() - started


def run(data):
    folder, right, ones, twenties = data / "screens", [], [], []
    for image, icons in inventories(folder).items():
        picture = rc.read_image(folder / image)
        examples = {name: rc.read_image(folder / name) for name in icons}
        found = rc.find(examples, picture, limit=None)
        for name, boxes in icons.items():
            own = found.xyxy[found.label == name]
            right.append(len(own) == len(boxes) and all(iou(own, b).max() > 0.5 for b in boxes))
        first = dict(list(examples.items())[:NAMES])
        ones += [timed(example, picture) for example in list(first.values())[::SINGLE_STRIDE]]
        twenties.append(timed(first, picture))
    one, twenty = np.mean(ones), np.mean(twenties)
    print(f"| Icons with exactly their right answer | {sum(right)} of {len(right)} |")
    print(f"| One name | {duration(one)} |")
    print(f"| {NAMES} names | {duration(twenty)} ({twenty / one:.1f} times one) |")
