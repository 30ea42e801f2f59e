"""Places where the example may be, and the poses that it may take."""

import functools
import math
from collections.abc import Sequence
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from ..runtime.arrays import Array, Floats, Ints
from ..spd.neighbors import smallest
from . import settings
from .homographies import homographies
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

        def column(entry: Field[Any]) -> Any:
            if isinstance(entry.type, type) and issubclass(entry.type, Table):
                return entry.type.blank(count)
            shape = (count, *entry.metadata.get("shape", cls.ROW_SHAPE))
            return np.zeros(shape, np.int64) if entry.type == Ints else np.full(shape, np.nan)

        return cls(*map(column, fields(cls)))

    @classmethod
    @functools.cache
    def empty(cls) -> Self:
        return cls.blank(0)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of all. If only one has any, this is that one and no copy."""

        def join(columns: list[Any]) -> Any:
            first = columns[0]
            return first.joined(columns) if isinstance(first, Table) else np.concatenate(columns)

        if len(filled := [part for part in parts if len(part)]) == 1:
            return filled[0]
        return cls(*(join([vars(part)[name] for part in parts]) for name in vars(parts[0])))

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(column[index] for column in vars(self).values()))

    def __setitem__(self, index: Any, rows: Self) -> None:
        for name, column in vars(self).items():
            column[index] = vars(rows)[name]

    def copy(self) -> Self:
        return self[np.arange(len(self))]


@dataclass(frozen=True)
class Candidates(Table):
    """Poses of the example in the image. `score` is that of the last stage that they passed."""

    x: Floats
    y: Floats
    scale: Floats
    radians: Floats
    rendering: Ints
    """Which of the example's renderings proposed each."""
    score: Floats
    slant: Floats = field(default_factory=lambda: np.zeros(0), metadata={"shape": (4,)})
    """What is done to the example before it is scaled and rotated; by default nothing.

    The columns are its stretch along its axes and along their diagonals, and how the divisor of
    perspective grows with each of its pixels across and down from its centre.
    """

    def __post_init__(self) -> None:
        if self.slant.ndim == 1:
            object.__setattr__(self, "slant", np.zeros((len(self.x), 4)))

    @property
    def is_slanted(self) -> Array:
        return np.asarray((np.abs(self.slant) > 0).any(axis=1))

    @property
    def centers(self) -> Floats:
        return np.column_stack([self.x, self.y])

    def best(self, count: int | None = None) -> Candidates:
        return self[np.argsort(-self.score, kind="stable")[:count]]

    def poses(self, spacing: float) -> Floats:
        """For sampling the image as the example would be sampled `spacing` apart."""
        columns = [self.x, self.y, self.scale * spacing, self.radians]
        if self.slant.any():
            columns.append(self.slant * [1, 1, spacing, spacing])
        return np.column_stack(columns)

    def corners(self, size: Floats) -> Floats:
        if not self.slant.any():
            return rectangles(self.centers, np.outer(self.scale, size), self.radians)
        points = np.column_stack([_UNIT_CORNERS * size, np.ones(4)]) @ self.homographies().mT
        corners: Floats = points[..., :2] / points[..., 2:]
        return corners

    def moved(self, u: Floats, v: Floats) -> Candidates:
        """Shift each by (u, v) of the example's pixels, along the example's own axes."""
        if self.slant.any():
            shifts = np.tile(np.eye(3), (len(self), 1, 1))
            shifts[:, 0, 2], shifts[:, 1, 2] = u, v
            return self.composed(shifts)
        cosine, sine = self.scale * np.cos(self.radians), self.scale * np.sin(self.radians)
        return replace(self, x=self.x + cosine * u + sine * v, y=self.y + cosine * v - sine * u)

    def homographies(self) -> Floats:
        """(n, 3, 3): from the example's pixels, counted from its centre, to the image's."""
        return homographies(np.column_stack([self.x, self.y, self.scale, self.radians, self.slant]))

    def composed(self, first: Floats) -> Candidates:
        """The poses that apply the (n, 3, 3) homographies `first`, and then these."""
        matrices = self.homographies() @ first
        matrices /= matrices[:, 2:, 2:]
        (x, y), tilt = matrices[:, :2, 2].T, matrices[:, 2, :2]
        # The polar decomposition of the derivative at the centre.
        (a, b), (c, d) = (matrices[:, :2, :2] - matrices[:, :2, 2:] * tilt[:, None]).transpose(
            1, 2, 0
        )
        scale, radians = np.sqrt(np.abs(a * d - b * c)), np.arctan2(b - c, a + d)
        stretch = np.exp(1j * radians) * ((a - d) + 1j * (b + c)) * (0.5 / (scale + 1e-12))
        slant = np.column_stack([stretch.real, stretch.imag, tilt])
        return replace(self, x=x, y=y, scale=scale, radians=radians, slant=slant)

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
    def of(cls, scales: Floats | None, angles: Floats | None) -> PoseRange:
        return cls(scales, None if angles is None else np.radians(np.unique(angles % 360)))

    @classmethod
    def own_pose(cls) -> PoseRange:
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
