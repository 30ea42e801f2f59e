"""One search of the evaluation: preparing its pictures, running it and measuring the result."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..descriptors.describing import describe
from ..matching.classic import ClassicMatcher
from ..matching.finder import Finder
from ..media.boxes import iou, pixel_box
from ..media.pictures import Picture
from ..media.tables import Box
from ..runtime.arrays import Floats
from ..runtime.pool import threads
from ..spd.distances import distance
from .degradations import resized, with_impulse_noise


class Case(NamedTuple):
    line: int
    example: Path
    example_box: Box | None
    image: Path
    truth: Box
    group: str


class Setting(NamedTuple):
    """What is compared. `cells` has no estimator or metric."""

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


class Prepared(NamedTuple):
    frame: Picture
    box: tuple[int, int, int, int]
    image: Picture
    factor: float


def prepare(case: Case, protocol: Protocol, noise: float = 0) -> Prepared:
    """Both pictures are reduced by the same factor, so that the object keeps its scale."""
    frame, image = Picture(case.example), Picture(case.image)
    factor = min(1, (protocol.max_side or np.inf) / max(image.width, image.height))
    given = np.array(case.example_box or (0, 0, frame.width, frame.height))
    frame, image = resized(frame, factor), resized(image, factor)
    box = _at_least(4, given * factor, frame)
    if noise:
        # Seeded by the example, so that every setting meets the same noise.
        crop = frame.cropped(box)
        rng = np.random.default_rng([protocol.seed, int(crop.floats().sum() * 255) % 2**32])
        frame = frame.with_pixels(frame.pixels.copy())
        frame.cropped(box).pixels[:] = with_impulse_noise(crop, noise, rng).pixels
    return Prepared(frame, box, image, factor)


def _at_least(side: int, box: Floats, picture: Picture) -> tuple[int, int, int, int]:
    """Round a box into the picture, widening it if need be."""
    limits = np.array([picture.width, picture.height])
    start = np.clip(np.rint(box[:2]), 0, np.maximum(limits - side, 0))
    return pixel_box(
        [*start, *np.maximum(np.rint(box[2:]), start + side)], picture, "box", clip=True
    )


def run_trial(job: tuple[Case, Setting, Protocol]) -> dict[str, Any]:
    case, setting, protocol = job
    options: dict[str, Any] = {
        "method": setting.method,
        "scales": protocol.scales,
        "angles": protocol.angles,
    }
    if setting.method == "classic":
        options |= {"estimator": setting.estimator, "metric": setting.metric}
        options |= {"features": protocol.features, "exhaustive": protocol.exhaustive}
    result: dict[str, Any] = dict.fromkeys(
        ("x0", "y0", "x1", "y1", "iou", "score", "objective", "distance", "seconds", "note")
    )
    result["iou"] = 0.0
    try:
        frame, box, image, factor = prepare(case, protocol, setting.noise)
        with threads(1):  # Times are then comparable wherever the trial runs.
            started = time.thread_time()
            finder = (
                Finder(frame, box=box, **options)
                if protocol.context
                else Finder(frame.cropped(box), **options)
            )
            found = finder.find(image, threshold=0)
            result["seconds"] = time.thread_time() - started
    except ValueError as error:
        return result | {"note": str(error)}
    if not found:
        return result | {"note": "No window fits in the picture."}
    best, score = found.xyxy[0] / factor, float(found.score[0])
    result |= dict(zip(("x0", "y0", "x1", "y1"), best.tolist(), strict=True))
    boxes = [_at_least(2, np.multiply(part, factor), image) for part in (best, case.truth)]
    result |= {"iou": float(iou(best, case.truth)), "score": score}
    result["distance"] = float(distance(*describe(image, boxes)))
    if isinstance(finder.matcher, ClassicMatcher):
        result["objective"] = finder.matcher.objective_of(score, image)
    return result
