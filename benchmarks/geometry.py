"""Distances, neighbours and means, beside pyRiemann and batched NumPy."""

from functools import partial

import numpy as np
from pyriemann.geometry import distance as theirs
from pyriemann.geometry.mean import mean_riemann

import regioncov as rc

from .inputs import descriptors
from .measuring import compare, compare_threads, seconds


def numpy_riemann(query, matrices):
    whitener = np.linalg.inv(np.linalg.cholesky(query))
    return np.linalg.norm(np.log(np.linalg.eigvalsh(whitener @ matrices @ whitener.T)), axis=1)


def distances(d):
    many = descriptors(min(100_000, 4_000_000 // d**2), d)
    query, square = many[-1], many[: 300 if d < 20 else 100]
    for metric in ("riemann", "logeuclid", "logdet", "euclid"):
        # Slow peers get a share of the work. Times are per distance.
        share = many if metric == "euclid" else many[: len(many) // 10]
        peers = {"pyRiemann": partial(getattr(theirs, f"distance_{metric}"), share, query)}
        if metric == "riemann":
            peers["NumPy"] = partial(numpy_riemann, query, share)
        times = {name: seconds(peer, 0.2) / len(share) for name, peer in peers.items()}
        ours = seconds(partial(rc.distance, query, many, metric=metric), 0.2) / len(many)
        compare(f"`{metric}`, d = {d}, one to many", ours, **times)

        pair = (many[0], query)
        peer = seconds(partial(getattr(theirs, f"distance_{metric}"), *pair), 0.2)
        ours = seconds(partial(rc.distance, *pair, metric=metric), 0.2)
        compare(f"`{metric}`, d = {d}, one pair", ours, pyRiemann=peer)

        rows = square[::-3].copy()
        peers = {"pyRiemann": partial(theirs.pairwise_distance, rows, square, metric=metric)}
        if metric == "riemann":
            peers["NumPy"] = lambda rows=rows: [numpy_riemann(row, square) for row in rows]
        pairs = len(rows) * len(square)
        times = {name: seconds(peer, 0.2) / pairs for name, peer in peers.items()}
        ours = seconds(partial(rc.pairwise_distances, rows, square, metric=metric), 0.2) / pairs
        compare(f"`{metric}`, d = {d}, pairwise", ours, **times)


def run(_):
    for d in (3, 9, 15, 43):
        distances(d)
    database, queries = descriptors(100_000), descriptors(100, seed=1)
    brute = seconds(lambda: np.argpartition(theirs.distance_riemann(database, queries[0]), 10))
    search = partial(rc.nearest, queries, database, k=10)
    compare("`nearest`, 100 in 100,000, k = 10", seconds(search), pyRiemann=100 * brute)
    some = database[:1000]
    compare(
        "`mean` of 1,000",
        seconds(lambda: rc.mean(some)),
        pyRiemann=seconds(lambda: mean_riemann(some)),
    )
    compare_threads("`riemann`, one to 100,000", lambda: rc.distance(queries[0], database))
    compare_threads("`riemann`, 2,000 pairwise", lambda: rc.pairwise_distances(database[:2000]))
    compare_threads("`nearest`", search)
