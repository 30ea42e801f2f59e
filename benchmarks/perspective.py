"""The corners of 200 px examples seen at a slant, beside SIFT with MAGSAC."""

import time

import cv2
import numpy as np
from PIL import Image

import regioncov as rc
from scripts.matcher_cases.case import at_a_slant, noisy

from .inputs import photographs, recompressed
from .measuring import duration

NEEDS_DATA = True
SIDE, PER_VIEW, WARPED = 200, 15, 60
NEAR_PIXELS = 3
SQUARE = np.array([[0, 0], [SIDE, 0], [SIDE, SIDE], [0, SIDE]], np.float32)


def is_inside(corners, picture):
    return ((corners > 0) & (corners < picture.shape[1::-1])).all()


def some_square(picture, random):
    x, y = random.integers(0, np.subtract(picture.shape[1::-1], SIDE))
    return picture[y : y + SIDE, x : x + SIDE].copy(), np.array([x, y, x + SIDE, y + SIDE])


def graffiti(folder, random):
    first = rc.read_image(folder / "1.jpg")
    for view in range(2, 6):
        picture, count = rc.read_image(folder / f"{view}.jpg"), 0
        homography = np.loadtxt(folder / f"1-to-{view}.txt")  # Between the centres of pixels.
        while count < PER_VIEW:
            example, box = some_square(first, random)
            corners = cv2.perspectiveTransform((SQUARE + box[:2] - 0.5)[None], homography)[0] + 0.5
            if is_inside(corners, picture):
                count += 1
                yield example, picture, corners


def warped(random):
    """The bundled photographs, which the fit does not see, at up to 50 degrees."""
    pictures = [np.array(Image.fromarray(p).resize((800, 600))) for p in photographs()]
    count = 0
    while count < WARPED:
        picture = pictures[random.integers(len(pictures))]
        example, box = some_square(picture, random)
        seen, corners = at_a_slant(picture, box, random, 50)
        if example.mean(axis=2).std() > 20 and is_inside(corners, seen):
            count += 1
            yield example, recompressed(noisy(seen * random.uniform(0.7, 1.1), 2, random)), corners


def ours(example, picture):
    return next(iter(rc.find(example, picture).corners), None)


def sift_with_magsac(example, picture):
    detector = cv2.SIFT_create()
    (own, queries), (seen, known) = (
        detector.detectAndCompute(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), None)
        for pixels in (example, picture)
    )
    if min(len(own), len(seen)) < 4:
        return None
    pairs = cv2.BFMatcher().knnMatch(queries, known, k=2)
    good = [best for best, second in pairs if best.distance < 0.8 * second.distance]
    if len(good) < 4:
        return None
    source = np.float32([own[match.queryIdx].pt for match in good])
    target = np.float32([seen[match.trainIdx].pt for match in good])
    homography, _ = cv2.findHomography(source, target, cv2.USAC_MAGSAC, 3.0)
    if homography is None:
        return None
    return cv2.perspectiveTransform(SQUARE[None] - 0.5, homography)[0] + 0.5


def run(data):
    random = np.random.default_rng(16)
    sets = {
        "`graf`, views 2 to 5": list(graffiti(data / "viewpoints/graf", random)),
        "Warped photographs": list(warped(random)),
    }
    print(f"| Pictures | Method | Within {NEAR_PIXELS} px | Median time | Mean time |")
    for title, cases in sets.items():
        for name, method in {"`find`": ours, "SIFT with MAGSAC": sift_with_magsac}.items():
            method(*cases[0][:2])
            near, times = [], []
            for example, picture, corners in cases:
                started = time.process_time()
                found = method(example, picture)
                times.append(time.process_time() - started)
                error = np.inf if found is None else np.hypot(*(found - corners).T).mean()
                near.append(error < NEAR_PIXELS)
            spent = " | ".join(duration(middle(times)) for middle in (np.median, np.mean))
            print(
                f"| {title} | {name} | {np.mean(near):.1%} of {len(near)} | {spent} |", flush=True
            )
