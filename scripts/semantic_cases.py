"""Searches for fitting and measuring the semantic matcher.

A pass of the network over a picture costs more than a search in it, so each picture serves many
examples, and each example many pictures.
"""

import functools
import itertools
from dataclasses import dataclass, field
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageFilter

import regioncov as rc
from regioncov.media.boxes import iou

from .matcher_cases.case import crop, log_uniform, noisy, pick, recompressed, resized, to_bytes
from .matcher_cases.labelled import box_of, inside, read_rows
from .matcher_cases.photographs import kinds_like

SNAPSHOTS, ROWS, SMEARS = 44, 20, 6
SNAPSHOT_WIDTH = 128  # As in Tamayo-Arango's pictures.


@dataclass(frozen=True, eq=False)
class Thing:
    """An example."""

    name: str
    """Cross-validation keeps the searches for one name together."""
    pixels: np.ndarray
    box: np.ndarray | None = None


@dataclass
class Query:
    thing: Thing
    boxes: list
    """Every instance; none when the thing is absent."""
    alike: list | None = None
    """Every one of its kind, where that differs."""
    limit: int | None = 1


@dataclass
class Stage:
    """A picture, and what is looked for in it."""

    source: str
    picture: np.ndarray
    queries: list = field(default_factory=list)


def stages(data):
    yield from objects(data)
    yield from reduced_objects(data)
    yield from (snapshot(data, seed) for seed in range(SNAPSHOTS))
    yield from video_pairs(data)
    yield from near_objects(data)
    yield from (row_of_objects(data, seed) for seed in range(ROWS))
    yield from smears(data)


@functools.cache
def read(path):
    return np.array(Image.open(path).convert("RGB"))


def relit(pixels, random, darkest=0.35):
    gains = log_uniform(random, darkest, 1.15) * random.uniform(0.78, 1.12, 3)
    return to_bytes(255 * gains * (pixels / 255) ** log_uniform(random, 0.8, 1.3))


def recoloured(thing, random):
    """Another of its kind, which differs in hue alone."""
    hsv = np.array(Image.fromarray(thing.pixels).convert("HSV"))
    hsv[..., 0] += np.uint8(random.integers(64, 192))
    channels = [Image.fromarray(plane) for plane in hsv.transpose(2, 0, 1)]
    return Thing(thing.name, np.array(Image.merge("HSV", channels).convert("RGB")))


@functools.cache
def scenes(data):
    """For each scene of `objects`, each object's box or None."""
    found = {}
    for row in read_rows(data / "objects/cases.csv"):
        found.setdefault(data / "objects" / row["image"], {})[row["group"]] = box_of(row)
    return found


@functools.cache
def given_example(data, name):
    return Thing(name, read(data / f"objects/{name}.jpg"))


def objects(data, change=lambda pixels: pixels):
    for path, boxes in scenes(data).items():
        picture = change(read(path))
        scale = len(picture) / len(read(path))
        queries = [
            Query(given_example(data, name), [] if box is None else [scale * box])
            for name, box in boxes.items()
        ]
        yield Stage("objects", picture, queries)


def surrounded(path, box, margins):
    """A box with some of its own photograph, which is a quarter of the scene, and the box in it."""
    half = len(read(path)) // 2
    corner = (box[:2] + box[2:]) / 2 // half * half
    reach = margins * np.sqrt(np.prod(box[2:] - box[:2])) * [-1, -1, 1, 1]
    bounds = np.rint(np.clip(box + reach, np.tile(corner, 2), np.tile(corner + half, 2)))
    return crop(read(path), bounds), box - np.tile(bounds[:2], 2)


def instances(data, name):
    return [(path, row[name]) for path, row in scenes(data).items() if row[name] is not None]


@functools.cache
def close_up(data, name, index):
    """One of an object's photographs as a small example, with its background."""
    random = np.random.default_rng([20, index, *name.encode()])
    pixels, _ = surrounded(*instances(data, name)[index], random.uniform(0, 0.25, 4))
    return Thing(name, resized(pixels, random.uniform(64, 128) / max(pixels.shape)))


def other_close_up(data, name, shown, random):
    others = [k for k, (path, _) in enumerate(instances(data, name)) if path != shown]
    return close_up(data, name, pick(random, others))


