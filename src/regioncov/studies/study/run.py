"""Faulkner's study: which features and distance hold up under which change?"""

import functools
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...descriptors.features import feature_names
from ...estimators.covariance import check_estimator, suits
from ...matching.finder import Finder
from ...media.atomic_files import protect_inputs
from ...media.folders import list_pictures
from ...media.image_reader import image_size
from ...media.pictures import Picture, PictureLike
from ...retrieval.recipes import Recipe
from ...runtime.arrays import Array, Floats, Progress, distinct_values
from ...runtime.pool import imap
from ...spd.distances import pairwise_distances
from ...spd.neighbors import smallest
from ...spd.singular import check_treatment
from ...spd.stacks import metric_code
from ..checkpoint import file_digest, key_of, run_jobs
from ..statistics import average_precisions
from .index_trial import trial_on_edited_copies
from .plan import (
    FEATURE_SETS,
    Plan,
    Source,
    Transform,
    default_distances,
    describe_base,
    measure_transforms,
    side_within,
    unpacked,
)
from .result import Findings
from .transforms import TRANSFORMS, CustomTransform, custom

MAX_PICTURES = 100_000

_USUAL_ROOM, _LEAST_SIDE = 453, 5
_DISTANCES_AT_ONCE = 2**23

Transforms = (
    Sequence[str] | Mapping[str, Sequence[float] | tuple[CustomTransform, Sequence[float]] | None]
)
type OnError = Callable[[Any, Exception], None]


def study(
    images: PictureLike | Iterable[PictureLike],
    *,
    transforms: Transforms = tuple(TRANSFORMS),
    features: Sequence[str] = FEATURE_SETS,
    metrics: Sequence[str] = ("euclid", "logeuclid", "riemann"),
    estimator: str = "sample",
    singular: str = "repair",
    crop: int | None = None,
    centre_on: PictureLike | None = None,
    queries: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
    on_error: OnError | None = None,
    progress: Progress | None = None,
) -> Findings:
    """Transform each image, and measure which descriptors still retrieve it among the others.

    The index's default descriptors are always ranked beside those asked for.

    Parameters
    ----------
    images : folder, or images
    transforms : sequence of str, or mapping
        Any of `rotation`, `blur`, `noise`, `brightness` and `saturation`. A mapping gives each
        its values, or None for the paper's. For one of your own, map a new name to a function and
        its values; the function takes (H, W, 3) floats from 0 to 1 and a value.
    features : sequence of str
        The feature sets to compare. The default is all those of the paper.
    metrics, estimator, singular
        As in `distance` and `covariance`. The paper used `singular="drop"`.
    crop : int, optional
        Study the central square of this side. Without it, images are brought to one size first.
    centre_on : image, optional
        Centre the square on this example, as far as the image's edges allow.
    queries : int, optional
        Transform only this many images, drawn by `seed`. All still serve as distractors.
    out : path, optional
        A folder to save the result in. Progress is kept there too, so that a second call with the
        same folder does only what is missing or has changed.
    executor : concurrent.futures.Executor, optional
        Where to work. The default is the library's own threads.
    on_error : callable, optional
        Called with an image that cannot be used and its error, which is otherwise raised.
    progress : callable, optional
        Called with the number of images described and their total.

    Returns
    -------
    Findings
    """
    check_treatment(singular)
    features, metrics = tuple(distinct_values(features)), distinct_values(metrics)
    _check_settings(features, metrics, estimator, crop, queries, seed)
    chosen, folder = _transforms(transforms), None if out is None else Path(out)
    sources, shorter_sides = _sources(images, folder, on_error)
    if folder:
        protect_inputs(
            Findings.files_in(folder), [s.image for s in sources if isinstance(s.image, Path)]
        )
    side = crop or max(side_within(min(_USUAL_ROOM, float(np.median(shorter_sides)))), _LEAST_SIDE)
    example = None if centre_on is None else Picture(centre_on, "The example")
    usable = tuple(metric for metric in metrics if suits(estimator, metric))
    plan = Plan(
        chosen,
        features,
        usable,
        estimator,
        singular,
        side,
        not crop,
        Finder(example) if example else None,
        seed,
    )
    setting = key_of(
        features, estimator, side, not crop, plan.room, example and _digest(example.pixels)
    )

    values = sum(len(transform.values) for transform in chosen)
    total = len(sources) + values * min(queries or len(sources), len(sources))
    jobs = [(key_of(setting, source.digest), (plan, source)) for source in sources]
    described = run_jobs(
        describe_base, jobs, folder, executor, progress and (lambda done, _: progress(done, total))
    )
    sources, bases = _usable(sources, described, on_error)

    drawn = np.sort(np.random.default_rng(seed).permutation(len(sources))[:queries])
    changes = [
        (t.name, t.values, t.name in TRANSFORMS or _fingerprint(t, plan, sources[0]))
        for t in chosen
    ]
    setting = key_of(setting, changes, usable, singular, seed)
    later = [(key_of(setting, sources[k].digest), (plan, sources[k], bases[k])) for k in drawn]
    report = progress and (lambda done, _: progress(total - values * (len(drawn) - done), total))
    measured = map(unpacked, run_jobs(measure_transforms, later, folder, executor, report))
    findings = Findings(
        plan, len(sources), sources[drawn[0]], *_score(plan, sources, bases, drawn, measured)
    )
    if not (overall := findings.rankings[-1]).tied[-1]:
        winner, metric = plan.settings[overall.best_named]
        trial = trial_on_edited_copies(Recipe(winner, estimator, metric), sources, seed)
        findings = replace(findings, edits=trial)
    if folder:
        findings.save(folder)
    return findings


