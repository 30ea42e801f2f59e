"""The semantic method beside `cells`, `classic` and SIFT, on objects seen anew."""

import functools
from collections import defaultdict
from dataclasses import replace

import numpy as np

import regioncov as rc
from regioncov.matching.semantic.levels import levels
from regioncov.matching.semantic.proposals import SimilarityMap
from regioncov.matching.semantic.statistics import Gaussian
from regioncov.studies.evaluation.decisions import Judged, judge, rates
from scripts.matcher_cases.case import crop, resized, to_bytes
from scripts.matcher_cases.labelled import box_of, read_frames, read_rows
from scripts.semantic_cases import Query, Stage, Thing, objects, snapshot

from .rivals import best_sift_match

NEEDS_DATA = NEEDS_SEMANTIC = True
METHODS = ("semantic", "cells", "classic")
DIM_AND_WARM = 0.5 * np.array([1, 0.85, 0.65])
WINDOW = np.array([640, 360])  # Of a video frame. `cells` takes seconds over a whole one.
GAPS = 50, 300


def small(pixels):
    return resized(pixels, 256 / len(pixels))


def clips(data):
    """Two frames of each clip, searched for two earlier views and for another clip's target."""
    random, stages = np.random.default_rng(0), []
    for table in sorted(data.glob("clips/*.csv")):
        rows = read_rows(table)
        boxes = {k: box for k, row in enumerate(rows) if (box := box_of(row)) is not None}
        boxes = {k: box for k, box in boxes.items() if min(box[2:] - box[:2]) >= 10}
        earlier = {k: [j for j in boxes if GAPS[0] <= k - j <= GAPS[1]] for k in boxes}
        targets = random.choice([k for k in boxes if earlier[k]], 2, replace=False)
        pairs = {k: random.choice(earlier[k], 2) for k in targets}
        frames = read_frames(table, rows, {*targets, *np.ravel(list(pairs.values()))})
        for target, sources in pairs.items():
            box, room = boxes[target], np.array(frames[target].shape[1::-1])
            corner = box[:2] - random.uniform(0, 1, 2) * (WINDOW - (box[2:] - box[:2]))
            corner = np.rint(np.clip(corner, 0, np.maximum(room - WINDOW, 0)))
            things = [Thing(table.stem, crop(frames[k], boxes[k])) for k in sources]
            queries = [Query(thing, [box - np.tile(corner, 2)]) for thing in things]
            picture = crop(frames[target], [*corner, *(corner + WINDOW)])
            stages.append(Stage("clips", picture, queries))
    for index, stage in enumerate(stages):
        stage.queries.append(Query(stages[index - len(stages) // 2].queries[0].thing, []))
    return stages


def sets(data):
    """Each set's name and searches, and whether the rivals run on it."""
    yield "Objects", objects(data), False
    yield "Objects, 256 px", objects(data, small), False
    yield "The same, dim", objects(data, lambda p: to_bytes(small(p) * DIM_AND_WARM)), False
    yield "Clips", clips(data), True
    planted = [snapshot(data, seed, 384, photographed=0) for seed in range(1000, 1016)]
    yield "ETH-80", planted, True


@functools.cache
def finder(thing, method):
    return rc.Finder(thing.pixels, method=method)


def first_places(matcher, scene):
    """The first proposal as it is, and with the identity in place of the picture's covariance."""
    description = matcher.descriptions[0]
    level = next(levels(matcher.network, scene, description.side))
    plain = Gaussian(level.usual.mean, np.eye(len(level.usual.mean), dtype=np.float32))
    means = replace(level, usual=plain, directions=plain.directions(level.tokens.grid))
    for name, own in (("First proposal", level), ("The same by means alone", means)):
        yield name, 1.0, [next(SimilarityMap(description, own).places()).box]


def answers(query, scene, *, rivals):
    """Each method's name, and the score and the box of its best candidate."""
    for method in METHODS if rivals else METHODS[:1]:
        found = finder(query.thing, method).find(scene, threshold=0)
        yield method, found.best_score, found.xyxy
    if rivals:
        inliers, box = best_sift_match(query.thing.pixels, scene.pixels)
        yield "SIFT", inliers, [box]
    if query.boxes:
        yield from first_places(finder(query.thing, "semantic").matcher, scene)


def report(name, stages, *, rivals):
    results = defaultdict(list)
    for stage in stages:
        scene = rc.Scene(stage.picture)
        for query in stage.queries:
            for method, score, boxes in answers(query, scene, rivals=rivals):
                outcomes = judge(np.array(boxes), query.boxes, [])
                results[method].append(Judged(len(query.boxes), [score] * len(boxes), outcomes))
    for method, judged in results.items():
        shares = [rates(judged, 0)["recall"]]
        if method in METHODS:
            decided = rates(judged, finder(query.thing, method).matcher.threshold)
            shares += [decided["recall"], decided["refused"]]
        elif method == "SIFT":  # Its least number of inliers is chosen on the answers.
            tried = (rates(judged, inliers) for inliers in range(2, 12))
            shares += max(([one["recall"], one["refused"]] for one in tried), key=sum)
        cells = " | ".join(f"{share:.2f}" for share in shares)
        print(f"| {name} | {method} | {len(judged)} | {cells} |", flush=True)


def run(data):
    print("| Set | Method | Searches | Right box first | Recall | Refused |")
    for name, stages, rivals in sets(data):
        report(name, stages, rivals=rivals)
