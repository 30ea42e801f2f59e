"""Fitting the score of `alike=True`: two logistic regressions, the second on the first's places."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import regioncov as rc
from regioncov.matching.alike import settings
from regioncov.matching.alike.pipeline import KIND, LIKENESS, as_matches, measure_kinds
from regioncov.matching.alike.places import Measured, places
from regioncov.matching.default.scoring import log_odds
from regioncov.media.boxes import iou

from .labels import RIGHT_IOU

# The only real photographs count for as much as all the made scenes.
SOURCE_WEIGHTS = defaultdict(
    lambda: 1.0, {"red cells": 8, "blobs": 2, "cutouts": 2, "platelets": 0.5}
)
MISS_COST = 2.0  # Beside a false match, so that the two about cancel in a count.
CLOSE_IOU = 0.62  # The first question learns from these, so that it also prefers the better pose.
STANDING = [
    *("likeness", "other examples", "usual likeness", "count", "crowding"),
    *("usual rank", "votes", "usual correlation", "stronger", "octaves"),
]


@dataclass
class Counted:
    """A case, without its pixels."""

    source: str
    group: str
    boxes: np.ndarray
    may_rotate: bool
    candidates: Measured

    def overlaps(self, corners):
        """(n, boxes + 1) IoU. A rotated match is first shrunk or grown to fit its true box."""
        truths = np.vstack([self.boxes, [-9, -9, -8, -8]])
        found = np.hstack([corners.min(axis=1), corners.max(axis=1)])
        overlaps = iou(found[:, None], truths)
        if self.may_rotate:
            sides = np.linalg.norm(corners[:, [1, 3]] - corners[:, :1], axis=2)
            shapes = truths[:, 2:] - truths[:, :2]
            halves = (
                np.sqrt(sides.prod(axis=1)[:, None] / shapes.prod(axis=1))[..., None] * shapes / 2
            )
            centers = corners.mean(axis=1)[:, None]
            overlaps = np.maximum(
                overlaps, iou(np.dstack([centers - halves, centers + halves]), truths)
            )
        return overlaps

    def are_right(self, corners):
        """Going down the matches, each box can be claimed once."""
        overlaps, right = self.overlaps(corners), np.zeros(len(corners), bool)
        for index in np.flatnonzero(overlaps.max(axis=1) >= RIGHT_IOU):
            if overlaps[index].max() >= RIGHT_IOU:
                right[index], overlaps[:, overlaps[index].argmax()] = True, 0
        return right


def measured_kinds(job):
    results = []
    for case in job():
        searches = rc.Finder(case.examples).matcher.begin(rc.Scene(case.picture), None, None)
        for candidates in measure_kinds(searches, [""] * len(searches)).values():
            results.append(
                Counted(case.source, case.group, case.boxes, case.may_rotate, candidates)
            )
    return results


def fit_alike(cases):
    sizes = Counter(case.source for case in cases)
    shares = [SOURCE_WEIGHTS[c.source] / sizes[c.source] / (len(c.boxes) + 10) for c in cases]
    tables = [case.candidates.evidence for case in cases]
    closest = [case.overlaps(case.candidates.boxes.corners).max(axis=1) for case in cases]
    names = [name for name in tables[0] if name != "constant"]
    likeness = _regression(tables, names, [each >= CLOSE_IOU for each in closest], shares)
    found = [places(c.candidates, log_odds(c.candidates.evidence, likeness)) for c in cases]
    right = [case.are_right(own.boxes.corners) for case, own in zip(cases, found, strict=True)]
    kind = _regression([own.evidence for own in found], STANDING, right, shares)
    return {LIKENESS: likeness, KIND: kind}


def _regression(tables, names, labels, shares):
    table = np.vstack([np.column_stack([each[name] for name in names]) for each in tables])
    weights = np.repeat(shares, [len(each) for each in labels])
    weights *= np.where(np.concatenate(labels), MISS_COST, 1)
    scaler, model = StandardScaler(), LogisticRegression(solver="newton-cholesky", tol=1e-8)
    make_pipeline(scaler, model).fit(
        table, np.concatenate(labels), logisticregression__sample_weight=weights / weights.mean()
    )
    slopes = model.coef_[0] / scaler.scale_
    constant = float(model.intercept_[0] - slopes @ scaler.mean_)
    return {"sum": {"constant": constant, **dict(zip(names, slopes.tolist(), strict=True))}}


def report_alike(title, cases, weights):
    print(
        f"\n{title}\n\n| Kind | Pictures | Recall | Precision | F1 | Count within 10% | Refused |"
    )
    counts = defaultdict(list)
    for case, own in zip(cases, weights, strict=True):
        found = as_matches(case.candidates, own)
        right = case.are_right(found[found.score >= settings.THRESHOLD].corners)
        counts[case.source].append((len(case.boxes), len(right), right.sum()))
    for source, rows in counts.items():
        there, found, right = np.transpose(rows)
        near = np.abs(found - there) <= np.maximum(0.1 * there, there > 0)
        shares = right.sum() / np.array([there.sum(), found.sum(), (there + found).sum() / 2])
        shares = [
            *shares,
            *(part.mean() for part in (near[there > 0], near[there == 0]) if len(part)),
        ]
        print(f"| {source} | {len(rows)} | {' | '.join(f'{share:.3f}' for share in shares)} |")
