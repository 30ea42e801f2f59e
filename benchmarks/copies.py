"""Mixed originals, their distractors, and changed copies of them."""

import csv

import cv2
import numpy as np
from PIL import Image

from .inputs import recompressed, warped


def collection(data):
    """One picture for each video, object, person or material; and the other textures."""
    with (data / "pairs/cases.csv").open() as table:
        videos = {row["group"]: data / "pairs" / row["image"] for row in csv.DictReader(table)}
    objects = {path.name.split("-")[0]: path for path in sorted(data.glob("eth80/*/*"))}
    people = {path.parent: path for path in sorted(data.glob("orl/*/*"))}
    textures = sorted(data.glob("kth-tips/*/*"))
    materials = {path.parent: path for path in textures}
    originals = [path for group in (videos, objects, people, materials) for path in group.values()]
    for pattern in ("portraits/*.jpg", "plates/*.jpg", "set12/*", "set5/*"):
        originals += sorted(data.glob(pattern))
    return originals, [path for path in textures if path not in materials.values()]


def _turned(picture, rng):
    """On a larger black canvas, on the same canvas, or cut to the middle, by chance."""
    turned = Image.fromarray(warped(picture, 1, rng.uniform(0, 360))[0])
    middle = (int(0.7 * min(picture.shape[:2])),) * 2
    width, height = [turned.size, picture.shape[1::-1], middle][rng.integers(3)]
    left, top = (turned.width - width) // 2, (turned.height - height) // 2
    return np.asarray(turned.crop((left, top, left + width, top + height)))


def _cropped(picture, rng):
    size = np.rint(0.7 * np.array(picture.shape[:2])).astype(int)
    top, left = rng.integers(0, picture.shape[:2] - size + 1)
    return picture[top : top + size[0], left : left + size[1]]


def _rescaled(picture, rng):
    scale = rng.choice([0.25, 0.5, 2])
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _in_hsv(channel):
    def change(picture, rng):
        hsv = cv2.cvtColor(picture.astype(np.float32) / 255, cv2.COLOR_RGB2HSV)
        hsv[..., channel] = np.clip(hsv[..., channel] + rng.choice([-0.2, 0.2]), 0, 1)
        return (255 * cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)).round().astype(np.uint8)

    return change


def _noisy(picture, rng):
    return np.clip(picture + 25.5 * rng.standard_normal(picture.shape, np.float32), 0, 255).astype(
        np.uint8
    )


CHANGES = {
    "Any rotation": _turned,
    "Mirror": lambda picture, _: picture[:, ::-1],
    "Rescaled by 0.25, 0.5 or 2": _rescaled,
    "Cropped anywhere to 70% a side": _cropped,
    "Blur, sigma 4": lambda picture, _: cv2.GaussianBlur(picture, (0, 0), 4),
    "Noise, sigma 0.1": _noisy,
    "JPEG quality 20": lambda picture, _: recompressed(picture, 20),
    "Brightness by 0.2": _in_hsv(2),
    "Saturation by 0.2": _in_hsv(1),
}
