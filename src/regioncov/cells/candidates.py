"""Places where the example may be, as they pass from stage to stage."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ..runtime.arrays import Floats, Ints
from ..runtime.compiling import kernel


@dataclass(frozen=True)
class Candidates:
    """Parallel arrays. `score` is that of the last stage that they passed."""

    x: Floats
    y: Floats
    scale: Floats
    radians: Floats
    view: Ints
    score: Floats

    @classmethod
    def joined(cls, parts: Sequence["Candidates"]) -> "Candidates":
        if not parts:
            none = np.empty(0)
            return cls(none, none, none, none, np.empty(0, np.int64), none)
        return cls(
            *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls))
        )

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: Any) -> "Candidates":
        return Candidates(*(getattr(self, field.name)[index] for field in fields(self)))

    @property
    def top(self) -> float:
        return float(self.score.max(initial=-math.inf))

    def best(self, count: int | None = None) -> "Candidates":
        return self[np.argsort(-self.score, kind="stable")[:count]]

    def poses(self, spacing: float) -> Floats:
        """For sampling the picture as the example would be sampled `spacing` apart."""
        return np.column_stack([self.x, self.y, self.scale * spacing, self.radians])

    def moved(self, u: Floats, v: Floats) -> "Candidates":
        """Shift each by (u, v) of the example's pixels, along the example's own axes."""
        cosine, sine = self.scale * np.cos(self.radians), self.scale * np.sin(self.radians)
        return replace(self, x=self.x + cosine * u + sine * v, y=self.y + cosine * v - sine * u)

    def unlike(self, size: Floats, count: int, octaves: float, radians: float) -> "Candidates":
        """The best `count`, less any that is near a better one in place, scale and angle."""
        ranked = self.best()
        kept = np.empty(min(count, len(ranked)), np.int64)
        table = np.column_stack([ranked.x, ranked.y, np.log2(ranked.scale), ranked.radians])
        found = _keep_unlike(table, np.array([*(0.2 * size), octaves, radians]), kept)
        return ranked[kept[:found]]


@dataclass(frozen=True)
class Freedom:
    """The scales and the angles, in radians, that the caller allows; None for any."""

    scales: Floats | None
    radians: Floats | None

    @classmethod
    def of(cls, scales: Floats | None, angles: Floats | None) -> "Freedom":
        return cls(scales, None if angles is None else np.radians(np.unique(angles % 360)))

    @classmethod
    def none(cls) -> "Freedom":
        return cls(np.ones(1), np.zeros(1))

    @property
    def allows_own_pose(self) -> bool:
        return (self.scales is None or 1 in self.scales) and (
            self.radians is None or 0 in self.radians
        )

    def oddness(self, candidates: Candidates) -> tuple[Floats, Floats]:
        """How far the scale and the angle are from the example's own, beyond the least allowed."""

        def octaves(scales: Floats) -> Floats:
            return np.abs(np.log2(scales))

        def turn(radians: Floats) -> Floats:
            return np.minimum(np.abs((radians + math.pi) % math.tau - math.pi) / (math.pi / 2), 1)

        return (
            octaves(candidates.scale) - (0 if self.scales is None else octaves(self.scales).min()),
            turn(candidates.radians) - (0 if self.radians is None else turn(self.radians).min()),
        )


@kernel
def _keep_unlike(table: Floats, limits: Floats, kept: Ints) -> int:
    count = 0
    for index in range(len(table)):
        if count == len(kept):
            break
        x, y, octave, angle = table[index, 0], table[index, 1], table[index, 2], table[index, 3]
        cosine, sine = math.cos(angle) / 2**octave, math.sin(angle) / 2**octave
        new = True
        for other in kept[:count]:
            dx, dy = table[other, 0] - x, table[other, 1] - y
            if (
                abs(cosine * dx - sine * dy) < limits[0]
                and abs(sine * dx + cosine * dy) < limits[1]
                and abs(table[other, 2] - octave) < limits[2]
                and abs((table[other, 3] - angle + math.pi) % math.tau - math.pi) < limits[3]
            ):
                new = False
                break
        if new:
            kept[count] = index
            count += 1
    return count
