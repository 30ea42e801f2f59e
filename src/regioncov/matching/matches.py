"""The result of a search."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..cells.candidates import rectangles
from ..media.drawing import displayable, draw_named
from ..media.pictures import PictureLike, as_picture
from ..runtime.arrays import Array, Floats

_COLUMNS = ("corners", "score", "scale", "angle", "label")
_SHOWN = 50


def half_turns(degrees: Floats) -> Floats:
    """The same angles, above -180 and up to 180."""
    return 180.0 - (180.0 - degrees) % 360


@dataclass(frozen=True, eq=False, repr=False)
class Matches:
    """Places where an example was found, best first, as parallel arrays.

    Indexing and iterating give `Matches` again, so `matches[0].xyxy` has the shape (1, 4).

    Attributes
    ----------
    corners : (n, 4, 2)
        Where the example's top-left, top-right, bottom-right and bottom-left corners lie. They
        make a rectangle unless the object is stretched or seen at a slant.
    score : (n,)
        From 0 to 1; higher is better.
    scale : (n,)
        The object's size in the image over its size in the example.
    angle : (n,)
        Degrees anticlockwise, above -180 and up to 180.
    best_score : float
        The best score seen, even when it was under the threshold.
    label : (n,) str
        The name of the example or the class, and "" where there is none.
    """

    corners: Floats
    score: Floats
    scale: Floats
    angle: Floats
    best_score: float
    label: Array = field(default_factory=lambda: np.array(""))

    def __post_init__(self) -> None:
        labels = np.broadcast_to(np.asarray(self.label, str), len(self)).copy()
        object.__setattr__(self, "label", labels)

    @classmethod
    def placed(
        cls,
        center: Floats,
        size: Floats,
        score: Floats,
        scale: Floats,
        angle: Floats,
        label: ArrayLike = "",
    ) -> Matches:
        """Sort and wrap rectangles given by their centres and their sizes before turning."""
        corners = rectangles(center, size, np.radians(angle))
        best = float(score.max(initial=0))
        return cls.joined([cls(corners, score, scale, half_turns(angle), best, np.asarray(label))])

    @classmethod
    def joined(cls, parts: Sequence[Matches]) -> Matches:
        """Put the matches of several searches together, best first."""
        unsorted = cls.concatenated(parts or [cls.none()])
        return unsorted[np.argsort(-unsorted.score, kind="stable")]

    @classmethod
    def concatenated(cls, parts: Sequence[Matches]) -> Matches:
        columns = {name: np.concatenate([getattr(p, name) for p in parts]) for name in _COLUMNS}
        return cls(**columns, best_score=max(part.best_score for part in parts))

    @classmethod
    def none(cls) -> Matches:
        return cls(np.empty((0, 4, 2)), np.empty(0), np.empty(0), np.empty(0), 0.0)

    @property
    def xyxy(self) -> Floats:
        """(n, 4) upright boxes around the corners: x0, y0, x1, y1."""
        return np.concatenate([self.corners.min(axis=1), self.corners.max(axis=1)], axis=1)

    @property
    def center(self) -> Floats:
        """(n, 2) places of the example's centre, where the diagonals cross: x, y."""
        a, b, c, d = (self.corners @ [1, 1j]).T
        before, after = (((d - b).conj() * side).imag for side in (b - a, c - b))
        # For a parallelogram this is the middle of the diagonal, to the last bit.
        share = np.where(np.isclose(before, after), 0.5, before / (before + after + 1e-300))
        crossing = a + share * (c - a)
        centers: Floats = np.column_stack([crossing.real, crossing.imag])
        return centers

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, index: Any) -> Matches:
        chosen = np.atleast_1d(np.arange(len(self))[index])
        return replace(self, **{name: getattr(self, name)[chosen] for name in _COLUMNS})

    def __iter__(self) -> Iterator[Matches]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        if not len(self):
            return f"<Matches: none, best score {self.best_score:.3f}>"
        box = ", ".join(f"{value:.0f}" for value in self.xyxy[0])
        name = f" {str(self.label[0])!r}" if self.label[0] else ""
        return (
            f"<Matches: {len(self)}, best{name} at ({box}) with score {self.score[0]:.3f}, "
            f"scale {self.scale[0]:.2f}, angle {self.angle[0]:.0f}>"
        )

    def _repr_html_(self) -> str:
        """A table, for notebooks."""
        places = {"x0": 0, "y0": 0, "x1": 0, "y1": 0, "score": 3, "scale": 2, "angle": 0}
        values = np.column_stack([self.xyxy, self.score, self.scale, self.angle])[:_SHOWN]
        table = [
            list(map("{:z.{}f}".format, match, places.values(), strict=True)) for match in values
        ]
        titles = "".join(f"<th>{title}</th>" for title in places)
        if any(self.label):
            titles += "<th>label</th>"
            table = [
                [*row, html.escape(name)] for row, name in zip(table, self.label, strict=False)
            ]
        rows = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in table)
        caption = f"Matches: {len(self)}; best score {self.best_score:.3f}"
        return f"<table><caption>{caption}</caption><tr>{titles}</tr>{rows}</table>"

    def draw(self, image: PictureLike) -> Array:
        """Return an 8-bit RGB copy of the image with the matches and their scores on it."""
        pairs = zip(self.label, self.score, strict=True)
        captions = [f"{name} {score:.3f}".strip() for name, score in pairs]
        return draw_named(displayable(as_picture(image)), self.corners, self.label, captions)
