"""A second look at one place: the network sees it enlarged, and the box is drawn again."""

from dataclasses import dataclass

import numpy as np

from ...media.boxes import iou
from ...runtime.arrays import Floats, Singles
from . import settings
from .layout import Layout
from .network import Network
from .proposals import Place, SimilarityMap, areas
from .tokens import Tokens, unit


@dataclass(frozen=True, eq=False)
class CloseUp:
    place: Place
    tokens: Tokens
    directions: Singles
    heat: Singles
    """Each token's likeness to the object."""
    layouts: list[Layout]

    @classmethod
    def at(cls, network: Network, similarity: SimilarityMap, place: Place) -> "CloseUp":
        level, box = similarity.level, place.box
        margin = max(settings.LOOK_MARGIN * np.sqrt(np.prod(box[2:] - box[:2])), 2)
        window = np.clip(np.rint(box + margin * np.array([-1, -1, 1, 1])), 0, level.image.size * 2)
        tokens = Tokens.of(network, level.image, window, settings.LOOK_TOKENS)
        directions = level.usual.directions(tokens.grid)
        heat = similarity.likeness(directions)
        return cls(place, tokens, directions, heat, similarity.layouts_in(directions))

    def boxes(self) -> list[tuple[Floats, bool]]:
        """Candidates for the object's box, and whether each is a window. The score chooses."""
        boxes = (
            (self.place.box, self.place.is_window),
            (self._outline(), False),
            (self._window(), True),
        )
        return [(box, is_window) for box, is_window in boxes if box is not None]

    def _outline(self) -> Floats | None:
        """What is like the example seeds the area. What is like the seeds completes it, so that
        a side which the example does not show counts too."""
        grid, outside = self.tokens.grid, self.tokens.coverage(self.place.box) < 0.5
        if not outside.any():
            return None
        heat = self.heat - np.median(self.heat[outside])
        is_hot = heat > settings.OUTLINE_LEVEL * heat.max()
        seeds, ground = is_hot & ~outside, ~is_hot & outside
        if not (seeds.any() and ground.any()):
            return None
        own = grid @ (unit(grid[seeds].mean(axis=0)) - unit(grid[ground].mean(axis=0)))
        own -= np.median(own[ground])
        both = sum(np.minimum(part / max(np.median(part[seeds]), 1e-6), 1) for part in (own, heat))
        boxes, _ = areas(np.asarray(both), self.tokens, settings.LOOK_OUTLINE_LEVEL)
        return boxes[np.argmax(iou(boxes, self.place.box))] if len(boxes) else None

    def _window(self) -> Floats | None:
        sides = settings.MIN_LOOK_WINDOW, max(self.tokens.shape)
        peaks = [layout.peaks(*sides) for layout in self.layouts]
        boxes, correlations = map(np.concatenate, zip(*peaks, strict=True))
        return self.tokens.in_pixels(boxes[correlations.argmax()]) if len(boxes) else None
