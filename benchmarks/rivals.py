"""OpenCV's ways of finding an example. Each returns an upright box."""

import cv2
import numpy as np

NINE_SCALES = 1.15 ** np.arange(-4, 5)


def match_template(example, picture, scales=NINE_SCALES, turns=(0,)):
    best, box = -np.inf, (0, 0, 1, 1)
    for scale in scales:
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        resized = cv2.resize(example, None, fx=scale, fy=scale, interpolation=method)
        for turn in turns:
            template = np.ascontiguousarray(np.rot90(resized, turn))
            height, width = template.shape[:2]
            if height <= picture.shape[0] and width <= picture.shape[1]:
                scores = cv2.matchTemplate(picture, template, cv2.TM_CCOEFF_NORMED)
                _, score, _, (x, y) = cv2.minMaxLoc(scores)
                if score > best:
                    best, box = score, (x, y, x + width, y + height)
    return box
