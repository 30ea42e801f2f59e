"""Drawing targets on frames, each in its own colour and with the way that it came."""

import itertools
from collections import deque
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw

from ..media.drawing import RED, colour_of, displayable, draw_outlines
from ..media.pictures import Picture
from ..runtime.arrays import Array
from .sighting import Sighting

_LENGTH = 30  # Frames.


class Trails:
    def __init__(self) -> None:
        self._centers: dict[int, deque[tuple[float, float] | None]] = {}
        """For each id in order of appearance, where it was lately; None when it was lost."""

    def draw(self, pixels: Array, sightings: Mapping[int, Sighting]) -> Array:
        """8-bit RGB. Among several targets, a lost one is drawn only while it has a trail."""
        for number, seen in sightings.items():
            x, y = ((seen.xyxy[:2] + seen.xyxy[2:]) / 2).tolist()
            trail = self._centers.setdefault(number, deque(maxlen=_LENGTH))
            trail.append((x, y) if seen.found else None)
        image, several = Image.fromarray(displayable(Picture(pixels))), len(sightings) > 1
        pen, corners, labels, colours = ImageDraw.Draw(image), [], [], []
        for index, (number, trail) in enumerate(self._centers.items()):
            seen, colour = sightings[number], colour_of(index)
            for start, end in itertools.pairwise(trail):
                if start and end:
                    pen.line([start, end], colour, 2 + max(image.size) // 1500)
            if not several or any(trail):
                state = f"{seen.score:.2f}" if seen.found else "lost"
                corners.append(seen.xyxy[[[0, 1], [2, 1], [2, 3], [0, 3]]])
                labels.append(f"{number}: {state}" if several else state)
                colours.append(colour if seen.found else RED)
        return draw_outlines(np.asarray(image), corners, labels, colours)
