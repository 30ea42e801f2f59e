"""What the study does with each picture: its square, its descriptors and their distances."""

import io
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..descriptors.describing import describe
from ..descriptors.features import feature_names
from ..matching.finder import Finder
from ..media.pictures import Picture
from ..runtime.arrays import Floats, Ints
from ..spd.distances import distance
from .degradations import resized
from .transforms import Series, Subject, room_to_turn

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
    """Whether to bring each picture to the size that just holds the square."""
    finder: Finder | None
    seed: int

    @property
    def room(self) -> int:
        turns = any(transform.name == "rotation" for transform in self.transforms)
        return room_to_turn(self.side) + 1 if turns else self.side

    def subject(self, source: Source) -> Subject:
        picture = Picture(source.image).opaque()
        if picture.white == 1 and (picture.peak > 1 or picture.pixels.min() < 0):
            raise ValueError(f"{picture.name} holds floats outside 0 to 1, where transforms clip.")
        found = self.finder.find(picture, threshold=0) if self.finder else None
        center = found.center[0] / [picture.width, picture.height] if found else 0.5
        if self.resize:
            picture = resized(
                picture, (room_to_turn(self.side) + 1) / min(picture.width, picture.height)
            )
        size, margin = np.array([picture.width, picture.height]), (self.room - self.side) // 2
        if size.min() < self.room:
            raise ValueError(
                f"{picture.name} is {picture.width} x {picture.height}, but a crop of {self.side} "
                f"needs {self.room} each way{' to turn in' * (margin > 0)}. Use a smaller crop."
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

    def descriptors(self, pictures: Any) -> Floats:
        """A row for each picture, from which `matrices` takes those of each feature set."""
        groups = self._groups
        return np.array(
            [
                np.concatenate(
                    [
                        describe(picture, features=names, estimator=self.estimator).ravel()
                        for names in groups
                    ]
                )
                for picture in pictures
            ]
        )

    def matrices(self, rows: Floats, index: int) -> Floats:
        groups, names = self._groups, feature_names(self.features[index])
        group = min(index, len(groups) - 1)
        start = sum(len(earlier) ** 2 for earlier in groups[:group])
        places = np.array([groups[group].index(name) for name in names])
        entries: Ints = start + places[:, None] * len(groups[group]) + places
        return rows.take(entries, axis=1)


def describe_base(job: tuple[Plan, Source]) -> bytes | str:
    """The packed descriptors of an untouched picture, or why it cannot be used."""
    plan, source = job
    try:
        subject = plan.subject(source)
        return _packed(plan.descriptors([subject.as_picture(subject.planes())]))
    except (OSError, ValueError) as error:
        return str(error)


def measure_transforms(job: tuple[Plan, Source, Floats]) -> bytes:
    """The packed (feature sets, metrics, values) distances from a picture to its versions."""
    plan, source, base = job
    subject = plan.subject(source)
    rows = np.concatenate([plan.descriptors(t.series(subject, t.values)) for t in plan.transforms])
    distances = np.empty((len(plan.features), len(plan.metrics), len(rows)))
    for index, part in enumerate(distances):
        own, changed = plan.matrices(base[None], index), plan.matrices(rows, index)
        part[:] = [
            distance(own, changed, metric=name, singular=plan.singular) for name in plan.metrics
        ]
    return _packed(distances)


def _packed(array: Floats) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def unpacked(data: bytes) -> Floats:
    array: Floats = np.load(io.BytesIO(data), allow_pickle=False)
    return array


def side_within(room: float) -> int:
    """The largest odd square that can turn in a picture of this side."""
    side = math.floor((room - 2) / math.sqrt(2)) + 1
    return side - 1 + side % 2
