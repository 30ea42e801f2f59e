"""The classic search of Tuzel et al. and Tamayo-Arango et al.

Windows of every size are compared with the example by one covariance, and the nearest thousand
are ranked by five. The best of those are then moved off the grid, pixel by pixel.
"""

import functools
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...cells.example import Example
from ...cells.graphics import without_impulses
from ...cells.suppression import suppress
from ...descriptors.covariances import box_covariances, estimated_covariances
from ...descriptors.feature_maps import FeatureSource
from ...descriptors.features import DERIVATIVES, FIRST_BAND, Features, feature_codes, uses_bands
from ...descriptors.integral_image import sweep
from ...descriptors.scale_normalization import smoothness, units
from ...descriptors.sliding_windows import Shapes, five_regions
from ...estimators.covariance import check_estimator
from ...media.pictures import Picture
from ...runtime.arrays import Floats, Ints, Progress
from ...runtime.pool import imap
from ...spd.distance_kernel import measure_pairs
from ...spd.prepared_rows import prepare_packed, scratch_for
from ...spd.stacks import EUCLID, LOGDET, LOGEUCLID, METRICS, RIEMANN, lower_indices, metric_code
from ...spd.top_k import Shortlist
from ..matches import Matches

SCALES = np.array([1.15**k for k in range(-4, 5)])
SHORTLIST = 1000
MAX_OVERLAP = 0.3  # Of the smaller window. With more, two matches are one object.

# These only bring the scores of all settings to one range; `_thresholds` makes the decisions.
# Users' own thresholds rest on them, so they stay as they are.
_METRIC_SPREADS = {EUCLID: 0.4, LOGEUCLID: 0.6, RIEMANN: 1.0, LOGDET: 0.34}
_ESTIMATOR_SPREADS = {
    "sample": 1.0,
    "spearman": 0.89,
    "spearman-mad": 1.07,
    "kendall": 0.54,
    "kendall-mad": 0.72,
    "comedian": 1.18,
    "ledoit-wolf": 0.73,
    "ledoit-wolf-identity": 0.08,
}

_REFINED, _SCOUTED = 12, 32
_ENOUGH_PIXELS = 900
_REACH = 2


class Windows(NamedTuple):
    """Parallel arrays: a row of `Shapes`, a top-left corner, and one of the example's turns."""

    shape: Ints
    x: Ints
    y: Ints
    turn: Ints

    def take(self, indices: Ints) -> Windows:
        return Windows(*(part[indices] for part in self))


class ClassicMatcher:
    """An example's five descriptors, for each quarter turn."""

    def __init__(
        self,
        example: Example,
        *,
        features: Features = "tuzel",
        metric: str = "riemann",
        estimator: str = "sample",
        exhaustive: bool = False,
    ) -> None:
        picture = example.picture
        self.metric, self.features = metric_code(metric), features
        check_estimator(estimator, metric)
        self.estimator, self.most_pixels = estimator, None if exhaustive else _ENOUGH_PIXELS
        codes = [FIRST_BAND] if callable(features) else feature_codes(features, picture.channels)
        self._usual_features = set(codes) == set(feature_codes("tuzel", 3))
        self.uses_bands = uses_bands(features, picture.channels)
        if example.mask is not None or (not self.uses_bands and example.weights() is not None):
            raise ValueError(
                f'{picture.name} has a mask or transparent pixels, but method="classic" compares '
                'whole rectangles. Use method="cells", or crop it to an opaque part.'
            )
        self.example = picture if self.uses_bands else picture.opaque()
        if self.example.is_flat:
            raise example.flat_error()
        self.inset = int(callable(features) or not DERIVATIVES.isdisjoint(codes))
        self._descriptors: dict[bool, Floats] = {}
        self.descriptors(grey=False)
        self.smoothness = smoothness(self.example)
        self.scout: ClassicMatcher | None = None
        """What finds the windows that are worth a slow estimator."""
        if estimator != "sample" and not exhaustive:
            cleaned = Example(without_impulses(self.example), None)
            self.scout = ClassicMatcher(cleaned, features=features, metric=metric)
            self.smoothness = self.scout.smoothness

    @property
    def threshold(self) -> float:
        """The default one. Raises ValueError for settings that have none."""
        metric = METRICS[self.metric]
        if not self._usual_features:
            cause = "It is calibrated only for the default features."
        elif metric not in _thresholds().get(self.estimator, {}):
            cause = f"With {self.estimator} and {metric}, none tells present from absent well."
        else:
            return _thresholds()[self.estimator][metric]
        raise ValueError(
            f"Give the classic search a threshold. {cause} A threshold of 0 gives the best "
            "candidate, and `evaluate` shows what others do on your images."
        )

    def covariances(self, source: FeatureSource, boxes: Ints, units: Floats) -> Floats:
        """Packed, with each box's features times its row of `units`."""
        if self.estimator != "sample":
            return estimated_covariances(
                source, boxes, self.estimator, units, most=self.most_pixels
            )
        rows, columns = lower_indices(source.d)
        triangles = box_covariances(source, boxes)
        triangles *= units[:, rows] * units[:, columns]
        return triangles

    def objective_of(self, score: float, picture: Picture) -> float:
        """The value of the five-region objective that a match's score stands for."""
        search = ClassicSearch(self, picture, np.ones(1), np.zeros(1, np.int64))
        return -4 * search.unit_distance() * math.log(max(score, 1e-300))

    def descriptors(self, grey: bool) -> Floats:
        """(4 turns, 5 regions, entries). Turning the pixels turns any feature rightly."""
        if grey not in self._descriptors:
            example = self.example.in_grey() if grey else self.example
            turned = []
            for turn in range(4):
                picture = example.with_pixels(np.rot90(example.pixels, turn))
                rim = self.inset
                inner = np.array([[rim, rim, picture.width - rim, picture.height - rim]])
                source = FeatureSource(picture, self.features)
                turned.append(
                    self.covariances(source, five_regions(inner)[0], np.ones((5, source.d)))
                )
            self._descriptors[grey] = np.stack(turned)
        return self._descriptors[grey]

    def search(
        self,
        picture: Picture,
        scales: Floats | None,
        angles: Floats | None,
        limit: int | None,
        threshold: float,
        progress: Progress | None,
    ) -> Matches:
        found = self._candidates(picture, scales, angles, limit, progress)
        found = found[found.score >= threshold]
        return found[suppress(found.corners, limit, overlap=MAX_OVERLAP)]

    def _candidates(
        self,
        picture: Picture,
        scales: Floats | None,
        angles: Floats | None,
        limit: int | None,
        progress: Progress | None,
    ) -> Matches:
        poses = SCALES if scales is None else scales, quarter_turns(angles)
        search = ClassicSearch(self, picture, *poses)
        if not len(search.shapes.scale):
            return Matches.none()
        if self.scout is None:
            return search.placed(*search.refined(search.leaders(_REFINED, limit, progress)))
        scouting = ClassicSearch(self.scout, without_impulses(picture), *poses)
        windows = scouting.refined(scouting.leaders(_SCOUTED, limit, progress))[0]
        windows = Windows(*np.unique(windows, axis=1))
        return search.placed(windows, search.objective(windows))


