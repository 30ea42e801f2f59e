"""Small labelled sets, cut from the photographs that scikit-image ships."""

import numpy as np
from PIL import Image, ImageDraw

from tests.helpers import crop, photo, random_boxes

TEXTURES = ["brick", "grass", "gravel"]


def textures(each=4, seed=0):
    """Crops of mixed sizes, and their labels."""
    boxes = random_boxes(each, 256, 256, (48, 64), seed)
    return [crop(photo(name, 256), box) for name in TEXTURES for box in boxes], np.repeat(
        TEXTURES, each
    )


def signs(seed, count=1, sides=(30, 60)):
    """A photograph with striped signs of different colours in a row, and their boxes."""
    rng = np.random.default_rng(seed)
    image = Image.fromarray(photo(["coffee", "chelsea", "rocket", "astronaut"][seed % 4], 320))
    pen, boxes = ImageDraw.Draw(image), []
    for index in range(count):
        side = int(rng.integers(*sides))
        x, y = (
            105 * index + int(rng.integers(2, 10 if count > 1 else 200)),
            int(rng.integers(2, 140)),
        )
        boxes.append([x, y, x + side * 3 // 2, y + side])
        pen.rectangle(boxes[-1], tuple(rng.integers(170, 256, 3).tolist()), "black", side // 12)
        for stripe in (0.3, 0.65, 1.0):
            pen.line(
                [x + stripe * side, y + 0.25 * side, x + (stripe + 0.2) * side, y + 0.75 * side],
                "navy",
                side // 8,
            )
    return np.array(image), np.reshape(boxes, (-1, 4))


def signs_and_discs(seed):
    """Two signs, and in the third's place a small red disc with a white bar; boxes and labels."""
    picture, boxes = signs(seed, count=2)
    rng, image = np.random.default_rng([seed, 1]), Image.fromarray(picture)
    x, y, side = rng.integers([225, 5, 26], [275, 160, 36]).tolist()
    pen, disc = ImageDraw.Draw(image), [x, y, x + side, y + side]
    pen.ellipse(disc, (210, 20, 30), "white", 2)
    pen.line([x + 0.2 * side, y + side / 2, x + 0.8 * side, y + side / 2], "white", side // 5)
    return np.array(image), np.vstack([boxes, disc]), ["sign", "sign", "disc"]
