"""Cases from the labelled data folders: screens, parts, objects, pairs and tracking videos."""

import csv
from dataclasses import replace
from functools import partial

import numpy as np

import regioncov as rc

from .case import Case, around, crop, pick, resized

CORNERS = ("x0", "y0", "x1", "y1")
PAIRS_PER_VIDEO = 9
FRAMES_APART = (10, 20, 40, 80, 160)


def jobs(data):
    for folder in ("screens", "parts", "objects"):
        searches = {}
        for row in read_rows(data / folder / "cases.csv"):
            searches.setdefault((row["example"], row["image"]), []).append(row)
        yield from (partial(from_table, data / folder, rows) for rows in searches.values())
    pairs = read_rows(data / "pairs/cases.csv")
    yield from (partial(from_pair, data / "pairs", pairs, index) for index in range(len(pairs)))
    videos = [*sorted(data.glob("sequences/*.csv")), *sorted(data.glob("clips/*.csv"))]
    yield from (partial(from_video, data, table, seed) for seed, table in enumerate(videos))


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def box_of(row, prefix=""):
    return np.array([float(row[prefix + name]) for name in CORNERS]) if row[prefix + "x0"] else None


def from_table(folder, rows):
    first = rows[0]
    example, picture = (rc.read_image(folder / first[name]) for name in ("example", "image"))
    boxes = [box_of(row) for row in rows if row["x0"] and not row["optional"]]
    optional = [box_of(row) for row in rows if row["optional"]]
    group = first["group"]
    if group in ("game", "stb-tester"):  # Too large to hold out whole; "1a" and "1b" share icons.
        group = first["image"].split(".")[0].rstrip("ab")
    case = Case(folder.name, group, example, picture, boxes, optional)
    case.is_screen = folder.name == "screens"
    if folder.name != "objects":
        return [case]
    case.limit = 1
    # The set is small, so it is also seen in a mirror, at the size of a video frame.
    mirrored = [0.5 * (b[[2, 1, 0, 3]] * [-1, 1, -1, 1] + [picture.shape[1], 0] * 2) for b in boxes]
    small = resized(example, 0.5), resized(picture[:, ::-1], 0.5)
    return [case, Case("mirrored objects", group, *small, mirrored, limit=1)]


def from_pair(folder, rows, index):
    row, random = rows[index], np.random.default_rng([1, index])
    group = row["group"][:4].lower()  # Such as Singer1 and Singer2, which share a scene.
    first, second = (rc.read_image(folder / row[name]) for name in ("example", "image"))
    example, box = crop(first, box_of(row, "e")), box_of(row)
    stranger = pick(random, [other for other in rows if other["group"][:4].lower() != group])
    scale = 2 ** random.uniform(-1, 1)
    backwards = crop(second, box), resized(first, scale), [scale * box_of(row, "e")]
    case = partial(Case, limit=1)
    upright = {"scales": np.ones(1), "angles": np.zeros(1)}
    framed = upright | {"box": inside(box_of(row, "e"), first)}
    return [
        case("pairs", group, example, second, [box]),
        case("pairs", group, example, rc.read_image(folder / stranger["image"]), []),
        case("rescaled pairs", group, *backwards),
        case("upright pairs", group, example, second, [box], options=upright),
        case("pairs with box", group, first, second, [box], options=framed),
    ]


def inside(box, picture):
    return np.clip(np.rint(box), 0, picture.shape[1::-1] * 2)


def from_video(data, table, seed):
    rows, random = read_rows(table), np.random.default_rng([2, seed])
    boxes = [box_of(row) for row in rows]
    usable = [k for k, box in enumerate(boxes) if box is not None and min(box[2:] - box[:2]) >= 10]
    pairs = [(a, a + gap) for a in usable for gap in FRAMES_APART if a + gap in usable]
    pairs = [pick(random, pairs) for _ in range(PAIRS_PER_VIDEO if pairs else 0)]
    frames = read_frames(table, rows, {index for pair in pairs for index in pair})
    strangers, cases = sorted(data.glob("viewpoints/*/*.jpg")), []
    for count, (first, second) in enumerate(pairs):
        example = crop(frames[first], boxes[first])
        picture, box = around(frames[second], boxes[second], random)
        cases.append(Case("videos", table.stem[:5], example, picture, [box], limit=1))
        if not count % 3:
            framed = {"box": inside(boxes[first], frames[first])}
            cases.append(replace(cases[-1], example=frames[first], options=framed))
        if count % 2:
            elsewhere = resized(rc.read_image(pick(random, strangers)), 0.6)
            elsewhere = elsewhere[: picture.shape[0], : picture.shape[1]]
            cases.append(Case("videos", table.stem[:5], example, elsewhere, [], limit=1))
    return cases


def read_frames(table, rows, wanted):
    if "image" in rows[0]:
        return {index: rc.read_image(table.parent / rows[index]["image"]) for index in wanted}
    frames = enumerate(rc.read_video(table.with_suffix(".mp4")))
    return {index: np.array(frame) for index, frame in frames if index in wanted}