@functools.cache
def _thresholds() -> dict[str, dict[str, float]]:
    """By estimator and metric, as scripts/calibrate_classic.py wrote them."""
    return dict(json.loads(Path(__file__).with_name("thresholds.json").read_text("utf-8")))


def quarter_turns(angles: Floats | None) -> Ints:
    if angles is None:
        return np.arange(4)
    if (angles % 90).any():
        raise ValueError('method="classic" can turn only by multiples of 90 degrees.')
    return np.unique(angles // 90 % 4).astype(np.int64)


class ClassicSearch:
    """One example in one image."""

    def __init__(
        self, matcher: ClassicMatcher, picture: Picture, scales: Floats, turns: Ints
    ) -> None:
        self.matcher, example, grey = matcher, matcher.example, False
        if not matcher.uses_bands:
            picture = picture.opaque()
            grey = example.is_grey != picture.is_grey
        self.source = FeatureSource(picture.in_grey() if grey else picture, matcher.features)
        self.metric, self.turns = matcher.metric, turns[np.argsort(turns % 2, kind="stable")]
        self.targets = matcher.descriptors(grey)[self.turns]
        self.rows, self.columns = lower_indices(self.source.d)
        if self.targets.shape[2] != len(self.rows):
            raise ValueError(
                f"{example.name} and {picture.name} have different numbers of channels."
            )
        self.room, self.size = (picture.width, picture.height), (example.width, example.height)
        self.shapes = Shapes.fitting(self.size, matcher.inset, scales, turns, self.room)
        self.units = units(self.source.codes, self.shapes.stretch, matcher.smoothness)
        self.label_ranges = (len(self.shapes.scale), picture.height, picture.width, len(turns))

    def leaders(self, count: int, limit: int | None, progress: Progress | None) -> Windows:
        """The best windows by five regions, and the best of each place if several are wanted."""
        windows = self.shortlist(progress)[1]
        objective = self.objective(windows)
        order = np.argsort(objective, kind="stable")
        leaders = order[:count]
        if limit != 1:
            corners = self.placed(windows.take(order), objective[order]).corners
            leaders = np.union1d(
                leaders, order[suppress(corners, limit and 2 * limit, overlap=MAX_OVERLAP)]
            )
        return windows.take(leaders)

    def shortlist(self, progress: Progress | None = None) -> tuple[Floats, Windows]:
        """The distances of the windows nearest to the whole example, and those windows."""
        whole = np.ascontiguousarray(self.targets[:, 0])
        overall = Shortlist(whole, self.source.d, self.metric, SHORTLIST)
        upright = int(np.count_nonzero(self.turns % 2 == 0))
        turns_of = (slice(0, upright), slice(upright, len(self.turns)))

        def search_tile(tile: tuple[range, range]) -> tuple[Floats, Ints]:
            nearest = Shortlist(whole, self.source.d, self.metric, SHORTLIST)
            nearest.radius = overall.radius  # Whenever it is read, it only spares work.
            shapes, x, y = self.shapes.grid(tile, self.room)
            labels = np.ravel_multi_index((shapes, y, x, np.zeros_like(x)), self.label_ranges)
            boxes = self.shapes.inner_boxes(shapes, x, y)
            for indices, triangles in self._stream(boxes, shapes):
                if self.size[0] == self.size[1] or upright in (0, len(self.turns)):
                    nearest.offer(triangles, labels[indices], slice(0, len(self.turns)))
                    continue
                sideways = self.shapes.sideways[shapes[indices]]
                for side, turns in enumerate(turns_of):
                    if len(chosen := np.flatnonzero(sideways == side)):
                        nearest.offer(triangles.take(chosen, 0), labels[indices[chosen]], turns)
            return nearest.best()

        tiles = self.shapes.tiles(self.room, self.source.d)
        for done, found in enumerate(imap(search_tile, tiles), 1):
            overall.add(*found)
            if progress:
                progress(done, len(tiles))
        distances, labels = overall.best()
        shapes, y, x, turns = np.unravel_index(labels, self.label_ranges)
        return distances, Windows(shapes, x, y, turns)

    def _stream(self, boxes: Ints, shapes: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Yield the indices and covariances of all the boxes, some at a time."""
        if self.matcher.estimator == "sample":
            yield from (part[:2] for part in sweep(self.source, boxes, self.units, shapes))
            return
        for indices in np.array_split(np.arange(len(boxes)), 1 + len(boxes) // 4096):
            units = self.units[shapes[indices]]
            yield indices, self.matcher.covariances(self.source, boxes[indices], units)

    def objective(self, windows: Windows) -> Floats:
        """The sum of the five regions' distances, less the largest."""
        regions = five_regions(self.shapes.inner_boxes(*windows[:3])).reshape(-1, 4)
        triangles = self.matcher.covariances(
            self.source, regions, self.units[windows.shape.repeat(5)]
        )
        scratch = scratch_for(self.source.d)
        targets, rows = (
            prepare_packed(part.reshape(-1, len(self.rows)), self.metric, scratch)
            for part in (self.targets, triangles)
        )
        which = (5 * windows.turn[:, None] + np.arange(5)).ravel()
        distances = measure_pairs(targets, which, rows, np.arange(len(rows)), self.metric, scratch)
        total: Floats = np.sort(distances.reshape(-1, 5), axis=1)[:, :4].sum(axis=1)
        return total

    def refined(self, windows: Windows) -> tuple[Windows, Floats]:
        """Move each window to the best place near it, on ever finer grids."""
        offsets = np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1].reshape(2, -1)
        offsets = offsets[:, np.argsort(np.hypot(*offsets), kind="stable")]  # Ties stay put.
        spacing = self.shapes.step[windows.shape]
        while True:
            spacing = -(-spacing // (2 * _REACH + 1))
            shape, x, y, turn = (part.repeat(offsets.shape[1]) for part in windows)
            x, y = (
                np.clip(start + np.outer(spacing, offset).ravel(), 0, extent - size)
                for start, offset, extent, size in zip(
                    (x, y), offsets, self.room, self.shapes.size[shape].T, strict=True
                )
            )
            tried = Windows(shape, x, y, turn)
            objective = self.objective(tried).reshape(len(spacing), -1)
            best = objective.argmin(axis=1) + offsets.shape[1] * np.arange(len(spacing))
            windows = tried.take(best)
            if spacing.max() == 1:
                return windows, objective.ravel()[best]

    def placed(self, windows: Windows, objective: Floats) -> Matches:
        size, turns = self.shapes.size[windows.shape].astype(float), self.turns[windows.turn]
        center = np.column_stack([windows.x, windows.y]) + size / 2
        unturned = np.where(turns[:, None] % 2 > 0, size[:, ::-1], size)
        score = np.exp(-objective / (4 * self.unit_distance()))
        return Matches.placed(
            center, unturned, score, self.shapes.scale[windows.shape], 90 * turns.astype(float)
        )

    def unit_distance(self) -> float:
        """A distance that means about the same whatever the features, metric and estimator."""
        if self.metric != EUCLID:
            spread = _METRIC_SPREADS[self.metric] * _ESTIMATOR_SPREADS[self.matcher.estimator]
            return spread * math.sqrt(self.source.d)
        # The coordinates' own variances are the same in every window, so they do not count.
        coordinate = np.array(self.source.codes) < 2
        content = self.targets[0, 0, ~(coordinate[self.rows] & coordinate[self.columns])]
        return _METRIC_SPREADS[EUCLID] * float(np.linalg.norm(content)) or 1.0
