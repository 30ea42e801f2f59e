"""Fit the weights and limits by which duplicates are verified, and write them beside the code.

It sees only the tuning half of the originals, retakes and look-alikes. `benchmarks duplicates`
reports on the other half.
"""

import argparse
import functools
import json
import math
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from benchmarks import albums
from regioncov.retrieval.duplicates import verdicts
from regioncov.retrieval.duplicates.comparison import Decoded, compare
from regioncov.retrieval.duplicates.files import examine
from regioncov.retrieval.duplicates.lettering import WIDEST_GAP, evidence
from regioncov.retrieval.duplicates.proposals import propose
from regioncov.retrieval.duplicates.verdicts import Limits, stands_in
from regioncov.retrieval.recipes import Recipe
from regioncov.retrieval.sketches import sketch

from .duplicate_cases import cases

# Round numbers, from the units.
START = Limits(0.1, 1, 3, 5, 4, 0.05, 3, 1.5, 2, 0.1, 0.2)
FACTORS = 1.07 ** np.array([0, -1, 1, -3, 3, -7, 7, -10, 10])
REACH = 2  # No limit moves from its start by a greater factor, though nothing should hold it.
FALSE_COSTS = (1, 3, 10, 200)
MARGIN = 1.2  # A false pair counts if limits this much wider would let it through.
TIGHTNESS = 3  # Missed copies that are worth a limit e times as tight.
SCORES = {
    "shape": (
        [
            "strokes",
            "thinness",
            "letters",
            "squareness",
            "baseline",
            "lightness",
            "uninked",
            "own_edges",
        ],
        {("visited", 0), ("visited", 1)},
    ),
    "erasure": (
        ["uninked", "variety", "own_strokes", "own_text"],
        {("reworded", 0), ("reworded", 1), ("lettered", 1)},
    ),
}
"""A band's scores: their measurements, and the kinds and kept images that each has to refuse."""


def compared(items):
    """For each proposed pair: whether it is true, and its comparison."""
    sketches = [sketch(Recipe().read(item.path)) for item in items]
    decoded = functools.lru_cache(12)(lambda k: Decoded(examine(items[k].path)))
    best = {}
    for edit in {item.edit for item in items}:  # Apart, so that each copy meets its own original.
        some = np.flatnonzero([item.edit in ("", edit) for item in items])
        links = propose([sketches[k] for k in some])
        for (a, b), pose, agreement in zip(some[links.pairs].tolist(), *links[1:], strict=True):
            pair, pose = ((a, b), pose) if a < b else ((b, a), np.linalg.inv(pose))
            best[pair] = max(best.get(pair, (0,)), (agreement, pose), key=lambda link: link[0])
    for (a, b), (_, pose) in sorted(best.items()):
        if comparison := compare(decoded(a), decoded(b), pose):
            yield items[a].source == items[b].source, comparison


def compared_cases(data, folder):
    decoded = functools.lru_cache(2)(lambda path: Decoded(examine(path)))
    for number, kind, first, second in cases(data, folder):
        yield number, kind, compare(decoded(first), decoded(second), np.eye(3))


def fitted_score(marks, names, refused):
    """By logistic regression, with a bias that refuses every false case, held out or not."""
    rows = [
        (number, (kind, kept) not in refused, *map(evidence(bands[0], kept).get, names))
        for number, kind, comparison in marks
        if len(bands := comparison.differences.bands) == 1 and bands[0].gap <= WIDEST_GAP
        for kept in (0, 1)
        if (kind, kept) in refused | {("lettered", 0)}
    ]
    table, model = np.array(rows), LogisticRegression(alpha=0.1, max_iter=1000)
    originals, true, logs = table[:, 0], table[:, 1] > 0, table[:, 2:]
    held_out = cross_val_predict(
        model, logs, true, groups=originals, cv=GroupKFold(5), method="decision_function"
    )
    scores = model.fit(logs, true).decision_function(logs)
    threshold = np.maximum(held_out, scores)[~true].max() + math.log(MARGIN)
    passed = np.mean(held_out[true] > threshold)
    print(f"Held out by original, {passed:.1%} of {true.sum()} marks pass; {(~true).sum()} others")
    weights = np.append(model.coef_, model.intercept_ - threshold)
    return dict(zip([*names, "bias"], weights.round(3).tolist(), strict=True))


def errors(true, false, weights, limits):
    """A copy counts only if its original is the one to keep, or could be."""
    wider = Limits(*(MARGIN * limit for limit in limits))
    missed = sum(not stands_in(found, 0, limits, weights) for found in true)
    return missed, sum(any(stands_in(f, k, wider, weights) for k in (0, 1)) for f in false)


def fitted_limits(pairs, weights):
    """By coordinate descent."""
    limits = START
    true, false = ([found for same, found in pairs if same == kind] for kind in (True, False))
    print(f"{len(true)} true pairs and {len(false)} false ones")

    counted = functools.cache(functools.partial(errors, true, false, weights))

    def cost(false_cost, limits):
        missed, joined = counted(limits)
        return missed + false_cost * joined + TIGHTNESS * sum(map(math.log, limits))

    for false_cost in FALSE_COSTS:
        before = None
        while limits != before:
            before = limits
            for name in Limits._fields:
                least, most = getattr(START, name) / REACH, getattr(START, name) * REACH
                values = (float(f"{factor * getattr(limits, name):.3g}") for factor in FACTORS)
                trials = (
                    limits._replace(**{name: value}) for value in values if least <= value <= most
                )
                limits = min(trials, key=functools.partial(cost, false_cost))
        print("Missed, and false within the margin:", *counted(limits), flush=True)
    return limits


def fit(pairs, marks):
    weights = {name: fitted_score(marks, *score) for name, score in SCORES.items()}
    limits = fitted_limits(pairs + [(kind == "lettered", c) for _, kind, c in marks], weights)
    for name, numbers in (("lettering.json", weights), ("limits.json", limits._asdict())):
        Path(verdicts.__file__).with_name(name).write_text(json.dumps(numbers, indent=1) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder; see docs/datasets.md")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        items = albums.album(data, albums.TUNING, Path(folder))
        pairs = [*compared(items), *compared(albums.retakes(data, albums.TUNING))]
        marks = list(compared_cases(data, Path(folder)))
    fit(pairs, marks)


if __name__ == "__main__":
    main()
