"""Fit the scores of the default matcher and of `alike`, cross-validate them, and write them.

The searches are made without any weights, so the result does not depend on the shipped ones.
"""

import argparse
import json
import multiprocessing
import os
import pickle
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
from rich.progress import track

import regioncov as rc
from regioncov.cells.candidates import Candidates
from regioncov.matching import alike, default
from regioncov.matching.default.claims import Claims
from regioncov.matching.default.copies import examine_copies
from regioncov.matching.default.pipeline import examine_round
from regioncov.matching.default.shortlist import ranked, usual_rank
from regioncov.matching.default.verifier import Verifier

from . import matcher_cases
from .matcher_cases import kinds
from .matcher_fit.alike import fit_alike, measured_kinds, report_alike
from .matcher_fit.form import FORM, SOURCE_WEIGHTS
from .matcher_fit.gates import fit_gates, gated
from .matcher_fit.labels import label
from .matcher_fit.loss import fit
from .matcher_fit.report import folds, report

FOLDS = 5
DECIMALS = 2


def compared(search, places):
    zeros = np.zeros(len(places))
    votes = ranked(search, Candidates(*places.T, zeros, zeros.astype(np.int64), zeros))
    return examine_copies(search, votes, usual_rank(search, votes), {}, several=True)


def labelled_searches(job):
    searches = []
    for case in job():
        if (case.example == case.example[0, 0]).all():  # A sliver of sky, which `find` refuses.
            continue
        options = dict(case.options)
        poses = [options.pop(name, None) for name in ("scales", "angles")]
        matcher = rc.Finder(case.example, **options).matcher
        (search,) = matcher.begin(rc.Scene(case.picture), *poses)
        search = replace(search, on_screen=case.is_screen)
        if case.places is None:
            verifier = Verifier(
                search, matcher.contexts[0], case.limit, None, Candidates.empty(), threshold=0
            )
            for number in range(len(verifier.proposer.rounds())):
                examine_round([verifier], number, Claims.empty())
            finalists = verifier.finalists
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


def kept(path, make):
    """What an earlier run left at `path`, or else what `make` gives, which is left there."""
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    searches = make()
    if path:
        path.write_bytes(pickle.dumps(searches))
    return searches


def refit(score, pool, data, keep):
    def search():
        jobs = list(score.jobs(data))
        parts = track(pool.map(score.search, jobs), "Searching", len(jobs))
        return [search for part in parts for search in part]

    searches = kept(keep, search)
    fold = folds(searches, FOLDS)
    subsets = [[s for s, k in zip(searches, fold, strict=True) if k != n] for n in range(FOLDS)]
    weights, *held_out = map(rounded, pool.map(score.fit, (searches, *subsets)))
    write(score.package, "weights.json", weights)
    searches_held_out = searches
    if score.package is default:
        write(default, "gates.json", gates := fit_gates(searches, weights))
        own = list(map(fit_gates, subsets, held_out))
        searches_held_out = [gated(s, own[k]) for s, k in zip(searches, fold, strict=True)]
        searches = [gated(search, gates) for search in searches]
    score.report("Each group held out", searches_held_out, [held_out[k] for k in fold])
    score.report("The weights written", searches, [weights] * len(searches))


def write(package, name, weights):
    path = Path(package.__file__).with_name(name)
    path.write_text(json.dumps(weights, indent=2) + "\n", "utf-8")


class Score(NamedTuple):
    package: ModuleType
    jobs: Callable
    search: Callable
    fit: Callable
    report: Callable


SCORES = {
    "default": Score(
        default,
        matcher_cases.jobs,
        labelled_searches,
        partial(fit, form=FORM, source_weights=SOURCE_WEIGHTS),
        report,
    ),
    "alike": Score(alike, kinds.jobs, measured_kinds, fit_alike, report_alike),
}


def main():
    parser = argparse.ArgumentParser(prog="python -m scripts.fit_matcher", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder; see docs/datasets.md")
    parser.add_argument("--only", choices=SCORES, help="fit one of the two scores")
    parser.add_argument("--keep", type=Path, help="keep the searches in this folder, or reuse them")
    arguments = parser.parse_args()
    if arguments.keep:
        arguments.keep.mkdir(exist_ok=True)

    # One thread in each process, which also makes every sum come out the same each time.
    os.environ.update(REGIONCOV_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for name in [arguments.only] if arguments.only else SCORES:
            keep = arguments.keep and arguments.keep / f"{name}.pickle"
            refit(SCORES[name], pool, arguments.data, keep)


if __name__ == "__main__":
    main()
