"""The result of a search."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..cells.candidates import rectangles
from ..media.drawing import displayable, draw_outlines
from ..media.pictures import PictureLike, as_picture
from ..runtime.arrays import Array, Floats

_SHOWN = 50


@dataclass(frozen=True, eq=False, repr=False)
class Matches:
    """Places where an example was found, best first, as parallel float64 arrays.

    Indexing and iterating give `Matches` again, so `matches[0].xyxy` has the shape (1, 4).

    Attributes
    ----------
    corners : (n, 4, 2)
        Where the example's top-left, top-right, bottom-right and bottom-left corners lie.
    score : (n,)
        From 0 to 1; higher is better.
    scale : (n,)
        The object's size in the picture over its size in the example.
    angle : (n,)
        Degrees anticlockwise, above -180 and up to 180.
    best_score : float
        The best score seen, even when it was under the threshold.
    """

    corners: Floats
    score: Floats
    scale: Floats
    angle: Floats
    best_score: float

    @classmethod
    def placed(
        cls, center: Floats, size: Floats, score: Floats, scale: Floats, angle: Floats
    ) -> "Matches":
        """Sort and wrap rectangles given by their centres and their sizes before turning."""
        corners = rectangles(center, size, np.radians(angle))
        angle = 180.0 - (180.0 - angle) % 360
        unsorted = cls(corners, score, scale, angle, float(score.max(initial=0)))
        return unsorted[np.argsort(-score, kind="stable")]

    @classmethod
    def none(cls) -> "Matches":
        return cls(np.empty((0, 4, 2)), np.empty(0), np.empty(0), np.empty(0), 0.0)

    @property
    def xyxy(self) -> Floats:
        """(n, 4) upright boxes around the corners: x0, y0, x1, y1."""
        return np.concatenate([self.corners.min(axis=1), self.corners.max(axis=1)], axis=1)

    @property
    def center(self) -> Floats:
        """(n, 2) centres: x, y."""
        centers: Floats = self.corners.mean(axis=1)
        return centers

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, index: Any) -> "Matches":
        chosen = np.atleast_1d(np.arange(len(self))[index])
        parts = (self.corners, self.score, self.scale, self.angle)
        corners, score, scale, angle = (part[chosen] for part in parts)
        return Matches(corners, score, scale, angle, self.best_score)

    def __iter__(self) -> Iterator["Matches"]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        if not len(self):
            return f"<Matches: none, best score {self.best_score:.3f}>"
        box = ", ".join(f"{value:.0f}" for value in self.xyxy[0])
        return (
            f"<Matches: {len(self)}, best at ({box}) with score {self.score[0]:.3f}, "
            f"scale {self.scale[0]:.2f}, angle {self.angle[0]:.0f}>"
        )

    def _repr_html_(self) -> str:
        """A table, for notebooks."""
        titles = "".join(
            f"<th>{title}</th>" for title in ("x0", "y0", "x1", "y1", "score", "scale", "angle")
        )
        values = np.column_stack([self.xyxy, self.score, self.scale, self.angle])[:_SHOWN]
        row = (
            "<tr>"
            + "".join(f"<td>{{:z.{places}f}}</td>" for places in (0, 0, 0, 0, 3, 2, 0))
            + "</tr>"
        )
        rows = "".join(row.format(*match) for match in values)
        caption = f"Matches: {len(self)}; best score {self.best_score:.3f}"
        return f"<table><caption>{caption}</caption><tr>{titles}</tr>{rows}</table>"

    def draw(self, image: PictureLike) -> Array:
        """Return an 8-bit RGB copy of the picture with the matches and their scores on it."""
        labels = [f"{score:.3f}" for score in self.score]
        return draw_outlines(displayable(as_picture(image)), self.corners, labels)