def reduced_objects(data):
    """The scenes small and under other light, searched for their objects' other photographs."""
    colourful = ("backpack", "bear_plushie", "can", "clock", "duck_toy", "rc_car")
    for seed, ((path, boxes), width) in enumerate(
        itertools.product(scenes(data).items(), (SNAPSHOT_WIDTH, 300))
    ):
        random, scale = np.random.default_rng([21, seed]), width / len(read(path))
        stage = Stage("reduced objects", relit(resized(read(path), scale), random))
        absent = random.permutation([name for name, box in boxes.items() if box is None])[:3]
        for name, box in boxes.items():
            thing = other_close_up(data, name, path, random)
            if box is not None or name in absent:
                stage.queries.append(Query(thing, [] if box is None else [scale * box]))
            if box is not None and name in colourful and random.random() < 0.6:
                stage.queries.append(Query(recoloured(thing, random), [], [scale * box]))
        yield stage


def near_objects(data):
    """Small pictures that the object nearly fills."""
    names = list(next(iter(scenes(data).values())))
    for seed, name in enumerate(2 * names):
        random = np.random.default_rng([24, seed])
        path, box = instances(data, name)[seed // len(names)]
        pixels, box = surrounded(path, box, random.uniform(0.05, 0.6, 4))
        scale = SNAPSHOT_WIDTH / max(pixels.shape)
        own, other = (other_close_up(data, n, path, random) for n in (name, names[seed % 9 - 1]))
        queries = [Query(own, [scale * box])] + [Query(other, [])] * (other.name != name)
        yield Stage("near objects", relit(resized(pixels, scale), random), queries)


@functools.cache
def cutouts(data):
    """For each ETH-80 object, its views in order round it."""
    paths = sorted(data.glob("cutouts/*.png"))
    groups = itertools.groupby(paths, lambda path: path.stem.split("-")[0])
    return {name: [Image.open(path).convert("RGBA") for path in views] for name, views in groups}


def clutter(data, random, size):
    """A part of a photograph of a room, a street or a sports ground."""
    pixels = read(pick(random, sorted(data.glob("pairs/*a.jpg"))))
    window = np.multiply(size, min(np.divide(pixels.shape[1::-1], size)) * random.uniform(0.6, 1))
    corner = random.uniform(0, pixels.shape[1::-1] - window)
    return Image.fromarray(pixels).resize(size, box=(*corner, *(corner + window)))


@functools.cache
def cutout_example(data, name, view):
    """Close up, before a background that is out of focus."""
    random, sprite = np.random.default_rng([22, view, *name.encode()]), cutouts(data)[name][view]
    margins = (random.uniform(0, 0.2, 4) * np.sqrt(np.prod(sprite.size))).astype(int)
    size = tuple((sprite.size + margins[:2] + margins[2:]).tolist())
    ground = clutter(data, random, size).filter(ImageFilter.GaussianBlur(random.uniform(2, 12)))
    ground.paste(sprite, margins[:2].tolist(), sprite)
    return Thing(name, resized(np.array(ground), SNAPSHOT_WIDTH / max(size)))


def feathered(data, name, random):
    """An object whose own surroundings fade out, its box, and the scene that it came from."""
    path, box = pick(random, instances(data, name))
    pixels, box = surrounded(path, box, np.full(4, 0.3))
    y, x = (np.arange(side) + 0.5 for side in pixels.shape[:2])
    across = np.interp(x, [0, box[0], box[2], len(x)], [0, 1, 1, 0])
    down = np.interp(y, [0, box[1], box[3], len(y)], [0, 1, 1, 0])
    return Image.fromarray(np.dstack([pixels, to_bytes(255 * np.outer(down, across))])), box, path


def plant(ground, sprite, box, length, taken, random):
    """Paste a sprite where there is room, its box being `length` long. Return the box, or None."""
    scale = length / max(box[2:] - box[:2])
    sprite = sprite.resize(np.maximum(np.multiply(sprite.size, scale), 1).astype(int).tolist())
    box = scale * box
    for _ in range(30):
        corner = random.uniform(-box[:2], np.maximum(ground.size - box[2:], -box[:2])).astype(int)
        whole = np.concatenate([corner, corner + sprite.size])
        if not any(iou(whole, other) for other in taken):
            ground.paste(sprite, corner.tolist(), sprite)
            taken.append(whole)
            return box + np.tile(corner, 2)
    return None


def snapshot(data, seed, width=SNAPSHOT_WIDTH, photographed=2):
    """A small picture of a busy place, with objects of a twelfth to half of its width."""
    random = np.random.default_rng([23, seed])
    size = (512, 384) if random.random() < 0.7 else (384, 512)
    ground, scale, taken, queries = clutter(data, random, size), width / 512, [], []
    lengths = iter(sorted((log_uniform(random, 44, 260) for _ in range(4)), reverse=True))
    names = random.permutation(list(next(iter(scenes(data).values()))))
    models = [pick(random, list(cutouts(data)))]
    while len(models) < 6 - photographed - (not photographed):
        kinds = {kind for name in models for kind in kinds_like(name)}
        models.append(pick(random, [name for name in cutouts(data) if name[:3] not in kinds]))
    for name in random.permutation([*names[:photographed], *models[: 4 - photographed]]):
        if name in models:
            own = pick(random, [0, 4])
            sprite = cutouts(data)[name][abs(own - random.integers(1, 5))].copy()
            if photographed and random.random() < 0.15:  # As if it were of glass.
                sprite.putalpha(sprite.getchannel("A").point(lambda alpha: 0.6 * alpha))
            sprite = sprite.rotate(random.normal(0, 12), Image.Resampling.BICUBIC, expand=True)
            box, thing = np.array(sprite.getbbox(), float), cutout_example(data, name, own)
        else:
            sprite, box, path = feathered(data, name, random)
            thing = other_close_up(data, name, path, random)
        if (box := plant(ground, sprite, box, next(lengths), taken, random)) is None:
            continue
        queries.append(Query(thing, [scale * box]))
        if name.startswith("car") and photographed:  # One is green, and the other yellow.
            other = cutout_example(data, name[:-1] + "21"[int(name[-1]) - 1], own)
            queries.append(Query(other, [], [scale * box]))
    absent = [other_close_up(data, name, None, random) for name in names[2 : 2 + photographed]]
    absent.append(cutout_example(data, models[-1], 0))
    picture = noisy(relit(resized(np.array(ground), scale), random, 0.5), 2, random)
    return Stage("snapshots", recompressed(picture, 85), queries + [Query(t, []) for t in absent])


def row_of_objects(data, seed):
    """Two to four of one object side by side, touching, and each turned its own way."""
    random, name = np.random.default_rng([25, seed]), list(cutouts(data))[3 * seed % 16]
    ground, boxes, left = clutter(data, random, (512, 320)), [], int(random.integers(5, 40))
    for _ in range(random.integers(2, 5)):
        sprite = cutouts(data)[name][random.integers(3)].copy()
        sprite.thumbnail((int(random.integers(90, 116)),) * 2)
        top = int(random.integers(200, 220)) - sprite.height
        ground.paste(sprite, (left, top), sprite)
        boxes.append(np.array([left, top, left + sprite.width, top + sprite.height], float))
        left += sprite.width - 3
    query = Query(cutout_example(data, name, 0), boxes, limit=None)
    return Stage("rows", relit(np.array(ground), random, 0.6), [query])


def video_pairs(data):
    """One pair from each video. Every third example is given as a box in its frame."""
    rows = {row["group"][:4].lower(): row for row in read_rows(data / "pairs/cases.csv")}
    things = []
    for index, (name, row) in enumerate(rows.items()):
        frame = read(data / "pairs" / row["example"])
        box = inside(box_of(row, "e"), frame)
        things.append(Thing(name, crop(frame, box)) if index % 3 else Thing(name, frame, box))
    for index, row in enumerate(rows.values()):
        queries = [Query(things[index], [box_of(row)]), Query(things[index - 7], [])]
        yield Stage("video pairs", read(data / "pairs" / row["image"]), queries)


def smears(data):
    """Red blood cells, which touch. Each example is the roundest cell of another smear."""
    cells = []
    for path in sorted(data.glob("blood/Annotations/*.xml"))[: SMEARS + 1]:
        boxes = [
            np.array(
                [float(item.findtext(f"bndbox/{k}")) for k in ("xmin", "ymin", "xmax", "ymax")]
            )
            for item in ElementTree.parse(path).iter("object")
            if item.findtext("name") == "RBC"
        ]
        cells.append((rc.read_image(data / f"blood/JPEGImages/{path.stem}.jpg"), boxes))
    for index, ((other, choice), (picture, boxes)) in enumerate(itertools.pairwise(cells)):
        box = min(choice, key=lambda box: abs(np.diff(np.log(box[2:] - box[:2]))))
        thing = Thing(f"smear {index}", crop(other, box))
        yield Stage("smears", picture, [Query(thing, boxes, boxes, None)])
