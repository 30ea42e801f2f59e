"""Pictures and descriptors made from the photographs that scikit-image ships."""

import cv2
import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFont

import regioncov as rc
from regioncov.media.folders import list_classes


def photographs():
    names = [
        "astronaut",
        "coffee",
        "chelsea",
        "rocket",
        "immunohistochemistry",
        "hubble_deep_field",
    ]
    return [*(getattr(skimage.data, name)() for name in names), skimage.data.stereo_motorcycle()[0]]


def vga():
    return np.ascontiguousarray(skimage.data.stereo_motorcycle()[0][10:490, 50:690])


def mosaic(width=4000, height=3000):
    """Different parts of the photographs side by side, each turned and tinted, none enlarged."""
    rng, sources, side = np.random.default_rng(0), photographs(), 250
    picture = np.empty((height + side, width + side, 3), np.uint8)
    for y in range(0, height, side):
        for x in range(0, width, side):
            source = sources[rng.integers(len(sources))]
            top, left = rng.integers(0, np.subtract(source.shape[:2], side))
            part = np.rot90(source[top : top + side, left : left + side], rng.integers(4))
            picture[y : y + side, x : x + side] = part * rng.uniform(0.6, 1, 3)
    return np.ascontiguousarray(picture[:height, :width])


def boxes(picture, count, sides=(56, 73), seed=0):
    rng = np.random.default_rng(seed)
    size = rng.integers(*sides, (count, 2))
    start = rng.integers(0, np.subtract(picture.shape[1::-1], size))
    return np.hstack([start, start + size])


def descriptors(count, d=9, seed=0):
    """Real descriptors that every peer accepts: none is singular."""
    found = []
    for picture in photographs():
        if d > 15:  # Colour and gradients at several blurs.
            blurs = [cv2.GaussianBlur(picture, (0, 0), 0.5 * 1.7**k) for k in range(7)]
            picture = np.dstack([rc.feature_map(b, features="rgb+d1+ixx+iyy") for b in blurs])[
                ..., :d
            ]
        features = {3: "rgb", 5: "gray+d1+ixx+iyy", 9: "tuzel", 15: "all"}.get(d, "channels")
        found.append(
            rc.describe(picture, boxes(picture, count // 5 + 9, (24, 97), seed), features=features)
        )
    matrices = np.random.default_rng(seed).permutation(np.concatenate(found))
    deviations = np.sqrt(np.einsum("nii->ni", matrices)) + 1e-30
    correlations = matrices / deviations[:, :, None] / deviations[:, None, :]
    return matrices[np.linalg.eigvalsh(correlations)[:, 0] > 1e-7][:count]


def labelled(folder):
    """The paths, pictures and labels of a folder with a subfolder for each class."""
    classes = list_classes(folder)[0]
    paths = [path for members in classes.values() for path in members]
    return paths, [rc.read_image(path) for path in paths], np.array([p.parent.name for p in paths])


def recompressed(picture, quality=80):
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 1)


def warped(picture, scale, angle):
    """The whole picture rescaled and turned, and the matrix that takes its boxes there."""
    if scale < 1:
        picture = cv2.GaussianBlur(picture, (0, 0), 0.4 * (scale**-2 - 1) ** 0.5 + 0.01)
    matrix = cv2.getRotationMatrix2D((0, 0), angle, scale)
    bounds = moved_box((0, 0, *picture.shape[1::-1]), matrix)
    matrix[:, 2] = -bounds[:2]
    between_centers = matrix.copy()
    between_centers[:, 2] += matrix[:, :2] @ [0.5, 0.5] - 0.5
    size = np.ceil(bounds[2:] - bounds[:2] - 1e-6).astype(int).tolist()
    return cv2.warpAffine(picture, between_centers, size, flags=cv2.INTER_CUBIC), matrix


def moved_box(box, matrix):
    corners = np.array([[x, y, 1] for x in box[::2] for y in box[1::2]]) @ matrix.T
    return np.concatenate([corners.min(axis=0), corners.max(axis=0)])


def screenshot(width=3840, height=2160):
    """Rows of labels, each beside its own 24 px icon; and the box of one icon."""
    rng, image = np.random.default_rng(0), Image.new("RGB", (width, height), (243, 244, 246))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(15)
    for y in range(8, height - 40, 40):
        for x in range(8, width - 200, 200):
            icon = Image.new("RGB", (96, 96), (243, 244, 246))
            for _ in range(2):
                corners, colour = (
                    rng.integers(4, 92, 8).tolist(),
                    tuple(rng.integers(20, 220, 3).tolist()),
                )
                ImageDraw.Draw(icon).polygon(corners, colour)
            image.paste(icon.reduce(4), (x, y))
            pen.text((x + 32, y + 3), f"Document {rng.integers(10**5)}.txt", (30, 30, 30), font)
    return np.array(image), (2408, 1208, 2432, 1232)
