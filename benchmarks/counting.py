"""Finding and counting things of a kind from three examples, beside `matchTemplate`."""

import time
from functools import partial

import cv2
import numpy as np
import skimage.data
from scipy.ndimage import binary_fill_holes
from skimage import filters, measure, morphology

import regioncov as rc
from scripts.matcher_cases import kinds
from scripts.matcher_cases.case import crop, photograph_paths
from scripts.matcher_fit.alike import Counted

from .decisions import peaks
from .measuring import duration

NEEDS_DATA = True
UNSEEN_CUTOUTS = ("pear", "tomato", "dog", "horse")
SCENES = 60


def smears(data):
    for path, classes in kinds.read_smears(data):
        if len(boxes := classes["RBC"]) >= kinds.WELL_LABELLED:
            picture = rc.read_image(path)
            examples = [crop(picture, box) for box in kinds.whole_ones(boxes, picture)[:3]]
            yield kinds.Kind("", "", examples, picture, boxes)


def coins():
    """Labelled by their edges. Each three neighbours in turn are the examples."""
    picture = skimage.data.coins()
    edges = morphology.closing(filters.sobel(picture) > 0.06, morphology.disk(1))
    solid = morphology.opening(binary_fill_holes(edges), morphology.disk(9))
    boxes = np.array([region.bbox for region in measure.regionprops(measure.label(solid))])
    boxes = boxes[:, [1, 0, 3, 2]].astype(float)
    assert len(boxes) == 24
    for three in boxes.reshape(-1, 3, 4):
        yield kinds.Kind(
            "", "", [crop(picture, np.add(box, [-2, -2, 2, 2])) for box in three], picture, boxes
        )


def made_scenes(data):
    def cutouts(*arguments):
        return kinds.cutouts(*arguments, UNSEEN_CUTOUTS)

    make = partial(kinds.made_scene, data, photograph_paths(data), families=[cutouts])
    return [case for seed in range(SCENES) for case in make(kinds.SCENES + seed) if len(case.boxes)]


def ours(case):
    found = rc.find(case.examples, case.picture, alike=True, limit=None)
    return found.corners, found.score


def template_matches(case):
    found = [peak for example in case.examples for peak in peaks(example, None, case.picture)]
    boxes, scores = np.reshape([box for box, _ in found], (-1, 4)), [score for _, score in found]
    sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    kept = list(cv2.dnn.NMSBoxes(sized.tolist(), scores, 0, 0.3))
    return boxes[kept][:, [[0, 1], [2, 1], [2, 3], [0, 3]]].astype(float), np.take(scores, kept)


def figures(cases, results, threshold):
    """F1, the share of counts that are within 10% or one thing, and the total over the truth."""
    counts = []
    for case, (corners, scores) in zip(cases, results, strict=True):
        truth = Counted("", "", case.boxes, case.may_rotate, None)
        right = truth.are_right(corners[scores >= threshold])
        counts.append((len(case.boxes), len(right), right.sum()))
    there, found, right = np.transpose(counts)
    near = np.abs(found - there) <= np.maximum(0.1 * there, 1)
    return 2 * right.sum() / (there + found).sum(), near.mean(), found.sum() / there.sum()


def run(data):
    print("| Pictures | Method | F1 | Counts within 10% | Total count | Time |")
    sets = {"Red cells": smears(data), "Coins": coins(), "Cut-outs": made_scenes(data)}
    for title, cases in ((title, list(cases)) for title, cases in sets.items()):
        for name, method in {"`find`": ours, "`matchTemplate`": template_matches}.items():
            method(cases[0])
            started = time.process_time()
            results = [method(case) for case in cases]
            each = duration((time.process_time() - started) / len(cases))
            # The rival's threshold is chosen on the answers, which flatters it.
            thresholds = [0] if method is ours else np.arange(0.3, 0.95, 0.02)
            best = max(figures(cases, results, threshold) for threshold in thresholds)
            shown = "{:.3f} | {:.0%} | {:.0%}".format(*best)
            print(f"| {title}, {len(cases)} | {name} | {shown} | {each} |", flush=True)
