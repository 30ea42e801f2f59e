"""Fitting the gates: linear functions that pass nearly all that the score rightly accepts."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from regioncov.matching.default import settings
from regioncov.matching.default.gates import (
    MEASURE,
    SLANT,
    VIEW,
    is_open,
)
from regioncov.matching.default.scoring import score

from .form import GATE_FORM
from .labels import RIGHT_IOU

LOST_SHARE = 0.001  # Of the right matches, that a gate would stop but for the margin.
MARGIN = 0.1  # Of the way from there to the usual match, on the other side.
MATCH_COST = (
    10  # Of all the matches beside all the refused candidates, so that the hard ones count.
)


def is_gated(search):
    return not search.evidence["on a screen"].any()


def fit_gates(searches, weights):
    searches = list(filter(is_gated, searches))
    evidence = {
        name: np.concatenate([search.evidence[name] for search in searches])
        for name in searches[0].evidence
    }
    scores, sizes = score(evidence, weights), [len(search.finalists) for search in searches]
    quality, instance = (
        np.where(scores.is_copy, *np.hstack([getattr(search, name) for search in searches]))
        for name in ("quality", "instance")
    )
    is_accepted = scores.total >= settings.THRESHOLD
    is_match = is_accepted & (quality >= RIGHT_IOU)
    firsts = np.cumsum([0, *(search.instances for search in searches)])
    instance = np.repeat(firsts[:-1], sizes) + instance
    best_first = np.flatnonzero(is_match)[np.argsort(-scores.total[is_match], kind="stable")]
    returned = best_first[np.unique(instance[best_first], return_index=True)[1]]
    needs = {
        SLANT: scores.is_copy & (evidence["slanted"][:, 0] > 0),
        MEASURE: np.isfinite(evidence["edges"][:, 0]),
        VIEW: ~scores.is_copy,
    }
    gates = {}
    for stage, names in GATE_FORM.items():
        table = np.hstack([evidence[name] for name in names])
        wanted = np.intersect1d(returned, np.flatnonzero(needs[stage] & is_match))
        refused = np.flatnonzero(np.isfinite(table).all(axis=1) & ~is_accepted)
        slopes = _separating(table[wanted], table[refused]).round(2)
        # A match is lost only when every finalist that leads to it is stopped.
        heights = np.full(firsts[-1], -np.inf)
        own = np.where(needs[stage], table @ slopes, np.inf)
        np.maximum.at(heights, instance[is_match], own[is_match])
        lowest = np.quantile(heights[instance[returned]], LOST_SHARE, method="inverted_cdf")
        cut = lowest - MARGIN * (np.median(table[wanted] @ slopes) - lowest)
        gates[stage] = {
            "constant": round(-cut, 2),
            **dict(zip(names, slopes.tolist(), strict=True)),
        }
    return gates


def _separating(wanted, refused):
    labels = np.repeat([True, False], [len(wanted), len(refused)])
    costs = {True: MATCH_COST * len(refused) / len(wanted), False: 1}
    model = LogisticRegression(solver="newton-cholesky", class_weight=costs)
    return model.fit(np.vstack([wanted, refused]), labels).coef_[0]


def gated(search, gates):
    """The search without the evidence that the gates would have kept from being measured."""
    if not is_gated(search):
        return search
    evidence = search.evidence
    closed = {stage: ~is_open(gates, stage, evidence) for stage in GATE_FORM}
    no_copy = closed[MEASURE] | (closed[SLANT] & (evidence["slanted"] > 0))
    missing = {"own edge agreement": no_copy, "votes": closed[VIEW]}
    blanked = {name: np.where(rows, np.nan, evidence[name]) for name, rows in missing.items()}
    return replace(search, evidence=evidence | blanked)
