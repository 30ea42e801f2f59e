"""Made cases of machine vision: flat parts at any angle, which overlap, among other parts."""

from functools import partial

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter, zoom

from .case import Case, log_uniform, noisy, pick, recompressed, to_bytes, turned_box

SCENES = 270
DRAWN_SIDE = 400
MOST_COVERED = 0.5


def jobs(_):
    return [partial(scene, seed) for seed in range(SCENES)]


def circle(pen, x, y, radius, fill):
    pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill)


def polar(radii, degrees):
    turns = np.radians(degrees)
    return (200 + np.column_stack([radii * np.cos(turns), radii * np.sin(turns)])).ravel().tolist()


def circlip(pen, random):
    inner, gap = random.uniform(105, 150), random.uniform(20, 55)
    pen.pieslice((20, 20, 380, 380), gap, 360 - gap, 255)
    circle(pen, 200, 200, inner, 0)
    for degrees in (gap + 8, 180, -gap - 8):
        circle(pen, *polar(np.array([inner + 5]), [degrees]), random.uniform(22, 36), 255)


def gear(pen, random):
    teeth = random.integers(7, 18)
    radii = np.tile([180, 180, *[random.uniform(135, 155)] * 2], teeth)
    pen.polygon(polar(radii, np.linspace(0, 360, 4 * teeth, endpoint=False)), 255)
    circle(pen, 200, 200, random.uniform(30, 100), 0)


def bracket(pen, random):
    width, top, right = random.uniform([55, 50, 230], [110, 120, 350])
    pen.rectangle((60, top, 60 + width, 330), 255)
    pen.rectangle((60, 330 - width, right, 330), 255)
    if random.random() < 0.5:
        pen.rectangle((60, top, random.uniform(190, 260), top + 0.7 * width), 255)
    circle(pen, right - width / 2, 330 - width / 2, width / 4, 0)


def spanner(pen, random):
    head, tail, shaft = random.uniform([55, 35, 16], [80, 55, 30])
    pen.rectangle((80, 200 - shaft, 330, 200 + shaft), 255)
    circle(pen, 95, 200, head, 255)
    circle(pen, 330, 200, tail, 255)
    circle(pen, 330, 200, tail / 2, 0)
    pen.rectangle((0, 200 - head / 2.3, 105, 200 + head / 2.3), 0)


def stamping(pen, random):
    count = random.integers(6, 12)
    degrees = (np.arange(count) + random.uniform(-0.3, 0.3, count)) * 360 / count
    pen.polygon(polar(random.uniform(85, 190, count), degrees), 255)
    for _ in range(random.integers(1, 4)):
        circle(pen, *random.uniform(150, 250, 2), random.uniform(12, 30), 0)


def plate(pen, random):
    half = random.uniform(70, 125)
    pen.rounded_rectangle((45, 200 - half, 355, 200 + half), random.uniform(5, 40), 255)
    slot, hole = random.uniform([70, 20], [130, 50])
    circle(pen, 200, 200, hole, 0)
    for x in (200 - slot, 200 + slot):
        pen.rectangle((x - 7, 200 - 0.6 * half, x + 7, 200 + 0.6 * half), 0)


SHAPES = [circlip, gear, bracket, spanner, stamping, plate]
SYMMETRIC = {gear, plate}


def outline(shape, random):
    image = Image.new("L", (DRAWN_SIDE, DRAWN_SIDE))
    shape(ImageDraw.Draw(image), random)
    return image


def coverage(mask, room, center, side, degrees):
    """The share of each pixel of the scene that a part covers."""
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    back = np.array([[cosine, -sine], [sine, cosine]]) * DRAWN_SIDE / side
    matrix = np.column_stack([back / 2, DRAWN_SIDE / 2 - back @ center]).ravel()
    size = (2 * room[0], 2 * room[1])
    drawn = mask.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
    return np.asarray(drawn.reduce(2), np.float32) / 255


