"""Choose the limits by which duplicates are verified, and write them beside the code.

It sees only the tuning half of the originals and of the look-alikes. `benchmarks duplicates`
reports on the other half.
"""

import argparse
import functools
import json
import math
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import albums
from regioncov.retrieval.duplicates import verdicts
from regioncov.retrieval.duplicates.comparison import Decoded, compare
from regioncov.retrieval.duplicates.files import examine
from regioncov.retrieval.duplicates.proposals import propose
from regioncov.retrieval.duplicates.verdicts import Limits, stands_in
from regioncov.retrieval.recipes import Recipe
from regioncov.retrieval.sketches import sketch

# Round numbers, from the units.
START = Limits(0.1, 5, 5, 4, 0.05, 3, 1.5, 2, 0.1, 0.2, 0.4, 0.1, 0.4, 0.06)
FACTORS = 1.07 ** np.array([0, -1, 1, -3, 3, -7, 7])
REACH = 2  # No limit moves from its start by a greater factor, though nothing should hold it.
FALSE_COSTS = (1, 3, 10, 200)
MARGIN = 1.2  # A false pair counts if limits this much wider would let it through.
TIGHTNESS = 3  # Missed copies that are worth a limit e times as tight.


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


def errors(true, false, limits):
    """A copy counts only if its original is the one to keep, or could be."""
    wider = Limits(*(MARGIN * limit for limit in limits))
    missed = sum(not stands_in(found, 0, limits) for found in true)
    return missed, sum(stands_in(f, 0, wider) or stands_in(f, 1, wider) for f in false)


def fitted(pairs):
    """By coordinate descent."""
    limits = START
    true, false = ([found for same, found in pairs if same == kind] for kind in (True, False))
    print(f"{len(true)} true pairs and {len(false)} false ones")

    counted = functools.cache(functools.partial(errors, true, false))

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder; see docs/datasets.md")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        items = albums.album(data, albums.TUNING, Path(folder))
        limits = fitted(list(compared(items)))
    rounded = {name: round(float(limit), 4) for name, limit in limits._asdict().items()}
    Path(verdicts.__file__).with_name("limits.json").write_text(
        json.dumps(rounded, indent=1) + "\n"
    )


if __name__ == "__main__":
    main()
