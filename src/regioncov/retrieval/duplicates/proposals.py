"""Pairs of images whose sketches align, and how.

Each view asks for its nearest keys, as it is and cropped in several ways.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array, Floats, Ints, Progress
from ...runtime.pool import imap
from ...runtime.tiling import spans
from ..alignment import align
from ..sketches import onto
from .inverted_file import Candidates, InvertedFile
from .keys import CROPS, KEY_SIZE, TURN_POSES, keys_of

_CANDIDATES = 20  # Keys that each image finds.
_NEIGHBOURS = 5  # Of those are aligned. A larger group is joined through its members' neighbours.
_FARTHEST_KEY = 0.5  # Squared, between unit vectors: a correlation of 0.75.
_CROWDED_KEY = 0.15  # Look-alikes come this near, so among such keys the sketches decide.
_PICTURES_AT_ONCE = 1024
_STEPS = 5
_LEAST_AGREEMENT = 0.5  # Of two sketches' edges. Different photographs hardly ever reach it.
_HOPELESS = 0.3  # An agreement, after one step, that further steps do not redeem.


class Links(NamedTuple):
    """(n, 2) pairs of images, the pose from the first to the second, and its agreement."""

    pairs: Ints
    poses: Floats
    agreement: Floats


def propose(sketches: Sequence[Array], progress: Progress | None = None) -> Links:
    """Link each image to its nearest few, and to those with the very same sketch."""
    pixels = np.concatenate([views["pixels"] for views in sketches])
    boxes = np.concatenate([views["box"] for views in sketches])
    _mend_cut_sides(pixels, boxes)
    frames = onto(boxes)
    starts = np.cumsum([0, *map(len, sketches)])
    owners = np.repeat(np.arange(len(sketches)), np.diff(starts))
    parts = np.array_split(pixels, 1 + len(pixels) // _PICTURES_AT_ONCE)
    cells = InvertedFile(np.vstack([*imap(lambda part: keys_of(part, 1)[:, 0], parts)]), owners)

    report, batches = progress or (lambda *_: None), spans(len(sketches), _PICTURES_AT_ONCE)

    def nearest(pictures: range) -> Candidates:
        first, last = starts[[pictures.start, pictures.stop]]
        queries = keys_of(pixels[first:last], len(CROPS)).reshape(-1, KEY_SIZE)
        askers = np.repeat(owners[first:last], len(CROPS))
        found = cells.nearest(queries, askers, _CANDIDATES, _FARTHEST_KEY)
        return found._replace(query=found.query + first * len(CROPS))

    def aligned(some: Ints) -> list[Array]:
        key, (view, crop) = near.key[some], np.divmod(near.query[some], len(CROPS))
        pairs, rough = (
            np.column_stack([key, view]),
            onto(CROPS)[crop] @ TURN_POSES[near.turn[some]],
        )
        poses, agreement = align(pixels, pixels, pairs, rough, _STEPS, _HOPELESS)
        poses = frames[view] @ poses @ np.linalg.inv(frames[key])
        parts = owners[pairs], poses, agreement, nearest_few[some]
        return [part[agreement >= _LEAST_AGREEMENT] for part in parts]

    lists = []
    for found in imap(nearest, batches):
        lists.append(found)
        report(len(lists), 2 * len(batches))
    near = Candidates(*map(np.concatenate, zip(*lists, strict=True)))
    nearest_few = _among_least(owners[near.query // len(CROPS)], owners[near.key], near.distance)
    chosen, lots = np.flatnonzero(nearest_few | (near.distance <= _CROWDED_KEY)), []
    for some in imap(aligned, np.array_split(chosen, len(batches))):
        lots.append(some)
        report(len(batches) + len(lots), 2 * len(batches))
    pairs, poses, agreement, wanted = map(np.concatenate, zip(*lots, strict=True))
    wanted |= _among_least(pairs[:, 0], pairs[:, 1], -agreement)
    links = pairs[wanted], poses[wanted], agreement[wanted]
    return Links(*map(np.concatenate, zip(_equal(sketches), links, strict=True)))


def _mend_cut_sides(pixels: Array, boxes: Array) -> None:
    """A border bleeds into the line beside it, and would be a dull image's strongest edge."""
    for axis, lines in enumerate((pixels.swapaxes(1, 2), pixels)):
        before, after = boxes[:, axis] > 0, boxes[:, 2 + axis] < 1
        lines[before, 0], lines[after, -1] = lines[before, 1], lines[after, -2]


def _among_least(askers: Ints, owners: Ints, distances: Array) -> Array:
    """Whether each candidate is among the nearest few for either of their two images.

    A crop is found only by its original, whose own nearest may all be other copies.
    """
    order = np.argsort(distances, kind="stable")
    wanted = np.zeros(len(order), bool)
    for pictures in (askers, owners):
        by_picture = order[np.argsort(pictures[order], kind="stable")]
        runs = pictures[by_picture]
        wanted[by_picture] |= np.arange(len(runs)) - np.searchsorted(runs, runs) < _NEIGHBOURS
    return wanted


def _equal(sketches: Sequence[Array]) -> list[Array]:
    """Copies of a blank image have no edges to agree on, and a thousand have no nearest few."""
    firsts: dict[int, int] = {}
    leaders = np.array([firsts.setdefault(hash(s.tobytes()), k) for k, s in enumerate(sketches)])
    later = np.flatnonzero(leaders != np.arange(len(leaders)))
    poses = np.tile(np.eye(3), (len(later), 1, 1))
    return [np.column_stack([leaders[later], later]), poses, np.ones(len(later))]
