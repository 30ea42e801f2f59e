"""Made cases in photographs: damaged crops, and cut-out objects planted on backgrounds."""

import itertools
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from .case import (
    Case,
    around,
    at_a_slant,
    crop,
    log_uniform,
    noisy,
    photograph_paths,
    pick,
    read_photograph,
    recompressed,
    resized,
    to_bytes,
    turned_box,
)

CROPS, SLIVERS, SLANTED, PLANTED = 480, 120, 130, 220
SLIVER_SIZES = [(4, 4), (4, 4), (5, 6), (8, 8), (10, 12), (300, 5), (5, 150), (40, 6)]


def jobs(data):
    paths = photograph_paths(data)
    yield from (partial(damaged_crop, paths, seed) for seed in range(CROPS))
    yield from (partial(damaged_crop, paths, CROPS + seed, sliver=True) for seed in range(SLIVERS))
    for make, count in ((covered_crop, 140), (framed_crop, 90), (two_colours, 70)):
        yield from (partial(make, paths, seed) for seed in range(count))
    yield from (partial(slanted_crop, paths, seed) for seed in range(SLANTED))
    cutouts = sorted(data.glob("cutouts/*.png"))
    yield from (partial(planted, paths, cutouts, seed) for seed in range(PLANTED))


def damaged_crop(paths, seed, sliver=False):
    random = np.random.default_rng([3, seed])
    path = pick(random, paths)
    picture = read_photograph(path)
    box = textured_box(picture, random, sliver)
    example, options = crop(picture, box), {}
    size, center = box[2:] - box[:2], (box[:2] + box[2:]) / 2
    if random.random() < 0.16:
        options["mask"] = some_mask(example, random)
    elif random.random() < 0.06:
        example = with_impulses(example, random)
    elif sliver or random.random() < 0.08:
        example = noisy(example, random.uniform(2, 12), random)
    elif random.random() < 0.1:
        example = np.array(Image.fromarray(example).convert("L"))
    if random.random() < 0.2:
        picture = partly_hidden(picture, box, random)
    scale, degrees = 1.0, 0.0
    if size.min() >= 20 and random.random() < 0.6:
        scale = log_uniform(random, max(0.3, 16 / size.min()), 2.5)
        degrees = pick(random, [0, 0, 90, 180, *random.uniform(0, 360, 4)])
        picture, center = moved(picture, center, size, scale, degrees, random)
    picture, truth = around(picture, turned_box(center, size * scale, degrees), random)
    picture = degraded(picture, np.sqrt(size.prod()) * scale, random)
    cases = [Case("crops", path.stem, example, picture, [truth], limit=1, options=options)]
    if seed % 6 == 0 and example.ndim == picture.ndim == example.shape[-1] and size.min() >= 32:
        cases.append(beside_a_clean_copy(cases[0]))
    if seed % 2 or sliver or options:
        elsewhere = pick(random, [other for other in paths if other.parent != path.parent])
        stranger = degraded(
            read_photograph(elsewhere, int(np.clip(10 * size.min(), 200, 480))), 60, random
        )
        cases.append(Case("crops", path.stem, example, stranger, [], limit=1, options=options))
    return cases


def large_crop(paths, random):
    """A photograph's name, its pixels, and a textured box in it that is not small."""
    path = pick(random, paths)
    picture = read_photograph(path, 400)
    boxes = (textured_box(picture, random, False) for _ in itertools.count())
    return path.stem, picture, next(box for box in boxes if min(box[2:] - box[:2]) >= 44)


def covered_crop(paths, seed):
    """Something is in front, and nothing else has changed."""
    random = np.random.default_rng([7, seed])
    name, picture, box = large_crop(paths, random)
    hidden = partly_hidden(picture, box, random)
    return [Case("crops", name, crop(picture, box), hidden, [box], limit=1)]


def slanted_crop(paths, seed):
    """The photograph is a poster, seen from one side or stretched."""
    random = np.random.default_rng([10, seed])
    name, picture, box = large_crop(paths, random)
    seen, corners = at_a_slant(picture, box, random)
    truth = np.concatenate([corners.min(axis=0), corners.max(axis=0)])
    seen = degraded(seen, np.sqrt(np.prod(truth[2:] - truth[:2])), random)
    return [Case("slanted", name, crop(picture, box), seen, [truth], limit=1)]


