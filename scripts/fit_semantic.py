"""Fit the semantic matcher's score, cross-validate it by object, and write its weights.

The looks are taken without any weights, so the result does not depend on the shipped ones.
"""

import argparse
import functools
import itertools
import json
import pickle
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.progress import track
from sklearn.linear_model import LogisticRegression

import regioncov as rc
from regioncov.cells.example import Example
from regioncov.matching import semantic
from regioncov.matching.semantic import settings
from regioncov.matching.semantic.description import Description
from regioncov.matching.semantic.evidence import candidates_at
from regioncov.matching.semantic.levels import levels
from regioncov.matching.semantic.network import load_network
from regioncov.matching.semantic.proposals import SimilarityMap
from regioncov.matching.semantic.scoring import as_matches
from regioncov.media.boxes import iou
from regioncov.media.pictures import Picture
from regioncov.studies.evaluation.decisions import Judged, judge, rates

from .semantic_cases import stages

WEIGHTS = Path(semantic.__file__).with_name("weights.json")
FOLDS, DECIMALS = 5, 3
WRONG_IOU, RIGHT_IOU = 0.35, 0.65  # Between them a box is partly right, so that the better wins.
UNUSED = {"same": set(), "alike": {"colour difference", "colour clash"}}
COVARIANCES = {
    "distance from the example",
    "distance from the picture",
    "cosine of the covariances",
}


class Search(NamedTuple):
    source: str
    name: str
    limit: int | None
    truths: dict
    """The right boxes for each question that the search serves."""
    candidates: list


def searches_of(data):
    network = load_network(None)

    @functools.cache
    def described(thing):
        return Description(network, [Example.cut(Picture(thing.pixels), thing.box, None)])

    for stage in track(list(stages(data)), "Searching"):
        scene = rc.Scene(stage.picture)
        for query in stage.queries:
            description = described(query.thing)
            level = next(levels(network, scene, description.side))
            is_crowd = bool(query.alike and query.boxes)  # No blood cell is the same as another.
            similarity = SimilarityMap(description, level, alike=is_crowd)
            places = itertools.islice(similarity.places(), settings.LOOKS + len(query.boxes[1:]))
            candidates = [
                candidate
                for place in places
                for candidate in candidates_at(network, similarity, place)
            ]
            truths = {"alike": query.alike or query.boxes}
            if not is_crowd:
                truths["same"] = query.boxes
            source = "other colours" if query.alike and not query.boxes else stage.source
            yield Search(source, query.thing.name, query.limit, truths, candidates)


def fit(searches, question, unused):
    """Logistic regression. A candidate is entered as right and as wrong, with a share of each."""
    pairs = [(candidate, s.truths[question]) for s in searches for candidate in s.candidates]
    names = [name for name in pairs[0][0].evidence if name not in unused | {"bias"}]
    values = np.array([[candidate.evidence[name] for name in names] for candidate, _ in pairs])
    overlaps = [
        iou(np.reshape(boxes, (-1, 4)), candidate.box).max(initial=0) for candidate, boxes in pairs
    ]
    right = np.interp(overlaps, [WRONG_IOU, RIGHT_IOU], [0, 1])
    mean, deviation = values.mean(axis=0), values.std(axis=0)
    model = LogisticRegression(C=0.3, solver="newton-cholesky").fit(
        np.tile((values - mean) / deviation, (2, 1)),
        np.repeat([1, 0], len(values)),
        sample_weight=np.concatenate([right, 1 - right]),
    )
    slopes = np.round(model.coef_[0] / deviation, DECIMALS)
    bias = round(float(model.intercept_[0] - slopes @ mean), DECIMALS)
    return {"bias": bias} | dict(zip(names, slopes.tolist(), strict=True))


def cross_validate(title, searches, question, unused):
    names = sorted({search.name for search in searches})
    fold_of = {name: index % FOLDS for index, name in enumerate(names)}
    held_out = [
        fit([search for search in searches if fold_of[search.name] != fold], question, unused)
        for fold in range(FOLDS)
    ]
    results = defaultdict(list)
    for search in searches:
        truths, weights = search.truths[question], held_out[fold_of[search.name]]
        found = as_matches(search.candidates, weights, 1, "")[: search.limit]
        judged = Judged(len(truths), found.score, judge(found.xyxy, truths, []))
        results[search.source].append(judged)
    print(f"\n{title}\n\n| Source | Searches | Recall | Precision | Refused | Right one first |")
    for source, judged in results.items():
        first = [one.outcomes[:1] == ["right"] for one in judged if one.objects]
        shares = [*rates(judged, settings.THRESHOLD).values(), np.mean(first) if first else None]
        cells = " | ".join("" if share is None else f"{share:.2f}" for share in shares)
        print(f"| {source} | {len(judged)} | {cells} |")


def main():
    parser = argparse.ArgumentParser(prog="python -m scripts.fit_semantic", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder; see docs/datasets.md")
    parser.add_argument("--keep", type=Path, help="keep the searches in this file, or reuse it")
    arguments = parser.parse_args()
    if arguments.keep and arguments.keep.exists():
        searches = list(map(Search._make, pickle.loads(arguments.keep.read_bytes())))
    else:
        searches = list(searches_of(arguments.data))
        if arguments.keep:
            arguments.keep.write_bytes(pickle.dumps(list(map(tuple, searches))))
    weights = {}
    for question, unused in UNUSED.items():
        own = [search for search in searches if question in search.truths]
        weights[question] = fit(own, question, unused)
        cross_validate(f"{question}: each object held out", own, question, unused)
        if question == "same":
            cross_validate("same, without the evidence of covariances", own, question, COVARIANCES)
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main()
