"""Cases for `alike=True`: pictures with many things of one kind, among things of others.

Pears, tomatoes, dogs and horses are left out, so that the benchmark can use them.
"""

import string
import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

import regioncov as rc

from . import parts
from .case import crop, log_uniform, photograph_paths, pick, read_photograph, to_bytes
from .photographs import degraded, read_cutout
from .screens import theme
from .twins import WORDS, as_icon, glyph_table
from .widgets import draw_with_pillow

SCENES = 400
FITTED_CUTOUTS = ("apple", "car", "cow", "cup")
WELL_LABELLED = 15  # Red cells. On smears with fewer labelled, many have been passed over.
SPRITE_SIDE = 96
KEYPAD = string.digits + ".,-+=/*:%#"
ROUND = {"discs", "grains", "apple", "pear", "tomato"}  # Too alike to be fair strangers.


@dataclass
class Kind:
    source: str
    group: str
    examples: list
    picture: np.ndarray
    boxes: np.ndarray
    """Around every thing of the kind."""
    may_rotate: bool = False
    """Whether a match may be rotated, so that only its centre can be held to the box."""


def jobs(data):
    paths = photograph_paths(data)
    yield from (partial(made_scene, data, paths, seed) for seed in range(SCENES))
    yield from (partial(smear, *item) for item in enumerate(read_smears(data)))


def read_smears(data):
    """Each smear's path, and its boxes by class."""
    with warnings.catch_warnings(action="ignore"):  # Two of its boxes are empty.
        smears = rc.read_boxes(data / "blood")
    for path, boxes, labels in zip(smears.images, smears.boxes, smears.labels, strict=True):
        yield path, {name: boxes[labels == name] for name in ("RBC", "Platelets")}


def whole_ones(boxes, picture):
    size = np.array(picture.shape[1::-1])
    return boxes[(boxes[:, :2] > 2).all(axis=1) & (boxes[:, 2:] < size - 2).all(axis=1)]


def smear(index, labelled):
    path, classes = labelled
    wanted = [("platelets", classes["Platelets"], 1)] * (len(classes["Platelets"]) > 2)
    if len(classes["RBC"]) >= WELL_LABELLED:
        wanted += [("red cells", classes["RBC"], count) for count in (3, 1 + index % 2)]
    picture, cases = rc.read_image(path), []
    for source, boxes, count in wanted:
        whole = whole_ones(boxes, picture)
        examples = [crop(picture, box) for box in (whole[:3] if count == 3 else whole[-count:])]
        if examples:
            cases.append(Kind(source, f"smears {index // 16}", examples, picture, boxes))
    return cases


def blobs(random, _, paths):
    """Seeds, pills, coins or cells: each with its own shade, outline and markings."""
    aspect = pick(random, [1, 1, random.uniform(0.35, 0.9)])
    colour = pick(random, [random.uniform(30, 240, 3), np.full(3, random.uniform(30, 240))])
    variety, marked, wobble, ring = random.uniform(0, [0.25, 0.5, 0.08, 0.5]) * (
        random.random(4) < 0.7
    )
    texture = np.array(Image.open(pick(random, paths)).convert("L").resize((400, 400)), float)
    light = random.uniform(0, 0.3)
    y, x = np.mgrid[-1 : 1 : SPRITE_SIDE * 1j, -1 : 1 : SPRITE_SIDE * 1j] * 1.15

    def draw():
        waves = np.cos(np.arctan2(y, x)[..., None] * [2, 3, 4] + random.uniform(0, 7, 3))
        radius = np.hypot(x, y / aspect) * (1 + waves @ random.normal(0, wobble / 2 + 1e-9, 3))
        top, left = random.integers(0, np.subtract(texture.shape, SPRITE_SIDE))
        marks = texture[top : top + SPRITE_SIDE, left : left + SPRITE_SIDE]
        shade = 1 + marked * (marks - marks.mean()) / (marks.std() + 20) - light * x
        shade *= 1 - ring * random.uniform(0.4, 1) * np.exp(-((radius / 0.5) ** 4))
        tint = np.exp(random.normal(0, variety + 1e-9) + random.normal(0, variety / 4 + 1e-9, 3))
        alpha = 255 * np.clip((1 - radius) * 30, 0, 1)
        return Image.fromarray(to_bytes(np.dstack([shade[..., None] * colour * tint, alpha])))

    return "discs" if aspect == 1 else "grains", draw


def cutouts(random, data, _, kinds=FITTED_CUTOUTS):
    kind, first, spread = pick(random, kinds), random.integers(0, 3), pick(random, [1, 2, 3])
    objects = [f"{kind}{number}" for number in pick(random, [[1], [2], [1, 2]])]
    views = [sorted(data.glob(f"cutouts/{name}-*"))[first : first + spread] for name in objects]
    return kind, lambda: read_cutout(pick(random, pick(random, views)))


def machined(random, *_):
    shape, colour = pick(random, parts.SHAPES), random.uniform(20, 235, 3)
    outlines = [parts.outline(shape, random).reduce(4) for _ in range(pick(random, [1, 2, 4]))]
    outlines = outlines[:1] if shape is parts.stamping else outlines

    def draw():
        sprite = Image.new("RGB", outlines[0].size, tuple(to_bytes(colour * random.normal(1, 0.1))))
        sprite.putalpha(pick(random, outlines))
        return sprite

    return shape.__name__, draw


def faces(random, data, _):
    paths = sorted(data.glob("portraits/*"))
    oval = Image.new("L", (76, 96))
    ImageDraw.Draw(oval).ellipse((2, 2, 73, 93), 255)

    def draw():
        sprite = (
            Image.open(pick(random, paths)).convert("RGB").resize(oval.size, box=(95, 60, 358, 393))
        )
        sprite.putalpha(oval.filter(ImageFilter.GaussianBlur(1)))
        return sprite

    return "faces", draw


