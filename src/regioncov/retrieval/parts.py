"""Finding the image of which a query, or the photograph in it, is a part.

The query's views slide over each stored sketch at several sizes, and the best places are aligned.
"""

import numpy as np
from PIL import Image

from ..media.pictures import Picture
from ..runtime.arrays import Array, Ints, Singles
from ..runtime.compiling import kernel, step
from ..runtime.lanes import full, lanes, sqrt
from .alignment import align
from .margins import busiest_panel, inside_frame
from .sketches import SIDE, onto, sketch

NEAR_COPY = 0.7
"""A query with a hit this near has found its original, and parts come no nearer."""
SHORTLIST = 2000
"""Of the images that look most like the query. It bounds the time in a large index."""

_SHARES = 0.9 ** np.arange(9)  # Of the largest window of the query's shape that fits, a side.
_LEAST_SPAN = 12  # Samples. A smaller window is like too many others.
_ALIGNED, _STEPS = 24, 8
_UNRELATED = 0.55  # The agreement that chance gives one of a shortlist.
_FARTHEST = 2.45  # The distance at which the signatures see no copy.
_WIDTH = 8  # Lanes: few windows have many more places across.

type Span = tuple[int, int]
"""Columns and rows of a sketch."""


def distances_as_part(query: Picture, sketches: dict[int, Array]) -> dict[int, float]:
    """For those of the images that agree with it better than chance."""
    if not sketches:
        return {}
    ids = list(sketches)
    wholes = np.array([views["pixels"][0] for views in sketches.values()])
    aspects = np.array([views["aspect"][0] for views in sketches.values()])
    details = _detail(wholes)
    distances: dict[int, float] = {}
    for view in sketch(query, (inside_frame, busiest_panel)):
        for place, agreement in _best_places(view, wholes, details, aspects):
            if agreement > _UNRELATED:
                share = (1 - agreement) / (1 - _UNRELATED)
                distance = NEAR_COPY + share * (_FARTHEST - NEAR_COPY)
                distances[ids[place]] = min(distance, distances.get(ids[place], distance))
    return distances


def _best_places(
    view: Array, wholes: Array, details: Singles, aspects: Array
) -> list[tuple[int, float]]:
    ratios = view["aspect"] / aspects
    largest = SIDE * np.column_stack([np.minimum(ratios, 1), np.minimum(1 / ratios, 1)])
    spans = np.rint(largest[:, None] * _SHARES[:, None]).astype(np.int64)
    image = Image.fromarray(view["pixels"])
    templates = {
        span: np.array(image.resize(span, Image.Resampling.BILINEAR))
        for span in set(map(tuple, spans.reshape(-1, 2).tolist()))
        if min(span) >= _LEAST_SPAN
    }
    scores, boxes = _correlate(templates, details, spans)
    found = []
    for place in np.argsort(-scores)[: min(_ALIGNED, np.count_nonzero(scores))].tolist():
        columns, rows = boxes[place, 2:] - boxes[place, :2]
        template, pose = templates[columns, rows][None], onto(boxes[None, place] / SIDE)
        agreement = align(template, wholes, np.array([[0, place]]), pose, _STEPS)[1]
        found.append((place, float(agreement[0])))
    return found


def _detail(pixels: Array) -> Singles:
    """The Laplacian of each plane's inside, softly limited. Shading alone would match anything."""
    levels = pixels.astype(np.int16)
    around = (
        levels[..., 1:-1, :-2]
        + levels[..., 1:-1, 2:]
        + levels[..., :-2, 1:-1]
        + levels[..., 2:, 1:-1]
    )
    laplacian: Array = (4 * levels[..., 1:-1, 1:-1] - around).astype(np.float32)
    limited: Array = laplacian / np.sqrt(np.abs(laplacian) + 8)
    return limited


def _correlate(templates: dict[Span, Array], details: Singles, spans: Ints) -> tuple[Singles, Ints]:
    """Each image's best normalised correlation of detail among its spans, and the box with it."""
    units = np.zeros((SIDE + 1, SIDE + 1, SIDE - 2, SIDE - 2), np.float32)
    for (columns, rows), template in templates.items():
        detail = _detail(template)
        units[columns, rows, : rows - 2, : columns - 2] = detail / np.sqrt(
            1 + np.square(detail).sum()
        )
    scores, boxes = np.zeros(len(details), np.float32), np.zeros((len(details), 4), np.int64)
    scratch = np.zeros((SIDE + 2, SIDE + _WIDTH), np.float32), np.empty((2, _WIDTH), np.float32)
    _slide(units, details, spans, *scratch, scores, boxes)
    return scores, boxes


@step
def _correlate_two_rows(
    template: Singles, plane: Singles, top: int, left: int, out: Singles
) -> None:
    """At `_WIDTH` places across, from `top` and the row below. One alone would wait on its sums."""
    image = lanes(plane, _WIDTH)
    upper = lower = full(image, 0.0)
    upper_energy = lower_energy = full(image, 1.0)
    for y in range(template.shape[0]):
        for x in range(template.shape[1]):
            a, b = image[top + y, left + x], image[top + y + 1, left + x]
            upper, upper_energy = upper + template[y, x] * a, upper_energy + a * a
            lower, lower_energy = lower + template[y, x] * b, lower_energy + b * b
    lanes(out, _WIDTH)[0] = upper / sqrt(upper_energy)
    lanes(out, _WIDTH)[1] = lower / sqrt(lower_energy)


@kernel
def _slide(
    units: Singles,
    details: Singles,
    spans: Ints,
    padded: Singles,
    found: Singles,
    scores: Singles,
    boxes: Ints,
) -> None:
    for index in range(len(details)):
        for y in range(SIDE - 2):
            for x in range(SIDE - 2):
                padded[y, x] = details[index, y, x]
        for size in range(spans.shape[1]):
            columns, rows = spans[index, size, 0], spans[index, size, 1]
            if min(columns, rows) < _LEAST_SPAN:
                break
            template = units[columns, rows, : rows - 2, : columns - 2]
            for top in range(0, SIDE - rows + 1, 2):
                for left in range(0, SIDE - columns + 1, _WIDTH):
                    _correlate_two_rows(template, padded, top, left, found)
                    for y in range(top, min(top + 2, SIDE - rows + 1)):
                        for x in range(left, min(left + _WIDTH, SIDE - columns + 1)):
                            if found[y - top, x - left] > scores[index]:
                                scores[index], box = found[y - top, x - left], boxes[index]
                                box[0], box[1], box[2], box[3] = x, y, x + columns, y + rows
