"""Names, kinds, several targets, duplicates and labelled sets, at three sizes."""

import importlib.util
import tempfile
from fractions import Fraction
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import regioncov as rc
from regioncov.learn import Detector
from regioncov.media.csv_writer import write_table
from regioncov.media.video_writer import recording

from . import inputs
from .everything import SIZES, command_in, middle, row, scene
from .tracking import Rival

CORNERS = ("x0", "y0", "x1", "y1")


def cut(picture, box):
    return picture[box[1] : box[3], box[0] : box[2]]


def dimmed(size, kind="colour"):
    return scene(size, kind) // 8 * 7


def icons(count):
    """Of the usual screenshot, by name."""
    boxes = [(8 + 200 * (k % 4), 8 + 40 * (k // 4)) for k in range(count)]
    picture = scene(SIZES[1], "screenshot")
    return {f"icon{k}": cut(picture, (x, y, x + 24, y + 24)) for k, (x, y) in enumerate(boxes)}


def discs(size):
    """A noisy field of discs about 26 px wide, and their boxes."""
    random, picture = np.random.default_rng(0), np.full((*size[::-1], 3), 215, np.uint8)
    centers = np.mgrid[24 : size[0] - 20 : 48, 24 : size[1] - 20 : 48].reshape(2, -1).T
    centers += random.integers(-7, 8, centers.shape)
    radii = random.integers(11, 16, (len(centers), 1))
    for center, (radius,) in zip(centers.tolist(), radii.tolist(), strict=True):
        cv2.circle(picture, center, radius, random.integers(60, 130, 3).tolist(), -1, cv2.LINE_AA)
    noisy = picture + random.integers(0, 12, picture.shape, np.uint8)
    return noisy, np.hstack([centers - radii - 2, centers + radii + 2])


def finding(folder):
    command, sizes = partial(command_in, folder), "96 x 64, 800 x 600, 2560 x 1920"
    screen = (0.99 * scene(SIZES[1], "screenshot")).astype(np.uint8)
    Image.fromarray(screen).save(folder / "screen.png")
    for count in (2, 6, 60):
        (folder / f"icons{count}").mkdir()
        for name, icon in icons(count).items():
            Image.fromarray(icon).save(folder / f"icons{count}/{name}.png")
    for size in SIZES:
        Image.fromarray(dimmed(size)).save(folder / f"{size[0]}.png")
        Image.fromarray(cut(scene(size), middle(size))).save(folder / f"example{size[0]}.png")
        Image.fromarray(discs(size)[0]).save(folder / f"discs{size[0]}.png")

    def named(count):
        return partial(rc.find, icons(count), screen, limit=None), None

    def alike(size):
        picture, boxes = discs(size)
        return partial(rc.find, picture, picture, box=boxes[:2], alike=True, limit=None), None

    def alike_command(size):
        boxes = [f"--box={','.join(map(str, box))}" for box in discs(size)[1][:2]]
        return command("find", *[f"discs{size[0]}.png"] * 2, *boxes, "--alike", "--count")

    def finder(size, **options):
        return rc.Finder(cut(scene(size), middle(size)), **options)

    def one(size, *options):
        return command("find", f"example{size[0]}.png", f"{size[0]}.png", *options)

    row("`find`; 2, 6, 60 names", "", (2, 6, 60), named)
    labels = "screen.png", "--labels", "--all"
    row(
        "`regioncov find --labels`", "", (2, 6, 60), lambda n: command("find", f"icons{n}", *labels)
    )
    row(f"`alike=True`; {sizes}", "", SIZES, alike)
    row("`regioncov find --alike`", "", SIZES, alike_command)
    row("`Finder.explain`", "", SIZES, lambda s: (partial(finder(s).explain, dimmed(s)), None))
    row("`regioncov find --explain`", "", SIZES, lambda s: one(s, "--explain=why.png"))
    if importlib.util.find_spec("transformers"):
        semantic = partial(finder, method="semantic")
        row("`semantic`", "", SIZES, lambda s: (partial(semantic(s).find, dimmed(s)), None))
        row("`regioncov find --method semantic`", "", SIZES, lambda s: one(s, "--method=semantic"))


def tracking(folder):
    size, counts = SIZES[1], (1, 3, 30)
    frames = [np.roll(scene(size), shift, axis=1) for shift in range(20)]
    with recording(folder / "clip.mp4", size, Fraction(25)) as add:
        for index, frame in enumerate(frames):
            add(frame, Fraction(index, 25))
    corners = np.mgrid[30:500:110, 30:700:120].reshape(2, -1).T[:, ::-1]
    boxes = np.hstack([corners, corners + 60])

    def updates(count):
        rivals = [Rival(cv2.TrackerCSRT_create, frames[0], box) for box in boxes[:count]]
        ours = rc.MultiTracker(frames[0], boxes[:count])
        return partial(ours.update, frames[1]), lambda: [one.update(frames[1]) for one in rivals]

    def command(count):
        flags = [f"--box={','.join(map(str, box))}" for box in boxes[:count]]
        return command_in(folder, "track", "clip.mp4", *flags)

    row("`MultiTracker.update`; 1, 3, 30 targets", "A CSRT each", counts, updates)
    row("`regioncov track`, 20 frames", "", counts, command)


def duplicates(folder):
    counts, large = (4, 40, 400), scene(SIZES[2])
    for count in counts:
        (album := folder / f"album{count}").mkdir()
        for index, box in enumerate(inputs.boxes(large, count, (200, 300))):
            image = Image.fromarray(cut(large, box))
            image.save(album / f"{index}.jpg")
            if index % 4 == 0:
                image.reduce(2).save(album / f"{index}-small.jpg")
        with rc.Index(folder / f"{count}.db") as index:
            index.add(album)

    def grouping(count):
        def call():
            with rc.Index(folder / f"{count}.db") as index:
                return index.duplicates()

        return call, None

    def command(count):
        return command_in(folder, "search", "--duplicates", f"--db={count}.db", "--out=review.html")

    row("`Index.duplicates`; 5, 50, 500 images", "", counts, grouping)
    row("`regioncov search --duplicates --out`", "", counts, command)


def detecting(folder):
    counts, (picture, boxes) = (2, 10, 100), discs((320, 240))
    labels = np.where(boxes[:, 2] - boxes[:, 0] > 30, "large", "small")
    for count in counts:
        rows = []
        for index in range(count):
            Image.fromarray(np.roll(picture, index % 3, 2)).save(folder / f"field{index}.png")
            rows += [
                {
                    "image": f"field{index}.png",
                    **dict(zip(CORNERS, box, strict=True)),
                    "label": name,
                }
                for box, name in zip(boxes.tolist(), labels, strict=True)
            ]
        write_table(rows, folder / f"fields{count}.csv")

    def fitting(count):
        return partial(Detector().fit, *([part] * count for part in (picture, boxes, labels))), None

    def training(count):
        return command_in(folder, "train", f"fields{count}.csv", "--out=model", replacing="model")

    def reading(count):
        return partial(rc.read_boxes, folder / f"fields{count}.csv"), None

    row("`read_boxes`; 2, 10, 100 images of 30 boxes", "", counts, reading)
    row("`Detector.fit`, two classes", "", counts, fitting)
    row("`regioncov train`, with its measuring", "", counts, training)


def run(_):
    print("| Call | Baseline | Tiny | Speed-up | Usual | Speed-up | Ten times | Speed-up |")
    matrices = inputs.descriptors(2000, seed=5)
    row(
        "`repair`; 3, 200, 2,000",
        "",
        (3, 200, 2000),
        lambda n: (partial(rc.repair, matrices[:n]), None),
    )
    with tempfile.TemporaryDirectory() as folder:
        for part in (finding, tracking, duplicates, detecting):
            part(Path(folder))
