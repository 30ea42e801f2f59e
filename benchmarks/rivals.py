"""OpenCV's ways of finding an example. Each returns an upright box."""

import cv2
import numpy as np

from .inputs import moved_box, warped

NINE_SCALES = 1.15 ** np.arange(-4, 5)


def match_template(example, picture, scales=NINE_SCALES, turns=(0,), mask=None):
    return best_template_match(example, picture, scales, turns, mask)[1]


def best_template_match(example, picture, scales, turns, mask=None):
    best, box = -np.inf, (0, 0, 1, 1)
    for scale in scales:
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        resized = cv2.resize(example, None, fx=scale, fy=scale, interpolation=method)
        for turn in turns:
            template = np.ascontiguousarray(np.rot90(resized, turn))
            height, width = template.shape[:2]
            if height <= picture.shape[0] and width <= picture.shape[1]:
                used = None if mask is None else cv2.resize(np.rot90(mask, turn), (width, height))
                scores = cv2.matchTemplate(picture, template, cv2.TM_CCOEFF_NORMED, mask=used)
                _, score, _, (x, y) = cv2.minMaxLoc(scores)
                if score > best:
                    best, box = score, (x, y, x + width, y + height)
    return best, box


def match_template_turned(example, picture, scales=NINE_SCALES, step=15):
    """Every `step` degrees, by turning the picture, so that no template needs a mask."""
    best, box = -np.inf, (0, 0, 1, 1)
    for angle in range(0, 360, step):
        turned, matrix = warped(picture, 1, -angle)
        score, found = best_template_match(example, turned, scales, [0])
        if score > best:
            best, box = score, moved_box(found, cv2.invertAffineTransform(matrix))
    return box


def sift(example, picture):
    return best_sift_match(example, picture)[1]


def best_sift_match(example, picture):
    """Lowe's ratio test, then RANSAC's inliers and box. Doubling the example finds more points."""
    detector = cv2.SIFT_create(contrastThreshold=0.02)
    doubled = cv2.resize(example, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    (own, own_vectors), (points, vectors) = (
        detector.detectAndCompute(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None)
        for image in (doubled, picture)
    )
    pairs = cv2.BFMatcher().knnMatch(own_vectors, vectors, k=2) if own and len(points) > 1 else []
    good = [first for first, second in pairs if first.distance < 0.8 * second.distance]
    if len(good) > 1:
        sources = (np.array([own[match.queryIdx].pt for match in good]) + 0.5) / 2
        targets = np.array([points[match.trainIdx].pt for match in good]) + 0.5
        matrix, inliers = cv2.estimateAffinePartial2D(sources, targets)
        if matrix is not None:
            return int(inliers.sum()), moved_box((0, 0, *example.shape[1::-1]), matrix)
    return 0, (0, 0, 1, 1)