def scatter(masks, room, side, crowding, random):
    """Yield each part's coverage and pose. No part shares over half of its area with others."""
    laid, centers = [], []
    for mask in masks:
        for _ in range(12):
            center = random.uniform(0.55 * side, np.subtract(room, 0.55 * side))
            if centers and random.random() < crowding:
                near = pick(random, centers) + side * random.uniform(-0.7, 0.7, 2)
                center = np.clip(near, 0.55 * side, np.subtract(room, 0.55 * side))
            degrees = pick(random, [0, 90, 180, *random.uniform(-180, 180, 9)])
            layers = [*laid, coverage(mask, room, center, side, degrees)]
            shared = sum(layers) > 1.5
            most = max(layer[shared].sum() / layer.sum() for layer in layers)
            if most <= (MOST_COVERED if crowding else 0):
                laid, centers = layers, [*centers, center]
                yield mask, layers[-1], center, degrees
                break


def photographed(layers, style, random):
    """Backlit parts are silhouettes. Others are shaded, each a little differently."""
    ground, paint, backlit, noise = style

    def unevenness(shape, cells):
        return zoom(random.standard_normal((cells, cells)), np.divide(shape, cells), order=1)

    shape = layers[0].shape
    picture = np.ones((*shape, 1), np.float32) * ground
    for layer in layers:
        colour = paint
        if not backlit:
            tint = random.normal(1, 0.08) * random.normal(1, 0.04 * (np.ptp(paint) > 0), 3)
            colour = paint * tint * (1 + 0.04 * unevenness(shape, 24)[..., None])
            picture *= 1 - 0.3 * gaussian_filter(layer, 2)[..., None]
        picture += layer[..., None] * (colour - picture)
    if not noise:
        return to_bytes(picture)
    picture *= 1 + 0.05 * unevenness(shape, 3)[..., None]
    picture = noisy(gaussian_filter(picture, (0.7, 0.7, 0)), noise, random)
    return recompressed(picture, 85) if np.ptp(paint) else picture[..., 0]


def scene(seed):
    random = np.random.default_rng([5, seed])
    shape, side = SHAPES[seed % len(SHAPES)], log_uniform(random, 64, 180)
    room = int(3.6 * side), int(2.8 * side)
    backlit = random.random() < 0.6
    light, dark = pick(random, [255, 255, random.uniform(170, 250)]), random.uniform(0, 60)
    ground, paint = np.outer([light, dark] if random.random() < 0.65 else [dark, light], np.ones(3))
    if random.random() < 0.3:
        ground, paint = ground * random.uniform(0.5, 1, 3), paint * random.uniform(0.5, 1, 3)
    clean = backlit and random.random() < 0.6
    style = ground, paint, backlit, 0 if clean else random.uniform(1, 5)

    part = outline(shape, random)
    others = [outline(pick(random, [s for s in SHAPES if s != shape]), random) for _ in range(4)]
    if shape is stamping:
        others[0] = outline(stamping, random)
    count = pick(random, [0, 0, 2, 3, 4, 5, 7])
    masks = [part] * count + others[: random.integers(0 if count else 2, 5)]
    masks = [masks[index] for index in random.permutation(len(masks))]
    scale = pick(random, [1, 1, 1, log_uniform(random, 0.7, 1.2)])
    laid = list(scatter(masks, room, side * scale, pick(random, [0, 0.5, 0.9]), random))
    picture = photographed([layer for _, layer, _, _ in laid], style, random)

    whole = round(1.2 * side)
    alone = coverage(part, (whole, whole), np.full(2, whole / 2), side, 0)
    margin = round(side * random.uniform(0.02, 0.1))
    (top, left), (bottom, right) = np.quantile(np.argwhere(alone > 0.5), [0, 1], axis=0).astype(int)
    box = np.clip([left - margin, top - margin, right + 1 + margin, bottom + 1 + margin], 0, whole)
    example = photographed([alone], style, random)[box[1] : box[3], box[0] : box[2]].copy()
    offset = scale * complex(*((box[:2] + box[2:] - whole) / 2))
    boxes, angles = [], []
    for center, degrees in [(center, degrees) for mask, _, center, degrees in laid if mask is part]:
        shift = offset * np.exp(-1j * np.radians(degrees))
        middle = center + np.array([shift.real, shift.imag])
        boxes.append(turned_box(middle, scale * (box[2:] - box[:2]), degrees))
        angles.append(degrees)
    angles = [np.nan] * len(angles) if shape in SYMMETRIC else angles
    return [Case("made parts", shape.__name__, example, picture, boxes, angles=angles)]
