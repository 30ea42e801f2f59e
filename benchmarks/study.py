"""The study's time for each transformed picture, beside a plain OpenCV and NumPy pipeline."""

import cv2
import numpy as np

import regioncov as rc
from regioncov.studies.study.transforms import TRANSFORMS

from .inputs import photographs
from .measuring import compare, seconds

SQUARE = np.s_[67:386, 67:386]


def plain_descriptor(square):
    grey = cv2.cvtColor(square, cv2.COLOR_RGB2GRAY)
    orders = [(1, 0, 8), (0, 1, 8), (2, 0, 4), (0, 2, 4), (1, 1, 4)]
    ix, iy, *second = (np.abs(cv2.Sobel(grey, -1, x, y, scale=1 / unit)) for x, y, unit in orders)
    edge = cv2.cartToPolar(ix, iy, angleInDegrees=True)
    planes = [*np.indices(grey.shape, np.float32), *cv2.split(square), ix, iy, *second, *edge]
    planes += cv2.split(cv2.cvtColor(square, cv2.COLOR_RGB2Lab))
    return np.cov(np.reshape(planes, (15, -1)))


def plain_transform(name, picture, value):
    square = np.ascontiguousarray(picture[SQUARE])
    if name == "rotation":
        matrix = cv2.getRotationMatrix2D((226, 226), value, 1) - [[0, 0, 67], [0, 0, 67]]
        return cv2.warpAffine(picture, matrix, (319, 319))
    if name == "blur":
        return cv2.GaussianBlur(square, (int(value) + 1,) * 2, value)
    if name == "noise":
        return np.clip(
            square + cv2.randn(np.empty_like(square), (0.1,) * 3, (value**0.5,) * 3), 0, 1
        )
    hsv, channel = cv2.cvtColor(square, cv2.COLOR_RGB2HSV), 1 if name == "saturation" else 2
    hsv[..., channel] = np.clip(hsv[..., channel] + value, 0, 1)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)


def run(_):
    pictures = [
        cv2.resize(picture, (453, 453), interpolation=cv2.INTER_AREA) for picture in photographs()
    ]
    changes = [(name, value) for name, (_, values, _) in TRANSFORMS.items() for value in values]
    floats = pictures[0].astype(np.float32) / 255
    theirs = seconds(
        lambda: [plain_descriptor(plain_transform(name, floats, value)) for name, value in changes]
    )
    ours = seconds(lambda: rc.study(pictures, crop=319)) / len(pictures)
    compare(
        "Each transformed picture; ours includes the 60 distances",
        ours / len(changes),
        **{"OpenCV and NumPy": theirs / len(changes)},
    )
