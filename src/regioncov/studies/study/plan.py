"""What the study does with each image: its square, its descriptors and their distances."""

import io
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...descriptors.covariances import describe
from ...descriptors.features import feature_names
from ...matching.finder import Finder
from ...media.pictures import Picture
from ...retrieval import signatures
from ...retrieval.recipes import DEFAULT
from ...runtime.arrays import Floats, Ints
from ...spd.distances import distance
from ..degradations import rescaled
from .transforms import Series, Subject, side_for_rotation

FEATURE_SETS = (
    *("all", "no-xy", "no-rgb", "no-d1", "no-d2", "no-edge", "no-lab", "no-rgb+lab"),
    *("rgb", "lab", "rgb+lab", "xy+rgb", "xy+lab", "xy+rgb+lab", "xy+d1", "xy+d2", "xy+d1+d2"),
    *("d1+edge", "d2+edge", "d1+d2+edge"),
)
"""Those of Faulkner's Tables II to VI."""

# In these, a pair of features does not depend on the others, so one matrix holds every set.
_PAIRWISE = ("sample", "spearman", "spearman-mad", "kendall", "kendall-mad", "comedian-raw")


class Transform(NamedTuple):
    name: str
    series: Series
    values: tuple[float, ...]
    unit: str


class Source(NamedTuple):
    """A file, or pixels, with a digest of its content."""

    image: Path | Picture
    digest: str


@dataclass(frozen=True)
class Plan:
    transforms: tuple[Transform, ...]
    features: tuple[str, ...]
    metrics: tuple[str, ...]
    estimator: str
    singular: str
    side: int
    resize: bool
    """Whether to bring each image to the size that just holds the square."""
    finder: Finder | None
    seed: int

    @property
    def room(self) -> int:
        rotates = any(transform.name == "rotation" for transform in self.transforms)
        return side_for_rotation(self.side) + 1 if rotates else self.side

    @property
    def settings(self) -> list[tuple[str, str]]:
        """The features and metrics that are ranked. The index's default is the last."""
        return [*itertools.product(self.features, self.metrics), (DEFAULT, DEFAULT)]

    def by_transform(self, array: Floats) -> list[Floats]:
        """Cut the last axis, which holds every value of every transform."""
        ends = np.cumsum([len(transform.values) for transform in self.transforms])
        return np.split(array, ends[:-1], axis=-1)

    def subject(self, source: Source) -> Subject:
        picture = Picture(source.image).opaque()
        if picture.white == 1 and (picture.peak > 1 or picture.pixels.min() < 0):
            raise ValueError(f"{picture.name} holds floats outside 0 to 1, where transforms clip.")
        found = self.finder.find(picture, threshold=0) if self.finder else None
        center = found.center[0] / [picture.width, picture.height] if found else 0.5
        if self.resize:
            picture = rescaled(
                picture, (side_for_rotation(self.side) + 1) / min(picture.width, picture.height)
            )
        size, margin = np.array([picture.width, picture.height]), (self.room - self.side) // 2
        if size.min() < self.room:
            raise ValueError(
                f"{picture.name} is {picture.width} x {picture.height}, but a crop of {self.side} "
                f"needs {self.room} each way{' to rotate in' * (margin > 0)}. Use a smaller crop."
            )
        corner = np.clip(
            np.floor(center * size - self.side / 2 + 0.5), margin, size - self.side - margin
        )
        x, y = corner.astype(int).tolist()
        return Subject(
            picture, (x, y, x + self.side, y + self.side), (self.seed, int(source.digest[:15], 16))
        )

    @property
    def _groups(self) -> list[list[str]]:
        """The lists of features that are described together."""
        sets = [feature_names(name) for name in self.features]
        return (
            [list(dict.fromkeys(name for names in sets for name in names))]
            if self.estimator in _PAIRWISE
            else sets
        )

    def descriptors(self, pictures: Iterable[Picture]) -> Floats:
        """A row for each image: the matrices that `matrices` takes out, and its signature."""
        groups, rows = self._groups, []
        for picture in pictures:
            parts = [
                describe(picture, features=names, estimator=self.estimator) for names in groups
            ]
            rows.append(np.concatenate([*parts, signatures.signature(in_8_bits(picture))], None))
        return np.array(rows)

    def matrices(self, rows: Floats, index: int) -> Floats:
        groups, names = self._groups, feature_names(self.features[index])
        group = min(index, len(groups) - 1)
        start = sum(len(earlier) ** 2 for earlier in groups[:group])
        places = np.array([groups[group].index(name) for name in names])
        entries: Ints = start + places[:, None] * len(groups[group]) + places
        return rows.take(entries, axis=1)


def in_8_bits(picture: Picture) -> Picture:
    """As it would be saved. The index would stretch the tones of floats, and so undo a change."""
    levels = 255 * np.clip(picture.floats(np.float32), 0, 1) + 0.5
    return picture.with_pixels(levels.astype(np.uint8, order="C"))


def default_distances(subject: Subject, rows: Floats) -> Floats:
    """What a default index gives, when the untouched square searches for described images."""
    stored = rows[:, -signatures.SIZE :].astype(np.float32)
    return signatures.QueryDescriptors(in_8_bits(subject.square())).distances(stored)


def describe_base(job: tuple[Plan, Source]) -> bytes | str:
    """The packed descriptors of an untouched image, or why it cannot be used."""
    plan, source = job
    try:
        subject = plan.subject(source)
        return _packed(plan.descriptors([subject.square()]))
    except (OSError, ValueError) as error:
        return str(error)


def measure_transforms(job: tuple[Plan, Source, Floats]) -> bytes:
    """The packed (settings, values) distances from an image to its versions."""
    plan, source, base = job
    subject = plan.subject(source)
    rows = np.concatenate([plan.descriptors(t.series(subject, t.values)) for t in plan.transforms])
    distances = np.empty((len(plan.features), len(plan.metrics), len(rows)))
    for index, part in enumerate(distances):
        original, changed = plan.matrices(base[None], index), plan.matrices(rows, index)
        part[:] = [
            distance(original, changed, metric=name, singular=plan.singular)
            for name in plan.metrics
        ]
    return _packed(np.vstack([*distances, default_distances(subject, rows)]))


def _packed(array: Floats) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def unpacked(data: bytes) -> Floats:
    array: Floats = np.load(io.BytesIO(data), allow_pickle=False)
    return array


def side_within(room: float) -> int:
    """The largest odd square that can rotate in an image of this side."""
    side = math.floor((room - 2) / math.sqrt(2)) + 1
    return side - 1 + side % 2