def _check_settings(
    features: Sequence[str],
    metrics: list[str],
    estimator: str,
    crop: int | None,
    queries: int | None,
    seed: int,
) -> None:
    if not features or not metrics:
        raise ValueError("features and metrics each need at least one value.")
    for name in features:
        feature_names(name)
    for metric in metrics:
        metric_code(metric)
    check_estimator(estimator, None if "euclid" in metrics else metrics[0])
    for name, value, least in (
        ("crop", crop, _LEAST_SIDE),
        ("queries", queries, 1),
        ("seed", seed, 0),
    ):
        if value is not None and value < least:
            raise ValueError(f"{name} must be {least} or more, not {value}.")


def _transforms(given: Transforms) -> tuple[Transform, ...]:
    chosen = []
    specifications: Mapping[str, Any] = (
        given if isinstance(given, Mapping) else dict.fromkeys(distinct_values(given))
    )
    for name, specification in specifications.items():
        if name in TRANSFORMS:
            transform = Transform(name, *TRANSFORMS[name])
        elif (
            isinstance(specification, tuple | list)
            and len(specification) == 2
            and callable(specification[0])
        ):
            transform = Transform(name, functools.partial(custom, specification[0]), (), "Value")
            specification = specification[1]
        else:
            raise ValueError(f"Unknown transform {name!r}. Choose from {', '.join(TRANSFORMS)}.")
        values = (
            transform.values
            if specification is None
            else tuple(map(float, distinct_values(specification)))
        )
        least = 0 if name in ("blur", "noise") else -10_000
        if not values or not all(least <= value <= 10_000 for value in values):
            raise ValueError(f"{name} needs one value or more, from {least} to 10000.")
        chosen.append(transform._replace(values=values))
    if not chosen:
        raise ValueError("transforms needs at least one value.")
    return tuple(chosen)


