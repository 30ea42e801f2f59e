"""Places where the example may be, and the poses that it may take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from ..runtime.arrays import Floats, Ints
from ..spd.neighbors import smallest
from . import settings
from .suppression import suppress

_UNIT_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def rectangles(centers: Floats, sizes: Floats, radians: Floats) -> Floats:
    """(n, 4, 2) corners, clockwise from the top left, of rectangles rotated anticlockwise."""
    # Rounding makes quarter turns exact.
    cosine, sine = np.cos(radians).round(15)[:, None], np.sin(radians).round(15)[:, None]
    x, y = (_UNIT_CORNERS * sizes[:, None, :]).transpose(2, 0, 1)
    corners: Floats = centers[:, None] + np.dstack([cosine * x + sine * y, cosine * y - sine * x])
    return corners


@dataclass(frozen=True)
class Table:
    """A row for each candidate. Every field is an array of that length, or another table."""

    ROW_SHAPE: ClassVar[tuple[int, ...]] = ()

    @classmethod
    def blank(cls, count: int) -> Self:
        """Rows of NaN, which stands for what has not been measured."""

        def column(kind: Any) -> Any:
            if isinstance(kind, type) and issubclass(kind, Table):
                return kind.blank(count)
            shape = (count, *cls.ROW_SHAPE)
            return np.zeros(shape, np.int64) if kind == Ints else np.full(shape, np.nan)

        return cls(*(column(field.type) for field in fields(cls)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        def join(columns: list[Any]) -> Any:
            first = columns[0]
            return first.joined(columns) if isinstance(first, Table) else np.concatenate(columns)

        return cls(*(join([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))

    def __setitem__(self, index: Any, rows: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[index] = getattr(rows, field.name)

    def copy(self) -> Self:
        return self[np.arange(len(self))]


@dataclass(frozen=True)
class Candidates(Table):
    """Poses of the example in the picture. `score` is that of the last stage that they passed."""

    x: Floats
    y: Floats
    scale: Floats
    radians: Floats
    rendering: Ints
    """Which of the example's renderings proposed each."""
    score: Floats

    @property
    def centers(self) -> Floats:
        return np.column_stack([self.x, self.y])

    def best(self, count: int | None = None) -> "Candidates":
        return self[np.argsort(-self.score, kind="stable")[:count]]

    def poses(self, spacing: float) -> Floats:
        """For sampling the picture as the example would be sampled `spacing` apart."""
        return np.column_stack([self.x, self.y, self.scale * spacing, self.radians])

    def corners(self, size: Floats) -> Floats:
        return rectangles(self.centers, np.outer(self.scale, size), self.radians)

    def moved(self, u: Floats, v: Floats) -> "Candidates":
        """Shift each by (u, v) of the example's pixels, along the example's own axes."""
        cosine, sine = self.scale * np.cos(self.radians), self.scale * np.sin(self.radians)
        return replace(self, x=self.x + cosine * u + sine * v, y=self.y + cosine * v - sine * u)

    def distinct(self, size: Floats, count: int | None, octaves: float, radians: float) -> Ints:
        """The indices of the best `count`, less any that is near a better one in every way."""
        nearness, enough = (settings.SAME_PLACE, octaves, radians), 4 * (count or len(self))
        while True:  # The best few nearly always hold enough distinct ones.
            order = smallest(-self.score, enough)
            kept = order[suppress(self[order].corners(size), count, nearness=nearness)]
            if len(kept) == count or enough >= len(self):
                return kept
            enough *= 4


@dataclass(frozen=True)
class PoseRange:
    """The scales and the angles, in radians, that the caller allows; None for any."""

    scales: Floats | None
    radians: Floats | None

    @classmethod
    def of(cls, scales: Floats | None, angles: Floats | None) -> "PoseRange":
        return cls(scales, None if angles is None else np.radians(np.unique(angles % 360)))

    @classmethod
    def own_pose(cls) -> "PoseRange":
        return cls(np.ones(1), np.zeros(1))

    @property
    def allows_own_pose(self) -> bool:
        return (self.scales is None or 1 in self.scales) and (
            self.radians is None or 0 in self.radians
        )

    def octaves(self, scales: Floats) -> Floats:
        """How much farther each scale is from 1 than the nearest one allowed."""
        least = 0 if self.scales is None else np.abs(np.log2(self.scales)).min()
        octaves: Floats = np.abs(np.log2(scales)) - least
        return octaves

    def rotation(self, radians: Floats) -> Floats:
        """The same for angles, from 0 when upright to 1 at a quarter turn or more."""
        least = 0 if self.radians is None else _rotation(self.radians).min()
        return _rotation(radians) - least


def _rotation(radians: Floats) -> Floats:
    return np.minimum(np.abs((radians + math.pi) % math.tau - math.pi) / (math.pi / 2), 1)