def framed_crop(paths, seed):
    """Only a thin frame counts, and it is absent."""
    random = np.random.default_rng([8, seed])
    name, picture, box = large_crop(paths, random)
    example, mask = crop(picture, box), np.ones(box[:1:-1] - box[1::-1])
    width = random.integers(3, 7)
    mask[width:-width, width:-width] = 0
    stranger = read_photograph(pick(random, [path for path in paths if path.stem != name]), 360)
    if seed % 2:
        example, stranger = example[..., 1], stranger[..., 1]
    return [Case("crops", name, example, stranger, [], limit=1, options={"mask": mask})]


def two_colours(_, seed):
    """Of one shape in two colours, the example's own should come first."""
    random = np.random.default_rng([9, seed])
    shape, level = plain_shape(random).getchannel("A"), int(random.integers(200, 256))
    colours = [
        (int(random.integers(60, 140)),) * 3,
        tuple(random.permutation([230, 110, 30]).tolist()),
    ]
    picture = Image.new("RGB", (220, 140), (level,) * 3)
    boxes = np.array([[15, 20, 79, 84], [130, 50, 194, 114]])
    for colour, box in zip(colours, boxes.tolist(), strict=True):
        picture.paste(colour, box, shape)
    box, scale = boxes[seed % 2], log_uniform(random, 0.6, 1.6)
    example, picture = crop(np.array(picture), box), resized(np.array(picture), scale)
    return [Case("planted", f"shape {seed}", example, picture, [scale * box], limit=1)]


def beside_a_clean_copy(case):
    """A better instance must not count against a worse one."""
    height, width = case.example.shape[:2]
    picture = np.pad(case.picture, ((0, height), (0, 0), (0, 0)), "edge")
    picture = np.pad(picture, ((0, 0), (0, max(width - picture.shape[1], 0)), (0, 0)), "edge")
    picture[-height:, :width] = case.example
    box = np.array([0, len(picture) - height, width, len(picture)], float)
    return replace(case, picture=picture, boxes=[*case.boxes, box], limit=None)


