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
_WIDTH = 24  # Lanes: every place across for the least span.


def distances_as_part(query: Picture, sketches: dict[int, Array]) -> dict[int, float]:
    """For those of the images that agree with it better than chance."""
    if not sketches:
        return {}
    ids = list(sketches)
    wholes = np.array([views["pixels"][0] for views in sketches.values()])
    aspects = np.array([views["aspect"][0] for views in sketches.values()])
    distances: dict[int, float] = {}
    for view in sketch(query, (inside_frame, busiest_panel)):
        for place, agreement in _best_places(view, wholes, aspects):
            if agreement > _UNRELATED:
                share = (1 - agreement) / (1 - _UNRELATED)
                distance = NEAR_COPY + share * (_FARTHEST - NEAR_COPY)
                distances[ids[place]] = min(distance, distances.get(ids[place], distance))
    return distances


def _best_places(view: Array, wholes: Array, aspects: Array) -> list[tuple[int, float]]:
    ratios = view["aspect"] / aspects
    largest = SIDE * np.column_stack([np.minimum(ratios, 1), np.minimum(1 / ratios, 1)])
    spans = np.rint(largest[:, None] * _SHARES[:, None]).astype(np.int64)
    image = Image.fromarray(view["pixels"])
    templates = np.zeros((SIDE + 1, SIDE + 1, SIDE, SIDE), np.uint8)
    for columns, rows in set(map(tuple, spans.reshape(-1, 2).tolist())):
        if min(columns, rows) >= _LEAST_SPAN:
            resized = image.resize((columns, rows), Image.Resampling.BILINEAR)
            templates[columns, rows, :rows, :columns] = np.asarray(resized)
    scores, boxes = np.zeros(len(wholes), np.float32), np.zeros((len(wholes), 4), np.int64)
    planes = np.zeros((4, SIDE, SIDE + _WIDTH), np.float32)
    _slide(templates, wholes, spans, planes, scores, boxes)
    found = []
    for place in np.argsort(-scores)[: min(_ALIGNED, np.count_nonzero(scores))].tolist():
        columns, rows = boxes[place, 2:] - boxes[place, :2]
        template = np.ascontiguousarray(templates[None, columns, rows, :rows, :columns])
        pose = onto(boxes[None, place] / SIDE)
        agreement = align(template, wholes, np.array([[0, place]]), pose, _STEPS)[1]
        found.append((place, float(agreement[0])))
    return found


@step
def _detail(pixels: Array, columns: int, rows: int, out: Singles) -> None:
    """The Laplacian of the inside, softly limited. Shading alone would match anything."""
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            around = (
                np.float32(pixels[y, x - 1])
                + pixels[y, x + 1]
                + pixels[y - 1, x]
                + pixels[y + 1, x]
            )
            value = np.float32(4) * pixels[y, x] - around
            out[y - 1, x - 1] = value / np.sqrt(abs(value) + np.float32(8))


@kernel
def _slide(
    templates: Array, wholes: Array, spans: Ints, planes: Singles, scores: Singles, boxes: Ints
) -> None:
    """Each image's best normalised correlation of detail, and the box that has it."""
    whole, template = lanes(planes[0], _WIDTH), planes[1]
    for index in range(len(wholes)):
        _detail(wholes[index], SIDE, SIDE, planes[0])
        for size in range(spans.shape[1]):
            columns, rows = spans[index, size, 0], spans[index, size, 1]
            if min(columns, rows) < _LEAST_SPAN:
                break
            _detail(templates[columns, rows], columns, rows, template)
            own = np.float32(1)
            for y in range(rows - 2):
                for x in range(columns - 2):
                    own += template[y, x] ** 2
            for top in range(SIDE - rows + 1):
                products, energies = full(whole, 0.0), full(whole, 1.0)
                for y in range(rows - 2):
                    for x in range(columns - 2):
                        values = whole[top + y, x]
                        products += template[y, x] * values
                        energies += values * values
                lanes(planes[2], _WIDTH)[0, 0] = products / sqrt(own * energies)
                for left in range(SIDE - columns + 1):
                    if planes[2, 0, left] > scores[index]:
                        scores[index] = planes[2, 0, left]
                        boxes[index, 0], boxes[index, 1] = left, top
                        boxes[index, 2], boxes[index, 3] = left + columns, top + rows