def _sources(
    images: Any, folder: Path | None, on_error: OnError | None
) -> tuple[list[Source], list[int]]:
    """Each image that can be opened, and its shorter side."""
    items: list[Any] = []
    for item in [images] if isinstance(images, str | os.PathLike) else images:
        named = isinstance(item, str | os.PathLike)
        items += list_pictures([Path(item)], skip=[folder] if folder else []) if named else [item]
    if len(items) > MAX_PICTURES:
        raise ValueError(f"There are {len(items):,} images; the limit is {MAX_PICTURES:,}.")

    def opened(item: Any) -> tuple[Source, int] | Exception:
        try:
            if isinstance(item, Path):
                return Source(item.absolute(), file_digest(item)), min(image_size(item))
            picture = Picture(item)
            return Source(picture, _digest(picture.pixels)), min(picture.width, picture.height)
        except (OSError, ValueError) as error:
            return error

    found = []
    for item, outcome in zip(items, imap(opened, items), strict=True):
        if isinstance(outcome, Exception):
            _report_failure(item, outcome, on_error)
        else:
            found.append(outcome)
    _check_enough(len(found))
    return [source for source, _ in found], [side for _, side in found]


def _usable(
    sources: list[Source], described: Iterable[bytes | str], on_error: OnError | None
) -> tuple[list[Source], Floats]:
    kept, rows = [], []
    for source, outcome in zip(sources, described, strict=True):
        if isinstance(outcome, str):
            _report_failure(source.image, ValueError(outcome), on_error)
        else:
            kept.append(source)
            rows.append(unpacked(outcome)[0])
    _check_enough(len(kept))
    return kept, np.array(rows)


def _report_failure(image: Any, error: Exception, on_error: OnError | None) -> None:
    if on_error is None:
        raise error
    on_error(image, error)


def _check_enough(count: int) -> None:
    if count < 2:
        raise ValueError(f"A study needs two usable images or more, but there are {count}.")


def _digest(pixels: Array) -> str:
    return hashlib.sha256(
        repr((pixels.shape, pixels.dtype)).encode() + pixels.tobytes()
    ).hexdigest()


def _fingerprint(transform: Transform, plan: Plan, source: Source) -> list[str]:
    """A function has no stable name, so it is identified by its output for one image."""
    subject = replace(plan, finder=None).subject(source)
    return [_digest(picture.pixels) for picture in transform.series(subject, transform.values)]


def _score(
    plan: Plan, sources: list[Source], bases: Floats, drawn: Array, measured: Iterable[Floats]
) -> tuple[Floats, Floats]:
    """The `distances` and the `precisions` of `Findings`.

    Distances to the distractors are taken for a few queries at a time, and then dropped.
    """
    counts = [len(transform.values) for transform in plan.transforms]
    nearest = min(max(counts), len(bases) - 1)
    distances = np.zeros((len(plan.settings), sum(counts)))
    precisions = np.empty((len(drawn), len(counts), 2, len(plan.settings)))
    measured, block = iter(measured), max(1, min(128, _DISTANCES_AT_ONCE // len(bases)))
    for start in range(0, len(drawn), block):
        queries = drawn[start : start + block]
        changed = np.array([next(measured) for _ in queries])
        distances += changed.sum(axis=0)
        for setting, others in enumerate(_distance_tables(plan, sources, bases, queries)):
            others[np.arange(len(queries)), queries] = np.inf
            others = np.array([row[smallest(row, nearest)] for row in others])
            for transform, part in enumerate(plan.by_transform(changed[:, setting])):
                scores = average_precisions(part, others).T
                precisions[start : start + block, transform, :, setting] = scores
    return distances / len(drawn), precisions


def _distance_tables(
    plan: Plan, sources: list[Source], bases: Floats, queries: Array
) -> Iterator[Floats]:
    """For each of the plan's settings, the distances from the queries to every image."""
    for index in range(len(plan.features)):
        matrices = plan.matrices(bases, index)
        for metric in plan.metrics:
            yield pairwise_distances(
                matrices[queries], matrices, metric=metric, singular=plan.singular
            )
    rows = imap(lambda query: default_distances(plan.subject(sources[query]), bases), queries)
    yield np.array(list(rows))
