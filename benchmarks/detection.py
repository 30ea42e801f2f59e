"""Licence plates in five folds: the top box, ROC curves under changes, and speed."""

import functools
import time

import cv2
import numpy as np
from matplotlib.figure import Figure
from sklearn.model_selection import KFold

import regioncov as rc
from regioncov.learn import Detector
from regioncov.media.boxes import iou

from .inputs import mosaic
from .measuring import cpu_seconds, duration, save_figure

NEEDS_DATA = True


def noisy(picture, box):
    noise = np.random.default_rng(0).normal(0, 15, picture.shape)
    return np.clip(picture + noise, 0, 255).astype(np.uint8), box


def turned(picture, box):
    """About the plate's centre, so that its box stays."""
    matrix = cv2.getRotationMatrix2D(box.reshape(2, 2).mean(axis=0).tolist(), 7, 1)
    return cv2.warpAffine(
        picture, matrix, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
    ), box


CHANGES = {
    "as taken": lambda picture, box: (picture, box),
    "noise of 15 in 255": noisy,
    "dimmed to 40%": lambda picture, box: ((picture * 0.4).astype(np.uint8), box),
    "turned 7 degrees": turned,
}


def run(data):
    table = rc.read_boxes(data / "plates/boxes.csv")
    pictures, boxes = list(map(rc.read_image, table.images)), np.array(table.boxes)
    results = {name: [] for name in CHANGES}
    for train, test in KFold(5, shuffle=True, random_state=1).split(pictures):
        started = time.process_time()
        detector = Detector().fit([pictures[i] for i in train], boxes[train])
        training = time.process_time() - started
        for name, change in CHANGES.items():
            for picture, box in (change(pictures[i], boxes[i, 0]) for i in test):
                found = detector.find(picture, threshold=0)
                results[name].append((found.score, iou(found.xyxy, box) >= 0.5))
    axes = Figure((5.6, 3.8)).subplots()
    print("| Pictures | Top box right | Found by default | False alarms a picture |")
    for name, searches in results.items():
        scores, right = map(np.concatenate, zip(*searches, strict=True))
        order, count = np.argsort(-scores), len(searches)
        axes.step(np.cumsum(~right[order]) / count, np.cumsum(right[order]) / count, label=name)
        top, passed = np.mean([hits[0] for _, hits in searches]), scores >= 0.5
        found, alarms = right[passed].sum() / count, (~right[passed]).sum() / count
        print(f"| {name} | {top:.1%} | {found:.1%} | {alarms:.2f} |")
    axes.set(
        xscale="log",
        xlim=(0.005, 10),
        ylim=(0.5, 1),
        xlabel="False alarms a picture",
        ylabel="Plates found",
    )
    axes.legend(loc="lower right")
    axes.grid(alpha=0.3)
    save_figure(axes.figure, "plates-roc.png")
    print(f"| Training on {len(train)} pictures | {duration(training)} |")
    for size in ((1280, 720), (4000, 3000)):
        taken = cpu_seconds(functools.partial(detector.find, mosaic(*size)))
        print(f"| Scanning {size[0]} x {size[1]} | {duration(taken)} |")
