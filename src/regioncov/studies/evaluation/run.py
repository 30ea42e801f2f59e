"""Tamayo-Arango's evaluation: which method, estimator and metric find these objects best?"""

import contextlib
import itertools
import os
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Literal

import numpy as np

from ...estimators.covariance import check_estimator, suits
from ...matching.finder import Finder
from ...matching.options import check_selection
from ...media.atomic_files import protect_inputs
from ...runtime.arrays import Progress, distinct_values
from ..checkpoint import file_digest, key_of, run_jobs
from .cases import read_cases
from .result import Evaluation
from .trials import Protocol, Setting, finder_options, run_trial


def evaluate(
    cases: str | os.PathLike[str],
    *,
    methods: Sequence[str] = ("cells", "classic"),
    estimators: Sequence[str] = ("sample",),
    metrics: Sequence[str] = ("riemann", "euclid"),
    noise: float | Sequence[float] = (0, 0.1),
    max_side: int | None = None,
    scales: Sequence[float] | None = None,
    angles: Sequence[float] | None = None,
    features: str | None = None,
    exhaustive: bool = False,
    network: str | os.PathLike[str] | None = None,
    context: bool = False,
    limit: int | Literal["auto"] | None = "auto",
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Search for each case's example with every setting, and compare the results with the truth.

    Parameters
    ----------
    cases : path
        A table with the columns `example`, `image`, `x0`, `y0`, `x1` and `y1`, and optionally the
        example's box (`ex0`, `ey0`, `ex1`, `ey1`) and `group`, which joins cases that are alike.
        Each object in an image has a row, and a row with no box says that the example is absent.
        A match on a box marked in the column `optional` counts neither way.
    methods, estimators, metrics : sequence of str
        `classic` runs with every estimator and metric that go together.
    noise : sequence of float
        Salt-and-pepper noise, as fractions of the example's values; 0 is the clean example.
    max_side : int, optional
        First downscale each image's longer side to this, and its example by as much.
    scales, angles, features, exhaustive, network
        As in `find`. `features` and `exhaustive` are for `classic`, and `network` for `semantic`.
    context : bool
        Let the search see the image around the example's box.
    limit : int, None or "auto"
        The most matches that a search returns; None for all. "auto" is None if some image has
        several boxes for one example, and otherwise 1.
    seed : int
        For the noise.
    out : path, optional
        A folder to save the result in. Progress is kept there too, so that a second call with the
        same folder does only what is missing or has changed.
    executor : concurrent.futures.Executor, optional
        Where to search. The default is the library's own threads.
    progress : callable, optional
        Called with the number of searches done and their total.

    Returns
    -------
    Evaluation
    """
    settings = _settings(
        distinct_values(methods),
        distinct_values(estimators),
        distinct_values(metrics),
        distinct_values(noise),
    )
    if max_side is not None and max_side < 8:
        raise ValueError(f"max_side must be 8 or more, not {max_side}.")
    if seed < 0:
        raise ValueError(f"seed must not be negative, but is {seed}.")
    listed = read_cases(cases)
    if limit == "auto":
        several = any(len(case.truths + case.optional) > 1 for case in listed)
        limit = None if several else 1
    check_selection(limit, None)
    sizes, turns = (
        None if values is None else tuple(np.ravel(values).tolist()) for values in (scales, angles)
    )
    if network is not None and "semantic" not in {setting.method for setting in settings}:
        raise ValueError('Only the method "semantic" takes a network.')
    network = None if network is None else str(Path(network).absolute())
    protocol = Protocol(max_side, sizes, turns, features, exhaustive, context, seed, limit, network)
    files = {path for case in listed for path in (case.example, case.image)}
    folder = None if out is None else Path(out)
    if folder:
        protect_inputs(Evaluation.files_in(folder), [Path(cases), *files])
    thresholds = _default_thresholds(settings, protocol)
    digests = {path: file_digest(path) for path in files}
    jobs = [
        (
            key_of(
                digests[case.example],
                case.example_box,
                digests[case.image],
                case.truths,
                case.optional,
                setting,
                protocol,
            ),
            (case, setting, protocol),
        )
        for case in listed
        for setting in settings
    ]
    outcomes = list(run_jobs(run_trial, jobs, folder, executor, progress))
    evaluation = Evaluation(Path(cases), listed, settings, protocol, thresholds, outcomes)
    if folder:
        evaluation.save(folder)
    return evaluation


def _settings(
    methods: list[str], estimators: list[str], metrics: list[str], noise: list[float]
) -> list[Setting]:
    if not (methods and estimators and metrics and noise):
        raise ValueError("methods, estimators, metrics and noise each need at least one value.")
    if not all(0 <= share < 1 for share in noise):
        raise ValueError(f"noise must be fractions from 0 to 1, such as 0.1, not {noise}.")
    for estimator in estimators:
        check_estimator(estimator, None if "euclid" in metrics else metrics[0])
    pairs = [pair for pair in itertools.product(estimators, metrics) if suits(*pair)]
    return [
        Setting(method, *pair, float(share))
        for share in noise
        for method in methods
        for pair in (pairs if method == "classic" else [("", "")])
    ]


def _default_thresholds(settings: list[Setting], protocol: Protocol) -> dict[Setting, float]:
    """Ask a finder of each setting. Some have no default threshold, and are left out.

    Its small search refuses bad options before any work, and keeps compiling out of the times.
    """
    picture = np.random.default_rng(0).integers(0, 256, (2, 40, 40, 3), np.uint8)
    thresholds: dict[Setting, float] = {}
    for setting in settings:
        finder = Finder(picture[0, :20, :20], **finder_options(setting, protocol))
        finder.find(picture[1], scales=None if setting.method == "semantic" else [1], threshold=0)
        with contextlib.suppress(ValueError):
            thresholds[setting] = finder.matcher.threshold
    return thresholds