def keys(random, *_):
    """Keys, buttons or framed icons, each with its own caption."""
    model = next(widget for _, widget in iter(partial(theme, random), None) if widget.face)
    captions = pick(random, [string.ascii_uppercase + string.digits, KEYPAD, WORDS, None])
    if captions:
        width = model.size * (6 if captions is WORDS else pick(random, [2, 3]))
        model = replace(model, width=width, height=2 * model.size)
    else:
        model = as_icon(model, random)
        captions = glyph_table(model.family)[0]

    def draw():
        widget = replace(model, text=pick(random, captions))
        return Image.fromarray(draw_with_pillow([widget], (model.width, model.height), (0,) * 4, 3))

    return "keys", draw


FAMILIES = [blobs, cutouts, keys, blobs, cutouts, machined, blobs, cutouts, keys, faces]


def background(random, paths, size, plain):
    level = pick(random, [np.full(3, random.uniform(0, 255)), random.uniform(0, 255, 3)])
    photograph = np.array(Image.fromarray(read_photograph(pick(random, paths))).resize(size))
    share = pick(random, [0, 0, 0.1] if plain else [0, 0.15, 0.4, 1, 1])
    return Image.fromarray(to_bytes(share * photograph + (1 - share) * level))


def scatter(ground, draws, side, layout, random):
    """Lay a thing from each of `draws` where there is room. Gives its box, or None."""
    most_degrees, spread, most_overlap, in_rows = layout
    taken, boxes = np.zeros(ground.size[::-1], bool), []
    for draw in draws:
        sprite = draw()
        sprite = sprite.crop(sprite.getchannel("A").getbbox())
        scale = side * np.exp(random.uniform(-spread, spread)) / np.sqrt(np.prod(sprite.size))
        sprite = sprite.resize(np.rint(np.multiply(sprite.size, scale)).astype(int).tolist())
        sprite = sprite.rotate(random.uniform(-1, 1) * most_degrees, Image.Resampling.BICUBIC, True)
        sprite = sprite.crop(sprite.getchannel("A").getbbox())
        shape, size = np.array(sprite.getchannel("A")) > 128, np.array(sprite.size)
        boxes.append(None)
        for x, y in random.integers(0, np.maximum(np.subtract(ground.size, size), 1), (30, 2)):
            if in_rows:
                x, y = np.array([x, y]) // (size + in_rows) * (size + in_rows) + in_rows
            under = taken[y : y + size[1], x : x + size[0]]
            if under.shape == shape.shape and under[shape].mean() <= most_overlap:
                under |= shape
                ground.paste(sprite, (int(x), int(y)), sprite)
                boxes[-1] = [x, y, x + size[0], y + size[1]]
                break
    return boxes


def stands_out(draw, ground):
    pixels = np.array(draw()).reshape(-1, 4)
    colour = np.median(pixels[pixels[:, 3] > 128, :3], axis=0)
    return np.abs(np.array(ground)[::8, ::8] - colour).max(axis=2).mean() > 35


def made_scene(data, paths, seed, families=FAMILIES):
    random = np.random.default_rng([11, seed])
    family = families[seed % len(families)]
    name, draw = family(random, data, paths)
    strangers = (pick(random, families)(random, data, paths) for _ in range(8))
    strangers = [other for kind, other in strangers if kind != name and {kind, name} - ROUND][
        : pick(random, [0, 1, 3])
    ]
    side = log_uniform(random, 24, 64)
    size = round(10 * side), round(8 * side)
    grounds = (background(random, paths, size, family is keys) for _ in range(50))
    ground = next(ground for ground in grounds if stands_out(draw, ground))
    if family is keys and random.random() < 0.5:  # Keys are often barely another shade.
        face = np.median(np.array(draw())[..., :3], axis=(0, 1))
        shade = face + np.sign(128 - face.mean()) * random.uniform(-12, 25)
        shade += 10 * np.sign(shade - face)
        ground = Image.new("RGB", size, tuple(to_bytes(shade).tolist()))
    degrees = pick(random, [180] if family in (blobs, machined) else [0, 15, 180])
    degrees *= name != "discs"
    layout = degrees, random.uniform(0, 0.3), pick(random, [0, 0, 0.15]), 0
    if family is keys:
        layout = 0, 0, 0, random.integers(2, 10)

    def scene(count):
        canvas, others = ground.copy(), [other for other in strangers for _ in range(3)]
        boxes = scatter(canvas, others + [draw] * count, side, layout, random)[len(others) :]
        return np.array(canvas), np.reshape([box for box in boxes if box], (-1, 4)).astype(float)

    picture, boxes = source, own = scene(round(log_uniform(random, 3, 50 + 70 * (family is keys))))
    if (dice := random.random()) < 0.4:
        picture, boxes = scene(0 if dice < 0.15 else round(log_uniform(random, 1, 40)))
    if random.random() < 0.5:
        changed = degraded(np.vstack([source, picture]), side, random)
        source, picture = changed[: len(source)], changed[len(source) :]
    margins = random.uniform(0, 0.12, (3, 4)) * side * [-1, -1, 1, 1]
    cuts = zip(own[::-1][: pick(random, [1, 2, 3, 3])], margins, strict=False)
    examples = [crop(source, box + margin) for box, margin in cuts]
    group = f"{name} {seed // 10 % 5}" if family in (blobs, keys, faces) else name
    case = Kind(family.__name__, group, examples, picture, boxes, may_rotate=bool(layout[0]))
    return [case] if examples else []
