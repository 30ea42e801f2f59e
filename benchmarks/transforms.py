"""Crops found, with IoU 0.7, after the picture is rescaled, turned, relit and recompressed."""

import time

import numpy as np
from PIL import Image

import regioncov as rc
from regioncov.media.boxes import iou

from .inputs import boxes, moved_box, photographs, recompressed, warped
from .measuring import duration
from .rivals import match_template, match_template_turned, sift

SCALES = 2 ** np.linspace(-1, 1, 9)
METHODS = {
    "regioncov": lambda example, picture: next(iter(rc.find(example, picture).xyxy), (0, 0, 1, 1)),
    "SIFT": sift,
    "`matchTemplate`, nine scales": lambda *pair: match_template(*pair, SCALES),
    "`matchTemplate`, nine scales and 24 angles": lambda *pair: match_template_turned(
        *pair, SCALES
    ),
}
SLOW_STRIDE = 7  # The last method gets only some of the cases.


def cases(pictures, count):
    rng = np.random.default_rng(7)
    for index in range(count):
        picture = pictures[index % len(pictures)]
        crops = (
            (b, picture[b[1] : b[3], b[0] : b[2]]) for b in boxes(picture, 200, (48, 113), index)
        )
        box, example = next(pair for pair in crops if pair[1].mean(axis=2).std() > 20)
        changed, matrix = warped(picture, 2 ** rng.uniform(-1, 1), rng.uniform(0, 360))
        light = (
            rng.uniform(0.6, 1.2)
            * rng.uniform(0.92, 1.08, 3)
            * (changed / 255) ** rng.uniform(0.75, 1.3)
        )
        changed = np.clip(255 * light + rng.uniform(-15, 15), 0, 255).astype(np.uint8)
        yield (
            example.copy(),
            recompressed(changed, int(rng.integers(40, 86))),
            moved_box(box, matrix),
        )


def run(data):
    images = [Image.fromarray(picture) for picture in photographs()]
    if data:
        images += [
            Image.open(path).convert("RGB") for path in sorted(data.glob("plates/*.jpg"))[2::5]
        ]
    for image in images:
        image.thumbnail((640, 640))
    chosen = list(cases([np.array(image) for image in images], 160))
    for name, method in METHODS.items():
        share = chosen[::SLOW_STRIDE] if "angles" in name else chosen
        started = time.perf_counter()
        found = np.mean(
            [iou(method(example, picture), box) > 0.7 for example, picture, box in share]
        )
        each = duration((time.perf_counter() - started) / len(share))
        print(f"| {name} | {found:.1%} of {len(share)} | {each} |", flush=True)
