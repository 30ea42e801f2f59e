"""The places in an image that are worth a second look."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...media.boxes import iou
from ...runtime.arrays import Floats, Singles
from . import settings
from .description import Description
from .layout import Layout, distinct
from .levels import Level
from .tokens import Tokens, rescaled, unit


class Place(NamedTuple):
    box: Floats
    is_window: bool
    """Whether it has the example's layout, or is an area of any shape with tokens like its own."""
    strength: float
    """Over that of the best window, or of the best area."""


class SimilarityMap:
    """One thing's likeness to each token of one level."""

    def __init__(self, description: Description, level: Level, *, alike: bool = False) -> None:
        self.description, self.level = description, level
        whitened = level.usual.whitened(description.foreground)
        self.mean, self.wanted = unit(whitened.mean(axis=0)), unit(whitened)
        self.heat = self.likeness(level.directions)
        self.usual_heat = float(np.median(self.heat))
        self.layouts = self.layouts_in(level.directions)
        largest = max(level.tokens.shape)
        peaks = [layout.peaks(settings.MIN_WINDOW, largest) for layout in self.layouts]
        boxes, correlations = map(np.concatenate, zip(*peaks, strict=True))
        boxes = level.tokens.in_pixels(boxes)
        if alike:  # In a crowd, size is what tells one thing from a pair or a half.
            sides = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1, keepdims=True))
            ratios = abs(np.log(sides / [one.side for one in description.examples])).min(axis=1)
            correlations[ratios > np.log(settings.ALIKE_RATIO)] *= settings.OTHER_SIZE_SHARE
        self.windows, self.correlations = distinct(boxes, correlations, settings.WINDOW_OVERLAP)

    def likeness(self, directions: Singles) -> Singles:
        """To the object as a whole, which outlines it well, and to its nearest part."""
        likeness: Singles = (directions @ self.mean + (directions @ self.wanted.T).max(axis=-1)) / 2
        return likeness

    def layouts_in(self, directions: Singles) -> list[Layout]:
        return [Layout(one, self.level.usual, directions) for one in self.description.examples]

    def correlation(self, box: Floats) -> float:
        return max(layout.correlation(self.level.tokens.in_tokens(box)) for layout in self.layouts)

    def parting(self, box: Floats) -> float:
        """By how much each of two windows within a box has a better layout than the box has."""
        windows = self.windows
        shared = np.minimum(windows[:, 2:], box[2:]) - np.maximum(windows[:, :2], box[:2])
        shares = (np.maximum(shared, 0) / (windows[:, 2:] - windows[:, :2])).prod(axis=1)
        within = self.correlations[shares > settings.WITHIN]
        return max(float(within[1]) - self.correlation(box), 0) if len(within) > 1 else 0

    def places(self) -> Iterator[Place]:
        """The likeliest first, and none twice."""
        outlined = areas(self.heat - self.usual_heat, self.level.tokens, settings.OUTLINE_LEVEL)
        windows = self.windows, self.correlations
        places = [
            Place(box, is_window, strength / strengths[0])
            for is_window, (found, strengths) in ((False, outlined), (True, windows))
            for box, strength in zip(found, strengths, strict=True)
            if strength > settings.MIN_PEAK_SHARE * strengths[0] > 0
        ]
        seen = np.empty((0, 4))
        for place in sorted(places, key=lambda place: -place.strength)[: settings.MAX_PLACES]:
            if not (iou(seen, place.box) > settings.SAME_PROPOSAL).any():
                if not self.parting(place.box):  # Each of a pair needs a look of its own.
                    seen = np.vstack([seen, place.box])
                yield place


def areas(heat: Singles, tokens: Tokens, level: float) -> tuple[Floats, Floats]:
    """The boxes and peaks of the connected areas that stand out from 0, the highest first."""
    fine = rescaled(heat, [settings.UPSAMPLING * side for side in heat.shape])
    tops = (fine == ndimage.maximum_filter(fine, 3)) & (fine > settings.MIN_PEAK_SHARE * fine.max())
    taken, boxes, peaks = np.zeros(fine.shape, bool), [], []
    for y, x in np.argwhere(tops)[np.argsort(-fine[tops], kind="stable")][: settings.MAX_PLACES]:
        if taken[y, x]:
            continue
        labels = ndimage.label(fine > level * fine[y, x])[0]
        area = labels == labels[y, x]
        if not taken[area].any():  # Otherwise it is the slope of a higher peak.
            rows, columns = ndimage.find_objects(area.view(np.uint8))[0]
            boxes.append([columns.start, rows.start, columns.stop, rows.stop])
            peaks.append(fine[y, x])
        taken |= area
    return tokens.in_pixels(np.reshape(boxes, (-1, 4)) / settings.UPSAMPLING), np.array(peaks)
