"""Second opinions on a whole window, blind to its layout: its covariance and its colours."""

from dataclasses import dataclass

import numpy as np

from ...cells.candidates import Candidates, Table
from ...cells.descriptor import log_light
from ...cells.sampling import blur_at
from ...descriptors.covariances import box_covariances
from ...descriptors.feature_maps import FeatureSource
from ...runtime.arrays import Floats, Ints, Singles
from ...runtime.compiling import kernel
from ...spd.distances import distance
from ...spd.stacks import unpack
from . import settings
from .search import Search

# Lightness changes most between views, so its bins are the widest.
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
_BIN_WIDTHS = np.array([[0.6], [0.16], [0.16]], np.float32)
_ZERO_BINS = np.array([[4.5], [12.5], [12.5]], np.float32)
_BINS = (6, 25, 25)
_STEPS = np.mgrid[-1:2, -1:2, -1:2].reshape(3, 1, -1)
_NEIGHBOURS = np.ravel_multi_index(
    tuple(np.indices(_BINS).reshape(3, -1, 1) + _STEPS), _BINS, "wrap"
)
_SMOOTHING = np.where(_STEPS[:, 0], 0.2, 0.6).prod(axis=0)


@dataclass(frozen=True)
class Colours(Table):
    overlap: Floats
    """Of the example's colour histogram and the window's, from 0 to 1."""
    inside: Floats
    """How much likelier the window's colours are in the example than in the image, 0 to 1."""
    around: Floats
    """The same for a ring around the window."""


def _grid(search: Search, side: int = settings.WINDOW_SIDE) -> tuple[float, int, int]:
    size = search.appearance.size
    spacing = max(min(search.appearance.side / side, size.min() / 6), size.max() / (12 * side))
    columns, rows = np.maximum(np.rint(size / spacing), 4).astype(int).tolist()
    return spacing, rows, columns


def window_distances(search: Search, candidates: Candidates) -> Floats:
    """The `riemann` distances between the example's descriptor and the candidates'."""
    appearance, pyramid = search.appearance, search.scene.pyramid
    spacing, rows, columns = _grid(search)
    smallest = candidates.scale.min()
    blur, pose = blur_at(spacing * smallest) / smallest, np.array([[0, 0, spacing, 0]])
    own = appearance.patches(0, pose, blur, rows, columns, search.tone)
    poses, colours = candidates.poses(spacing), pyramid.colours(grey=search.tone.grey)
    windows = pyramid.patches(poses, blur * candidates.scale, rows, columns, colours)
    light = log_light(np.concatenate([own, windows]))
    covered = appearance.coverage(pose, blur, rows, columns)[0]
    light -= (light * covered).sum(axis=(2, 3), keepdims=True) / (covered.sum() + 1e-9)
    # One above the other they are one image, and one sweep describes them all.
    stacked = (light * covered).transpose(0, 2, 3, 1).reshape(-1, columns, 3)
    first = np.array([0, 1, columns, rows - 1])
    boxes = first + np.outer(np.arange(len(light)), [0, rows, 0, rows])
    source = FeatureSource(search.scene.with_pixels(stacked), "xy+rgb+d1")
    matrices = unpack(box_covariances(source, boxes), source.d)
    matrices += settings.WINDOW_NOISE * np.eye(source.d)
    return distance(matrices[0], matrices[1:])


def window_colours(
    search: Search, candidates: Candidates, side: int = settings.WINDOW_SIDE
) -> Colours:
    """The middle counts most, since an example's corners are mostly background."""
    appearance, pyramid = search.appearance, search.scene.pyramid
    spacing, rows, columns = _grid(search, side)
    pose, blur = np.array([[0, 0, spacing, 0]]), blur_at(spacing)
    colours = pyramid.colours(grey=search.tone.grey)
    y, x = np.linspace(-1, 1, rows)[:, None], np.linspace(-1, 1, columns)
    middle = np.maximum(1.05 - x**2 - y**2, 0) * appearance.coverage(pose, blur, rows, columns)[0]
    middle = (middle + 1e-9).ravel() / (middle + 1e-9).sum()
    ring = (np.maximum(abs(x), abs(y)) > 1.1 / settings.SURROUND).ravel()

    def sampled(spread: float) -> Ints:
        poses = candidates.poses(spacing * spread)
        return _bins(pyramid.patches(poses, blur * candidates.scale, rows, columns, colours))

    own = _histogram(
        _bins(appearance.patches(0, pose, blur, rows, columns, search.tone))[0], middle
    )
    usual = _picture_histogram(search)
    inside, odds = sampled(1), own / (own + 3 * usual + 1e-4)
    overlaps = np.empty(len(inside))
    _overlaps(own, inside, middle, _NEIGHBOURS, _SMOOTHING, np.zeros((2, len(own))), overlaps)
    return Colours(
        overlaps,
        odds[inside] @ middle,
        odds[sampled(settings.SURROUND)[:, ring]].mean(axis=1),
    )


def _picture_histogram(search: Search) -> Floats:
    scene, grey = search.scene, search.tone.grey

    def measure() -> Floats:
        spacing = max(scene.width, scene.height) / 96
        rows, columns = (max(round(side / spacing), 1) for side in (scene.height, scene.width))
        pose = np.array([[scene.width / 2, scene.height / 2, spacing, 0]])
        colours = scene.pyramid.colours(grey=grey)
        bins = _bins(scene.pyramid.patches(pose, max(spacing / 4, 1), rows, columns, colours))[0]
        return _histogram(bins, np.full(len(bins), 1 / len(bins)))

    return scene.kept(("histogram", grey), measure)


def _bins(patches: Singles) -> Ints:
    """(n, samples) bins of (n, 3, rows, columns) patches."""
    opponents = np.einsum(
        "ij,njk->nik", _OPPONENTS, log_light(patches).reshape(len(patches), 3, -1)
    )
    places = (opponents / _BIN_WIDTHS + _ZERO_BINS).astype(np.int64).swapaxes(0, 1)
    return np.asarray(np.ravel_multi_index(tuple(places), _BINS, mode="clip"))


def _histogram(bins: Ints, weights: Floats) -> Floats:
    """Smoothed, so that a colour near a bin's edge counts on both sides of it."""
    counts: Floats = np.bincount(bins, weights, len(_NEIGHBOURS))[_NEIGHBOURS] @ _SMOOTHING
    return counts


@kernel
def _overlaps(
    own: Floats,
    bins: Ints,
    weights: Floats,
    neighbours: Ints,
    smoothing: Floats,
    scratch: Floats,
    overlaps: Floats,
) -> None:
    """The Bhattacharyya coefficient of `own` and the histogram of each row of `bins`."""
    counts, smoothed = scratch[0], scratch[1]
    for index in range(len(bins)):
        for k in range(len(weights)):
            counts[bins[index, k]] += weights[k]
        smoothed[:], overlaps[index] = 0, 0
        for filled in bins[index]:
            if counts[filled]:
                for k in range(len(smoothing)):
                    smoothed[neighbours[filled, k]] += smoothing[k] * counts[filled]
                counts[filled] = 0
        for k in range(len(own)):
            overlaps[index] += np.sqrt(own[k] * smoothed[k])