def textured_box(picture, random, sliver):
    room = np.array(picture.shape[1::-1])
    side, aspect = log_uniform(random, 16, 140), log_uniform(random, 0.5, 2)
    size = np.array([side * aspect**0.5, side / aspect**0.5])
    if sliver:
        size = np.array(pick(random, SLIVER_SIZES))
    size = np.minimum(size.astype(int), room * 3 // 4)
    corners = random.integers(0, room - size, (pick(random, [3, 6, 12]), 2))
    boxes = np.hstack([corners, corners + size])
    return max(boxes, key=lambda box: np.abs(np.diff(crop(picture, box)[..., 1] / 1, axis=0)).sum())


def with_impulses(example, random):
    dice = random.random(example.shape)
    return np.select([dice < 0.05, dice > 0.95], [np.uint8(0), np.uint8(255)], example)


def some_mask(example, random):
    y, x = (np.linspace(-1, 1, side) for side in example.shape[:2])
    radius, square = np.hypot(y[:, None], x), np.maximum(abs(y[:, None]), abs(x))
    alpha = pick(random, [radius < 1, np.exp(-(radius**2)), radius > 0.7, square > 0.8])
    return np.asarray(alpha, np.float32)


def partly_hidden(picture, box, random):
    """Up to a third of the box, from a corner or a side."""
    size = box[2:] - box[:2]
    shares = pick(random, [random.uniform(0.3, 0.58, 2), random.permutation([1, 0.25])])
    start = box[:2] + random.integers(0, 2, 2) * size * (1 - shares)
    picture = picture.copy()
    (x0, y0), (x1, y1) = start.astype(int), (start + size * shares).astype(int)
    other = np.roll(picture, (97, 131), (0, 1))[y0:y1, x0:x1]
    picture[y0:y1, x0:x1] = pick(random, [other, random.integers(0, 256, 3)])
    return picture


def moved(picture, center, size, scale, degrees, random):
    """Rescale, rotate about the object, and cut down to the size of a video frame."""
    large = resized(picture, scale)
    center = center * np.divide(large.shape[1::-1], picture.shape[1::-1])
    reach = scale * np.hypot(*size) / 2
    room = np.maximum(np.minimum(large.shape[1::-1], (520, 420)), int(2 * reach) + 2)
    place = random.uniform(reach, room - reach)
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    back = np.array([[cosine, -sine], [sine, cosine]])
    matrix = np.column_stack([back, center - back @ place]).ravel()
    result = Image.fromarray(large).transform(
        room.tolist(), Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC
    )
    return np.array(result), place


def degraded(picture, side, random):
    """Each kind of damage comes by chance, so that some pictures have none and some several."""
    if random.random() < 0.5:
        gains = log_uniform(random, 0.3, 1.3) * random.uniform(0.9, 1.1, 3)
        light = gains * (picture / 255) ** log_uniform(random, 0.72, 1.35)
        picture = to_bytes(255 * light + random.uniform(-10, 20))
    if random.random() < 0.25:
        blur = random.uniform(0.3, 1) * min(side / 16, 4)
        picture = gaussian_filter(picture, (blur, blur, 0))
    if random.random() < 0.15:
        picture = noisy(picture, random.uniform(2, 12), random)
    if random.random() < 0.08:
        picture = np.array(Image.fromarray(picture).convert("L"))
    return recompressed(picture, log_uniform(random, 10, 95)) if random.random() < 0.6 else picture


def planted(paths, cutouts, seed):
    """An object among objects of other kinds: the same view or another, once or several times."""
    random = np.random.default_rng([4, seed])
    path = pick(random, cutouts)
    name = path.stem.split("-")[0]
    views = [other for other in cutouts if other.stem.startswith(name + "-")]
    strangers = [other for other in cutouts if other.stem[:3] not in kinds_like(name)]
    rigid = random.random() < 0.6
    sprite = read_cutout(path) if random.random() < 0.75 or not rigid else plain_shape(random)
    nearby = [view for view in views if abs(views.index(view) - views.index(path)) == 1]
    shown = sprite if rigid else read_cutout(pick(random, nearby))
    count = pick(random, [0, 1, 1, 2, 4] if rigid else [0, 1, 1])
    others = [read_cutout(pick(random, strangers)) for _ in range(2)]
    ground = Image.fromarray(read_photograph(pick(random, paths))).resize((560, 400))
    slots, boxes = random.permutation(6), []
    for slot, thing in zip(slots, [shown] * count + others, strict=False):
        center = (np.array([slot % 3, slot // 3]) + random.uniform(0.4, 0.6, 2)) * [186, 200]
        boxes.append(paste(ground, thing, center, random, any_angle=rigid))
    example = sprite
    if random.random() < 0.5:
        example = Image.fromarray(read_photograph(pick(random, paths))).crop((0, 0, *sprite.size))
        example.paste(sprite, mask=sprite)
    picture = degraded(np.array(ground), 40, random)
    limit = None if rigid else 1
    return [Case("planted", name, np.array(example), picture, boxes[:count], limit=limit)]


def kinds_like(name):
    """Kinds that a person could take for one another at this size are no fair strangers."""
    families = [("app", "tom"), ("cow", "dog", "hor")]
    return next((family for family in families if name[:3] in family), (name[:3],))


def read_cutout(path):
    image = Image.open(path).convert("RGBA")
    image = image.crop(image.getbbox())
    image.thumbnail((96, 96))
    return image


def plain_shape(random):
    """A star of one colour with a hole, known only by its outline."""
    image = Image.new("RGBA", (256, 256))
    turns, radii = np.sort(random.uniform(0, 2 * np.pi, 12)), random.uniform(60, 126, 12)
    points = 128 + radii[:, None] * np.column_stack([np.cos(turns), np.sin(turns)])
    colour = tuple(random.permutation([240, 20, random.integers(256)]).tolist())
    ImageDraw.Draw(image).polygon(points.ravel().tolist(), colour)
    ImageDraw.Draw(image).ellipse((100, 110, 150, 160), (0, 0, 0, 0))
    return image.reduce(4)


def paste(ground, sprite, center, random, *, any_angle):
    scale = log_uniform(random, 0.55, 1.4)
    degrees = random.uniform(-180, 180) if any_angle and random.random() < 0.4 else 0
    size = np.rint(np.multiply(sprite.size, scale)).astype(int)
    sprite = sprite.resize(size.tolist()).rotate(degrees, Image.Resampling.BICUBIC, expand=True)
    corner = np.rint(center - np.divide(sprite.size, 2)).astype(int)
    ground.paste(sprite, corner.tolist(), sprite)
    return turned_box(corner + np.divide(sprite.size, 2), size, degrees)
