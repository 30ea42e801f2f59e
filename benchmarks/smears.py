"""Three classes of blood cell in five folds, scored also by pycocotools; the cost of classes."""

import contextlib
import copy
import io
import tempfile
import time
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.model_selection import KFold

import regioncov as rc
from regioncov.learn import Detector
from regioncov.media.annotations.writing import Detections, write_coco

from .measuring import duration

NEEDS_DATA = True


def pycocotools_ap(detector, tested):
    """For each class, from the COCO files that we write."""
    pictures = zip(tested.images, tested.boxes, tested.labels, strict=True)
    truths = {path: Detections(b, labels, np.ones(len(b))) for path, b, labels in pictures}
    searches = {path: detector.find(path, threshold=0) for path in tested.images}
    found = {path: Detections(m.xyxy, m.label, m.score) for path, m in searches.items()}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        write_coco(truths, tested.classes, Path(folder, "truth.json"))
        write_coco(found, tested.classes, Path(folder, "found.json"))
        truth, results = COCO(Path(folder, "truth.json")), COCO(Path(folder, "found.json"))
        oracle = COCOeval(truth, truth.loadRes(results.dataset["annotations"]), "bbox")
        oracle.evaluate()
        oracle.accumulate()
    return oracle.eval["precision"][0, :, :, 0, -1].mean(axis=0)


def scan_times(detectors, pictures):
    """CPU seconds a picture on one thread. They take turns, so that all meet the same load."""
    totals = dict.fromkeys(detectors, 0.0)
    with rc.threads(1):
        for picture in pictures:
            for name, detector in detectors.items():
                started = time.process_time()
                detector.find(picture)
                totals[name] += (time.process_time() - started) / len(pictures)
    return totals


def alone(detector, code):
    one = copy.copy(detector)
    one.classes_, one.cascades_ = detector.classes_[[code]], [detector.cascades_[code]]
    return one


def run(data):
    smears, figures, gaps = rc.read_boxes(data / "blood"), [], []
    for train, test in KFold(5, shuffle=True, random_state=1).split(smears.images):
        learnt, tested = smears.take(train), smears.take(test)
        detector = Detector().fit(learnt.images, learnt.boxes, learnt.labels)
        summary = rc.evaluate_detector(detector, tested).summary
        figures.append([[row[name] for name in ("ap", "precision", "recall")] for row in summary])
        gaps.append(abs(pycocotools_ap(detector, tested) - [row["ap"] for row in summary]).max())
    print("| Class | Average precision | Precision | Recall |")
    for name, (ap, precision, recall) in zip(smears.classes, np.mean(figures, 0), strict=True):
        print(f"| {name} | {ap:.3f} | {precision:.1%} | {recall:.1%} |")
    means = np.mean(figures, axis=1)[:, 0]
    print(f"| Mean | {means.mean():.3f}; by fold {means.min():.3f} to {means.max():.3f} | | |")
    print(f"| Largest difference from pycocotools | {max(gaps):.4f} |")

    detectors = {
        "Three classes": detector,
        "All the boxes as one class": Detector().fit(learnt.images, learnt.boxes),
        **{f"{name} alone": alone(detector, code) for code, name in enumerate(smears.classes)},
    }
    for name, taken in scan_times(detectors, list(map(rc.read_image, tested.images))).items():
        print(f"| {name} | {duration(taken)} |")
