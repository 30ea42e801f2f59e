"""One search with its right answer, and the damage that several sources apply."""

import io
from dataclasses import dataclass, field

import numpy as np
from PIL import Image


@dataclass
class Case:
    source: str
    group: str
    """Cases of a group share pictures or fonts, so cross-validation keeps them together."""
    example: np.ndarray
    picture: np.ndarray
    boxes: list
    """Every instance; none when the example is absent."""
    optional: list = field(default_factory=list)
    """Places where a match counts neither way."""
    limit: int | None = None
    is_screen: bool = False
    angles: list | None = None
    """Each instance's rotation, or NaN for any, when a match must have its very pose."""
    places: np.ndarray | None = None
    """Rows of x, y and scale to examine as copies, in place of a search, which costs far more."""
    options: dict = field(default_factory=dict)


def pick(random, items):
    return items[random.integers(len(items))]


def log_uniform(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def crop(pixels, box):
    x0, y0, x1, y1 = np.maximum(np.rint(box), 0).astype(int)
    return pixels[y0:y1, x0:x1].copy()


def to_bytes(values):
    return np.clip(values + 0.5, 0, 255).astype(np.uint8)


def recompressed(pixels, quality):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=int(quality))
    return np.array(Image.open(buffer))


def resized(pixels, scale, method=Image.Resampling.BICUBIC):
    size = np.maximum(np.rint(np.multiply(pixels.shape[1::-1], scale)), 1).astype(int).tolist()
    return np.array(Image.fromarray(pixels).resize(size, method))


def noisy(pixels, deviation, random):
    return to_bytes(pixels + deviation * random.standard_normal(pixels.shape, np.float32))


def turned_box(center, size, degrees):
    """The upright box around a rotated rectangle."""
    cosine, sine = (abs(f(np.radians(degrees))) for f in (np.cos, np.sin))
    half = np.array([[cosine, sine], [sine, cosine]]) @ size / 2
    return np.concatenate([center - half, center + half])


def at_a_slant(pixels, box, random, most_degrees=55):
    """The picture tilted about the middle of the box, and where the box's corners then lie."""

    def turn(radians):
        cosine, sine = np.cos(radians), np.sin(radians)
        return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])

    size, middle = np.array(pixels.shape[1::-1]), (box[:2] + box[2:]) / 2
    slant, axis = np.radians(random.uniform([12, 0], [most_degrees, 360]))
    nearness = pick(random, [0, 1, 1]) / (random.uniform(2.5, 6) * max(box[2:] - box[:2]))
    tilt = np.array([[np.cos(slant), 0, 0], [0, 1, 0], [nearness * np.sin(slant), 0, 1]])
    roll = np.radians(pick(random, [0, random.uniform(-30, 30), random.uniform(0, 360)]))
    before, after = np.eye(3), np.diag([*[log_uniform(random, 0.75, 1.25)] * 2, 1])
    before[:2, 2], after[:2, 2] = -middle, size * random.uniform(0.45, 0.55, 2)
    forwards = after @ turn(roll - axis) @ tilt @ turn(axis) @ before
    corners = np.column_stack([box[[0, 2, 2, 0]], box[[1, 1, 3, 3]], np.ones(4)]) @ forwards.T
    back = np.linalg.inv(np.diag([2, 2, 1]) @ forwards)  # Drawn at twice the size, so no aliasing.
    seen = Image.fromarray(pixels).transform(
        (2 * size).tolist(),
        Image.Transform.PERSPECTIVE,
        (back / back[2, 2]).ravel()[:8],
        Image.Resampling.BICUBIC,
    )
    return np.array(seen.reduce(2)), corners[:, :2] / corners[:, 2:]


def around(frame, box, random):
    """A part of the frame that holds the box, since a small object in a large frame is slow."""
    side = np.sqrt(np.prod(box[2:] - box[:2]))
    wanted = np.maximum(np.clip(12 * side, 160, 480) * np.array([1, 0.75]), 2 * (box[2:] - box[:2]))
    size = np.minimum(wanted, frame.shape[1::-1])
    corner = box[:2] - random.uniform(0.1, 0.9, 2) * (size - (box[2:] - box[:2]))
    corner = np.rint(np.clip(corner, 0, frame.shape[1::-1] - size))
    return crop(frame, [*corner, *(corner + size)]), box - np.tile(corner, 2)


def photograph_paths(data):
    """Ordinary photographs, for backgrounds and crops."""
    patterns = ["plates/*.jpg", "pairs/*a.jpg", "objects/scene-*", "viewpoints/*/*.jpg", "set12/*"]
    found = [sorted(data.glob(pattern)) for pattern in patterns]
    del found[0][2::5]  # The benchmark of transformed crops uses these.
    return [*(path for paths in found for path in paths), *sorted(data.glob("portraits/*"))[::12]]


def read_photograph(path, longest=560):
    image = Image.open(path).convert("RGB")
    image.thumbnail((longest, longest))
    return np.array(image)
