"""Fit the default matcher's score, cross-validate it by group, and write its weights.

The searches are made without any weights, so the result does not depend on the shipped ones.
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

import regioncov as rc
from regioncov.cells.candidates import Candidates
from regioncov.matching import default
from regioncov.matching.default.inquiry import Inquiry, as_copies
from regioncov.matching.default.pipeline import examine_round
from regioncov.matching.default.shortlist import ranked, usual_rank

from . import matcher_cases
from .matcher_fit.form import FORM, SOURCE_WEIGHTS
from .matcher_fit.labels import label
from .matcher_fit.loss import fit
from .matcher_fit.report import folds, report

WEIGHTS = Path(default.__file__).with_name("weights.json")
FOLDS = 5
DECIMALS = 2


def compared(search, places):
    zeros = np.zeros(len(places))
    votes = ranked(search, Candidates(*places.T, zeros, zeros.astype(np.int64), zeros))
    return as_copies(search, votes, usual_rank(search, votes))


def labelled_searches(job):
    searches = []
    for case in job():
        if (case.example == case.example[0, 0]).all():  # A sliver of sky, which `find` refuses.
            continue
        options = dict(case.options)
        poses = [options.pop(name, None) for name in ("scales", "angles")]
        matcher = rc.Finder(case.example, **options).matcher
        (search,) = matcher.begin(rc.Scene(case.picture), *poses)
        if case.places is None:
            inquiry = Inquiry(search, matcher.contexts[0], case.limit, None, Candidates.blank(0))
            for number in range(len(inquiry.proposer.rounds())):
                examine_round([inquiry], number)
            finalists = inquiry.finalists
        else:
            finalists = compared(search, case.places)
        if len(finalists):
            searches.append(label(case, search, finalists))
    return searches


def rounded(weights):
    return {
        question: {
            way: {name: round(weight, DECIMALS) + 0.0 for name, weight in terms.items()}
            for way, terms in ways.items()
        }
        for question, ways in weights.items()
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m scripts.fit_matcher", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder; see docs/benchmarks.md")
    parser.add_argument("--keep", type=Path, help="keep the searches in this file, or reuse it")
    arguments = parser.parse_args()

    # One thread in each process, which also makes every sum come out the same each time.
    os.environ.update(REGIONCOV_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        if arguments.keep and arguments.keep.exists():
            searches = pickle.loads(arguments.keep.read_bytes())
        else:
            jobs = matcher_cases.jobs(arguments.data)
            parts = track(pool.map(labelled_searches, jobs), "Searching", len(jobs))
            searches = [search for part in parts for search in part]
            if arguments.keep:
                arguments.keep.write_bytes(pickle.dumps(searches))
        fold = folds(searches, FOLDS)
        subsets = [[s for s, k in zip(searches, fold, strict=True) if k != n] for n in range(FOLDS)]
        fits = [pool.submit(fit, part, FORM, SOURCE_WEIGHTS) for part in (searches, *subsets)]
        weights, *held_out = (rounded(future.result()) for future in fits)
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n", "utf-8")
    report("Each group held out", searches, [held_out[k] for k in fold])
    report("The weights written", searches, [weights] * len(searches))


if __name__ == "__main__":
    main()
