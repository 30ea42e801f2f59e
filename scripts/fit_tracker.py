"""Fit the default tracker's score and outline, cross-validate them by video, and write the weights.

What a tracker meets depends on its own decisions, so it is fitted in rounds, each on all that the
rounds before it met. The first round is told the right answers and uses no weights, so the result
does not depend on the shipped ones. Later, each video is run with weights fitted without it.
"""

import argparse
import json
import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from rich.progress import track

from regioncov import tracking
from regioncov.runtime.pool import thread_count
from regioncov.tracking.outline import TERMS
from regioncov.tracking.scoring import FOLLOWING, ORIGINAL, OUTLINE, RETURNING

from .tracker_fit import cases
from .tracker_fit.recording import record_group
from .tracker_fit.regression import fit
from .tracker_fit.report import report

WEIGHTS = Path(tracking.__file__).with_name("weights.json")
FOLDS = 5
# The questions that each round has weights for. One that is told never slides off its target, so
# only the second round shows what that looks like.
ROUNDS = [(), (FOLLOWING, RETURNING), (FOLLOWING, RETURNING, ORIGINAL)]


def held_out(records, questions):
    """For each group, weights fitted on the other folds."""
    if not questions:
        return [{OUTLINE: dict.fromkeys(TERMS, 0.0)}] * len(records)
    folds = np.arange(len(records)) % FOLDS
    subsets = (
        [record for index in np.flatnonzero(folds != fold) for record in records[index]]
        for fold in range(FOLDS)
    )
    weights = [fit(subset, questions) for subset in subsets]
    return [weights[fold] for fold in folds]


def main():
    parser = argparse.ArgumentParser(prog="python -m scripts.fit_tracker", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder; see docs/datasets.md")
    parser.add_argument("--keep", type=Path, help="keep each round in this folder, or reuse it")
    arguments = parser.parse_args()

    groups, workers = cases.groups(arguments.data), thread_count()
    records = [[] for _ in groups]
    # One thread in each process, which also makes every sum come out the same each time.
    os.environ.update(REGIONCOV_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        for number, questions in enumerate(ROUNDS, 1):
            kept = arguments.keep and arguments.keep / f"round-{number}.pickle"
            if kept and kept.exists():
                latest = pickle.loads(kept.read_bytes())
            else:
                parts = pool.map(record_group, groups, held_out(records, questions))
                latest = list(track(parts, f"Round {number}", len(groups)))
                if kept:
                    kept.parent.mkdir(parents=True, exist_ok=True)
                    kept.write_bytes(pickle.dumps(latest))
            records = [old + new for old, new in zip(records, latest, strict=True)]
    weights = fit([record for group in records for record in group])
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n", "utf-8")
    report([record for group in latest for record in group])


if __name__ == "__main__":
    main()
