"""One search of the evaluation: preparing its images, running it and measuring the result."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...descriptors.covariances import describe
from ...matching.classic.search import ClassicMatcher
from ...matching.finder import Finder
from ...matching.matches import Matches
from ...media.boxes import iou, pixel_box
from ...media.pictures import Picture
from ...media.tables import CORNERS
from ...runtime.arrays import Floats
from ...runtime.pool import threads
from ...spd.distances import distance
from ..degradations import rescaled, with_impulse_noise
from .cases import Case
from .decisions import judge

# A search for several matches slows down as its threshold falls, and under this finds only junk.
_LOWEST_THRESHOLD = 0.2


class Setting(NamedTuple):
    """What is compared. Only `classic` has an estimator and a metric."""

    method: str
    estimator: str
    metric: str
    noise: float


@dataclass(frozen=True)
class Protocol:
    """What holds for every search."""

    max_side: int | None
    scales: tuple[float, ...] | None
    angles: tuple[float, ...] | None
    features: str | None
    exhaustive: bool
    context: bool
    seed: int
    limit: int | None
    network: str | None = None

    @property
    def floor(self) -> float:
        """The threshold that searches run with. Each higher one keeps some of their matches."""
        return 0 if self.limit == 1 else _LOWEST_THRESHOLD


class Prepared(NamedTuple):
    frame: Picture
    box: tuple[int, int, int, int]
    image: Picture
    factor: float


def prepare(case: Case, protocol: Protocol, noise: float = 0) -> Prepared:
    """Both images are reduced by the same factor, so that the object keeps its scale."""
    frame, image = Picture(case.example), Picture(case.image)
    factor = min(1, (protocol.max_side or np.inf) / max(image.width, image.height))
    given = np.array(case.example_box or (0, 0, frame.width, frame.height))
    frame, image = rescaled(frame, factor), rescaled(image, factor)
    box = _at_least(4, given * factor, frame)
    if noise:
        # Seeded by the example, so that every setting meets the same noise.
        crop = frame.cropped(box)
        rng = np.random.default_rng([protocol.seed, int(crop.floats().sum() * 255) % 2**32])
        frame = frame.with_pixels(frame.pixels.copy())
        frame.cropped(box).pixels[:] = with_impulse_noise(crop, noise, rng).pixels
    return Prepared(frame, box, image, factor)


def _at_least(side: int, box: Floats, picture: Picture) -> tuple[int, int, int, int]:
    """Round a box into the image, widening it if need be."""
    limits = np.array([picture.width, picture.height])
    start = np.clip(np.rint(box[:2]), 0, np.maximum(limits - side, 0))
    return pixel_box(
        [*start, *np.maximum(np.rint(box[2:]), start + side)], picture, "box", clip=True
    )


def finder_options(setting: Setting, protocol: Protocol) -> dict[str, Any]:
    options: dict[str, Any] = {
        "method": setting.method,
        "scales": protocol.scales,
        "angles": protocol.angles,
    }
    if setting.method == "classic":
        options |= {"estimator": setting.estimator, "metric": setting.metric}
        options |= {"features": protocol.features, "exhaustive": protocol.exhaustive}
    if setting.method == "semantic":
        options["network"] = protocol.network
    return options


def run_trial(job: tuple[Case, Setting, Protocol]) -> dict[str, Any]:
    """The measurements of the best box, and under "matches" a row for each match."""
    case, setting, protocol = job
    options = finder_options(setting, protocol)
    result: dict[str, Any] = dict.fromkeys(
        (*CORNERS, "iou", "score", "objective", "distance", "seconds", "note")
    )
    result |= {"iou": 0.0 if case.truths else None, "matches": []}
    try:
        frame, box, image, factor = prepare(case, protocol, setting.noise)
        with threads(1):  # Times are then comparable wherever the trial runs.
            started = time.thread_time()
            finder = (
                Finder(frame, box=box, **options)
                if protocol.context
                else Finder(frame.cropped(box), **options)
            )
            found = finder.find(image, limit=protocol.limit, threshold=protocol.floor)
            result["seconds"] = time.thread_time() - started
            # The AUC judges the best box, however low it scores.
            under_floor = case.truths and protocol.floor and not found
            best = finder.find(image, threshold=0) if under_floor else found[:1]
    except ValueError as error:
        return result | {"note": str(error)}
    if not best:
        return result | {"note": "No window fits in the image." if case.truths else None}
    result |= _rows(best, factor)[0]
    outcomes = judge(found.xyxy / factor, case.truths, case.optional)
    result["matches"] = [
        row | {"outcome": outcome}
        for row, outcome in zip(_rows(found, factor), outcomes, strict=True)
    ]
    if case.truths:
        result |= _against_nearest_truth(best, case, image, factor)
    if isinstance(finder.matcher, ClassicMatcher):
        result["objective"] = finder.matcher.objective_of(result["score"], image)
    return result


def _rows(found: Matches, factor: float) -> list[dict[str, Any]]:
    """Each match's box, in the table's coordinates, and its score."""
    values = np.column_stack([found.xyxy / factor, found.score]).tolist()
    return [dict(zip((*CORNERS, "score"), match, strict=True)) for match in values]


def _against_nearest_truth(
    best: Matches, case: Case, image: Picture, factor: float
) -> dict[str, float]:
    labelled = factor * np.array([*case.truths, *case.optional])
    overlaps = iou(best.xyxy[0], labelled)
    boxes = [_at_least(2, box, image) for box in (best.xyxy[0], labelled[overlaps.argmax()])]
    return {"iou": float(overlaps.max()), "distance": float(distance(*describe(image, boxes)))}
