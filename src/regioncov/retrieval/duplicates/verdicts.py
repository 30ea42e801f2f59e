"""Deciding from a comparison whether one image can stand in for the other."""

import json
import math
from importlib import resources
from typing import NamedTuple

import numpy as np

from .comparison import Comparison, Extent, Strip
from .differences import Differences
from .files import File
from .lettering import WEIGHTS, Weights, is_added_text

_LEAST_SHARE = 0.6  # Of an image's area. With more around it, it is part of something else.
_MOST_ENLARGED = 1.5  # A side. A copy that is larger still may hold detail that the other lacks.
_SAME_SIZE = 0.02  # Of a side: what rounding and alignment leave.
_WHOLLY, _LARGELY = 0.9, 0.3  # Of a band's outermost line, and of all of it, that is its ground.
_STRAIGHT_EDGE = 0.3  # Of the rim beside a band that is not, if the band was added.
_BLANK, _BORDER, _CAPTION, _CONTENT = "blank", "border", "caption", "content"


class Limits(NamedTuple):
    """The most that a copy may differ by, in the units of `Differences`.

    `scripts/calibrate_duplicates.py` chooses them.
    """

    usual: float
    coarse: float
    tone: float
    tint: float
    peak: float
    print_usual: float
    """The same for a document, in which noise could hide another digit."""
    print_peak: float
    print_shrinking: float
    """The factor by which a document or a mark may be reduced before its letters look alike."""
    print_coarseness: float
    """It may be reduced more while 1,000 over the root of its pixels stays under this."""
    printed: float
    """An image with more print than this is a document: what is added to it is no mere mark."""
    mark_area: float


LIMITS = Limits(**json.loads((resources.files(__package__) / "limits.json").read_text()))


def stands_in(
    comparison: Comparison, kept: int, limits: Limits = LIMITS, weights: Weights = WEIGHTS
) -> bool:
    """Whether image `kept`, 0 or 1, shows all that the other does, less a mark."""
    found, own, other = comparison.differences, *comparison.extents[:: 1 - 2 * kept]
    # Grain hides a scan's print, which shows again in a reduced copy.
    document = (
        own.printed * max(own.printed, other.printed * (not other.strips)) > limits.printed**2
    )
    marked = _is_marked(comparison, kept, limits)
    own_strips, strips = (_strips(comparison, k, limits) for k in (kept, 1 - kept))
    return (
        found.usual <= (limits.print_usual if document else limits.usual)
        and found.coarse <= limits.coarse
        and not _is_reframed(comparison)
        and found.tone <= limits.tone
        and found.tint <= limits.tint
        and found.greyed != kept
        and math.prod(other.sides) <= _MOST_ENLARGED**2 * math.prod(own.sides)
        and _CONTENT not in strips
        and _CAPTION not in own_strips
        and (_CONTENT not in own_strips or _is_crop(own, other))
        and (not (document or marked) or _is_legible(own, other, limits))
        and (not marked or (not document and _only_lettered(found, kept, limits, weights)))
    )


def changes(comparison: Comparison, kept: int) -> list[str] | None:
    """How the other differs from image `kept`. None if deleting it would lose something."""
    if not stands_in(comparison, kept):
        return None
    own, other = comparison.extents[:: 1 - 2 * kept]
    own_strips, strips = (_strips(comparison, k, LIMITS) for k in (kept, 1 - kept))
    least, most = sorted(np.divide(other.sides, own.sides).tolist())
    slack = _SAME_SIZE + 1 / min(*own.sides, *other.sides)
    mirrored = np.linalg.det(comparison.pose) < 0
    words = {
        "smaller": most < 1 - slack,
        "larger": least > 1 + slack,
        "stretched": most > (1 + slack) * least,
        "cropped": own_strips & {_CONTENT, _BLANK},
        "bordered": strips & {_BORDER, _BLANK},
        "marked": _is_marked(comparison, kept, LIMITS) or _CAPTION in strips,
        "grey": comparison.differences.greyed is not None,
        "mirrored": mirrored,
        "turned": not mirrored and comparison.pose[0, 0] <= 0,
    }
    return [word for word, applies in words.items() if applies] or ["recompressed"]


def _is_reframed(comparison: Comparison) -> bool:
    """A second exposure has the first one's size and another framing. A crop has fewer pixels."""
    return comparison.same_size and any(extent.strips for extent in comparison.extents)


def _is_crop(whole: Extent, part: Extent) -> bool:
    """A part with more pixels each way may be a closer shot, with detail of its own."""
    closer = min(np.divide(part.sides, whole.sides)) > 1 + _SAME_SIZE
    return whole.share >= _LEAST_SHARE and not closer


def _is_marked(comparison: Comparison, kept: int, limits: Limits) -> bool:
    own, other = comparison.extents[:: 1 - 2 * kept]
    # The other's print may all be in a caption, which is not compared.
    any_print = max(own.printed, 0 if other.strips else other.printed) > limits.printed
    return comparison.differences.peak > (limits.print_peak if any_print else limits.peak)


def _is_legible(own: Extent, other: Extent, limits: Limits) -> bool:
    across, down = map(sorted, zip(own.sides, other.sides, strict=True))
    return (
        max(across[1] / across[0], down[1] / down[0]) <= limits.print_shrinking
        or 1000 / math.sqrt(across[0] * down[0]) <= limits.print_coarseness
    )


def _strips(comparison: Comparison, which: int, limits: Limits) -> set[str]:
    """The kinds of thing that one image has beyond the overlap."""
    if not (extent := comparison.extents[which]).strips:
        return set()
    photograph = min(each.printed for each in comparison.extents) <= limits.printed

    def kind(strip: Strip) -> str:
        added = strip.edge >= _STRAIGHT_EDGE
        if strip.end < _WHOLLY or strip.ground < _LARGELY:
            return _CONTENT
        if not strip.ink:
            return _BORDER if added else _BLANK
        return _CAPTION if added and photograph and extent.share >= _LEAST_SHARE else _CONTENT

    kinds = set(map(kind, extent.strips))
    return {_CONTENT} if _CONTENT in kinds or {_BLANK, _CAPTION} <= kinds else kinds


def _only_lettered(found: Differences, kept: int, limits: Limits, weights: Weights) -> bool:
    """Whether all that differs is lines of text, which the other adds to a photograph."""
    few = bool(found.bands) and found.stray_peak <= limits.peak and found.area <= limits.mark_area
    return few and all(is_added_text(band, kept, weights) for band in found.bands)


def better(files: tuple[File, File], words: tuple[list[str], list[str]]) -> int:
    """Which to keep, 0 or 1, of two that can stand in for each other.

    `words[k]` is how the other differs from image k.
    """

    def merit(k: int) -> tuple[object, ...]:
        file, other = files[k], set(words[k])
        # Pixels cannot tell which of two is the mirrored one, but the edit came later.
        reshaped = bool(other & {"stretched", "mirrored", "turned"})
        return (
            "smaller" in other,
            "cropped" in other,
            "bordered" in other,
            file.from_camera,
            0 if reshaped else file.bytes,
            -file.modified,
            -len(str(file.path)),
        )

    return max((0, 1), key=merit)
