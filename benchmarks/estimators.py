"""Covariance estimators, beside pandas, SciPy, scikit-learn and NumPy."""

import itertools
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import scipy.stats
import sklearn.covariance

import regioncov as rc

from .inputs import boxes, vga
from .measuring import compare, seconds


def numpy_comedian_raw(x):
    y = np.ascontiguousarray((x - np.median(x, axis=0)).T)
    return [np.median(y[i] * y[: i + 1], axis=1) for i in range(len(y))]


def numpy_comedian(x):
    y = x / np.maximum(scipy.stats.median_abs_deviation(x), 1e-9)
    matrix = np.zeros((x.shape[1],) * 2)
    matrix[np.tril_indices(len(matrix))] = np.concatenate(numpy_comedian_raw(y))
    return scipy.stats.median_abs_deviation(y @ np.linalg.eigh(matrix)[1])


def scipy_kendall(x):
    return [scipy.stats.kendalltau(*pair) for pair in itertools.combinations(x.T, 2)]


def pandas_correlation(method, x):
    return pd.DataFrame(x).corr(method)


PEERS = {
    "sample": {"NumPy": lambda x: np.cov(x.T)},
    "spearman": {"SciPy": scipy.stats.spearmanr, "pandas": partial(pandas_correlation, "spearman")},
    "kendall": {"SciPy": scipy_kendall, "pandas": partial(pandas_correlation, "kendall")},
    "comedian-raw": {"NumPy": numpy_comedian_raw},
    "comedian": {"NumPy": numpy_comedian},
    "ledoit-wolf": {"scikit-learn": sklearn.covariance.ledoit_wolf},
    "ledoit-wolf-identity": {"scikit-learn": sklearn.covariance.ledoit_wolf},
}


def one_matrix(case, x, estimator):
    # Kendall's peers take each pair of columns alone, so a part of the columns tells their time.
    part = x[:, :100] if estimator == "kendall" else x
    share = part.shape[1] * (part.shape[1] - 1) / (x.shape[1] * (x.shape[1] - 1))
    theirs = {
        name: seconds(partial(peer, part), 0.3) / share for name, peer in PEERS[estimator].items()
    }
    ours = partial(rc.covariance, x, estimator=estimator)
    time = seconds(ours, 0.3)
    tracemalloc.start()
    ours()
    extra = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    compare(f"`{estimator}`, {case} ({extra:.0f} MB)", time, **theirs)


def run(_):
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(1000, 500)) + rng.normal(size=(1000, 1))
    for estimator in PEERS:
        one_matrix("1000 x 500", wide, estimator)
    one_matrix("1000 x 500, heavy ties", np.round(wide), "kendall")
    one_matrix("200,000 x 9", rng.normal(size=(200_000, 9)), "kendall")
    features = rc.feature_map(vga())
    windows = np.array(
        [features[y0:y1, x0:x1].reshape(-1, 9) for x0, y0, x1, y1 in boxes(vga(), 2000, (32, 33))]
    )
    for estimator, peers in PEERS.items():
        some = windows if estimator == "sample" else windows[:40]
        theirs = {
            name: seconds(lambda peer=peer, some=some: [peer(w) for w in some], 0.2)
            * len(windows)
            / len(some)
            for name, peer in peers.items()
        }
        ours = seconds(partial(rc.covariance, windows, estimator=estimator), 0.3)
        compare(f"`{estimator}`, 2,000 windows of 1024 x 9", ours, **theirs)
