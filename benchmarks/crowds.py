"""`find` with `limit=None`: machine parts beside `corrmatch`, and thousands of inexact copies."""

import contextlib
from collections import defaultdict
from functools import partial

import corrmatch
import numpy as np
from PIL import Image

import regioncov as rc
from scripts.matcher_cases.labelled import box_of, read_rows

from .inputs import photographs
from .measuring import compare, cpu_seconds, duration

NEEDS_DATA = True
SIDE, PITCH = 24, 32
BEAMS_PER_PART, LEVELS = (1, 2, 4, 8, 16), (6, 5, 4)
LOWEST_SCORE = 0.5


def grey(path):
    return np.array(Image.open(path).convert("L"))


def corrmatch_centers(example, picture, beam, levels):
    compiled = corrmatch.Template(example).compile(corrmatch.CompileConfig(max_levels=levels))
    options = corrmatch.MatchConfig(
        rotation="enabled", beam_width=beam, per_angle_topk=beam, min_score=LOWEST_SCORE
    )
    found = compiled.matcher(options).match_topk(picture, beam)
    return np.reshape([(m.x, m.y) for m in found], (-1, 2)) + np.divide(example.shape[::-1], 2)


def found_count(centers, boxes, side):
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    return int((np.linalg.norm(centers[:, None] - middles, axis=2) < side / 4).any(axis=0).sum())


def narrowest_beam(example, picture, boxes):
    """The first of its settings that finds the most parts, and how many that is."""
    best, most = None, -1
    for beam, levels in ((n * len(boxes), levels) for n in BEAMS_PER_PART for levels in LEVELS):
        search = partial(corrmatch_centers, example, picture, max(beam, 8), levels)
        with contextlib.suppress(RuntimeError):  # It has no candidate at all.
            if (count := found_count(search(), boxes, max(example.shape))) > most:
                best, most = search, count
        if most == len(boxes):
            break
    return best, most


def parts(folder):
    pictures = defaultdict(list)
    for row in read_rows(folder / "cases.csv"):
        pictures[row["example"], row["image"]] += [] if row["optional"] else [box_of(row)]
    for names, boxes in pictures.items():
        (example, picture), boxes = (grey(folder / name) for name in names), np.array(boxes)
        find = partial(rc.find, example, picture, limit=None)
        ours = found_count(find().corners.mean(axis=1), boxes, max(example.shape))
        rival, theirs = narrowest_beam(example, picture, boxes)
        case = f"{names[1]}, of {len(boxes)} parts {ours} and {theirs} found"
        compare(case, cpu_seconds(find), corrmatch=cpu_seconds(rival))


def copies(rows, columns):
    """A noisy sheet of one small picture."""
    example = np.array(Image.fromarray(photographs()[0][60:200, 160:300]).resize((SIDE, SIDE)))
    cell = np.pad(example, ((0, PITCH - SIDE),) * 2 + ((0, 0),), constant_values=128)
    sheet = np.tile(cell, (rows, columns, 1))
    noise = np.random.default_rng(0).integers(-4, 5, sheet.shape, np.int16)
    return example, np.clip(sheet + noise, 0, 255).astype(np.uint8)


def refuse(example, picture):
    try:
        rc.find(example, picture, limit=None)
    except ValueError:
        return
    raise AssertionError("The search was not refused.")


def run(data):
    parts(data / "parts")
    find = partial(rc.find, *copies(40, 50), limit=None)
    count = len(find())
    print(f"| {count} of 2,000 inexact copies | {duration(cpu_seconds(find) / 2000)} each |")
    refusing = duration(cpu_seconds(partial(refuse, *copies(100, 110))))
    print(f"| Refusing 11,000 inexact copies | {refusing} |")
