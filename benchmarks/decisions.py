"""Saying yes and no: recall, precision and refusals on screens, parts and objects."""

import cv2
import numpy as np
from PIL import Image
from scipy.ndimage import label

import regioncov as rc
from regioncov.studies.evaluation.decisions import Judged, judge, rates

from .inputs import moved_box, warped
from .rivals import NINE_SCALES

NEEDS_DATA = True
# For each set: the limit, and the scales and angles that a user would give to matchTemplate.
SETS = {
    "screens": (None, NINE_SCALES, [0]),
    "parts": (None, [1], range(0, 360, 5)),
    "objects": (1, 1.15 ** np.arange(-8, 5), [0]),
}
USUAL_THRESHOLD = 0.8  # That of OpenCV's tutorial.
LOWEST_THRESHOLD = 0.3
LONGEST_SIDE = 1280  # Larger pictures are reduced, which matchTemplate needs to try every angle.


def read(path):
    return np.array(Image.open(path).convert("RGB"))


def mask_of(path):
    """An example's alpha, or all but the pure black that an icon was cut out on. None is all."""
    pixels = np.array(Image.open(path).convert("RGBA"))
    if pixels[..., 3].min() < 255:
        return pixels[..., 3].copy()
    black = label(~pixels[..., :3].any(axis=2))[0]
    corners = black[[0, 0, -1, -1], [0, -1, 0, -1]]
    return np.where(np.isin(black, corners), 0, 255).astype(np.uint8) if corners.all() else None


def resized(pixels, scale):
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=method)


def peaks(example, mask, picture):
    """The boxes and scores of the correlation's local maxima."""
    height, width = example.shape[:2]
    if height > picture.shape[0] or width > picture.shape[1]:
        return
    scores = cv2.matchTemplate(picture, example, cv2.TM_CCOEFF_NORMED, mask=mask)
    scores[~(np.abs(scores) < 1.001)] = 0  # With a mask, flat windows divide by zero.
    highest = cv2.dilate(scores, np.ones((height // 4 + 1, width // 4 + 1), np.uint8))
    for y, x in np.argwhere((scores == highest) & (scores >= LOWEST_THRESHOLD)):
        yield (x, y, x + width, y + height), float(scores[y, x])


def template_matches(case, limit, scales, angles):
    """matchTemplate at each pose, and then OpenCV's non-maximum suppression."""
    example, mask, picture = read(case.example), mask_of(case.example), read(case.image)
    factor = min(1, LONGEST_SIDE / max(picture.shape)) if len(angles) > 1 else 1
    picture = resized(picture, factor)
    boxes, scores = [], []
    for angle in angles:
        turned, matrix = warped(picture, 1, -angle) if angle else (picture, np.eye(2, 3))
        back = cv2.invertAffineTransform(matrix) / factor
        for scale in factor * np.array(scales):
            counted = None if mask is None else resized(mask, scale)
            for box, score in peaks(resized(example, scale), counted, turned):
                boxes.append(moved_box(box, back))
                scores.append(score)
    boxes = np.reshape(boxes, (-1, 4))
    sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    kept = list(cv2.dnn.NMSBoxes(sized.tolist(), scores, 0, 0.3))[:limit]
    outcomes = judge(boxes[kept], case.truths, case.optional)
    return Judged(len(case.truths), [scores[index] for index in kept], outcomes)


def f1(shares):
    recall, precision = shares["recall"], shares["precision"]
    return 2 * recall * precision / (recall + precision) if recall else 0


def show(name, method, threshold, shares):
    figures = (shares[key] for key in ("recall", "precision", "refused"))
    cells = " | ".join("" if share is None else f"{share:.3f}" for share in figures)
    print(f"| {name} | {method} | {threshold:.2f} | {cells} |", flush=True)


def run(data):
    print("| Set | Method | Threshold | Recall | Precision | Refused |")
    for name, (limit, scales, angles) in SETS.items():
        with rc.threads(2):
            result = rc.evaluate(data / name / "cases.csv", methods="cells", noise=0, limit=limit)
        show(name, "`find`", result.summary[0]["threshold"], result.summary[0])
        searches = [template_matches(case, limit, scales, angles) for case in result.cases]
        show(name, "`matchTemplate`", USUAL_THRESHOLD, rates(searches, USUAL_THRESHOLD))
        # Chosen on the answers, which flatters the rival.
        best = max(np.arange(LOWEST_THRESHOLD, 1, 0.01), key=lambda t: f1(rates(searches, t)))
        show(name, "`matchTemplate`, at its best F1", best, rates(searches, best))
